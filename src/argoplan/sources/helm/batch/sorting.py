"""The second helm process of a batch: it checks values against schemas, and splits, checks and sorts the documents.

Each rendered text is a template of its own there. Helm's sort is stable, so a release's documents keep their order.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from argoplan.manifests.values import dig
from argoplan.sources.helm.batch.package import Loaded
from argoplan.sources.helm.batch.release import Values
from argoplan.sources.helm.batch.rendering import literal, placed, printed_files
from argoplan.sources.helm.call import NeedsOwnCall
from argoplan.tools.process import Finished

# It sorts before every other hook, and so marks where they start.
_FIRST_HOOK = b"kind: PriorityClass\nmetadata: {annotations: {helm.sh/hook: pre-install}}"
_GO_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

Schemas = dict[tuple[str, ...], bytes]  # By the keys to the values that they are for.


class Text(NamedTuple):
    path: str
    encoded: bytes
    releases: list[int]  # For which this file gave this text.


class Output(NamedTuple):
    """Of one release. It stays in parts until it is read, since releases share the large ones."""

    manifests: list[bytes]
    hooks: list[bytes]

    def finished(self) -> Finished:
        return Finished(0, _trimmed(b"".join(self.manifests)) + b"\n" + b"".join(self.hooks), "")


def schemas_of(chart: Loaded) -> Schemas:
    """Each as the schema of a list of releases, since helm merges nothing into a list."""
    return {each.keys: _of_list(each.chart.schema) for each in placed(chart) if each.chart.schema is not None}


def distinct_texts(chart: Loaded, releases: Sequence[list[bytes]]) -> list[Text]:
    """In the order of their paths, which is helm's among documents of one kind."""
    found: dict[tuple[str, bytes], list[int]] = {}
    paths = printed_files(chart)
    for number, texts in enumerate(releases):
        for path, text in zip(paths, texts, strict=True):
            if text:
                found.setdefault((path, text), []).append(number)
    return sorted((Text(*key, numbers) for key, numbers in found.items()), key=lambda text: text.path)


def sorting_chart(token: str, texts: list[Text], schemas: Schemas) -> dict[str, bytes]:
    files = {f"{token}/Chart.yaml": _metadata(token), f"{token}/templates/0": _FIRST_HOOK}
    for number, schema in enumerate(schemas.values()):
        files[f"{token}/charts/schema{number}/Chart.yaml"] = _metadata(f"schema{number}")
        files[f"{token}/charts/schema{number}/values.schema.json"] = schema
    for number, text in enumerate(texts):
        files[f"{token}/templates/{number:07}"] = b"{{b64dec `%s`}}" % text.encoded
    return files


def values_to_check(schemas: Schemas, releases: Sequence[Values]) -> bytes:
    lists = [[dig(values, *keys) for values in releases] for keys in schemas]
    return literal({f"schema{number}": {"releases": each} for number, each in enumerate(lists)}).encode()


def refused_releases(stderr: str, token: str, texts: list[Text]) -> set[int]:
    if named := re.search(rf"{token}/templates/(\d{{7}})", stderr):
        return set(texts[int(named[1])].releases)
    return set(map(int, re.findall(r"- (?:at '/)?releases[/.](\d{1,6})", stderr)))


def outputs(stdout: bytes, token: str, texts: list[Text], count: int, crds: bytes) -> list[Output]:
    source = f"---\n# Source: {token}/templates/".encode()
    manifests, _, hooks = stdout.partition(source + b"0\n")
    found = [Output([crds], []) for _ in range(count)]
    for half, printed in enumerate((manifests, hooks)):
        for document in printed.split(source)[1:]:
            number, _, content = document.partition(b"\n")
            text = texts[int(number)]
            named = f"---\n# Source: {text.path}\n".encode() + content
            for release in text.releases:
                found[release][half].append(named)
    return found


def _trimmed(text: bytes) -> bytes:
    return text.decode(errors="surrogateescape").rstrip(_GO_SPACE).encode(errors="surrogateescape")


def _metadata(name: str) -> bytes:
    return f"apiVersion: v2\nname: {name}\nversion: 0.0.0\n".encode()


def _of_list(text: bytes) -> bytes:
    try:
        schema = json.loads(text.decode())
        if not isinstance(schema, dict):
            raise NeedsOwnCall("a schema that is not a map")
        outer = {key: schema.pop(key) for key in ("$schema", "$id", "id") if key in schema}
        if re.search(rb'"\$(?:ref|dynamicRef|recursiveRef)"|\\u00', text):
            _move_references(schema, is_data=False)
        return json.dumps(outer | {"properties": {"releases": {"items": schema}}}).encode()
    except (ValueError, RecursionError):
        raise NeedsOwnCall("a schema that we cannot read") from None


def _move_references(value: Any, *, is_data: bool) -> None:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list):
            _move_references(item, is_data=is_data or key in ("const", "enum"))
        elif key == "$ref" and not is_data and re.match(r"#(?:/|\Z)", str(item)):
            value[key] = f"#/properties/releases/items{item[1:]}"
        elif key in ("$ref", "$dynamicRef", "$recursiveRef") or (key in ("$id", "id") and str(item)[:1] != "#"):
            raise NeedsOwnCall("a schema that refers to its parts by name")
