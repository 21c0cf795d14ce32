"""Which apps read a candidate, and so stand above it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from argoplan.argocd.apps import APP_KINDS, Application
from argoplan.discovery.candidates import Candidate
from argoplan.discovery.charts import CHART_FILE
from argoplan.discovery.kustomizations import kustomization_file
from argoplan.discovery.roots import RootKind
from argoplan.git.side import Side
from argoplan.manifests.identity import ARGO_GROUP, Resource, is_argo
from argoplan.manifests.values import Manifest, dig, dig_map, dig_text
from argoplan.model.evaluation import Failed, Rendered, Unevaluated
from argoplan.model.paths import ancestors, folder_of, join, upwards
from argoplan.model.tree import AppNode, AppTree

_Object = tuple[str, str]  # Kind and name.


def source_folder(source: Manifest) -> str | None:
    """None for a source that renders no folder of a git repository."""
    if source.get("chart") or not (path := dig_text(source, "path")):
        return None if source.get("chart") or source.get("ref") else ""
    return join("", path.lstrip("/"))


def literal_folder(pattern: str) -> str:
    """The part of a path that comes before any name with a template or a wildcard in it."""
    return "/".join(takewhile(lambda name: not re.search(r"[{*?\[]", name), pattern.split("/")))


def pointed_folders(manifests: Sequence[Manifest]) -> set[str]:
    """Where these Applications and sets seem to read from: of a templated path, its literal folders."""
    apps = (dig_map(each, "spec", "template") or each for each in manifests if is_argo(each, *APP_KINDS))
    folders = filter(None, (source_folder(source) for app in apps for source in Application(app, "").sources))
    return set(map(literal_folder, folders)) - {""}


class _App:
    def __init__(self, node: AppNode) -> None:
        self.node = node

    @cached_property
    def made(self) -> dict[_Object, list[Resource]]:
        """A parent is asked about each of its files."""
        made: dict[_Object, list[Resource]] = {}
        for key, item in self.node.resources.resources.items() if isinstance(self.node.resources, Rendered) else ():
            made.setdefault((key.kind, key.name), []).append(item)
        return made


@dataclass
class Claims:
    """What the trees of one side have shown so far. Roots are known by their paths."""

    side: Side
    with_apps: set[str] = field(default_factory=set)  # Roots that hold an Application or a set.
    with_children: set[str] = field(default_factory=set)  # Roots with an app that renders Applications or sets.
    failing: set[str] = field(default_factory=set)  # Roots that fail, or that lead to an app which was seen to.
    complete: dict[str, set[_Object]] = field(default_factory=dict)  # Argo CD's objects, of roots that could be read.
    _halted_sets: dict[str, set[str]] = field(default_factory=dict)  # Their roots, by the folders that they point at.
    _apps: dict[str | None, list[_App]] = field(default_factory=dict)  # By each path that they read or name.

    def add(self, tree: AppTree) -> None:
        self.failing.update(path for path, root in tree.roots.items() if isinstance(root.resources, Failed))
        self.failing.update(node.place.root for node in tree.apps.values() if isinstance(node.resources, Failed))
        for path, root in tree.roots.items():
            if isinstance(root.resources, Rendered):
                keys = root.resources.resources
                self.complete[path] = {(key.kind, key.name) for key in keys if key.group == ARGO_GROUP}
                if any(kind in APP_KINDS for kind, _ in self.complete[path]):
                    self.with_apps.add(path)
        for each in tree.sets.values():
            self.with_apps.add(each.place.root)
            for folder in pointed_folders([each.appset.manifest]) if each.expansion.problem else ():
                self._halted_sets.setdefault(folder, set()).add(each.place.root)
        for node in tree.apps.values():
            self.with_apps.add(node.place.root)
            app = _App(node)
            for read in {*node.inputs.paths, *map(source_folder, _own_sources(node, self.side))}:
                self._apps.setdefault(read, []).append(app)
            if isinstance(node.resources, Rendered) and any(
                key.kind in APP_KINDS and key.group == ARGO_GROUP for key in node.resources.resources
            ):
                self.with_children.add(node.place.root)

    def producers(self, candidate: Candidate) -> set[str]:
        """The roots with an app that makes what the candidate holds."""
        return {app.node.place.root for app in self._near(candidate) if self._produces(app, candidate)}

    def possible_producers(self, candidate: Candidate) -> set[str]:
        """The roots with an app or a set that might produce it, had that not failed or been out of reach."""
        if candidate.root.kind is RootKind.FILE and kustomization_file(self.side.snapshot, candidate.folder):
            return set()  # An app of that folder gets only what the kustomization lists.
        near = (app.node for app in self._near(candidate))
        apps = (node for node in near if _has_problem(node) and self._reads(node, candidate))
        sets = (root for folder in upwards(candidate.folder) for root in self._halted_sets.get(folder, ()))
        return {*(node.place.root for node in apps), *sets}

    def apps_of(self, candidate: Candidate) -> set[_Object]:
        """Its own Applications and sets. Those of a chart or a kustomization are known once its tree is added."""
        return {(kind, name) for kind, name in self._objects_of(candidate) if kind in APP_KINDS}

    def _objects_of(self, candidate: Candidate) -> set[_Object]:
        held = {(dig_text(each, "kind"), dig_text(each, "metadata", "name")) for each in candidate.manifests}
        return held or self.complete.get(candidate.root.path, set())

    def _near(self, candidate: Candidate) -> Iterator[_App]:
        for path in {self._entry_file(candidate), *upwards(candidate.root.location)}:
            yield from self._apps.get(path, ())

    def _entry_file(self, candidate: Candidate) -> str:
        root = candidate.root
        if root.kind is RootKind.KUSTOMIZATION:
            return kustomization_file(self.side.snapshot, root.location) or root.location
        return join(root.location, CHART_FILE) if root.kind is RootKind.CHART else root.location

    def _produces(self, app: _App, candidate: Candidate) -> bool:
        node, root = app.node, candidate.root
        if _has_problem(node):
            # The fault of a file that does not parse is reported once, as its parent's.
            return candidate.broken and isinstance(node.resources, Failed) and self._reads(node, candidate)
        if root.kind is RootKind.CHART and node.place.root.partition(":")[0] == root.path.partition(":")[0]:
            return False  # A chart that manages itself with one environment's values says nothing of the others.
        if root.kind is not RootKind.FILE and self._reads(node, candidate):
            return True
        if not isinstance(node.resources, Rendered):
            return False
        if root.kind is RootKind.FILE and self._waits_for_pin(node, root.location):
            return True
        made = (resource for each in self._objects_of(candidate) for resource in app.made.get(each, ()))
        # Of two files with one object only the last is named, and a link or a tool hides the file altogether.
        return any(
            root.location in node.inputs.paths
            or resource.file in (root.location, None)
            or not self.side.snapshot.entry(resource.file or "")
            for resource in made
        )

    def _reads(self, node: AppNode, candidate: Candidate) -> bool:
        location = candidate.root.location
        if self._entry_file(candidate) in node.inputs.paths or (location and location in node.inputs.paths):
            return True
        folders = {source_folder(source) for source in _own_sources(node, self.side)}
        return candidate.folder in folders

    def _waits_for_pin(self, node: AppNode, file: str) -> bool:
        """A file in a pinned app's folder is that app's, even if the pinned revision does not have it yet."""
        return any(
            not self.side.follows(dig_text(source, "repoURL"), dig_text(source, "targetRevision"))
            and not dig(source, "directory", "include")
            and not dig(source, "directory", "exclude")
            and source_folder(source) in (ancestors(file) if dig(source, "directory", "recurse") else [folder_of(file)])
            for source in _own_sources(node, self.side)
        )


def _has_problem(node: AppNode) -> bool:
    return isinstance(node.resources, Failed | Unevaluated)


def _own_sources(node: AppNode, side: Side) -> list[Manifest]:
    return [source for source in node.app.sources if side.is_ours(dig_text(source, "repoURL"))]
