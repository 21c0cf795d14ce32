"""The fields that do not count: those that `ignoreDifferences` names, and those that differ on every render."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from typing import Any

import jq
from msgspec import Struct

from argoplan.argocd.ignore_differences import pointer_paths
from argoplan.manifests.values import Manifest, dig, dig_list, same

Path = tuple[str | int, ...]

# Argo CD gives an expression a second, but ours cannot be interrupted. One that may never end ignores nothing.
_UNBOUNDED = re.compile(
    r'(?<![.\w"/-])(def|halt\w*|import|include|inputs?|range|recurse|repeat|until|while)(?![\w"/-])'
)


class Ignored(Struct, frozen=True):
    """For one object."""

    rules: Sequence[Manifest] = ()
    paths: Sequence[Path] = ()

    @property
    def managers(self) -> list[str]:
        return [str(name) for rule in self.rules for name in dig_list(rule, "managedFieldsManagers")]

    def without(self, manifest: Manifest) -> Manifest:
        paths = self._paths_in(manifest)
        result = deepcopy(manifest) if paths else manifest
        for *way, last in reversed(paths):
            del _at(result, way)[last]
        return result

    def restored(self, manifest: Manifest, source: Manifest) -> Manifest:
        """`manifest`, which lacks the ignored fields, with those that `source` has."""
        paths = self._paths_in(source)
        result = deepcopy(manifest) if paths else manifest
        for path in paths:
            _put(result, path, _at(source, path))
        return result

    def _paths_in(self, manifest: Manifest) -> list[Path]:
        """Those that it has, in order, and none that lies below another."""
        named = [*self.paths, *(path for rule in self.rules for path in _named_by(rule, manifest))]
        found = {path for steps in named if (path := _resolved(manifest, steps)) and not _is_identity(path)}
        return sorted(path for path in found if not any(path[:end] in found for end in range(1, len(path))))


def differing_values(one: Any, other: Any, path: Path = ()) -> Iterator[Path]:
    """Where two renders of one manifest have the same shape and another value."""
    if isinstance(one, dict) and isinstance(other, dict):
        for name in one.keys() & other.keys():
            yield from differing_values(one[name], other[name], (*path, name))
    elif isinstance(one, list) and isinstance(other, list):
        for place, pair in enumerate(zip(one, other, strict=True) if len(one) == len(other) else ()):
            yield from differing_values(*pair, (*path, place))
    elif not same(one, other):
        yield path


def _named_by(rule: Manifest, manifest: Manifest) -> Iterator[Sequence[Any]]:
    yield from pointer_paths(rule)
    for expression in dig_list(rule, "jqPathExpressions"):
        if program := _compiled(str(expression)):
            with suppress(ValueError):  # Argo CD also passes over an expression that fails on an object.
                yield from program.input_value(manifest).all()


@lru_cache(maxsize=256)
def _compiled(expression: str) -> Any:
    with suppress(ValueError):
        return None if _UNBOUNDED.search(expression) else jq.compile(f"path({expression})")
    return None


def _resolved(value: Any, steps: Sequence[Any]) -> Path:
    """Empty if there is no such field."""
    path: list[str | int] = []
    for step in steps:
        if (
            isinstance(value, list)
            and re.fullmatch(r"-?[0-9]{1,9}", str(step))
            and -len(value) <= int(step) < len(value)
        ):
            step = int(step) % len(value)
        elif not (isinstance(value, dict) and isinstance(step, str) and step in value):
            return ()
        path.append(step)
        value = value[step]
    return tuple(path)


def _is_identity(path: Path) -> bool:
    return path in (("apiVersion",), ("kind",), ("metadata",), ("metadata", "name"))


def _at(value: Any, path: Sequence[str | int]) -> Any:
    for step in path:
        value = value[step]
    return value


def _put(holder: Any, path: Path, value: Any) -> None:
    """Does nothing where the way there leads through a list item that is missing, or a value of another type."""
    step, rest = path[0], path[1:]
    if isinstance(holder, list) and isinstance(step, int):
        if not rest:
            holder.insert(step, value)
        elif step < len(holder):
            _put(holder[step], rest, value)
    elif isinstance(holder, dict) and isinstance(step, str):
        if not rest:
            holder[step] = value
        else:
            if dig(holder, step) is None:
                holder[step] = [] if isinstance(rest[0], int) else {}
            _put(holder[step], rest, value)
