"""Which of the change's files make an app differ."""

from collections.abc import Collection
from functools import cached_property

from argoplan.model.paths import upwards
from argoplan.model.tree import AppNode, AppTree, Change, SetNode, object_of

_FEW = 3


class Causes:
    def __init__(self, change: Change) -> None:
        self._change = change
        self._base_origins, self._head_origins = _origins(change.base), _origins(change.head)

    def of_app(self, app_id: str) -> list[str]:
        """The changed files that it reads on either side, and those that its spec comes from if that differs."""
        found: set[str] = set()
        for tree in (self._change.base, self._change.head):
            if node := tree.apps.get(app_id):
                found |= self._within(node.inputs.paths) | self._of_spec(node, tree)
        return sorted(found, key=_telling_first) if len(found) > _FEW else sorted(found)

    def _of_spec(self, node: AppNode | SetNode, tree: AppTree) -> set[str]:
        place = node.place
        if _content(self._change.base.node(place.id)) == _content(self._change.head.node(place.id)):
            return set()
        parent = tree.node(place.parent)
        if isinstance(parent, SetNode) and isinstance(node, AppNode):
            origins = self._base_origins if tree is self._change.base else self._head_origins
            return self._within(origins.get((parent.place.id, node.app.name), ())) | self._of_spec(parent, tree)
        if place.file in self._change.files:
            return {place.file}
        if isinstance(parent, AppNode) and not place.is_root:
            return self._within(parent.inputs.paths) or self._of_spec(parent, tree)
        root = tree.roots.get(place.root)
        return self._within(root.paths) if root else set()

    def _within(self, paths: Collection[str]) -> set[str]:
        found = {file for path in paths for file in self._files_at.get(path, ())}
        return {file for file in found if file in paths or not self._is_values_of_another(file)} or found

    def _is_values_of_another(self, file: str) -> bool:
        """A chart's folder is an input as a whole, with the values of the other environments in it."""
        name = file.rpartition("/")[2]
        return "values" in name and name != "values.yaml" and file in self._named

    @cached_property
    def _named(self) -> set[str]:
        head = self._change.head
        inputs = (*(node.inputs.paths for node in head.apps.values()), *(root.paths for root in head.roots.values()))
        return {file for paths in inputs for file in paths & self._change.files}

    @cached_property
    def _files_at(self) -> dict[str, list[str]]:
        """The changed files by their own path and by every folder above them."""
        index: dict[str, list[str]] = {}
        for file in self._change.files:
            for path in upwards(file):
                index.setdefault(path, []).append(file)
        return index


def _telling_first(file: str) -> tuple[bool, int, str]:
    """Reports name only the first few, and a vendored chart's bump also brings its README and its CI."""
    return not file.endswith((".yaml", ".yml", ".json", ".jsonnet")) or "/." in file, file.count("/"), file


def _origins(tree: AppTree) -> dict[tuple[str, str], tuple[str, ...]]:
    """By a set's id and an app's name, the paths that gave the app its parameters."""
    return {
        (set_id, app.name): paths
        for set_id, node in tree.sets.items()
        for app, paths in zip(node.expansion.applications, node.expansion.origins, strict=False)
    }


def _content(node: AppNode | SetNode | None) -> str | None:
    return object_of(node).content if node else None
