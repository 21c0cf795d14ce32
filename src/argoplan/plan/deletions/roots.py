"""Root objects that leave git. Someone applied them by hand, so only someone can delete them."""

from collections.abc import Iterator

from argoplan.manifests.identity import ResourceKey
from argoplan.model.evaluation import Rendered
from argoplan.model.risks import UnknownDeletions
from argoplan.model.settings import IN_CLUSTER
from argoplan.plan.deletions.fate import later
from argoplan.plan.deletions.owners import Owners
from argoplan.plan.deletions.removals import Departure
from argoplan.plan.deletions.world import Node, Site, World, child_key, known

BY_HAND = later("it is a root object, which no app prunes", "someone to delete it", "leave it in the cluster")


def departures(world: World, owners: Owners) -> Iterator[Departure]:
    """Apps and sets apart. One that an app manages is that app's to prune."""
    wanted: set[tuple[str, ResourceKey]] | None = None
    for path, root in world.base.roots.items():
        head = world.head.roots.get(path)
        if head and (head.resources is root.resources or not isinstance(head.resources, Rendered)):
            continue
        kept = known(head) if head else {}
        for key, item in known(root).items():
            if key in kept or child_key(key):
                continue
            if wanted is None:
                wanted = {(other.group, held) for other in world.head.roots.values() for held in known(other)}
            site = _site(world, path)
            if (root.group, key) not in wanted and not owners.at_base(site, key) and not owners.at_head(site, key):
                yield Departure(key, site, BY_HAND, "", IN_CLUSTER.name, path, item.file, item.line)


def unknown(world: World) -> Iterator[UnknownDeletions]:
    for path, root in world.base.roots.items():
        head = world.head.roots.get(path)
        if not isinstance(root.resources, Rendered) and (head is None or isinstance(head.resources, Rendered)):
            yield UnknownDeletions("Root", path, "it cannot be read at the base", root=path)


def _site(world: World, path: str) -> Site:
    """The cluster of the root's own apps, else of those that share its settings."""
    roots = world.base.roots
    nodes: list[Node] = [*world.base.apps.values(), *world.base.sets.values()]
    tops = [node for node in nodes if node.place.is_root and roots[node.place.root].group == roots[path].group]
    nearest = next((node for node in tops if node.place.root == path), tops[0] if tops else None)
    return world.home(nearest) if nearest else Site(IN_CLUSTER.server, path)
