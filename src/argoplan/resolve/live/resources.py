"""Reads what apps and roots hold in their clusters, and puts it in the terms of what git wants."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from argoplan.argocd.ignore_differences import Ignored, Path, Rule
from argoplan.argocd.metadata import HOOK
from argoplan.argocd.sync_options import sync_annotations
from argoplan.cluster import ownership
from argoplan.cluster.ownership import Tracker, live_key
from argoplan.cluster.projection import as_written, project
from argoplan.cluster.server import Api, Server, in_parallel
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig_text

Resources = Mapping[ResourceKey, Resource]


@dataclass(frozen=True, eq=False)
class Holding:
    """One app's or root's share of a cluster."""

    server: Server
    targets: Resources
    instance: str = ""  # The name in the app's tracking marks. A root has none.
    recorded: Mapping[ResourceKey, str] = field(default_factory=dict)  # What the app's status lists.
    rules: Sequence[Rule] = ()  # Of ignoreDifferences.
    whole: bool = False
    stays: bool = True  # The head has it, and renders it.
    own_namespace: str = ""  # The Namespace that the app manages without git holding it.


class _Read(NamedTuple):
    objects: dict[tuple[Api, ResourceKey], Manifest]
    tracked: dict[str, dict[ResourceKey, Manifest]]  # By the name in their marks.


class LiveResources:
    """Reads everything at once, with one listing for each kind on each server. Raises RunError."""

    def __init__(self, holdings: Collection[Holding], tracker: Tracker, added: Iterable[Holding]) -> None:
        """`added` are the apps that only git has, which may take objects over."""
        self._tracker = tracker
        self._by_instance = {holding.instance: holding for holding in holdings if holding.instance}
        self._wanted = {
            (item.server, key): target for item in (*added, *holdings) for key, target in item.targets.items()
        }
        shares: dict[Server, list[Holding]] = {}
        for holding in holdings:
            shares.setdefault(holding.server, []).append(holding)
        self._reads = dict(
            zip(shares, in_parallel(lambda server: self._read(server, shares[server]), shares), strict=True)
        )

    def of(self, holding: Holding, random: Mapping[ResourceKey, Sequence[Path]] | None = None) -> Resources:
        """`holding.targets` itself if nothing has drifted. `random` has the fields that differ on every render."""
        found = {}
        for key, target in holding.targets.items():
            if not is_compared(target):
                found[key] = target
            elif (live := self._live(holding.server, target)) and not self._is_anothers(live, holding):
                manifest = project(
                    live,
                    target.manifest,
                    holding.server.schema(live),
                    whole=holding.whole,
                    appliers=ownership.ARGO_CD if holding.instance else ownership.APPLIERS,
                    ignored=Ignored.of(key, holding.rules, (random or {}).get(key, ())),
                )
                found[key] = target if manifest is target.manifest else replace(target, manifest=manifest)
        extra = self._extraneous(holding)
        # These wait for a sync that something else starts.
        quiet = all(sync_annotations(item).ignore_extraneous for item in extra)
        if holding.stays and quiet and all(found.get(key) is target for key, target in holding.targets.items()):
            return holding.targets
        return found | {item.key: item for item in extra}

    def _live(self, server: Server, target: Resource) -> Manifest | None:
        api = _api_of(server, target)
        return self._reads[server].objects.get((api, target.key)) if api else None

    def _is_anothers(self, live: Manifest, holding: Holding) -> bool:
        """Whether the object is on its way here from another app, which has it until then."""
        other = self._by_instance.get(self._tracker.holder(live))
        if not holding.instance or other is None or other is holding or other.server is not holding.server:
            return False
        return other.stays and live_key(live) not in other.targets

    def _extraneous(self, holding: Holding) -> list[Resource]:
        server, found = holding.server, []
        for key, live in self._reads[server].tracked.get(holding.instance, {}).items():
            # Controllers copy a label onto what they make, so alone it proves nothing.
            if key in holding.targets or not (self._tracker.annotates or key in holding.recorded):
                continue
            is_own_namespace = key.is_namespace and key.name == holding.own_namespace
            if holding.stays and (is_own_namespace or not is_compared(Resource(key, live))):
                continue
            taken = self._wanted.get((server, key))
            schema = server.schema(live)
            found.append(
                Resource(key, project(live, taken.manifest, schema, whole=True) if taken else as_written(live, schema))
            )
        return found

    def _read(self, server: Server, holdings: Sequence[Holding]) -> _Read:
        places: dict[Api, set[str]] = {}
        keys = set()
        for target in (target for holding in holdings for target in holding.targets.values()):
            if is_compared(target) and (api := _api_of(server, target)):
                places.setdefault(api, set()).add(target.key.namespace)
                keys.add(target.key)
        listed = {(api.group, api.kind): api for api in places}
        for key, api_version in (item for holding in holdings for item in holding.recorded.items()):
            if key not in keys and (api := listed.get((key.group, key.kind)) or server.api(*key[:2], api_version)):
                places.setdefault(api, set()).add(key.namespace)
        instances = {holding.instance for holding in holdings} - {""}
        found = server.gather(places, lambda live: live_key(live) in keys or self._tracker.holder(live) in instances)
        server.load_schemas(api.api_version for api, objects in found.items() if objects)
        read = _Read({(api, live_key(live)): live for api, objects in found.items() for live in objects}, {})
        for (_, key), live in read.objects.items():
            if holder := self._tracker.holder(live):
                read.tracked.setdefault(holder, {})[key] = live
        return read


def is_compared(resource: Resource) -> bool:
    """Hooks come and go with each sync, and what has no name cannot be looked up."""
    skipped = resource.is_hook or HOOK in resource.annotations
    return not skipped and bool(dig_text(resource.manifest, "metadata", "name"))


def _api_of(server: Server, target: Resource) -> Api | None:
    return server.api(target.key.group, target.key.kind, dig_text(target.manifest, "apiVersion"))
