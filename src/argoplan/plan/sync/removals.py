"""Follows each deletion down: through the apps and sets that it takes along, and into deleted Namespaces and CRDs."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from argoplan.argocd.apps import RESOURCES_FINALIZER
from argoplan.argocd.sync_options import Propagation
from argoplan.argocd.tracking import managed_namespace, tracked_crd, tracked_namespace
from argoplan.manifests.crds import defined_kind
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest
from argoplan.model.evaluation import Failed, Rendered, Unevaluated
from argoplan.model.gaps import Gap
from argoplan.model.notes import Code, note
from argoplan.model.tree import AppNode, Holder, Node, SetNode, trouble_of
from argoplan.plan.gaps import unknown_deletions
from argoplan.plan.index import ClusterId, PlanIndex, child_key, grouped, known, knows_scope
from argoplan.plan.nearby import Nearby
from argoplan.plan.sync import claims, dependents, sets
from argoplan.plan.sync.cascade import Cascades
from argoplan.plan.sync.disposition import (
    Departure,
    Disposition,
    deleted,
    later,
    left,
    of_claim,
    of_node,
    of_resource,
    of_root_object,
)

# Someone applied a root object by hand, so only someone can delete it.
BY_HAND = later(note(Code.ROOT_OBJECT), note(Code.WAIT_BY_HAND), note(Code.KEEP_IN_CLUSTER))
_UNDELETABLE_NAMESPACES = ("default", "kube-public", "kube-system")


class Receiver(NamedTuple):
    """An app, set or root that now wants an object."""

    name: str
    on_merge: bool


class Removals:
    def __init__(self, index: PlanIndex, cascades: Cascades) -> None:
        self.departures: dict[Hashable, Departure] = {}
        self.unknown: dict[str, Gap] = {}
        self.emptied: list[tuple[AppNode, Departure]] = []  # Apps that lose resources with a Namespace.
        self.pending: list[Departure] = []
        self._index = index
        self._cascades = cascades
        self._receivers: dict[Hashable, Receiver] = {}
        self._gained: defaultdict[Hashable, set[str]] = defaultdict(set)  # Namespaces, by the rest of the identity.
        self._owned: dict[str, Mapping[tuple[str, str], list[Resource]]] = {}  # By app, then by owner.
        self._contents = Nearby(index, lambda cluster: ((it.key.namespace, it) for it in self._everything(cluster)))
        self._of_kind = Nearby(index, lambda cluster: ((it.key[:2], it) for it in self._everything(cluster)))
        self._deployers = Nearby(
            index, lambda cluster: ((it.app.destination.namespace, it) for it in index.apps_on(cluster, at_head=False))
        )

    def note_receiver(self, identity: Hashable, receiver: Receiver) -> None:
        if receiver.on_merge or identity not in self._receivers:
            self._receivers[identity] = receiver

    def note_gain(self, app: AppNode, key: ResourceKey, receiver: Receiver) -> None:
        self.note_receiver(self._resource_identity(app, key), receiver)
        self._gained[self._index.cluster(app), key._replace(namespace="")].add(key.namespace)

    def _resource_identity(self, app: AppNode, key: ResourceKey) -> Hashable:
        """For receivers. An app of another installation may not be running at all, so it spares nothing."""
        return self._index.home(app), self._index.cluster(app), key

    def note_unknown(self, holder: Holder, trouble: Failed | Unevaluated | None, *, cascades: bool = False) -> None:
        if trouble and (cascades or holder.id not in self.unknown):
            self.unknown[holder.id] = unknown_deletions(holder, trouble, cascades=cascades)

    def note_root_objects(self) -> None:
        """Those that leave git, other than apps and sets. One that an app manages is that app's to prune."""
        index = self._index
        wanted = {(root.group, key) for root in index.head.roots.values() for key in known(root)}
        for path, root in index.base.roots.items():
            head, cluster = index.head.roots.get(path), index.root_cluster(root)
            if head and not isinstance(head.resources, Rendered):
                continue
            self.note_unknown(root, trouble_of(root))
            for key, item in known(root).items():
                if child_key(key) or (root.group, key) in wanted or (head and key in known(head)):
                    continue
                held = index.held(cluster, key.kind, at_head=False) + index.held(cluster, key.kind, at_head=True)
                if all(each.resource.key != key for each in held):
                    self.pending.append(of_root_object(index, root, item, BY_HAND))

    def resolve(self) -> list[tuple[Node, Disposition]]:
        """Follow all that is pending. Returns the apps and sets among it."""
        nodes = []
        while self.pending:
            batch, self.pending = self.pending, []
            for item in list(filter(None, map(self._admit, batch))):
                if isinstance(item.node, AppNode):
                    self._cascade(item.node, item)
                elif item.node:
                    self._collect(item.node, item)
                elif item.key.is_namespace and item.disposition.due:
                    self._empty(item)
                elif item.manifest and item.key.is_crd and item.disposition.due:
                    self._undefine(item, item.manifest)
                elif item.manifest and item.key.kind == "StatefulSet" and item.disposition.due:
                    self.pending += (of_claim(item, *claim) for claim in _claims_of(item, item.manifest, self._index))
                if item.node:
                    nodes.append((item.node, item.disposition))
                elif item.app and item.disposition.due and item.propagation is not Propagation.ORPHAN:
                    self._collect_dependents(item.app, item)
        return nodes

    def _collect_dependents(self, app: AppNode, owner: Departure) -> None:
        if app.id not in self._owned:
            self._owned[app.id] = grouped(dependents.by_owner(self._index.live(app) or ()))
        owned = self._owned[app.id].get((owner.key.kind, owner.key.name), ())
        for item, goes in dependents.on_deletion(owner.key, owned):
            self.pending.append(
                replace(of_resource(self._index, app, item, goes.after(owner.disposition)), adoptable=False)
            )

    def _admit(self, item: Departure) -> Departure | None:
        found: Disposition | None = item.disposition
        identity = self._resource_identity(item.app, item.key) if item.app and not item.node else item.identity
        if item.adoptable and (receiver := self._receivers.get(identity)):
            found = _received(item, receiver)
        if found and found.due and item.key.is_namespace and item.key.name in _UNDELETABLE_NAMESPACES:
            found = left(Code.NAMESPACE_PROTECTED)
        if found and found.due and item.app and item.adoptable:
            found = self._doubted(item, item.app, found)
        earlier = self.departures.get(item.identity)
        if found is None or (earlier and earlier.disposition.rank >= found.rank):
            return None
        self.departures[item.identity] = admitted = replace(item, disposition=found)
        return admitted

    def _doubted(self, item: Departure, app: AppNode, found: Disposition) -> Disposition:
        """Where the live object may not be the one that git shows, or not the app's."""
        key = item.key
        if key.is_namespace:
            tracked = tracked_namespace(app.app, app.settings)
            if tracked and not tracked.certain and key not in known(app):
                return found.maybe(Code.MAY_BE_UNTRACKED)
            for other in self._managers.get((item.cluster, key.name), ()):
                if other.id != app.id:
                    return found.maybe(Code.MAY_BE_TAKEN_OVER, other.app.name)
        elif key.is_crd:
            tracked = tracked_crd(Resource(key, item.manifest or {}), app.app, app.settings)
            if tracked and not tracked.certain:
                return found.maybe(Code.MAY_BE_UNTRACKED)
        elif any(it != key.namespace for it in self._gained.get((item.cluster, key._replace(namespace="")), ())):
            return found if knows_scope(key, app.settings) else found.maybe(Code.MAY_BE_CLUSTER_SCOPED, key.kind)
        return found

    @cached_property
    def _managers(self) -> Mapping[Hashable, list[AppNode]]:
        """The base's apps, by the cluster and the name of the Namespace that they manage."""
        return grouped(
            ((self._index.cluster(it), managed_namespace(it.app)), it) for it in self._index.base.apps.values()
        )

    def _cascade(self, node: AppNode, item: Departure) -> None:
        resources, cause = self._index.live(node), item.disposition
        if resources is None:
            if cause.due and node.app.cascades:
                self.note_unknown(node, trouble_of(node), cascades=True)
            return
        if cause.due:
            found = self._cascades.run(node, resources)
            self.departures[item.identity] = replace(
                item, disposition=cause.after(self._cascades.stall(node, resources))
            )
        else:
            found = dict.fromkeys((each.key for each in resources), left(Code.APP_LEFT))
        along = (of_resource(self._index, node, each, found[each.key].after(cause)) for each in resources)
        if f"{RESOURCES_FINALIZER}/background" in node.app.finalizers:
            along = (replace(other, propagation=Propagation.BACKGROUND) for other in along)
        self.pending += (other for other in along if other.node is not node)

    def _collect(self, node: SetNode, item: Departure) -> None:
        found = sets.on_deletion(self._index, node, item.propagation) if item.disposition.due else left(Code.SET_LEFT)
        if item.disposition.due and not found.due and item.old_propagation:
            found = sets.on_deletion(self._index, node, item.old_propagation).maybe(Code.MAY_USE_OLD_POLICY)
        children = self._index.base.children(node.id)
        self.pending += (of_node(self._index, child, found.after(item.disposition)) for child in children)
        if found.due:
            self.note_unknown(node, node.expansion.problem, cascades=True)

    def _empty(self, namespace: Departure) -> None:
        """Kubernetes deletes all that is in a Namespace, whoever manages it and however it is annotated."""
        index, name = self._index, namespace.key.name
        goes = deleted(note(Code.NAMESPACE_DELETED, name), note(Code.KEEP_NAMESPACE, name)).after(namespace.disposition)
        for cluster, inside in self._contents.by_cluster(namespace.cluster, name):
            is_own = cluster == namespace.cluster
            for item in inside:
                found = goes if is_own else goes.maybe(Code.MAY_SHARE_CLUSTER, item.root, namespace.root)
                if item.app and not knows_scope(item.key, item.app.settings):
                    found = found.maybe(Code.MAY_BE_CLUSTER_SCOPED, item.key.kind)
                self.pending.append(replace(item, disposition=found, adoptable=False))
            if is_own:
                owners = (index.base.apps.get(it.node.place.parent or "") if it.node else it.app for it in inside)
                self.emptied += ((app, namespace) for app in {app.id: app for app in owners if app}.values())
        for app in self._deployers.named(namespace.cluster, name):
            self.note_unknown(app, trouble_of(app), cascades=True)
        index.assumptions.add(note(Code.ASSUME_MORE_INSIDE))

    def _undefine(self, crd: Departure, manifest: Manifest) -> None:
        """Kubernetes deletes a CRD's custom resources with it, whoever manages them and however they are annotated."""
        goes = deleted(note(Code.CRD_DELETED, crd.key.name), note(Code.KEEP_CRD, crd.key.name)).after(crd.disposition)
        for cluster, items in self._of_kind.by_cluster(crd.cluster, defined_kind(manifest)):
            for item in items:
                found = goes if cluster == crd.cluster else goes.maybe(Code.MAY_SHARE_CLUSTER, item.root, crd.root)
                self.pending.append(replace(item, disposition=found, adoptable=False))
        self._index.assumptions.add(note(Code.ASSUME_MORE_OF_KIND))

    def _everything(self, cluster: ClusterId) -> Iterator[Departure]:
        """All that is live on a cluster, still to be given a disposition. An app may deploy to any namespace."""
        index = self._index
        for app in index.apps_on(cluster, at_head=False):
            yield from (of_resource(index, app, item, BY_HAND) for item in index.live(app) or ())
        yield from (of_node(index, node, BY_HAND) for node in index.nodes_in(cluster))
        for root, item in index.root_objects(cluster, at_head=False):
            yield of_root_object(index, root, item, BY_HAND)


def _received(item: Departure, receiver: Receiver) -> Disposition | None:
    """What becomes of an object that someone else now wants. None: it merely changes hands."""
    found = item.disposition
    if not found.due or (not found.on_merge and receiver.on_merge and item.released):
        return None
    if receiver.on_merge or not found.on_merge:
        return found.maybe(Code.MAY_BE_ADOPTED, receiver.name)
    return found.also(Code.MOVES_UNAPPLIED, receiver.name)


def _claims_of(item: Departure, stateful_set: Manifest, index: PlanIndex) -> claims.Claims:
    if item.propagation is not Propagation.ORPHAN:
        yield from claims.on_deletion(item.key, stateful_set)
    if item.app:
        yield from claims.when_left(item.key, stateful_set, item.app, index)
