"""What an ApplicationSet does to its apps. The template's sync policy and the parent's `prune` play no part."""

from collections.abc import Iterable

from argoplan.argocd.apps import RESOURCES_FINALIZER, Application
from argoplan.argocd.ignore_differences import Ignored
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.evaluation import Failed
from argoplan.model.risks import When
from argoplan.model.tree import AppNode, SetNode
from argoplan.plan.index import PlanIndex, key_of
from argoplan.plan.sync.fate import Disposition, later, left

CONTROLLER_POLICY = "applicationsetcontroller.policy"
DEFAULT_POLICY = "The ApplicationSet controller runs with no --policy, so each set's applicationsSync decides."
IGNORED = left("the set has ignoreApplicationDifferences, so the app keeps those fields")

_POLICY_OVERRIDE = "applicationsetcontroller.enable.policy.override"
_NO_DELETE = ("create-only", "create-update")
_NO_UPDATE = ("create-only", "create-delete")


def dropped(children: Iterable[AppNode | SetNode], base: SetNode, node: SetNode) -> list[AppNode]:
    """The live apps that the set no longer generates. A set that fails drops none, nor one that is merely invalid."""
    expansion = node.expansion
    if expansion.applications is base.expansion.applications or isinstance(expansion.problem, Failed):
        return []
    if expansion.problem and not base.expansion.problem:
        return []
    names = {app.name for app in expansion.applications}.union(name for name, _ in expansion.rejected)
    return [child for child in children if isinstance(child, AppNode) and child.app.name not in names]


def on_drop(node: SetNode) -> Disposition:
    """An app that the set no longer generates."""
    policy, setting = _policy(node)
    if policy in _NO_DELETE:
        return left(setting)
    remedy = "keep generating it"
    if _may_override(node):
        remedy += ", or set applicationsSync: create-update in an earlier merge"
    return Disposition(When.MERGE, f"ApplicationSet {node.appset.name} no longer generates it", remedy)


def stall(node: SetNode, world: PlanIndex) -> Disposition | None:
    """A set deletes only once it has written all its valid apps, so one that it cannot write holds that up."""
    own = {key_of(child).name for child in world.base.children(node.place.id)}
    updates = on_update(node) is None
    unwritable = [name for name in node.expansion.unwritable if updates or name not in own]
    unwritable += (
        app.name for app in node.expansion.applications if app.name not in own and _is_taken(app, node, world)
    )
    return later("the set halts", f"a fix to app {unwritable[0]}, which the set cannot write") if unwritable else None


def _is_taken(app: Application, node: SetNode, world: PlanIndex) -> bool:
    """Whether another set owns the app, and goes on generating it."""
    for other in world.generators_of(app, world.home(node)):
        head = world.head.sets.get(other.place.id)
        if head and any(key_of(child).name == app.name for child in world.head.children(head.place.id)):
            return True
    return False


def on_update(node: SetNode) -> Disposition | None:
    """Why an app that exists never gets the spec that the set now generates."""
    policy, setting = _policy(node)
    return left(f"{setting}, so the app keeps its spec") if policy in _NO_UPDATE else None


def updated(node: SetNode, live: Application, generated: Application) -> Application | None:
    """The generated app with the live values of the fields that the set ignores, if that makes a difference."""
    manifest = Ignored.by_set(node.appset, live.name).kept(live.manifest, generated.manifest)
    return Application(manifest, generated.namespace) if manifest != generated.manifest else None


def on_deletion(node: SetNode, propagation: str) -> Disposition:
    """The apps of a set that is deleted. Kubernetes collects them, unless the controller disowns them first."""
    name = node.appset.name
    if propagation == "orphan":
        return left(f"ApplicationSet {name} is pruned with PrunePropagationPolicy=orphan")
    remedy = "keep the set, or annotate it with Prune=false,Delete=false in an earlier merge"
    deleted = Disposition(When.MERGE, f"its ApplicationSet {name} is deleted", remedy)
    policy, setting = _policy(node)
    if policy not in _NO_DELETE:
        return deleted
    if propagation == "foreground":
        return deleted.maybe(f"{policy} keeps it only if the controller is quicker than Kubernetes")
    return left(f"{setting}, and the set has a finalizer") if RESOURCES_FINALIZER in node.appset.finalizers else deleted


def uses(node: SetNode, generator: str) -> bool:
    pending = list(node.appset.generators)
    while pending:
        item = pending.pop()
        if isinstance(item, dict) and item.get(generator) is not None:
            return True
        pending += dig_list(item, "matrix", "generators") + dig_list(item, "merge", "generators")
    return False


def _policy(node: SetNode) -> tuple[str, str]:
    """The policy in force, and the setting that it comes from."""
    own = dig_text(node.appset.spec, "syncPolicy", "applicationsSync")
    if own and _may_override(node):
        return own, f"ApplicationSet {node.appset.name} has applicationsSync: {own}"
    policy = node.settings.params.get(CONTROLLER_POLICY, "")
    return policy, f"{CONTROLLER_POLICY} is {policy}"


def _may_override(node: SetNode) -> bool:
    params = node.settings.params
    by_default = not params.get(CONTROLLER_POLICY)
    return {"true": True, "false": False}.get(params.get(_POLICY_OVERRIDE, "").lower(), by_default)
