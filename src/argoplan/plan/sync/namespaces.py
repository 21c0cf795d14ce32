"""What is live in each namespace. Asking opens every app on the cluster, since any of them may deploy there."""

from dataclasses import dataclass, field

from argoplan.manifests.identity import Resource
from argoplan.model.tree import AppNode, Node, RootNode, object_of
from argoplan.plan.index import ClusterId, PlanIndex, child_key, known


@dataclass(slots=True)
class Contents:
    resources: list[tuple[AppNode, Resource]] = field(default_factory=list)
    root_resources: list[tuple[RootNode, Resource]] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)  # The apps and sets that are objects in it.
    unrendered: list[AppNode] = field(default_factory=list)  # They deploy to it, and we cannot tell what.


class Namespaces:
    def __init__(self, world: PlanIndex) -> None:
        self._world = world
        self._sites: dict[ClusterId, dict[str, Contents]] = {}

    def contents(self, site: ClusterId, namespace: str) -> Contents:
        if site not in self._sites:
            self._sites[site] = self._survey(site)
        return self._sites[site].get(namespace) or Contents()

    def _survey(self, site: ClusterId) -> dict[str, Contents]:
        world = self._world
        found: dict[str, Contents] = {}

        def inside(namespace: str) -> Contents:
            return found.get(namespace) or found.setdefault(namespace, Contents())

        apps = world.base_apps_on(site)
        world.open(apps)
        for app in apps:
            resources = world.live(app)
            if resources is None:
                inside(app.app.destination.namespace).unrendered.append(app)
            for item in resources or ():
                inside(item.key.namespace).resources.append((app, item))
        if site.is_local:
            for node in world.base.nodes():
                if world.home(node) == site:
                    inside(object_of(node).namespace).nodes.append(node)
            for root in world.base.roots.values():
                for item in known(root).values():
                    if not child_key(item.key) and world.root_site(root) == site:
                        inside(item.key.namespace).root_resources.append((root, item))
        return found
