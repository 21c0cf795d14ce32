"""One pass from the roots down, level by level, under settings that are fixed for the pass."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from argoplan import limits
from argoplan.appset.generators.clusters import advice_for
from argoplan.argocd.apps import Application, ApplicationSet, ArgoObject
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings
from argoplan.errors import RunError
from argoplan.git.side import Side
from argoplan.manifests.identity import ARGO_GROUP, Resource
from argoplan.manifests.values import same
from argoplan.model.evaluation import Expansion, Failed, Inputs, Output, Rendered, Unevaluated
from argoplan.model.tree import AppNode, AppTree, Holder, Node, Place, RootNode, SetNode, object_of
from argoplan.tree.controller import Controller
from argoplan.tree.last_known import LastKnownChildren
from argoplan.tree.pairing import Name, name_of

_TYPES: dict[str, type[ArgoObject]] = {"Application": Application, "ApplicationSet": ApplicationSet}


Item = TypeVar("Item")
Result = TypeVar("Result")
StandIns = dict[tuple[str, ...], Rendered | Expansion]  # To use in place of a render, by `stand_in_key`.


class Renders(Protocol):
    """What building a tree takes from the resolver's store."""

    controller: Controller

    def app_node(self, app: Application, place: Place, side: Side, settings: ArgoSettings) -> AppNode: ...
    def set_node(self, appset: ApplicationSet, place: Place, side: Side, settings: ArgoSettings) -> SetNode: ...
    def refuse_if_invalid(self, app: Application, side: Side, settings: ArgoSettings) -> None: ...
    def render(self, nodes: Iterable[AppNode]) -> None: ...
    def refreshed(self, node: AppNode) -> AppNode: ...
    def render_root(
        self, app: Application, side: Side, settings: ArgoSettings
    ) -> tuple[Inputs, Output | Failed | Unevaluated]: ...
    def workers(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]: ...


def stand_in_key(holder: Holder) -> tuple[str, ...]:
    """Unlike an id, it does not depend on what else is in the tree."""
    if isinstance(holder, RootNode):
        return (holder.path,)
    version = holder.inputs.fingerprint if isinstance(holder, AppNode) else ""
    return holder.place.root, *name_of(object_of(holder)), version


class Declared(NamedTuple):
    """A root, and what could be read of it: a root that fails may still give some of its objects."""

    node: RootNode
    resources: Sequence[Resource]


class WalkContext(Struct, frozen=True):
    """What stays the same from one pass of a walk to the next."""

    renders: Renders
    side: Side
    roots: Sequence[Declared]
    may_have_children: Callable[[AppNode], bool]
    last_known: LastKnownChildren
    objects: dict[str, ArgoObject]  # By content, for the whole run: equal manifests are one object.
    stand_ins: StandIns
    superseding: str | None = None  # The root whose sets take the place of all others of their names.


class _Context(NamedTuple):
    """What an object inherits from whatever makes it."""

    root: RootNode
    installation: str
    parent: str | None = None
    depth: int = 0


class _Found(NamedTuple):
    item: ArgoObject
    context: _Context
    file: str | None
    line: int | None
    generated: bool = False
    carried: bool = False


@dataclass
class Traversal:
    walk: WalkContext
    settings: Mapping[str, ArgoSettings]  # By group.
    # A root object that an app manages with another spec runs with that spec. This pass adds those that it meets.
    managed_specs: dict[str, ArgoObject]
    _nodes: dict[str, Node] = field(default_factory=dict)
    _contexts: dict[str, _Context] = field(default_factory=dict)
    _by_name: dict[Name, list[str]] = field(default_factory=dict)
    _by_trait: dict[tuple[object, ...], list[int]] = field(default_factory=dict)  # Places in `_by_name`, from 1.
    _managers: dict[str, str] = field(default_factory=dict)

    def run(self) -> AppTree:
        level = list(self._root_objects()) or list(self._carried())
        while level:
            while level:
                level = self._descend(level)
            level = list(self._carried())
        self._advise_on_inventory()
        return self._tree()

    def _root_objects(self) -> Iterator[_Found]:
        found = [(root.node, list(self._argo_objects(root.resources))) for root in self.walk.roots]
        names = Counter((root.group, name_of(item)) for root, items in found for item, _ in items)
        for root, items in found:
            # One Argo CD cannot hold two objects of one name, so files that share a name are for different ones.
            apart = any(names[root.group, name_of(item)] > 1 for item, _ in items)
            context = _Context(root, f"{root.group} {root.path}" if apart else root.group)
            for item, resource in items:
                if not self._is_superseded(item, root):
                    yield _Found(item, context, resource.file, resource.line)

    def _descend(self, level: list[_Found]) -> list[_Found]:
        """Place one level's objects, render those that may have children, and return the children."""
        placed = [node for found in level if (node := self._place(found))]
        wanted = [node for node in placed if isinstance(node, AppNode) and self.walk.may_have_children(node)]
        self.walk.renders.render(wanted)
        self._nodes |= {node.id: self.walk.renders.refreshed(node) for node in wanted}
        for node in placed if self.walk.stand_ins else ():
            if found := self.walk.stand_ins.get(stand_in_key(node)):
                self._nodes[node.id] = replace(
                    node, **{"expansion" if isinstance(node, SetNode) else "resources": found}
                )
        return [child for node in placed for child in self._children(self._nodes[node.place.id])]

    def _place(self, found: _Found) -> Node | None:
        if isinstance(found.item, Application):
            found = found._replace(item=found.item.read_by(self.settings[found.context.root.group].version))
        item, context = found.item, found.context
        name = name_of(item)
        namesakes = self._by_name.setdefault(name, [])
        if namesakes and context.parent is not None and not found.generated and self._is_known(found):
            return None
        if len(self._nodes) >= limits.GENERATED_APPS:
            raise RunError(f"the roots make more Applications than the limit of {limits.GENERATED_APPS:,}")
        node_id = "/".join(name) + (f"#{len(namesakes) + 1}" if namesakes else "")
        is_root = context.parent is None
        for trait in _traits(found) if namesakes else ():
            self._by_trait.setdefault((is_root, *trait), []).append(len(namesakes))
        namesakes.append(node_id)
        place = Place(
            node_id,
            context.parent,
            context.root.path,
            context.installation,
            is_root,
            found.file,
            found.line,
            found.carried,
        )
        item = self.managed_specs.get(node_id, item) if is_root else item
        renders, side, settings = self.walk.renders, self.walk.side, self.settings[context.root.group]
        node: Node
        if isinstance(item, Application):
            if not found.generated:
                renders.refuse_if_invalid(item, side, settings)
            node = renders.app_node(item, place, side, settings)
            if context.depth > limits.APP_DEPTH:
                node = replace(node, resources=Failed(f"apps are nested deeper than the limit of {limits.APP_DEPTH}"))
        else:
            assert isinstance(item, ApplicationSet)
            node = renders.set_node(item, place, side, settings)
        self._nodes[node_id], self._contexts[node_id] = node, context
        return node

    def _namesakes(self, found: _Found) -> list[str]:
        """The first, and those that may be the same object. Many roots may each have one of this name."""
        traits = _traits(found)
        keys = ((False, *traits[0]), *((True, *trait) for trait in traits))
        places = {0, *(place for key in keys for place in self._by_trait.get(key, ()))}
        return [self._by_name[name_of(found.item)][place] for place in sorted(places)]

    def _is_known(self, found: _Found) -> bool:
        """Whether this child is an object that the tree already has. If that is a root object, note who manages it."""
        assert found.context.parent is not None
        for node_id in self._namesakes(found):
            node, context = self._nodes[node_id], self._contexts[node_id]
            item = object_of(node)
            alike = item is found.item or same(item.spec, found.item.spec)
            same_tree = context.root is found.context.root and context.installation == found.context.installation
            if not node.place.is_root:
                if same_tree and alike:
                    return True
            elif (
                same_tree
                or (found.file is not None and found.file == node.place.file)
                or (
                    alike and (context.root is found.context.root or context.installation == found.context.installation)
                )
            ):
                if self._managers.get(node_id, node_id) == node_id:
                    self._managers[node_id] = found.context.parent
                    if not same(_without_namespace(item), _without_namespace(found.item)):
                        self.managed_specs[node_id] = found.item
                return True
        return False

    def _children(self, node: Node) -> Iterator[_Found]:
        if isinstance(node, SetNode):
            context = self._below(node)
            for app in node.expansion.applications:
                yield _Found(app, context, node.place.file, node.place.line, generated=True)
        elif isinstance(node.resources, Rendered):
            for item, resource in self._argo_objects(node.resources.resources.values()):
                context = self._below(node)
                if not self._is_superseded(item, context.root):
                    yield _Found(item, context, resource.file, resource.line)

    def _below(self, node: Node) -> _Context:
        own = self._contexts[node.place.id]
        installation = own.installation
        if isinstance(node, AppNode) and not deploys_to_own_cluster(node):
            installation = f"{installation} on {node.cluster}"
        return _Context(own.root, installation, node.place.id, own.depth + 1)

    def _carried(self) -> Iterator[_Found]:
        """The base's children of whatever is broken here, unless something else now makes them."""
        for maker, child in self.walk.last_known.orphans([root.node for root in self.walk.roots], self._nodes.values()):
            context = _Context(maker, child.place.installation) if isinstance(maker, RootNode) else self._below(maker)
            item = object_of(child)
            namesakes = (self._contexts[node_id] for node_id in self._by_name.get(name_of(item), ()))
            if not any(other.installation == context.installation for other in namesakes):
                yield _Found(item, context, child.place.file, child.place.line, generated=True, carried=True)

    def _argo_objects(self, resources: Iterable[Resource]) -> Iterator[tuple[ArgoObject, Resource]]:
        for resource in resources:
            if resource.key.group == ARGO_GROUP and resource.key.kind in _TYPES:
                item = _TYPES[resource.key.kind](resource.manifest, resource.key.namespace or "argocd")
                yield self.walk.objects.setdefault(item.content, item), resource

    def _is_superseded(self, item: ArgoObject, root: RootNode) -> bool:
        if self.walk.superseding in (None, root.path) or not isinstance(item, ApplicationSet):
            return False
        given = next(root.resources for root in self.walk.roots if root.node.path == self.walk.superseding)
        return any(resource.key.kind == "ApplicationSet" and resource.key.name == item.name for resource in given)

    def _advise_on_inventory(self) -> None:
        """The sets that lack one all get the same advice, so that it is shown once."""
        sets = (node for node in self._nodes.values() if isinstance(node, SetNode))
        lacking = [node for node in sets if getattr(node.expansion.problem, "setting", "") == "clusters"]
        problem = Unevaluated(advice_for(node.appset for node in lacking), "clusters")
        for node in lacking:
            self._nodes[node.place.id] = replace(node, expansion=replace(node.expansion, problem=problem))

    def _tree(self) -> AppTree:
        for node_id, manager in self._managers.items():
            node = self._nodes[node_id]
            self._nodes[node_id] = replace(node, place=replace(node.place, parent=manager))
        roots = {root.node.path: root.node for root in self.walk.roots}
        tree = AppTree.of(roots, self._nodes.values())
        if self._managers:
            tree = AppTree.of(roots, sorted(self._nodes.values(), key=lambda node: len(tree.lineage(node))))
        return tree


def _traits(found: _Found) -> list[tuple[Name, str, str]]:
    name, context = name_of(found.item), found.context
    traits = [(name, "root", context.root.path), (name, "installation", context.installation)]
    return traits if found.file is None else [*traits, (name, "file", found.file)]


def deploys_to_own_cluster(node: AppNode) -> bool:
    cluster = node.settings.cluster_of(node.app.destination)
    return cluster is not None and cluster.server.rstrip("/") == IN_CLUSTER.server


def _without_namespace(item: ArgoObject) -> list[object]:
    return [item.spec, item.labels, item.annotations, item.finalizers]
