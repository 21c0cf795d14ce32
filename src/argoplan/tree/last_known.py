"""What is broken at head removes nothing: Argo CD keeps what it made before, so the head's tree does too."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from argoplan.discovery.survey import survey
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.identity import Resource
from argoplan.model.evaluation import Failed, Rendered, Unevaluated
from argoplan.model.paths import within
from argoplan.model.tree import AppNode, AppTree, Node, RootNode, SetNode
from argoplan.tree.pairing import Name, by_name, name_of_node


class LastKnownChildren:
    """For the head. With no base, as for the base itself, nothing is carried."""

    def __init__(self, base: AppTree | None, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._base = base or AppTree({}, {}, {})

    def orphans(self, roots: Sequence[RootNode], nodes: Iterable[Node]) -> Iterator[tuple[RootNode | Node, Node]]:
        """Each broken maker, with each child that it had at the base."""
        for root in roots:
            if paths := self._predecessors(root, roots):
                declared = (node for node in self._base.nodes() if node.place.is_root and node.place.root in paths)
                yield from ((root, node) for node in declared)
        for node in list(nodes):
            if isinstance(node, SetNode):
                yield from ((node, child) for child in self._halted_children(node))
            elif isinstance(node.resources, Failed | Unevaluated) and (before := self._counterpart(node)):
                yield from ((node, child) for child in self._base.children(before.place.id))

    def resources_of(self, broken: RootNode | AppNode) -> Iterable[Resource]:
        """What it held at the base. Its settings stay in force, or sets would seem to lose their clusters."""
        before = self._base.roots.get(broken.path) if isinstance(broken, RootNode) else self._counterpart(broken)
        if isinstance(before, RootNode | AppNode) and isinstance(before.resources, Rendered):
            return before.resources.resources.values()
        return ()

    def _predecessors(self, root: RootNode, roots: Sequence[RootNode]) -> set[str]:
        """For a root that the change breaks, what it was at the base. A new one may be an old one renamed."""
        if isinstance(root.resources, Rendered):
            return set()
        if before := self._base.roots.get(root.path):
            return {root.path} if root.resources != before.resources else set()
        gone = self._base.roots.keys() - {each.path for each in roots}
        return {path for path in gone if self._names_objects_of(root, path)}

    def _names_objects_of(self, root: RootNode, path: str) -> bool:
        names = [name_of_node(node)[2] for node in self._base.nodes() if node.place.is_root and node.place.root == path]
        return bool(names and within(survey(self._snapshot).files_naming(names), root.paths))

    def _halted_children(self, node: SetNode) -> Sequence[Node]:
        problem, rejected = node.expansion.problem, {name for name, _ in node.expansion.rejected}
        before = self._counterpart(node) if problem or rejected else None
        if not isinstance(before, SetNode):
            return ()
        children = self._base.children(before.place.id)
        # A set that is known only in part on both sides can still be compared in that part.
        if isinstance(problem, Failed) or (problem and not before.expansion.problem):
            return children
        return [child for child in children if isinstance(child, AppNode) and child.app.name in rejected]

    def _counterpart(self, node: Node) -> Node | None:
        namesakes = self._by_name.get(name_of_node(node), [])
        same_root = (other for other in namesakes if other.place.root == node.place.root)
        return next(same_root, namesakes[0] if len(namesakes) == 1 else None)

    @cached_property
    def _by_name(self) -> dict[Name, list[Node]]:
        return by_name(self._base)
