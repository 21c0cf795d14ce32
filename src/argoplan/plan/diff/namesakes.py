"""One repository may deploy an app of one name to several Argo CDs. A report must say which one it means."""

import re
from collections.abc import Callable

from argoplan.model.tree import AppNode, Change

_TRAITS: tuple[Callable[[AppNode], str], ...] = (
    lambda node: node.place.root,
    lambda node: node.place.file or "",
    lambda node: node.cluster,
    lambda node: node.app.namespace,
)


def qualifiers(change: Change) -> dict[str, str]:
    """By id, what tells each app that has namesakes from them."""
    by_name: dict[str, list[AppNode]] = {}
    for node in {**change.base.apps, **change.head.apps}.values():
        by_name.setdefault(node.app.name, []).append(node)
    found: dict[str, str] = {}
    for nodes in (nodes for nodes in by_name.values() if nodes[1:]):
        texts = max(([trait(node) for node in nodes] for trait in _TRAITS), key=lambda texts: len(set(texts)))
        found.update(zip((node.place.id for node in nodes), _without_common_parts(texts), strict=True))
    return found


def _without_common_parts(paths: list[str]) -> list[str]:
    parts = [re.split("[/:]", path) for path in paths]
    common = set(parts[0]).intersection(*parts)
    short = ["/".join(part for part in own if part not in common) for own in parts]
    return short if all(short) and len(set(short)) == len(set(paths)) else paths
