"""One app on one side, and each of its sources with its files found."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from argoplan.argocd.apps import Application, instance_name
from argoplan.argocd.settings import ArgoSettings
from argoplan.argocd.versions import RELEASES, Feature, lacking
from argoplan.errors import ArgoplanError, Broken
from argoplan.git.refs import among_tags
from argoplan.git.side import Checkout, Side
from argoplan.git.snapshot import Mode
from argoplan.manifests.values import Manifest, dig_text
from argoplan.model.paths import child, join
from argoplan.sources.overrides import with_override_files, without_empty_sections
from argoplan.sources.reader import Memo, Reader

if TYPE_CHECKING:
    from argoplan.remote.remotes import Chart, Remotes

_REF_NAME = re.compile(r"[A-Za-z0-9_-]+")
_REFERENCE = re.compile(r"\$(?:\{([^}]*)\}|([*#$@!?\-0-9]|[A-Za-z0-9_]+)|\{)")


class Scope:
    """The same code lists an app's inputs and gathers them for a render. With no `remotes`, it only lists."""

    def __init__(
        self, app: Application, side: Side, settings: ArgoSettings, memo: Memo, remotes: "Remotes | None" = None
    ) -> None:
        self.app = app
        self.side = side
        self.settings = settings
        self.memo = memo
        self.remotes = remotes
        self.ours = Reader(side.snapshot, memo, ours=True, fetching=False)
        self.facts: list[object] = []  # What the output depends on, besides files and the app's own fields.
        self.repeatable = False  # Charts are to be rendered with stand-ins for their random functions.
        self.private = False  # Something came with credentials.
        self.unread: list[tuple[str, str]] = []

    @property
    def instance_name(self) -> str:
        return instance_name(self.app.name, self.app.namespace, self.settings.namespace)

    @property
    def has_several(self) -> bool:
        return bool(self.app.spec.get("sources"))

    def is_enabled(self, tool: str) -> bool:
        return self.settings.config.get(f"{tool}.enable", "true") in ("true", "")

    def fail(self, error: ArgoplanError) -> None:
        """A render stops here. A listing goes on, so that a broken app still owns the rest of its files."""
        if self.remotes:
            raise error
        self.facts.append(error.message)

    def specs(self) -> Iterator[Manifest]:
        """The sources that render something."""
        sources = self.app.sources
        if not sources:
            raise Broken("the Application has no source")
        if len(sources) > 1:
            self._check_refs()
        for spec in sources:
            if not spec.get("repoURL"):
                raise Broken("a source has no repoURL")
            if spec.get("path") or spec.get("chart") or (spec["repoURL"].startswith("oci://") and not spec.get("ref")):
                yield spec if self.has_several else without_empty_sections(spec)
            elif not (self.has_several and spec.get("ref")):
                raise Broken(f"the source {spec['repoURL']} has neither path nor chart")

    def ref(self, name: str) -> Manifest | None:
        sources = self.app.sources
        return next((spec for spec in sources if spec.get("ref") == name), None) if len(sources) > 1 else None

    def checkout(self, url: str, revision: str) -> tuple[Reader | None, str]:
        """A git repository's files and commit. A listing gets no files from elsewhere."""
        follows = self.side.follows(url, revision)
        if not follows and not self.remotes:
            self.ours.opaque = True
            self.facts.append((url, revision))
            return None, ""
        checkout = self.side.checkout(url, revision)
        return self._reader(checkout, ours=follows), checkout.revision

    def pullable(self, chart: "Chart") -> "Chart":
        """Raises Broken if this Argo CD could not have fetched it."""
        argocd = self.settings.version
        if chart.is_indexed and not RELEASES[argocd].follows_oci_index:
            cause = lacking(argocd, "helm that can pull one")
            raise Broken(f"the tag of the chart {chart.name} {chart.version} names an OCI index, and {cause}")
        return chart

    def source(self, spec: Manifest) -> "Source":
        reader, revision = self._files_of(spec)
        path = dig_text(spec, "path")
        if reader is None:
            return Source(self, spec, None, "", revision)
        if spec.get("chart") and not spec["repoURL"].startswith("oci://"):
            path = ""
        if path.startswith("/"):
            raise Broken(f"the path {path} is absolute; it must count from the repository's root")
        normal = join("", path)
        folder = reader.locate(normal)
        if not reader.snapshot.is_folder(folder):
            if reader.submodule_of(folder):
                return Source(self, spec, reader, folder, revision)
            reader.take(folder)
            raise Broken(f"the path {path} {'is not a folder' if reader.is_file(folder) else 'does not exist'}")
        reader.listed.add(folder)
        spec = with_override_files(spec, reader, folder, self.instance_name)
        return Source(self, spec, reader, folder, revision, is_link=folder != normal and _is_link(reader, normal))

    def _files_of(self, spec: Manifest) -> tuple[Reader | None, str]:
        url, revision = spec["repoURL"], dig_text(spec, "targetRevision")
        is_artifact = url.startswith("oci://")
        if is_artifact and not self.settings.version.has(Feature.OCI_SOURCES):
            raise Broken(f"cannot read {url}: {lacking(self.settings.version, 'oci:// sources')}")
        if not is_artifact and not spec.get("chart"):
            return self.checkout(url, among_tags(dig_text(spec, "tagPrefix"), revision))
        if not is_artifact and not revision:
            raise Broken(f"the chart {spec['chart']} has no targetRevision")
        if not self.remotes:
            self.ours.opaque = True
            return None, ""
        if is_artifact:
            checkout = self.remotes.artifact(url, revision)
        else:
            chart = self.pullable(self.remotes.chart(self._chart_repository(url), spec["chart"], revision))
            checkout = Checkout(chart.snapshot, chart.version, chart.private)
        return self._reader(checkout, ours=False), checkout.revision

    def _chart_repository(self, url: str) -> str:
        is_oci = any(each.get("url") == url and each.get("enableOCI") == "true" for each in self.settings.repositories)
        return url.rpartition("://")[2] if is_oci else url

    def _reader(self, checkout: Checkout, *, ours: bool) -> Reader:
        reader = self.ours
        if self.remotes:
            reader = Reader(checkout.snapshot, self.memo, ours=ours, fetching=True, private=checkout.private)
        if link := reader.snapshot.escaping_symlink:
            reader.found[link] = "escapes"
            self.fail(reader.fault(link, "Argo CD refuses a repository with a link that points outside it"))
        return reader

    def _check_refs(self) -> None:
        names = [spec["ref"] for spec in self.app.sources if spec.get("ref")]
        for name in names:
            if not _REF_NAME.fullmatch(name):
                raise Broken(f"the ref {name!r} may hold only letters, digits, _ and -")
            if names.count(name) > 1:
                raise Broken(f"two sources have the ref {name}")


def _is_link(reader: Reader, path: str) -> bool:
    parent, _, name = path.rpartition("/")
    entry = reader.snapshot.entry(child(reader.locate(parent), name))
    return entry is not None and entry.mode is Mode.SYMLINK


@dataclass(slots=True)
class Source:
    """In a listing, a source from elsewhere has no `reader`, and `folder` may be in a submodule that is not there."""

    scope: Scope
    spec: Manifest
    reader: Reader | None
    folder: str
    revision: str
    is_link: bool = False  # Argo CD finds no file in such a path, though a tool that the app names runs in it.

    @property
    def files(self) -> Reader:
        assert self.reader is not None
        return self.reader

    @property
    def has_files(self) -> bool:
        return self.reader is not None and self.reader.snapshot.is_folder(self.folder)

    def section(self, tool: str) -> Manifest:
        return self.spec.get(tool) or {}

    def variables(self) -> dict[str, str]:
        app = self.scope.app
        variables = {
            "ARGOCD_APP_NAME": self.scope.instance_name,
            "ARGOCD_APP_NAMESPACE": app.destination.namespace,
            "ARGOCD_APP_PROJECT_NAME": app.project,
            "ARGOCD_APP_REVISION": self.revision,
            "ARGOCD_APP_REVISION_SHORT": self.revision[:7],
            "ARGOCD_APP_REVISION_SHORT_8": self.revision[:8],
            "ARGOCD_APP_SOURCE_REPO_URL": self.spec["repoURL"],
            "ARGOCD_APP_SOURCE_PATH": dig_text(self.spec, "path"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION": dig_text(self.spec, "targetRevision"),
        }
        if not self.scope.settings.version.has(Feature.PROJECT_VARIABLE):
            del variables["ARGOCD_APP_PROJECT_NAME"]
        return variables

    def expand(self, text: str) -> str:
        return expand(text, self.variables()) if "$" in text else text


def expand(text: str, variables: Mapping[str, str]) -> str:
    """Argo CD's substitution of build variables, which is Go's `os.Expand` with `$$` for a dollar sign."""

    def value(reference: re.Match[str]) -> str:
        name = reference[1] or reference[2] or ""
        return "$" if name == "$" else variables.get(name, "")

    return _REFERENCE.sub(value, text)
