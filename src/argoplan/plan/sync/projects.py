"""What an AppProject permits."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from argoplan.argocd import globs
from argoplan.argocd.apps import Application
from argoplan.argocd.settings import Cluster
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, dig_text

_RULES = (
    "sourceRepos",
    "destinations",
    "permitOnlyProjectScopedClusters",
    "clusterResourceWhitelist",
    "clusterResourceBlacklist",
    "namespaceResourceWhitelist",
    "namespaceResourceBlacklist",
)


def rules_of(project: Manifest | None) -> list[Any] | None:
    """The part of a project that can stop a sync."""
    return None if project is None else [dig(project, "spec", field) for field in _RULES]


class Permits(Struct, frozen=True):
    """One project, as it bears on one app. A project that nothing declares permits everything."""

    app: Application
    project: Manifest | None
    cluster: Cluster | None  # None: nothing declares it, so we know only the name or the server that the app gives.
    missing: bool = False  # The project is known not to exist.

    def refusals(self) -> Iterator[str]:
        """Why Argo CD takes the app's spec to be invalid, and starts no sync."""
        name = self.app.project
        if self.missing:
            yield f"project {name} does not exist"
        if self.project is None:
            return
        if not all(self._permits_source(dig_text(source, "repoURL")) for source in self.app.sources):
            yield f"project {name} does not permit the app's repoURL"
        if not self._permits_namespace(self.app.destination.namespace):
            yield f"project {name} does not permit the app's destination"

    def forbids(self, key: ResourceKey) -> str:
        """Why the app may not touch the resource; empty if it may."""
        if self.project is None:
            return ""
        if not self._permits_kind(key):
            return f"project {self.app.project} does not permit the kind"
        if key.namespace and not self._permits_namespace(key.namespace):
            return f"project {self.app.project} does not permit the namespace"
        return ""

    def windows(self) -> list[Manifest]:
        """The sync windows that name the app."""
        destination = self.app.destination
        subjects = {
            "applications": [self.app.name],
            "clusters": list(filter(None, (destination.name, destination.server))),
            "namespaces": [destination.namespace],
        }
        found = []
        for window in dig_list(self.project, "spec", "syncWindows"):
            hits = [
                any(_matches(str(pattern), value) for pattern in patterns for value in values)
                for field, values in subjects.items()
                if (patterns := dig_list(window, field))
            ]
            if hits and (all if dig(window, "andOperator") is True else any)(hits):
                found.append(window)
        return found

    def _permits_source(self, url: str) -> bool:
        permitted = False
        for pattern in map(str, dig_list(self.project, "spec", "sourceRepos")):
            hit = _matches(_normal_url(pattern.removeprefix("!")), _normal_url(url), globs.Dialect.GOBWAS_URL)
            if hit and pattern.startswith("!"):
                return False
            permitted |= hit or pattern.startswith("!")
        return permitted

    def _permits_namespace(self, namespace: str) -> bool:
        known = self.cluster or self.app.destination
        permitted = False
        for entry in dig_list(self.project, "spec", "destinations"):
            name, server, space = (dig_text(entry, field) for field in ("name", "server", "namespace"))
            by_name, by_server = _admits_cluster(name, known.name), _admits_cluster(server, known.server)
            by_space = _admits(space, namespace)
            if (by_name or by_server) and by_space:
                permitted = True
            elif (
                (name.startswith("!") and not by_name)
                or (server.startswith("!") and not by_server and by_space)
                or (space.startswith("!") and not by_space and by_server)
            ):
                return False
        if self.cluster and dig(self.project, "spec", "permitOnlyProjectScopedClusters") is True:
            return permitted and self.cluster.project == self.app.project
        return permitted

    def _permits_kind(self, key: ResourceKey) -> bool:
        spec = dig_map(self.project, "spec")
        scope = "namespace" if key.namespace else "cluster"
        all_by_default = scope == "namespace" and spec.get("namespaceResourceWhitelist") is None
        allowed = all_by_default or _names(dig_list(spec, f"{scope}ResourceWhitelist"), key)
        return allowed and not _names(dig_list(spec, f"{scope}ResourceBlacklist"), key)


def _names(entries: list[Any], key: ResourceKey) -> bool:
    return any(
        _matches(dig_text(entry, "kind"), key.kind)
        and _matches(dig_text(entry, "group"), key.group)
        and (bool(key.namespace) or _matches(dig_text(entry, "name") or "*", key.name))
        for entry in entries
    )


def _admits_cluster(pattern: str, value: str) -> bool:
    """A name or server that we do not know gets the benefit of the doubt."""
    return _admits(pattern, value) if value else bool(pattern)


def _admits(pattern: str, value: str) -> bool:
    return _matches(pattern.removeprefix("!"), value) != pattern.startswith("!")


def _normal_url(url: str) -> str:
    url = url.strip().lower().removesuffix(".git")
    if "://" not in url and "@" in url:
        return url.replace(":", "/", 1)
    return url.removeprefix("ssh://")


def _matches(pattern: str, value: str, dialect: globs.Dialect = globs.Dialect.GOBWAS) -> bool:
    return pattern in ("*", value) or globs.matches(pattern, value, dialect)
