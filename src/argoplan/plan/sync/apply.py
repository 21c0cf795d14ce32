"""What goes wrong in one sync, and what it recreates. What was already wrong at the base is left out."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from argoplan.argocd import ignore_differences
from argoplan.argocd.sync_options import is_applied, sync_annotations, wave
from argoplan.argocd.versions import Feature
from argoplan.manifests import kinds
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig, dig_text
from argoplan.model.notes import Code, Note, Notes, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync import cluster, immutable, invalid
from argoplan.plan.sync.cluster import Unserved
from argoplan.plan.sync.comparison import Comparison
from argoplan.plan.sync.owners import Owners


class Fault(NamedTuple):
    resource: Resource
    why: Notes
    early: bool = False  # The sync finds it before it touches anything, not at the resource's wave.


class Recreated(NamedTuple):
    why: Notes
    remedy: Note


class Trouble(Struct, frozen=True):
    faults: list[Fault]
    recreated: dict[ResourceKey, Recreated]
    unserved: list[tuple[Resource, Unserved]]


def examine(index: PlanIndex, state: Comparison, owners: Owners) -> Trouble:
    node, options = state.node, state.node.app.sync_options
    trouble = Trouble([Fault(item, (why,), early=True) for item, why in state.forbidden], {}, [])
    _check_kinds(index, state, trouble)
    trouble.faults.extend(_namespace_faults(index, state))
    owners.search(node, state.gained)
    edited = {item.key for item in state.edited}
    for key, target in state.target.items():
        # Applying an unchanged manifest does nothing, unless an option or a hook says otherwise.
        if key not in edited and not ((options.replace or target.annotations) and is_applied(target)):
            continue
        live = state.live(key)
        if live is None and (taken := owners.remaining(node, key)):
            live = taken.resource
            if options.fail_on_shared:
                trouble.faults.append(_fault(target, Code.FAIL_ON_SHARED, taken.app.app.name, early=True))
        result = _before_sync(node, live, target)
        if not result and (key in state.changed or target.is_hook or not options.out_of_sync_only):
            result = _apply(index, node, live, target)
        if isinstance(result, Recreated):
            trouble.recreated[key] = result
        elif result:
            trouble.faults.append(result)
    return trouble


def _before_sync(node: AppNode, live: Resource | None, target: Resource) -> Fault | Recreated | None:
    """A server-side diff is a dry run of the apply. If that fails, the app has no status and no sync starts."""
    if why := invalid.unreadable(live, target):
        return _fault(target, Code.REFUSED, why, early=True)
    if live is None or target.is_hook or not node.app.diffs_on_server(node.settings.controllers.server_side_diff):
        return None
    if fields := immutable.changed_fields(target.key, live.manifest, target.manifest):
        return Fault(target, (note(Code.DIFF_FAILS), note(Code.IMMUTABLE, *fields)), early=True)
    why = invalid.introduced(live, target)
    return Fault(target, (note(Code.DIFF_FAILS), note(Code.REFUSED, why)), early=True) if why else None


def _apply(index: PlanIndex, node: AppNode, live: Resource | None, target: Resource) -> Fault | Recreated | None:
    """What comes of applying one manifest over its live object, where that is not a plain update."""
    if why := invalid.introduced(live, target):
        return _fault(target, Code.REFUSED, why)
    if live and target.is_hook and not dig_text(target.manifest, "metadata", "name"):
        return None
    app, new = node.app, sync_annotations(target)
    if live and new.deleted_before_sync:
        return Recreated((note(Code.HOOK_REPLACED),), note(Code.KEEP_AS_RESOURCE))
    old = sync_annotations(live or target)
    if (old.options.force, old.options.replace) != (new.options.force, new.options.replace):
        old = old if index.argocd_has(node, Feature.LIVE_REPLACE_AND_FORCE) else new
    force = new.options.force or old.options.force
    replace = new.options.replace or old.options.replace or app.sync_options.replace
    server_side = (new.options.server_side or app.sync_options.server_side) and not new.options.client_side
    if force and server_side and not replace:
        return _fault(target, Code.FORCED_SERVER_SIDE)
    if live is None:
        return None
    result = _update(node, live, target, force=force, replace=replace)
    if isinstance(result, Fault) and new.deleted_on_failure and app.sync_policy.retries:
        return Recreated((*result.why, note(Code.HOOK_RETRIED)), note(Code.KEEP_UNCHANGED))
    if result or target.key.kind != "PersistentVolumeClaim":
        return result
    if replace and not dig_text(target.manifest, "spec", "volumeName") and cluster.is_bound(index, node, live):
        return _fault(target, Code.REPLACED_CLAIM)
    fixed = immutable.growth(live.manifest, target.manifest) > 0 and cluster.fixed_size(index, node, target)
    return Fault(target, (fixed,)) if fixed else None


def _update(node: AppNode, live: Resource, target: Resource, *, force: bool, replace: bool) -> Fault | Recreated | None:
    key = target.key
    if replace and (key.is_crd or key.is_namespace):
        force = False  # Argo CD updates these in place, since their contents would go with them.
    if force and replace:
        return Recreated((note(Code.REPLACE_FORCED),), note(Code.KEEP_UNFORCED))
    if replace and (key.group, key.kind) == ("batch", "Job") and not dig(target.manifest, "spec", "manualSelector"):
        return _fault(target, Code.REPLACED_JOB)
    applied = ignore_differences.applied(node.app, node.settings, live, target)
    if applied == live.manifest or not (fields := immutable.changed_fields(key, live.manifest, applied)):
        return None
    if force:
        return Recreated((note(Code.IMMUTABLE_FORCED, *fields),), note(Code.KEEP_FIELDS, *fields))
    if immutable.is_binding(key) and not replace:
        return Recreated((note(Code.IMMUTABLE, "roleRef"),), note(Code.KEEP_FIELDS, "roleRef"))
    return _fault(target, Code.IMMUTABLE, *fields)


def _check_kinds(index: PlanIndex, state: Comparison, trouble: Trouble) -> None:
    definitions = {cluster.defined_kind(item.manifest): item for key, item in state.target.items() if key.is_crd}
    for item in state.edited:
        if state.has_kind_of(item):
            continue
        crd, api_version = definitions.get((item.key.group, item.key.kind)), dig_text(item.manifest, "apiVersion")
        problem = None
        if crd is None:
            problem = cluster.unserved(index, state.node, item)
        elif api_version.rpartition("/")[2] not in cluster.served_versions(crd.manifest):
            problem = Unserved(note(Code.CRD_LACKS_VERSION, item.key.kind, api_version), certain=True)
        elif state.live(crd.key) is None and state.before and wave(crd) > wave(item):
            problem = Unserved(note(Code.CRD_TOO_LATE), state.node.settings.closed_world)
        if problem:
            trouble.unserved.append((item, problem))
        if problem and problem.certain:
            lenient = crd or state.node.app.sync_options.skip_dry_run or sync_annotations(item).options.skip_dry_run
            trouble.faults.append(Fault(item, (problem.why,), early=not lenient))


def _namespace_faults(index: PlanIndex, state: Comparison) -> Iterator[Fault]:
    settled = {key.namespace for key in state.before}
    for item in sorted(state.gained, key=wave):
        namespace = item.key.namespace
        if not namespace and kinds.is_namespaced(item.key.group, item.key.kind):
            yield _fault(item, Code.NO_NAMESPACE, early=True)
        elif namespace and namespace not in settled:
            settled.add(namespace)
            own = state.target.get(ResourceKey("", "Namespace", "", namespace))
            in_time = own is not None and wave(own) <= wave(item)
            if not in_time and cluster.lacks_namespace(index, state.node, namespace):
                yield _fault(item, Code.NAMESPACE_MISSING, namespace)


def _fault(resource: Resource, code: Code, *args: str, early: bool = False) -> Fault:
    return Fault(resource, (note(code, *args),), early)
