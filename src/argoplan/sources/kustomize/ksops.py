"""What a ksops generator would make, with a stand-in for each encrypted value."""

import base64
import posixpath
from collections.abc import Callable
from typing import Any

from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text
from argoplan.sources.encrypted import STAND_IN, documents_with_stand_ins

_BEHAVIOR = "kustomize.config.k8s.io/behavior"
_NEEDS_HASH = "kustomize.config.k8s.io/needs-hash"
_ENCODED_STAND_IN = base64.b64encode(STAND_IN.encode()).decode()


def is_ksops(config: Any) -> bool:
    return dig_text(config, "kind") == "ksops" and dig_text(config, "apiVersion").startswith("viaduct.ai/")


def generated(config: Manifest, read: Callable[[str], bytes]) -> list[Manifest]:
    """A document that does not show even its kind and name is left out."""
    documents = [each for path in _texts(config, "files") for each in documents_with_stand_ins(read(path))]
    documents += [_secret_from(item, read) for item in dig_list(config, "secretFrom")]
    return [
        _with_encoded_data(document)
        for document in documents
        if {dig_text(document, "kind"), dig_text(document, "metadata", "name")}.isdisjoint(("", STAND_IN))
    ]


def as_entry(manifest: Manifest) -> tuple[str, Manifest]:
    """A kustomization's field, and its item. Only a generator can merge into a namesake or add a hash to the name."""
    metadata = manifest["metadata"]
    annotations = dict(dig_map(metadata, "annotations"))
    behavior, needs_hash = annotations.pop(_BEHAVIOR, None), annotations.pop(_NEEDS_HASH, None)
    if manifest["kind"] not in ("Secret", "ConfigMap") or (behavior is None and needs_hash is None):
        return "resources", manifest
    options = {
        "disableNameSuffixHash": str(needs_hash).lower() != "true",
        "annotations": annotations,
        "labels": dig_map(metadata, "labels"),
    }
    generator = {
        "name": metadata["name"],
        "namespace": dig_text(metadata, "namespace"),
        "behavior": behavior or "create",
        "options": options,
    }
    if manifest["kind"] == "ConfigMap":
        # Kustomize takes one pair of quotes off a literal.
        data = dig_map(manifest, "data") | dig_map(manifest, "binaryData")
        return "configMapGenerator", generator | {"literals": [f'{key}="{value}"' for key, value in data.items()]}
    literals = [f"{key}={STAND_IN}" for key in dig_map(manifest, "data") | dig_map(manifest, "stringData")]
    return "secretGenerator", generator | {"type": dig_text(manifest, "type"), "literals": literals}


def _secret_from(item: Any, read: Callable[[str], bytes]) -> Manifest:
    keys = []
    for entry in (*_texts(item, "files"), *_texts(item, "binaryFiles")):
        key, _, path = entry.rpartition("=")
        read(path)
        keys.append(key or posixpath.basename(path))
    for path in _texts(item, "envs"):
        lines = read(path).decode(errors="replace").splitlines()
        keys += [line.partition("=")[0] for line in lines if "=" in line and not line.startswith(("#", "sops_"))]
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": dig_map(item, "metadata")}
    kind = {"type": dig_text(item, "type")} if dig_text(item, "type") else {}
    return secret | kind | {"stringData": dict.fromkeys(keys, STAND_IN)}


def _with_encoded_data(manifest: Manifest) -> Manifest:
    if manifest["kind"] != "Secret" or not (data := dig_map(manifest, "data")):
        return manifest
    return manifest | {"data": {key: _ENCODED_STAND_IN if value == STAND_IN else value for key, value in data.items()}}


def _texts(value: Any, key: str) -> list[str]:
    return [item for item in dig_list(value, key) if isinstance(item, str)]
