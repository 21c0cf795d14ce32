"""A generator's parameters: the Go types that they have, and the ways in which Argo CD flattens and merges them."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from argoplan import limits
from argoplan.errors import Broken
from argoplan.gotemplate import StringMap, format_value

Parameters = dict[str, Any]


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


def flattened(parameters: Parameters) -> Parameters:
    """Keys such as `a.b` and `list.0`, with every value printed. Empty maps and lists leave nothing."""
    return {key: format_value(value) for key, value in _leaves(parameters, "")}


def _leaves(container: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        # Go's flattener does not enter a []string, such as `path.segments`.
        if isinstance(value, dict) or type(value) is list:
            yield from _leaves(value, f"{prefix}{key}.")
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
