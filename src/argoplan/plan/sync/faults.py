"""What goes wrong in one sync, and what it recreates. What was already wrong at the base is left out."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from argoplan.manifests import kinds
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig_text
from argoplan.plan.sync import apply, immutable, invalid, options
from argoplan.plan.sync.comparison import Comparison
from argoplan.plan.sync.owners import Owners
from argoplan.plan.sync.presence import Presence, Unserved, defined_kind, served_versions

_SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"


class Fault(NamedTuple):
    resource: Resource
    why: str
    early: bool = False  # The sync finds it before it touches anything, not at the resource's wave.


class Trouble(Struct, frozen=True):
    faults: list[Fault]
    recreated: dict[ResourceKey, apply.Recreated]
    unserved: list[tuple[Resource, Unserved]]


def examine(state: Comparison, presence: Presence, owners: Owners) -> Trouble:
    trouble = Trouble([Fault(item, why, early=True) for item, why in state.forbidden], {}, [])
    _check_kinds(state, presence, trouble)
    trouble.faults.extend(_namespace_faults(state, presence))
    owners.search(state.node, state.gained)
    app = state.node.app
    for target in _notable(state):
        live = state.live(target.key)
        if live is None and (taken := owners.remaining(state.node, target.key)):
            other, live = taken
            if "FailOnSharedResource=true" in app.sync_options:
                why = f"it belongs to {other.app.name}, and the app has FailOnSharedResource=true"
                trouble.faults.append(Fault(target, why, early=True))
        result = apply.outcome(state.node, live, target, differs=target.key in state.changed)
        if why := invalid.unreadable(live, target) or apply.stops_comparison(state.node, live, target):
            trouble.faults.append(Fault(target, why, early=True))
        elif isinstance(result, apply.Recreated):
            trouble.recreated[target.key] = result
        elif result:
            trouble.faults.append(Fault(target, result.why))
        elif live and target.key.kind == "PersistentVolumeClaim" and (why := _claim(state, live, target, presence)):
            trouble.faults.append(Fault(target, why))
    return trouble


def _notable(state: Comparison) -> Iterator[Resource]:
    """Applying an unchanged manifest does nothing, unless an option or a hook says otherwise."""
    replaces = "Replace=true" in state.node.app.sync_options
    edited = {item.key for item in state.edited}
    for key, item in state.target.items():
        if key in edited or ((replaces or item.annotations) and options.is_applied(item)):
            yield item


def _claim(state: Comparison, live: Resource, target: Resource, presence: Presence) -> str:
    app = state.node.app
    replaced = apply.replaces(app, live, target) and not apply.skips(app, target, differs=target.key in state.changed)
    if replaced and not dig_text(target.manifest, "spec", "volumeName") and presence.is_bound(state.node, live):
        return "Replace=true drops the volumeName that Kubernetes gave it"
    why = presence.fixed_size(target) if immutable.growth(live.manifest, target.manifest) > 0 else ""
    return why and f"it cannot grow: {why}"


def _check_kinds(state: Comparison, presence: Presence, trouble: Trouble) -> None:
    definitions = {defined_kind(item.manifest): item for key, item in state.target.items() if options.is_crd(key)}
    for item in state.edited:
        crd = definitions.get((item.key.group, item.key.kind))
        if state.has_kind_of(item):
            continue
        if crd is None:
            problem = presence.unserved(state.node, item)
        elif dig_text(item.manifest, "apiVersion").rpartition("/")[2] not in served_versions(crd.manifest):
            problem = Unserved(f"the app's CRD does not serve {item.manifest.get('apiVersion')}", certain=True)
        elif state.live(crd.key) is None and state.before and options.wave(crd) > options.wave(item):
            problem = Unserved("its new CRD comes in a later wave", state.node.settings.closed_world)
        else:
            problem = None
        if problem:
            trouble.unserved.append((item, problem))
        if problem and problem.certain:
            lenient = crd or _SKIP_DRY_RUN in state.node.app.sync_options or options.has_option(item, _SKIP_DRY_RUN)
            trouble.faults.append(Fault(item, problem.why, early=not lenient))


def _namespace_faults(state: Comparison, presence: Presence) -> Iterator[Fault]:
    if not state.gained:
        return
    settled = {key.namespace for key in state.before}
    for item in sorted(state.gained, key=options.wave):
        namespace = item.key.namespace
        if not namespace and kinds.is_namespaced(item.key.group, item.key.kind):
            yield Fault(item, "neither it nor the app's destination names a namespace", early=True)
        elif namespace and namespace not in settled:
            settled.add(namespace)
            own = state.target.get(ResourceKey("", "Namespace", "", namespace))
            in_time = own is not None and options.wave(own) <= options.wave(item)
            if not in_time and presence.lacks_namespace(state.node, namespace):
                yield Fault(item, f"namespace {namespace} does not exist, and CreateNamespace=true does not make it")
