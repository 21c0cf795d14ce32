"""What a Secret holds, and which other manifests hold a Secret's data by a slip."""

import base64
import re
from collections.abc import Collection, Iterator
from typing import Any

from argoplan.argocd.metadata import LAST_APPLIED, SECRET_TYPE
from argoplan.manifests.values import Manifest, dig, dig_map
from argoplan.plan.redaction.words import is_credential, suspicion

DATA_FIELDS = ("data", "stringData")

_PUBLIC_FIELDS = frozenset({"apiVersion", "kind", "metadata", "type", "immutable"})
_PUBLIC_METADATA = frozenset(
    {"name", "generateName", "namespace", "finalizers", "ownerReferences", "uid", "creationTimestamp"}
)
# In Argo CD's own cluster and repository Secrets, these say what every Application spells out in clear.
_ADDRESS_KEYS = frozenset(
    {"name", "server", "url", "type", "project", "namespaces", "clusterResources", "shard", "enableOCI", "insecure"}
)
# A copy of the manifest, as tools keep it: in clear, or encoded and perhaps compressed.
_PACKED = re.compile(r"""\b(?:data|stringData)\\?["']?\s*:|^(?![0-9a-f]+$)[A-Za-z0-9+/\n]{40,}=*$""")


def secret_data(manifest: Manifest) -> dict[str, Any]:
    """A Secret's values in clear, as the API server merges them. What is not base64 stays apart, in a list."""
    values: dict[str, Any] = {}
    for field in ("data", "stringData"):
        given = manifest.get(field)
        if not isinstance(given, dict):
            values |= {field: [given]} if given else {}
            continue
        for key, value in given.items():
            text = "" if value is None else value
            clear = decode_base64(text) if field == "data" and isinstance(text, str) else text
            values[key] = clear if isinstance(clear, str) else [value]
    return values


def decode_base64(text: str) -> str | None:
    try:
        data = base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True)
    except ValueError:
        return None
    return data.decode(errors="surrogateescape")


def has_secret_data(value: Manifest) -> bool:
    """True as well inside another resource or Helm values, and for what swallowed a Secret for want of a `---`."""
    kind = value.get("kind")
    if kind is None:
        return False
    has_stray_data = "data" in value and "metadata" in value and kind != "ConfigMap"
    return kind == "Secret" or "stringData" in value or has_stray_data


def address_keys(secret: Manifest) -> Collection[str]:
    """The keys of its data that are no secret."""
    return _ADDRESS_KEYS if dig(secret, "metadata", "labels", SECRET_TYPE) else ()


def stray_paths(secret: Manifest, masked_annotations: Collection[str]) -> Iterator[tuple[str, ...]]:
    """Where it may have values outside its data: by a slip in the indentation or in a name, or in an annotation."""
    if secret.get("kind") != "Secret" or secret.get("apiVersion") != "v1" or "metadata" not in secret:
        return  # A mere reference.
    yield from ((field,) for field in secret if field not in _PUBLIC_FIELDS and field not in DATA_FIELDS)
    for field, entries in dig_map(secret, "metadata").items():
        if field in ("labels", "annotations") and isinstance(entries, dict):
            masked = masked_annotations if field == "annotations" else ()
            yield from (("metadata", field, key) for key in entries if key in masked or _is_stray(key, entries[key]))
        elif field not in _PUBLIC_METADATA:
            yield "metadata", field


def _is_stray(key: str, value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, dict | list)
    return key == LAST_APPLIED or bool(_PACKED.search(value)) or is_credential(value, suspicion(key))
