"""The kinds that a cluster serves before anything is installed in it, apart from Argo CD.

kubernetes_apis.json is written by scripts/list_kubernetes_apis.py, from a real kube-apiserver of each version or from
its published specification.
"""

import json
import os
import re
from functools import cache
from typing import NamedTuple

from argoplan.manifests.identity import ARGO_GROUP


class _Api(NamedTuple):
    api_version: str
    kind: str
    is_namespaced: bool
    is_watchable: bool
    minors: list[int]

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


with open(os.path.join(os.path.dirname(__file__), "kubernetes_apis.json"), "rb") as _file:
    _LISTING = json.load(_file)

NEWEST_VERSION: str = _LISTING["versions"][-1]

_MINORS = [int(version.split(".")[1]) for version in _LISTING["versions"]]
_APIS = [_Api(*row) for row in _LISTING["apis"]] + [
    _Api(f"{ARGO_GROUP}/v1alpha1", kind, True, True, _MINORS)
    for kind in ("Application", "ApplicationSet", "AppProject")
]
_SERVED_IN = {(api.api_version, api.kind): api.minors for api in _APIS}

# These were removed before the oldest version that is listed.
_BUILTIN_IS_NAMESPACED = {
    ("extensions", "DaemonSet"): True,
    ("extensions", "Deployment"): True,
    ("extensions", "Ingress"): True,
    ("extensions", "NetworkPolicy"): True,
    ("extensions", "PodSecurityPolicy"): False,
    ("extensions", "ReplicaSet"): True,
} | {(api.group, api.kind): api.is_namespaced for api in _APIS}

# Widely used, and their definitions usually come from a remote chart that a plan has no other reason to render.
_CLUSTER_SCOPED_CUSTOM_KINDS = {
    "apiextensions.crossplane.io": ("CompositeResourceDefinition", "Composition", "EnvironmentConfig"),
    ARGO_GROUP: ("ClusterAnalysisTemplate", "ClusterWorkflowTemplate"),
    "cert-manager.io": ("ClusterIssuer",),
    "cilium.io": ("CiliumClusterwideNetworkPolicy", "CiliumL2AnnouncementPolicy", "CiliumLoadBalancerIPPool"),
    "external-secrets.io": ("ClusterExternalSecret", "ClusterSecretStore"),
    "gateway.networking.k8s.io": ("GatewayClass",),
    "karpenter.k8s.aws": ("EC2NodeClass",),
    "karpenter.sh": ("NodePool",),
    "keda.sh": ("ClusterTriggerAuthentication",),
    "kyverno.io": ("ClusterCleanupPolicy", "ClusterPolicy"),
    "pkg.crossplane.io": ("Configuration", "DeploymentRuntimeConfig", "Function", "Provider"),
    "snapshot.storage.k8s.io": ("VolumeSnapshotClass", "VolumeSnapshotContent"),
    "templates.gatekeeper.sh": ("ConstraintTemplate",),
    "trust.cert-manager.io": ("Bundle",),
}


@cache
def api_versions(kube_version: str | None) -> tuple[str, ...]:
    """What Argo CD passes to helm: each GROUP/VERSION and GROUP/VERSION/KIND that it can list and watch, sorted."""
    nearest = minor(nearest_version(kube_version))
    apis = [api for api in _APIS if api.is_watchable and nearest in api.minors]
    return tuple(sorted({name for api in apis for name in (api.api_version, f"{api.api_version}/{api.kind}")}))


def nearest_version(kube_version: str | None) -> str:
    """Among those that are listed, as in 1.34.3."""
    wanted = minor(kube_version)
    return str(min(reversed(_LISTING["versions"]), key=lambda version: abs(minor(version) - wanted)))


def is_builtin(group: str, kind: str) -> bool:
    """Whether any version of Kubernetes serves it, or Argo CD itself defines it."""
    return (group, kind) in _BUILTIN_IS_NAMESPACED


def serves(kube_version: str | None, api_version: str, kind: str) -> bool:
    """A version between two listed ones is taken to serve what either does, so as to raise no false alarm."""
    return not _neighbours(kube_version).isdisjoint(_SERVED_IN.get((api_version, kind), ()))


def is_misspelt(api_version: str, kind: str) -> bool:
    """Whether no version serves it, not even one that is older or newer than those listed.

    Alpha and beta versions came and went, and new kinds arrive in the groups that have a dot.
    """
    from difflib import get_close_matches

    if (api_version, kind) in _SERVED_IN or re.search(r"v[0-9]+(?:alpha|beta)[0-9]+$", api_version):
        return False
    known = [name.lower() for _, name in _BUILTIN_IS_NAMESPACED]
    return "." not in api_version or bool(get_close_matches(kind.lower(), known, 1, 0.85))


def is_namespaced(group: str, kind: str) -> bool | None:
    """None for a kind that we do not know."""
    if kind in _CLUSTER_SCOPED_CUSTOM_KINDS.get(group, ()):
        return False
    return _BUILTIN_IS_NAMESPACED.get((group, kind))


@cache
def _neighbours(kube_version: str | None) -> frozenset[int]:
    wanted = minor(kube_version)
    below = max((each for each in _MINORS if each <= wanted), default=_MINORS[0])
    above = min((each for each in _MINORS if each >= wanted), default=_MINORS[-1])
    return frozenset((below, above))


def minor(kube_version: str | None) -> int:
    stated = re.match(r"\s*v?1\.([0-9]{1,4})", kube_version or "")
    return int(stated[1]) if stated else _MINORS[-1]
