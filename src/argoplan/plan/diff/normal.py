"""One spelling for manifests that mean the same to the cluster."""

from argoplan.manifests.identity import group_of
from argoplan.manifests.values import Manifest
from argoplan.plan.secrets import secret_data

_SAME_AS_ABSENT = ("annotations", "creationTimestamp", "finalizers", "labels")


def normalised(manifest: Manifest) -> Manifest:
    """Without the namespace, which is part of a resource's key. A Secret's `data` is in clear."""
    result = dict(manifest)
    metadata = manifest.get("metadata")
    if isinstance(metadata, dict):
        result["metadata"] = {
            key: value
            for key, value in metadata.items()
            if key != "namespace" and (value or key not in _SAME_AS_ABSENT)
        }
    kind = manifest.get("kind")
    if kind == "Secret" and not group_of(manifest):
        result.pop("stringData", None)
        result |= {"data": secret_data(manifest), "type": manifest.get("type") or "Opaque"}
    if kind in ("ConfigMap", "Secret") and result.get("data") in (None, {}):
        result.pop("data", None)
    return result


def in_namespace(manifest: Manifest, namespace: str) -> Manifest:
    metadata = manifest.get("metadata")
    return manifest | {"metadata": metadata | {"namespace": namespace}} if isinstance(metadata, dict) else manifest
