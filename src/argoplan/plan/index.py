"""Both walks, and what the rules need to look up in them. Every index is built on first use."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from argoplan.argocd.apps import APP_KINDS, Application, ApplicationSet, ArgoObject, Destination
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings, Cluster
from argoplan.manifests.identity import ARGO_GROUP, Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig_list
from argoplan.model.evaluation import Expansion, Failed, Inputs, Rendered, RenderResult, Skipped
from argoplan.model.facts import Facts, Need, Summary, Variant
from argoplan.model.tree import AppNode, AppTree, Node, Place, RootNode, SetNode, object_of
from argoplan.plan.sync import options
from argoplan.plan.sync.projects import Permits, rules_of
from argoplan.plan.sync.stateful import is_stateful

_PENDING = Failed("not rendered yet")  # Stands in for an answer, in a pass whose result is thrown away.
Resources = Mapping[ResourceKey, Resource]


class ClusterId(NamedTuple):
    """A cluster. Each installation has an in-cluster of its own, and may share the others."""

    address: str
    installation: str = ""

    @property
    def is_local(self) -> bool:
        return self.address == IN_CLUSTER.server


def key_of(node: Node) -> ResourceKey:
    item = object_of(node)
    return ResourceKey(ARGO_GROUP, type(item).__name__, item.namespace, item.name)


def child_key(key: ResourceKey) -> ResourceKey | None:
    """The key that `key_of` gives the app or set that a resource declares."""
    if key.group != ARGO_GROUP or key.kind not in APP_KINDS:
        return None
    return key if key.namespace else key._replace(namespace="argocd")


def known(holder: AppNode | RootNode) -> Resources:
    """Without opening anything: for look-ups where finding nothing is no conclusion."""
    return holder.resources.resources if isinstance(holder.resources, Rendered) else {}


def address(destination: Destination, settings: ArgoSettings) -> str:
    cluster = settings.cluster_of(destination)
    return (cluster.server if cluster else destination.server or destination.name).rstrip("/")


class PlanIndex:
    def __init__(self, facts: Facts, stateful_kinds: tuple[str, ...]) -> None:
        self.change, self.base, self.head = facts.change, facts.change.base, facts.change.head
        self.assumptions: set[str] = set()
        self._facts = facts
        self._renders: dict[str, AppNode] = {}
        self._summaries: dict[str, AppNode] = {}
        self._variants: dict[Hashable, Variant] = {}
        self._stateful_kinds = stateful_kinds
        self._children: dict[str, dict[ResourceKey, Node]] = {}
        self._edited: dict[tuple[int, int], frozenset[str]] = {}

    def removed_nodes(self) -> list[Node]:
        """Not those under a root object whose root cannot be read at the head: nobody can apply that."""
        base, head = self.base, self.head
        gone = (base.sets.keys() - head.sets.keys()) | (base.apps.keys() - head.apps.keys())
        return [node for node in map(base.node, sorted(gone)) if node and not self._is_unreadable(node, gone)]

    def _is_unreadable(self, node: Node, gone: set[str]) -> bool:
        root = self.head.roots.get(node.place.root)
        if root is None or isinstance(root.resources, Rendered):
            return False
        return all(ancestor.place.id in gone for ancestor in self.base.lineage(node))

    def child(self, owner: AppNode, key: ResourceKey) -> Node | None:
        """The app or set of the base that a resource of `owner` is, which may be `owner` itself."""
        wanted, name = child_key(key), owner.place.id
        if wanted is None:
            return None
        if name not in self._children:
            self._children[name] = {key_of(node): node for node in (owner, *self.base.children(name))}
        return self._children[name].get(wanted)

    def children_of_either(self, node_id: str) -> dict[ResourceKey, Node]:
        return {key_of(node): node for node in (*self.head.children(node_id), *self.base.children(node_id))}

    def generators_of(self, app: Application, home: ClusterId) -> list[SetNode]:
        """The sets of the base that generate an app of this name."""
        return [node for node in self._generators.get((app.namespace, app.name), ()) if self.home(node) == home]

    def holds_data(self, key: ResourceKey) -> bool:
        return is_stateful(key.group, key.kind, self._stateful_kinds)

    def need(self) -> Need:
        """What was asked and not known. Unless it is empty, every answer so far was a placeholder."""
        renders, summaries, variants = (self._renders.values(), self._summaries.values(), self._variants.values())
        return Need("what the merge does", tuple(renders), tuple(summaries), tuple(variants))

    def open(self, nodes: Iterable[Node | None]) -> None:
        for node in nodes:
            if isinstance(node, AppNode):
                self.opened(node)

    def summary(self, node: AppNode) -> Summary:
        found = self._facts.summaries.get(node.inputs.fingerprint)
        if found is None:
            self._summaries[node.inputs.fingerprint] = node
        return found or Summary()

    def opened(self, node: AppNode) -> RenderResult:
        if not isinstance(node.resources, Skipped):
            return node.resources
        self._renders[node.inputs.fingerprint] = node
        return _PENDING

    def rendered(self, node: AppNode) -> Resources | None:
        opened = self.opened(node)
        return opened.resources if isinstance(opened, Rendered) else None

    def live(self, node: AppNode) -> list[Resource] | None:
        resources = self.rendered(node)
        return None if resources is None else list(filter(options.is_live, resources.values()))

    def on_head(self, item: ArgoObject, place: Place) -> Node:
        head = self.head.node(place.id)
        if head and object_of(head).is_written_like(item):
            return head
        return self._variant(Variant(item, place))

    def with_clusters(self, node: SetNode, clusters: tuple[Cluster, ...]) -> SetNode:
        found = self._variant(Variant(node.appset, node.place, clusters))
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

    def is_idle(self, head: Node) -> bool:
        """Whether a node of the head's walk is an app that nothing touches. This runs for every app."""
        if type(head) is not AppNode or type(head.resources) is not Skipped:
            return False
        base = self.base.apps.get(head.place.id)
        if base is None or base.place.parent != head.place.parent or type(base.resources) is not Skipped:
            return False
        return base.settings is head.settings or not self.project_edited(base, head)

    def site(self, node: AppNode) -> ClusterId:
        where = address(node.app.destination, node.settings)
        return self.home(node) if where == IN_CLUSTER.server else ClusterId(where)

    def home(self, node: Node) -> ClusterId:
        """The cluster that holds the app or set itself."""
        return ClusterId(IN_CLUSTER.server, (self.base.node(node.place.id) or node).place.installation)

    def root_site(self, root: RootNode) -> ClusterId:
        """The cluster of the root's own apps, else of those that share its settings."""
        by_path, by_group = self._root_sites
        return by_path.get(root.path) or by_group.get(root.group) or ClusterId(IN_CLUSTER.server, root.group)

    def base_apps_on(self, site: ClusterId) -> list[AppNode]:
        return self._base_sites.get(site, [])

    def head_apps_on(self, site: ClusterId) -> list[AppNode]:
        return self._head_sites.get(site, [])

    def root_resources(self) -> Iterator[Resource]:
        return (
            item for walk in (self.head, self.base) for root in walk.roots.values() for item in known(root).values()
        )

    def head_settings(self, base: Node) -> ArgoSettings:
        head, root = self.head.node(base.place.id), self.base.roots.get(base.place.root)
        if head or root is None:
            return (head or base).settings
        return self._head_groups.get(root.group, base.settings)

    def project_edited(self, base: AppNode, head: AppNode) -> bool:
        pair = id(base.settings), id(head.settings)
        if pair not in self._edited:
            old, new = base.settings.projects, head.settings.projects
            self._edited[pair] = frozenset(
                name for name in {*old, *new} if rules_of(old.get(name)) != rules_of(new.get(name))
            )
        return bool(self._edited[pair]) and head.app.project in self._edited[pair]

    def permits(self, app: Application, settings: ArgoSettings, before: ArgoSettings | None = None) -> Permits:
        """Under the project in `settings`. One that only the settings `before` declare is gone, in any world."""
        project = settings.projects.get(app.project)
        listed = settings.closed_world or (before is not None and app.project in before.projects)
        missing = project is None and listed and app.project != "default"
        return Permits(app, project, settings.cluster_of(app.destination), missing)

    def project_wait(self, base: AppNode, app: Application, settings: ArgoSettings) -> str:
        """What has to happen before the head's version of the app's project is the live one; empty if nothing."""
        old, new = base.settings.projects.get(app.project), settings.projects.get(app.project)
        if old is None or rules_of(old) == rules_of(new):
            return ""
        holder = self._project_holders.get(app.project)
        if new is None and (holder is None or not _goes_at_once(old, holder.app)):
            return f"the deletion of project {app.project}"
        return f"a manual sync of {holder.app.name}" if holder and not holder.app.automated else ""

    @cached_property
    def _generators(self) -> dict[tuple[str, str], list[SetNode]]:
        found: dict[tuple[str, str], list[SetNode]] = {}
        for node in self.base.sets.values():
            for app in node.expansion.applications:
                found.setdefault((app.namespace, app.name), []).append(node)
        return found

    @cached_property
    def _project_holders(self) -> dict[str, AppNode]:
        return {
            key.name: self.head.apps.get(node.place.id, node)
            for node in self.base.apps.values()
            for key in known(node)
            if key.kind == "AppProject" and key.group == ARGO_GROUP
        }

    @cached_property
    def _root_sites(self) -> tuple[dict[str, ClusterId], dict[str, ClusterId]]:
        by_path = {node.place.root: self.home(node) for node in self.base.nodes() if node.place.is_root}
        return by_path, {root.group: by_path[path] for path, root in self.base.roots.items() if path in by_path}

    @cached_property
    def _head_groups(self) -> dict[str, ArgoSettings]:
        by_root = {node.place.root: node.settings for node in self.head.nodes()}
        return {self.head.roots[path].group: found for path, found in by_root.items() if path in self.head.roots}

    @cached_property
    def _base_sites(self) -> dict[ClusterId, list[AppNode]]:
        return self._by_site(self.base)

    @cached_property
    def _head_sites(self) -> dict[ClusterId, list[AppNode]]:
        return self._by_site(self.head)

    def _by_site(self, walk: AppTree) -> dict[ClusterId, list[AppNode]]:
        sites: dict[ClusterId, list[AppNode]] = {}
        for node in walk.apps.values():
            sites.setdefault(self.site(node), []).append(node)
        return sites


def _goes_at_once(project: Manifest, holder: Application) -> bool:
    """A project with a finalizer stays for as long as an app names it."""
    return options.automates(holder, "prune") and not dig_list(project, "metadata", "finalizers")
