"""What Argo CD's application controller does to a render before it compares or syncs anything."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from argoplan.argocd.apps import Destination
from argoplan.argocd.globs import matches
from argoplan.argocd.settings import ArgoSettings, CustomKind
from argoplan.errors import Broken
from argoplan.manifests import kinds
from argoplan.manifests.identity import Resource, ResourceKey, group_of
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig_list, dig_map, dig_text
from argoplan.model.evaluation import Output, Rendered

_ALWAYS_EXCLUDED_GROUPS = ("events.k8s.io", "metrics.k8s.io")
_ALWAYS_EXCLUDED_KINDS = (("", "Event"), ("coordination.k8s.io", "Lease"))


class Controller:
    """One serves both sides, so that a kind's scope, and with it a resource's identity, is the same on each."""

    def __init__(self, custom_kinds: Iterable[CustomKind]) -> None:
        self._cluster_scoped = {(kind.group, kind.kind) for kind in custom_kinds if not kind.namespaced}

    def admit(self, output: Output, destination: Destination, settings: ArgoSettings) -> Rendered:
        """Give each resource its effective namespace, keep the last of equals, and set excluded kinds aside."""
        cluster = settings.cluster_of(destination)
        filters = (*filter_settings(settings), cluster.server if cluster else destination.server)
        resources: dict[ResourceKey, Resource] = {}
        excluded: dict[ResourceKey, Resource] = {}
        generated: Counter[ResourceKey] = Counter()
        for manifest, file, line in output.documents:
            key = self.key_of(manifest, destination.namespace)
            if not key.name:
                key = key._replace(name=dig_text(manifest, "metadata", "generateName"))
                generated[key] += 1
                if generated[key] > 1:
                    key = key._replace(name=f"{key.name}#{generated[key]}")
            into = excluded if _is_excluded(key.group, key.kind, *filters) else resources
            into[key] = Resource(key, manifest, file, line)
        return Rendered(
            resources, tuple(excluded.values()), output.volatile, output.unread, output.assumed_absent, output.salted
        )

    def key_of(self, manifest: Any, namespace: str) -> ResourceKey:
        group, kind, metadata = group_of(manifest), dig_text(manifest, "kind"), dig_map(manifest, "metadata")
        namespaced = kinds.is_namespaced(group, kind) is not False and (group, kind) not in self._cluster_scoped
        effective = (dig_text(metadata, "namespace") or namespace) if namespaced else ""
        return ResourceKey(group, kind, effective, dig_text(metadata, "name"))


def filter_settings(settings: ArgoSettings) -> tuple[str, str]:
    """Only what the repository declares: assuming the stock exclusions could hide a change that Argo CD applies."""
    return settings.config.get("resource.exclusions", ""), settings.config.get("resource.inclusions", "")


@lru_cache(maxsize=4096)
def _is_excluded(group: str, kind: str, exclusions: str, inclusions: str, server: str) -> bool:
    if group in _ALWAYS_EXCLUDED_GROUPS or (group, kind) in _ALWAYS_EXCLUDED_KINDS:
        return True

    def on_cluster(text: str) -> list[Any]:
        return [rule for rule in _rules(text) if _any_matches(server, dig_list(rule, "clusters"))]

    def names(rule: Any) -> bool:
        listed = dig_list(rule, "kinds")
        return _any_matches(group, dig_list(rule, "apiGroups")) and (not listed or kind in listed or "*" in listed)

    included = on_cluster(inclusions)
    return any(map(names, on_cluster(exclusions))) or (bool(included) and not any(map(names, included)))


def _rules(text: str) -> list[Any]:
    try:
        rules = load_first(text)
    except Broken:
        return []
    return [rule for rule in rules if isinstance(rule, dict)] if isinstance(rules, list) else []


def _any_matches(text: str, globs: list[Any]) -> bool:
    return not globs or any(matches(str(glob), text) for glob in globs)
