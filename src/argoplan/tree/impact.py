"""Which changed files reach what could not be rendered. With no render to go by, any doubt counts as a touch."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property

from msgspec.structs import replace

from argoplan.appset.watch import watched_prefixes
from argoplan.argocd.secrets import secret_type
from argoplan.discovery.candidates import layout_of
from argoplan.discovery.roots import read_manifests
from argoplan.errors import Broken, NotEvaluated
from argoplan.git.mirror import is_network_url
from argoplan.git.side import Side
from argoplan.manifests.values import dig_text
from argoplan.model.evaluation import Rendered, Unevaluated
from argoplan.model.paths import join, upwards, with_folders, within
from argoplan.model.tree import AppNode, AppTree, Change, Holder, Impact, Node, RootNode, SetNode, object_of, trouble_of
from argoplan.sources.literal import literal_paths
from argoplan.tree.parents import git_sources_elsewhere

_MANIFEST_SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet", ".libsonnet", ".tpl", ".gotmpl")
_GENERATOR_SUFFIXES = (".env", ".properties", ".ini", ".conf")  # What Kustomize makes ConfigMaps of.
# Other hidden folders, such as .k8s and .helm, may hold manifests.
_TOOL_FOLDERS = (
    *(".github", ".gitlab", ".gitea", ".forgejo", ".circleci", ".buildkite", ".woodpecker", ".ci"),
    *(".devcontainer", ".vscode", ".idea", ".husky", ".changeset", ".renovate", ".taskfiles", ".config"),
)
_INERT_SUFFIXES = (".md", ".rst", ".adoc", ".png", ".jpg", ".svg", ".gif")
_INERT_NAMES = ("LICENSE", "CODEOWNERS", "OWNERS", "renovate.json", "package.json", "package-lock.json", "mkdocs.yml")
_ABOUT_FOLDER = re.compile(r"(?:^|/)(?:README|CHANGELOG|LICENSE|OWNERS|CODEOWNERS)(?:\.md)?$")


def is_inert(file: str) -> bool:
    """Documentation, and the settings of CI and other tools, which no manifest is expected to come from."""
    top, _, below = file.partition("/")
    hidden = top in _TOOL_FOLDERS if below else top.startswith(".") and not top.startswith(".argocd")
    return hidden or file.endswith(_INERT_SUFFIXES) or file.rpartition("/")[2] in _INERT_NAMES


def is_manifest(file: str) -> bool:
    return file.endswith(_MANIFEST_SUFFIXES + _GENERATOR_SUFFIXES) and not is_inert(file)


def paths_of(node: Node, side: Side) -> frozenset[str]:
    """What it is known to read, and what its own words name. Of a set, these are the starts of paths."""
    if isinstance(node, SetNode):
        return watched_prefixes(node.appset, side)
    # The whole tree is a plugin's input only for want of knowing better.
    return literal_paths(node.app, side) | (node.inputs.paths | frozenset(_beside_its_file(node))) - {""}


class Reach:
    """Of the files of one change."""

    def __init__(self, base: Side, head: Side, files: frozenset[str], settings_files: frozenset[str]) -> None:
        self.head = head
        self._sides = (base, head)
        self._files = files - settings_files

    def unread(self, change: Change) -> list[str]:
        """The changed files that belong to no root, set or app on either side."""
        files = sorted(file for file in self._files if not is_inert(file))
        read = _read_paths(change, with_folders(files)) if files else set()
        return [file for file in files if read.isdisjoint(upwards(file))]

    def strays(self, change: Change) -> list[str]:
        """The changed files that an unseen app may read: no app reads them, or none an overlay that leads to them."""
        entries = {entry for found in self._entries.values() for entry in found}
        read = _read_paths(change, with_folders(entries))
        unread = {entry for entry in entries if read.isdisjoint(upwards(entry))}
        return sorted({*self.unread(change), *(file for file, found in self._entries.items() if found & unread)})

    def changes_workloads(self, change: Change) -> bool:
        """Whether an app that makes no others reads a changed file."""
        changed = with_folders(self._files) - {""}
        return any(
            not changed.isdisjoint(node.inputs.paths) and not tree.children(node.id)
            for tree in (change.base, change.head)
            for node in tree.apps.values()
        )

    def impact(self, change: Change, may_have_children: Callable[[AppNode], bool]) -> dict[str, Impact]:
        found = {}
        troubled = [(before, after) for before, after in change.pairs() if after and _has_trouble(after)]
        strays = self.strays(change) if troubled else []
        for before, after in troubled:
            files = set(self._touching(after, self.head)).union(
                self._touching(before, self._sides[0]) if before else ()
            )
            if strays and self._is_parent(after, change, may_have_children):
                files.update(strays)
            elif isinstance(after, AppNode) and self._hides_its_kinds(after):
                files.update(filter(is_manifest, strays))  # We cannot even see whether it is a parent.
            if isinstance(problem := trouble_of(after), Unevaluated) and problem.setting == "clusters":
                files -= self._cluster_files | self._only_for_clusters(files, after, change)
            spec = (
                isinstance(before, AppNode | SetNode)
                and not isinstance(after, RootNode)
                and not object_of(before).is_written_like(object_of(after))
            )
            if files or spec:
                found[after.id] = Impact(tuple(sorted(files)), spec)
        return found

    def _touching(self, holder: Holder, side: Side) -> Iterator[str]:
        paths = holder.paths if isinstance(holder, RootNode) else paths_of(holder, side)
        if "" in paths:
            yield from (file for file in self._files if not is_inert(file))
        if isinstance(holder, SetNode):
            starts = tuple(paths - {""})
            named = (file for file in self._files if file.startswith(starts) and not _ABOUT_FOLDER.search(file))
            yield from (
                *named,
                *(file for file, found in self._entries.items() if any(e.startswith(starts) for e in found)),
            )
        else:
            yield from (file for path in paths if path for file in self._files_by_path.get(path, ()))

    def _only_for_clusters(self, files: set[str], holder: Holder, change: Change) -> set[str]:
        """Those of which apps and roots make nothing but clusters' Secrets, unless the set's own paths name them."""
        starts = tuple(paths_of(holder, self.head) - {""}) if isinstance(holder, SetNode) else ("",)
        unnamed = {file for file in files if not any(path.startswith(starts) for path in (file, *self._entries[file]))}
        kinds: dict[str, set[str]] = {}
        for reader in (*change.base.holders(), *change.head.holders()) if unnamed else ():
            if not isinstance(reader, SetNode) and isinstance(reader.resources, Rendered):
                paths = reader.paths if isinstance(reader, RootNode) else reader.inputs.paths
                for file in within(unnamed, paths):
                    made = reader.resources.resources.values()
                    kinds.setdefault(file, set()).update(secret_type(item.manifest) for item in made)
        return {file for file, found in kinds.items() if found == {"cluster"}}

    def _hides_its_kinds(self, node: AppNode) -> bool:
        """Its files are elsewhere, or are for a plugin that deploys to Argo CD's namespace."""
        is_plugin = any("plugin" in source for source in node.app.sources)
        in_argo = node.app.destination.namespace == node.settings.namespace
        return (is_plugin and in_argo) or bool(git_sources_elsewhere(node.app, self.head))

    def _is_parent(self, holder: Holder, change: Change, may_have_children: Callable[[AppNode], bool]) -> bool:
        if isinstance(holder, RootNode):
            return not _only_installs(holder, change.head)
        if isinstance(holder, AppNode):
            inputs = replace(holder.inputs, paths=paths_of(holder, self.head))
            return may_have_children(replace(holder, inputs=inputs)) or bool(change.base.children(holder.id))
        starts = tuple(paths_of(holder, self.head))
        return any(file.startswith(starts) for file in layout_of(self.head.snapshot).survey.argo_files)

    @cached_property
    def _files_by_path(self) -> dict[str, set[str]]:
        """By each path at or above them, or above what leads to them. A folder's README counts only by its name."""
        index: dict[str, set[str]] = {}
        for file in self._files:
            own = [file] if _ABOUT_FOLDER.search(file) else upwards(file)
            for path in {*own, *with_folders(self._entries[file])}:
                index.setdefault(path, set()).add(file)
        return index

    @cached_property
    def _entries(self) -> dict[str, frozenset[str]]:
        """For each changed file, the kustomizations, charts, links and Jsonnet files that lead to it."""
        layouts = [layout_of(side.snapshot) for side in self._sides]
        return {file: frozenset(entry for each in layouts for entry in each.leading_to(file)) for file in self._files}

    @cached_property
    def _cluster_files(self) -> set[str]:
        """Those that hold only clusters' Secrets. They say nothing of the clusters that are not declared."""
        kinds: dict[str, set[str]] = {}
        for layout in (layout_of(side.snapshot) for side in self._sides):
            for file in self._files & layout.survey.argo_files:
                with suppress(Broken, NotEvaluated):
                    kinds.setdefault(file, set()).update(
                        secret_type(d.value) for d in read_manifests(layout.snapshot, file)
                    )
        return {file for file, found in kinds.items() if found == {"cluster"}}


def _has_trouble(holder: Holder) -> bool:
    return bool(trouble_of(holder) or (isinstance(holder, SetNode) and holder.expansion.rejected))


def _read_paths(change: Change, near: frozenset[str]) -> set[str]:
    """What the roots and sets read, and those of the apps that read one of `near`."""
    read: set[str] = set()
    for tree in (change.base, change.head):
        read.update(*(root.paths for root in tree.roots.values()))
        read.update(*(origin for node in tree.sets.values() for origin in node.expansion.origins))
        for node in tree.apps.values():
            if not near.isdisjoint(paths := node.inputs.paths):
                read |= paths if isinstance(node.resources, Rendered) else paths - {""}
    return read


def _only_installs(root: RootNode, tree: AppTree) -> bool:
    """What could be read of it has apps, all from elsewhere, as in a folder that installs an operator."""
    apps = [node for node in tree.apps.values() if node.place.root == root.path]
    has_sets = any(node.place.root == root.path for node in tree.sets.values())
    return bool(apps) and not has_sets and not any(node.inputs.paths for node in apps)


def _beside_its_file(node: AppNode) -> Iterator[str]:
    """A URL such as `cnoe://manifests` is for a tool that serves the folder of that name beside the Application."""
    for source in node.app.sources if node.place.file else ():
        scheme, _, rest = (url := dig_text(source, "repoURL")).partition("://")
        if rest and scheme != "oci" and not is_network_url(url):
            yield join(posixpath.dirname(node.place.file or ""), rest.lstrip("/"))
