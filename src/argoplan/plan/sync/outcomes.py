"""Turns what one app's sync, or one set's reconciliation, does into departures."""

from collections.abc import Iterator

from msgspec.structs import replace

from argoplan.model.evaluation import Failed, Rendered, Unevaluated
from argoplan.model.risks import When
from argoplan.model.tree import AppNode, SetNode
from argoplan.plan.generated import successors
from argoplan.plan.index import PlanIndex, child_key
from argoplan.plan.sync import sets
from argoplan.plan.sync.departure import Departure, of_node, of_resource
from argoplan.plan.sync.fate import Disposition
from argoplan.plan.sync.sync import Sync


def of_sync(world: PlanIndex, base: AppNode, sync: Sync) -> Iterator[Departure]:
    before, delay, app = world.rendered(base) or {}, sync.delay, sync.node.app
    superseded = successors(sync.removals, (item.key for item in sync.state.gained))
    chosen = (name for name in ("background", "orphan") if f"PrunePropagationPolicy={name}" in app.sync_options)
    propagation = next(chosen, "foreground")
    for key, fate in sync.removals.items():
        if child_key(key):  # Or "the app" would read as the child.
            fate = replace(fate, reason=f"it leaves {app.name}, and {fate.reason}")
        departure = of_resource(world, base, before[key], fate.after(delay))
        yield replace(departure, released=not delay, superseded=key in superseded, propagation=propagation)
    # What holds no data loses nothing by being recreated, so that is only a finding.
    for key, how in sync.trouble.recreated.items():
        if key in before and (world.holds_data(key) or child_key(key)):
            fate = Disposition(When.MERGE, f"it is deleted and created anew: {how.why}", how.remedy)
            fate = fate.after(sync.hold(sync.state.target[key])).after(delay)
            yield replace(of_resource(world, base, before[key], fate), adoptable=False)


def of_set(world: PlanIndex, base: SetNode, node: SetNode, delay: Disposition | None) -> Iterator[Departure]:
    dropped = sets.dropped(world.base.children(base.place.id), base, node)
    if dropped:
        delay = delay or sets.stall(node, world)
    fate, place = sets.on_drop(node).after(delay), node.place
    for child in dropped:
        if sets.CONTROLLER_POLICY not in node.settings.params:
            world.assumptions.add(sets.DEFAULT_POLICY)
        at_head = node is world.head.sets.get(place.id)
        departure = of_node(world, child, fate)
        yield replace(departure, file=place.file, line=place.line, line_at_head=at_head, released=not delay)


def unknown_of_app(world: PlanIndex, base: AppNode, node: AppNode) -> Failed | Unevaluated | None:
    """What keeps us from telling what it deletes. What fails at the head deletes nothing."""
    before, after = world.opened(base), world.opened(node)
    if isinstance(after, Failed) or base.inputs.fingerprint == node.inputs.fingerprint:
        return None
    return next((side for side in (before, after) if not isinstance(side, Rendered)), None)


def unknown_of_set(base: SetNode, node: SetNode) -> Failed | Unevaluated | None:
    before, after = base.expansion.problem, node.expansion.problem
    return None if isinstance(after, Failed) else before or after
