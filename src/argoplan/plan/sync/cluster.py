"""Whether a cluster has the kinds, namespaces and storage that a manifest needs.

What nothing declares is presumed to exist, unless the world is closed.
"""

from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from msgspec.structs import replace

from argoplan.manifests import kinds
from argoplan.manifests.crds import defined_kind, served_versions
from argoplan.manifests.identity import Resource
from argoplan.manifests.values import dig, dig_map, dig_text
from argoplan.model.notes import Code, Note, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import ClusterId, PlanIndex
from argoplan.plan.nearby import Nearby

_KUSTOMIZE = "kustomize.config.k8s.io"
_HEAD, _BASE, _HEAD_AND_BASE = (True,), (False,), (True, False)  # As `at_head`.
_Declared = tuple[AppNode | None, Resource]  # None stands for a root.


class Unserved(NamedTuple):
    why: Note
    certain: bool  # False where it rests on a guess, such as at the cluster's version.


class ClusterContents:
    def __init__(self, index: PlanIndex) -> None:
        self._index = index
        self._namespaces = self._nearby("Namespace", _HEAD_AND_BASE, lambda item: item.key.name)
        self._created_namespaces = Nearby(index, self._created_on)
        self._volumes = self._nearby("PersistentVolume", _HEAD, _storage_class)
        self._classes = self._nearby("StorageClass", _HEAD, lambda item: item.key.name)
        self._default_classes = self._nearby("StorageClass", _BASE, _is_default_class)
        self._crds = self._nearby("CustomResourceDefinition", _HEAD_AND_BASE, lambda item: defined_kind(item.manifest))

    def unserved(self, node: AppNode, resource: Resource) -> Unserved | None:
        """For a kind whose definition is not among the app's own resources."""
        settings, (group, kind, _, _) = node.settings, resource.key
        api_version = dig_text(resource.manifest, "apiVersion")
        cluster = settings.cluster_of(node.app.destination)
        if cluster and not {api_version, f"{api_version}/{kind}"}.isdisjoint(cluster.api_versions):
            return None
        # A CRD's group must hold a dot.
        if kinds.is_builtin(group, kind) or "." not in group or _is_stable_builtin(api_version):
            version = (cluster and cluster.kube_version) or settings.kube_version
            why = note(Code.KUBERNETES_LACKS_API, version or kinds.NEWEST_VERSION, api_version, kind)
            if kinds.serves(version, api_version, kind):
                return None
            may_be_new = kinds.minor(version) > kinds.minor(None) and _is_stable_builtin(api_version)
            is_known = settings.closed_world or (bool(version) and not may_be_new)
            return Unserved(why, certain=is_known or kinds.is_misspelt(api_version, kind))
        if group == _KUSTOMIZE:
            return Unserved(note(Code.NOT_A_RESOURCE, kind), certain=True)
        wanted = api_version.rpartition("/")[2]
        versions = self._custom_versions(node, group, kind, wanted)
        if versions is None:
            return Unserved(note(Code.CRD_MISSING, kind, group), certain=True) if settings.closed_world else None
        why = note(Code.CRD_LACKS_VERSION, kind, api_version)
        return None if wanted in versions else Unserved(why, certain=settings.closed_world)

    def lacks_namespace(self, node: AppNode, name: str) -> bool:
        """Apart from what the app's own manifests declare."""
        if not node.settings.closed_world or name in ("default", node.settings.namespace) or name.startswith("kube-"):
            return False
        cluster, own = self._index.cluster(node), self._index.head.apps.get(node.id)
        if name == _created_namespace(node) or self._created_namespaces.by_cluster(cluster, name):
            return False
        return not any(app is None or app is not own for app, _ in self._namespaces.named(cluster, name))

    def is_bound(self, node: AppNode, claim: Resource) -> bool:
        """In a closed world, only a claim for whose class a volume is declared."""
        cluster = self._index.cluster(node)
        return not node.settings.closed_world or bool(self._volumes.by_cluster(cluster, _storage_class(claim)))

    def fixed_size(self, node: AppNode, claim: Resource) -> Note | None:
        """Why a claim cannot grow. Its own installation's StorageClass comes before that of another."""
        name = dig(claim.manifest, "spec", "storageClassName")
        if not name:
            return note(Code.NO_STORAGE_CLASS) if name == "" else None
        cluster, name = self._index.cluster(node), str(name)
        classes = self._classes.own(cluster, name) or self._classes.named(cluster, name)
        expands = not classes or any(item.manifest.get("allowVolumeExpansion") is True for _, item in classes)
        return None if expands else note(Code.NO_EXPANSION, name)

    def as_created(self, node: AppNode, live: Resource, target: Resource) -> Resource:
        """In a closed world, a claim got the default StorageClass. Otherwise it may be older than that default."""
        if not (node.settings.closed_world and gains_class(live, target)):
            return live
        cluster, classes = self._index.cluster(node), self._default_classes
        names = {item.key.name for _, item in classes.own(cluster, True) or classes.named(cluster, True)}
        if len(names) != 1:
            return live
        spec = dig_map(live.manifest, "spec") | {"storageClassName": names.pop()}
        return replace(live, manifest=live.manifest | {"spec": spec})

    def _custom_versions(self, node: AppNode, group: str, kind: str, wanted: str) -> set[str] | None:
        # A CRD that leaves git stays in the cluster.
        for settings in (node.settings, self._index.base.apps.get(node.id, node).settings):
            if found := [item.versions for item in settings.custom_kinds if (item.group, item.kind) == (group, kind)]:
                break
        versions = {version for listed in found for version in listed}
        if wanted not in versions and node.settings.closed_world:
            for _, declared in self._crds.by_cluster(self._index.cluster(node), (group, kind)):
                return versions.union(served_versions(declared[0][1].manifest))
        return versions if found else None

    def _created_on(self, cluster: ClusterId) -> Iterator[tuple[str, AppNode]]:
        apps = (app for at_head in _HEAD_AND_BASE for app in self._index.apps_on(cluster, at_head=at_head))
        return ((_created_namespace(app), app) for app in apps)

    def _nearby(self, kind: str, sides: tuple[bool, ...], name_of: Callable[[Resource], Hashable]) -> Nearby[_Declared]:
        def read(cluster: ClusterId) -> Iterator[tuple[Hashable, _Declared]]:
            for at_head in sides:
                held = self._index.held(cluster, kind, at_head=at_head)
                yield from ((name_of(item), (app, item)) for app, item in held)
                in_roots = self._index.root_objects(cluster, at_head=at_head)
                yield from ((name_of(item), (None, item)) for _, item in in_roots if item.key.kind == kind)

        return Nearby(self._index, read)


def gains_class(live: Resource, target: Resource) -> bool:
    if target.key[:2] != ("", "PersistentVolumeClaim") or "volume.beta.kubernetes.io/storage-class" in live.annotations:
        return False
    old, new = (dig(it.manifest, "spec", "storageClassName") for it in (live, target))
    return old is None and new is not None


def _is_default_class(item: Resource) -> bool:
    keys = (f"storageclass.{beta}kubernetes.io/is-default-class" for beta in ("", "beta."))
    return any(item.annotations.get(key) == "true" for key in keys)


def _is_stable_builtin(api_version: str) -> bool:
    """No CRD can add a kind to such a version. One in alpha or beta may have kinds that a flag turns on."""
    return api_version.endswith(("/v1", "/v2")) and api_version in kinds.api_versions(None)


def _created_namespace(node: AppNode) -> str:
    return node.app.destination.namespace if node.app.sync_options.create_namespace else ""


def _storage_class(item: Resource) -> str:
    return dig_text(item.manifest, "spec", "storageClassName")
