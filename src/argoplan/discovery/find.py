"""The roots of both sides: those that the user names, or else those that a search finds."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from argoplan.discovery.given import parse_given
from argoplan.discovery.notes import notes_on
from argoplan.discovery.repo_url import guess_repo_url
from argoplan.discovery.roots import Root
from argoplan.discovery.search import Searched, search_folder, search_repository
from argoplan.discovery.settle import WalkRoots, in_order
from argoplan.git.side import Side
from argoplan.model.plan import Problem

__all__ = ["Found", "find_roots", "guess_repo_url"]


class Found(Struct, frozen=True):
    base: tuple[Root, ...]
    head: tuple[Root, ...]
    notes: tuple[Problem, ...] = ()
    inactive: frozenset[str] = frozenset()  # Files and folders that hold Argo CD's objects, but that nothing applies.


def find_roots(given: Sequence[str], base: Side, head: Side, walk: WalkRoots) -> Found:
    """Discovers the roots if none is given. Raises ConfigError for a given one that is on neither side."""
    sides = [base] if head is base else [base, head]
    roots: list[list[Root]] = [[] for _ in sides]
    searches: list[Searched] = []  # Of the head.
    parsed = dict.fromkeys(parse_given(text, [side.snapshot for side in sides]) for text in given)
    for each in parsed or [None]:
        searched = None
        for side, found in zip(sides, roots, strict=True):
            if each is None:
                searched = search_repository(side, walk, searched)
            elif isinstance(place := each.on(side.snapshot, is_head=side is not base), str):
                searched = search_folder(place, each.group, side, walk, searched)
            else:
                searched = None
                found += filter(None, [place])
            found += searched.roots if searched else ()
        searches += filter(None, [searched])
    active = {root.path for root in roots[-1]}
    inactive = [each for searched in searches for each in searched.inactive if each.root.path not in active]
    notes = notes_on(searches, inactive, base.snapshot, discovered=not given)
    paths = frozenset(path for each in inactive for path in each.root.value_files or [each.root.location] if path)
    return Found(_distinct(roots[0]), _distinct(roots[-1]), notes, paths)


def _distinct(roots: Iterable[Root]) -> tuple[Root, ...]:
    """Of two --root that overlap, the first has what they share."""
    by_path: dict[str, Root] = {}
    for root in roots:
        by_path.setdefault(root.path, root)
    return in_order(by_path.values())
