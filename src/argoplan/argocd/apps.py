"""Applications and ApplicationSets: their manifests, read through names that say what the fields mean."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from argoplan.argocd.metadata import COMPARE_OPTIONS
from argoplan.argocd.schema import effective_app_spec
from argoplan.argocd.sync_options import SyncOptions, SyncPolicy, comma_separated
from argoplan.argocd.versions import NEWEST, Version
from argoplan.lazy import cached_property
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text, sorted_json

APP_KINDS = ("Application", "ApplicationSet")
RESOURCES_FINALIZER = "resources-finalizer.argocd.argoproj.io"
TOOL_SECTIONS = ("helm", "kustomize", "directory", "plugin")  # Of a source.

_CASCADING = (RESOURCES_FINALIZER, f"{RESOURCES_FINALIZER}/background", f"{RESOURCES_FINALIZER}/foreground")
_SELF_CLEARING = (
    *_CASCADING,
    "foregroundDeletion",
    *(f"{when}-delete-finalizer.argocd.argoproj.io{stage}" for when in ("pre", "post") for stage in ("", "/cleanup")),
)


def instance_name(name: str, namespace: str, argocd_namespace: str) -> str:
    """What an app is called in its tracking marks and in its tools' environment."""
    return name if namespace in ("", argocd_namespace) else f"{namespace}_{name}"


class Destination(NamedTuple):
    server: str
    name: str
    namespace: str

    @classmethod
    def parse(cls, written: Any) -> "Destination":
        return cls(dig_text(written, "server"), dig_text(written, "name"), dig_text(written, "namespace"))


@dataclass(frozen=True, eq=False)
class ArgoObject:
    """`namespace` is the effective one: the manifest may leave it out. Never mutate `manifest`."""

    manifest: Manifest
    namespace: str
    version: Version = NEWEST  # Of the Argo CD that reads it.

    @cached_property
    def name(self) -> str:
        return dig_text(self.manifest, "metadata", "name")

    @cached_property
    def spec(self) -> Manifest:
        return dig_map(self.manifest, "spec")

    @cached_property
    def content(self) -> str:
        """Equal for two objects exactly when they are written alike, so it serves as a memo's key."""
        return f"{self.namespace} {sorted_json(self.manifest).decode()}"

    def is_written_like(self, other: "ArgoObject") -> bool:
        return self is other or self.content == other.content

    @property
    def labels(self) -> dict[str, Any]:
        return dig_map(self.manifest, "metadata", "labels")

    @property
    def annotations(self) -> dict[str, Any]:
        return dig_map(self.manifest, "metadata", "annotations")

    @property
    def finalizers(self) -> list[Any]:
        return dig_list(self.manifest, "metadata", "finalizers")

    @cached_property
    def cascades(self) -> bool:
        return any(finalizer in _CASCADING for finalizer in self.finalizers)

    @property
    def has_foreign_finalizer(self) -> bool:
        return any(finalizer not in _SELF_CLEARING for finalizer in self.finalizers)


class Application(ArgoObject):
    @cached_property
    def spec(self) -> Manifest:
        """As far as its Argo CD acts on it."""
        return effective_app_spec(dig_map(self.manifest, "spec"), self.version)

    def read_by(self, version: Version) -> "Application":
        """One object for each reading, since memos go by identity."""
        if version not in self._readings:
            spec = effective_app_spec(dig_map(self.manifest, "spec"), version)
            is_same = spec is self.spec or spec == self.spec
            self._readings.setdefault(version, None if is_same else Application(self.manifest, self.namespace, version))
        return self._readings[version] or self

    @cached_property
    def _readings(self) -> "dict[Version, Application | None]":
        return {}

    @cached_property
    def project(self) -> str:
        return dig_text(self.spec, "project") or "default"

    @cached_property
    def destination(self) -> Destination:
        return Destination.parse(self.spec.get("destination"))

    @cached_property
    def sources(self) -> list[Manifest]:
        """`sources` hides `source`; of a hydrator, the dry source is the one that a pull request edits."""
        if several := dig_list(self.spec, "sources"):
            return [source for source in several if isinstance(source, dict)]
        single = dig_map(self.spec, "sourceHydrator", "drySource") or dig_map(self.spec, "source")
        return [single] if single else []

    @cached_property
    def sync_policy(self) -> SyncPolicy:
        return SyncPolicy.parse(self.spec.get("syncPolicy"))

    @property
    def automated(self) -> bool:
        return self.sync_policy.automated

    @property
    def sync_options(self) -> SyncOptions:
        return self.sync_policy.options

    @property
    def skips_reconcile(self) -> bool:
        return self.annotations.get("argocd.argoproj.io/skip-reconcile") == "true"

    def diffs_on_server(self, by_default: bool) -> bool:
        own = comma_separated(dig_text(self.annotations, COMPARE_OPTIONS))
        return "ServerSideDiff=false" not in own and (by_default or "ServerSideDiff=true" in own)


class ApplicationSet(ArgoObject):
    @property
    def applications_sync(self) -> str:
        return dig_text(self.spec, "syncPolicy", "applicationsSync")

    @property
    def generators(self) -> list[Any]:
        return dig_list(self.spec, "generators")

    @property
    def template(self) -> Manifest:
        return dig_map(self.spec, "template")


def split_secrets_url(text: str) -> tuple[str, bool] | None:
    """The path in a helm-secrets URL, as in `secrets+age-import:///key?values.yaml`, and whether it is optional."""
    scheme, separator, rest = text.partition("://")
    if not separator or scheme.partition("+")[0] != "secrets":
        return None
    if scheme != "secrets":
        rest = rest.partition("?")[2]
    return rest.removeprefix("?").rpartition("!")[2], rest.startswith("?")


def helm_files(source: Manifest) -> list[str]:
    """Its value files and file parameters as they are written, less any helm-secrets scheme."""
    texts = [text for text in dig_list(source, "helm", "valueFiles") if isinstance(text, str)]
    texts += [dig_text(parameter, "path") for parameter in dig_list(source, "helm", "fileParameters")]
    return [secret[0] if (secret := split_secrets_url(text)) else text for text in texts]


class Nested(NamedTuple):
    kind: str
    spec: Manifest
    parents: tuple[str, ...]  # Their kinds.


def generators_in(entry: Any, parents: tuple[str, ...] = ()) -> Iterator[Nested]:
    for kind, spec in entry.items() if isinstance(entry, dict) else ():
        if isinstance(spec, dict):
            yield Nested(kind, spec, parents)
            for child in dig_list(spec, "generators"):
                yield from generators_in(child, (*parents, kind))


def generators_of_kind(appset: ApplicationSet, kind: str) -> list[Manifest]:
    return [each.spec for entry in appset.generators for each in generators_in(entry) if each.kind == kind]
