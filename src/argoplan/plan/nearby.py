"""Looks things up by name on a cluster and on its peers, in a time that does not grow with the number of either.

Its peers are the in-clusters of other installations that may be this very cluster: all but those with a namesake app.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from argoplan.plan.index import ClusterId, PlanIndex

_Item = TypeVar("_Item")


class Nearby(Generic[_Item]):
    """`read` gives one cluster's items, each with its name. It is called only for clusters that a question reaches."""

    def __init__(self, index: PlanIndex, read: Callable[[ClusterId], Iterable[tuple[Hashable, _Item]]]) -> None:
        self._index, self._read = index, read
        self._items: dict[Hashable, dict[ClusterId, list[_Item]]] = {}
        self._done: set[ClusterId] = set()
        self._unread: list[ClusterId] | None = None
        # Clusters with the same app names have the same peers.
        self._peers: dict[frozenset[str], dict[Hashable, list[ClusterId]]] = {}

    def by_cluster(self, cluster: ClusterId, name: Hashable) -> list[tuple[ClusterId, list[_Item]]]:
        """Those that have any, the cluster itself first."""
        self._load(cluster)
        peers = [it for it in self._peers_with(cluster, name) if it != cluster]
        found = self._items.get(name, {})
        return [(it, found[it]) for it in (cluster, *peers) if it in found]

    def named(self, cluster: ClusterId, name: Hashable) -> list[_Item]:
        return [item for _, items in self.by_cluster(cluster, name) for item in items]

    def own(self, cluster: ClusterId, name: Hashable) -> list[_Item]:
        """Reads no peer."""
        self._load(cluster)
        return self._items.get(name, {}).get(cluster, [])

    def _peers_with(self, cluster: ClusterId, name: Hashable) -> list[ClusterId]:
        names = self._index.app_names
        if (own := names.get(cluster)) is None:
            return []
        if own not in self._peers:
            unread = list(names) if self._unread is None else self._unread
            for peer in (it for it in unread if own.isdisjoint(names[it])):
                self._load(peer)
            self._unread, self._peers[own] = [it for it in unread if it not in self._done], {}
        if name not in self._peers[own]:
            holders = self._items.get(name, ())
            self._peers[own][name] = sorted(it for it in holders if it in names and own.isdisjoint(names[it]))
        return self._peers[own][name]

    def _load(self, cluster: ClusterId) -> None:
        if cluster not in self._done:
            self._done.add(cluster)
            for name, item in self._read(cluster):
                self._items.setdefault(name, {}).setdefault(cluster, []).append(item)
