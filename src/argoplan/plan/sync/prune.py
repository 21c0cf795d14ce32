"""What becomes of a resource that leaves an app, while the app stays. The live object's annotations decide."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from argoplan.argocd.apps import Application
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.manifests.values import dig
from argoplan.model.risks import When
from argoplan.plan.sync import options
from argoplan.plan.sync.fate import Disposition, later, left
from argoplan.plan.sync.projects import Permits

REMEDY = "annotate it with Prune=false in an earlier merge"
PRUNED = Disposition(When.MERGE, "the app syncs automatically with prune: true", REMEDY)

_AFTER_EVERY_WAVE = 10**18


def overlooked(resource: Resource, permits: Permits) -> Disposition | None:
    """Why a sync does not see it as something to prune at all."""
    key, app = resource.key, permits.app
    if options.is_crd(key):
        return left("Argo CD never prunes a CRD")
    if resource.is_hook:
        return left("Argo CD never prunes a hook")
    if options.is_owned(resource):
        return left("it has an owner reference")
    if forbidden := permits.forbids(key):
        return left(forbidden)
    manages_namespace = dig(app.spec, "syncPolicy", "managedNamespaceMetadata") is not None
    if manages_namespace and options.is_namespace(key) and key.name == app.destination.namespace:
        return left("the app has managedNamespaceMetadata")
    return None


def spared(resource: Resource, app: Application) -> Disposition | None:
    source = options.option_source(resource, app, "Prune", "false")
    return left(source) if source else None


def unattended(app: Application, *, emptied: bool) -> Disposition | None:
    """Why the app's policy prunes nothing until someone asks for it."""
    if not app.automated:
        reason = "the app has no automated sync"
    elif not options.automates(app, "prune"):
        reason = "the app's automated sync has no prune: true"
    elif emptied and not options.automates(app, "allowEmpty"):
        reason = "nothing else remains in the app, and it has no allowEmpty: true"
    else:
        return None
    return later(reason, "a manual sync with prune", REMEDY)


class Stop(NamedTuple):
    """Where a sync gets no further: it applies nothing from `wave` on."""

    wave: float
    fate: Disposition


def run(
    removed: Sequence[Resource],
    app: Application,
    failure: Stop | None,
    lingers: Callable[[ResourceKey], bool],
) -> tuple[dict[ResourceKey, Disposition], Stop | None]:
    """The prunes of a sync that has started: what becomes of each, and where the sync stops.

    `failure` is where it stops anyway. `lingers` tells what stays terminating once it is deleted.
    """
    fates: dict[ResourceKey, Disposition] = {}
    stop, held, previous = failure, None, -math.inf
    for wave, batch in _batches(removed, app):
        if held is None and stop and stop.wave <= wave:
            held = stop.fate
        if held is None and (held := _confirmation(batch, app)):
            stop = Stop(wave + 1 if wave == previous else wave, held)
        fates |= {resource.key: spared(resource, app) or held or PRUNED for resource in batch}
        if held is None and (stuck := [r.key for r in batch if fates[r.key].due and lingers(r.key)]):
            held = later("it is pruned in a later wave", f"{options.title(stuck[0])} to go", REMEDY)
            stop = Stop(wave + 1, held)
        previous = wave
    return fates, stop


def _confirmation(batch: Sequence[Resource], app: Application) -> Disposition | None:
    for resource in batch:
        if options.option_source(resource, app, "Prune", "confirm"):
            return later(f"Prune=confirm applies to {options.title(resource.key)}", "a confirmation", REMEDY)
    return None


def _batches(removed: Sequence[Resource], app: Application) -> Iterator[tuple[float, list[Resource]]]:
    """The prunes in the order that they run, each batch with the wave whose applies it precedes.

    Argo CD mirrors the waves of the prunes, so that the highest runs at the lowest one's place. It does so anew after
    each batch, among those that are still there.
    """
    last = [r for r in removed if "PruneLast=true" in app.sync_options or options.has_option(r, "PruneLast=true")]
    final = {resource.key for resource in last}
    pending: dict[float, list[Resource]] = {}
    for resource in removed:
        if resource.key not in final:
            pending.setdefault(options.wave(resource), []).append(resource)
    lasting = {options.wave(r) for r in removed if r.key in final or spared(r, app)}
    yield from _mirrored(pending, lasting)
    if last:
        yield _AFTER_EVERY_WAVE, last


def _mirrored(pending: Mapping[float, list[Resource]], lasting: set[float]) -> Iterator[tuple[float, list[Resource]]]:
    waves = sorted({*pending, *lasting})
    place = 0
    for wave in reversed(waves):
        if wave in pending:
            yield waves[place], pending[wave]
        place += wave in lasting
