"""Pairs what is removed with what takes its place, so that a rename reads as a short diff."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest, canonical
from argoplan.plan.diff.delta import Delta
from argoplan.plan.generated import successors

_T = TypeVar("_T")
_Held = tuple[Delta, ResourceKey]

_SIMILAR = 0.6  # The share of fields that two resources must have in common to be taken for one.


def pair_renames(deltas: Sequence[Delta]) -> None:
    gone, come = [item for item in deltas if not item.head], [item for item in deltas if not item.base]
    for old, new in unambiguous(gone, come, _APP_TRAITS):
        old.successor, new.previous = new, old
        _pair_resources(old, new)
    for delta in deltas:
        if delta.base and delta.head:
            _pair_resources(delta, delta)
    removed = [(delta, key) for delta in deltas for key in delta.removed()]
    added = [(delta, key) for delta in deltas for key in delta.added()] if removed else []
    for before, after in unambiguous(removed, added, [lambda held: (held[0].node.cluster, held[1])]):
        _link(before, after)


def unambiguous(
    old: Iterable[_T], new: Iterable[_T], traits: Iterable[Callable[[_T], Hashable]]
) -> Iterator[tuple[_T, _T]]:
    """Pairs that share a trait which no other item on either side has. Earlier traits go first; None is no trait."""
    sides = [list(old), list(new)]
    for trait in traits:
        if not all(sides):
            return
        groups: dict[Hashable, tuple[list[_T], list[_T]]] = {}
        for index, side in enumerate(sides):
            for item in side:
                groups.setdefault(trait(item), ([], []))[index].append(item)
        sides = [[], []]
        for value, (left, right) in groups.items():
            if value is not None and len(left) == len(right) == 1:
                yield left[0], right[0]
            else:
                sides[0] += left
                sides[1] += right


def _keys(delta: Delta) -> Iterable[ResourceKey]:
    return delta.old or delta.new


def _content(delta: Delta) -> Hashable:
    """Its resources, with its own name left out."""
    manifests = sorted(map(canonical, (delta.old or delta.new).values()))
    return (delta.node.cluster, "".join(manifests).replace(delta.node.app.name, "")) if manifests else None


_APP_TRAITS: list[Callable[[Delta], Hashable]] = [
    lambda delta: (delta.node.cluster, frozenset(_keys(delta))) if _keys(delta) else None,
    lambda delta: (delta.node.cluster, delta.node.app.destination.namespace, canonical(delta.node.app.sources)),
    lambda delta: (delta.node.place.parent, canonical(delta.node.app.sources)),
    lambda delta: (delta.node.cluster, frozenset((k.kind, k.name) for k in _keys(delta))) if _keys(delta) else None,
    _content,
]


def _pair_resources(old: Delta, new: Delta) -> None:
    if not (old.removed() and new.added()):
        return
    new.generated = successors(old.removed(), new.added())
    for before, after in new.generated.items():
        _link((old, before), (new, after))
    traits: list[Callable[[_Held], Hashable]] = [
        lambda held: held[1],
        lambda held: (held[1].kind, held[1].name),
        lambda held: (held[1].kind, held[1].name.replace(held[0].node.app.name, "")),
        lambda held: canonical(_manifest(held)).replace(held[1].name, ""),
        lambda held: held[1].kind,
    ]
    for left, right in unambiguous([(old, key) for key in old.removed()], [(new, key) for key in new.added()], traits):
        if left[1].name == right[1].name or _similar(left, right):
            _link(left, right)


def _manifest(held: _Held) -> Manifest:
    delta, key = held
    return delta.old.get(key) or delta.new[key]


def _similar(left: _Held, right: _Held) -> bool:
    """By their fields, apart from what all resources of a kind share."""
    old, new = (
        {
            leaf.replace(held[1].name, "")
            for field, value in _manifest(held).items()
            if field not in ("apiVersion", "kind", "metadata", "type")
            for leaf in _leaves(value, field)
        }
        for held in (left, right)
    )
    return len(old & new) >= _SIMILAR * max(len(old), len(new))


def _leaves(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, path)
    else:
        yield from (f"{path}={line}" for line in str(value).split("\n"))


def _link(old: _Held, new: _Held) -> None:
    old[0].went_to[old[1]] = new
    new[0].came_from[new[1]] = old
