"""The roots of both sides, which the user names or else a search finds, and notes on how they were found."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from argoplan.discovery.candidates import Candidate, Layout, layout_of
from argoplan.discovery.charts import CHART_FILE
from argoplan.discovery.kustomizations import kustomization_file
from argoplan.discovery.roots import Root, RootKind
from argoplan.discovery.search import BuildTree, Searched, in_order, search_folder, search_repository
from argoplan.discovery.survey import Mark, aside_folder
from argoplan.errors import Broken, ConfigError, NotEvaluated
from argoplan.git.side import Side
from argoplan.git.snapshot import Snapshot
from argoplan.git.urls import without_credentials
from argoplan.model.paths import MANIFEST_SUFFIXES, folder_of, is_outside, is_within, join
from argoplan.model.plan import Problem, Status

# URL//PATH?ref=REV, where the URL has a scheme or is in scp's form.
_ELSEWHERE = re.compile(r"(\w[\w+.-]*://.+?|[\w.-]+@[\w.-]+:.+?)(?://(.*?))?(?:\?ref=(.*))?")
_INACTIVE = "inactive"
_NAMED = 3
_MANY_FOLDERS = 15


class Found(Struct, frozen=True):
    base: tuple[Root, ...]
    head: tuple[Root, ...]
    notes: tuple[Problem, ...] = ()
    inactive: frozenset[str] = frozenset()  # Files and folders that hold Argo CD's objects, but that nothing applies.


def find_roots(given: Sequence[str], base: Side, head: Side, build_tree: BuildTree) -> Found:
    """Discovers the roots if none is given. Raises ConfigError for a given one that is on neither side."""
    sides = [base] if head is base else [base, head]
    given = [_as_own(text, head) for text in given]
    elsewhere = [root for text in given if is_elsewhere(text) for root in _roots_elsewhere(text, head)]
    roots = [list(elsewhere) for _ in sides]
    searches: list[Searched] = []  # Of the head.
    here = (text for text in given if not is_elsewhere(text))
    for each in (
        dict.fromkeys(_parse_given(text, [side.snapshot for side in sides]) for text in here) if given else [None]
    ):
        searched = None
        for side, found in zip(sides, roots, strict=True):
            if each is None:
                searched = search_repository(side, build_tree, searched)
            elif isinstance(place := each.on(side.snapshot, is_head=side is not base), str):
                searched = search_folder(place, each.group, side, build_tree, searched)
            else:
                searched = None
                found += filter(None, [place])
            found += searched.roots if searched else ()
        searches += filter(None, [searched])
    active = {root.path for root in roots[-1]}
    inactive = [each for searched in searches for each in searched.inactive if each.root.path not in active]
    notes = _notes_on(searches, inactive, base.snapshot, discovered=not given)
    paths = frozenset(path for each in inactive for path in each.root.value_files or [each.root.location] if path)
    return Found(_distinct(roots[0]), _distinct(roots[-1]), notes, paths)


def is_elsewhere(given: str) -> bool:
    return _ELSEWHERE.fullmatch(given) is not None


def repositories_of(given: Iterable[str], side: Side) -> Iterator[Snapshot]:
    """The other repositories that these roots are in. One that cannot be read is left to `find_roots` to report."""
    parts = filter(None, (_ELSEWHERE.fullmatch(_as_own(text, side)) for text in given))
    for url, revision in dict.fromkeys((each[1], each[3] or "") for each in parts):
        with suppress(Broken, NotEvaluated):
            yield side.checkout(url, revision).snapshot


def _as_own(given: str, side: Side) -> str:
    """A URL may name this very repository and branch, and then the change can edit that root."""
    parts = _ELSEWHERE.fullmatch(given)
    return (parts[2] or ".") if parts and side.follows(parts[1], parts[3] or "") else given


def _distinct(roots: Iterable[Root]) -> tuple[Root, ...]:
    """Of two --root that overlap, the first has what they share."""
    by_path: dict[str, Root] = {}
    for root in roots:
        by_path.setdefault(root.path, root)
    return in_order(by_path.values())


class Given(Struct, frozen=True):
    """What the user wrote after --root."""

    location: str
    values: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return Root(RootKind.CHART, self.location, self.values).path

    def on(self, snapshot: Snapshot, *, is_head: bool) -> Root | str | None:
        """One root, a folder to search, or None if it is absent on this side."""
        location = _resolved(snapshot, self.location)
        if not snapshot.entry(location):
            return None
        if self.values:
            # A file that the change adds makes a new root; one of several that it deletes is a fault.
            present = [snapshot.entry(join(location, name)) is not None for name in self.values]
            exists = any(present) if is_head else all(present)
            return Root(RootKind.CHART, location, self.values, self.group) if exists else None
        if not snapshot.is_folder(location):
            return Root(RootKind.FILE, location, group=self.group)
        if kustomization_file(snapshot, location):
            return Root(RootKind.KUSTOMIZATION, location, group=self.group)
        if snapshot.entry(join(location, CHART_FILE)):
            return Root(RootKind.CHART, location, group=self.group)
        return location


def _parse_given(text: str, snapshots: Sequence[Snapshot]) -> Given:
    """Raises ConfigError for what is outside the repository, or on no side."""

    def exists(path: str) -> bool:
        return any(snapshot.entry(_resolved(snapshot, path)) for snapshot in snapshots)

    written, names = text, ""
    if ":" in text and not exists(_inside(text, "", text)):
        written, _, names = text.partition(":")
    location = _inside(text, "", written)
    folder, _, name = location.rpartition("/")
    if name == CHART_FILE or any(kustomization_file(snapshot, folder) == location for snapshot in snapshots):
        location = folder
    if not exists(location):
        raise ConfigError(f"the root {text} does not exist{_advice(location, snapshots[-1])}")
    values = tuple(posixpath.normpath(name.strip()) for name in names.split(",") if name.strip())
    if values and not exists(join(location, CHART_FILE)):
        raise ConfigError(f"the root {text} names values files, but {written} has no {CHART_FILE}")
    for name in values:
        if not exists(path := _inside(text, location, name)):
            raise ConfigError(f"the root {text} names {path}, which does not exist: values count from the chart")
    return Given(location, values)


def _roots_elsewhere(text: str, side: Side) -> list[Root]:
    """A folder there gives each file, kustomization and chart in it that holds Argo CD's objects."""
    parts = _ELSEWHERE.fullmatch(text)
    assert parts
    url, path, revision = parts.groups("")
    if not path and ".git/" in url.rstrip("/"):
        meant = without_credentials(text).replace(".git/", ".git//", 1)
        raise ConfigError(f"two slashes part a root's repository from its path; did you mean {meant}?")
    whole = Root(RootKind.FILE, path, url=url, revision=revision)
    try:
        snapshot = side.checkout(url, revision).snapshot
        place = _parse_given(path or ".", [snapshot]).on(snapshot, is_head=True)
    except NotEvaluated:
        return [replace(whole, group=whole.path)]  # Reading it says why.
    except (Broken, ConfigError) as error:
        raise ConfigError(f"cannot read the root {whole.path}: {error.message}") from None
    found = [place] if isinstance(place, Root) else []
    if isinstance(place, str):
        layout = layout_of(snapshot)
        candidates = [each for each in layout.candidates if is_within(each.root.location, place)]
        found = [each.root for each in candidates if not (each.unlisted or each.unfinished)]
    if not found:
        raise ConfigError(f"the root {whole.path} holds no Application or ApplicationSet")
    return [replace(root, group=whole.path, url=url, revision=revision) for root in found]


def _inside(text: str, folder: str, relative: str) -> str:
    path = join(folder, relative)
    if relative.startswith("/") or is_outside(path):
        raise ConfigError(f"the root {text} is outside the repository: write a path from the top of the repository")
    return path


def _resolved(snapshot: Snapshot, path: str) -> str:
    try:
        return snapshot.resolve(path).path
    except Broken as error:
        raise ConfigError(f"the root {path} cannot be read: {error.message}") from error


def _advice(location: str, snapshot: Snapshot) -> str:
    from difflib import get_close_matches

    known = [*snapshot.folders, *snapshot.files()]
    close = [path for path in known if path.endswith(f"/{location}")] or get_close_matches(location, known, 1, 0.8)
    return f"; did you mean {close[0]}?" if close else ": write a path from the top of the repository, or leave it out"


def _notes_on(
    searches: Sequence[Searched], inactive: Sequence[Candidate], base: Snapshot, *, discovered: bool
) -> tuple[Problem, ...]:
    """`searches` are those of the head."""
    kept = [each for searched in searches for each in searched.kept if each.has_apps]
    notes = list(_guessed_values([each.root for each in kept]))
    notes += _failing_defaults([each.root for each in kept if any(each.root.path in s.failing for s in searches)])
    if inactive:
        notes += _leftovers(inactive, base, searches[0].layout.snapshot)
    if discovered:
        notes += _catalogue(kept) if kept else _remote_chart(searches[0].layout)
    head = searches[0].layout.snapshot if inactive else base
    edited = any(base.entry(each.root.location) != head.entry(each.root.location) for each in inactive if each.has_apps)
    return tuple(
        Problem("Run", name, message, status=Status.NOTICE, standing=not (edited and name == _INACTIVE))
        for name, message in notes
    )


def _catalogue(kept: Sequence[Candidate]) -> Iterator[tuple[str, str]]:
    if len({each.folder for each in kept}) >= _MANY_FOLDERS:
        yield "many roots", f"{len(kept)} independent roots were found. If only some are live, name those with --root"


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more} more" if more > 0 else "")


def _guessed_values(roots: Sequence[Root]) -> Iterator[tuple[str, str]]:
    if guessed := [root.path for root in roots if root.values]:
        yield (
            "guessed values",
            f"Each values file is taken for an environment of its own, which is a guess: {_some(guessed)}. "
            f"To choose, name the roots, as in --root {guessed[0]}",
        )


def _failing_defaults(failing: Sequence[Root]) -> Iterator[tuple[str, str]]:
    """A chart that Terraform or a script installs often gets values that are in no file here."""
    if charts := [root.path for root in failing if root.kind is RootKind.CHART and not root.values]:
        yield (
            "default values",
            f"Something fails below {_some(charts)}, for which only the default values are known. If it is installed "
            f"with others, put them in a file and name the roots, as in --root {charts[0]}:VALUES.yaml",
        )


def _leftovers(inactive: Sequence[Candidate], base: Snapshot, head: Snapshot) -> Iterator[tuple[str, str]]:
    """Those that the change edits come first."""
    roots = sorted((each.root for each in inactive if each.has_apps), key=lambda root: root.path)
    roots.sort(key=lambda root: base.entry(root.location) == head.entry(root.location))
    if paths := [root.path for root in roots]:
        yield (
            _INACTIVE,
            f"Nothing seems to apply the Applications in {_some(paths)}, so they are left out. "
            "If they are applied by hand, name all the roots with --root",
        )


def _remote_chart(layout: Layout) -> Iterator[tuple[str, str]]:
    paths = [
        path
        for path in layout.survey.marked(Mark.APP_VALUES)
        if path.endswith(MANIFEST_SUFFIXES) and not aside_folder(folder_of(path), layout.snapshot)
    ]
    if paths:
        yield (
            "chart values",
            f"Apps seem to be defined by a chart from elsewhere, with the values in {_some(paths)}. "
            "Add a Chart.yaml that depends on that chart, or an Application that installs it, and name it with --root",
        )
