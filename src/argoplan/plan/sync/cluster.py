"""Whether a cluster has the kinds, namespaces and storage that a manifest needs.

What nothing declares is presumed to exist, unless the world is closed.
"""

from collections.abc import Iterator
from typing import NamedTuple

from argoplan.manifests import kinds
from argoplan.manifests.identity import Resource
from argoplan.manifests.values import Manifest, dig, dig_list, dig_text
from argoplan.model.notes import Code, Note, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import ClusterId, PlanIndex

_KUSTOMIZE = "kustomize.config.k8s.io"


class Unserved(NamedTuple):
    why: Note
    certain: bool  # False where it rests on a guess, such as at the cluster's version.


def defined_kind(crd: Manifest) -> tuple[str, str]:
    return dig_text(crd, "spec", "group"), dig_text(crd, "spec", "names", "kind")


def served_versions(crd: Manifest) -> list[str]:
    return [dig_text(item, "name") for item in dig_list(crd, "spec", "versions") if dig(item, "served") is True]


def unserved(index: PlanIndex, node: AppNode, resource: Resource) -> Unserved | None:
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
        is_served = kinds.serves(version, api_version, kind)
        return None if is_served else Unserved(why, certain=settings.closed_world or bool(version))
    if group == _KUSTOMIZE:
        return Unserved(note(Code.NOT_A_RESOURCE, kind), certain=True)
    wanted = api_version.rpartition("/")[2]
    versions = _custom_versions(index, node, group, kind, wanted)
    if versions is None:
        return Unserved(note(Code.CRD_MISSING, kind, group), certain=True) if settings.closed_world else None
    why = note(Code.CRD_LACKS_VERSION, kind, api_version)
    return None if wanted in versions else Unserved(why, certain=settings.closed_world)


def _is_stable_builtin(api_version: str) -> bool:
    """No CRD can add a kind to such a version. One in alpha or beta may have kinds that a flag turns on."""
    return api_version.endswith(("/v1", "/v2")) and api_version in kinds.api_versions(None)


def lacks_namespace(index: PlanIndex, node: AppNode, name: str) -> bool:
    """Apart from what the app's own manifests declare."""
    if not node.settings.closed_world or name in ("default", node.settings.namespace) or name.startswith("kube-"):
        return False
    clusters = _reach(index, node)
    others = (app for each in clusters for at_head in (True, False) for app in index.apps_on(each, at_head=at_head))
    for app in (node, *others):
        if app.app.destination.namespace == name and app.app.sync_options.create_namespace:
            return False
    own = index.head.apps.get(node.id)
    declared = _declared(index, clusters, "Namespace", (True, False))
    return not any(item.key.name == name and (app is None or app is not own) for app, item in declared)


def is_bound(index: PlanIndex, node: AppNode, claim: Resource) -> bool:
    """In a closed world, only a claim for whose class a volume is declared."""
    wanted = dig_text(claim.manifest, "spec", "storageClassName")
    return not node.settings.closed_world or any(
        dig_text(item.manifest, "spec", "storageClassName") == wanted
        for _, item in _declared(index, _reach(index, node), "PersistentVolume")
    )


def fixed_size(index: PlanIndex, node: AppNode, claim: Resource) -> Note | None:
    """Why a claim cannot grow. Its own installation's StorageClass comes before that of another."""
    name = dig(claim.manifest, "spec", "storageClassName")
    if not name:
        return note(Code.NO_STORAGE_CLASS) if name == "" else None
    own, *peers = _reach(index, node)
    for clusters in ([own], peers):
        if classes := [item for _, item in _declared(index, clusters, "StorageClass") if item.key.name == str(name)]:
            expands = any(item.manifest.get("allowVolumeExpansion") is True for item in classes)
            return None if expands else note(Code.NO_EXPANSION, str(name))
    return None


def _custom_versions(index: PlanIndex, node: AppNode, group: str, kind: str, wanted: str) -> set[str] | None:
    # A CRD that leaves git stays in the cluster.
    for settings in (node.settings, index.base.apps.get(node.id, node).settings):
        if found := [item.versions for item in settings.custom_kinds if (item.group, item.kind) == (group, kind)]:
            break
    versions = {version for listed in found for version in listed}
    if wanted not in versions and node.settings.closed_world:
        for _, item in _declared(index, _reach(index, node), "CustomResourceDefinition", (True, False)):
            if defined_kind(item.manifest) == (group, kind):
                return versions.union(served_versions(item.manifest))
    return versions if found else None


def _reach(index: PlanIndex, node: AppNode) -> list[ClusterId]:
    cluster = index.cluster(node)
    return [cluster, *index.peers(cluster)]


def _declared(
    index: PlanIndex, clusters: list[ClusterId], kind: str, sides: tuple[bool, ...] = (True,)
) -> Iterator[tuple[AppNode | None, Resource]]:
    """By apps and by roots. `sides` has True for the head, and False for the base."""
    for cluster in clusters:
        for at_head in sides:
            yield from index.held(cluster, kind, at_head=at_head)
            yield from ((None, it) for _, it in index.root_objects(cluster, at_head=at_head) if it.key.kind == kind)
