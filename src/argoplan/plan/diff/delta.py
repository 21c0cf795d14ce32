"""An app's two sides, each in one spelling and cut down to what differs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from argoplan.manifests.identity import Resource, ResourceKey, group_of
from argoplan.manifests.values import Manifest, same
from argoplan.model.evaluation import Rendered
from argoplan.model.tree import AppNode
from argoplan.plan.secrets import secret_data

Manifests = dict[ResourceKey, Manifest]
_SAME_AS_ABSENT = ("annotations", "creationTimestamp", "finalizers", "labels")


@dataclass(eq=False)
class Delta:
    """`old` and `new` hold the resources that differ, normalised; a key that is in both has been edited."""

    node: AppNode  # The head's, where there is one.
    base: AppNode | None
    head: AppNode | None
    old: Manifests = field(default_factory=dict)
    new: Manifests = field(default_factory=dict)
    # The two halves of renames and moves.
    previous: "Delta | None" = None
    successor: "Delta | None" = None
    came_from: "dict[ResourceKey, tuple[Delta, ResourceKey]]" = field(default_factory=dict)
    went_to: "dict[ResourceKey, tuple[Delta, ResourceKey]]" = field(default_factory=dict)
    generated: dict[ResourceKey, ResourceKey] = field(default_factory=dict)

    @classmethod
    def between(cls, node: AppNode, base: AppNode | None, head: AppNode | None) -> "Delta":
        if head and not rendered(head):
            return cls(node, base, head)
        before, after = (side.resources if side else {} for side in (rendered(base), rendered(head)))
        return cls(node, base, head, *differing(before, after))

    def removed(self) -> list[ResourceKey]:
        """Those that have no successor yet."""
        return [key for key in self.old if key not in self.new and key not in self.went_to]

    def added(self) -> list[ResourceKey]:
        return [key for key in self.new if key not in self.old and key not in self.came_from]


def rendered(node: AppNode | None) -> Rendered | None:
    return node.resources if node and isinstance(node.resources, Rendered) else None


def differing(old: Mapping[ResourceKey, Resource], new: Mapping[ResourceKey, Resource]) -> tuple[Manifests, Manifests]:
    if old is new:
        return {}, {}
    alike = {key for key, resource in old.items() if key in new and same(resource.manifest, new[key].manifest)}
    before, after = (
        {key: normalised(resource.manifest) for key, resource in side.items() if key not in alike}
        for side in (old, new)
    )
    return _unlike(before, after), _unlike(after, before)


def _unlike(these: Manifests, those: Manifests) -> Manifests:
    return {key: manifest for key, manifest in these.items() if not same(manifest, those.get(key))}


def normalised(manifest: Manifest) -> Manifest:
    """One spelling for manifests that mean the same to the cluster.

    Without the namespace, which is part of a resource's key. A Secret's `data` is in clear.
    """
    result = dict(manifest)
    metadata = manifest.get("metadata")
    if isinstance(metadata, dict):
        result["metadata"] = {
            key: value
            for key, value in metadata.items()
            if key != "namespace" and (value or key not in _SAME_AS_ABSENT)
        }
    kind = manifest.get("kind")
    if kind == "Secret" and not group_of(manifest):
        result.pop("stringData", None)
        result |= {"data": secret_data(manifest), "type": manifest.get("type") or "Opaque"}
    if kind in ("ConfigMap", "Secret") and result.get("data") in (None, {}):
        result.pop("data", None)
    return result


def in_namespace(manifest: Manifest, namespace: str) -> Manifest:
    metadata = manifest.get("metadata")
    return manifest | {"metadata": metadata | {"namespace": namespace}} if isinstance(metadata, dict) else manifest
