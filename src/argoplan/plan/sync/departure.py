"""A live object that leaves git or is taken along."""

from collections.abc import Hashable

from msgspec import Struct

from argoplan.argocd.settings import IN_CLUSTER
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.model.tree import AppNode, Node, RootNode
from argoplan.plan.index import ClusterId, PlanIndex, key_of
from argoplan.plan.sync.fate import Disposition


class Departure(Struct, frozen=True):
    key: ResourceKey
    site: ClusterId
    fate: Disposition
    application: str
    cluster: str
    root: str
    file: str | None
    line: int | None
    node: Node | None = None  # If it is an app or a set.
    line_at_head: bool = False
    propagation: str = "foreground"
    released: bool = False  # Its owner no longer wants it, so it stays with whoever adopts it.
    adoptable: bool = True  # False: it goes whoever owns it.
    superseded: bool = False

    @property
    def identity(self) -> Hashable:
        return self.node.place.id if self.node else (self.site, self.key)


def of_resource(world: PlanIndex, owner: AppNode, resource: Resource, fate: Disposition) -> Departure:
    if child := world.child(owner, resource.key):
        return of_node(world, child, fate)
    where = resource if resource.file else owner.place
    name, root = owner.app.name, owner.place.root
    return Departure(resource.key, world.site(owner), fate, name, owner.cluster, root, where.file, where.line)


def of_node(world: PlanIndex, node: Node, fate: Disposition) -> Departure:
    place = node.place
    app = node if isinstance(node, AppNode) else world.base.node(place.parent)
    name, cluster = (app.app.name, app.cluster) if isinstance(app, AppNode) else ("", IN_CLUSTER.name)
    return Departure(key_of(node), world.home(node), fate, name, cluster, place.root, place.file, place.line, node)


def of_root_resource(world: PlanIndex, root: RootNode, resource: Resource, fate: Disposition) -> Departure:
    site = world.root_site(root)
    return Departure(resource.key, site, fate, "", IN_CLUSTER.name, root.path, resource.file, resource.line)
