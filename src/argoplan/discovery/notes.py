"""What the reader should know of how the roots were found."""

from collections.abc import Iterator, Sequence

from argoplan.discovery.candidates import Candidate, Layout
from argoplan.discovery.paths import MANIFEST_SUFFIXES, aside_folder, folder_of
from argoplan.discovery.roots import Root, RootKind
from argoplan.discovery.search import Searched
from argoplan.discovery.survey import Mark
from argoplan.git.snapshot import Snapshot
from argoplan.model.plan import Problem, Status

_NAMED = 3
_MANY_FOLDERS = 15


def notes_on(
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
    return tuple(Problem("Run", name, message, status=Status.NOTICE) for name, message in notes)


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
    """Those that the change touches come first."""
    roots = sorted((each.root for each in inactive if each.has_apps), key=lambda root: root.path)
    roots.sort(key=lambda root: base.entry(root.location) == head.entry(root.location))
    if paths := [root.path for root in roots]:
        yield (
            "inactive",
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
