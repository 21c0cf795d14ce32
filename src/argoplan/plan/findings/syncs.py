"""Findings on syncs: those that fail, and what they recreate."""

from collections.abc import Iterator

from argoplan.model.risks import Finding, Rule, When
from argoplan.plan.findings.located import finding
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync import options
from argoplan.plan.sync.merged import Merged
from argoplan.plan.sync.sync import Sync


def find(merged: Merged, world: PlanIndex) -> Iterator[Finding]:
    for sync in merged.syncs:
        if sync.delay is None or sync.delay.due:
            yield from _failures(sync)
            yield from _recreations(sync)
    yield from _homeless(merged, world)


def _failures(sync: Sync) -> Iterator[Finding]:
    for why in sync.refusals:
        yield finding(_rule(on_merge=sync.delay is None), sync.node, f"no sync starts: {why}")
    if sync.refusals:
        return
    rule = _rule(on_merge=sync.fails and sync.delay is None)
    for resource, why, _ in sync.trouble.faults:
        yield finding(rule, sync.node, f"{options.title(resource.key)}: {why}", resource)


def _recreations(sync: Sync) -> Iterator[Finding]:
    for key, how in sync.trouble.recreated.items():
        resource = sync.state.target[key]
        if not (resource.is_hook and key.kind in ("Job", "Pod")):  # Running again is what those are for.
            message = f"{options.title(key)} is deleted and created anew: {how.why}"
            yield finding(Rule.RECREATED, sync.node, message, resource)


def _homeless(merged: Merged, world: PlanIndex) -> Iterator[Finding]:
    """Apps that go on wanting resources in a Namespace that is deleted."""
    if not merged.emptied:
        return
    syncs = {sync.node.place.id: sync for sync in merged.syncs if sync.delay is None}
    for base, namespace in merged.emptied:
        name, sync = namespace.key.name, syncs.get(base.place.id)
        node = sync.node if sync else world.head.apps.get(base.place.id)
        if node is None or not namespace.fate.certain:  # Whoever may adopt it also creates it anew.
            continue
        if world.site(node) == namespace.site and any(key.namespace == name for key in world.rendered(node) or ()):
            # Argo CD syncs each revision once, unless it heals.
            syncs_again = options.automates(node.app, "selfHeal") or (
                node.app.automated and not (sync and not sync.idle)
            )
            rule = _rule(on_merge=namespace.fate.when is When.MERGE and syncs_again)
            yield finding(rule, node, f"Namespace {name} is deleted, and the app still has resources in it")


def _rule(*, on_merge: bool) -> Rule:
    return Rule.SYNC_FAILS if on_merge else Rule.LATER_SYNC_FAILS
