"""What an ApplicationSet does to its apps. The template's sync policy and the parent's `prune` play no part."""

from collections.abc import Iterator

from msgspec.structs import replace

from argoplan.argocd.apps import RESOURCES_FINALIZER, Application, generators_of_kind
from argoplan.argocd.ignore_differences import Ignored
from argoplan.argocd.secrets import secret_entry
from argoplan.argocd.sync_options import Propagation
from argoplan.model.evaluation import Failed
from argoplan.model.notes import Code, note
from argoplan.model.tree import AppNode, SetNode
from argoplan.plan.index import PlanIndex, key_of
from argoplan.plan.sync import prune
from argoplan.plan.sync.disposition import Departure, Disposition, deleted, later, left, of_node

_NO_DELETE = ("create-only", "create-update")
_NO_UPDATE = ("create-only", "create-delete")


def dropped(index: PlanIndex, base: SetNode, node: SetNode) -> list[AppNode]:
    """The live apps that the set no longer generates. A set that fails drops none, nor one that is merely invalid."""
    expansion = node.expansion
    if expansion.applications is base.expansion.applications or isinstance(expansion.problem, Failed):
        return []
    if expansion.problem and not base.expansion.problem:
        return []
    names = {app.name for app in expansion.applications}.union(name for name, _ in expansion.rejected)
    return [app for app in index.base.children(base.id) if isinstance(app, AppNode) and app.app.name not in names]


def drops(index: PlanIndex, base: SetNode, node: SetNode, delay: Disposition | None) -> Iterator[Departure]:
    if not (apps := dropped(index, base, node)):
        return
    if not node.settings.controllers.set_policy:
        index.assumptions.add(note(Code.ASSUME_NO_POLICY))
    delay = delay or _stall(index, node)
    disposition, place, at_head = _on_drop(node).after(delay), node.place, node is index.head.sets.get(node.id)
    for app in apps:
        departure = of_node(index, app, disposition)
        yield replace(departure, file=place.file, line=place.line, line_at_head=at_head, released=not delay)


def stale_drops(index: PlanIndex, base: SetNode) -> Iterator[Departure]:
    """A race: what the set deletes if it generates once more as it is. Only a git generator sees the merge."""
    if not index.change.files or not uses(base, "git"):
        return
    stale = index.set_on_head(base)
    disposition = _on_drop(stale).maybe(Code.MAY_USE_OLD_SET).after(_stall(index, stale))
    if disposition.due:
        disposition = replace(disposition, remedy=note(Code.KEEP_SEPARATE_MERGES))
        yield from (of_node(index, app, disposition) for app in dropped(index, base, stale))


def _on_drop(node: SetNode) -> Disposition:
    remedy = Code.KEEP_BY_SET_POLICY if node.settings.controllers.sets_may_override else Code.KEEP_GENERATING
    return _forbidden(node, _NO_DELETE) or deleted(note(Code.NOT_GENERATED, node.appset.name), note(remedy))


def _stall(index: PlanIndex, node: SetNode) -> Disposition | None:
    """A set deletes only once it has written all its valid apps, so one that it cannot write holds that up."""
    own = {key_of(child).name for child in index.base.children(node.id)}
    updates = on_update(node) is None
    unwritable = [name for name in node.expansion.unwritable if updates or name not in own]
    unwritable += (it.name for it in node.expansion.applications if it.name not in own and _is_taken(index, it, node))
    return later(note(Code.SET_HALTS), note(Code.WAIT_UNWRITABLE, unwritable[0])) if unwritable else None


def _is_taken(index: PlanIndex, app: Application, node: SetNode) -> bool:
    """Whether another set owns the app, and goes on generating it."""
    others = index.generators_of(app, index.home(node))
    return any(key_of(child).name == app.name for other in others for child in index.head.children(other.id))


def on_deletion(node: SetNode, propagation: Propagation) -> Disposition:
    """The apps of a set that is deleted. Kubernetes collects them, unless the controller disowns them first."""
    if propagation is Propagation.ORPHAN:
        return left(Code.SET_ORPHANS, node.appset.name)
    goes, kept = deleted(note(Code.SET_DELETED, node.appset.name), note(Code.KEEP_SET)), _forbidden(node, _NO_DELETE)
    if kept and propagation is Propagation.FOREGROUND:
        return goes.maybe(Code.MAY_BE_DISOWNED, _own_policy(node) or node.settings.controllers.set_policy)
    return kept.also(Code.SET_FINALIZER) if kept and RESOURCES_FINALIZER in node.appset.finalizers else goes


def on_update(node: SetNode) -> Disposition | None:
    """Why an app that exists never gets the spec that the set now generates."""
    kept = _forbidden(node, _NO_UPDATE)
    return kept.also(Code.KEEPS_SPEC) if kept else None


def updated(node: SetNode, live: Application, generated: Application) -> Application | None:
    """The generated app with the live values of the fields that the set ignores, if that makes a difference."""
    manifest = Ignored.by_set(node.appset, live.name).kept(live.manifest, generated.manifest)
    return Application(manifest, generated.namespace) if manifest != generated.manifest else None


def lagging(index: PlanIndex, base: SetNode, node: SetNode) -> tuple[SetNode, Disposition] | None:
    """The set as it runs on the cluster Secrets that are live after the merge, and why those are not the head's."""
    if base.settings.clusters == node.settings.clusters or not uses(node, "clusters"):
        return None
    old, new = ({cluster.server: cluster for cluster in side.settings.clusters} for side in (base, node))
    wait = None
    for holder, secret in index.settings_held(base, "Secret"):
        server, head = secret_entry(secret.manifest, "server"), index.head.apps.get(holder.id)
        if not head or server not in old or old[server] == new.get(server) or index.cluster(holder) != index.home(node):
            continue
        unpruned = prune.spared(secret, head.app) or prune.unattended(head.app, emptied=not index.resources(head))
        if not head.app.automated or (server not in new and unpruned):
            new[server] = old[server]
            wait = later(note(Code.CLUSTER_EDITED), note(Code.WAIT_SECRET, head.app.name, secret.key.name))
    return (index.set_on_head(node, tuple(new.values())), wait) if wait else None


def uses(node: SetNode, generator: str) -> bool:
    return bool(generators_of_kind(node.appset, generator))


def _own_policy(node: SetNode) -> str:
    return node.appset.applications_sync if node.settings.controllers.sets_may_override else ""


def _forbidden(node: SetNode, policies: tuple[str, ...]) -> Disposition | None:
    """The setting by which one of these policies is in force."""
    own, default = _own_policy(node), node.settings.controllers.set_policy
    if (own or default) not in policies:
        return None
    return left(Code.SET_POLICY, node.appset.name, own) if own else left(Code.CONTROLLER_POLICY, default)
