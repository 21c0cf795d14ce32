"""Searches one side for roots. The head is searched in the light of the base: no edit turns a part into a root."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from argoplan.discovery.candidates import Candidate, Layout, layout_of
from argoplan.discovery.paths import MANIFEST_SUFFIXES, aside_folder, folder_of, is_within
from argoplan.discovery.roots import Root, RootKind
from argoplan.discovery.settle import Settlement, WalkRoots, in_order
from argoplan.discovery.survey import Mark
from argoplan.git.side import Side
from argoplan.model.paths import upwards


class _Standing(Enum):
    PLAIN = auto()
    UNLISTED = auto()  # A kustomization leaves it out.
    ASIDE = auto()  # A test, an example, or a template for another tool.
    DROPPED = auto()  # At the base it was part of something else. If it no longer is, it was taken out.


class Searched(Struct, frozen=True):
    layout: Layout
    roots: tuple[Root, ...]
    kept: Sequence[Candidate]
    produced: Sequence[Candidate]
    inactive: Sequence[Candidate]
    resorted_to: frozenset[_Standing]  # Leftovers that count, because there was nothing else.
    failing: frozenset[str]  # As in Claims; of a head, only those that did at the base too.


def search_repository(side: Side, walk: WalkRoots, base: Searched | None) -> Searched:
    layout = layout_of(side.snapshot)
    return _settle(_sorted_out(layout, "", base, discovering=True), Settlement(side, walk, None), layout, base)


def search_folder(folder: str, group: str, side: Side, walk: WalkRoots, base: Searched | None) -> Searched:
    """A file in a folder that the user names is applied, even if an app manages it too."""
    layout = layout_of(side.snapshot)
    sorted_out = _sorted_out(layout, folder, base, discovering=False)
    plain = sorted_out[_Standing.PLAIN]
    sorted_out[_Standing.PLAIN] = [each for each in plain if each.root.kind is not RootKind.FILE]
    files = [each for each in plain if each.root.kind is RootKind.FILE]
    found = _settle(sorted_out, Settlement(side, walk, group, files), layout, base)
    others = (Root(RootKind.FILE, path, group=group) for path in _other_files(folder, found, side, walk, base))
    return replace(found, roots=in_order([*found.roots, *others]))


def _settle(
    sorted_out: dict[_Standing, list[Candidate]], settlement: Settlement, layout: Layout, base: Searched | None
) -> Searched:
    established = {each.root.path for each in base.kept} if base else set()
    settlement.admit(sorted_out[_Standing.PLAIN], established)
    unlisted = sorted_out[_Standing.UNLISTED]
    while live := settlement.live_among(unlisted := settlement.unclaimed(unlisted)):
        settlement.admit(live, established)
        unlisted = [each for each in unlisted if each not in live]
    leftovers = {_Standing.UNLISTED: unlisted, _Standing.ASIDE: settlement.unclaimed(sorted_out[_Standing.ASIDE])}
    resorted_to = set(base.resorted_to if base else ())
    for standing, candidates in leftovers.items():
        if not any(each.has_apps for each in (*settlement.staying, *(base.kept if base else ()))):
            resorted_to.add(standing)
        if standing in resorted_to:
            settlement.admit([each for each in candidates if not each.unfinished], established)
    used = {*settlement.staying, *settlement.produced}
    inactive = [each for candidates in leftovers.values() for each in candidates if each not in used]
    failing = frozenset(path for path in settlement.claims.failing if base is None or path in base.failing)
    return Searched(
        layout, settlement.roots, settlement.staying, settlement.produced, inactive, frozenset(resorted_to), failing
    )


def _sorted_out(
    layout: Layout, folder: str, base: Searched | None, *, discovering: bool
) -> dict[_Standing, list[Candidate]]:
    candidates = {each.root.path: each for each in layout.candidates if is_within(each.root.location, folder)}
    sorted_out: dict[_Standing, list[Candidate]] = {standing: [] for standing in _Standing}
    for before in base.kept if base else ():
        # A root of the base is read even if it no longer looks like one: if it is broken, that must show.
        if before.root.path in candidates or layout.stands_alone(before.root):
            sorted_out[_Standing.PLAIN].append(candidates.pop(before.root.path, before))
    were_produced = {each.root.location for each in base.produced} if base else set()
    # A new kustomization that lists the base's roots takes their place, wherever it stands.
    heirs = layout.kustomizations.reaching(each.root.location for each in base.kept) if base else set()
    for each in candidates.values():
        location = each.root.location
        is_new = base is not None and not base.layout.snapshot.entry(location)
        if location in heirs:
            standing = _Standing.PLAIN
        elif base and not is_new and (location in were_produced or base.layout.is_part(location)):
            standing = _Standing.DROPPED
        elif discovering and aside_folder(each.folder, layout.snapshot):
            standing = _Standing.ASIDE
        elif each.broken and is_new:
            standing = _Standing.PLAIN
        elif discovering and each.unfinished:
            standing = _Standing.ASIDE
        else:
            standing = _Standing.UNLISTED if each.unlisted else _Standing.PLAIN
        sorted_out[standing].append(each)
    return sorted_out


def _other_files(folder: str, found: Searched, side: Side, walk: WalkRoots, base: Searched | None) -> list[str]:
    """The rest of a given folder's manifests, such as Namespaces, less what its apps deploy."""
    paths = _manifest_files(found.layout, folder)
    if base:
        were_roots = {root.location for root in base.roots if root.kind is RootKind.FILE}
        paths = (paths - _manifest_files(base.layout, folder)) | set(filter(side.snapshot.entry, were_roots))
    paths -= {each.root.location for each in (*found.kept, *found.produced, *found.inactive)}
    paths = {path for path in paths if not found.layout.is_part(path)}
    beside_roots = {folder, *(folder_of(root.location) for root in found.roots if root.kind is RootKind.FILE)}
    if apart := [path for path in paths if folder_of(path) not in beside_roots]:
        read = {path for node in walk(found.roots, side).apps.values() for path in node.inputs.paths}
        paths.difference_update(path for path in apart if not read.isdisjoint(upwards(path)))
    return sorted(paths)


def _manifest_files(layout: Layout, folder: str) -> set[str]:
    paths = (*layout.survey.marked(Mark.MANIFEST), *layout.survey.argo_files, *layout.snapshot.symlinks())
    return {path for path in paths if is_within(path, folder) and path.endswith(MANIFEST_SUFFIXES)}
