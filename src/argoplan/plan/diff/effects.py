"""What a resource's edit does that a reviewer asks about first: permissions, CRD versions, storage and restarts."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from argoplan.manifests.crds import served_versions, stored_version
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_list, same
from argoplan.model.changes import Permission, ResourceChange
from argoplan.model.randomness import RandomResources
from argoplan.plan.diff.edits import Edit, steps
from argoplan.plan.diff.folds import VERSION_LABELS

_ROLLS_PODS = frozenset({"Deployment", "StatefulSet", "DaemonSet", "Rollout", "DeploymentConfig"})
_STORAGE_KINDS = frozenset({"PersistentVolumeClaim", "PersistentVolume", "StorageClass"})
_STORAGE_FIELDS = frozenset(
    {"volumeClaimTemplates", "volumeClaimTemplate", "persistentVolumeClaim", "persistentVolumeClaimRetentionPolicy"}
)
_MOST_TARGETS = 10_000  # Of a role: its rules' groups times their resources. A larger one has only its diff.

_Verbs = dict[str, set[str]]  # By what they apply to.


def with_effects(
    change: ResourceChange,
    key: ResourceKey,
    old: Manifest | None,
    new: Manifest | None,
    edits: Sequence[Edit],
    mask: Callable[[str], str],
) -> ResourceChange:
    if key.kind == "CustomResourceDefinition":
        if not (old and new):
            return change
        served, was_served, stored = set(served_versions(new)), set(served_versions(old)), stored_version(new)
        return replace(
            change,
            removed_versions=tuple(sorted(was_served - served)),
            added_versions=tuple(sorted(served - was_served)),
            stored_version="" if stored == stored_version(old) else stored,
        )
    if key.group == "rbac.authorization.k8s.io" and key.kind in ("Role", "ClusterRole"):
        before, after = _verbs(old), _verbs(new)
        if before is None or after is None:
            return change
        return replace(change, granted=_beyond(after, before, mask), revoked=_beyond(before, after, mask))
    restarts = bool(old and new and not change.hook and _restarts(key, old, new))
    storage = key.kind in _STORAGE_KINDS or (old and new and any(map(_is_of_storage, edits)))
    return replace(change, restarts=restarts, storage=bool(storage)) if restarts or storage else change


def random_restarts(random: RandomResources) -> tuple[tuple[str, str], ...]:
    return tuple(
        (key.kind, key.name)
        for key, item in sorted(random.items())
        if any(field[:2] == ("spec", "template") for field in item.fields) and _rolls_pods(key, item.drawn.manifest)
    )


def _restarts(key: ResourceKey, old: Manifest, new: Manifest) -> bool:
    """Any edit to a pod template rolls the pods, a label's too. An operator rolls them for a new image."""
    if key.kind not in _ROLLS_PODS:
        return any(not same(dig(old, "spec", field), dig(new, "spec", field)) for field in ("image", "imageName"))
    return _rolls_pods(key, new) and not same(dig(old, "spec", "template"), dig(new, "spec", "template"))


def _rolls_pods(key: ResourceKey, workload: Manifest) -> bool:
    waits = dig(workload, "spec", "updateStrategy", "type") == "OnDelete" or dig(workload, "spec", "paused") is True
    return key.kind in _ROLLS_PODS and not waits and dig(workload, "spec", "replicas") != 0


def _is_of_storage(edit: Edit) -> bool:
    path = steps(edit.path)
    if path[-1:] and path[-1] in VERSION_LABELS:
        return False
    if path[:2] == ("spec", "storage") or not _STORAGE_FIELDS.isdisjoint(path):
        return True
    volumes = (item for side in (edit.old, edit.new) for item in (side if isinstance(side, list) else [side]))
    return "volumes" in path[-2:] and any(dig(item, "persistentVolumeClaim") for item in volumes)


def _verbs(role: Manifest | None) -> _Verbs | None:
    found: _Verbs = {}
    size = 0
    for rule in dig_list(role, "rules"):
        groups, resources, names, urls, verbs = (
            [item for item in dig_list(rule, field) if isinstance(item, str)]
            for field in ("apiGroups", "resources", "resourceNames", "nonResourceURLs", "verbs")
        )
        size += (len(groups) * len(resources) * max(len(names), 1) + len(urls)) * (1 + len(verbs) // 10)
        if size > _MOST_TARGETS:
            return None
        kinds = [_qualified(resource, group) for group in groups for resource in resources]
        for target in (*([f"{kind} {name}" for kind in kinds for name in names] if names else kinds), *urls):
            found.setdefault(target, set()).update(verbs)
    return found


def _qualified(resource: str, group: str) -> str:
    """As `kubectl auth can-i` takes it: `deployments.apps/scale`."""
    kind, slash, part = resource.partition("/")
    return f"{kind}.{group}{slash}{part}" if group else resource


def _beyond(these: _Verbs, those: _Verbs, mask: Callable[[str], str]) -> tuple[Permission, ...]:
    targets: dict[tuple[str, ...], list[str]] = {}
    for target, verbs in sorted(these.items()):
        held = {verb for wider in _covering(target) for verb in those.get(wider, ())}
        if "*" not in held and (more := verbs - held):
            targets.setdefault(tuple(sorted(more)), []).append(mask(target))
    return tuple(Permission(tuple(map(mask, verbs)), tuple(names)) for verbs, names in targets.items())


def _covering(target: str) -> Iterable[str]:
    if target.startswith("/"):
        return target, "*"
    kind = target.partition(" ")[0]
    return target, kind, _qualified("*", kind.partition("/")[0].partition(".")[2]), "*.*"
