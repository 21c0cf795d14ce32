"""What comes of applying one manifest over its live object, where that is not a plain update."""

from typing import NamedTuple

from argoplan.manifests.identity import Resource
from argoplan.manifests.values import dig, dig_text
from argoplan.model.apps import Application
from argoplan.plan.deletions import ignored, immutable, options


class Fails(NamedTuple):
    why: str


class Recreated(NamedTuple):
    why: str
    remedy: str


def outcome(app: Application, live: Resource | None, target: Resource, *, differs: bool) -> Fails | Recreated | None:
    if not (differs or target.is_hook) and "ApplyOutOfSyncOnly=true" in app.sync_options:
        return None
    if live and target.is_hook and not dig_text(target.manifest, "metadata", "name"):
        return None
    if live and target.is_hook and "BeforeHookCreation" in options.delete_policies(target):
        return Recreated("it is a hook, which each sync deletes first", "make it a plain resource")
    force = options.has_option(target, "Force=true") or options.has_option(live, "Force=true")
    replace = _is_set("Replace=true", app, target) or options.has_option(live, "Replace=true")
    if force and not replace and _server_side(app, target):
        return Fails("Force=true cannot be used with ServerSideApply=true")
    return _update(app, live, target, force=force, replace=replace) if live else None


def _update(
    app: Application, live: Resource, target: Resource, *, force: bool, replace: bool
) -> Fails | Recreated | None:
    key = target.key
    if replace and (options.is_crd(key) or options.is_namespace(key)):
        force = False  # Argo CD updates these in place, since their contents would go with them.
    if force and replace:
        return Recreated("it has Replace=true and Force=true", "remove Force=true in an earlier merge")
    if replace and (key.group, key.kind) == ("batch", "Job") and not dig(target.manifest, "spec", "manualSelector"):
        return Fails("Replace=true without Force=true drops the selector that Kubernetes gave it")
    respected = "RespectIgnoreDifferences=true" in app.sync_options
    applied = ignored.compared(app, live, target) if respected else target.manifest
    if applied == live.manifest or not (fields := immutable.changed_fields(key, live.manifest, applied)):
        return None
    change = f"{' and '.join(fields)} cannot change"
    if force:
        return Recreated(f"{change}, and it has Force=true", f"leave {' and '.join(fields)} as it was")
    if immutable.is_binding(key) and not replace:
        return Recreated("roleRef cannot change", "leave roleRef as it was")
    return Fails(change)


def _is_set(option: str, app: Application, target: Resource) -> bool:
    return option in app.sync_options or options.has_option(target, option)


def _server_side(app: Application, target: Resource) -> bool:
    return _is_set("ServerSideApply=true", app, target) and not options.has_option(target, "ServerSideApply=false")
