"""Identity is a pairing: one repository may serve several Argo CDs, with the same app names in each."""

from collections.abc import Callable, Hashable

from msgspec.structs import replace

from argoplan.argocd.apps import ArgoObject
from argoplan.model.tree import AppTree, Node, object_of

Name = tuple[str, str, str]  # Kind, namespace, name.
_Trait = Callable[[AppTree, Node], Hashable]

# From the closest likeness to none at all, which pairs a lone leftover on each side: it has moved.
_TRAITS: tuple[_Trait, ...] = (
    lambda tree, node: (node.place.root, tuple(map(name_of_node, tree.lineage(node))), node.place.file),
    lambda tree, node: (node.place.root, tree.owner(node)),
    lambda tree, node: node.place.root,
    lambda tree, node: object_of(node).content,
    lambda tree, node: node.place.file,
    lambda tree, node: None,
)


def name_of(item: ArgoObject) -> Name:
    return type(item).__name__, item.namespace, item.name


def name_of_node(node: Node) -> Name:
    return name_of(object_of(node))


def by_name(tree: AppTree) -> dict[Name, list[Node]]:
    groups: dict[Name, list[Node]] = {}
    for node in tree.nodes():
        groups.setdefault(name_of_node(node), []).append(node)
    return groups


def paired_with(base: AppTree, head: AppTree) -> AppTree:
    """The head, with each node under the id of its counterpart in the base, or under one that the base lacks."""
    if not any("#" in node_id for tree in (base, head) for node_id in (*tree.apps, *tree.sets)):
        return head  # No name is repeated, so a name is an id.
    before = by_name(base)
    ids: dict[str, str] = {}
    for name, nodes in by_name(head).items():
        if name in before and len(nodes) + len(before[name]) > 2:
            pairs = _pair(base, before[name], head, nodes)
            added = (node.place.id for node in nodes if node.place.id not in pairs)
            ids |= pairs | {old: f"{'/'.join(name)}#{n}" for n, old in enumerate(added, len(before[name]) + 1)}

    def renamed(node: Node) -> Node:
        place = node.place
        if place.id not in ids and place.parent not in ids:
            return node
        parent = place.parent and ids.get(place.parent, place.parent)
        return replace(node, place=replace(place, id=ids.get(place.id, place.id), parent=parent))

    return AppTree.of(head.roots, [renamed(node) for node in head.nodes()])


def _pair(base: AppTree, olds: list[Node], head: AppTree, news: list[Node]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for trait in _TRAITS:
        taken = set(pairs.values())
        groups: dict[Hashable, tuple[list[str], list[str]]] = {}
        for node in olds:
            if node.place.id not in taken:
                groups.setdefault(trait(base, node), ([], []))[0].append(node.place.id)
        for node in news:
            if node.place.id not in pairs:
                groups.setdefault(trait(head, node), ([], []))[1].append(node.place.id)
        for old_ids, new_ids in groups.values():
            if trait is _TRAITS[0] or len(old_ids) == len(new_ids) == 1:
                pairs.update(zip(new_ids, old_ids, strict=False))
    return pairs
