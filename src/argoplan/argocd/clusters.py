"""Argo CD's clusters, from their Secrets in git and from the inventory. Git has the last word on what it sets."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from argoplan.argocd.metadata import SECRET_TYPE
from argoplan.argocd.secrets import secret_entry, secret_type
from argoplan.argocd.settings import Cluster, ClusterSecret
from argoplan.manifests.values import Manifest, dig, dig_map, dig_text, texts

_OTHER_MAKERS = ("OnePasswordItem", "Object")  # Besides the kinds that have `Secret` in their name.
_UNREADABLE = ("{{", "ENC[", "<path:")  # A template, SOPS, and the Vault plugin.
_ENTRIES = ("name", "server", "project")
_DEEPEST = 8


def cluster_secrets(manifest: Any) -> list[ClusterSecret]:
    """Those that it is, or that it has an operator make, as an ExternalSecret or a SealedSecret does."""
    kind, name = dig_text(manifest, "kind"), dig_text(manifest, "metadata", "name")
    if kind == "Secret":
        if secret_type(manifest) != "cluster":
            return []
        return [_secret(name, manifest["metadata"], {key: secret_entry(manifest, key) for key in _ENTRIES})]
    if "Secret" not in kind and kind not in _OTHER_MAKERS:
        return []
    found = list(_templates(manifest.get("spec"), name, _DEEPEST))
    # An operator copies the object's own labels, unless a template gives others.
    template = dig_map(manifest, "spec", "target", "template")
    if not found and _is_cluster(manifest.get("metadata")) and not dig(template, "metadata", "labels"):
        name = dig_text(manifest, "spec", "target", "name") or name
        found.append(_secret(name, manifest["metadata"], texts(dig_map(template, "data"))))
    return found


def _templates(value: Any, name: str, depth: int) -> Iterator[ClusterSecret]:
    if isinstance(value, dict):
        name = dig_text(value, "metadata", "name") or dig_text(value, "name") or dig_text(value, "secretName") or name
        if metadata := next(filter(_is_cluster, (value.get("metadata"), value)), None):
            entries = texts(dig_map(value, "data") | dig_map(value, "stringData"))
            if value.get("kind") == "Secret":
                entries = {key: secret_entry(value, key) for key in _ENTRIES}
            yield _secret(name, metadata, entries)
            return
        value = list(value.values())
    for item in value if isinstance(value, list) and depth else ():
        yield from _templates(item, name, depth - 1)


def _is_cluster(metadata: Any) -> bool:
    return dig_text(metadata, "labels", SECRET_TYPE) == "cluster"


def _secret(name: str, metadata: Manifest, entries: Mapping[str, str]) -> ClusterSecret:
    own, server, project = (text if _is_readable(text := entries.get(key, "")) else "" for key in _ENTRIES)
    labels, annotations = (texts(dig_map(metadata, field)) for field in ("labels", "annotations"))
    return ClusterSecret(name, Cluster(own, server, labels, annotations, project))


def _is_readable(text: str) -> bool:
    return not any(mark in text for mark in _UNREADABLE)


def identified(
    secrets: Sequence[ClusterSecret], inventory: Sequence[Cluster], earlier: Sequence[ClusterSecret] = ()
) -> tuple[ClusterSecret, ...]:
    """With the name and server that git does not show, where the base or the inventory tells whose Secret it is."""
    before = {secret.name: secret.cluster for secret in earlier}
    taken = {secret.cluster.server.rstrip("/") for secret in secrets}
    free = [entry for entry in inventory if entry.server.rstrip("/") not in taken]
    names = {entry.server.rstrip("/"): entry.name for entry in (*before.values(), *inventory)}
    found = []
    for secret in sorted({secret.name: secret for secret in secrets}.values(), key=lambda it: it.name):
        cluster = secret.cluster
        if cluster.server:
            cluster = replace(cluster, name=cluster.name or names.get(cluster.server.rstrip("/"), ""))
        elif known := before.get(secret.name) or _entry_of(secret, free):
            cluster = replace(cluster, name=cluster.name or known.name, server=known.server)
        found.append(ClusterSecret(secret.name, cluster))
    return tuple(found)


def _entry_of(secret: ClusterSecret, entries: Sequence[Cluster]) -> Cluster | None:
    """The only one with its name, else the only one that the Secret is named after."""
    if secret.cluster.name:
        return next((entry for entry in entries if entry.name == secret.cluster.name), None)
    alike = [entry for entry in entries if entry.name == secret.name]
    alike = alike or [entry for entry in entries if f"-{entry.name}-" in f"-{secret.name}-"]
    return alike[0] if len(alike) == 1 else None


def clusters_of(
    secrets: Sequence[ClusterSecret],
    inventory: Sequence[Cluster],
    earlier: Sequence[ClusterSecret] = (),
    unproven: Collection[str] = (),
) -> tuple[Cluster, ...]:
    """An entry of the inventory adds to its cluster's Secret what git does not set, and did not set `earlier`.

    `unproven` names the entries that the change brings. They add only versions to a Secret.
    """
    now, before = _Lookup(secrets), _Lookup(earlier)
    clusters = {place: secret.cluster for place, secret in enumerate(secrets) if secret.cluster.server}
    listed = []
    for entry in inventory:
        new, old = now.place_of(entry), before.place_of(entry)
        if new is not None:
            given = replace(entry, labels={}, annotations={}, project="") if entry.name in unproven else entry
            clusters[new] = _joined(secrets[new].cluster, given, None if old is None else earlier[old].cluster)
        elif old is None:
            # Every cluster of a real Argo CD has a Secret, and selectors see that Secret's labels.
            labels = {SECRET_TYPE: "cluster", **entry.labels} if entry.has_secret else entry.labels
            listed.append(replace(entry, labels=labels))
    return tuple(sorted((*clusters.values(), *listed), key=lambda cluster: (cluster.name, cluster.server)))


class _Lookup:
    def __init__(self, secrets: Sequence[ClusterSecret]) -> None:
        known = [(place, secret.cluster) for place, secret in enumerate(secrets) if secret.cluster.server]
        self._servers = {cluster.server.rstrip("/"): place for place, cluster in known}
        self._names = {cluster.name: place for place, cluster in known}

    def place_of(self, entry: Cluster) -> int | None:
        return self._servers.get(entry.server.rstrip("/"), self._names.get(entry.name))


def _joined(secret: Cluster, entry: Cluster, earlier: Cluster | None) -> Cluster:
    def entries(field: str) -> dict[str, str]:
        listed, old = getattr(entry, field), getattr(earlier, field, {})
        kept = {key: text for key, text in listed.items() if key not in old}
        for key, text in getattr(secret, field).items():
            # The inventory knows what a template came to, for as long as that template stays.
            kept[key] = listed.get(key, text) if not _is_readable(text) and old.get(key, text) == text else text
        return kept

    return replace(
        secret,
        labels=entries("labels"),
        annotations=entries("annotations"),
        project=secret.project or ("" if earlier and earlier.project else entry.project),
        kube_version=entry.kube_version,
        api_versions=entry.api_versions,
    )
