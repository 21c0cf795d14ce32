"""Which other apps hold a resource that an app gains.

Being sure would take a render of every app on the cluster. So this searches the apps that are open anyway, and a few
likely ones: those that deploy to the resource's namespace and may use its name, and one that has the same source.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from argoplan.argocd.apps import Application
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import canonical, dig_text
from argoplan.model.evaluation import Skipped
from argoplan.model.tree import AppNode, AppTree
from argoplan.plan.generated import is_generated
from argoplan.plan.index import ClusterId, PlanIndex, known
from argoplan.plan.sync import options

EXTRA_RENDERS = 12  # For one plan.
_LOOKS = 5_000  # At an unopened app's files, for one plan.

_Index = dict[tuple[ClusterId, ResourceKey], list[tuple[AppNode, Resource]]]


class Owners:
    def __init__(self, world: PlanIndex) -> None:
        self._world = world
        self._searched: set[str] = set()
        self._looks = _LOOKS

    def search(self, node: AppNode, gained: Collection[Resource]) -> None:
        """Open the apps most likely to hold what `node` gains."""
        keys = [item.key for item in gained if not item.is_hook and not is_generated(item.key)]
        if not keys or len(self._searched) >= EXTRA_RENDERS:
            return
        fresh = {other.place.id: other for other in self._likely(node, keys) if other.place.id not in self._searched}
        batch = list(fresh.values())[: EXTRA_RENDERS - len(self._searched)]
        self._world.open(batch)
        for other in batch:
            self._searched.add(other.place.id)
            for key, resource in (self._world.rendered(other) or {}).items():
                for index in (self._base, self._head):
                    index.setdefault((self._world.site(other), key), []).append((other, resource))

    def at_base(self, site: ClusterId, key: ResourceKey) -> list[tuple[AppNode, Resource]]:
        return self._base.get((site, key), [])

    def at_head(self, site: ClusterId, key: ResourceKey) -> list[tuple[AppNode, Resource]]:
        return self._head.get((site, key), [])

    def remaining(self, node: AppNode, key: ResourceKey) -> tuple[AppNode, Resource] | None:
        """Another app's live object under this key, if that app does not delete it on merge."""
        site = self._world.site(node)
        for other, resource in self.at_base(site, key):
            if other.place.id == node.place.id or resource.is_hook:
                continue
            head = self._world.head.apps.get(other.place.id)
            kept = any(holder is head for holder, _ in self.at_head(site, key))
            if kept or not (options.automates(head.app, "prune") if head else options.cascades(other.app)):
                return other, resource
        return None

    def _likely(self, node: AppNode, keys: Collection[ResourceKey]) -> Iterator[AppNode]:
        world, app = self._world, node.app
        site = world.site(node)
        for namespace in dict.fromkeys(key.name if options.is_namespace(key) else key.namespace for key in keys):
            neighbours = (other for other in self._unopened.get(namespace, ()) if world.site(other) == site)
            for other in islice(neighbours, self._looks if namespace else 0):
                self._looks -= 1
                if self._may_name(other, keys):
                    yield other
        own_words = [word for word in (app.name, app.destination.namespace) if word]
        is_new = node.place.id not in world.base.apps
        if is_new and any(not key.namespace and not any(word in key.name for word in own_words) for key in keys):
            others = (other for other in world.head_apps_on(site) if isinstance(other.resources, Skipped))
            if twin := next((other for other in others if _origins(other.app) == _origins(app)), None):
                yield twin

    def _may_name(self, node: AppNode, keys: Collection[ResourceKey]) -> bool:
        """Whether its name, its spec or its files could give a resource one of these names."""
        spec = canonical(node.app.sources)
        if node.inputs.remote or any(node.app.name in key.name or key.name in spec for key in keys):
            return True
        summary = self._world.summary(node)
        return any(summary.may_mention(key.kind if options.is_namespace(key) else key.name) for key in keys)

    @cached_property
    def _unopened(self) -> dict[str, list[AppNode]]:
        by_namespace: dict[str, list[AppNode]] = {}
        for node in self._world.head.apps.values():
            if isinstance(node.resources, Skipped):
                by_namespace.setdefault(node.app.destination.namespace, []).append(node)
        return by_namespace

    @cached_property
    def _base(self) -> _Index:
        return self._index(self._world.base)

    @cached_property
    def _head(self) -> _Index:
        return self._index(self._world.head)

    def _index(self, walk: AppTree) -> _Index:
        index: _Index = {}
        for node in walk.apps.values():
            if resources := known(node):
                site = self._world.site(node)
                for key, resource in resources.items():
                    index.setdefault((site, key), []).append((node, resource))
        return index


def _origins(app: Application) -> list[list[str]]:
    return [[dig_text(source, field) for field in ("repoURL", "path", "chart")] for source in app.sources]
