"""Whether a cluster has the kinds, namespaces and storage that a manifest needs.

What nothing declares is presumed to exist, unless the world is closed.
"""

from collections.abc import Iterator
from typing import NamedTuple

from argoplan.argocd.apps import Application
from argoplan.manifests import kinds
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_list, dig_text
from argoplan.model.tree import AppNode
from argoplan.plan.index import ClusterId, PlanIndex, Resources, known
from argoplan.plan.sync import options


class Unserved(NamedTuple):
    why: str
    certain: bool  # False where it rests on a guess, such as at the cluster's version.


def defined_kind(crd: Manifest) -> tuple[str, str]:
    return dig_text(crd, "spec", "group"), dig_text(crd, "spec", "names", "kind")


def served_versions(crd: Manifest) -> list[str]:
    return [dig_text(item, "name") for item in dig_list(crd, "spec", "versions") if dig(item, "served") is True]


def creates_namespace(app: Application, namespace: str) -> bool:
    return app.destination.namespace == namespace and "CreateNamespace=true" in app.sync_options


class Presence:
    def __init__(self, world: PlanIndex) -> None:
        self._world = world
        self._declared: dict[ClusterId, list[tuple[AppNode | None, Resource]]] = {}

    def unserved(self, node: AppNode, resource: Resource) -> Unserved | None:
        """For a kind whose definition is not among the app's own resources."""
        settings, (group, kind, _, _) = node.settings, resource.key
        api_version = dig_text(resource.manifest, "apiVersion")
        cluster = settings.cluster_of(node.app.destination)
        if cluster and not {api_version, f"{api_version}/{kind}"}.isdisjoint(cluster.api_versions):
            return None
        # A CRD's group must hold a dot.
        if kinds.is_builtin(group, kind) or "." not in group:
            version = (cluster and cluster.kube_version) or settings.kube_version
            if kinds.serves(version, api_version, kind):
                return None
            why = f"Kubernetes {version or kinds.NEWEST_VERSION} does not serve {api_version} {kind}"
            return Unserved(why, certain=settings.closed_world or bool(version))
        versions = self._custom_versions(node, group, kind, api_version.rpartition("/")[2])
        if versions is None:
            return Unserved(f"no CRD defines {kind}.{group}", certain=True) if settings.closed_world else None
        if api_version.rpartition("/")[2] in versions:
            return None
        return Unserved(f"the CRD of {kind} does not serve {api_version}", certain=settings.closed_world)

    def lacks_namespace(self, node: AppNode, namespace: str) -> bool:
        """Apart from what the app's own manifests declare."""
        settings, world = node.settings, self._world
        always = namespace in ("default", settings.namespace) or namespace.startswith("kube-")
        if not settings.closed_world or always or creates_namespace(node.app, namespace):
            return False
        site, key = world.site(node), ResourceKey("", "Namespace", "", namespace)
        if any(
            creates_namespace(other.app, namespace) for other in world.base_apps_on(site) + world.head_apps_on(site)
        ):
            return False
        own = world.head.apps.get(node.place.id)
        return not any(item.key == key and (holder is None or holder is not own) for holder, item in self._all(site))

    def is_bound(self, node: AppNode, claim: Resource) -> bool:
        """In a closed world, only a claim for whose class a volume is declared."""
        if not node.settings.closed_world:
            return True
        wanted = dig_text(claim.manifest, "spec", "storageClassName")
        return any(
            key.kind == "PersistentVolume" and dig_text(item.manifest, "spec", "storageClassName") == wanted
            for resources in self._held()
            for key, item in resources.items()
        )

    def fixed_size(self, claim: Resource) -> str:
        """Why a claim cannot grow; empty if it may."""
        name = dig(claim.manifest, "spec", "storageClassName")
        if name == "":
            return "it has no StorageClass"
        key = ResourceKey("storage.k8s.io", "StorageClass", "", str(name))
        classes = [resources[key].manifest for resources in self._held() if key in resources]
        if classes and not any(item.get("allowVolumeExpansion") is True for item in classes):
            return f"StorageClass {name} has no allowVolumeExpansion: true"
        return ""

    def _held(self) -> list[Resources]:
        return [*map(known, self._world.head.roots.values()), *map(known, self._world.head.apps.values())]

    def _custom_versions(self, node: AppNode, group: str, kind: str, wanted: str) -> set[str] | None:
        base = self._world.base.apps.get(node.place.id)
        # A CRD that leaves git stays in the cluster.
        for settings in (node.settings, *([base.settings] if base else ())):
            if found := [item.versions for item in settings.custom_kinds if (item.group, item.kind) == (group, kind)]:
                break
        versions = {version for listed in found for version in listed}
        if wanted not in versions and node.settings.closed_world:
            for _, item in self._all(self._world.site(node)):
                if options.is_crd(item.key) and defined_kind(item.manifest) == (group, kind):
                    return versions.union(served_versions(item.manifest))
        return versions if found else None

    def _all(self, site: ClusterId) -> list[tuple[AppNode | None, Resource]]:
        """Every Namespace and CRD that a root or an app on the cluster declares, the head's first."""
        if site not in self._declared:
            apps = self._world.head_apps_on(site) + self._world.base_apps_on(site)
            self._world.open(apps)
            self._declared[site] = [
                (holder, item)
                for holder, item in self._everything(apps)
                if options.is_crd(item.key) or options.is_namespace(item.key)
            ]
        return self._declared[site]

    def _everything(self, apps: list[AppNode]) -> Iterator[tuple[AppNode | None, Resource]]:
        for node in apps:
            resources: Resources = self._world.rendered(node) or {}
            yield from ((node, item) for item in resources.values())
        yield from ((None, item) for item in self._world.root_resources())
