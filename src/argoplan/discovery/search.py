"""Searches one side for roots. The head is searched in the light of the base: no edit turns a part into a root."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace

from argoplan.discovery.candidates import Candidate, Layout, layout_of
from argoplan.discovery.claims import Claims, pointed_folders
from argoplan.discovery.roots import Root, RootKind
from argoplan.discovery.survey import Mark, aside_folder
from argoplan.git.side import Side
from argoplan.model.paths import MANIFEST_SUFFIXES, folder_of, is_within, reachable, upwards
from argoplan.model.tree import AppTree

BuildTree = Callable[[Sequence[Root], Side], AppTree]


def in_order(roots: Collection[Root]) -> tuple[Root, ...]:
    """One order everywhere, so that a tree built here is the very one that the plan asks for."""
    return tuple(sorted(roots, key=lambda root: (root.path, root.group)))


@dataclass
class Settlement:
    """Builds the trees of one side's candidates, likely parents first, and keeps those that no other produces."""

    side: Side
    build_tree: BuildTree
    group: str | None  # None: each tree is a group of its own.
    fixed: Sequence[Candidate] = ()  # Roots whatever the trees show.
    kept: list[Candidate] = field(default_factory=list)
    produced: list[Candidate] = field(default_factory=list)
    claims: Claims = field(init=False)
    _built: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.claims = Claims(self.side)

    @property
    def staying(self) -> list[Candidate]:
        return [*self.fixed, *self.kept]

    @property
    def roots(self) -> tuple[Root, ...]:
        return in_order([self._root(each) for each in self.staying])

    def admit(self, candidates: Sequence[Candidate], established: Collection[str]) -> None:
        """`established` are the paths of roots at the base: they stay, even if they now hold nothing."""
        if not candidates or (len(candidates) == 1 and candidates[0].root.kind is RootKind.FILE and not self.roots):
            self.kept += candidates
            return
        waiting = self.unclaimed(candidates)
        while waiting:
            wave = [each for each in waiting if each.root.path in established] or _likely_parents(waiting)
            self.kept += wave
            self._build(self.roots)
            built = set(wave)
            waiting = self.unclaimed([each for each in waiting if each not in built])
        self._drop_produced(established)
        self.kept = [each for each in self.kept if each.root.path in established or not self._adds_nothing(each)]

    def unclaimed(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that no root so far produces. The others join `produced`."""
        if not candidates:
            return []
        self._build(self.roots)
        live = {root.path for root in self.roots} | {each.root.path for each in self.produced}
        claimed = {each: bool(self.claims.producers(each) & live) for each in candidates}
        self.produced += (each for each in candidates if claimed[each])
        return [each for each in candidates if not claimed[each]]

    def live_among(self, leftovers: Sequence[Candidate]) -> list[Candidate]:
        """Those that a parent out of reach may produce; else those whose own apps render Applications, or would."""
        staying = {root.path for root in self.roots}
        if below := [each for each in leftovers if self.claims.possible_producers(each) & staying]:
            return below
        with_apps = [self._root(each) for each in leftovers if each.has_apps]
        if not with_apps:
            return []
        self._build(in_order([*(root for root in self.roots if not root.group), *with_apps]))
        parents = self.claims.with_children.union(*(self.claims.possible_producers(e) for e in self.kept if e.has_apps))
        return [each for each in leftovers if each.root.path in parents]

    def holding(self, objects: Collection[tuple[str, str]], candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that hold one of these Applications or sets themselves."""
        self._build(in_order([self._root(each) for each in candidates]))
        return [each for each in candidates if not self.claims.apps_of(each).isdisjoint(objects)]

    def _root(self, candidate: Candidate) -> Root:
        own = candidate.root.path if candidate.has_apps else ""
        return replace(candidate.root, group=own if self.group is None else self.group)

    def _build(self, roots: Sequence[Root]) -> None:
        if not self._built.issuperset(root.path for root in roots):
            self._built.update(root.path for root in roots)
            self.claims.add(self.build_tree(roots, self.side))

    def _drop_produced(self, established: Collection[str]) -> None:
        """A candidate goes if one that stays leads to it. So of a cycle one is left: at best the base's."""
        above = {each.root.path: self.claims.producers(each) for each in (*self.kept, *self.produced)}
        staying = {root.path for root in self.roots}
        for each in sorted(self.kept, key=lambda each: _claim_to_stay(each, established)):
            if (reachable([each.root.path], lambda path: above.get(path, ())) - {each.root.path}) & staying:
                staying.remove(each.root.path)
                self.produced.append(each)
        self.kept = [each for each in self.kept if each.root.path in staying]

    def _adds_nothing(self, candidate: Candidate) -> bool:
        """It only mentioned an Application; or it cannot be built, which the app that reads it already says."""
        path = candidate.root.path
        if candidate.root.kind is RootKind.FILE or path in self.claims.with_apps:
            return False
        if path in self.claims.complete:
            return candidate.root.kind is RootKind.CHART or (candidate.has_apps and not self.claims.complete[path])
        return bool(self.claims.possible_producers(candidate) - {path})


def _claim_to_stay(candidate: Candidate, established: Collection[str]) -> tuple[bool, bool, int, str]:
    path = candidate.root.path
    return path in established, "root" in path or "bootstrap" in path, -path.count("/"), path


def _likely_parents(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that the fewest others point at. It is only a guess that saves work: the trees decide."""
    pointed = {each: pointed_folders(each.manifests) for each in candidates}
    pointers = Counter(folder for folders in pointed.values() for folder in folders)

    def pointers_at(candidate: Candidate) -> int:
        location = candidate.root.location
        return sum(pointers[folder] - (folder in pointed[candidate]) for folder in upwards(location))

    counts = {each: pointers_at(each) for each in candidates}
    fewest = min((count for each, count in counts.items() if each.has_apps), default=max(counts.values()))
    return [each for each in candidates if counts[each] <= fewest]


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
    claims: Claims


def search_repository(side: Side, build_tree: BuildTree, base: Searched | None) -> Searched:
    layout = layout_of(side.snapshot)
    return _settle(_sorted_out(layout, "", base, discovering=True), Settlement(side, build_tree, None), layout, base)


def search_folder(folder: str, group: str, side: Side, build_tree: BuildTree, base: Searched | None) -> Searched:
    """A file in a folder that the user names is applied, even if an app manages it too."""
    layout = layout_of(side.snapshot)
    sorted_out = _sorted_out(layout, folder, base, discovering=False)
    plain = sorted_out[_Standing.PLAIN]
    sorted_out[_Standing.PLAIN] = [each for each in plain if each.root.kind is not RootKind.FILE]
    files = [each for each in plain if each.root.kind is RootKind.FILE]
    found = _settle(sorted_out, Settlement(side, build_tree, group, files), layout, base)
    others = (Root(RootKind.FILE, path, group=group) for path in _other_files(folder, found, side, build_tree, base))
    return replace(found, roots=in_order([*found.roots, *others]))


def _settle(
    sorted_out: dict[_Standing, list[Candidate]], settlement: Settlement, layout: Layout, base: Searched | None
) -> Searched:
    established = {each.root.path for each in base.kept} if base else set()
    settlement.admit(sorted_out[_Standing.PLAIN], established)
    if base:
        settlement.admit(_with_moved_roots(sorted_out[_Standing.DROPPED], settlement, base), established)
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
    kept, produced = settlement.staying, settlement.produced
    return Searched(
        layout, settlement.roots, kept, produced, inactive, frozenset(resorted_to), failing, settlement.claims
    )


def _with_moved_roots(dropped: Sequence[Candidate], head: Settlement, base: Searched) -> list[Candidate]:
    """Those that an app deployed at the base, and that now hold the app of a root that is gone: it manages itself."""
    paths = {each.root.path for each in (*head.staying, *head.produced)}
    moved = {app for each in base.kept if each.root.path not in paths for app in base.claims.apps_of(each)}
    deployed = {each.root.location for each in base.produced} if moved else set()
    return head.holding(moved, head.unclaimed([each for each in dropped if each.root.location in deployed]))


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


def _other_files(folder: str, found: Searched, side: Side, build_tree: BuildTree, base: Searched | None) -> list[str]:
    """The rest of a given folder's manifests, such as Namespaces, less what its apps deploy."""
    paths = _manifest_files(found.layout, folder)
    if base:
        were_roots = {root.location for root in base.roots if root.kind is RootKind.FILE}
        paths = (paths - _manifest_files(base.layout, folder)) | set(filter(side.snapshot.entry, were_roots))
    paths -= {each.root.location for each in (*found.kept, *found.produced, *found.inactive)}
    paths = {path for path in paths if not found.layout.is_part(path)}
    beside_roots = {folder, *(folder_of(root.location) for root in found.roots if root.kind is RootKind.FILE)}
    if apart := [path for path in paths if folder_of(path) not in beside_roots]:
        read = {path for node in build_tree(found.roots, side).apps.values() for path in node.inputs.paths}
        paths.difference_update(path for path in apart if not read.isdisjoint(upwards(path)))
    return sorted(paths)


def _manifest_files(layout: Layout, folder: str) -> set[str]:
    paths = (*layout.survey.marked(Mark.MANIFEST), *layout.survey.argo_files, *layout.snapshot.symlinks())
    return {path for path in paths if is_within(path, folder) and path.endswith(MANIFEST_SUFFIXES)}
