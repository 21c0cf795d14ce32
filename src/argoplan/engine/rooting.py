"""Settles where the walks start, and which URL stands for this repository."""

from collections.abc import Sequence

from msgspec import Struct

from argoplan.discovery.find import find_roots, guess_repo_url
from argoplan.discovery.roots import Root
from argoplan.engine.machinery import Machinery
from argoplan.git.side import Side
from argoplan.model.plan import Problem, Status
from argoplan.model.tree import AppTree

NO_APPLICATIONS = (
    "No Application was found. Name where they are defined with --root PATH (a manifest file, a folder, a Kustomize "
    "folder, or CHART:VALUES), or under `roots` in .argoplan.yaml."
)


class Rooted(Struct, frozen=True):
    base: tuple[Root, ...]
    head: tuple[Root, ...]
    base_walk: AppTree
    notes: tuple[Problem, ...]
    inactive: frozenset[str]  # Files and folders that look like roots, but that nothing applies.


def find(machinery: Machinery) -> Rooted:
    rooted = _find(machinery, ())
    sides = machinery.sides
    walk, side = rooted.base_walk, sides.base
    if not walk.apps and not walk.sets:
        walk, side = machinery.walker.walk(rooted.head, sides.head), sides.head
    if machinery.config.repo_urls or not (url := guess_repo_url(walk, side)):
        return rooted
    machinery.claim(url)
    message = f"No app names a remote of this repository, so {url} is taken for it. Set repo-urls to settle that."
    return _find(machinery, (Problem("Config", "repo-urls", message, status=Status.NOTICE),))


def _find(machinery: Machinery, notes: tuple[Problem, ...]) -> Rooted:
    sides = machinery.sides
    walks: dict[tuple[tuple[Root, ...], int], AppTree] = {}

    def walk(roots: Sequence[Root], side: Side) -> AppTree:
        key = (tuple(roots), id(side))
        if key not in walks:
            walks[key] = machinery.walker.walk(roots, side)
        return walks[key]

    found = find_roots(machinery.config.roots, sides.base, sides.head, walk)
    base, head = found.base, found.head
    if sides.loaded.added_roots:
        more = find_roots(sides.loaded.added_roots, sides.base, sides.head, walk)
        base, head = _joined(base, more.base), _joined(head, more.head)
    return Rooted(base, head, walk(base, sides.base), (*notes, *found.notes), found.inactive)


def _joined(discovered: Sequence[Root], named: Sequence[Root]) -> tuple[Root, ...]:
    return tuple({root.path: root for root in (*discovered, *named)}.values())
