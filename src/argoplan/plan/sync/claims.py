"""The claims that a StatefulSet made, and that its `persistentVolumeClaimRetentionPolicy` has Kubernetes delete.

Under tracking by label, Argo CD may delete them itself.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from argoplan.argocd.apps import instance_name
from argoplan.argocd.versions import Feature
from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_list, dig_text
from argoplan.model.notes import Code, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.disposition import Disposition, deleted

_MOST_PODS = 1_000  # Whose claims are listed, for one StatefulSet.

Claims = Iterator[tuple[ResourceKey, Disposition]]


def on_deletion(key: ResourceKey, live: Manifest) -> Claims:
    if _deletes(live, "whenDeleted"):
        goes = deleted(note(Code.CLAIM_OWNER_DELETED, key.name), note(Code.KEEP_BY_RETAINING, "whenDeleted"))
        yield from ((claim, goes) for claim in _claims(key, live, _ordinals(live)))


def when_left(key: ResourceKey, live: Manifest, owner: AppNode, index: PlanIndex) -> Claims:
    """Claims get the selector's labels. With their StatefulSet gone, the app's own label makes them its resources."""
    settings, label = owner.settings, owner.settings.instance_label
    name = instance_name(owner.app.name, owner.app.namespace, settings.namespace)
    if dig(live, "spec", "selector", "matchLabels", label) != name or not dig_list(
        live, "spec", "volumeClaimTemplates"
    ):
        return
    index.argocd_has(owner, Feature.ANNOTATION_TRACKING)  # The default method depends on it.
    if settings.tracking_method == "label":
        goes = deleted(note(Code.CLAIM_TRACKED_BY_LABEL, key.name, label), note(Code.KEEP_BY_ANNOTATION_TRACKING))
        yield from ((claim, goes.maybe(Code.MAY_AWAIT_SYNC)) for claim in _claims(key, live, _ordinals(live)))


def on_scaling(key: ResourceKey, live: Manifest, applied: Manifest) -> Claims:
    """Those of the pods that it no longer has, whether it has fewer or numbers them otherwise."""
    if not (_deletes(live, "whenScaled") or _deletes(applied, "whenScaled")):
        return
    goes = deleted(note(Code.CLAIM_SCALED_AWAY, key.name), note(Code.KEEP_BY_RETAINING, "whenScaled"))
    if not _deletes(applied, "whenScaled"):
        goes = goes.maybe(Code.MAY_BE_RETAINED)
    old, new = _ordinals(live), _ordinals(applied)
    lost = chain(range(old.start, min(old.stop, new.start)), range(max(old.start, new.stop), old.stop))
    yield from ((claim, goes) for claim in _claims(key, live, lost))


def _deletes(manifest: Manifest, event: str) -> bool:
    return dig_text(manifest, "spec", "persistentVolumeClaimRetentionPolicy", event) == "Delete"


def _ordinals(manifest: Manifest) -> range:
    def number(default: int, *path: str) -> int:
        found = dig(manifest, "spec", *path)
        return found if isinstance(found, int) else default

    start = number(0, "ordinals", "start")
    return range(start, start + number(1, "replicas"))


def _claims(key: ResourceKey, live: Manifest, ordinals: Iterable[int]) -> Iterator[ResourceKey]:
    for ordinal in islice(ordinals, _MOST_PODS):
        for template in dig_list(live, "spec", "volumeClaimTemplates"):
            name = f"{dig_text(template, 'metadata', 'name')}-{key.name}-{ordinal}"
            yield ResourceKey("", "PersistentVolumeClaim", key.namespace, name)
