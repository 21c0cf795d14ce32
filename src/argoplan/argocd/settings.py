"""What one Argo CD installation knows besides its apps: its settings, clusters, projects and plugins."""

import hashlib
from collections.abc import Mapping
from functools import cached_property

from msgspec import Struct, field
from msgspec.structs import replace

from argoplan.argocd.apps import Destination
from argoplan.argocd.projects import Project
from argoplan.argocd.versions import DEFAULT, Feature, Version
from argoplan.manifests.values import Manifest


class Cluster(Struct, frozen=True):
    name: str
    server: str
    labels: Mapping[str, str] = field(default_factory=dict)
    annotations: Mapping[str, str] = field(default_factory=dict)
    project: str = ""
    kube_version: str | None = None
    api_versions: tuple[str, ...] = ()  # Served besides the built-in ones, as GROUP/VERSION or GROUP/VERSION/KIND.
    has_secret: bool = True  # False for Argo CD's own cluster while no Secret declares it: no selector sees it.


IN_CLUSTER = Cluster("in-cluster", "https://kubernetes.default.svc")


class ClusterSecret(Struct, frozen=True):
    """A cluster's Secret, as far as git shows it. The cluster's server is empty if we cannot tell which one it is."""

    name: str
    cluster: Cluster


class CustomKind(Struct, frozen=True):
    """What a CustomResourceDefinition defines. `versions` are the served ones."""

    group: str
    kind: str
    namespaced: bool
    versions: tuple[str, ...]


class Controllers(Struct, frozen=True):
    """The entries of argocd-cmd-params-cm that bear on what a merge does."""

    set_policy: str  # Empty if the ApplicationSet controller has no --policy.
    sets_may_override: bool
    server_side_diff: bool


class ArgoSettings(Struct, frozen=True, dict=True):
    namespace: str = "argocd"
    config: Mapping[str, str] = field(default_factory=dict)  # The data of argocd-cm.
    params: Mapping[str, str] = field(default_factory=dict)  # The data of argocd-cmd-params-cm.
    clusters: tuple[Cluster, ...] = ()  # Those declared, by Secret or inventory; IN_CLUSTER exists without that.
    cluster_secrets: tuple[ClusterSecret, ...] = ()
    clusters_complete: bool = False  # There is an inventory, or the world is closed.
    closed_world: bool = False
    projects: Mapping[str, Project] = field(default_factory=dict)  # `default` exists without one.
    plugins: tuple[Manifest, ...] = ()  # ConfigManagementPlugins.
    repositories: tuple[Mapping[str, str], ...] = ()  # The data of repository Secrets, less their credentials.
    custom_kinds: tuple[CustomKind, ...] = ()
    kube_version: str | None = None  # For clusters that state none. None: the newest whose API list we ship.
    version: Version = DEFAULT  # Argo CD's own.
    possible_versions: tuple[Version, ...] = ()  # If there are several, it is not sure which of them runs.

    def read_by(self, version: Version) -> "ArgoSettings":
        projects = {name: project.read_by(version) for name, project in self.projects.items()}
        return replace(self, version=version, projects=projects)

    def cluster_of(self, destination: Destination) -> Cluster | None:
        """None for a cluster that nothing declares."""
        if destination.server:
            return self._by_server.get(destination.server.rstrip("/"))
        return self._by_name.get(destination.name)

    def cluster_name(self, destination: Destination) -> str:
        """One name for each cluster, however a destination spells it."""
        cluster = self.cluster_of(destination)
        return cluster.name if cluster else destination.name or destination.server.rstrip("/")

    def project(self, name: str) -> Project | None:
        """As Argo CD enforces it: with its global projects, and the clusters and repositories scoped to it."""
        if name not in self._enforced and name in self.projects:
            self._enforced[name] = self._enforce(name, self.projects[name])
        return self._enforced.get(name)

    def _enforce(self, name: str, project: Project) -> Project:
        rules, windows = project.rules, project.windows
        urls = (each.get("url", "") for each in self.repositories if each.get("project") == name)
        places = (Destination(cluster.server, "", "*") for cluster in self.clusters if cluster.project == name)
        rules = replace(rules, sources=(*rules.sources, *urls), destinations=(*rules.destinations, *places))
        for other in project.global_projects(self.config.get("globalProjects", "")):
            if other != name and (found := self.projects.get(other)):
                rules, windows = rules.inheriting(found.rules), windows + found.windows
            elif other != name and not self.closed_world:
                rules = rules.widest()  # Nothing declares it, so it may permit anything.
        return replace(project, rules=rules, windows=windows)

    @cached_property
    def _enforced(self) -> dict[str, Project]:
        return {}

    @property
    def tracking_method(self) -> str:
        """Empty where nothing is stated, and the default is the annotation."""
        default = "" if self.version.has(Feature.ANNOTATION_TRACKING) else "label"
        return self.config.get("application.resourceTrackingMethod") or default

    @property
    def tracking(self) -> tuple[bool, str]:
        """Whether the annotation is used, and the label's key if a label is."""
        method = self.tracking_method
        if method not in ("label", "annotation+label"):
            return True, ""
        return method != "label", self.instance_label

    @property
    def instance_label(self) -> str:
        return self.config.get("application.instanceLabelKey") or "app.kubernetes.io/instance"

    @cached_property
    def controllers(self) -> Controllers:
        policy = self.params.get("applicationsetcontroller.policy", "")
        override = self.params.get("applicationsetcontroller.enable.policy.override", "").lower()
        return Controllers(
            set_policy=policy,
            sets_may_override={"true": True, "false": False}.get(override, not policy),
            server_side_diff=self.params.get("controller.diff.server.side", "").lower() == "true",
        )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two settings exactly when they are alike, so it serves as a memo's key."""
        return hashlib.sha256(ascii(self).encode()).hexdigest()

    @cached_property
    def _by_server(self) -> dict[str, Cluster]:
        return {cluster.server.rstrip("/"): cluster for cluster in (IN_CLUSTER, *self.clusters)}

    @cached_property
    def _by_name(self) -> dict[str, Cluster]:
        local = self._by_server[IN_CLUSTER.server]
        return {IN_CLUSTER.name: local} | {cluster.name: cluster for cluster in self.clusters}
