"""The entry points of one snapshot that may be roots, found without running a tool."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

from argoplan.errors import Broken
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.identity import is_argo
from argoplan.manifests.values import Manifest, dig, dig_map, dig_text
from argoplan.state.discovery.charts import Charts
from argoplan.state.discovery.kustomizations import Kustomizations
from argoplan.state.discovery.paths import MANIFEST_SUFFIXES, ancestors, folder_of, is_within
from argoplan.state.roots import APP_KINDS, Root, RootKind, read_manifests
from argoplan.state.settings.build import is_setting
from argoplan.state.settings.survey import Mark, survey

_WHOLE_APP = re.compile(rb"""^(?:\xef\xbb\xbf)?(?:kind:\s*["']?|\s*"kind":\s*"|\{.*kind"?:\s*"?)Application""", re.M)
_STATEMENT = re.compile(rb"^\s*(?:\{%|%\{|\{\{-?\s*(?:if|range|with|define|end)\b)", re.M)
_PLACEHOLDER = re.compile(r"\{\{|\$[{(A-Z]|^<")


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    root: Root  # With no group yet.
    has_apps: bool = True  # Else it holds only projects, clusters or settings.
    manifests: tuple[Manifest, ...] = ()  # Of a file.
    broken: bool = False  # A file that does not parse.
    unfinished: bool = False  # A template for some other tool, or a fragment of an Application.
    unlisted: bool = False  # A kustomization of Applications stands beside or above it, and leaves it out.


class Layout:
    """How the files of one snapshot that concern Argo CD hang together."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.survey = survey(snapshot)
        self.kustomizations = Kustomizations(self.survey)
        self.charts = Charts(self.survey)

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

    def _marked(self, *marks: Mark) -> list[str]:
        paths = {path for mark in marks for path in self.survey.marked(mark)}
        return sorted(path for path in paths if path.endswith((*MANIFEST_SUFFIXES, "Kustomization")))

    def _files(self) -> Iterator[Candidate]:
        loose = (path for path in self._marked(Mark.APPS, Mark.ACCESS, Mark.SETTINGS) if not self.is_part(path))
        for path, text in sorted(self.survey.texts(loose)):
            root = Root(RootKind.FILE, path)
            if b"\nkind: CustomResourceDefinition" in text and not _WHOLE_APP.search(text):
                continue  # Argo CD's own installation: megabytes, of which the search for settings reads enough.
            try:
                manifests = tuple(document.value for document in read_manifests(self.snapshot, path))
            except Broken:
                if _WHOLE_APP.search(text):
                    is_template = bool(_STATEMENT.search(text))
                    yield Candidate(root, broken=True, unfinished=is_template, unlisted=self._is_unlisted(path))
                continue
            apps = [manifest for manifest in manifests if is_argo(manifest, *APP_KINDS)]
            if apps or any(map(is_setting, manifests)):
                unfinished = all(map(_is_unfinished, apps or manifests))
                yield Candidate(root, bool(apps), manifests, unfinished=unfinished, unlisted=self._is_unlisted(path))

    def _kustomizations(self) -> Iterator[Candidate]:
        for folder in sorted(self._with_apps | self._leading_to(self._marked(Mark.ACCESS))):
            if not self.is_part(folder) and not self.kustomizations[folder].is_component:
                unlisted = any(
                    above in self._with_apps and above not in self.kustomizations.reached_from(folder)
                    for above in ancestors(folder)
                )
                yield Candidate(Root(RootKind.KUSTOMIZATION, folder), folder in self._with_apps, unlisted=unlisted)

    def _charts(self) -> Iterator[Candidate]:
        for folder in self.charts.with_apps:
            if not self.kustomizations.users(folder):
                roots = [Root(RootKind.CHART, folder, (name,)) for name in self.charts.environments(folder)]
                yield from map(Candidate, roots or [Root(RootKind.CHART, folder)])

    @cached_property
    def _with_apps(self) -> set[str]:
        """The kustomizations that lead to an Application."""
        files = [path for path in self._marked(Mark.APPS) if not self.charts.is_part(path)]
        return self._leading_to([*files, *self.charts.with_apps])

    def _leading_to(self, paths: list[str]) -> set[str]:
        own = {folder_of(path) for path in paths if self.kustomizations.files.get(folder_of(path)) == path}
        return own | self.kustomizations.reaching([*paths, *own])

    @cached_property
    def _listing_folders(self) -> set[str]:
        """The folders from which a kustomization picks Applications."""
        return {folder_of(path) for path in self._marked(Mark.APPS) if self.kustomizations.users(path)}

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
