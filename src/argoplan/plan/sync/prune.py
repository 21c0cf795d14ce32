"""What becomes of a resource that leaves an app, while the app stays. The live object's annotations decide."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from argoplan.argocd.apps import Application
from argoplan.argocd.sync_options import Consent, consents, sync_annotations, wave
from argoplan.argocd.tracking import tracked_crd
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.notes import Code, Note, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import grouped
from argoplan.plan.sync.comparison import Comparison
from argoplan.plan.sync.disposition import Disposition, deleted, later, left
from argoplan.plan.sync.projects import Protection

_REMEDY = note(Code.KEEP_BY_ANNOTATION)
_PRUNED = deleted(note(Code.AUTO_PRUNE), _REMEDY)
_AFTER_EVERY_WAVE = 10**18


def overlooked(resource: Resource, protection: Protection) -> Disposition | None:
    """Why a sync does not see it as something to prune at all."""
    key, app = resource.key, protection.after.app
    if key.is_crd and not tracked_crd(resource, protection.before.app, protection.settings):
        return left(Code.CRD_NOT_PRUNED)
    if resource.is_hook:
        return left(Code.HOOK_NOT_PRUNED)
    if dig_list(resource.manifest, "metadata", "ownerReferences"):
        return left(Code.OWNER_REFERENCE)
    if forbidden := protection.spares(key):
        return forbidden
    if app.sync_policy.manages_namespace and key.is_namespace and key.name == app.destination.namespace:
        return left(Code.MANAGED_NAMESPACE)
    return None


def spared(resource: Resource, node: AppNode) -> Disposition | None:
    code = Code.ANNOTATED if sync_annotations(resource).options.prune else Code.APP_OPTION
    return left(code, "Prune=false") if Consent.FALSE in _consents(resource, node) else None


def _consents(resource: Resource, node: AppNode) -> tuple[Consent, ...]:
    return consents(sync_annotations(resource).options.prune, node.app.sync_options.prune, node.settings.version)


def until_fixed(app: Application) -> Disposition:
    return _waits(note(Code.SYNC_FAILS_FIRST), Code.WAIT_FIX, app.name)


def unattended(app: Application, *, emptied: bool) -> Disposition | None:
    """Why the app's policy prunes nothing until someone asks for it."""
    if not app.automated:
        return _waits(note(Code.NOT_AUTOMATED), Code.WAIT_PRUNE)
    if not app.sync_policy.prune:
        return _waits(note(Code.NO_AUTO_PRUNE), Code.WAIT_PRUNE)
    if emptied and not app.sync_policy.allow_empty:
        return _waits(note(Code.NO_ALLOW_EMPTY), Code.WAIT_PRUNE)
    return None


def idle(state: Comparison, removed: list[Resource], *, emptied: bool) -> Disposition | None:
    """Why no sync starts."""
    app, policy = state.node.app, state.node.app.sync_policy
    if not policy.automated or (policy.prune and emptied and not policy.allow_empty):
        return _waits(note(Code.NO_AUTO_SYNC), Code.WAIT_MANUAL_SYNC, app.name)
    if app.skips_reconcile:
        return _waits(note(Code.SKIP_RECONCILE), Code.WAIT_RECONCILE, app.name)
    if any(window.always_denies for window in state.permits.windows):
        return _waits(note(Code.ENDLESS_WINDOW, app.project), Code.WAIT_MANUAL_SYNC, app.name)
    extra = removed + state.turned_into_hooks if policy.prune else []
    is_out_of_sync = state.changed or state.changes_namespace_metadata
    if not is_out_of_sync and all(sync_annotations(item).ignore_extraneous for item in extra):
        return _waits(note(Code.IGNORE_EXTRANEOUS), Code.WAIT_NEXT_SYNC, app.name)
    return None


def needs_confirmation(resource: Resource, node: AppNode) -> bool:
    return Consent.CONFIRM in _consents(resource, node)


def may_be_approved(app: Application) -> bool:
    """The annotation confirms every deletion that starts before its time, and we do not know when the merge is."""
    return bool(dig_text(app.manifest, "metadata", "annotations", "argocd.argoproj.io/deletion-approved"))


class Stop(NamedTuple):
    """Where a sync gets no further: it applies nothing from `wave` on."""

    wave: float
    disposition: Disposition


def run(
    removed: Sequence[Resource], node: AppNode, failure: Stop | None, lingers: Callable[[ResourceKey], bool]
) -> tuple[dict[ResourceKey, Disposition], Stop | None]:
    """The prunes of a sync that has started: what becomes of each, and where the sync stops.

    `failure` is where it stops anyway. `lingers` tells what stays terminating once it is deleted.
    """
    found: dict[ResourceKey, Disposition] = {}
    stop, held, previous, pruned = failure, None, -math.inf, _PRUNED
    for place, batch in _batches(removed, node):
        if held is None and stop and stop.wave <= place:
            held = stop.disposition
        if held is None and (asking := [item.key for item in batch if needs_confirmation(item, node)]):
            if may_be_approved(node.app):
                pruned = _PRUNED.maybe(Code.MAY_BE_APPROVED)
            else:
                held = _waits(note(Code.PRUNE_CONFIRM, asking[0].title), Code.WAIT_CONFIRMATION)
                stop = Stop(place + 1 if place == previous else place, held)
        found |= {item.key: spared(item, node) or held or pruned for item in batch}
        if held is None and (stuck := [item.key for item in batch if found[item.key].due and lingers(item.key)]):
            held = _waits(note(Code.LATER_WAVE), Code.WAIT_GONE, stuck[0].title)
            stop = Stop(place + 1, held)
        previous = place
    return found, stop


def outlasts(item: Resource, removed: Sequence[Resource], node: AppNode, applied_in: float) -> bool:
    """Whether one of the `removed` is still there when the app's automated sync applies a wave."""
    if spared(item, node) or needs_confirmation(item, node) or (node.app.automated and not node.app.sync_policy.prune):
        return True
    return any(place > applied_in and item in batch for place, batch in _batches(removed, node))


def _batches(removed: Sequence[Resource], node: AppNode) -> Iterator[tuple[float, list[Resource]]]:
    """The prunes in the order that they run, each batch with the wave whose applies it precedes.

    Argo CD mirrors the waves of the prunes, so that the highest runs at the lowest one's place. It does so anew after
    each batch, among those that are still there.
    """
    all_last = node.app.sync_options.prune_last
    last = {r.key: r for r in removed if all_last or sync_annotations(r).options.prune_last}
    pending = grouped((wave(item), item) for item in removed if item.key not in last)
    lasting = {wave(item) for item in removed if item.key in last or spared(item, node)}
    waves, place = sorted({*pending, *lasting}), 0
    for each in reversed(waves):
        if each in pending:
            yield waves[place], pending[each]
        place += each in lasting
    if last:
        yield _AFTER_EVERY_WAVE, list(last.values())


def _waits(why: Note, until: Code, *args: str) -> Disposition:
    return later(why, note(until, *args), _REMEDY)
