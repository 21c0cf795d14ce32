"""One live Argo CD, with the clusters that it knows and the servers that we reach."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.apps import Destination
from argoplan.argocd.secrets import cluster_of
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings, Cluster
from argoplan.cluster.destinations import Destinations
from argoplan.cluster.installation import Installation
from argoplan.cluster.server import Server
from argoplan.config.options import Config
from argoplan.manifests.values import Manifest


class Site(Struct, frozen=True):
    destinations: Destinations
    installation: Installation
    declared: Sequence[tuple[Cluster, Manifest]]  # Each cluster that has a Secret, with that Secret.

    @classmethod
    def connect(cls, config: Config, likely_namespaces: Sequence[str] = ()) -> "Site":
        """Raises RunError."""
        destinations = Destinations(config.kube_context, config.destination_contexts)
        namespaces = [config.argocd_namespace] if config.argocd_namespace else [*likely_namespaces, "argocd"]
        installation = Installation.find(destinations.home, list(dict.fromkeys(namespaces)))
        secrets = installation.cluster_secrets()
        return cls(destinations, installation, [(found, item) for item in secrets if (found := cluster_of(item))])

    def completed(self, clusters: Sequence[Cluster]) -> tuple[Cluster, ...]:
        """With Argo CD's own cluster, and with what each server that we reach says of itself."""
        if not any(cluster.server.rstrip("/") == IN_CLUSTER.server for cluster in clusters):
            clusters = [*clusters, replace(IN_CLUSTER, has_secret=False)]
        return tuple(sorted(map(self._with_versions, clusters), key=lambda cluster: (cluster.name, cluster.server)))

    def server_of(self, destination: Destination, settings: ArgoSettings) -> Server | None:
        """None for a cluster that has no context."""
        cluster = settings.cluster_of(destination) or Cluster(destination.name, destination.server)
        return self.destinations.server_of(cluster.name, cluster.server)

    def _with_versions(self, cluster: Cluster) -> Cluster:
        if server := self.destinations.server_of(cluster.name, cluster.server):
            return replace(cluster, kube_version=server.kube_version, api_versions=server.added_api_versions())
        return cluster
