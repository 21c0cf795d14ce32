"""The generators of a set whose shape has not been checked, at any depth of matrix and merge."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from argoplan.manifests.values import Manifest, dig_list
from argoplan.model.apps import ApplicationSet


class Nested(NamedTuple):
    kind: str
    spec: Manifest
    parents: tuple[str, ...]  # Their kinds.


def generators_in(entry: Any, parents: tuple[str, ...] = ()) -> Iterator[Nested]:
    for kind, spec in entry.items() if isinstance(entry, dict) else ():
        if isinstance(spec, dict):
            yield Nested(kind, spec, parents)
            for child in dig_list(spec, "generators"):
                yield from generators_in(child, (*parents, kind))


def generators_of_kind(appset: ApplicationSet, kind: str) -> list[Manifest]:
    return [each.spec for entry in appset.generators for each in generators_in(entry) if each.kind == kind]
