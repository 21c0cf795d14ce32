"""Walks the candidates of one side, the likely parents first, and keeps those that no other produces."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from argoplan.discovery.candidates import Candidate
from argoplan.discovery.claims import Claims, pointed_folders
from argoplan.discovery.roots import Root, RootKind
from argoplan.git.side import Side
from argoplan.model.paths import upwards
from argoplan.model.tree import AppTree

WalkRoots = Callable[[Sequence[Root], Side], AppTree]


def in_order(roots: Collection[Root]) -> tuple[Root, ...]:
    """One order everywhere, so that a walk made here is the very one that the plan asks for."""
    return tuple(sorted(roots, key=lambda root: (root.path, root.group)))


@dataclass
class Settlement:
    side: Side
    walk: WalkRoots
    group: str | None  # None: each tree is a group of its own.
    fixed: Sequence[Candidate] = ()  # Roots whatever the walks show.
    kept: list[Candidate] = field(default_factory=list)
    produced: list[Candidate] = field(default_factory=list)
    claims: Claims = field(init=False)
    _walked: set[str] = field(default_factory=set)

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
            self._walk(self.roots)
            walked = set(wave)
            waiting = self.unclaimed([each for each in waiting if each not in walked])
        self._drop_produced(established)
        self.kept = [each for each in self.kept if each.root.path in established or not self._adds_nothing(each)]

    def unclaimed(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Those that no root so far produces. The others join `produced`."""
        if not candidates:
            return []
        self._walk(self.roots)
        live = {root.path for root in self.roots} | {each.root.path for each in self.produced}
        claimed = {each: bool(self.claims.producers(each) & live) for each in candidates}
        self.produced += (each for each in candidates if claimed[each])
        return [each for each in candidates if not claimed[each]]

    def live_among(self, leftovers: Sequence[Candidate]) -> list[Candidate]:
        """Those that a parent out of reach may produce; else those whose own apps render Applications, or would."""
        staying = {root.path for root in self.roots}
        if below := [each for each in leftovers if self.claims.unopened_readers(each) & staying]:
            return below
        with_apps = [self._root(each) for each in leftovers if each.has_apps]
        if not with_apps:
            return []
        self._walk(in_order([*(root for root in self.roots if not root.group), *with_apps]))
        parents = self.claims.with_children.union(*(self.claims.unopened_readers(e) for e in self.kept if e.has_apps))
        return [each for each in leftovers if each.root.path in parents]

    def _root(self, candidate: Candidate) -> Root:
        own = candidate.root.path if candidate.has_apps else ""
        return replace(candidate.root, group=own if self.group is None else self.group)

    def _walk(self, roots: Sequence[Root]) -> None:
        if not self._walked.issuperset(root.path for root in roots):
            self._walked.update(root.path for root in roots)
            self.claims.add(self.walk(roots, self.side))

    def _drop_produced(self, established: Collection[str]) -> None:
        """A candidate goes if one that stays leads to it. So of a cycle one is left: at best the base's."""
        above = {each.root.path: self.claims.producers(each) for each in (*self.kept, *self.produced)}
        staying = {root.path for root in self.roots}
        for each in sorted(self.kept, key=lambda each: _claim_to_stay(each, established)):
            if (_all_above(each.root.path, above) - {each.root.path}) & staying:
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
        return bool(self.claims.unopened_readers(candidate) - {path})


def _claim_to_stay(candidate: Candidate, established: Collection[str]) -> tuple[bool, bool, int, str]:
    path = candidate.root.path
    return path in established, "root" in path or "bootstrap" in path, -path.count("/"), path


def _all_above(path: str, above: dict[str, set[str]]) -> set[str]:
    found: set[str] = set()
    todo = [path]
    while todo:
        new = above.get(todo.pop(), set()) - found
        found |= new
        todo += new
    return found


def _likely_parents(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Those that the fewest others point at. It is only a guess that saves walks: the walks decide."""
    pointed = {each: pointed_folders(each.manifests) for each in candidates}
    pointers = Counter(folder for folders in pointed.values() for folder in folders)

    def pointers_at(candidate: Candidate) -> int:
        location = candidate.root.location
        return sum(pointers[folder] - (folder in pointed[candidate]) for folder in upwards(location))

    counts = {each: pointers_at(each) for each in candidates}
    fewest = min((count for each, count in counts.items() if each.has_apps), default=max(counts.values()))
    return [each for each in candidates if counts[each] <= fewest]
