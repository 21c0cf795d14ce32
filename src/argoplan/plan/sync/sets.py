"""What an ApplicationSet does to its apps. The template's sync policy and the parent's `prune` play no part."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from argoplan.argocd.apps import RESOURCES_FINALIZER, Application, generators_of_kind
from argoplan.argocd.clusters import cluster_secrets
from argoplan.argocd.ignore_differences import Ignored
from argoplan.argocd.settings import ArgoSettings, Cluster
from argoplan.argocd.sync_options import Propagation
from argoplan.errors import Broken
from argoplan.manifests import selectors
from argoplan.manifests.values import dig_map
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
    disposition, place, at_head = _on_drop(index, node).after(delay), node.place, node is index.head.sets.get(node.id)
    for app in apps:
        departure = of_node(index, app, disposition)
        yield replace(departure, file=place.file, line=place.line, line_at_head=at_head, released=not delay)


def stale_drops(index: PlanIndex, base: SetNode) -> Iterator[Departure]:
    """A race: what the set deletes if it generates once more as it is. Only a git generator sees the merge."""
    if not index.change.files or not uses(base, "git"):
        return
    stale = index.set_on_head(base)
    disposition = _on_drop(index, stale).maybe(Code.MAY_USE_OLD_SET).after(_stall(index, stale))
    if disposition.due:
        disposition = replace(disposition, remedy=note(Code.KEEP_SEPARATE_MERGES))
        yield from (of_node(index, app, disposition) for app in dropped(index, base, stale))


def _on_drop(index: PlanIndex, node: SetNode) -> Disposition:
    remedy = Code.KEEP_BY_SET_POLICY if node.settings.controllers.sets_may_override else Code.KEEP_GENERATING
    goes = deleted(note(Code.NOT_GENERATED, node.appset.name), note(remedy))
    if _policy(node, node.settings, _NO_DELETE):
        return _forbidden(index, node, _NO_DELETE) or goes.maybe(Code.MAY_USE_OLD_CONTROLLER)
    return goes


def _stall(index: PlanIndex, node: SetNode) -> Disposition | None:
    """A set deletes only once it has written all its valid apps, so one that it cannot write holds that up."""
    own = {key_of(child).name for child in index.base.children(node.id)}
    updates = on_update(index, node) is None
    unwritable = [name for name in node.expansion.unwritable if updates or name not in own]
    unwritable += (it.name for it in node.expansion.applications if it.name not in own and _is_taken(index, it, node))
    return later(note(Code.SET_HALTS), note(Code.WAIT_UNWRITABLE, unwritable[0])) if unwritable else None


def _is_taken(index: PlanIndex, app: Application, node: SetNode) -> bool:
    """Whether another set owns the app, and goes on generating it."""
    others = index.generators_of(app, index.home(node))
    return any(key_of(child).name == app.name for other in others for child in index.head.children(other.id))


def on_deletion(index: PlanIndex, node: SetNode, propagation: Propagation) -> Disposition:
    """The apps of a set that is deleted. Kubernetes collects them, unless the controller disowns them first."""
    if propagation is Propagation.ORPHAN:
        return left(Code.SET_ORPHANS, node.appset.name)
    goes = deleted(note(Code.SET_DELETED, node.appset.name), note(Code.KEEP_SET))
    kept = _forbidden(index, node, _NO_DELETE)
    if kept and propagation is Propagation.FOREGROUND:
        return goes.maybe(
            Code.MAY_BE_DISOWNED, _own_policy(node, node.settings) or node.settings.controllers.set_policy
        )
    return kept.also(Code.SET_FINALIZER) if kept and RESOURCES_FINALIZER in node.appset.finalizers else goes


def on_update(index: PlanIndex, node: SetNode) -> Disposition | None:
    """Why an app that exists never gets the spec that the set now generates."""
    kept = _forbidden(index, node, _NO_UPDATE)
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
    servers = {each.name: each.cluster.server for each in base.settings.cluster_secrets}
    held = index.settings_held(base, "Secret")
    wait = None
    for holder, secret, made in ((*each, made) for each in held for made in cluster_secrets(each.resource.manifest)):
        server, head = servers.get(made.name, made.cluster.server), index.head.apps.get(holder.id)
        if not head or server not in old or old[server] == new.get(server) or index.cluster(holder) != index.home(node):
            continue
        unpruned = prune.spared(secret, head) or prune.unattended(head.app, emptied=not index.resources(head))
        if not head.app.automated or (server not in new and unpruned):
            new[server] = old[server]
            wait = later(note(Code.CLUSTER_EDITED), note(Code.WAIT_SECRET, head.app.name, secret.key.name))
    return (index.set_on_head(node, tuple(new.values())), wait) if wait else None


def drops_only_with_cluster(index: PlanIndex, base: SetNode, app: AppNode) -> bool:
    """Whether the set would keep the app if its cluster's Secret stayed, and no other may take that one's place."""
    head = index.head.sets.get(base.id)
    if head is None or not uses(base, "clusters"):
        return False
    before = {each.name: each for each in base.settings.cluster_secrets}
    if any(not each.cluster.server and each != before.get(each.name) for each in head.settings.cluster_secrets):
        return False
    # Both the set as it is and as it becomes may act while Argo CD still knows the cluster.
    expansions = (index.set_on_head(each, base.settings.clusters).expansion for each in (base, head))
    return all(any(it.name == app.app.name for it in each.applications) for each in expansions)


def may_lose_unknown_cluster(base: SetNode, node: SetNode) -> bool:
    """Whether the change takes a Secret out of the set's selection, and we cannot tell which cluster that is."""
    after = {each.name: each.cluster for each in node.settings.cluster_secrets}
    for old, new in ((each.cluster, after.get(each.name)) for each in base.settings.cluster_secrets):
        if old.server or old == new or not _may_select(base, old):
            continue
        if new is None or not _may_select(node, new):
            return True
        edited = (old.labels.items() ^ new.labels.items()) | (old.annotations.items() ^ new.annotations.items())
        if _reads_metadata(node) and any(key in node.appset.content for key, _ in edited):
            return True
    return False


def _reads_metadata(node: SetNode) -> bool:
    """Whether its templates or post selectors read the metadata of clusters."""
    return any(f"metadata.{field}" in node.appset.content for field in ("labels", "annotations"))


def _may_select(node: SetNode, cluster: Cluster) -> bool:
    with suppress(Broken):  # A selector may be a template.
        generators = generators_of_kind(node.appset, "clusters")
        return any(selectors.matches(dig_map(each, "selector"), cluster.labels) for each in generators)
    return True


def uses(node: SetNode, generator: str) -> bool:
    return bool(generators_of_kind(node.appset, generator))


def _own_policy(node: SetNode, settings: ArgoSettings) -> str:
    return node.appset.applications_sync if settings.controllers.sets_may_override else ""


def _forbidden(index: PlanIndex, node: SetNode, policies: tuple[str, ...]) -> Disposition | None:
    """The controller reads its settings when it starts, so a policy must be in force under those of both sides."""
    base = index.base.sets.get(node.id, node)
    return _policy(node, index.head_settings(base), policies) and _policy(node, base.settings, policies)


def _policy(node: SetNode, settings: ArgoSettings, policies: tuple[str, ...]) -> Disposition | None:
    """The setting by which one of these policies is in force."""
    own, default = _own_policy(node, settings), settings.controllers.set_policy
    if (own or default) not in policies:
        return None
    return left(Code.SET_POLICY, node.appset.name, own) if own else left(Code.CONTROLLER_POLICY, default)
