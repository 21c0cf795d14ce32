"""Owner references written in git. Kubernetes deletes an object once none of its owners exists."""

from collections.abc import Iterable, Iterator

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig_list, dig_text
from argoplan.model.notes import Code, note
from argoplan.plan.sync.disposition import Disposition, deleted

_REMEDY = note(Code.KEEP_WITHOUT_OWNER)
ON_NEW_OWNER = deleted(note(Code.OWNER_GAINED), _REMEDY).maybe(Code.MAY_HAVE_OWNER)


def gains_owner(live: Manifest, applied: Manifest) -> bool:
    """Whether it will have only owners that it does not have now. Git does not show whether their uids exist."""
    old, new = ({dig_text(it, "uid") for it in _references(manifest)} - {""} for manifest in (live, applied))
    return bool(new) and new.isdisjoint(old)


def by_owner(resources: Iterable[Resource]) -> Iterator[tuple[tuple[str, str], Resource]]:
    """Each under the kind and name of every owner."""
    for item in resources:
        yield from (((dig_text(it, "kind"), dig_text(it, "name")), item) for it in _references(item.manifest))


def on_deletion(owner: ResourceKey, owned: Iterable[Resource]) -> Iterator[tuple[Resource, Disposition]]:
    goes = deleted(note(Code.OWNER_DELETED, owner.title), _REMEDY)
    for item in owned:
        if owner.namespace in ("", item.key.namespace):
            yield item, goes if len(_references(item.manifest)) == 1 else goes.maybe(Code.MAY_HAVE_OWNER)


def _references(manifest: Manifest) -> list[object]:
    return dig_list(manifest, "metadata", "ownerReferences")
