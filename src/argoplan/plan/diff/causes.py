"""Which of the change's files make an app differ."""

from collections.abc import Iterable
from functools import cached_property

from argoplan.model.paths import upwards
from argoplan.model.tree import AppNode, AppTree, Change, SetNode, object_of


class Causes:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._origins: dict[int, dict[str, tuple[str, ...]]] = {}

    def of_app(self, app_id: str) -> list[str]:
        """The changed files that it reads on either side, and those that its spec comes from if that differs."""
        found: set[str] = set()
        for walk in (self._change.base, self._change.head):
            if node := walk.apps.get(app_id):
                found |= self._within(node.inputs.paths) | self._of_spec(node, walk)
        return sorted(found)

    def _of_spec(self, node: AppNode | SetNode, walk: AppTree) -> set[str]:
        place = node.place
        if _content(self._change.base.node(place.id)) == _content(self._change.head.node(place.id)):
            return set()
        parent = walk.node(place.parent)
        if isinstance(parent, SetNode) and isinstance(node, AppNode):
            return self._within(self._origins_in(parent).get(node.app.name, ())) | self._of_spec(parent, walk)
        if place.file in self._change.files:
            return {place.file}
        if isinstance(parent, AppNode) and not place.is_root:
            return self._within(parent.inputs.paths) or self._of_spec(parent, walk)
        root = walk.roots.get(place.root)
        return self._within(root.paths) if root else set()

    def _origins_in(self, node: SetNode) -> dict[str, tuple[str, ...]]:
        if id(node) not in self._origins:
            names = (app.name for app in node.expansion.applications)
            self._origins[id(node)] = dict(zip(names, node.expansion.origins, strict=False))
        return self._origins[id(node)]

    def _within(self, paths: Iterable[str]) -> set[str]:
        return {file for path in paths for file in self._files_at.get(path, ())}

    @cached_property
    def _files_at(self) -> dict[str, list[str]]:
        """The changed files by their own path and by every folder above them."""
        index: dict[str, list[str]] = {}
        for file in self._change.files:
            for path in upwards(file):
                index.setdefault(path, []).append(file)
        return index


def _content(node: AppNode | SetNode | None) -> str | None:
    return object_of(node).content if node else None
