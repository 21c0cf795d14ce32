"""What comes of applying one manifest over its live object, where that is not a plain update."""

from typing import NamedTuple

from argoplan.argocd import ignore_differences
from argoplan.argocd.apps import Application
from argoplan.argocd.metadata import COMPARE_OPTIONS
from argoplan.manifests.identity import Resource
from argoplan.manifests.values import dig, dig_text
from argoplan.model.tree import AppNode
from argoplan.plan.sync import immutable, invalid, options


class Fails(NamedTuple):
    why: str


class Recreated(NamedTuple):
    why: str
    remedy: str


def outcome(node: AppNode, live: Resource | None, target: Resource, *, differs: bool) -> Fails | Recreated | None:
    app = node.app
    if skips(app, target, differs=differs):
        return None
    if why := invalid.introduced(live, target):
        return Fails(why)
    if live and target.is_hook and not dig_text(target.manifest, "metadata", "name"):
        return None
    if live and target.is_hook and "BeforeHookCreation" in options.delete_policies(target):
        return Recreated("it is a hook, which each sync deletes first", "make it a plain resource")
    force = options.has_option(target, "Force=true") or options.has_option(live, "Force=true")
    replace = replaces(app, live, target)
    if force and not replace and _server_side(app, target):
        return Fails("Force=true cannot be used with ServerSideApply=true")
    result = _update(node, live, target, force=force, replace=replace) if live else None
    if (
        isinstance(result, Fails)
        and target.is_hook
        and "HookFailed" in options.delete_policies(target)
        and _retries(app)
    ):
        return Recreated(f"{result.why}, so HookFailed deletes it and the sync is retried", "leave it as it was")
    return result


def skips(app: Application, target: Resource, *, differs: bool) -> bool:
    return not (differs or target.is_hook) and "ApplyOutOfSyncOnly=true" in app.sync_options


def replaces(app: Application, live: Resource | None, target: Resource) -> bool:
    return _is_set("Replace=true", app, target) or options.has_option(live, "Replace=true")


def stops_comparison(node: AppNode, live: Resource | None, target: Resource) -> str:
    """A server-side diff is a dry run of the apply. If that fails, the app has no status and no sync starts."""
    if live is None or target.is_hook or not _diffs_on_server(node):
        return ""
    fields = immutable.changed_fields(target.key, live.manifest, target.manifest)
    why = f"{' and '.join(fields)} cannot change" if fields else invalid.introduced(live, target)
    return why and f"{why}, which fails the server-side diff"


def _update(node: AppNode, live: Resource, target: Resource, *, force: bool, replace: bool) -> Fails | Recreated | None:
    key = target.key
    if replace and (options.is_crd(key) or options.is_namespace(key)):
        force = False  # Argo CD updates these in place, since their contents would go with them.
    if force and replace:
        return Recreated("it has Replace=true and Force=true", "remove Force=true in an earlier merge")
    if replace and (key.group, key.kind) == ("batch", "Job") and not dig(target.manifest, "spec", "manualSelector"):
        return Fails("Replace=true without Force=true drops the selector that Kubernetes gave it")
    applied = ignore_differences.applied(node.app, node.settings, live, target)
    if applied == live.manifest or not (fields := immutable.changed_fields(key, live.manifest, applied)):
        return None
    change = f"{' and '.join(fields)} cannot change"
    if force:
        return Recreated(f"{change}, and it has Force=true", f"leave {' and '.join(fields)} as it was")
    if immutable.is_binding(key) and not replace:
        return Recreated("roleRef cannot change", "leave roleRef as it was")
    return Fails(change)


def _retries(app: Application) -> bool:
    """An automated sync with no `retry` is tried five times more."""
    retry = dig(app.spec, "syncPolicy", "retry")
    return app.automated if retry is None else bool(dig(retry, "limit"))


def _diffs_on_server(node: AppNode) -> bool:
    own = [item.strip() for item in dig_text(node.app.annotations, COMPARE_OPTIONS).split(",")]
    by_default = node.settings.params.get("controller.diff.server.side", "").lower() == "true"
    return "ServerSideDiff=false" not in own and (by_default or "ServerSideDiff=true" in own)


def _is_set(option: str, app: Application, target: Resource) -> bool:
    return option in app.sync_options or options.has_option(target, option)


def _server_side(app: Application, target: Resource) -> bool:
    return _is_set("ServerSideApply=true", app, target) and not options.has_option(target, "ServerSideApply=false")
