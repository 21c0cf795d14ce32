"""What the rule for unused values asks of a Helm source: its values, its chart's keys, a render without some."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Document, Manifest, dig, dig_list, dig_text, digest, same
from argoplan.model.chart_values import Key, Layer, Origin, Reads, Release
from argoplan.model.paths import child
from argoplan.sources.helm import template
from argoplan.sources.helm.chart import Chart, find_chart, pull_dependencies
from argoplan.sources.helm.values import value_files
from argoplan.sources.runner import ToolRunner
from argoplan.sources.scope import Source

_MOST_RENDERS = 8  # For one question. The first mostly settles it.
_DEEPEST_LINK = 4
_VALUE_FILE = re.compile(r"(?!Chart\.|requirements\.)[^/]*\.ya?ml")


def release_of(source: Source, place: int) -> Release:
    chart = find_chart(source.files, source.folder, source.scope)
    own, templates = source.scope.memo.get((_identity, chart.digest, chart.folder), lambda: _identity(chart))
    layers = (_defaults(source), *_given(source), _parameters(source))
    return Release(place, own, templates, layers)


def reads(source: Source, runner: ToolRunner) -> Reads:
    chart = find_chart(source.files, source.folder, source.scope)
    pulled = pull_dependencies(chart, source.scope)

    def read() -> list[Document]:
        from argoplan.sources.helm.reads import reads_of

        snapshot = chart.reader.snapshot
        files = dict(_files(snapshot, chart.folder, ""))
        for number, linked in enumerate(chart.linked):
            files.update(_files(snapshot, linked["repository"], f"charts/linked {number}/"))
        files |= {f"charts/pulled {number}.tgz": each.archive for number, each in enumerate(pulled)}
        found = reads_of(files)
        return [Document([sorted(found.whole), sorted(found.subcharts)])]

    is_private = chart.reader.private or any(each.private for each in pulled)
    key = ("read keys", chart.digest, chart.folder, [each.digest for each in pulled])
    whole, subcharts = runner.cached(key, read, keep=not is_private)[0].value
    return Reads(frozenset(map(tuple, whole)), frozenset(map(tuple, subcharts)))


def same_without(source: Source, keys: Sequence[Key], runner: ToolRunner) -> frozenset[Key]:
    """All are left out at once. If that shows, each half is tried, and so on."""
    source.scope.repeatable = True
    expected = _rendered(source, runner)
    proved: set[Key] = set()
    pending = [keys]
    for _ in range(_MOST_RENDERS):
        if not pending or expected is None:
            break
        batch = pending.pop(0)
        if same(expected, _rendered(_without(source, [*proved, *batch]), runner)):
            proved.update(batch)
        elif half := len(batch) // 2:
            pending += [batch[:half], batch[half:]]
    return frozenset(proved)


def _rendered(source: Source, runner: ToolRunner) -> list[Any] | None:
    try:
        return [document.value for document in template.render(source, runner, fresh=False).documents]
    except Broken:
        return None


def _without(source: Source, keys: Collection[Key]) -> Source:
    """With all its values in `valuesObject`, merged as helm merges them. A null there takes a default away."""
    values: Manifest = {}
    for layer in _given(source):
        values = _merged(values, layer.values)
    defaults = _defaults(source).values
    for key in keys:
        values = _dropped(values, key) if dig(defaults, *key) is None else _merged(values, _nested(key, None))
    options = source.section("helm")
    parameters = [item for item in dig_list(options, "parameters") if _key_of(item) not in keys]
    options = options | {"valueFiles": [], "valuesObject": values, "parameters": parameters}
    return replace(source, spec=source.spec | {"helm": options})


def _defaults(source: Source) -> Layer:
    reader = source.files
    path = reader.snapshot.resolve(child(source.folder, "values.yaml")).path
    if not reader.is_file(path):
        return Layer(Origin.ELSEWHERE, {})
    origin = Origin.CHART if reader.ours else Origin.ELSEWHERE
    return Layer(origin, reader.parsed(path, _values), path, reader.parsed(path, bytes))


def _given(source: Source) -> Iterator[Layer]:
    for file in value_files(source):
        if file.reader and file.reader.ours and not file.encrypted:
            origin = Origin.CHART if file.path == child(source.folder, "values.yaml") else Origin.FILE
            yield Layer(origin, file.reader.parsed(file.path, _values), file.path, file.reader.parsed(file.path, bytes))
        else:
            text = file.content(source.scope)
            yield Layer(Origin.ELSEWHERE, _values(text), text=text)
    if text := template.inline_values(source).encode(errors="replace"):
        yield Layer(Origin.SPEC, _values(text), text=text)


def _parameters(source: Source) -> Layer:
    values: Manifest = {}
    given = [item for item in dig_list(source.section("helm"), "parameters") if item]
    for item in given:
        value = dig_text(item, "value")
        values = _merged(values, _nested(_key_of(item), None if value == "null" else value))
    text = "\n".join(dig_text(item, "value") for item in given)
    return Layer(Origin.PARAMETERS, values, text=text.encode(errors="replace"))


def _key_of(parameter: Any) -> Key:
    """As far as the first list."""
    name = re.split(r"(?<!\\)\[", dig_text(parameter, "name"))[0]
    return tuple(re.sub(r"\\(.)", r"\1", part) for part in re.split(r"(?<!\\)\.", name))


def _values(text: bytes) -> Manifest:
    found = load_first(text)
    return found if isinstance(found, dict) else {}


def _nested(key: Key, value: Any) -> Manifest:
    return {key[0]: _nested(key[1:], value) if key[1:] else value}


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> Manifest:
    result = dict(under)
    for name, value in over.items():
        old = result.get(name)
        result[name] = _merged(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return result


def _dropped(values: Manifest, key: Key) -> Manifest:
    if not key[1:]:
        return {name: value for name, value in values.items() if name != key[0]}
    below = values.get(key[0])
    return values | {key[0]: _dropped(below, key[1:])} if isinstance(below, dict) else values


def _identity(chart: Chart) -> tuple[str, str]:
    """Of all but the value files in its folder, and of its own templates."""
    snapshot = chart.reader.snapshot
    names = (name for name in snapshot.children(chart.folder) if not _VALUE_FILE.fullmatch(name))
    own = {name: entry.id for name in names if (entry := snapshot.entry(child(chart.folder, name)))}
    others = sorted(content for path, content in chart.reader.found.items() if path != chart.folder)
    return digest([own, others]), own.get("templates", "")


def _files(snapshot: Snapshot, folder: str, prefix: str, depth: int = 0) -> Iterator[tuple[str, bytes]]:
    """By their paths below the folder, through links."""
    links = set(snapshot.symlinks(folder))
    paths = [path for path in snapshot.files(folder) if path not in links]
    start = len(folder) + bool(folder)
    for path, content in zip(paths, snapshot.read_many(paths), strict=True):
        yield prefix + path[start:], content or b""
    for link in links:
        real = snapshot.resolve(link).path
        if not snapshot.is_folder(real):
            yield prefix + link[start:], snapshot.read(real) or b""
        elif depth < _DEEPEST_LINK:
            yield from _files(snapshot, real, f"{prefix}{link[start:]}/", depth + 1)
