"""`render`, `list`, `explain` and `init` look at one revision alone."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from argoplan.commands import roots
from argoplan.commands.request import Request
from argoplan.commands.services import Services, start
from argoplan.config.options import Config
from argoplan.errors import ArgoplanError
from argoplan.model.evaluation import Skipped
from argoplan.model.facts import Facts, Need
from argoplan.model.gaps import Gap
from argoplan.model.plan import NO_APPLICATIONS, Problem, Status, problem_of
from argoplan.model.tree import AppNode, AppTree, SetNode
from argoplan.plan.gaps import gaps_in
from argoplan.plan.selection import nothing_selected, select
from argoplan.report.problems import as_problem
from argoplan.resolve.git_base import OneRevision
from argoplan.resolve.loop import resolve
from argoplan.tree.pairing import name_of

Wanted = Callable[[AppNode], bool]  # Whose resources the command needs. Apps that may make others are always rendered.


class Listing(Struct, frozen=True):
    tree: AppTree
    apps: Sequence[AppNode] = ()  # Those asked for.
    sets: Sequence[SetNode] = ()
    gaps: Sequence[Gap] = ()
    errors: Sequence[Problem] = ()
    notes: Sequence[Problem] = ()

    @property
    def problems(self) -> list[Problem]:
        return [*map(as_problem, self.gaps), *self.errors]

    @property
    def why_empty(self) -> str:
        """Of one with no app: its first problem, and the notes, which often have the better advice."""
        return "\n".join(problem.message for problem in (*self.problems[:1], *self.notes))


def list_revision(request: Request, *, resources: bool = False) -> Listing:
    """Never raises for bad input."""
    try:
        with start(request, compare=False) as services:
            return list_apps(services, lambda node: resources)
    except ArgoplanError as error:
        return Listing(AppTree({}, {}, {}), errors=[problem_of(error)])


def list_apps(services: Services, is_wanted: Wanted = lambda node: False) -> Listing:
    config, found = services.config, roots.find(services)
    root = found.head.given.path if found.head.given else None

    def rule(facts: Facts) -> AppTree | Need:
        tree = facts.change.head
        wanted = (
            tree.apps.values() if config.all or config.strict else filter(is_wanted, _asked_for(config, tree, root))
        )
        return Need("what the apps hold", tuple(n for n in wanted if isinstance(n.resources, Skipped))) or tree

    tree = resolve(OneRevision(found.store, found.head), found.store, services.head, rule)
    apps = _asked_for(config, tree, root)
    sets = [node for node in tree.sets.values() if root in (None, node.place.root)]
    concerned = {holder.id for node in apps for holder in (node, *tree.lineage(node))}
    concerned |= {holder.id for holder in (*sets, *(() if root else tree.roots.values()))}
    gaps = [gap for gap in gaps_in(tree) if gap.id in concerned]
    errors = []
    if not tree.apps and not tree.sets and not gaps:
        errors.append(NO_APPLICATIONS)
    elif not apps and (config.apps or config.selector):
        errors.append(problem_of(nothing_selected(config, tree)))
    notes = [note for note in (*services.loaded.problems, *found.notes) if note.status is Status.NOTICE]
    return Listing(tree, apps, sets, gaps, errors, () if root else notes)


def _asked_for(config: Config, tree: AppTree, root: str | None) -> list[AppNode]:
    """Of two apps with one name in one tree of one Argo CD, only the first comes to exist."""
    selection = select(config, tree)
    first: dict[object, AppNode] = {}
    for key, node in tree.apps.items():
        if root in (None, node.place.root) and (selection is None or key in selection.ids):
            first.setdefault((node.place.root, node.place.installation, name_of(node.app)), node)
    return list(first.values())
