"""What makes two manifests the same resource."""

import re
from typing import Any, NamedTuple

from msgspec import Struct

from argoplan.manifests.values import Manifest, dig_text

ARGO_GROUP = "argoproj.io"
# What Kubernetes takes as the name of most kinds.
SUBDOMAIN = re.compile(r"(?=.{1,253}\Z)[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*")


class ResourceKey(NamedTuple):
    """The version is left out, as in Argo CD. `namespace` is the effective one, and empty for cluster-scoped kinds."""

    group: str
    kind: str
    namespace: str
    name: str

    @property
    def is_crd(self) -> bool:
        return self.kind == "CustomResourceDefinition" and self.group == "apiextensions.k8s.io"

    @property
    def is_namespace(self) -> bool:
        return self.kind == "Namespace" and not self.group

    @property
    def title(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"


class Resource(Struct, frozen=True):
    """A manifest as it was rendered: its own `metadata.namespace` may be absent, so ask `key`. Never mutate it."""

    key: ResourceKey
    manifest: Manifest
    file: str | None = None
    line: int | None = None

    @property
    def annotations(self) -> dict[str, Any]:
        metadata = self.manifest.get("metadata")
        found = metadata.get("annotations") if isinstance(metadata, dict) else None
        return found if isinstance(found, dict) else {}

    @property
    def is_hook(self) -> bool:
        annotations = self.annotations
        if "argocd.argoproj.io/hook" in annotations:
            return str(annotations["argocd.argoproj.io/hook"]).strip() != "Skip"
        return bool(annotations.get("helm.sh/hook", "crd-install") != "crd-install")


def group_of(manifest: Any) -> str:
    return dig_text(manifest, "apiVersion").rpartition("/")[0]


def is_argo(manifest: Any, *kinds: str) -> bool:
    return dig_text(manifest, "kind") in kinds and group_of(manifest) == ARGO_GROUP
