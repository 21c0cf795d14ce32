"""Lines up two sequences."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_SMALL = 2_500  # Pairs of items. Below this, difflib is done before rapidfuzz is imported.
_HUGE = 2_500_000_000  # Above this, the exact alignment's table would take hundreds of megabytes.


class Gap(NamedTuple):
    """The items of `old` that give way to those of `new`. One of the two may be empty."""

    old: range
    new: range


def gaps(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Gap]:
    """All that lies between the items that the two have in common."""
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    found = []
    at_old = at_new = start
    inner_old, inner_new = old[start : len(old) - end], new[start : len(new) - end]
    for left, right, size in [*_matches(inner_old, inner_new), (len(inner_old), len(inner_new), 0)]:
        gap = Gap(range(at_old, start + left), range(at_new, start + right))
        if gap.old or gap.new:
            found.append(gap)
        at_old, at_new = start + left + size, start + right + size
    return found


def partners(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Pairs of indexes: the items in common, and those that stand in the same place of a gap."""
    at_old = at_new = 0
    for gap in gaps(old, new):
        yield from zip(range(at_old, gap.old.stop), range(at_new, gap.new.stop), strict=False)
        at_old, at_new = gap.old.stop, gap.new.stop
    yield from zip(range(at_old, len(old)), range(at_new, len(new)), strict=True)


def common_start(left: Sequence[Hashable], right: Sequence[Hashable]) -> int:
    unlike = (index for index, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return next(unlike, min(len(left), len(right)))


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int, int]]:
    pairs = len(old) * len(new)
    if pairs <= 1:
        return []
    if pairs <= _SMALL:
        return [(a, b, size) for a, b, size in SequenceMatcher(None, old, new, False).get_matching_blocks() if size]
    if pairs > _HUGE:
        left, right = len(old) // 2, len(new) // 2
        second = _matches(old[left:], new[right:])
        return _matches(old[:left], new[:right]) + [(a + left, b + right, size) for a, b, size in second]
    from rapidfuzz.distance import Indel

    numbers: dict[Hashable, int] = {}
    coded = [[numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new)]
    return [(block.a, block.b, block.size) for block in Indel.editops(*coded).as_matching_blocks() if block.size]
