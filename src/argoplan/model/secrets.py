"""Reading the Secrets by which Argo CD declares clusters and repositories."""

import base64
from contextlib import suppress

from argoplan.manifests.values import Manifest, dig_map, dig_text
from argoplan.model.metadata import SECRET_TYPE


def secret_type(manifest: Manifest) -> str:
    return dig_text(manifest, "metadata", "labels", SECRET_TYPE) if manifest.get("kind") == "Secret" else ""


def secret_entry(secret: Manifest, key: str) -> str:
    if key in dig_map(secret, "stringData"):
        return dig_text(secret, "stringData", key)
    with suppress(ValueError):
        return base64.b64decode("".join(dig_text(secret, "data", key).split()), validate=True).decode()
    return ""
