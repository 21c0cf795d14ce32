"""Which other apps hold a resource that an app gains.

Being sure takes a render of every app on the cluster that may hold the kind, so that is for when a sync or the guard
depends on it. Otherwise the candidates are the apps that the change touches, and those that their spec and files make
likely. Which apps happen to be rendered plays no part in choosing them.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import canonical, dig_text
from argoplan.model.risks import Rule
from argoplan.model.tree import AppNode, AppTree
from argoplan.plan.generated import is_generated
from argoplan.plan.index import ClusterId, Held, PlanIndex, grouped, known

_REMOTE = 12  # Apps with a remote source, which we cannot search, for each app that gains something.
_LOOKS = 5_000  # At a neighbour's spec and files, for one plan.


class Owners:
    def __init__(self, index: PlanIndex) -> None:
        self._index = index
        self._looks = _LOOKS
        self._candidates: dict[str, set[str] | None] = {}  # By the id of the app that gains. None: every app.

    def search(self, node: AppNode, gained: Collection[Resource]) -> None:
        """Ask for the apps that may hold what `node` gains."""
        index, keys = self._index, [item.key for item in gained if not item.is_hook]
        if node.app.sync_options.fail_on_shared or Rule.SHARED_RESOURCE in index.config.blocking_rules:
            self._candidates[node.id] = None
            for kind in {key.kind for key in keys}:
                for at_head in (False, True):
                    index.held(index.cluster(node), kind, at_head=at_head)
        elif (candidates := self._candidates.setdefault(node.id, set())) is not None:
            for other in self._likely(node, [key for key in keys if not is_generated(key)]):
                candidates.add(other.id)
                index.render(other)
                index.render(index.base.apps[other.id])

    def remaining(self, node: AppNode, key: ResourceKey) -> Held | None:
        """A candidate's live object under this key, if that app does not delete it on merge."""
        index, candidates = self._index, self._candidates.get(node.id, set())
        for held in self.seen(index.cluster(node), key, at_head=False):
            other = held.app
            is_candidate = candidates is None or other.id in candidates or not index.is_untouched(other.id)
            if other.id == node.id or held.resource.is_hook or not is_candidate:
                continue
            head = index.head.apps.get(other.id)
            kept = head and index.cluster(head) == index.cluster(other) and key in (index.resources(head) or ())
            if kept or not (head.app.sync_policy.prune if head else other.app.cascades):
                return held
        return None

    def seen(self, cluster: ClusterId, key: ResourceKey, *, at_head: bool) -> list[Held]:
        """Among all that is rendered. Only `shared-resource`, which may stop short, takes that as it is."""
        return (self._head if at_head else self._base).get((cluster, key), [])

    def _likely(self, node: AppNode, keys: list[ResourceKey]) -> Iterator[AppNode]:
        """Apps that differ only in their parameters name their resources alike, so one of them stands for all."""
        index, cluster = self._index, self._index.cluster(node)
        words = [key.kind if key.is_namespace else key.name for key in keys]
        origins: set[tuple[str, bool]] = set()
        remote = 0
        for namespace in dict.fromkeys(filter(None, (key.name if key.is_namespace else key.namespace for key in keys))):
            for other in islice(self._by_namespace[cluster, namespace], self._looks):
                self._looks -= 1
                spec = canonical(other.app.sources)
                in_spec = any(key.name in spec for key in keys)
                origin = _origin(other), in_spec
                if any(_is_named_after(key.name, other.app.name) for key in keys):
                    yield other
                elif origin not in origins and (
                    in_spec
                    or (remote < _REMOTE if other.inputs.remote else any(map(index.summary(other).may_mention, words)))
                ):
                    origins.add(origin)
                    remote += other.inputs.remote
                    yield other
        own_words = [word for word in (node.app.name, node.app.destination.namespace) if word]
        is_new = node.id not in index.base.apps
        if is_new and any(not key.namespace and not any(word in key.name for word in own_words) for key in keys):
            yield from self._by_origin[cluster, _origin(node)][:1]

    @cached_property
    def _untouched(self) -> list[AppNode]:
        return [node for node in self._index.head.apps.values() if self._index.is_untouched(node.id)]

    @cached_property
    def _by_namespace(self) -> defaultdict[tuple[ClusterId, str], list[AppNode]]:
        return grouped(((self._index.cluster(it), it.app.destination.namespace), it) for it in self._untouched)

    @cached_property
    def _by_origin(self) -> defaultdict[tuple[ClusterId, str], list[AppNode]]:
        return grouped(((self._index.cluster(it), _origin(it)), it) for it in self._untouched)

    @cached_property
    def _base(self) -> dict[tuple[ClusterId, ResourceKey], list[Held]]:
        return self._by_key(self._index.base)

    @cached_property
    def _head(self) -> dict[tuple[ClusterId, ResourceKey], list[Held]]:
        return self._by_key(self._index.head)

    def _by_key(self, tree: AppTree) -> dict[tuple[ClusterId, ResourceKey], list[Held]]:
        apps = ((app, self._index.cluster(app)) for app in tree.apps.values() if known(app))
        return grouped(((cluster, key), Held(app, item)) for app, cluster in apps for key, item in known(app).items())


def _is_named_after(name: str, app: str) -> bool:
    return f"-{app}-" in f"-{name}-"


def _origin(node: AppNode) -> str:
    return canonical([[dig_text(it, field) for field in ("repoURL", "path", "chart")] for it in node.app.sources])
