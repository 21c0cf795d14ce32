"""Which values a chart may read, from its templates' text, whatever branch a render would take.

Values are followed through variables, `with`, `range`, `dict` and `include`. What is printed, or given to any other
function, counts as read with all below it. So does everything, where a template cannot be followed.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from argoplan import limits
from argoplan.errors import Broken
from argoplan.gotemplate import nodes
from argoplan.gotemplate.budget import meter
from argoplan.gotemplate.errors import Source
from argoplan.gotemplate.parser import parse_templates
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.chart_values import ANY, Key, Reads, mentioned_keys
from argoplan.sources.helm.traits import DEEPEST_ARCHIVE, unpacked

_PASS_ON = frozenset(("default", "coalesce", "ternary", "required", "and", "or", "deepCopy", "mustDeepCopy"))
_TESTS = frozenset(("not", "empty", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf"))
_EDITS = frozenset(("set", "unset", "omit", "merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"))
# Bitnami's library looks values up by dotted strings, which its callers spell out. Followed, it would read every key.
_KEY_WALKERS = ("common.utils.getValueFromKey", "common.utils.getKeyFromList", "common.warnings.resources")
_LONGEST_KEY = 12
_STEPS = 500_000


class _Held(NamedTuple):
    """A template's value holds the values under `key`: as itself, or under the keys `inside`."""

    key: Key
    inside: Key = ()


_Value = frozenset[_Held]
_NOTHING: _Value = frozenset()


class _Chart(NamedTuple):
    metadata: Any
    dependencies: list[Any]
    templates: dict[str, nodes.Body]  # Its files and what they define.
    texts: list[bytes]  # Its other files that `tpl` may run.
    subcharts: "list[_Chart]"


def reads_of(files: Mapping[str, bytes]) -> Reads:
    """`files` are those of a chart's folder, with every dependency under `charts/`."""
    try:
        chart = _load(files, 0)
        defined: dict[str, list[nodes.Body]] = {}
        for each in _family(chart):
            for name, body in each.templates.items():
                defined.setdefault(name, []).append(body)
        found = list(_reads(chart, (), defined))
    except (Broken, RecursionError):
        return Reads(frozenset([()]), frozenset())
    return Reads(frozenset(key for _, keys in found for key in keys), frozenset(at for at, _ in found if at))


def _load(files: Mapping[str, bytes], depth: int) -> _Chart:
    if depth > DEEPEST_ARCHIVE:
        raise Broken("the subcharts are nested too deeply")
    metadata = load_first(files.get("Chart.yaml", b""))
    dependencies = dig_list(load_first(files.get("requirements.yaml", b"")), "dependencies")
    chart = _Chart(metadata, dependencies or dig_list(metadata, "dependencies"), {}, [], [])
    folders: dict[str, dict[str, bytes]] = {}
    for path, content in files.items():
        top, _, below = path.partition("/")
        name, _, rest = below.partition("/")
        if top == "charts" and rest:
            folders.setdefault(name, {})[rest] = content
        elif top == "charts" and name.endswith(".tgz"):
            archive = unpacked(content)
            folders[name] = {each.partition("/")[2]: archive.read(each) or b"" for each in archive.files()}
        elif top == "templates" and b"{{" in content:
            meter.steps_left = limits.TEMPLATE_STEPS
            chart.templates.update(parse_templates(Source(path, content.decode(errors="replace")), lambda _: True))
        elif b"{{" in content and not path.endswith(".md"):
            chart.texts.append(content)
    chart.subcharts.extend(_load(each, depth + 1) for each in folders.values() if "Chart.yaml" in each)
    return chart


def _family(chart: _Chart) -> Iterator[_Chart]:
    yield chart
    for each in chart.subcharts:
        yield from _family(each)


def _reads(chart: _Chart, at: Key, defined: Mapping[str, list[nodes.Body]]) -> Iterator[tuple[Key, set[Key]]]:
    """For the chart and each below it: where it has its values, and the keys that it reads, from the top."""
    reader = _Reader(defined)
    for name, body in chart.templates.items():
        if name not in _KEY_WALKERS:
            reader.run(body, _NOTHING)
    for text in chart.texts:
        reader.whole.update(mentioned_keys(text))
        for name in re.findall(rb"""\b(?:include|template)\s+\\?"([^"\\]+)""", text):
            reader.include(name.decode(errors="replace"), _NOTHING)
    keys = reader.keys()
    for item in chart.dependencies:
        keys.update(_dependency_keys(item))
    # A global value is handed down from each chart above.
    shared = {key[1:] for key in keys if key[:1] in (("global",), (ANY,), ())}
    handed_down = {(*at[:end], "global", *key) for key in shared for end in range(len(at))}
    tags = {("tags", str(tag)) for item in chart.dependencies for tag in dig_list(item, "tags")}
    yield at, {(*at, *key) for key in keys} | handed_down | tags
    for subchart in chart.subcharts:
        name = dig_text(subchart.metadata, "name")
        aliases = {dig_text(item, "alias") or name for item in chart.dependencies if dig_text(item, "name") == name}
        for alias in aliases or [name]:
            yield from _reads(subchart, (*at, alias), defined)
            # The parent's values may hand the subchart a template to run.
            yield at, {(*at, alias, *key) for text in chart.texts for key in mentioned_keys(text)}


def _dependency_keys(item: Any) -> Iterator[Key]:
    name = dig_text(item, "alias") or dig_text(item, "name")
    yield from (tuple(path.strip().split(".")) for path in dig_text(item, "condition").split(",") if path.strip())
    for imported in dig_list(item, "import-values"):
        path = f"exports.{imported}" if isinstance(imported, str) else dig_text(imported, "child")
        yield name, *filter(None, path.split("."))


class _Reader:
    """Of one chart. `.Values` of anything at all is taken for that chart's values."""

    def __init__(self, defined: Mapping[str, list[nodes.Body]]) -> None:
        self.whole: set[Key] = set()
        self._touched: set[Key] = set()
        self._defined = defined
        self._included: set[tuple[str, _Value]] = set()
        self._steps = 0
        self._spelt: set[str] = set()  # Strings that may be keys, such as "auth.password".
        self._splits_keys = False

    def keys(self) -> set[Key]:
        """A key that is only tested may be a map whose keys are of no account."""
        parents = {key[:end] for key in self._touched for end in range(len(key))}
        found = self.whole | (self._touched - parents)
        if self._splits_keys:
            keys = (tuple(ANY if "%" in name else name for name in text.split(".")) for text in self._spelt)
            found.update(key for key in keys if set(key) != {ANY} and key not in parents)
        return found

    def run(self, body: nodes.Body, dot: _Value) -> None:
        self._body(body, {".": dot, "$": dot})

    def include(self, name: str, argument: _Value) -> None:
        if name in _KEY_WALKERS:
            self._splits_keys = True
        elif (name, argument) not in self._included:
            self._included.add((name, argument))
            for body in self._defined.get(name, ()):
                self.run(body, argument)

    def _body(self, body: nodes.Body, outer: Mapping[str, _Value]) -> None:
        names = dict(outer)
        for node in body:
            if isinstance(node, nodes.Pipeline):
                value = self._pipeline(node, names)
                self._use(() if node.variables else [value])
            elif isinstance(node, nodes.Choice):
                inner = dict(names)
                for branch in node.branches:
                    value = self._pipeline(branch.condition, inner)
                    self._body(branch.body, inner | {".": value} if node.sets_dot else inner)
                self._body(node.otherwise, inner)
            elif isinstance(node, nodes.Range):
                inner = dict(names)
                item = self._field(self._pipeline(node.pipeline, inner), ANY)
                variables = node.pipeline.variables
                self._use([item] if node.pipeline.assigns else ())
                inner |= dict.fromkeys(variables[:-1], _NOTHING) | dict.fromkeys((".", *variables[-1:]), item)
                self._body(node.body, inner)
                self._body(node.otherwise, names)
            elif isinstance(node, nodes.Include):
                self.include(node.name, self._pipeline(node.pipeline, names) if node.pipeline else _NOTHING)

    def _pipeline(self, node: nodes.Pipeline, names: dict[str, _Value]) -> _Value:
        piped: list[_Value] = []
        for command in node.commands:
            arguments = [*(self._operand(each, names) for each in command.arguments), *piped]
            if isinstance(command.head, nodes.Function):
                written = [*map(_literal, command.arguments), *([ANY] if piped else [])]
                piped = [self._call(command.head.name, arguments, written, command)]
            else:
                self._use(arguments)
                piped = [self._operand(command.head, names)]
        if node.assigns:
            self._use(piped)  # The variable may be read before this, or outside this block.
        else:
            names.update(dict.fromkeys(node.variables, piped[0]))
        return piped[0]

    def _operand(self, node: nodes.Operand, names: dict[str, _Value]) -> _Value:
        self._steps += 1
        if self._steps > _STEPS:
            raise Broken("the templates take too long to follow")
        if isinstance(node, nodes.Variable):
            return names.get(node.name, _NOTHING)
        if isinstance(node, nodes.Fields):
            return self._path(self._operand(node.receiver, names), node.names)
        return self._pipeline(node, names) if isinstance(node, nodes.Pipeline) else _NOTHING

    def _call(self, name: str, arguments: list[_Value], written: list[str], command: nodes.Command) -> _Value:
        """`written` has each argument's text if it is a string, and ANY otherwise."""
        self._note_strings(name, written)
        if name in _TESTS or not arguments:
            return _NOTHING
        if name in _PASS_ON:
            return _NOTHING.union(*arguments)
        if name in _EDITS:
            self._use(arguments[1:])
            return arguments[0]
        if name in ("index", "get", "hasKey"):
            self._use(arguments[1:])
            found = self._path(arguments[0], written[1:])
            return _NOTHING if name == "hasKey" else found
        if name == "dig" and len(arguments) > 2:
            self._use(arguments[:-2])
            return self._path(arguments[-1], written[:-2]) | arguments[-2]
        if name == "dict":
            self._use(arguments[::2])
            return self._holding(zip(written[::2], arguments[1::2], strict=False))
        if name in ("list", "tuple"):
            return self._holding((ANY, each) for each in arguments)
        if name == "include" and written[0] != ANY:
            self.include(written[0], arguments[-1])
            return _NOTHING
        if name == "include" and "BasePath" not in repr(command.arguments[:1]):
            for each in self._defined:  # It may name any of them.
                if not each.startswith("templates/"):
                    self.include(each, _NOTHING)
        if name == "tpl":
            self.whole.update(key for text in written for key in mentioned_keys(text.encode(errors="replace")))
        self._use(arguments)
        return _NOTHING

    def _note_strings(self, function: str, written: list[str]) -> None:
        for before, text in zip(["", *written], written, strict=False):
            if function == "list" or "." in text or before.lower().endswith("key"):
                self._spelt.add(text)

    def _holding(self, entries: Iterable[tuple[str, _Value]]) -> _Value:
        held = [_Held(each.key, (name, *each.inside)) for name, value in entries for each in value]
        # A map that stands in for the chart's own context has its values read wherever `.Values` is.
        self._use([frozenset(each for each in held if len(each.inside) > 3 or _is_renamed(each))])
        return frozenset(each for each in held if len(each.inside) <= 3)

    def _path(self, value: _Value, names: Sequence[str]) -> _Value:
        for name in names:
            value = self._field(value, name)
        return value

    def _field(self, value: _Value, name: str) -> _Value:
        # `.Subcharts.db.Values` is `.Values.db`.
        found = {_Held(())} if name in ("Values", "Subcharts") else set()
        for key, inside in value:
            if inside and (inside[0] == name or ANY in (inside[0], name)):
                found.add(_Held(key, inside[1:]))
            elif not inside and name in ("AsMap", "Values"):
                found.add(_Held(key))
            elif not inside and len(key) < _LONGEST_KEY:
                self._touched.add((*key, name))
                found.add(_Held((*key, name)))
            elif not inside:
                self.whole.add(key)
        return frozenset(found)

    def _use(self, values: Iterable[_Value]) -> None:
        self.whole.update(each.key for value in values for each in value)


def _is_renamed(held: _Held) -> bool:
    return held.inside == ("Values",) and bool(held.key)


def _literal(node: nodes.Operand) -> str:
    return node.value if isinstance(node, nodes.Constant) and isinstance(node.value, str) else ANY
