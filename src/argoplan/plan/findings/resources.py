"""Findings on syncs and on what apps hold: what fails, is recreated, has two owners, or stays behind."""

from collections import Counter
from collections.abc import Iterator

from argoplan.argocd.sync_options import sync_annotations
from argoplan.manifests.crds import served_versions
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.model.notes import Code, note
from argoplan.model.risks import Finding, Rule
from argoplan.model.tree import AppNode
from argoplan.plan.findings.apps import finding
from argoplan.plan.findings.syncs import Places, ignored_fields
from argoplan.plan.index import ClusterId, PlanIndex, child_key, key_of
from argoplan.plan.sync.merged import Merge
from argoplan.plan.sync.owners import Owners
from argoplan.plan.sync.simulate import Sync


def find(merge: Merge, index: PlanIndex) -> Iterator[Finding]:
    places, clashes = Places(index), _Clashes(merge.simulator.owners, index)
    for sync in merge.syncs:
        if sync.delay is None or sync.delay.due:
            yield from _failures(sync, places)
            yield from ignored_fields(sync, places)
            yield from _recreations(sync)
        if sync.node is index.head.apps.get(sync.node.id):
            yield from clashes.of(sync)
            yield from _apis(sync)
            yield from _old_copy(sync)
    yield from _deleted_namespaces(merge, index)


def _failures(sync: Sync, places: Places) -> Iterator[Finding]:
    for why in sync.refusals:
        yield finding(_failure(on_merge=sync.delay is None), sync.node, note(Code.NO_SYNC_STARTS), why)
    rule = _failure(on_merge=sync.fails and sync.delay is None)
    for item, reasons, _ in () if sync.refusals else sync.trouble.faults:
        yield finding(
            rule, sync.node, note(Code.OF_RESOURCE, item.key.title), *reasons, at=places.edit(sync, item, reasons)
        )


def _recreations(sync: Sync) -> Iterator[Finding]:
    for key, how in sync.trouble.recreated.items():
        item, live = sync.state.target[key], sync.state.live(key)
        # Running again is what a Job is for, and a hook that each sync deleted before loses nothing by this one.
        is_routine = key.kind in ("Job", "Pod") or (live and sync_annotations(live).deleted_before_sync)
        if how.certain and not (item.is_hook and is_routine):
            yield finding(Rule.RECREATED, sync.node, note(Code.RESOURCE_RECREATED, key.title), *how.why, at=item)


class _Clashes:
    """The resources that an app gains, and that others hold too."""

    def __init__(self, owners: Owners, index: PlanIndex) -> None:
        self._owners, self._index = owners, index
        self._holders: dict[tuple[ClusterId, ResourceKey], Counter[str]] = {}  # Names, in order.

    def of(self, sync: Sync) -> Iterator[Finding]:
        index, node, cluster = self._index, sync.node, self._index.cluster(sync.node)
        # An app or set of its own in the tree is compared with its namesakes there.
        added = {key_of(child) for child in index.head.children(node.id) if index.base.node(child.id) is None}
        for item in sync.state.gained:
            holders = self._owners.seen(cluster, item.key, at_head=True)
            if not holders[1:2] or item.is_hook or child_key(item.key) in added:
                continue
            # A renamed app takes over a clash; it does not introduce one.
            if len(holders) > len(self._owners.seen(cluster, item.key, at_head=False)):
                if (cluster, item.key) not in self._holders:
                    self._holders[cluster, item.key] = Counter(sorted(other.app.name for other, _ in holders))
                yield _clash(node, item, self._holders[cluster, item.key])


def _clash(node: AppNode, item: Resource, holders: Counter[str]) -> Finding:
    """The app is one of the `holders`, where it may have a namesake."""
    own = node.app.name if holders[node.app.name] == 1 else None
    first, more = next(name for name in holders if name != own), len(holders) - (own is not None) - 1
    what = (
        note(Code.SHARED_BY_MANY, item.key.title, first, str(more))
        if more
        else note(Code.SHARED, item.key.title, first)
    )
    return finding(Rule.DUPLICATE_APP if child_key(item.key) else Rule.SHARED_RESOURCE, node, what, at=item)


def _apis(sync: Sync) -> Iterator[Finding]:
    for item, problem in sync.trouble.unserved:
        yield finding(Rule.API_NOT_SERVED, sync.node, note(Code.OF_RESOURCE, item.key.title), problem.why, at=item)
    for item in sync.state.edited:
        if item.key.is_crd and (live := sync.state.live(item.key)):
            kept = served_versions(item.manifest)
            if gone := [version for version in served_versions(live.manifest) if version not in kept]:
                what = note(Code.VERSION_REMOVED, item.key.title, ", ".join(gone))
                yield finding(Rule.CRD_VERSION_REMOVED, sync.node, what, at=item)


def _old_copy(sync: Sync) -> Iterator[Finding]:
    base, node = sync.base, sync.node
    if base is None or base.app.destination == node.app.destination or sync.refusals:
        return
    old, new = (f"{item.cluster}/{item.app.destination.namespace}".rstrip("/") for item in (base, node))
    if old != new and not all(each.on_merge for each in sync.removals.values()):
        yield finding(Rule.DESTINATION_CHANGED, node, note(Code.OLD_COPY, old, new))


def _deleted_namespaces(merge: Merge, index: PlanIndex) -> Iterator[Finding]:
    """Apps that go on wanting resources in one."""
    syncs = {sync.node.id: sync for sync in merge.syncs if sync.delay is None}
    for base, namespace in merge.removals.emptied:
        name, sync = namespace.key.name, syncs.get(base.id)
        node = sync.node if sync else index.head.apps.get(base.id)
        if node is None or not namespace.disposition.certain:  # Whoever may adopt it also creates it anew.
            continue
        if index.cluster(node) == namespace.cluster and any(it.namespace == name for it in index.resources(node) or ()):
            # Argo CD syncs each revision once, unless it heals.
            syncs_again = node.app.sync_policy.self_heal or (node.app.automated and not (sync and not sync.idle))
            rule = _failure(on_merge=namespace.disposition.on_merge and syncs_again)
            yield finding(rule, node, note(Code.NAMESPACE_STILL_USED, name))


def _failure(*, on_merge: bool) -> Rule:
    return Rule.SYNC_FAILS if on_merge else Rule.LATER_SYNC_FAILS
