"""What the deletion of one app of the base comes to, given what else the merge removes."""

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig_list
from argoplan.model.evaluation import Failed
from argoplan.model.tree import AppNode, Node, SetNode, object_of
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync import cascade, options, sets
from argoplan.plan.sync.fate import Disposition, left
from argoplan.plan.sync.projects import Permits


class DeletedApps:
    def __init__(self, world: PlanIndex) -> None:
        self._world = world
        self._lingering: dict[str, bool] = {}

    def fates(self, node: AppNode, resources: list[Resource]) -> dict[ResourceKey, Disposition]:
        if self._loses_cluster_first(node):
            return dict.fromkeys(
                (item.key for item in resources), left(f"Argo CD does not know cluster {node.cluster}")
            )
        fates = cascade.run(resources, self._permits(node), self._remedy(node), lambda key: self.lingers(node, key))
        doubt = self._doubt(node)
        return {key: fate.maybe(doubt) for key, fate in fates.items()} if doubt else fates

    def stall(self, node: AppNode, resources: list[Resource]) -> Disposition | None:
        return cascade.stall(resources, self._permits(node))

    def lingers(self, owner: AppNode, key: ResourceKey) -> bool:
        """Whether a resource of the app stays terminating once it is deleted."""
        child = self._world.child(owner, key)
        return child is not None and self._lingers(child)

    def _lingers(self, node: Node) -> bool:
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
        resources, permits = self._world.live(node) or [], self._permits(node)
        return cascade.stall(resources, permits) is not None or any(
            self.lingers(node, item.key) and not cascade.spared(item, permits) for item in resources
        )

    def _permits(self, node: AppNode) -> Permits:
        settings = self._world.head_settings(node)
        stays = self._world.project_wait(node, node.app, settings) or node.app.project not in settings.projects
        return self._world.permits(node.app, node.settings if stays else settings)

    def _loses_cluster_first(self, node: AppNode) -> bool:
        """A clusters generator drops an app only once Argo CD has forgotten the cluster."""
        if node.settings.closed_world and not node.settings.cluster_of(node.app.destination):
            return True
        parent = self._world.base.node(node.place.parent)
        return isinstance(parent, SetNode) and self._cluster_goes(node) and sets.uses(parent, "clusters")

    def _doubt(self, node: AppNode) -> str:
        if self._cluster_goes(node):
            return f"it stays if cluster {node.cluster} is removed first"
        project, settings = node.app.project, self._world.head_settings(node)
        goes = project in node.settings.projects and project not in settings.projects
        if goes and not self._world.project_wait(node, node.app, settings):
            return f"the deletion stalls if project {project} is removed first"
        if self._loses_its_hooks(node):
            return "the deletion may stall, since its PreDelete hook no longer renders"
        return ""

    def _loses_its_hooks(self, node: AppNode) -> bool:
        """Argo CD renders the app anew to run them, unless it has seen that fail before the deletion begins."""
        if not any(map(options.runs_before_deletion, (self._world.rendered(node) or {}).values())):
            return False
        stale = self._world.on_head(node.app, node.place)
        return isinstance(stale, AppNode) and isinstance(self._world.opened(stale), Failed)

    def _cluster_goes(self, node: AppNode) -> bool:
        destination, after = node.app.destination, self._world.head_settings(node)
        return node.settings.cluster_of(destination) is not None and after.cluster_of(destination) is None

    def _remedy(self, node: AppNode) -> str:
        parent = self._world.base.node(node.place.parent)
        if isinstance(parent, SetNode) and not dig_list(parent.appset.template, "metadata", "finalizers"):
            return f"set preserveResourcesOnDeletion: true on ApplicationSet {parent.appset.name} in an earlier merge"
        return "remove the app's resources finalizer, or annotate this with Delete=false, in an earlier merge"
