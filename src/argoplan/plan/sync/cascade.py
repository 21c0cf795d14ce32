"""What becomes of the resources of an Application that is deleted. Its sync policy plays no part."""

from argoplan.argocd.sync_options import Consent, consents, sync_annotations, wave
from argoplan.argocd.versions import Feature
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig_list
from argoplan.model.evaluation import Failed
from argoplan.model.notes import Code, Note, note
from argoplan.model.tree import AppNode, Node, SetNode, object_of
from argoplan.plan.index import PlanIndex, key_of
from argoplan.plan.sync import projects, prune, sets
from argoplan.plan.sync.disposition import Disposition, deleted, later, left
from argoplan.plan.sync.projects import Permits, Protection

_WHY = note(Code.CASCADE)


def spared(resource: Resource, protection: Protection) -> Disposition | None:
    app, own = protection.before.app, sync_annotations(resource)
    if not app.cascades:
        return left(Code.NO_FINALIZER)
    if forbidden := protection.spares(resource.key):
        return forbidden
    if resource.key.is_crd:
        return left(Code.CRD_NOT_DELETED)
    if dig_list(resource.manifest, "metadata", "ownerReferences"):
        return left(Code.OWNER_REFERENCE)
    if own.helm_keeps:
        return left(Code.ANNOTATED, "helm.sh/resource-policy: keep")
    if Consent.FALSE in _consents(resource, protection):
        return left(Code.ANNOTATED if own.options.delete else Code.APP_OPTION, "Delete=false")
    return None


def _consents(resource: Resource, protection: Protection) -> tuple[Consent, ...]:
    own, apps = sync_annotations(resource).options.delete, protection.before.app.sync_options.delete
    return consents(own, apps, protection.settings.version)


class Cascades:
    """The deletions of apps of the base, given what else the merge removes."""

    def __init__(self, index: PlanIndex) -> None:
        self._index = index
        self._lingering: dict[str, bool] = {}

    def stall(self, node: AppNode, resources: list[Resource]) -> Disposition | None:
        """Why the app stays terminating, and deletes none of its resources."""
        if not node.app.cascades:
            return None
        itself = key_of(node)
        if any(item.key == itself for item in resources):  # A cascade waits for its resources that are terminating.
            return later(_WHY, note(Code.WAIT_SELF_MANAGED, node.app.name))
        awaited = None if prune.may_be_approved(node.app) else self._confirmation(node, resources)
        return later(_WHY, awaited) if awaited else None

    def _confirmation(self, node: AppNode, resources: list[Resource]) -> Note | None:
        protection = self._protection(node)
        for item in resources:
            on_delete = Consent.CONFIRM in _consents(item, protection)
            on_prune = prune.needs_confirmation(item, node)
            on_prune = on_prune and self._index.argocd_has(node, Feature.PRUNE_CONFIRM_HOLDS_CASCADE)
            if (on_delete or on_prune) and not spared(item, protection):
                return note(Code.WAIT_CONFIRMATION_OF, "Delete" if on_delete else "Prune", item.key.title)
        return None

    def run(self, node: AppNode, resources: list[Resource]) -> dict[ResourceKey, Disposition]:
        """The highest wave goes first, and each waits until the one before is gone."""
        if self._loses_cluster_first(node):
            return dict.fromkeys((item.key for item in resources), left(Code.CLUSTER_UNKNOWN, node.cluster))
        protection, remedy = self._protection(node), self._remedy(node)
        goes = deleted(_WHY, remedy).after(self.stall(node, resources))
        found = {item.key: spared(item, protection) or protection.doubted(item.key, goes) for item in resources}
        going = [item for item in resources if found[item.key].on_merge]
        if stuck := max((item for item in going if self.lingers(node, item.key)), key=wave, default=None):
            waiting = later(_WHY, note(Code.WAIT_GONE, stuck.key.title), remedy)
            found |= {item.key: waiting for item in going if wave(item) < wave(stuck)}
        doubt = self._doubt(node)
        return {key: each.maybe(doubt.code, *doubt.args) for key, each in found.items()} if doubt else found

    def lingers(self, owner: AppNode, key: ResourceKey) -> bool:
        """Whether a resource of the app stays terminating once it is deleted."""
        child = self._index.child(owner, key)
        return child is not None and self._lingers(child)

    def _lingers(self, node: Node) -> bool:
        if node.id not in self._lingering:
            self._lingering[node.id] = False  # Apps may manage each other.
            self._lingering[node.id] = object_of(node).has_foreign_finalizer or self._is_held(node)
        return self._lingering[node.id]

    def _is_held(self, node: Node) -> bool:
        if isinstance(node, SetNode):
            return any(map(self._lingers, self._index.base.children(node.id)))
        if not node.app.cascades:
            return False
        resources, protection = self._index.live(node) or [], self._protection(node)
        return self.stall(node, resources) is not None or any(
            self.lingers(node, item.key) and not spared(item, protection) for item in resources
        )

    def _protection(self, node: AppNode) -> Protection:
        project, settings = node.app.project, self._index.head_settings(node)
        stays = project not in settings.projects or projects.awaited(self._index, node, project, settings)
        before = Permits.of(node.app, node.settings)
        return Protection(before, before if stays else Permits.of(node.app, settings), node.settings)

    def _loses_cluster_first(self, node: AppNode) -> bool:
        """A clusters generator drops an app only once Argo CD has forgotten the cluster."""
        if node.settings.closed_world and not node.settings.cluster_of(node.app.destination):
            return True
        parent = self._index.base.node(node.place.parent)
        if not isinstance(parent, SetNode) or not self._cluster_goes(node):
            return False
        return sets.drops_only_with_cluster(self._index, parent, node)

    def _cluster_goes(self, node: AppNode) -> bool:
        destination, after = node.app.destination, self._index.head_settings(node)
        return node.settings.cluster_of(destination) is not None and after.cluster_of(destination) is None

    def _doubt(self, node: AppNode) -> Note | None:
        index, project, settings = self._index, node.app.project, self._index.head_settings(node)
        if self._cluster_goes(node):
            return note(Code.MAY_LOSE_CLUSTER, node.cluster)
        goes = project in node.settings.projects and project not in settings.projects
        if goes and not projects.awaited(index, node, project, settings):
            return note(Code.MAY_LOSE_PROJECT, project)
        # Argo CD renders the app anew to run its hooks, unless it has seen that fail before the deletion begins.
        has_hooks = any(sync_annotations(item).runs_before_deletion for item in (index.resources(node) or {}).values())
        has_hooks = has_hooks and index.argocd_has(node, Feature.PRE_DELETE_HOOKS)
        if has_hooks and isinstance(index.render(index.app_on_head(node)), Failed):
            return note(Code.MAY_LOSE_HOOK)
        if prune.may_be_approved(node.app) and self._confirmation(node, index.live(node) or []):
            return note(Code.MAY_BE_APPROVED)
        return None

    def _remedy(self, node: AppNode) -> Note:
        parent = self._index.base.node(node.place.parent)
        if isinstance(parent, SetNode) and not dig_list(parent.appset.template, "metadata", "finalizers"):
            return note(Code.KEEP_BY_PRESERVING, parent.appset.name)
        return note(Code.KEEP_BY_FINALIZER)
