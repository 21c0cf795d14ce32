"""One app's live resources against those that it now wants, as the application controller compares them."""

from collections.abc import Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from argoplan.argocd import ignore_differences
from argoplan.argocd.apps import Application
from argoplan.argocd.sync_options import is_applied, is_live
from argoplan.lazy import cached_property
from argoplan.manifests.crds import defined_kind, schemas
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import Manifest, dig, dig_text
from argoplan.model.evaluation import Rendered
from argoplan.model.notes import Note
from argoplan.model.tree import AppNode
from argoplan.plan.index import Resources
from argoplan.plan.sync.projects import Permits


@dataclass(frozen=True)
class Comparison:
    node: AppNode
    before: Resources  # What the base renders for this cluster.
    target: Resources
    permits: Permits
    base_permits: Permits | None  # None for a new app.

    def live(self, key: ResourceKey) -> Resource | None:
        found = self.before.get(key)
        return found if found and is_live(found) else None

    def has_kind_of(self, resource: Resource) -> bool:
        """The base is taken to be synced, so the cluster serves whatever the base uses."""
        return (dig_text(resource.manifest, "apiVersion"), resource.key.kind) in self._kinds

    @cached_property
    def gone(self) -> list[Resource]:
        return [item for item in self.before.values() if self._is_unwanted(item) and is_live(item)]

    @cached_property
    def edited(self) -> list[Resource]:
        """What is new or written differently, hooks included."""
        before = self.before
        return [
            item
            for key, item in self.target.items()
            if (
                (old := before.get(key)) is None
                or (old.manifest is not item.manifest and old.manifest != item.manifest)
            )
            and is_applied(item)
        ]

    @cached_property
    def gained(self) -> list[Resource]:
        return [item for item in self.edited if item.key not in self.before]

    @cached_property
    def old_crds(self) -> dict[tuple[str, str], Manifest]:
        """Those of its own that the sync gives another schema. They hold until it has begun."""
        return redefined(self.before, self.edited)

    @cached_property
    def changed(self) -> set[ResourceKey]:
        """What is out of sync, besides what is to be pruned. A hook never is."""
        differing = [item for item in self.edited if self._differs(item)]
        return {item.key for item in (*differing, *(item for item, _ in self.forbidden)) if not item.is_hook}

    @property
    def changes_namespace_metadata(self) -> bool:
        """That makes the app out of sync, although no resource is."""
        new = _namespace_metadata(self.node.app)
        return new is not None and self.base_permits is not None and new != _namespace_metadata(self.base_permits.app)

    @cached_property
    def turned_into_hooks(self) -> list[Resource]:
        """Argo CD sees these live objects as no longer wanted."""
        return [old for item in self.edited if item.is_hook and (old := self.live(item.key)) and not old.is_hook]

    @cached_property
    def short_lived(self) -> list[Resource]:
        """Hooks that a sync deletes once they succeed, where the base left an object in the cluster."""
        return [item for item in self.edited if item.is_hook and self.live(item.key) and not is_live(item)]

    @cached_property
    def forbidden(self) -> list[tuple[Resource, Note]]:
        old, new = self.base_permits, self.permits
        if new.rules is None:
            return []
        alike = old is not None and old.rules == new.rules and old.cluster == new.cluster
        if old and old.rules == new.rules and self._contradicts(old):
            new = replace(new, rules=new.rules.widest())
        return [
            (item, why)
            for item in (self.gained if alike else filter(is_applied, self.target.values()))
            if (why := new.forbids(item.key)) and not (old and item.key in self.before and old.forbids(item.key))
        ]

    @cached_property
    def excluded(self) -> Resources:
        """Still in git, but of kinds that Argo CD is now set to ignore."""
        result = self.node.resources
        return {item.key: item for item in result.excluded} if isinstance(result, Rendered) else {}

    @cached_property
    def _kinds(self) -> set[tuple[str, str]]:
        return {(dig_text(item.manifest, "apiVersion"), key.kind) for key, item in self.before.items()}

    def _contradicts(self, old: Permits) -> bool:
        """The base is taken to be synced, so a project that forbids what it holds has more than we see."""
        return not self.node.settings.closed_world and bool(self.gained) and any(map(old.forbids, self.before))

    def _is_unwanted(self, old: Resource) -> bool:
        """A sync does not see a hook that it never runs, such as a Helm test."""
        new = self.target.get(old.key)
        if new is None:
            return old.key not in self.excluded
        return new is not old and new.is_hook and not old.is_hook and not is_applied(new)

    def _differs(self, target: Resource) -> bool:
        live = self.live(target.key)
        if live is None:
            return True
        wanted = ignore_differences.compared(self.node.app, self.node.settings, live, target)
        return _effective(live.manifest) != _effective(wanted)


def redefined(before: Resources, after: Iterable[Resource]) -> dict[tuple[str, str], Manifest]:
    """The CRDs of `before` that get another schema, by the group and kind that they define."""
    pairs = ((before[it.key].manifest, it.manifest) for it in after if it.key.is_crd and it.key in before)
    return {defined_kind(old): old for old, new in pairs if schemas(old) != schemas(new)}


def _namespace_metadata(app: Application) -> object:
    return dig(app.spec, "syncPolicy", "managedNamespaceMetadata")


def _effective(manifest: dict[str, object]) -> dict[str, object]:
    """Neither spelling out the namespace nor an empty map changes the live object."""
    metadata = manifest.get("metadata")
    if not isinstance(metadata, dict):
        return manifest
    return manifest | {"metadata": {name: value for name, value in metadata.items() if value and name != "namespace"}}
