"""A generator's parameters: their Go types, how Argo CD flattens and merges them, and how an error shows them."""

import json
import re
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from argoplan import limits
from argoplan.errors import Broken
from argoplan.gotemplate import StringMap, format_value

Parameters = dict[str, Any]
_CREDENTIAL_KEY = re.compile(
    r"pass|pwd|secret|token|credential|key|auth(?!or)|cert|private|dsn|webhook|last-applied", re.IGNORECASE
)
_CREDENTIAL_VALUE = re.compile(r"\n|://[^/@]*@")  # Whole files, and addresses with a login.
_VALUE_CHARACTERS = 80
_TOTAL_CHARACTERS = 800


class Row(NamedTuple):
    """One set of parameters, which makes one Application. Rows are shared: never mutate one."""

    parameters: Parameters
    key: Hashable  # Rows with one key have the same parameters. Cheaper than comparing those, which may be large.
    origins: tuple[str, ...] = ()


def row_of(parameters: Parameters) -> Row:
    return Row(parameters, repr(parameters))


def check_count(count: int, where: str) -> None:
    if count > limits.GENERATED_APPS:
        raise Broken(f"{where} makes more than the limit of {limits.GENERATED_APPS:,} sets of parameters")


def decoded(value: Any) -> Any:
    """A copy as Go decodes JSON into `any`, where every number is a float64."""
    kind = type(value)
    if kind is dict:
        return {key: item if type(item) is str else decoded(item) for key, item in value.items()}
    if kind is list:
        return [decoded(item) for item in value]
    return float(value) if kind is int else value


def flattened(parameters: Parameters, *, string_maps: bool = True) -> Parameters:
    """Keys such as `a.b` and `list.0`, with every value printed. Empty maps and lists leave nothing."""
    return {key: format_value(value) for key, value in _leaves(parameters, "", string_maps)}


def _leaves(container: Any, prefix: str, string_maps: bool) -> Iterator[tuple[str, Any]]:
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        # Go's flattener does not enter a []string, such as `path.segments`.
        if (isinstance(value, dict) and (string_maps or not isinstance(value, StringMap))) or type(value) is list:
            yield from _leaves(value, f"{prefix}{key}.", string_maps)
        else:
            yield f"{prefix}{key}", value


def copy_maps(parameters: Parameters, copies: dict[int, Parameters]) -> Parameters:
    """A copy that `merge_into` may change. Maps that were one stay one, among all that is copied with `copies`."""
    copy = copies.get(id(parameters))
    if copy is None:
        copy = copies[id(parameters)] = type(parameters)(parameters)
        for key, value in parameters.items():
            if isinstance(value, dict):
                copy[key] = copy_maps(value, copies)
    return copy


def merge_into(target: Parameters, winner: Parameters, where: str) -> None:
    """Maps merge and all else replaces, even when it is empty or null."""
    for key, value in winner.items():
        current = target.get(key)
        if not (isinstance(value, dict) and isinstance(current, dict)):
            target[key] = value
        elif isinstance(current, StringMap) and value and not isinstance(value, StringMap):
            raise Broken(
                f"{where}: Argo CD's controller crashes when the map `{key}` of a list or file overrides "
                "one that a generator made; rename it, or swap the generators"
            )
        else:
            merge_into(current, value, where)


def describe(parameters: Parameters) -> str:
    """Briefly, and without what may be a credential."""
    shown = ""
    for entry in _entries(parameters, ""):
        if len(shown) > _TOTAL_CHARACTERS:
            return f"{shown}, ..."
        shown += f", {entry}" if shown else entry
    return shown or "none"


def _entries(container: dict[str, Any], prefix: str) -> Iterator[str]:
    for key, value in sorted(container.items()):
        # In a pair such as {name: DB_PASSWORD, value: ...}, flattened or not, the name tells what the value is.
        label = container.get(key.removesuffix("value") + "name") if key.endswith("value") else None
        if _CREDENTIAL_KEY.search(f"{key} {label}") or (isinstance(value, str) and _CREDENTIAL_VALUE.search(value)):
            yield f"{prefix}{key}=(hidden)"
        elif value and isinstance(value, dict):
            yield from _entries(value, f"{prefix}{key}.")
        elif value and isinstance(value, list):
            yield from _entries({str(index): item for index, item in enumerate(value)}, f"{prefix}{key}.")
        elif isinstance(value, str):
            cut = value if len(value) <= _VALUE_CHARACTERS else value[:_VALUE_CHARACTERS] + "..."
            yield f"{prefix}{key}={json.dumps(cut, ensure_ascii=False)}"
        else:
            yield f"{prefix}{key}={format_value(value)}"
