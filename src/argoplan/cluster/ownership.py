"""Who owns what: the app that a live object belongs to, the fields that the last apply set, and those of others."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from argoplan.argocd.apps import instance_name
from argoplan.argocd.metadata import LAST_APPLIED, TRACKING_ID
from argoplan.argocd.settings import ArgoSettings
from argoplan.argocd.tracking import pruned_by
from argoplan.manifests.identity import ResourceKey, group_of
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text

INSTALLATION_ID = "argocd.argoproj.io/installation-id"

# Field managers whose server-side apply stands for git.
ARGO_CD = ("argocd-controller",)
APPLIERS = (*ARGO_CD, "kubectl")  # For a root, which people apply.


def live_key(manifest: Manifest) -> ResourceKey:
    metadata = dig_map(manifest, "metadata")
    return ResourceKey(group_of(manifest), manifest["kind"], metadata.get("namespace", ""), metadata["name"])


def recorded(app: Manifest) -> dict[ResourceKey, str]:
    """What a live Application's status lists as its resources, each with its apiVersion."""
    return {
        ResourceKey(*(dig_text(item, field) for field in ResourceKey._fields)): (
            f"{dig_text(item, 'group')}/{dig_text(item, 'version')}".removeprefix("/")
        )
        for item in dig_list(app, "status", "resources")
    }


class Tracker(Struct, frozen=True):
    namespace: str
    installation: str
    annotates: bool
    label: str

    @classmethod
    def of(cls, settings: ArgoSettings) -> "Tracker":
        return cls(settings.namespace, settings.config.get("installationID", ""), *settings.tracking)

    def instance_name(self, app: ResourceKey) -> str:
        return instance_name(app.name, app.namespace, self.namespace)

    def holder(self, live: Manifest) -> str:
        """The instance name of the app that would prune it; empty if none would."""
        if dig_list(live, "metadata", "ownerReferences"):
            return ""
        if not self.annotates:
            return dig_text(live, "metadata", "labels", self.label)
        annotations = dig_map(live, "metadata", "annotations")
        mark = dig_text(annotations, TRACKING_ID)
        if not mark or (self.installation and annotations.get(INSTALLATION_ID) != self.installation):
            return ""
        return pruned_by(mark, live_key(live))


def applied_fields(live: Manifest, managers: Collection[str]) -> Manifest | None:
    """What one of `managers` set by server-side apply, shaped like the object. None if the last apply was not one."""
    entries = dig_list(live, "metadata", "managedFields")
    applies = [entry for entry in entries if entry.get("operation") == "Apply" and entry.get("manager") in managers]
    if not applies:
        return None
    latest = max(applies, key=lambda entry: dig_text(entry, "time"))
    for entry in entries:  # An app may have gone back to client-side applies, which leaves the old entry in place.
        wrote_copy = f"f:{LAST_APPLIED}" in dig_map(entry, "fieldsV1", "f:metadata", "f:annotations")
        if wrote_copy and dig_text(entry, "time") > dig_text(latest, "time"):
            return None
    return _as_value(dig_map(latest, "fieldsV1")) or {}


def last_applied(live: Manifest) -> Manifest:
    with suppress(ValueError, RecursionError):
        return dig_map(json.loads(dig_text(live, "metadata", "annotations", LAST_APPLIED)))
    return {}


def ceded(live: Manifest, target: Manifest, managers: Collection[str]) -> Manifest:
    """The live object, with the target's values in the fields that `managers` own."""
    result = live
    for entry in dig_list(live, "metadata", "managedFields"):
        if entry.get("manager") in managers:
            result = _ceded(result, target, dig_map(entry, "fieldsV1"))
    return result


def _members(fields: Manifest, prefix: str) -> Iterator[tuple[str, Manifest]]:
    """In a set of managed fields, `f:` names a field, `k:` an item by its keys, and `v:` an item by its value."""
    return ((name[2:], inner) for name, inner in fields.items() if name.startswith(prefix))


def _as_value(fields: Manifest) -> Any:
    items = [(_as_value(inner) or {}) | json.loads(keys) for keys, inner in _members(fields, "k:")]
    items += [json.loads(value) for value, _ in _members(fields, "v:")]
    return items or {name: _as_value(inner) for name, inner in _members(fields, "f:")} or None


def _ceded(live: Any, target: Any, fields: Manifest) -> Any:
    if isinstance(live, list):
        return _ceded_items(live, target if isinstance(target, list) else [], fields)
    if not isinstance(live, dict):
        return live
    result, wanted = dict(live), dig_map(target)
    for name, inner in _members(fields, "f:"):
        if inner and name in live:
            result[name] = _ceded(live[name], wanted.get(name), inner)
        elif not inner and name in wanted:
            result[name] = wanted[name]
        elif not inner:
            result.pop(name, None)
    return result


def _ceded_items(live: list[Any], target: list[Any], fields: Manifest) -> list[Any]:
    for text, inner in _members(fields, "k:"):
        keys = json.loads(text)
        wanted = next((item for item in target if _has_keys(item, keys)), None)
        if wanted is None and "." in inner:
            live = [item for item in live if not _has_keys(item, keys)]
        else:
            live = [_ceded(item, wanted, inner) if _has_keys(item, keys) else item for item in live]
    return live


def _has_keys(item: Any, keys: Manifest) -> bool:
    """Git may leave out a key that has a default, such as a port's protocol."""
    return isinstance(item, dict) and all(item.get(name, value) == value for name, value in keys.items())
