"""The Secrets that declare clusters and repositories. Their credentials are never read."""

import base64
from contextlib import suppress

from argoplan.manifests.values import Manifest, dig_map, dig_text
from argoplan.model.metadata import SECRET_TYPE
from argoplan.model.settings import Cluster
from argoplan.state.settings.declared import texts

_REPOSITORY_KEYS = ("url", "name", "type", "project", "enableOCI", "enableLfs", "insecure", "insecureOCIForceHttp")


def secret_type(manifest: Manifest) -> str:
    return dig_text(manifest, "metadata", "labels", SECRET_TYPE) if manifest.get("kind") == "Secret" else ""


def cluster_of(secret: Manifest) -> Cluster | None:
    """None if its address is missing, or still encrypted."""
    server = _entry(secret, "server")
    if not server or server.startswith("ENC["):
        return None
    return Cluster(
        name=_entry(secret, "name"),
        server=server,
        labels=texts(dig_map(secret, "metadata", "labels")),
        annotations=texts(dig_map(secret, "metadata", "annotations")),
        project=_entry(secret, "project"),
    )


def repository_of(secret: Manifest) -> dict[str, str]:
    return {key: value for key in _REPOSITORY_KEYS if (value := _entry(secret, key))}


def _entry(secret: Manifest, key: str) -> str:
    if key in dig_map(secret, "stringData"):
        return dig_text(secret, "stringData", key)
    with suppress(ValueError):
        return base64.b64decode("".join(dig_text(secret, "data", key).split()), validate=True).decode()
    return ""
