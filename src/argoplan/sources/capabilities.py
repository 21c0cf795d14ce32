"""What Argo CD tells a tool about the destination cluster."""

import re
from typing import NamedTuple

from argoplan.argocd.versions import Feature
from argoplan.errors import Broken
from argoplan.manifests.kinds import NEWEST_VERSION, api_versions
from argoplan.manifests.values import Manifest, digest
from argoplan.sources.scope import Scope

_NUMBERS = re.compile(r"\s*v?(\d+(?:\.\d+)+)")
_APIS_IN_ARGUMENT = 500


class Capabilities(NamedTuple):
    kube_version: str
    built_in: tuple[str, ...]
    built_in_digest: str
    added: tuple[str, ...]  # By CRDs, and by the cluster's entry in the inventory.
    added_digest: str
    is_complete: bool = False  # The cluster is known to serve nothing else.

    def apis(self, *, with_added: bool = True) -> list[str]:
        return sorted({*self.built_in, *self.added}) if with_added and self.added else list(self.built_in)


def capabilities(scope: Scope, section: Manifest) -> Capabilities:
    """The cluster's, unless the `helm` or `kustomize` section of the source gives its own."""
    settings = scope.settings
    cluster = settings.cluster_of(scope.app.destination)
    version = (cluster and cluster.kube_version) or settings.kube_version or NEWEST_VERSION
    if not settings.version.has(Feature.KUBE_PATCH_VERSION):
        version = ".".join(_numbers(version).split(".")[:2])
    extra = cluster.api_versions if cluster else ()
    key = (capabilities, settings.fingerprint, version, extra)
    found = scope.memo.get(key, lambda: _of_cluster(scope, version, extra))
    if extra or settings.closed_world:
        found = found._replace(is_complete=True, added_digest=f"only {found.added_digest}")
    if own_version := section.get("kubeVersion"):
        found = found._replace(kube_version=_numbers(own_version))
    if own_apis := section.get("apiVersions"):
        found = Capabilities(found.kube_version, tuple(own_apis), "", (), "", is_complete=True)
    return found


def api_arguments(flag: str, apis: list[str]) -> list[str]:
    """Few arguments start a tool sooner, but the system bounds the length of each."""
    return [
        f"{flag}={','.join(apis[start : start + _APIS_IN_ARGUMENT])}"
        for start in range(0, len(apis), _APIS_IN_ARGUMENT)
    ]


def _of_cluster(scope: Scope, version: str, extra: tuple[str, ...]) -> Capabilities:
    added = set(extra) | {api.rpartition("/")[0] for api in extra if api.count("/") == 2}
    for custom in scope.settings.custom_kinds:
        for served in custom.versions:
            added |= {f"{custom.group}/{served}", f"{custom.group}/{served}/{custom.kind}"}
    built_in, ordered = api_versions(version), tuple(sorted(added))
    return Capabilities(_numbers(version), built_in, digest(built_in), ordered, digest(ordered))


def _numbers(version: str) -> str:
    numbers = _NUMBERS.match(version)
    if not numbers:
        raise Broken(f"{version!r} is not a Kubernetes version, such as 1.34 or 1.34.3")
    return numbers[1]
