"""Makes the base's walk from the cluster, and says of each app of the head what it can be compared with."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from argoplan.argocd.ignore_differences import Path
from argoplan.cluster.projection import as_stored
from argoplan.cluster.tracking import recorded
from argoplan.engine.live.family import Family
from argoplan.engine.live.pairing import Pairing
from argoplan.engine.live.resources import Holding, LiveResources, Resources
from argoplan.engine.live.site import Site
from argoplan.engine.machinery import Machinery
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import dig, same
from argoplan.model.evaluation import Failed, Rendered, Skipped, Unevaluated
from argoplan.model.tree import AppNode, AppTree, Change, Node, RootNode, SetNode
from argoplan.plan.index import child_key, key_of, known

_ELSEWHERE = Unevaluated("it belongs to the Argo CD of another cluster")
_ENCRYPTED = Unevaluated("it reads encrypted files, so what it holds cannot be compared with the cluster")


class BaseReader:
    def __init__(self, machinery: Machinery, site: Site, family: Family, pairing: Pairing) -> None:
        self._machinery = machinery
        self._site = site
        self._family = family
        self._pairing = pairing
        self._base, self._head = dict(pairing.base), dict(pairing.head)
        self._whole = machinery.config.diff_strategy == "all"
        self.random: dict[str, int] = {}  # For each app's name, how many fields differ on every render.

    def change(self, roots: Mapping[str, RootNode], is_skipped: Callable[[AppNode], bool]) -> Change:
        """Raises RunError."""
        holdings = {}
        for name, node in self._pairing.base.items():
            if isinstance(node, AppNode) and (holding := self._holding(node, is_skipped)):
                holdings[name] = holding
        added = [
            Holding(server, known(node))
            for name, node in self._head.items()
            if isinstance(node, AppNode) and name not in self._base
            if (server := self._site.server_of(node.app.destination, node.settings))
        ]
        home = self._site.destinations.home
        managed = {key for holding in holdings.values() if holding.server is home for key in holding.targets}
        root_holdings = {path: self._root_holding(root, managed) for path, root in roots.items()}
        live = LiveResources([*holdings.values(), *root_holdings.values()], self._family.tracker, added)
        self._fill(holdings, live)
        self._add_foreign()
        base_roots = {path: self._root(root, root_holdings[path], live) for path, root in roots.items()}
        head_roots = {path: self._with_own_sets(root, self._head) for path, root in roots.items()}
        return Change(
            AppTree.of(base_roots, self._base.values()), AppTree.of(head_roots, self._head.values()), frozenset()
        )

    def _holding(self, base: AppNode, is_skipped: Callable[[AppNode], bool]) -> Holding | None:
        """None if there is nothing to read; then both sides already say why."""
        name, key = base.place.id, key_of(base)
        head = self._head.get(name)
        assert not isinstance(head, SetNode)
        if head and isinstance(head.resources, Skipped) and is_skipped(head):
            self._base[name] = replace(base, inputs=head.inputs)
            return None
        server = self._site.server_of(base.app.destination, base.settings)
        if server is None:
            message = f"its cluster has no kubeconfig context; name one: --destination-context {base.cluster}=CONTEXT"
            self._leave_out(base, head, Unevaluated(message))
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
        name = base.place.id
        self._base[name] = replace(base, resources=why)
        if head is None or isinstance(head.resources, Failed):
            return
        if self._pairing.is_unedited(name):
            self._base[name] = replace(base, resources=why, inputs=head.inputs)
            self._head[name] = replace(head, resources=why)
        else:
            # An Application that has drifted is a difference and no failure, though what follows from it is unknown.
            self._head[name] = replace(head, resources=why if self._machinery.config.strict else Skipped())

    def _fill(self, holdings: Mapping[str, Holding], live: LiveResources) -> None:
        found = {name: live.of(holding) for name, holding in holdings.items()}
        heads = {name: node for name in holdings if isinstance(node := self._head.get(name), AppNode)}
        doubtful = [
            node
            for name, node in heads.items()
            if isinstance(node.resources, Rendered) and node.resources.volatile and found[name] is not known(node)
        ]
        for node, again in zip(doubtful, self._machinery.evaluations.open_again(doubtful), strict=True):
            if isinstance(again, Rendered) and (random := _random_fields(known(node), again.resources)):
                found[node.place.id] = live.of(holdings[node.place.id], random)
                self.random[node.app.name] = sum(map(len, random.values()))
        for name, resources in found.items():
            base, head = self._base[name], heads.get(name)
            assert isinstance(base, AppNode)
            opened = Rendered(resources)
            if head and isinstance(head.resources, Rendered):
                wanted = replace(head.resources, volatile=False)  # Chance has been taken out.
                self._head[name] = replace(head, resources=wanted)
                opened = wanted if resources is wanted.resources else opened
            self._base[name] = replace(base, resources=opened)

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
        return Holding(self._site.destinations.home, targets, rules=self._pairing.rules_of(None), whole=self._whole)

    def _root(self, root: RootNode, holding: Holding, live: LiveResources) -> RootNode:
        if isinstance(root.resources, Unevaluated):
            return root
        others = {key: item for key, item in known(root).items() if key not in holding.targets}
        return self._with_own_sets(replace(root, resources=Rendered({**others, **live.of(holding)})), self._base)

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
