"""Makes the base's tree from the cluster, and says of each app of the head what it can be compared with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from argoplan.argocd.ignore_differences import Path
from argoplan.cluster.ownership import recorded
from argoplan.cluster.projection import as_stored
from argoplan.config.options import Config
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import dig, same
from argoplan.model.evaluation import Failed, Output, Rendered, Skipped, Unevaluated
from argoplan.model.tree import AppNode, AppTree, Change, Node, RootNode, SetNode
from argoplan.plan.index import child_key, key_of, known
from argoplan.resolve.live.family import Family
from argoplan.resolve.live.pairing import Pairing
from argoplan.resolve.live.resources import Holding, LiveResources, Resources
from argoplan.resolve.store import Store

_ELSEWHERE = Unevaluated("it belongs to the Argo CD of another cluster")
_ENCRYPTED = Unevaluated("it reads encrypted files, so what it holds cannot be compared with the cluster")


class BaseReader:
    """Reads the cluster as it is made. Raises RunError."""

    def __init__(
        self,
        config: Config,
        family: Family,
        pairing: Pairing,
        roots: Mapping[str, RootNode],
        is_skipped: Callable[[AppNode], bool],
    ) -> None:
        self._argo, self._family, self._pairing, self._roots = family.argo, family, pairing, roots
        self._base, self._head = dict(pairing.base), dict(pairing.head)
        self._whole = config.diff_strategy == "all"
        holdings = {}
        for name, node in self._pairing.base.items():
            if isinstance(node, AppNode) and (holding := self._holding(node, is_skipped)):
                holdings[name] = holding
        added = [
            Holding(server, known(node))
            for name, node in self._head.items()
            if isinstance(node, AppNode) and name not in self._base
            if (server := self._argo.server_of(node.app.destination, node.settings))
        ]
        home = self._argo.destinations.home
        managed = {key for holding in holdings.values() if holding.server is home for key in holding.targets}
        self._holdings = holdings
        self._root_holdings = {path: self._root_holding(root, managed) for path, root in roots.items()}
        self._live = LiveResources([*holdings.values(), *self._root_holdings.values()], family.tracker, added)
        self._found = {name: self._live.of(holding) for name, holding in holdings.items()}
        # The apps that differ, and may do so only in random fields.
        self.volatile = [
            head
            for name, resources in self._found.items()
            if isinstance(head := self._head.get(name), AppNode) and isinstance(head.resources, Rendered)
            if head.resources.volatile and resources is not head.resources.resources
        ]

    def change(self, store: Store) -> tuple[Change, dict[str, int]]:
        """Once `volatile` are rendered again. Also how many fields differ on every render, by app's name."""
        counts = {}
        for node in self.volatile:
            if isinstance(second := store.repeats[node.inputs.fingerprint].second, Output):
                again = store.controller.admit(second, node.app.destination, node.settings)
                if random := _random_fields(known(node), again.resources):
                    self._found[node.id] = self._live.of(self._holdings[node.id], random)
                    counts[node.app.name] = sum(map(len, random.values()))
        for name, resources in self._found.items():
            base, head = self._base[name], self._head.get(name)
            assert isinstance(base, AppNode)
            wanted = head.resources if isinstance(head, AppNode) else None
            is_alike = isinstance(wanted, Rendered) and resources is wanted.resources
            self._base[name] = replace(base, resources=wanted if is_alike else Rendered(resources))
        self._add_foreign()
        roots = self._roots.items()
        base_roots = {path: self._root(root, self._root_holdings[path]) for path, root in roots}
        head_roots = {path: self._with_own_sets(root, self._head) for path, root in roots}
        return Change(AppTree.of(base_roots, self._base.values()), AppTree.of(head_roots, self._head.values())), counts

    def _holding(self, base: AppNode, is_skipped: Callable[[AppNode], bool]) -> Holding | None:
        """None if there is nothing to read; then both sides already say why."""
        name, key = base.id, key_of(base)
        head = self._head.get(name)
        assert not isinstance(head, SetNode)
        if head and isinstance(head.resources, Skipped) and is_skipped(head):
            self._base[name] = replace(base, inputs=head.inputs)
            return None
        server = self._argo.server_of(base.app.destination, base.settings)
        if server is None:
            message = f"its cluster has no kubeconfig context; name one: --destination-context {base.cluster}=CONTEXT"
            self._leave_out(base, head, Unevaluated(message, "destination-contexts"))
            return None
        wanted = head.resources if head else None
        if isinstance(wanted, Unevaluated) or (isinstance(wanted, Rendered) and wanted.unread):
            self._leave_out(base, head, wanted if isinstance(wanted, Unevaluated) else _ENCRYPTED)
            return None
        manages_namespace = dig(base.app.spec, "syncPolicy", "managedNamespaceMetadata") is not None
        return Holding(
            server,
            known(head) if head else {},
            self._family.tracker.instance_name(key),
            recorded(self._family.objects[key]),
            self._pairing.rules_of(key),
            self._whole,
            stays=isinstance(wanted, Rendered),
            own_namespace=base.app.destination.namespace if manages_namespace else "",
        )

    def _leave_out(self, base: AppNode, head: AppNode | None, why: Unevaluated) -> None:
        name = base.id
        self._base[name] = replace(base, resources=why)
        if head is None or isinstance(head.resources, Failed):
            return
        # An Application that has drifted is a difference and no failure, though what follows from it is unknown.
        self._head[name] = replace(head, resources=why)
        if self._pairing.is_unedited(name):
            self._base[name] = replace(base, resources=why, inputs=head.inputs)

    def _add_foreign(self) -> None:
        """Their manifests are compared among their parents' resources, and nothing else of them is."""
        for name in self._pairing.foreign:
            node = self._head[name]
            self._base[name] = self._head[name] = (
                replace(node, resources=_ELSEWHERE) if isinstance(node, AppNode) else node
            )

    def _root_holding(self, root: RootNode, managed: set[ResourceKey]) -> Holding:
        """Without its apps and sets, which are paired already, and without what an app answers for."""
        targets = {key: item for key, item in known(root).items() if key not in managed and not child_key(key)}
        return Holding(self._argo.destinations.home, targets, rules=self._pairing.rules_of(None), whole=self._whole)

    def _root(self, root: RootNode, holding: Holding) -> RootNode:
        if isinstance(root.resources, Unevaluated):
            return root
        others = {key: item for key, item in known(root).items() if key not in holding.targets}
        return self._with_own_sets(replace(root, resources=Rendered({**others, **self._live.of(holding)})), self._base)

    def _with_own_sets(self, root: RootNode, nodes: Mapping[str, Node]) -> RootNode:
        """A root's sets are compared among its resources, so there they must be as that side has them."""
        if not isinstance(root.resources, Rendered):
            return root
        sets = {
            key_of(node): node
            for node in nodes.values()
            if isinstance(node, SetNode) and node.place.is_root and node.place.root == root.path
        }
        resources = {
            key: replace(item, manifest=sets[key].appset.manifest) if key in sets else item
            for key, item in root.resources.resources.items()
            if key in sets or key.kind != "ApplicationSet" or not child_key(key)
        }
        return replace(root, resources=replace(root.resources, resources=resources))


def _random_fields(first: Resources, second: Resources) -> dict[ResourceKey, Sequence[Path]]:
    pairs = (
        (key, as_stored(item.manifest), as_stored(second[key].manifest)) for key, item in first.items() if key in second
    )
    return {key: paths for key, one, other in pairs if (paths := list(_differing_values(one, other)))}


def _differing_values(one: Any, other: Any, path: Path = ()) -> Iterator[Path]:
    """Where two renders of one manifest have the same shape and another value."""
    if isinstance(one, dict) and isinstance(other, dict):
        for name in one.keys() & other.keys():
            yield from _differing_values(one[name], other[name], (*path, name))
    elif isinstance(one, list) and isinstance(other, list):
        for place, pair in enumerate(zip(one, other, strict=True) if len(one) == len(other) else ()):
            yield from _differing_values(*pair, (*path, place))
    elif not same(one, other):
        yield path
