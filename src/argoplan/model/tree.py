"""One side of a change, as the tree from the roots through sets and apps."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from argoplan.argocd.apps import Application, ApplicationSet, ArgoObject
from argoplan.argocd.settings import ArgoSettings
from argoplan.model.changes import VersionChange
from argoplan.model.evaluation import Expansion, Failed, Inputs, RenderResult, Resources, Unevaluated
from argoplan.model.inventory import InventoryEdit
from argoplan.model.plan import Problem
from argoplan.model.randomness import RandomResources


class Place(Struct, frozen=True):
    """Where an app or a set stands in its tree."""

    id: str  # Unique in the tree, and the same for its counterpart on the other side. Never parse it.
    parent: str | None  # The id of the app that manages it, or of the set that generates it.
    root: str  # The path of the RootNode that it descends from.
    installation: str  # Equal for objects that we take to live in one Argo CD.
    is_root: bool = False  # A root declares it. It may have a parent as well, even itself.
    file: str | None = None  # Where it is written; for a generated app, where its set is.
    line: int | None = None
    carried: bool = False  # At head only: whatever makes it is broken there, so it keeps its spec from the base.


class AppNode(Struct, frozen=True):
    place: Place
    app: Application
    settings: ArgoSettings
    inputs: Inputs
    resources: Resources

    @property
    def cluster(self) -> str:
        return self.settings.cluster_name(self.app.destination)

    @property
    def id(self) -> str:
        return self.place.id

    def is_like(self, other: "AppNode") -> bool:
        """Whether the two are written alike and render alike, which needs no render."""
        return self.inputs.fingerprint == other.inputs.fingerprint and self.app.is_written_like(other.app)


class SetNode(Struct, frozen=True):
    place: Place
    appset: ApplicationSet
    settings: ArgoSettings
    expansion: Expansion

    @property
    def id(self) -> str:
        return self.place.id


Node = AppNode | SetNode


class RootNode(Struct, frozen=True):
    """One manifest file, Kustomize folder or chart with its values, which someone applies to Argo CD's cluster."""

    path: str
    group: str  # Roots of one group share their settings.
    resources: RenderResult  # All that it holds, Applications and sets too.
    paths: frozenset[str] = frozenset()  # What it reads, as in Inputs.
    fingerprint: str = ""  # Of its render; a plain file has none.
    namespace: str = ""  # For the objects that name none.

    @property
    def id(self) -> str:
        return f"Root/{self.path}"


Holder = Node | RootNode  # Whatever makes resources or apps.


@dataclass(frozen=True)
class AppTree:
    """Parents come before their children in `apps` and in `sets`."""

    roots: Mapping[str, RootNode]
    apps: Mapping[str, AppNode]
    sets: Mapping[str, SetNode]

    @classmethod
    def of(cls, roots: Mapping[str, RootNode], nodes: Collection[Node]) -> "AppTree":
        apps = {node.place.id: node for node in nodes if isinstance(node, AppNode)}
        return cls(roots, apps, {node.place.id: node for node in nodes if isinstance(node, SetNode)})

    def nodes(self) -> list[Node]:
        return [*self.sets.values(), *self.apps.values()]

    def holders(self) -> list[Holder]:
        return [*self.roots.values(), *self.nodes()]

    def node(self, node_id: str | None) -> Node | None:
        return None if node_id is None else self.apps.get(node_id) or self.sets.get(node_id)

    def children(self, node_id: str) -> Sequence[Node]:
        return self._children.get(node_id, ())

    def lineage(self, node: Node) -> list[Node]:
        """Its ancestors, the nearest first. Apps may manage each other, so each is named once."""
        seen: dict[str, Node] = {node.place.id: node}
        parent = self.node(node.place.parent)
        while parent and parent.place.id not in seen:
            seen[parent.place.id] = parent
            parent = self.node(parent.place.parent)
        return list(seen.values())[1:]

    def is_top(self, node: Node) -> bool:
        """Whether nothing manages it, or it is a root object that only it or its own descendants manage."""
        place = node.place
        return place.parent is None or (place.is_root and [node, *self.lineage(node)][-1].place.parent == place.id)

    def owner(self, node: Node) -> str | None:
        parent = self.node(node.place.parent)
        return label(parent) if parent else None

    @cached_property
    def _children(self) -> dict[str, list[Node]]:
        children: dict[str, list[Node]] = {}
        for node in self.nodes():
            if node.place.parent is not None:
                children.setdefault(node.place.parent, []).append(node)
        return children


def object_of(node: Node) -> ArgoObject:
    return node.app if isinstance(node, AppNode) else node.appset


def label(node: Node) -> str:
    return f"Application/{node.app.name}" if isinstance(node, AppNode) else f"ApplicationSet/{node.appset.name}"


def trouble_of(holder: Holder) -> Failed | Unevaluated | None:
    found = holder.expansion.problem if isinstance(holder, SetNode) else holder.resources
    return found if isinstance(found, Failed | Unevaluated) else None


class Impact(Struct, frozen=True):
    """How a change touches an app, a set or a root that could not be rendered."""

    files: tuple[str, ...] = ()
    spec: bool = False  # Its own manifest differs.


class Baseline(Struct, frozen=True):
    """For what fails at the base: the base's tree has what it made at `commit`, since that is what still runs."""

    commit: str
    failure: Failed


class Change(Struct, frozen=True):
    """Both sides, paired by id. An app is rendered on both sides if its manifest or its fingerprint differs."""

    base: AppTree
    head: AppTree
    files: frozenset[str] = frozenset()  # The files that differ between the two.
    impact: Mapping[str, Impact] = {}  # By id, for those that the change touches among what does not render at head.
    baselines: Mapping[str, Baseline] = {}  # By id.
    problems: tuple[Problem, ...] = ()  # Of the run as a whole.
    chart_versions: Mapping[str, tuple[VersionChange, ...]] = {}  # By the path of an edited Chart.yaml.
    random_fields: int = 0  # Left out of the head, because they differ between two renders of the same inputs.
    inventory: InventoryEdit | None = None
    random: Mapping[str, RandomResources] = {}  # By id, for the apps that the change touches and that the base has.

    def pairs(self) -> Iterator[tuple[Holder | None, Holder | None]]:
        """Each root, set and app, at the base and at the head."""
        before = {holder.id: holder for holder in self.base.holders()}
        for after in self.head.holders():
            yield before.pop(after.id, None), after
        yield from ((holder, None) for holder in before.values())
