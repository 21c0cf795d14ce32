"""Follows each deletion down: through the apps and sets that it takes along, and into deleted Namespaces."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from argoplan.argocd.apps import RESOURCES_FINALIZER
from argoplan.model.evaluation import Failed, Unevaluated
from argoplan.model.gaps import Gap
from argoplan.model.risks import When
from argoplan.model.tree import AppNode, Node, SetNode, trouble_of
from argoplan.plan.gaps import unknown_deletions
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync import options, sets
from argoplan.plan.sync.deleted_apps import DeletedApps
from argoplan.plan.sync.departure import Departure, of_node, of_resource, of_root_resource
from argoplan.plan.sync.fate import Disposition, left
from argoplan.plan.sync.namespaces import Namespaces

_UNDELETABLE_NAMESPACES = ("default", "kube-public", "kube-system")


class Receiver(NamedTuple):
    """An app, set or root that now wants an object."""

    name: str
    on_merge: bool


class Removals:
    def __init__(self, world: PlanIndex) -> None:
        self.departures: dict[Hashable, Departure] = {}
        self.unknown: dict[str, Gap] = {}
        self.emptied: list[tuple[AppNode, Departure]] = []  # Apps that lose resources with a Namespace.
        self.pending: list[Departure] = []
        self.deleted_apps = DeletedApps(world)
        self._world = world
        self._namespaces = Namespaces(world)
        self._receivers: dict[Hashable, Receiver] = {}

    def note_receiver(self, identity: Hashable, receiver: Receiver) -> None:
        if receiver.on_merge or identity not in self._receivers:
            self._receivers[identity] = receiver

    def note_unknown(self, node: Node, trouble: Failed | Unevaluated | None, *, cascades: bool = False) -> None:
        if trouble and (cascades or node.place.id not in self.unknown):
            self.unknown[node.place.id] = unknown_deletions(node, trouble, cascades=cascades)

    def resolve(self) -> list[tuple[Node, Disposition]]:
        """Follow all that is pending. Returns the apps and sets among it."""
        nodes = []
        while self.pending:
            batch, self.pending = self.pending, []
            admitted = list(filter(None, map(self._admit, batch)))
            self._world.open(item.node for item in admitted)
            for item in admitted:
                if isinstance(item.node, AppNode):
                    self._cascade(item.node, item)
                elif item.node:
                    self._collect(item.node, item)
                elif options.is_namespace(item.key) and item.fate.due:
                    self._empty(item)
                if item.node:
                    nodes.append((item.node, item.fate))
        return nodes

    def _admit(self, item: Departure) -> Departure | None:
        fate: Disposition | None = item.fate
        if item.adoptable and (receiver := self._receivers.get(item.identity)):
            fate = _received(item, receiver)
        if fate and fate.due and options.is_namespace(item.key) and item.key.name in _UNDELETABLE_NAMESPACES:
            fate = left("Kubernetes refuses to delete this Namespace")
        earlier = self.departures.get(item.identity)
        if fate is None or (earlier and earlier.fate.rank >= fate.rank):
            return None
        self.departures[item.identity] = admitted = item if fate is item.fate else replace(item, fate=fate)
        return admitted

    def _cascade(self, node: AppNode, item: Departure) -> None:
        resources = self._world.live(node)
        if resources is None:
            if item.fate.due and options.cascades(node.app):
                self.note_unknown(node, trouble_of(node), cascades=True)
            return
        if item.fate.due:
            fates = self.deleted_apps.fates(node, resources)
            if wait := self.deleted_apps.stall(node, resources):
                self.departures[item.identity] = replace(item, fate=item.fate.after(wait))
        else:
            fates = dict.fromkeys((resource.key for resource in resources), left("its app is left running"))
        along = (of_resource(self._world, node, found, fates[found.key].after(item.fate)) for found in resources)
        if f"{RESOURCES_FINALIZER}/background" in node.app.finalizers:
            along = (replace(other, propagation="background") for other in along)
        self.pending += (other for other in along if other.node is not node)

    def _collect(self, node: SetNode, item: Departure) -> None:
        fate = sets.on_deletion(node, item.propagation) if item.fate.due else left("its ApplicationSet is left running")
        children = self._world.base.children(node.place.id)
        self.pending += (of_node(self._world, child, fate.after(item.fate)) for child in children)
        if node.expansion.problem and fate.due:
            self.note_unknown(node, node.expansion.problem, cascades=True)

    def _empty(self, namespace: Departure) -> None:
        """Kubernetes deletes all that is in a Namespace, whoever manages it and however it is annotated."""
        world, name = self._world, namespace.key.name
        fate = Disposition(When.MERGE, f"Namespace {name} is deleted", f"keep Namespace {name}").after(namespace.fate)
        contents = self._namespaces.contents(namespace.site, name)
        self._sweep(of_resource(world, app, item, fate) for app, item in contents.resources)
        self._sweep(of_node(world, node, fate) for node in contents.nodes)
        self._sweep(of_root_resource(world, root, item, fate) for root, item in contents.root_resources)
        self.emptied += ((app, namespace) for app in {app.place.id: app for app, _ in contents.resources}.values())
        for app in contents.unrendered:
            self.note_unknown(app, trouble_of(app), cascades=True)
        world.assumptions.add("A deleted Namespace may hold more than is listed, which goes with it.")

    def _sweep(self, items: Iterable[Departure]) -> None:
        self.pending += (replace(item, adoptable=False) for item in items)


def _received(item: Departure, receiver: Receiver) -> Disposition | None:
    """The fate of what someone else now wants. None: it merely changes hands."""
    fate = item.fate
    if not fate.due or (fate.when is When.LATER and receiver.on_merge and item.released):
        return None
    if receiver.on_merge or fate.when is When.LATER:
        return fate.maybe(f"it moves to {receiver.name}, which creates it anew unless it adopts it first")
    return replace(fate, reason=f"{fate.reason}; it moves to {receiver.name}, which does not apply it on merge")
