"""The first helm process of a batch: it runs the chart's templates once for each release.

It is given the real chart, so `.Chart`, `.Files`, `.Capabilities` and the CRDs are helm's own. Only the templates are
moved, to files that helm parses but does not run. A file for each release then includes them, in helm's order, with a
context in which nothing that a template can write to is shared with another release.
"""

import json
import re
import time
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from argoplan import limits
from argoplan.sources.helm.batch.package import Loaded, is_partial
from argoplan.sources.helm.batch.release import Int64, Release, Values

# Helm holds its output many times over. Past either of these it starts no further release.
_BATCH_BYTES = 6 * limits.MIB
_BATCH_SECONDS = 30
_RELEASE_BYTES = 6 * limits.MIB


class Placed(NamedTuple):
    """A chart or subchart, and where it is."""

    chart: Loaded
    path: str  # As in `# Source:`.
    keys: tuple[str, ...]  # To its values.


class Rendered(NamedTuple):
    crds: bytes
    texts: list[list[bytes]]  # For each release that helm got to, what each of `printed_files` gave, in base64.


def placed(chart: Loaded, parent: str = "", keys: tuple[str, ...] = ()) -> Iterator[Placed]:
    """Each subchart comes before its parent."""
    for each in chart.subcharts:
        yield from placed(each, f"{parent}{chart.name}/charts/", (*keys, each.name))
    yield Placed(chart, parent + chart.name, keys)


def printed_files(chart: Loaded) -> list[str]:
    return [path for path, _, _ in _templates(chart) if _is_printed(path)]


def literal(value: Any) -> str:
    """JSON that YAML reads alike. Of a string, it is also a literal of Go."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text if text.isascii() and "\x7f" not in text else re.sub(r"[^ -~]", _escape, text)


def moved_templates(chart: Loaded, token: str, first: Values) -> dict[str, bytes]:
    """`token` is in every name that we add. No chart can guess it, so none can include another release's file.

    Helm is given the values of one release, to choose the subcharts by. It must merge them to `first`, as we did.
    """
    folder = f"{chart.name}/templates"
    files = {f"{folder}/_{token}": _driver(chart, token).encode()}
    # Of two definitions the later counts, and helm parses the files of a folder from last to first.
    for number, (path, _, text) in enumerate(reversed(_templates(chart))):
        moved = f"{folder}/_{token}-file{number:06}"
        files[moved] = _actions(f"define {literal(path)}", f"template {literal(moved)} .", "end").encode() + text
    checks = [_failing(f"ne (toJson .Values) (toJson {_parsed(first)})")]
    for each in placed(chart):
        checks.append(_failing(f"ne (len {_context('.', each.keys)}.Subcharts) {len(each.chart.subcharts)}"))
    return files | {f"{folder}/{token}-check": "".join(checks).encode()}


def release_file(release: Release, values: Values, token: str) -> bytes:
    """Helm also reads the value files itself, and fails if we read them otherwise."""
    text = "".join(
        _failing(f'not (deepEqual (b64dec "{b64encode(raw).decode()}" | fromYaml | default dict) {_parsed(read)})')
        for raw, read in release.files
    )
    given = f"list . {literal(release.name)} {literal(release.namespace)} $values"
    text += _actions(f"$values := {_parsed(values)}", '$_ := ""', *_Repairs(values).actions)
    return f"{text}#{_actions(f'include {literal(token)} ({given})')}".encode()


def release_files(chart: Loaded, token: str, texts: Sequence[bytes]) -> dict[str, bytes]:
    """Named so that helm runs them in their order, after the one that sets what they may spend."""
    start = _actions(f'$_ := set . "room" {_BATCH_BYTES}', f'$_ = set . "until" {int(time.time()) + _BATCH_SECONDS}')
    files = {f"{chart.name}/templates/{token}-{len(texts) - number:06}": text for number, text in enumerate(texts)}
    return files | {f"{chart.name}/templates/{token}-start": start.encode()}


def failed_release(stderr: str, token: str, count: int) -> int | None:
    named = re.search(rf"/{token}-(\d{{6}})\b", stderr)
    return count - int(named[1]) if named else None


def rendered(stdout: bytes, token: str) -> Rendered:
    crds, *parts = re.split(rb"---\n# Source: [\w-]+/templates/%s-\d+\n#" % token.encode(), stdout)
    known: dict[bytes, bytes] = {}
    releases = [part.rstrip().split(b",")[1:] for part in reversed(parts) if part.startswith(b"+")]
    return Rendered(crds, [[known.setdefault(text[:64], text[64:]) for text in texts] for texts in releases])


def _templates(chart: Loaded) -> list[tuple[str, Placed, bytes]]:
    """In the order in which helm parses and runs them."""
    found = [
        (f"{each.path}/{path}", each, text) for each in placed(chart) for path, text in each.chart.templates.items()
    ]
    return sorted(found, key=lambda template: (template[0].count("/"), template[0]), reverse=True)


def _is_printed(path: str) -> bool:
    return not is_partial(path) and not path.endswith("NOTES.txt")


def _driver(chart: Loaded, token: str) -> str:
    # Contexts and values have a Go type of helm's, with methods. `Table` gives the same map that type.
    def typed(variable: str, value: str) -> list[str]:
        return [f'$_ = set $holder "it" {value}', f'{variable} $holder.Table "it"']

    actions = [
        "$holder := deepCopy $real.Template",
        "$release := deepCopy $real.Release",
        '$_ := set $release "Name" (index . 1)',
        '$_ = set $release "Namespace" (index . 2)',
        "$capabilities := $real.Capabilities.Copy",
        '$it := ""',
        "$size := 0",
    ]
    numbers = {each.keys: number for number, each in enumerate(placed(chart))}
    for each in placed(chart):
        real, number = _context("$real", each.keys), numbers[each.keys]
        below = " ".join(f"{literal(sub.name)} $map{numbers[*each.keys, sub.name]}" for sub in each.chart.subcharts)
        actions += typed("$it =", f"(index . 3 {' '.join(map(literal, each.keys))})")
        actions.append(
            f'$map{number} := dict "Chart" (deepCopy {real}.Chart) "Files" ({real}.Files.Glob "**") "Values" $it '
            f'"Release" $release "Capabilities" $capabilities "Subcharts" (dict {below})'
        )
        actions += typed(f"$context{number} :=", f"$map{number}")
    text = _actions(f"define {literal(token)}", "$real := index . 0")
    text += _actions("if and (gt $real.room 0) (lt (now).Unix $real.until)", *actions) + "+"
    for path, each, _ in _templates(chart):
        if is_partial(path):
            continue
        context = f"$context{numbers[each.keys]}"
        text += _actions(
            *typed("$it =", f'(dict "Name" {literal(path)} "BasePath" {literal(f"{each.path}/templates")})'),
            f'$_ = set {context} "Template" $it',
            f"$it = include {literal(path)} {context}",
        )
        text += "," + _printing() if _is_printed(path) else ""
    return text + _actions('$_ = set $real "room" (sub $real.room $size)', "end", "end")


def _context(root: str, keys: tuple[str, ...]) -> str:
    return f"(index {root} {' '.join(f'`Subcharts` {literal(key)}' for key in keys)})"


def _actions(*actions: str) -> str:
    return "".join("{{" + action + "}}" for action in actions)


def _failing(condition: str) -> str:
    return _actions(f"if {condition}", 'fail "not as in a call of its own"', "end")


def _printing() -> str:
    """A text's hash, and the text only the first time: large ones, such as CRDs, are the same for all releases."""
    return (
        _actions("if trim $it", "$sum := sha256sum $it", "$sum", "if not (hasKey $real $sum)")
        + _actions("$_ = set $real $sum true", "$size = add $size (len $it)")
        + _failing(f"gt $size {_RELEASE_BYTES}")
        + _actions("b64enc $it", "end", "end")
    )


def _parsed(values: Values) -> str:
    return f"(mustFromJson {literal(json.dumps(values, separators=(',', ':')))})"


def _escape(character: re.Match[str]) -> str:
    return f"\\U{ord(character[0]):08x}"


class _Repairs:
    """The actions that restore what JSON loses: which numbers are int64, and which maps and lists are one."""

    def __init__(self, values: Values) -> None:
        self._first_seen: dict[int, tuple[str | int, ...]] = {}
        self._links: list[str] = []
        self.actions: list[str] = []
        self._replacement(values, ())
        self.actions += self._links

    def _replacement(self, value: Any, path: tuple[str | int, ...]) -> str | None:
        if type(value) is Int64:
            return f'(int64 "{value:d}")'
        if type(value) not in (dict, list):
            return None
        if (first := self._first_seen.setdefault(id(value), path)) is not path:
            self._links.append(f"$_ = set {_at(path[:-1])} {literal(path[-1])} {_at(first)}")
        elif type(value) is dict:
            for key, item in value.items():
                if type(item) in (dict, list, Int64) and (new := self._replacement(item, (*path, key))):
                    self.actions.append(f"$_ = set {_at(path)} {literal(key)} {new}")
        elif any(items := [self._replacement(item, (*path, index)) for index, item in enumerate(value)]):
            return f"(list {' '.join(item or _at((*path, index)) for index, item in enumerate(items))})"
        return None


def _at(path: tuple[str | int, ...]) -> str:
    return f"(index $values {' '.join(map(literal, path))})"
