"""Puts one installation's settings together: from a search, then what it renders, then argoplan's own settings."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from argoplan.argocd.apps import Application
from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.secrets import cluster_of, repository_of, secret_type
from argoplan.argocd.settings import ArgoSettings, Cluster, CustomKind
from argoplan.config.options import Config
from argoplan.discovery.settings.declared import CONFIG, PARAMS, PLUGIN_KIND, Declared, plugin_name
from argoplan.discovery.settings.kinds import custom_kinds
from argoplan.discovery.settings.search import search_settings
from argoplan.discovery.survey import survey
from argoplan.git.snapshot import Snapshot
from argoplan.manifests.identity import is_argo
from argoplan.manifests.values import Document, Manifest, dig_map, dig_text


def is_setting(manifest: Any) -> bool:
    """Whether it can hold Argo CD's settings, clusters, projects, repositories or plugins."""
    kind = dig_text(manifest, "kind")
    if kind == "ConfigMap":
        return _name(manifest) in (CONFIG, PARAMS) or any(
            isinstance(text, str) and PLUGIN_KIND in text for text in dig_map(manifest, "data").values()
        )
    if kind == "Application":
        return any(source.get("chart") == "argo-cd" for source in Application(manifest, "").sources)
    if kind == "Secret":
        return bool(secret_type(manifest))
    return kind == PLUGIN_KIND or is_argo(manifest, "AppProject", "ArgoCD")


class SettingsFinder:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._searched: dict[str, tuple[Declared, tuple[CustomKind, ...]]] = {}

    def build(self, snapshot: Snapshot, documents: Sequence[Document], namespace: str) -> ArgoSettings:
        """`documents` are what one group's roots declare and its apps render, of those that pass `is_setting`."""
        config = self._config
        searched, kinds = self._search(snapshot)
        manifests = [document.value for document in documents]
        declared = _combined(searched, manifests)
        # Argo CD sees projects and Secrets in its own namespace only.
        own = [manifest for manifest in manifests if dig_text(manifest, "metadata", "namespace") in ("", namespace)]
        plugins = declared.plugins | {plugin_name(plugin): plugin for plugin in config.plugin_definitions}
        repositories = (repository_of(secret) for secret in own if secret_type(secret) == "repository")
        return ArgoSettings(
            namespace=namespace,
            config=declared.maps[CONFIG] | dict(config.argocd_cm),
            params=declared.maps[PARAMS] | dict(config.argocd_cmd_params),
            clusters=_clusters(own, config.clusters or ()),
            clusters_complete=config.clusters is not None or config.closed_world,
            closed_world=config.closed_world,
            projects={_name(manifest): manifest for manifest in own if is_argo(manifest, "AppProject")},
            plugins=tuple(plugins[name] for name in sorted(plugins)),
            repositories=tuple(sorted(repositories, key=lambda entries: sorted(entries.items()))),
            custom_kinds=kinds,
            kube_version=config.kube_version or None,
        )

    def _search(self, snapshot: Snapshot) -> tuple[Declared, tuple[CustomKind, ...]]:
        if snapshot.id not in self._searched:
            searched = Declared()
            for declared in search_settings(survey(snapshot)).values():
                searched.update(declared)
            self._searched[snapshot.id] = searched, custom_kinds(survey(snapshot))
        return self._searched[snapshot.id]


def _name(manifest: Any) -> str:
    return dig_text(manifest, "metadata", "name")


def _combined(searched: Declared, manifests: Sequence[Manifest]) -> Declared:
    """A ConfigMap that is applied is the whole of it, so nothing found elsewhere is added to it."""
    declared = Declared()
    declared.update(searched)
    config_maps = [manifest for manifest in manifests if manifest.get("kind") == "ConfigMap"]
    declared.maps |= {name: {} for name in map(_name, config_maps) if name in declared.maps}
    declared.read([manifest for manifest in manifests if manifest.get("kind") not in _READ_APART])
    declared.read(config_maps)
    return declared


_READ_APART = ("ConfigMap", "Secret", "AppProject")


def _clusters(manifests: Sequence[Manifest], inventory: Sequence[Cluster]) -> tuple[Cluster, ...]:
    secrets = {_name(secret): secret for secret in manifests if secret_type(secret) == "cluster"}
    listed = {cluster.name for cluster in inventory}
    clusters = [cluster for cluster in map(cluster_of, secrets.values()) if cluster and cluster.name not in listed]
    # Every cluster of a real Argo CD has a Secret, and selectors see that Secret's labels.
    clusters += (
        replace(cluster, labels={SECRET_TYPE: "cluster", **cluster.labels}) if cluster.has_secret else cluster
        for cluster in inventory
    )
    return tuple(sorted(clusters, key=lambda cluster: (cluster.name, cluster.server)))
