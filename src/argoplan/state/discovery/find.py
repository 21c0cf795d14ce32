"""The roots of both sides. The base informs the head, so that no edit turns a part into a root."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from argoplan.git.side import Side
from argoplan.model.plan import Problem
from argoplan.state.discovery.candidates import Candidate, Layout, layout_of
from argoplan.state.discovery.given import Given, parse_given
from argoplan.state.discovery.notes import notes_on
from argoplan.state.discovery.paths import MANIFEST_SUFFIXES, ancestors, aside_folder, folder_of, is_within
from argoplan.state.discovery.repo_url import guess_repo_url
from argoplan.state.discovery.settle import Settlement, WalkRoots, in_order
from argoplan.state.roots import Root, RootKind
from argoplan.state.settings.survey import Mark

__all__ = ["Found", "find_roots", "guess_repo_url"]


@dataclass(frozen=True, slots=True)
class Found:
    base: tuple[Root, ...]
    head: tuple[Root, ...]
    notes: tuple[Problem, ...] = ()
    inactive: frozenset[str] = frozenset()  # Files and folders that hold Argo CD's objects, but that nothing applies.


@dataclass(frozen=True)
class _Result:
    """Of one side."""

    layout: Layout
    roots: tuple[Root, ...] = ()
    kept: Sequence[Candidate] = ()
    produced: Sequence[Candidate] = ()
    inactive: Sequence[Candidate] = field(default_factory=list)


def find_roots(given: Sequence[str], base: Side, head: Side, walk: WalkRoots) -> Found:
    """Discovers the roots if none is given. Raises ConfigError for a given one that is on neither side."""
    parsed = dict.fromkeys(parse_given(text, (base.snapshot, head.snapshot)) for text in given)
    pairs = []
    for each in parsed or [None]:
        before = _on_side(each, base, walk, None)
        pairs.append((before, before if head is base else _on_side(each, head, walk, before)))
    base_roots, head_roots = (_distinct([root for pair in pairs for root in pair[at].roots]) for at in (0, 1))
    active = {root.path for root in head_roots}
    inactive = [each for _, after in pairs for each in after.inactive if each.root.path not in active]
    guessed = [each.root for _, after in pairs for each in after.kept]
    notes = notes_on(guessed, inactive, pairs[0][1].layout, discovered=not given)
    paths = frozenset(path for each in inactive for path in each.root.value_files or [each.root.location] if path)
    return Found(base_roots, head_roots, notes, paths)


def _distinct(roots: Sequence[Root]) -> tuple[Root, ...]:
    """Of two --root that overlap, the first has what they share."""
    return in_order({root.path: root for root in reversed(roots)}.values())


def _on_side(given: Given | None, side: Side, walk: WalkRoots, base: _Result | None) -> _Result:
    layout = layout_of(side.snapshot)
    if given is None:
        return _search(layout.candidates, Settlement(side, walk, None), layout, base)
    place = given.on(side.snapshot, is_head=base is not None)
    if not isinstance(place, str):
        return _Result(layout, (place,) if place else ())
    candidates = [each for each in layout.candidates if is_within(each.root.location, place)]
    result = _search(candidates, Settlement(side, walk, given.group), layout, base)
    return replace(result, roots=in_order([*result.roots, *_other_files(place, given.group, result, side, walk, base)]))


def _search(candidates: Sequence[Candidate], settlement: Settlement, layout: Layout, base: _Result | None) -> _Result:
    established = {each.root.path for each in base.kept} if base else set()
    if base:
        known = {each.root.path for each in candidates}
        candidates = [
            *candidates,
            *(each for each in base.kept if each.root.path not in known and _stays(each, layout)),
        ]
    discovering = settlement.group is None
    plain, unlisted, aside, dropped = _sorted_out(candidates, layout, base, established, discovering=discovering)
    if not discovering:  # A file in a given folder is applied, even if an app manages it too.
        files = [each for each in plain if each.root.kind is RootKind.FILE]
        settlement.fixed = [replace(each.root, group=settlement.group or "") for each in files]
        plain = [each for each in plain if each.root.kind is not RootKind.FILE]
    else:
        files = []
    settlement.admit(plain, established=established)
    if unlisted := settlement.unclaimed(unlisted):
        parents = settlement.parents_among([each for each in unlisted if each.has_apps])
        settlement.admit(parents, established=established)
        unlisted = settlement.unclaimed([each for each in unlisted if each not in parents])
    aside = settlement.unclaimed(aside)
    for last_resort in (unlisted, aside):
        if not any(each.has_apps for each in (*files, *settlement.kept)) and not (base and base.roots):
            settlement.admit([each for each in last_resort if not each.unfinished])
    used = {*settlement.kept, *settlement.produced}
    inactive = [each for each in (*unlisted, *aside, *settlement.unclaimed(dropped)) if each not in used]
    return _Result(layout, settlement.roots, [*files, *settlement.kept], settlement.produced, inactive)


def _sorted_out(
    candidates: Sequence[Candidate], layout: Layout, base: _Result | None, established: set[str], *, discovering: bool
) -> tuple[list[Candidate], list[Candidate], list[Candidate], list[Candidate]]:
    """Plain candidates; those left out of a kustomization; tests and templates; those that were parts at the base."""
    plain: list[Candidate] = []
    unlisted: list[Candidate] = []
    aside, dropped = [], []
    were_produced = {each.root.location for each in base.produced} if base else set()
    were_roots = {each.root.location for each in base.kept} if base else set()
    for each in candidates:
        location = each.root.location
        is_file = each.root.kind is RootKind.FILE
        is_new = base is not None and base.layout.snapshot.entry(location) is None
        if each.root.path in established or (
            each.root.kind is RootKind.KUSTOMIZATION and were_roots & layout.kustomizations.reached_from(location)
        ):
            plain.append(each)
        elif base and not is_new and (location in were_produced or base.layout.is_part(location)):
            dropped.append(each)
        elif discovering and aside_folder(folder_of(location) if is_file else location, layout.snapshot):
            aside.append(each)
        elif each.broken and is_new:
            plain.append(each)
        elif each.unfinished and discovering:
            aside.append(each)
        else:
            (unlisted if each.unlisted else plain).append(each)
    return plain, unlisted, aside, dropped


def _stays(candidate: Candidate, layout: Layout) -> bool:
    """A root of the base that no longer looks like one is still read: if it is broken, that must show."""
    root = candidate.root
    if root.kind is RootKind.KUSTOMIZATION:
        exists = root.location in layout.kustomizations.files
    elif root.kind is RootKind.CHART:
        exists = root.location in layout.charts.folders and all(map(layout.snapshot.entry, root.value_files))
    else:
        exists = layout.snapshot.entry(root.location) is not None
    return exists and not layout.is_part(root.location)


def _other_files(
    folder: str, group: str, result: _Result, side: Side, walk: WalkRoots, base: _Result | None
) -> list[Root]:
    """The rest of a given folder, such as Namespaces, less what its apps deploy."""
    layout = result.layout
    taken = {each.root.location for each in (*result.kept, *result.produced, *result.inactive)}
    were_roots = {root.location for root in base.roots} if base else set()
    suspects = {*layout.survey.marked(Mark.MANIFEST), *layout.survey.argo_files, *side.snapshot.symlinks(), *were_roots}
    paths = [
        path
        for path in side.snapshot.files(folder)
        if path in suspects and path.endswith(MANIFEST_SUFFIXES) and path not in taken and not layout.is_part(path)
    ]
    beside_roots = {folder, *(folder_of(root.location) for root in result.roots if root.kind is RootKind.FILE)}
    if any(folder_of(path) not in beside_roots for path in paths):
        read = {path for node in walk(result.roots, side).apps.values() for path in node.inputs.paths}
        paths = [path for path in paths if folder_of(path) in beside_roots or read.isdisjoint((path, *ancestors(path)))]
    if base:  # What an app deployed at the base is not applied by hand from now on.
        paths = [path for path in paths if path in were_roots or not base.layout.snapshot.entry(path)]
    return [Root(RootKind.FILE, path, group=group) for path in paths]
