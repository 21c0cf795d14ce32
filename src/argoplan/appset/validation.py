"""Why Argo CD or Kubernetes refuses one generated Application, while the set's others are created."""

import re
from collections import Counter
from functools import lru_cache
from typing import Self

from msgspec import Struct

from argoplan.argocd.apps import Application
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings
from argoplan.errors import Broken
from argoplan.manifests.identity import SUBDOMAIN
from argoplan.manifests.selectors import is_label_key, is_label_value
from argoplan.manifests.values import Manifest, dig_map, dig_text

_PLACEHOLDER = re.compile(r"[$<{]")
_SHAPE = "with a letter or digit at each end"
_ANNOTATION_BYTES = 256 * 1024

_is_key = lru_cache(maxsize=1024)(is_label_key)


def check_name(manifest: Manifest) -> None:
    """With the labels, of an app that someone wrote. A placeholder passes, since another tool may fill it in."""
    prefix = dig_text(manifest, "metadata", "generateName")
    name = dig_text(manifest, "metadata", "name") or (prefix and f"{prefix}x")
    if not _PLACEHOLDER.search(name) and (fault := metadata_fault({"name": name})):
        raise Broken(fault if name else "it has no name")
    labels = dig_map(manifest, "metadata", "labels").items()
    written = {key: text for key, text in labels if isinstance(text, str) and not _PLACEHOLDER.search(key + text)}
    if fault := _label_fault(written):
        raise Broken(fault)


def metadata_fault(metadata: Manifest) -> str | None:
    if not SUBDOMAIN.fullmatch(metadata.get("name", "")):
        return f"its name must be at most 253 lower-case letters, digits, '-' and '.', {_SHAPE}"
    if fault := _label_fault(metadata.get("labels", {})):
        return fault
    size = 0
    for key, value in metadata.get("annotations", {}).items():
        if not _is_key(key.lower()):
            return f"{key!r} is not a valid annotation key"
        size += len(key) + len(value.encode(errors="replace"))
    if size > _ANNOTATION_BYTES:
        return "its annotations are larger than 256 KiB"
    for finalizer in metadata.get("finalizers", ()):
        if not _is_key(finalizer):
            return f"{finalizer!r} is not a valid finalizer"
    return None


def _label_fault(labels: Manifest) -> str | None:
    for key, value in labels.items():
        if not _is_key(key):
            return f"{key!r} is not a valid label key"
        if not is_label_value(value):
            return f"the label {key} must be at most 63 letters, digits, '-', '_' and '.', {_SHAPE}"
    return None


class Targets(Struct, frozen=True):
    """The projects and clusters that an app may name. Unless `complete`, undeclared ones are presumed to exist."""

    complete: bool
    projects: frozenset[str] = frozenset()
    servers: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    ambiguous_names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, settings: ArgoSettings) -> Self:
        if not settings.closed_world:
            return cls(complete=False)
        servers = {cluster.server.rstrip("/"): cluster.name for cluster in (IN_CLUSTER, *settings.clusters)}
        names = Counter(servers.values())
        if settings.config.get("cluster.inClusterEnabled") == "false":
            del names[servers.pop(IN_CLUSTER.server)]
        else:
            names.setdefault(IN_CLUSTER.name, 1)
        ambiguous = frozenset(name for name, count in names.items() if count > 1)
        return cls(True, frozenset({"default", *settings.projects}), frozenset(servers), frozenset(names), ambiguous)

    def project_fault(self, project: str) -> str | None:
        if not project:
            return "its project is empty"
        return f"the project {project} does not exist" if self.complete and project not in self.projects else None

    def fault(self, app: Application) -> str | None:
        spec = app.manifest["spec"]
        return self.project_fault(spec["project"]) or self._destination_fault(spec["destination"])

    def _destination_fault(self, destination: Manifest) -> str | None:
        server, name = destination.get("server"), destination.get("name")
        if bool(server) == bool(name):
            return f"its destination has {'both a server and' if server else 'neither a server nor'} a name"
        if name in self.ambiguous_names:
            return f"several clusters are named {name}"
        if self.complete and not (server.rstrip("/") in self.servers if server else name in self.names):
            return f"the cluster {server or name} does not exist"
        return None
