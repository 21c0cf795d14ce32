"""The fields that the Kubernetes API refuses to change. Only their names are reported: a value may be a secret."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.quantities import amount
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, dig_text

_RBAC = "rbac.authorization.k8s.io"
_VOLUME_SOURCES = ("csi", "hostPath", "local", "nfs", "iscsi", "fc", "awsElasticBlockStore", "gcePersistentDisk")

# Each field with the value that it has when a manifest leaves it out.
_FIELDS: dict[tuple[str, str], dict[str, Any]] = {
    ("", "PersistentVolume"): {"spec.volumeMode": "Filesystem"} | {f"spec.{name}": None for name in _VOLUME_SOURCES},
    ("", "PersistentVolumeClaim"): {
        "spec.accessModes": None,
        "spec.dataSource": None,
        "spec.selector": None,
        "spec.volumeMode": "Filesystem",
    },
    ("", "ResourceQuota"): {"spec.scopes": None},
    ("", "Secret"): {"type": "Opaque"},
    ("apiextensions.k8s.io", "CustomResourceDefinition"): {"spec.names.kind": None, "spec.scope": None},
    ("apps", "DaemonSet"): {"spec.selector": None},
    ("apps", "Deployment"): {"spec.selector": None},
    ("apps", "ReplicaSet"): {"spec.selector": None},
    ("apps", "StatefulSet"): {
        "spec.podManagementPolicy": "OrderedReady",
        "spec.selector": None,
        "spec.serviceName": None,
    },
    ("batch", "Job"): {
        "spec.backoffLimitPerIndex": None,
        "spec.completionMode": "NonIndexed",
        "spec.podFailurePolicy": None,
        "spec.successPolicy": None,
        "spec.template": None,
    },
    ("discovery.k8s.io", "EndpointSlice"): {"addressType": None},
    ("networking.k8s.io", "IngressClass"): {"spec.controller": None},
    ("node.k8s.io", "RuntimeClass"): {"handler": None},
    (_RBAC, "ClusterRoleBinding"): {"roleRef.kind": None, "roleRef.name": None},
    (_RBAC, "RoleBinding"): {"roleRef.kind": None, "roleRef.name": None},
    ("scheduling.k8s.io", "PriorityClass"): {"preemptionPolicy": "PreemptLowerPriority", "value": 0},
    ("storage.k8s.io", "CSIDriver"): {"spec.attachRequired": True, "spec.volumeLifecycleModes": ["Persistent"]},
    ("storage.k8s.io", "StorageClass"): {
        "parameters": None,
        "provisioner": None,
        "reclaimPolicy": "Delete",
        "volumeBindingMode": "Immediate",
    },
    ("storage.k8s.io", "VolumeAttributesClass"): {"driverName": None, "parameters": None},
}
# The cluster fills these in, so one that the base leaves out may well have the head's value already.
_ONCE_SET = {
    ("", "PersistentVolume"): ("spec.nodeAffinity",),
    ("", "PersistentVolumeClaim"): ("spec.storageClassName", "spec.volumeName"),
    ("", "Service"): ("spec.loadBalancerClass",),
}


def changed_fields(key: ResourceKey, live: Manifest, target: Manifest) -> list[str]:
    kind = key.group, key.kind
    fields = [
        path
        for path, default in _FIELDS.get(kind, {}).items()
        if _differs(_field(live, path, default), _field(target, path, default))
    ]
    fields += [
        path
        for path in _ONCE_SET.get(kind, ())
        if _field(live, path) is not None and _differs(_field(live, path), _field(target, path))
    ]
    if kind in _RULES:
        fields += _RULES[kind](live, target)
    return fields


def is_binding(key: ResourceKey) -> bool:
    return key.group == _RBAC and key.kind in ("RoleBinding", "ClusterRoleBinding")


def growth(live: Manifest, target: Manifest) -> Fraction:
    """By how many bytes a claim's request rises."""
    old, new = _size(live), _size(target)
    return Fraction(0) if old is None or new is None else new - old


def _size(claim: Any) -> Fraction | None:
    return amount(dig(claim, "spec", "resources", "requests", "storage"))


def _field(manifest: Manifest, path: str, default: Any = None) -> Any:
    value = dig(manifest, *path.split("."))
    return default if value is None else value


def _differs(old: Any, new: Any) -> bool:
    return bool(_essence(old) != _essence(new))


def _essence(value: Any) -> Any:
    """Without what is null or empty, which the API reads as absent."""
    if isinstance(value, dict):
        return {name: kept for name, item in value.items() if (kept := _essence(item)) is not None} or None
    if isinstance(value, list):
        return [_essence(item) for item in value] or None
    return None if value == "" else value


def _frozen_data(live: Manifest, target: Manifest) -> Iterator[str]:
    if live.get("immutable") is True:
        if target.get("immutable") is not True:
            yield "immutable"
        if _data(live) != _data(target):
            yield "data"


def _data(manifest: Manifest) -> dict[str, Any]:
    written = dig_map(manifest, "stringData").items()
    encoded = {name: b64encode(str(text).encode(errors="replace")).decode() for name, text in written}
    return dig_map(manifest, "data") | dig_map(manifest, "binaryData") | encoded


def _service(live: Manifest, target: Manifest) -> Iterator[str]:
    old, new = (dig_text(service, "spec", "clusterIP") for service in (live, target))
    has_address = all(dig(service, "spec", "type") != "ExternalName" for service in (live, target))
    if has_address and new and old != new and (old or new == "None"):
        yield "spec.clusterIP"
    elif old == "None" and dig(target, "spec", "type") in ("LoadBalancer", "NodePort"):
        yield "spec.clusterIP (which that type needs)"


def _claim(live: Manifest, target: Manifest) -> Iterator[str]:
    if growth(live, target) < 0:
        yield "spec.resources.requests.storage (to a smaller size)"


def _stateful_set(live: Manifest, target: Manifest) -> Iterator[str]:
    if _differs(_claim_templates(live), _claim_templates(target)):
        yield "spec.volumeClaimTemplates"


def _claim_templates(manifest: Manifest) -> list[Any]:
    return [
        [dig(claim, "metadata"), {"volumeMode": "Filesystem"} | dig_map(claim, "spec") | {"resources": _size(claim)}]
        for claim in dig_list(manifest, "spec", "volumeClaimTemplates")
    ]


def _job(live: Manifest, target: Manifest) -> Iterator[str]:
    indexed = dig(target, "spec", "completionMode") == "Indexed"
    if not indexed and _field(live, "spec.completions", 1) != _field(target, "spec.completions", 1):
        yield "spec.completions"


def _pod(live: Manifest, target: Manifest) -> Iterator[str]:
    if _differs(_fixed_pod_spec(live), _fixed_pod_spec(target)):
        yield "spec (other than an image)"


def _fixed_pod_spec(pod: Manifest) -> Manifest:
    free = ("activeDeadlineSeconds", "schedulingGates", "tolerations")
    spec = {name: item for name, item in dig_map(pod, "spec").items() if name not in free}
    for field in ("containers", "initContainers"):
        spec[field] = [dig_map(container) | {"image": None} for container in dig_list(spec, field)]
    return spec


def _definition(live: Manifest, target: Manifest) -> Iterator[str]:
    names = [dig(version, "name") for version in dig_list(target, "spec", "versions")]
    for version in dig_list(live, "spec", "versions"):
        if dig(version, "storage") is True and dig(version, "name") not in names:
            yield "spec.versions (to drop the stored version)"


_RULES: dict[tuple[str, str], Callable[[Manifest, Manifest], Iterator[str]]] = {
    ("", "ConfigMap"): _frozen_data,
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Pod"): _pod,
    ("", "Secret"): _frozen_data,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("apps", "StatefulSet"): _stateful_set,
    ("batch", "Job"): _job,
}
