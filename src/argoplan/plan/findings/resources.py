"""Findings on what apps hold: resources with two owners, APIs that go away, copies that stay behind."""

from collections.abc import Iterator

from argoplan.model.risks import Finding, Rule, When
from argoplan.plan.findings.located import finding
from argoplan.plan.index import PlanIndex, child_key, key_of
from argoplan.plan.sync import options
from argoplan.plan.sync.merged import Merged
from argoplan.plan.sync.owners import Owners
from argoplan.plan.sync.presence import served_versions
from argoplan.plan.sync.sync import Sync


def find(merged: Merged, world: PlanIndex) -> Iterator[Finding]:
    for sync in merged.syncs:
        if sync.node is world.head.apps.get(sync.node.place.id):
            yield from _shared(sync, merged.owners, world)
            yield from _removed_versions(sync)
            yield from _old_copy(sync)
            for resource, problem in sync.trouble.unserved:
                message = f"{options.title(resource.key)}: {problem.why}"
                yield finding(Rule.API_NOT_SERVED, sync.node, message, resource)


def _shared(sync: Sync, owners: Owners, world: PlanIndex) -> Iterator[Finding]:
    node, site = sync.node, world.site(sync.node)
    # An app or set of its own in the walk is compared with its namesakes there.
    children = world.head.children(node.place.id) if sync.state.gained else ()
    added = {key_of(child) for child in children if world.base.node(child.place.id) is None}
    for resource in sync.state.gained:
        if resource.is_hook or child_key(resource.key) in added:
            continue
        holders = owners.at_head(site, resource.key)
        others = sorted({other.app.name for other, _ in holders if other.place.id != node.place.id})
        # A renamed app takes over a clash; it does not introduce one.
        if others and len(holders) > len(owners.at_base(site, resource.key)):
            rule = Rule.DUPLICATE_APP if child_key(resource.key) else Rule.SHARED_RESOURCE
            more = f" and {len(others) - 1} more" if len(others) > 1 else ""
            yield finding(rule, node, f"{options.title(resource.key)} also belongs to {others[0]}{more}", resource)


def _removed_versions(sync: Sync) -> Iterator[Finding]:
    for resource in sync.state.edited:
        if options.is_crd(resource.key) and (live := sync.state.live(resource.key)):
            kept = served_versions(resource.manifest)
            if gone := [version for version in served_versions(live.manifest) if version not in kept]:
                message = f"{options.title(resource.key)} no longer serves {', '.join(gone)}"
                yield finding(Rule.CRD_VERSION_REMOVED, sync.node, message, resource)


def _old_copy(sync: Sync) -> Iterator[Finding]:
    base, node = sync.base, sync.node
    if base is None or base.app.destination == node.app.destination or sync.refusals:
        return
    old, new = (f"{item.cluster}/{item.app.destination.namespace}".rstrip("/") for item in (base, node))
    if old != new and any(fate.when is not When.MERGE for fate in sync.removals.values()):
        message = f"the destination moves from {old} to {new}, and the old copy keeps running"
        yield finding(Rule.DESTINATION_CHANGED, node, message)
