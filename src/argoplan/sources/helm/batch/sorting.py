"""The second helm process of a batch: it checks values against schemas, and splits, checks and sorts the documents.

Each rendered text is a template of its own there. Helm's sort is stable, so a release's documents keep their order.
"""

import json
import re
from collections.abc import Sequence
from typing import Any

from argoplan.manifests.values import dig
from argoplan.sources.helm.batch.package import Loaded
from argoplan.sources.helm.batch.release import Values
from argoplan.sources.helm.batch.rendering import literal, placed, printed_files
from argoplan.sources.helm.call import NeedsOwnCall

# It sorts before every other hook, and so marks where they start.
_FIRST_HOOK = b"kind: PriorityClass\nmetadata: {annotations: {helm.sh/hook: pre-install}}"
_GO_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

Schemas = dict[tuple[str, ...], bytes]  # By the keys to the values that they are for.


def schemas_of(chart: Loaded) -> Schemas:
    """Each as the schema of a list of releases, since helm merges nothing into a list."""
    return {each.keys: _of_list(each.chart.schema) for each in placed(chart) if each.chart.schema is not None}


def sorting_chart(token: str, texts: Sequence[list[bytes]], schemas: Schemas, order: list[int]) -> dict[str, bytes]:
    files = {f"{token}/Chart.yaml": _metadata(token), f"{token}/templates/0": _FIRST_HOOK}
    for number, schema in enumerate(schemas.values()):
        files[f"{token}/charts/schema{number}/Chart.yaml"] = _metadata(f"schema{number}")
        files[f"{token}/charts/schema{number}/values.schema.json"] = schema
    for release, own in enumerate(texts):
        for number, file in enumerate(order):
            if own[file]:
                files[f"{token}/templates/{release:06}-{number:06}"] = b'{{b64dec "%s"}}' % own[file]
    return files


def by_path(chart: Loaded) -> tuple[list[int], list[str]]:
    """Where the printed files are in the order of their paths, and those paths."""
    paths = printed_files(chart)
    return sorted(range(len(paths)), key=paths.__getitem__), sorted(paths)


def values_to_check(schemas: Schemas, releases: Sequence[Values]) -> bytes:
    lists = [[dig(values, *keys) for values in releases] for keys in schemas]
    return literal({f"schema{number}": {"releases": each} for number, each in enumerate(lists)}).encode()


def refused_releases(stderr: str, token: str) -> set[int]:
    return set(map(int, re.findall(rf"(?:{token}/templates/|- (?:at '/)?releases[/.])(\d{{1,6}})", stderr)))


def outputs(stdout: bytes, token: str, count: int, crds: bytes, paths: list[str]) -> list[bytes]:
    """What `helm template` prints for each release."""
    source = f"---\n# Source: {token}/templates/".encode()
    manifests, _, hooks = stdout.partition(source + b"0\n")
    halves = []
    for text in (manifests, hooks):
        documents: list[list[bytes]] = [[] for _ in range(count)]
        for document in text.split(source)[1:]:
            name, _, content = document.partition(b"\n")
            release, file = map(int, name.split(b"-"))
            documents[release] += (f"---\n# Source: {paths[file]}\n".encode(), content)
        halves.append(map(b"".join, documents))
    return [_trimmed(crds + own) + b"\n" + own_hooks for own, own_hooks in zip(*halves, strict=True)]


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
