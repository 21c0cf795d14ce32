"""The entry points of one snapshot that may be roots, found without running a tool."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from argoplan.argocd.apps import APP_KINDS
from argoplan.discovery.charts import CHART_FILE, Charts, makes_apps
from argoplan.discovery.kustomizations import Kustomizations
from argoplan.discovery.roots import Root, RootKind, read_manifests
from argoplan.discovery.settings import is_setting
from argoplan.discovery.survey import Mark, survey
from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.identity import is_argo
from argoplan.manifests.values import Manifest, dig, dig_map, dig_text
from argoplan.model.paths import MANIFEST_SUFFIXES, ancestors, folder_of, is_within, join, reachable, upwards

_WHOLE_OBJECT = re.compile(
    rb"""^(?:\xef\xbb\xbf)?(?:kind:\s*["']?|[ \t]*"kind":\s*"|\{.*kind"?:\s*"?)App(?:lication|Project)""", re.M
)
_PLAINLY_APP = re.compile(rb"\nkind: Application(?:Set)?\r?\n")
_STATEMENT = re.compile(rb"^[ \t]*(?:\{%|%\{|\{\{-?\s*(?:if|range|with|define|end)\b)", re.M)
_PLACEHOLDER = re.compile(r"\{\{|\$[{(A-Z]|^<")


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    root: Root  # With no group yet.
    has_apps: bool = True  # Else it holds only projects, clusters or settings.
    manifests: tuple[Manifest, ...] = ()  # Of a file.
    broken: bool = False  # A file that does not parse.
    unfinished: bool = False  # A template for some other tool, or a fragment of an Application.
    unlisted: bool = False  # A kustomization of Applications stands beside or above it, and leaves it out.

    @property
    def folder(self) -> str:
        return folder_of(self.root.location) if self.root.kind is RootKind.FILE else self.root.location


class Layout:
    """How the files of one snapshot that concern Argo CD hang together."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.survey = survey(snapshot)
        self.kustomizations = Kustomizations(self.survey)
        self.charts = Charts(self.survey)
        self._known_readers: dict[str, set[str]] = {}

    @cached_property
    def candidates(self) -> list[Candidate]:
        return [*self._files(), *self._kustomizations(), *self._charts()]

    def is_part(self, path: str) -> bool:
        """Whether a file or folder belongs to a chart or a kustomization, and so means nothing on its own."""
        return (
            bool(self.kustomizations.users(path))
            or self.kustomizations.files.get(folder_of(path)) == path
            or self.charts.is_part(path)
        )

    def stands_alone(self, root: Root) -> bool:
        """Whether it exists here, and is no part of something else."""
        if root.kind is RootKind.KUSTOMIZATION:
            exists = root.location in self.kustomizations.files
        elif root.kind is RootKind.CHART:
            exists = root.location in self.charts.folders and all(map(self.snapshot.entry, root.value_files))
        else:
            exists = self.snapshot.entry(root.location) is not None
        return exists and not self.is_part(root.location)

    def leading_to(self, file: str) -> set[str]:
        """The kustomization files, Chart.yaml files, links and Jsonnet files from which a render reaches this one."""
        return reachable([file], self._readers)

    def _readers(self, file: str) -> set[str]:
        if file not in self._known_readers:
            kustomizations, folder = self.kustomizations, folder_of(file)
            charts = [above for above in ancestors(file) if above in self.charts.folders and not file.endswith(".md")]
            named = [file, *charts, *([folder] if kustomizations.files.get(folder) == file else ())]
            name = file.rpartition("/")[2].encode(errors="surrogateescape")
            self._known_readers[file] = {
                *(kustomizations.files[user] for path in named for user in kustomizations.users(path)),
                *(join(user, CHART_FILE) for chart in charts for user in self.charts.dependents.get(chart, ())),
                *(link for path in upwards(file) for link in kustomizations.links.get(path, ())),
                *(path for path, text in self._jsonnet if name in text),
            }
        return self._known_readers[file]

    @cached_property
    def _jsonnet(self) -> list[tuple[str, bytes]]:
        return list(self.survey.texts(path for path in self.snapshot.files() if path.endswith("sonnet")))

    def _marked(self, *marks: Mark) -> list[str]:
        paths = {path for mark in marks for path in self.survey.marked(mark)}
        return sorted(path for path in paths if path.endswith((*MANIFEST_SUFFIXES, "Kustomization")))

    def _files(self) -> Iterator[Candidate]:
        loose = (path for path in self._marked(Mark.APPS, Mark.ACCESS, Mark.SETTINGS) if not self.is_part(path))
        mention_apps = set(self._marked(Mark.APPS))
        for path, text in sorted(self.survey.texts(loose)):
            root = Root(RootKind.FILE, path)
            if b"\nkind: CustomResourceDefinition" in text and not _WHOLE_OBJECT.search(text):
                continue  # Argo CD's own installation: megabytes, of which the search for settings reads enough.
            try:
                manifests = tuple(document.value for document in read_manifests(self.snapshot, path))
            except Broken:
                is_whole = bool(_WHOLE_OBJECT.search(text))
                if is_whole or path in mention_apps:
                    is_template = not is_whole or bool(_STATEMENT.search(text))
                    unlisted = self._is_unlisted(path)
                    yield Candidate(root, path in mention_apps, broken=True, unfinished=is_template, unlisted=unlisted)
                continue
            apps = [manifest for manifest in manifests if is_argo(manifest, *APP_KINDS)]
            if apps or any(map(is_setting, manifests)):
                unfinished = all(map(_is_unfinished, apps or manifests))
                yield Candidate(root, bool(apps), manifests, unfinished=unfinished, unlisted=self._is_unlisted(path))

    def _kustomizations(self) -> Iterator[Candidate]:
        for folder in sorted(self._with_apps | self._kustomizations_of(self._holding(Mark.ACCESS, is_setting))):
            if not self.is_part(folder) and not self.kustomizations[folder].is_component:
                unlisted = any(
                    above in self._with_apps and above not in self.kustomizations.reached_from(folder)
                    for above in ancestors(folder)
                )
                yield Candidate(Root(RootKind.KUSTOMIZATION, folder), folder in self._with_apps, unlisted=unlisted)

    def _charts(self) -> Iterator[Candidate]:
        for folder in self.charts.with_apps:
            if not self.kustomizations.users(folder):
                yield from (Candidate(Root(RootKind.CHART, folder, each)) for each in self.charts.environments(folder))

    @cached_property
    def _with_apps(self) -> set[str]:
        """The kustomizations that lead to an Application."""
        inflating = [
            self.kustomizations.files[folder]
            for path in self._marked(Mark.APP_VALUES)
            for folder in (*self.kustomizations.users(path), folder_of(path))
            if folder in self.kustomizations.files and any(map(makes_apps, self.kustomizations[folder].chart_names))
        ]
        return self._kustomizations_of([*self._app_files, *inflating, *self.charts.with_apps])

    @cached_property
    def _app_files(self) -> list[str]:
        return self._holding(Mark.APPS, lambda manifest: is_argo(manifest, *APP_KINDS))

    def _holding(self, mark: Mark, is_wanted: Callable[[Manifest], bool]) -> list[str]:
        """The marked files, less those whose manifests only wrap or mention what is wanted."""

        def may_hold(path: str, text: bytes) -> bool:
            if mark is Mark.APPS and _PLAINLY_APP.search(text):
                return True
            try:
                documents = read_manifests(self.snapshot, path)
            except Broken:
                return True
            return not documents or any(is_wanted(document.value) for document in documents)

        texts = self.survey.texts(path for path in self._marked(mark) if not self.charts.is_part(path))
        own = set(self.kustomizations.files.values())
        return [path for path, text in texts if path in own or may_hold(path, text)]

    def _kustomizations_of(self, paths: list[str]) -> set[str]:
        own = {folder_of(path) for path in paths if self.kustomizations.files.get(folder_of(path)) == path}
        return own | self.kustomizations.reaching([*paths, *own])

    @cached_property
    def _listing_folders(self) -> set[str]:
        """The folders from which a kustomization picks Applications."""
        return {folder_of(path) for path in self._app_files if self.kustomizations.users(path)}

    def _is_unlisted(self, path: str) -> bool:
        """Not so an Application that stands beside the kustomization that it deploys: that one is applied by hand."""
        folder = folder_of(path)
        if folder in self._with_apps or folder in self._listing_folders:
            return True
        above = [each for each in self.kustomizations.mentioning(path) if is_within(path, each)]
        return any(
            re.search(rb"#[ \t]*-[ \t]*(?:\./)?%s\s" % re.escape(_relative(path, folder_of(file))), text + b"\n")
            for file, text in self.survey.texts(self.kustomizations.files[each] for each in above)
        )


def _relative(path: str, folder: str) -> bytes:
    return path[len(folder) :].lstrip("/").encode(errors="surrogateescape")


def _is_unfinished(manifest: Manifest) -> bool:
    if _PLACEHOLDER.search(dig_text(manifest, "metadata", "name")):
        return True
    spec = dig_map(manifest, "spec")
    if is_argo(manifest, "Application"):
        return "destination" not in spec and "project" not in spec
    return is_argo(manifest, "ApplicationSet") and not dig(spec, "generators") and not dig(spec, "template", "metadata")


@lru_cache(maxsize=4)
def layout_of(snapshot: Snapshot) -> Layout:
    return Layout(snapshot)
