"""`render`, `list` and `explain`: one revision alone."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from argoplan.engine import rooting
from argoplan.engine.comparing import refreshed, reshapes_walk, unopened
from argoplan.engine.given import read_given
from argoplan.engine.machinery import Machinery, start
from argoplan.engine.request import Request
from argoplan.errors import ArgoplanError
from argoplan.model.plan import Problem, Status, problem_of
from argoplan.model.tree import AppNode, AppTree, SetNode
from argoplan.plan.gaps import gaps_in
from argoplan.plan.selection import nothing_selected, select
from argoplan.report.problems import as_problem
from argoplan.tree.pairing import name_of


class Depth(Enum):
    APPLICATIONS = auto()  # Only apps that may have children are opened.
    RESOURCES = auto()


class Revision(Struct, frozen=True):
    walk: AppTree
    apps: Sequence[AppNode] = ()  # Those asked for.
    sets: Sequence[SetNode] = ()
    problems: Sequence[Problem] = ()
    notes: Sequence[Problem] = ()

    @property
    def why_empty(self) -> str:
        """Of one with no app: its first problem, and the notes, which often have the better advice."""
        return "\n".join(problem.message for problem in (*self.problems[:1], *self.notes))


def evaluate_revision(request: Request, depth: Depth) -> Revision:
    """Never raises for bad input."""
    try:
        with start(request, compare=False) as machinery:
            return evaluate(machinery, depth)
    except ArgoplanError as error:
        return Revision(AppTree({}, {}, {}), problems=[problem_of(error)])


def evaluate(machinery: Machinery, depth: Depth) -> Revision:
    config, side = machinery.config, machinery.sides.head
    given = read_given(machinery.request.files)
    rooted = rooting.find(machinery)
    root = given.path if given else None
    walk = machinery.walker.walk(rooted.head, side, given=given) if given else rooted.base_walk
    while True:
        apps = _asked_for(machinery, walk, root)
        everything = config.all or config.strict
        wanted = unopened(walk if everything else AppTree({}, apps if depth is Depth.RESOURCES else {}, {}))
        if not wanted:
            break
        if any(map(reshapes_walk, machinery.evaluations.open(wanted))):
            walk = machinery.walker.walk(rooted.head, side, given=given)
        else:
            walk = refreshed(walk, machinery.evaluations)

    sets = {key: node for key, node in walk.sets.items() if root in (None, node.place.root)}
    ancestors = {parent.place.id for node in apps.values() for parent in walk.lineage(node)}
    concerned = {*apps, *sets, *ancestors, *([] if given else (root.id for root in walk.roots.values()))}
    problems = [as_problem(gap) for gap in gaps_in(walk) if gap.id in concerned]
    if not walk.apps and not walk.sets and not problems:
        problems.append(Problem("Run", "roots", rooting.NO_APPLICATIONS))
    elif not apps and (config.apps or config.selector):
        problems.append(problem_of(nothing_selected(config, walk)))
    notes = [note for note in (*machinery.sides.loaded.problems, *rooted.notes) if note.status is Status.NOTICE]
    return Revision(walk, list(apps.values()), list(sets.values()), problems, () if given else notes)


def _asked_for(machinery: Machinery, walk: AppTree, root: str | None) -> dict[str, AppNode]:
    """Of two apps with one name in one tree of one Argo CD, only the first comes to exist."""
    selection = select(machinery.config, walk)
    first: dict[object, AppNode] = {}
    for key, node in walk.apps.items():
        if root in (None, node.place.root) and (selection is None or key in selection.ids):
            first.setdefault((node.place.root, node.place.installation, name_of(node.app)), node)
    return {node.place.id: node for node in first.values()}
