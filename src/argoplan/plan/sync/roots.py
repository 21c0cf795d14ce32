"""Root objects that leave git. Someone applied them by hand, so only someone can delete them."""

from collections.abc import Iterator

from argoplan.model.evaluation import Rendered
from argoplan.model.gaps import Gap
from argoplan.plan.gaps import unknown_deletions
from argoplan.plan.index import PlanIndex, child_key, known
from argoplan.plan.sync.departure import Departure, of_root_resource
from argoplan.plan.sync.fate import later
from argoplan.plan.sync.owners import Owners

BY_HAND = later("it is a root object, which no app prunes", "someone to delete it", "leave it in the cluster")


def departures(world: PlanIndex, owners: Owners) -> Iterator[Departure]:
    """Those that are neither apps nor sets. One that an app manages is that app's to prune."""
    gone = [
        (root, item)
        for path, root in world.base.roots.items()
        if (head := world.head.roots.get(path)) is None or isinstance(head.resources, Rendered)
        for key, item in known(root).items()
        if not (head and key in known(head)) and not child_key(key)
    ]
    wanted = {(root.group, key) for root in world.head.roots.values() for key in known(root)} if gone else set()
    for root, item in gone:
        site = world.root_site(root)
        if (root.group, item.key) not in wanted and not (
            owners.at_base(site, item.key) or owners.at_head(site, item.key)
        ):
            yield of_root_resource(world, root, item, BY_HAND)


def unknown(world: PlanIndex) -> Iterator[Gap]:
    for path, root in world.base.roots.items():
        if not isinstance(root.resources, Rendered):
            head = world.head.roots.get(path)
            if head is None or isinstance(head.resources, Rendered):
                yield unknown_deletions(root, root.resources)
