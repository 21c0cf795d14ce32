"""Sets up one app's sync from the walks, and plays it."""

from collections.abc import Callable

from argoplan.argocd.apps import Destination
from argoplan.argocd.settings import ArgoSettings
from argoplan.manifests.identity import ResourceKey
from argoplan.model.tree import AppNode
from argoplan.plan.index import PlanIndex, address
from argoplan.plan.sync import faults, options
from argoplan.plan.sync.comparison import Comparison
from argoplan.plan.sync.fate import Disposition, left
from argoplan.plan.sync.owners import Owners
from argoplan.plan.sync.presence import Presence
from argoplan.plan.sync.projects import Permits
from argoplan.plan.sync.sync import Sync, play


class Syncer:
    def __init__(self, world: PlanIndex, lingers: Callable[[AppNode, ResourceKey], bool]) -> None:
        self.owners = Owners(world)
        self._world = world
        self._lingers = lingers
        self._presence = Presence(world)

    def sync(self, base: AppNode | None, node: AppNode, delay: Disposition | None) -> Sync | None:
        """None if the app does not render, so that Argo CD does nothing."""
        world, app = self._world, node.app
        target = world.rendered(node)
        if target is None:
            return None
        before = (base and world.rendered(base)) or {}
        moved = base is not None and self.changes_cluster(base, node)
        projects = (
            base.settings if base and not delay and world.project_wait(base, app, node.settings) else node.settings
        )
        permits = world.permits(app, projects, base.settings if base else None)
        base_permits = world.permits(base.app, base.settings) if base else None
        state = Comparison(node, {} if moved else before, target, permits, base_permits)
        old = _refusals(base_permits, base.settings) if base and base_permits else []
        refusals = [why for why in _refusals(permits, node.settings) if why not in old]
        sync = Sync(base, state, faults.examine(state, self._presence, self.owners), delay, refusals)
        play(sync, lambda key: base is not None and self._lingers(base, key))
        if moved:
            stays = left(f"the app moves to cluster {node.cluster}, and Argo CD prunes only there")
            sync.removals = {key: stays for key, item in before.items() if options.is_live(item)}
        if permits.windows() and any(fate.due for fate in sync.removals.values()):
            world.assumptions.add(
                f"The sync windows of project {app.project} are open; a closed one delays the prunes."
            )
        return sync

    def changes_cluster(self, base: AppNode, node: AppNode) -> bool:
        old, new = base.app.destination, node.app.destination
        both = (base.settings, node.settings)
        if any(address(old, settings) == address(new, settings) for settings in both):
            return False
        undeclared = not any(settings.cluster_of(destination) for settings in both for destination in (old, new))
        if undeclared and bool(old.server) != bool(new.server):
            self._world.assumptions.add(f"{_spelling(old)} and {_spelling(new)} are one cluster.")
            return False
        return True


def _spelling(destination: Destination) -> str:
    return destination.server or destination.name


def _refusals(permits: Permits, settings: ArgoSettings) -> list[str]:
    destination = permits.app.destination
    if destination.server and destination.name:
        return ["the destination has both a name and a server"]
    if settings.closed_world and settings.cluster_of(destination) is None:
        return [f"cluster {_spelling(destination)} does not exist"]
    return list(permits.refusals())
