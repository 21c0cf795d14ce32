"""The questions that the rules put to the facts.

Each has one answer, whichever apps happen to be rendered. Where the facts fall short, the index notes what it lacks and
gives a placeholder, so that one pass collects all it can; the pass then returns `need()` in place of its result.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from argoplan.argocd.apps import APP_KINDS, Application, ApplicationSet, ArgoObject, Destination
from argoplan.argocd.clusters import cluster_secrets
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings, Cluster
from argoplan.argocd.sync_options import is_live
from argoplan.argocd.tracking import tracked_namespace
from argoplan.argocd.versions import Feature
from argoplan.config.options import Config
from argoplan.manifests import kinds
from argoplan.manifests.identity import ARGO_GROUP, Resource, ResourceKey
from argoplan.model.dry_runs import DryRun, Verdict
from argoplan.model.evaluation import Expansion, Failed, Inputs, Rendered, RenderResult, Skipped
from argoplan.model.facts import Facts, Need, Summary, Variant
from argoplan.model.notes import Note
from argoplan.model.tree import AppNode, AppTree, Node, Place, RootNode, SetNode, object_of

_PENDING = Failed("not rendered yet")
_KUSTOMIZE_GENERATORS = {"ConfigMap": "configMapGenerator", "Secret": "secretGenerator"}  # They spell no kind.
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
Resources = Mapping[ResourceKey, Resource]


class ClusterId(NamedTuple):
    """Each installation has an in-cluster of its own, and may share the other clusters."""

    address: str
    installation: str = ""


class Held(NamedTuple):
    app: AppNode
    resource: Resource


def key_of(node: Node) -> ResourceKey:
    item = object_of(node)
    return ResourceKey(ARGO_GROUP, type(item).__name__, item.namespace, item.name)


def child_key(key: ResourceKey) -> ResourceKey | None:
    """The key that `key_of` gives the app or set that a resource declares."""
    if key.group != ARGO_GROUP or key.kind not in APP_KINDS:
        return None
    return key if key.namespace else key._replace(namespace="argocd")


def known(holder: AppNode | RootNode) -> Resources:
    """Asks for no render, so it suits only roots, and apps that are sure to be rendered."""
    return holder.resources.resources if isinstance(holder.resources, Rendered) else {}


def knows_scope(key: ResourceKey, settings: ArgoSettings) -> bool:
    """If not, the key has a namespace, though the object may have none."""
    if not key.namespace or kinds.is_namespaced(key.group, key.kind):
        return True
    return any((each.group, each.kind) == (key.group, key.kind) for each in settings.custom_kinds)


def address(destination: Destination, settings: ArgoSettings) -> str:
    cluster = settings.cluster_of(destination)
    return (cluster.server if cluster else destination.server or destination.name).rstrip("/")


def grouped(pairs: Iterable[tuple[_Key, _Value]]) -> defaultdict[_Key, list[_Value]]:
    groups: defaultdict[_Key, list[_Value]] = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


class PlanIndex:
    def __init__(self, facts: Facts, config: Config) -> None:
        self.change, self.base, self.head = facts.change, facts.change.base, facts.change.head
        self.config = config
        self.assumptions: set[Note] = set()
        self.asked_version = False
        self.policy_paths = facts.dry_runs.policy_paths
        self._facts = facts
        self._dry_runs: dict[str, DryRun] = {}
        self._texts: set[str] = set()
        self._renders: dict[str, AppNode] = {}
        self._summaries: dict[str, AppNode] = {}
        self._variants: dict[Hashable, Variant] = {}
        self._children: dict[str, dict[ResourceKey, Node]] = {}
        self._held: dict[tuple[ClusterId, str, bool], list[Held]] = {}
        self._clusters: dict[Hashable, ClusterId] = {}

    def need(self) -> Need:
        """What was asked and not known. Unless it is empty, any answer so far may have been a placeholder."""
        renders, summaries, variants = (self._renders.values(), self._summaries.values(), self._variants.values())
        need = Need("what the merge does", tuple(renders), tuple(summaries), tuple(variants))
        return replace(need, dry_runs=tuple(self._dry_runs.values()), texts=tuple(sorted(self._texts)))

    def verdict(self, run: DryRun) -> Verdict:
        found = self._facts.dry_runs.verdicts.get(run.key)
        if found is None:
            self._dry_runs[run.key] = run
        return found or Verdict()

    def texts(self, file: str) -> tuple[str, str]:
        """Of a changed file, at the base and at the head."""
        found = self._facts.dry_runs.texts.get(file)
        if found is None:
            self._texts.add(file)
        return found or ("", "")

    def argocd_has(self, node: Node, feature: Feature) -> bool:
        """Ask only where the answer matters: if the version is in doubt, the merge is then simulated for each."""
        self.asked_version = True
        return node.settings.version.has(feature)

    # What an app holds.

    def summary(self, node: AppNode) -> Summary:
        found = self._facts.summaries.get(node.inputs.fingerprint)
        if found is None:
            self._summaries[node.inputs.fingerprint] = node
        return found or Summary()

    def render(self, node: AppNode) -> RenderResult:
        if not isinstance(node.resources, Skipped):
            return node.resources
        self._renders[node.inputs.fingerprint] = node
        return _PENDING

    def resources(self, node: AppNode) -> Resources | None:
        """None if it does not render."""
        result = self.render(node)
        return result.resources if isinstance(result, Rendered) else None

    def live(self, node: AppNode) -> list[Resource] | None:
        resources = self.resources(node)
        if resources is None:
            return None
        tracked = tracked_namespace(node.app, node.settings)
        made = [tracked.resource] if tracked and tracked.resource.key not in resources else []
        return [*filter(is_live, resources.values()), *made]

    def held(self, cluster: ClusterId, kind: str, *, at_head: bool) -> list[Held]:
        """Every resource of one kind that the apps on a cluster hold."""
        if (cluster, kind, at_head) not in self._held:
            words = (kind, _KUSTOMIZE_GENERATORS.get(kind, kind))
            self._held[cluster, kind, at_head] = [
                Held(app, item)
                for app in self.apps_on(cluster, at_head=at_head)
                if not isinstance(app.resources, Skipped) or any(map(self.summary(app).may_mention, words))
                for key, item in (self.resources(app) or {}).items()
                if key.kind == kind
            ]
        return self._held[cluster, kind, at_head]

    def settings_held(self, node: Node, kind: str) -> list[Held]:
        """The AppProjects or the cluster Secrets that apps hold at the base, of the roots that share its settings."""
        root = self.base.roots.get(node.place.root)
        return self._settings_held[root.group if root else "", kind]

    # Another spec on the head's files.

    def on_head(self, item: ArgoObject, place: Place) -> Node:
        head = self.head.node(place.id)
        if head and object_of(head).is_written_like(item):
            return head
        return self._variant(Variant(item, place))

    def app_on_head(self, base: AppNode) -> AppNode:
        found = self.on_head(base.app, base.place)
        assert isinstance(found, AppNode)
        return found

    def set_on_head(self, node: SetNode, clusters: tuple[Cluster, ...] | None = None) -> SetNode:
        item, place = node.appset, node.place
        found = self.on_head(item, place) if clusters is None else self._variant(Variant(item, place, clusters))
        assert isinstance(found, SetNode)
        return found

    def _variant(self, variant: Variant) -> Node:
        if found := self._facts.variants.get(variant.key):
            return found
        self._variants[variant.key] = variant
        if isinstance(variant.item, Application):
            return AppNode(variant.place, variant.item, ArgoSettings(), Inputs(""), _PENDING)
        assert isinstance(variant.item, ApplicationSet)
        return SetNode(variant.place, variant.item, ArgoSettings(), Expansion(problem=_PENDING))

    # The two trees.

    def is_untouched(self, app_id: str) -> bool:
        """Every app that is not is rendered on both sides."""
        base, head = self.base.apps.get(app_id), self.head.apps.get(app_id)
        return base is not None and head is not None and base.place.parent == head.place.parent and base.is_like(head)

    def removed_nodes(self) -> list[Node]:
        """Not those under a root object whose root cannot be read at the head: nobody can apply that."""
        base, head = self.base, self.head
        gone = (base.sets.keys() - head.sets.keys()) | (base.apps.keys() - head.apps.keys())
        return [node for node in map(base.node, sorted(gone)) if node and not self._is_unreadable(node, gone)]

    def _is_unreadable(self, node: Node, gone: set[str]) -> bool:
        root = self.head.roots.get(node.place.root)
        if root is None or isinstance(root.resources, Rendered):
            return False
        return all(ancestor.id in gone for ancestor in self.base.lineage(node))

    def child(self, owner: AppNode, key: ResourceKey) -> Node | None:
        """The app or set of the base that a resource of `owner` is, which may be `owner` itself."""
        if (wanted := child_key(key)) is None:
            return None
        if owner.id not in self._children:
            self._children[owner.id] = {key_of(node): node for node in (owner, *self.base.children(owner.id))}
        return self._children[owner.id].get(wanted)

    def children_of_either(self, node_id: str) -> dict[ResourceKey, Node]:
        return {key_of(node): node for node in (*self.head.children(node_id), *self.base.children(node_id))}

    def generators_of(self, app: Application, home: ClusterId) -> list[SetNode]:
        """The sets of the base that generate an app of this name."""
        return [node for node in self._generators[app.namespace, app.name] if self.home(node) == home]

    def head_settings(self, base: Node) -> ArgoSettings:
        head, root = self.head.node(base.id), self.base.roots.get(base.place.root)
        if head or root is None:
            return (head or base).settings
        return self._head_groups.get(root.group, base.settings)

    # Clusters.

    def cluster(self, node: AppNode) -> ClusterId:
        """The one that it deploys to."""
        key = node.place.id, node.place.installation, node.app, node.settings.fingerprint
        if (found := self._clusters.get(key)) is None:
            where = address(node.app.destination, node.settings)
            found = self._clusters[key] = self.home(node) if where == IN_CLUSTER.server else ClusterId(where)
        return found

    def home(self, node: Node) -> ClusterId:
        """The cluster that holds the app or set itself."""
        return ClusterId(IN_CLUSTER.server, (self.base.node(node.id) or node).place.installation)

    def root_cluster(self, root: RootNode) -> ClusterId:
        """That of the root's own apps, else of those that share its settings."""
        by_path, by_group = self._root_clusters
        return by_path.get(root.path) or by_group.get(root.group) or ClusterId(IN_CLUSTER.server, root.group)

    def apps_on(self, cluster: ClusterId, *, at_head: bool) -> list[AppNode]:
        return (self._head_clusters if at_head else self._base_clusters)[cluster]

    def nodes_in(self, cluster: ClusterId) -> list[Node]:
        """The apps and sets of the base that are objects in it."""
        return self._homes[cluster]

    def root_objects(self, cluster: ClusterId, *, at_head: bool) -> Iterator[tuple[RootNode, Resource]]:
        """Other than apps and sets."""
        for root in self._roots[cluster, at_head]:
            yield from ((root, item) for key, item in known(root).items() if not child_key(key))

    @cached_property
    def _homes(self) -> defaultdict[ClusterId, list[Node]]:
        return grouped((self.home(node), node) for node in self.base.nodes())

    @cached_property
    def _roots(self) -> defaultdict[tuple[ClusterId, bool], list[RootNode]]:
        sides = ((self.base, False), (self.head, True))
        return grouped(((self.root_cluster(it), at_head), it) for tree, at_head in sides for it in tree.roots.values())

    @cached_property
    def app_names(self) -> dict[ClusterId, frozenset[str]]:
        """For each cluster that a root is applied to. By the base, or a change could set two roots apart."""
        tops = [self.home(node) for tree in (self.base, self.head) for node in tree.nodes() if node.place.is_root]
        names = grouped((self.home(node), node.app.name) for node in self.base.apps.values())
        return {it: frozenset(names[it]) for it in dict.fromkeys([*tops, *(cluster for cluster, _ in self._roots)])}

    @cached_property
    def _settings_held(self) -> defaultdict[tuple[str, str], list[Held]]:
        """The tree's builder renders every app that may hold one, since the settings are made of them."""
        return grouped(
            ((root.group, "AppProject" if key.group == ARGO_GROUP else "Secret"), Held(app, item))
            for app in self.base.apps.values()
            if (root := self.base.roots.get(app.place.root))
            for key, item in known(app).items()
            if (key.group, key.kind) == (ARGO_GROUP, "AppProject") or cluster_secrets(item.manifest)
        )

    @cached_property
    def _generators(self) -> defaultdict[tuple[str, str], list[SetNode]]:
        sets = self.base.sets.values()
        return grouped(((app.namespace, app.name), node) for node in sets for app in node.expansion.applications)

    @cached_property
    def _root_clusters(self) -> tuple[dict[str, ClusterId], dict[str, ClusterId]]:
        by_path = {node.place.root: self.home(node) for node in self.base.nodes() if node.place.is_root}
        return by_path, {root.group: by_path[path] for path, root in self.base.roots.items() if path in by_path}

    @cached_property
    def _head_groups(self) -> dict[str, ArgoSettings]:
        by_root = {node.place.root: node.settings for node in self.head.nodes()}
        return {self.head.roots[path].group: found for path, found in by_root.items() if path in self.head.roots}

    @cached_property
    def _base_clusters(self) -> defaultdict[ClusterId, list[AppNode]]:
        return self._by_cluster(self.base)

    @cached_property
    def _head_clusters(self) -> defaultdict[ClusterId, list[AppNode]]:
        return self._by_cluster(self.head)

    def _by_cluster(self, tree: AppTree) -> defaultdict[ClusterId, list[AppNode]]:
        return grouped((self.cluster(node), node) for node in tree.apps.values())
