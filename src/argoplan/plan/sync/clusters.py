"""Cluster Secrets that the change edits or removes, and that stay as they are until someone syncs their app."""

from functools import cached_property

from argoplan.argocd.secrets import secret_entry, secret_type
from argoplan.manifests.identity import Resource
from argoplan.model.tree import AppNode, SetNode
from argoplan.plan.index import PlanIndex, known
from argoplan.plan.sync import prune, sets
from argoplan.plan.sync.fate import Disposition, later


class Clusters:
    def __init__(self, world: PlanIndex) -> None:
        self._world = world

    def lagging(self, base: SetNode, node: SetNode) -> tuple[SetNode, Disposition] | None:
        """The set as it runs on the Secrets that are live after the merge, and why those are not the head's."""
        if base.settings.clusters == node.settings.clusters or not sets.uses(node, "clusters"):
            return None
        old, new = ({cluster.server: cluster for cluster in side.settings.clusters} for side in (base, node))
        home, wait = self._world.home(node), None
        for server, holder, secret in self._secrets:
            if server not in old or old[server] == new.get(server) or self._world.site(holder) != home:
                continue
            head = self._world.head.apps.get(holder.place.id)
            if head and _stays(secret, head, removed=server not in new):
                new[server] = old[server]
                wait = later("a cluster's Secret changes", f"{head.app.name} to sync Secret {secret.key.name}")
        return (self._world.with_clusters(node, tuple(new.values())), wait) if wait else None

    @cached_property
    def _secrets(self) -> list[tuple[str, AppNode, Resource]]:
        return [
            (secret_entry(item.manifest, "server"), node, item)
            for node in self._world.base.apps.values()
            for item in known(node).values()
            if secret_type(item.manifest) == "cluster"
        ]


def _stays(secret: Resource, holder: AppNode, *, removed: bool) -> bool:
    if not removed:
        return not holder.app.automated
    return bool(prune.spared(secret, holder.app) or prune.unattended(holder.app, emptied=not known(holder)))
