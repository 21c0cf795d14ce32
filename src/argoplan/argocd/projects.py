"""AppProjects: what one permits, and its sync windows."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from argoplan.argocd import globs
from argoplan.argocd.apps import Application, Destination
from argoplan.argocd.versions import Feature, Version
from argoplan.errors import Broken
from argoplan.manifests import selectors
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.load import load_first
from argoplan.manifests.values import Manifest, dig, dig_list, dig_map, dig_text, dig_texts, texts


class KindPattern(NamedTuple):
    group: str
    kind: str
    name: str  # Counts for cluster-scoped kinds alone.

    def names(self, key: ResourceKey) -> bool:
        is_named = bool(key.namespace) or _matches(self.name or "*", key.name)
        return is_named and _matches(self.kind, key.kind) and _matches(self.group, key.group)


class ProjectRules(Struct, frozen=True):
    """The part of a project that can stop a sync."""

    sources: tuple[str, ...]
    destinations: tuple[Destination, ...]
    own_clusters_only: bool
    cluster_allowed: tuple[KindPattern, ...]
    cluster_denied: tuple[KindPattern, ...]
    namespace_allowed: tuple[KindPattern, ...] | None  # None: every kind.
    namespace_denied: tuple[KindPattern, ...]

    def inheriting(self, other: "ProjectRules") -> "ProjectRules":
        """With the lists of a global project appended to its own."""
        allowed = self.namespace_allowed
        return ProjectRules(
            self.sources + other.sources,
            self.destinations + other.destinations,
            self.own_clusters_only,
            self.cluster_allowed + other.cluster_allowed,
            self.cluster_denied + other.cluster_denied,
            (allowed or ()) + other.namespace_allowed if other.namespace_allowed else allowed,
            self.namespace_denied + other.namespace_denied,
        )

    def widest(self) -> "ProjectRules":
        """Only what it denies outright, which no global project, cluster or repository can permit again."""
        return replace(
            self,
            sources=(*self.sources, "*"),
            destinations=(*self.destinations, Destination("*", "*", "*")),
            own_clusters_only=False,
            cluster_allowed=(KindPattern("*", "*", ""),),
            namespace_allowed=None,
        )

    def permits_source(self, url: str) -> bool:
        permitted = False
        for pattern in self.sources:
            hit = _matches(_normal_url(pattern.removeprefix("!")), _normal_url(url), globs.Dialect.GOBWAS_URL)
            if hit and pattern.startswith("!"):
                return False
            permitted |= hit or pattern.startswith("!")
        return permitted

    def permits_destination(self, wanted: Destination) -> bool:
        permitted = False
        for server, name, space in self.destinations:
            by_name, by_server = _admits_cluster(name, wanted.name), _admits_cluster(server, wanted.server)
            by_space = _admits(space, wanted.namespace)
            if (by_name or by_server) and by_space:
                permitted = True
            elif (
                (name.startswith("!") and not by_name)
                or (server.startswith("!") and not by_server and by_space)
                or (space.startswith("!") and not by_space and by_server)
            ):
                return False
        return permitted

    def permits_kind(self, key: ResourceKey) -> bool:
        allowed = self.namespace_allowed if key.namespace else self.cluster_allowed
        denied = self.namespace_denied if key.namespace else self.cluster_denied
        is_allowed = allowed is None or any(each.names(key) for each in allowed)
        return is_allowed and not any(each.names(key) for each in denied)


class SyncWindow(Struct, frozen=True):
    applications: tuple[str, ...]
    clusters: tuple[str, ...]
    namespaces: tuple[str, ...]
    needs_all: bool
    always_denies: bool

    @classmethod
    def parse(cls, written: Any) -> "SyncWindow":
        always = dig_text(written, "schedule").split() == ["*"] * 5
        return cls(
            dig_texts(written, "applications"),
            dig_texts(written, "clusters"),
            dig_texts(written, "namespaces"),
            needs_all=dig(written, "andOperator") is True,
            always_denies=always and dig_text(written, "kind") == "deny",
        )

    def names(self, app: Application) -> bool:
        server, name, namespace = app.destination
        subjects = (
            (self.applications, [app.name]),
            (self.clusters, list(filter(None, (name, server)))),
            (self.namespaces, [namespace]),
        )
        hits = [
            any(_matches(pattern, value) for pattern in patterns for value in values)
            for patterns, values in subjects
            if patterns
        ]
        return bool(hits) and (all if self.needs_all else any)(hits)


class Project(Struct, frozen=True):
    rules: ProjectRules
    windows: tuple[SyncWindow, ...]
    has_finalizer: bool  # Then it stays for as long as an app names it.
    labels: Mapping[str, str]

    def read_by(self, version: Version) -> "Project":
        rules, windows = self.rules, self.windows
        if not version.has(Feature.PROJECT_RESOURCE_NAMES):
            allowed, denied = (
                tuple(pattern._replace(name="") for pattern in patterns)
                for patterns in (rules.cluster_allowed, rules.cluster_denied)
            )
            rules = replace(rules, cluster_allowed=allowed, cluster_denied=denied)
        if not version.has(Feature.WINDOW_AND_OPERATOR):
            windows = tuple(replace(window, needs_all=False) for window in windows)
        return replace(self, rules=rules, windows=windows)

    @classmethod
    def parse(cls, manifest: Manifest) -> "Project":
        spec = dig_map(manifest, "spec")

        def kinds(field: str) -> tuple[KindPattern, ...]:
            entries = dig_list(spec, field)
            return tuple(KindPattern(*(dig_text(entry, key) for key in KindPattern._fields)) for entry in entries)

        unlimited = spec.get("namespaceResourceWhitelist") is None
        rules = ProjectRules(
            sources=dig_texts(spec, "sourceRepos"),
            destinations=tuple(map(Destination.parse, dig_list(spec, "destinations"))),
            own_clusters_only=spec.get("permitOnlyProjectScopedClusters") is True,
            cluster_allowed=kinds("clusterResourceWhitelist"),
            cluster_denied=kinds("clusterResourceBlacklist"),
            namespace_allowed=None if unlimited else kinds("namespaceResourceWhitelist"),
            namespace_denied=kinds("namespaceResourceBlacklist"),
        )
        windows = tuple(map(SyncWindow.parse, dig_list(spec, "syncWindows")))
        metadata = dig_map(manifest, "metadata")
        return cls(rules, windows, bool(dig_list(metadata, "finalizers")), texts(dig_map(metadata, "labels")))

    def global_projects(self, setting: str) -> Iterator[str]:
        """The names of those that select it. `setting` is `globalProjects`; Argo CD stops at a fault in it."""
        with suppress(Broken):
            entries = load_first(setting) if setting else None
            for entry in entries if isinstance(entries, list) else ():
                if selectors.matches(dig_map(entry, "labelSelector"), self.labels):
                    yield dig_text(entry, "projectName")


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
