"""Follows each deletion down: through the apps and sets that it takes along, and into deleted Namespaces."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.model.apps import RESOURCES_FINALIZER
from argoplan.model.risks import UnknownDeletions, When
from argoplan.model.settings import IN_CLUSTER
from argoplan.model.walk import AppNode, SetNode, label
from argoplan.plan.deletions import cascade, options, sets
from argoplan.plan.deletions.fate import Fate, left
from argoplan.plan.deletions.projects import Permits
from argoplan.plan.deletions.world import Node, Site, World, child_key, key_of, object_of

_UNDELETABLE_NAMESPACES = ("default", "kube-public", "kube-system")


@dataclass(frozen=True, slots=True)
class Departure:
    """A live object that leaves git or is taken along."""

    key: ResourceKey
    site: Site
    fate: Fate
    application: str
    cluster: str
    root: str
    file: str | None
    line: int | None
    node: Node | None = None  # If it is an app or a set.
    propagation: str = "foreground"
    released: bool = False  # Its owner no longer wants it, so it stays with whoever adopts it.
    adoptable: bool = True  # False: it goes whoever owns it.
    superseded: bool = False
    recreated: bool = False

    @property
    def identity(self) -> Hashable:
        return self.node.place.id if self.node else (self.site, self.key)


class Receiver(NamedTuple):
    name: str
    on_merge: bool


class Removals:
    def __init__(self, world: World) -> None:
        self.departures: dict[Hashable, Departure] = {}
        self.unknown: dict[str, UnknownDeletions] = {}
        self.receivers: dict[Hashable, Receiver] = {}  # By identity.
        self.emptied: list[tuple[AppNode, Departure]] = []  # Apps that lose resources with a Namespace.
        self.pending: list[Departure] = []
        self._world = world
        self._children: dict[str, dict[ResourceKey, Node]] = {}
        self._lingering: dict[str, bool] = {}

    def of_resource(self, owner: AppNode, resource: Resource, fate: Fate) -> Departure:
        if child := self._child(owner, resource.key):
            return self.of_node(child, fate)
        file, line = (resource.file, resource.line) if resource.file else (owner.place.file, owner.place.line)
        site, name = self._world.site(owner), owner.app.name
        return Departure(resource.key, site, fate, name, owner.cluster, owner.place.root, file, line)

    def of_node(self, node: Node, fate: Fate) -> Departure:
        place, parent = node.place, self._world.base.node(node.place.parent)
        manager = node if isinstance(node, AppNode) else parent
        name = manager.app.name if isinstance(manager, AppNode) else ""
        cluster = manager.cluster if isinstance(manager, AppNode) else IN_CLUSTER.name
        site = self._world.home(node)
        return Departure(key_of(node), site, fate, name, cluster, place.root, place.file, place.line, node)

    def note_unknown(self, node: Node, reason: str, *, cascades: bool = False) -> None:
        if cascades or node.place.id not in self.unknown:
            _, kind, _, name = key_of(node)
            self.unknown[node.place.id] = UnknownDeletions(kind, name, reason, cascades, node.place.root)

    def lingers(self, owner: AppNode, key: ResourceKey) -> bool:
        child = self._child(owner, key)
        return child is not None and self._lingers(child)

    def resolve(self) -> list[Departure]:
        """Follow all that is pending. Returns the departures of apps and sets."""
        nodes = []
        while self.pending:
            batch, self.pending = self.pending, []
            self._world.open(item.node for item in batch)
            for item in filter(None, map(self._admit, batch)):
                if isinstance(item.node, AppNode):
                    self._cascade(item.node, item)
                elif item.node:
                    self._collect(item.node, item)
                elif options.is_namespace(item.key) and item.fate.due:
                    self._empty(item)
                if item.node:
                    nodes.append(item)
        return nodes

    def _admit(self, item: Departure) -> Departure | None:
        fate: Fate | None = item.fate
        if item.adoptable and (receiver := self.receivers.get(item.identity)):
            fate = _received(item, receiver)
        if fate and fate.due and options.is_namespace(item.key) and item.key.name in _UNDELETABLE_NAMESPACES:
            fate = left("Kubernetes refuses to delete this Namespace")
        earlier = self.departures.get(item.identity)
        if fate is None or (earlier and earlier.fate.rank >= fate.rank):
            return None
        self.departures[item.identity] = admitted = item if fate is item.fate else replace(item, fate=fate)
        return admitted

    def _cascade(self, node: AppNode, item: Departure) -> None:
        resources = self._live(node)
        if resources is None:
            if item.fate.due and options.cascades(node.app):
                self.note_unknown(
                    node, "it is deleted with its resources, and does not render at the base", cascades=True
                )
            return
        if not item.fate.due:
            fates = dict.fromkeys((resource.key for resource in resources), left("its app is left running"))
        elif lost := self._lost_cluster(node):
            fates = dict.fromkeys((resource.key for resource in resources), lost)
        else:
            fates = cascade.run(resources, self._permits(node), self._remedy(node), lambda key: self.lingers(node, key))
            if wait := self._wait(node, resources):
                self.departures[item.identity] = replace(item, fate=item.fate.after(wait))
                fates = {key: fate.after(wait) for key, fate in fates.items()}
        doubt = self._doubt(node)
        for resource in resources:
            fate = fates[resource.key].after(item.fate)
            self._take_along(self.of_resource(node, resource, fate.maybe(doubt) if doubt else fate), item)

    def _collect(self, node: SetNode, item: Departure) -> None:
        fate = sets.on_deletion(node, item.propagation) if item.fate.due else left("its ApplicationSet is left running")
        for child in self._world.base.children(node.place.id):
            self._take_along(self.of_node(child, fate.after(item.fate)), item)
        if node.expansion.problem and fate.due:
            reason = "it is deleted with its apps, and which those are is not known at the base"
            self.note_unknown(node, reason, cascades=True)

    def _empty(self, namespace: Departure) -> None:
        """Kubernetes deletes all that is in a Namespace, whoever manages it and however it is annotated."""
        world, name = self._world, namespace.key.name
        fate = Fate(When.MERGE, f"Namespace {name} is deleted", f"keep Namespace {name}").after(namespace.fate)
        apps = world.base_apps_on(namespace.site)
        world.open(apps)
        for node in apps:
            resources = self._live(node)
            if resources is None and node.app.destination.namespace == name:
                self.note_unknown(node, f"Namespace {name} is deleted, and the app does not render at the base")
            if inside := [resource for resource in resources or () if resource.key.namespace == name]:
                self.emptied.append((node, namespace))
                self.pending += (replace(self.of_resource(node, item, fate), adoptable=False) for item in inside)
        nodes: list[Node] = [*world.base.sets.values(), *world.base.apps.values()]
        for other in nodes:
            if object_of(other).namespace == name and world.home(other) == namespace.site:
                self.pending.append(replace(self.of_node(other, fate), adoptable=False))
        world.assumptions.add("A deleted Namespace also takes what is in it without being in git, which is not listed.")

    def _take_along(self, item: Departure, cause: Departure) -> None:
        if item.identity != cause.identity:
            self.pending.append(item)

    def _live(self, node: AppNode) -> list[Resource] | None:
        resources = self._world.rendered(node)
        return None if resources is None else list(filter(options.is_live, resources.values()))

    def _permits(self, node: AppNode) -> Permits:
        settings = self._world.head_settings(node)
        stays = self._world.project_wait(node, node.app, settings) or node.app.project not in settings.projects
        return self._world.permits(node.app, node.settings if stays else settings)

    def _wait(self, node: AppNode, resources: list[Resource]) -> Fate | None:
        """What keeps a deleted app terminating before it deletes anything."""
        return cascade.confirmation(resources, self._permits(node))

    def _lost_cluster(self, node: AppNode) -> Fate | None:
        """A clusters generator drops an app only once Argo CD has forgotten the cluster."""
        parent = self._world.base.node(node.place.parent)
        dropped = isinstance(parent, SetNode) and sets.uses(parent, "clusters") and self._cluster_goes(node)
        if dropped or (node.settings.closed_world and not node.settings.cluster_of(node.app.destination)):
            return left(f"Argo CD no longer knows cluster {node.cluster}")
        return None

    def _doubt(self, node: AppNode) -> str:
        return f"it stays if cluster {node.cluster} is removed first" if self._cluster_goes(node) else ""

    def _cluster_goes(self, node: AppNode) -> bool:
        destination = node.app.destination
        return bool(node.settings.cluster_of(destination)) and not self._world.head_settings(node).cluster_of(
            destination
        )

    def _remedy(self, node: AppNode) -> str:
        parent = self._world.base.node(node.place.parent)
        if isinstance(parent, SetNode) and RESOURCES_FINALIZER not in str(parent.appset.template):
            return f"set preserveResourcesOnDeletion: true on {label(parent).replace('/', ' ')} in an earlier merge"
        return "remove the app's resources finalizer, or annotate it with Delete=false, in an earlier merge"

    def _child(self, owner: AppNode, key: ResourceKey) -> Node | None:
        wanted = child_key(key)
        if wanted is None:
            return None
        if owner.place.id not in self._children:
            self._children[owner.place.id] = {key_of(node): node for node in self._world.base.children(owner.place.id)}
        return self._children[owner.place.id].get(wanted) or (owner if wanted == key_of(owner) else None)

    def _lingers(self, node: Node) -> bool:
        """Whether it stays terminating once it is deleted."""
        if node.place.id not in self._lingering:
            self._lingering[node.place.id] = False  # Apps may manage each other.
            self._lingering[node.place.id] = options.has_foreign_finalizer(object_of(node)) or self._is_held(node)
        return self._lingering[node.place.id]

    def _is_held(self, node: Node) -> bool:
        if isinstance(node, SetNode):
            children = self._world.base.children(node.place.id)
            self._world.open(children)
            return any(map(self._lingers, children))
        if not options.cascades(node.app):
            return False
        resources, permits = self._live(node) or [], self._permits(node)
        return self._wait(node, resources) is not None or any(
            self.lingers(node, item.key) and not cascade.spared(item, permits) for item in resources
        )


def _received(item: Departure, receiver: Receiver) -> Fate | None:
    """The fate of what another app, set or root now wants. None: it merely changes hands."""
    fate = item.fate
    if not fate.due or (fate.when is When.LATER and receiver.on_merge and item.released):
        return None
    if receiver.on_merge or fate.when is When.LATER:
        return fate.maybe(f"it moves to {receiver.name}, which creates it anew unless it adopts it first")
    return replace(fate, reason=f"{fate.reason}; it moves to {receiver.name}, which does not apply it on merge")
