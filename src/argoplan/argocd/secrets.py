"""Reading the Secrets by which Argo CD declares clusters and repositories."""

import base64
from contextlib import suppress

from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.settings import Cluster
from argoplan.manifests.values import Manifest, dig_map, dig_text, texts


def secret_type(manifest: Manifest) -> str:
    return dig_text(manifest, "metadata", "labels", SECRET_TYPE) if manifest.get("kind") == "Secret" else ""


def secret_entry(secret: Manifest, key: str) -> str:
    if key in dig_map(secret, "stringData"):
        return dig_text(secret, "stringData", key)
    with suppress(ValueError):
        return base64.b64decode("".join(dig_text(secret, "data", key).split()), validate=True).decode()
    return ""


_REPOSITORY_KEYS = ("url", "name", "type", "project", "enableOCI", "enableLfs", "insecure", "insecureOCIForceHttp")


def cluster_of(secret: Manifest) -> Cluster | None:
    """None if its address is missing, or still encrypted."""
    server = secret_entry(secret, "server")
    if not server or server.startswith("ENC["):
        return None
    return Cluster(
        name=secret_entry(secret, "name"),
        server=server,
        labels=texts(dig_map(secret, "metadata", "labels")),
        annotations=texts(dig_map(secret, "metadata", "annotations")),
        project=secret_entry(secret, "project"),
    )


def repository_of(secret: Manifest) -> dict[str, str]:
    return {key: value for key in _REPOSITORY_KEYS if (value := secret_entry(secret, key))}
