"""One live Argo CD: the clusters that it knows, and its settings as they are and as git would make them."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd.apps import Destination
from argoplan.argocd.projects import Project
from argoplan.argocd.secrets import cluster_of, secret_type
from argoplan.argocd.settings import IN_CLUSTER, ArgoSettings, Cluster
from argoplan.argocd.versions import Installed
from argoplan.cluster import ownership
from argoplan.cluster.installation import Installation
from argoplan.cluster.server import Destinations, Server
from argoplan.config.options import Config
from argoplan.discovery.settings import CONFIG, PARAMS, SettingsFinder, manifest_name
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.values import Document, Manifest, dig_map, dig_text, texts


class LiveArgo(Struct, frozen=True):
    destinations: Destinations
    installation: Installation
    declared: Sequence[tuple[Cluster, Manifest]]  # Each cluster that has a Secret, with that Secret.

    @classmethod
    def connect(cls, config: Config, likely_namespaces: Sequence[str] = ()) -> "LiveArgo":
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


class LiveFinder(SettingsFinder):
    """Of git, only what a root or an app applies counts here: what a search finds may be for another Argo CD."""

    def __init__(self, config: Config, argo: LiveArgo, installed: Installed) -> None:
        super().__init__(config, installed=installed)
        installation = argo.installation
        self._argo = argo
        self.pruned: set[str] = set()  # The names of the cluster Secrets that their apps no longer hold.
        self.in_git: set[str] = set()  # The names of the clusters that git has been seen to declare.
        self.live = ArgoSettings(
            namespace=installation.namespace,
            config=installation.config,
            params=dict(config.argocd_cmd_params) | installation.params,  # A controller may get them as flags.
            clusters=self._completed([cluster for cluster, _ in argo.declared]),
            clusters_complete=True,
            closed_world=config.closed_world,
            projects={manifest_name(project): Project.parse(project) for project in installation.projects()},
            kube_version=config.kube_version or None,
            possible_versions=installed.possible,
        ).read_by(installed.version)

    def build(self, snapshot: Snapshot, documents: Sequence[Document], namespace: str) -> ArgoSettings:
        found = super().build(snapshot, documents, namespace)
        own = [item.value for item in documents if dig_text(item.value, "metadata", "namespace") in ("", namespace)]
        maps = {manifest_name(item): texts(dig_map(item, "data")) for item in own if item.get("kind") == "ConfigMap"}
        return replace(
            self.live,
            config={**self.live.config, **maps.get(CONFIG, {})},
            params={**self.live.params, **maps.get(PARAMS, {})},
            clusters=self._clusters([item for item in own if secret_type(item) == "cluster"]),
            projects={**self.live.projects, **found.projects},
            plugins=found.plugins,
            repositories=found.repositories,
        )

    def _clusters(self, secrets: Sequence[Manifest]) -> tuple[Cluster, ...]:
        wanted = {manifest_name(secret): cluster for secret in secrets if (cluster := cluster_of(secret))}
        self.in_git.update(cluster.name for cluster in wanted.values())
        clusters = []
        for cluster, secret in self._argo.declared:
            if new := wanted.pop(manifest_name(secret), None):
                labels, annotations = (_unapplied(secret, field) for field in ("labels", "annotations"))
                clusters.append(
                    replace(new, labels={**labels, **new.labels}, annotations={**annotations, **new.annotations})
                )
            elif manifest_name(secret) not in self.pruned:
                clusters.append(cluster)
        return self._completed([*clusters, *wanted.values()])

    def _completed(self, clusters: Sequence[Cluster]) -> tuple[Cluster, ...]:
        """The inventory still knows the versions of the clusters that we do not reach."""
        known = {cluster.name: cluster for cluster in self._config.clusters or ()}
        return self._argo.completed(
            [
                replace(cluster, kube_version=entry.kube_version, api_versions=entry.api_versions)
                if (entry := known.get(cluster.name))
                else cluster
                for cluster in clusters
            ]
        )


def _unapplied(secret: Manifest, field: str) -> dict[str, str]:
    """The labels or annotations that an apply leaves alone, because no earlier one set them."""
    applied = ownership.applied_fields(secret, ownership.APPLIERS) or ownership.last_applied(secret)
    entries = texts(dig_map(secret, "metadata", field))
    return {key: value for key, value in entries.items() if key not in dig_map(applied, "metadata", field)}
