"""Which subcharts a release has, and the values that its templates see: helm's `chartutil`, by version.

Maps are written to in place and shared where helm shares them, since a template that writes to one can tell.
"""

from typing import Any, NamedTuple

from argoplan.manifests.values import dig
from argoplan.sources.helm.batch.package import Dependency, Loaded
from argoplan.sources.helm.batch.release import Values, copied
from argoplan.sources.helm.call import NeedsOwnCall

# Patch releases have changed how nulls merge, so only versions whose source was read are batched.
_KNOWN = (((3, 16, 0), (3, 17, 4)), ((3, 18, 1), (3, 21, 4)), ((4, 0, 0), (4, 2, 4)))


class Rules(NamedTuple):
    """What differs between helm's versions."""

    by_lines: bool  # How value files are read.
    hands_nulls_down: bool  # A null for a subchart's key outlives the parent's default, to remove the subchart's too.
    null_hides_default: bool  # So a null is removed even where there is no default,
    null_needs_default: bool  # until this kept each null that has no default to remove.
    drops_null_defaults: bool


def rules_of(version: str) -> Rules | None:
    numbers = tuple(int(part) if part.isdecimal() else -1 for part in version.split("."))
    if -1 in numbers or not any(first <= numbers <= last for first, last in _KNOWN):
        return None
    return Rules(
        by_lines=numbers >= (4,),
        hands_nulls_down=numbers >= (3, 17, 1),
        null_hides_default=numbers >= (3, 19, 5),
        null_needs_default=(3, 20, 1) <= numbers < (4,) or numbers >= (4, 1, 3),
        drops_null_defaults=numbers >= (4, 2),
    )


def enabled(chart: Loaded, values: Values, rules: Rules, path: str = "") -> Loaded:
    """With the subcharts that conditions and tags leave, under their aliases."""
    if not chart.dependencies:
        return chart
    by_name = {each.name: each for each in chart.subcharts}
    declared = {each.chart for each in chart.dependencies}
    subcharts = [each for each in chart.subcharts if each.name not in declared]
    subcharts += [by_name[each.chart]._replace(name=each.name) for each in chart.dependencies if each.chart]
    # Helm goes on with the root's values at every depth, and puts each subchart's defaults at their top.
    values = merged(chart._replace(subcharts=subcharts), values, rules)
    off = {each.name for each in chart.dependencies if not _is_on(each, values, path)}
    return chart._replace(
        dependencies=[each for each in chart.dependencies if each.name not in off],
        subcharts=[enabled(each, values, rules, f"{path}{each.name}.") for each in subcharts if each.name not in off],
    )


def with_imports(chart: Loaded, rules: Rules) -> Loaded:
    """`import-values` takes from defaults alone, so it is the same for all releases with the same subcharts."""
    chart = chart._replace(subcharts=[with_imports(each, rules) for each in chart.subcharts])
    if not chart.dependencies:
        return chart
    defaults: Values = {}
    _add_chart(defaults, chart, rules, keep_nulls=True)
    imported: Values = {}
    for dependency in chart.dependencies:
        for child, parent in dependency.imports:
            table = dig(defaults, dependency.name, *child.split("."))
            if isinstance(table, dict):
                table = table or {}
                for key in reversed([] if parent == "." else parent.split(".")):
                    table = {key: table}
                _add_table(imported, table, rules, keep_nulls=True)
    defaults = copied(defaults)
    _add_table(defaults, imported, rules, keep_nulls=True)
    return chart._replace(values=defaults)


def merged(chart: Loaded, given: Values, rules: Rules) -> Values:
    values: Values = copied(given)
    _add_chart(values, chart, rules, keep_nulls=False)
    return values


def _is_on(dependency: Dependency, values: Values, path: str) -> bool:
    for condition in dependency.conditions:
        if isinstance(answer := dig(values, *(path + condition).split(".")), bool):
            return answer
    tags = [answer for tag in dependency.tags if isinstance(answer := dig(values, "tags", tag), bool)]
    return any(tags) or not tags


def _add_chart(values: Values, chart: Loaded, rules: Rules, *, keep_nulls: bool) -> None:
    handed_down = {each.name for each in chart.subcharts} if rules.hands_nulls_down else set()
    drop = rules.drops_null_defaults and not keep_nulls
    for key, default in copied(chart.values).items():
        if key not in values:
            if not (drop and default is None):
                values[key] = _without_nulls(default) if drop else default
        elif values[key] is None and not keep_nulls:
            del values[key]
        elif isinstance(values[key], dict) and isinstance(default, dict):
            table = _without_nulls(default) if drop and key not in handed_down else default
            _add_table(values[key], table, rules, keep_nulls=keep_nulls or key in handed_down)
    for subchart in chart.subcharts:
        own = values.setdefault(subchart.name, {})
        if not isinstance(own, dict):
            raise NeedsOwnCall("a subchart's values are not a map")
        _add_globals(own, values.get("global", {}), rules)
        _add_chart(own, subchart, rules, keep_nulls=keep_nulls)


def _add_globals(values: Values, inherited: Any, rules: Rules) -> None:
    own = values.get("global", {})
    if not isinstance(own, dict) or not isinstance(inherited, dict):
        return
    for key, value in inherited.items():
        if key in own and isinstance(value, dict) != isinstance(own[key], dict):
            continue
        table = dict(value) if isinstance(value, dict) else value  # What is deeper stays shared with the parent.
        if key in own and isinstance(value, dict):
            _add_table(table, own[key], rules, keep_nulls=True)
        own[key] = table
    values["global"] = own


def _add_table(values: Values, defaults: Values, rules: Rules, *, keep_nulls: bool) -> None:
    nulls = [key for key, value in values.items() if value is None]
    removable = {key for key in nulls if not rules.null_needs_default or defaults.get(key) is not None}
    if rules.null_hides_default:
        defaults.update(dict.fromkeys(nulls))
    for key, default in list(defaults.items()):
        if key not in values:
            values[key] = default
        elif key in removable and not keep_nulls:
            del values[key]
        elif isinstance(default, dict) and isinstance(values[key], dict):
            _add_table(values[key], default, rules, keep_nulls=keep_nulls)


def _without_nulls(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}
