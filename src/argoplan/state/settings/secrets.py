"""The Secrets that declare clusters and repositories. Their credentials are never read."""

from argoplan.manifests.values import Manifest, dig_map
from argoplan.model.secrets import secret_entry
from argoplan.model.settings import Cluster
from argoplan.state.settings.declared import texts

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
