"""What one app does about the merge: whether a sync starts, how far it gets, and what it deletes."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from argoplan.argocd import generate_paths, ignore_differences
from argoplan.argocd.apps import ArgoObject
from argoplan.argocd.sync_options import is_live, wave
from argoplan.argocd.tracking import tracked_namespace
from argoplan.argocd.versions import Feature
from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.model.notes import Code, Note, note
from argoplan.model.risks import When
from argoplan.model.tree import AppNode
from argoplan.plan.generated import successors
from argoplan.plan.index import PlanIndex, Resources, address, child_key
from argoplan.plan.sync import apply, claims, dependents, projects, prune
from argoplan.plan.sync.admission import Admission
from argoplan.plan.sync.cascade import Cascades
from argoplan.plan.sync.cluster import ClusterContents
from argoplan.plan.sync.comparison import Comparison
from argoplan.plan.sync.disposition import Departure, Disposition, deleted, left, of_claim, of_resource
from argoplan.plan.sync.owners import Owners
from argoplan.plan.sync.projects import Permits, Protection
from argoplan.plan.sync.stateful import is_stateful

_SUCCEEDED = deleted(note(Code.HOOK_SUCCEEDS), note(Code.KEEP_AFTER_SUCCESS))


@dataclass(slots=True)
class Sync:
    base: AppNode | None
    node: AppNode
    state: Comparison
    trouble: apply.Trouble
    delay: Disposition | None  # Why the app does not get this spec on merge.
    refusals: list[Note]  # Why its spec is invalid.
    idle: Disposition | None = None  # Why no sync starts.
    stop: prune.Stop | None = None
    fails: bool = False  # A sync starts, and gets as far as a fault.
    failing: frozenset[ResourceKey] = frozenset()
    removals: dict[ResourceKey, Disposition] = field(default_factory=dict)

    def declaration(self, child: ResourceKey) -> Resource | None:
        """The resource that declares an app or a set, which may leave its namespace to Argo CD."""
        return self.state.target.get(child) or self.state.target.get(child._replace(namespace=""))

    def respecting(self, child: ArgoObject, key: ResourceKey) -> ArgoObject | None:
        """The child with the live values of the fields that the app ignores, if the sync applies it so."""
        if not (target := self.declaration(key)) or not (live := self.state.live(target.key)):
            return None
        applied = ignore_differences.applied(self.node.app, self.node.settings, live, target)
        return type(child)(applied, child.namespace) if applied != target.manifest else None

    def hold(self, resource: Resource) -> Disposition | None:
        """Why this sync does not apply the resource."""
        if self.idle:
            return self.idle
        if self.stop and wave(resource) >= self.stop.wave:
            return self.stop.disposition
        return prune.until_fixed(self.node.app) if resource.key in self.failing else None


class Simulator:
    def __init__(self, index: PlanIndex, cascades: Cascades) -> None:
        self.owners = Owners(index)
        self._index = index
        self._cascades = cascades
        self._admission = Admission(index)
        self._contents = ClusterContents(index)

    def simulate_sync(self, base: AppNode | None, node: AppNode, delay: Disposition | None) -> Sync | None:
        """None if the app does not render, so that Argo CD does nothing."""
        moved = base is not None and self._changes_cluster(base, node)
        sync = self._simulate(base, node, delay, moved=moved)
        if base and sync and moved and not _is_surely_elsewhere(base, node):
            in_place = self._simulate(base, node, delay, moved=False)
            for key, each in in_place.removals.items() if in_place else ():
                if each.due:
                    sync.removals[key] = each.maybe(Code.MAY_BE_ONE_CLUSTER, base.cluster, node.cluster)
        if base and sync and self._may_go_unnoticed(base, node):
            sync.removals = {key: each.maybe(Code.MAY_GO_UNNOTICED) for key, each in sync.removals.items()}
        return sync

    def _simulate(self, base: AppNode | None, node: AppNode, delay: Disposition | None, *, moved: bool) -> Sync | None:
        index, app = self._index, node.app
        before, target = self._before(base, node) if base else {}, index.resources(node)
        if target is None:
            return None
        lags = base and not delay and projects.awaited(index, base, app.project, node.settings)
        permits = Permits.of(app, base.settings if base and lags else node.settings, base.settings if base else None)
        permits = projects.with_unseen_repositories(index, node, permits)
        base_permits = Permits.of(base.app, base.settings) if base else None
        state = Comparison(node, {} if moved else before, target, permits, base_permits)
        old = list(base_permits.refusals(base.settings)) if base and base_permits else []
        refusals = [why for why in permits.refusals(node.settings) if why not in old]
        trouble = apply.examine(index, state, base.app if base else None, self.owners, self._admission, self._contents)
        sync = Sync(base, node, state, trouble, delay, refusals)
        self._prune(sync)
        if moved:
            sync.removals = {key: left(Code.APP_MOVES, node.cluster) for key, item in before.items() if is_live(item)}
        if permits.windows and any(each.due for each in sync.removals.values()):
            index.assumptions.add(note(Code.ASSUME_WINDOWS_OPEN, app.project))
        return sync

    def departures(self, base: AppNode, sync: Sync) -> Iterator[Departure]:
        index, delay, app = self._index, sync.delay, sync.node.app
        self._race_with_policy(base, sync)
        before, old = self._before(base, sync.node), base.app.sync_policy
        old_propagation = old.options.propagation if old.prune and not delay else None
        superseded = successors(sync.removals, (item.key for item in sync.state.gained))
        for key, disposition in sync.removals.items():
            if child_key(key):  # Or "the app" would read as the child.
                disposition = replace(disposition, why=(note(Code.LEAVES_PARENT, app.name), *disposition.why))
            item = of_resource(index, base, before[key], disposition.after(delay))
            item = replace(item, propagation=app.sync_options.propagation, old_propagation=old_propagation)
            yield replace(item, released=not delay, superseded=key in superseded)
        yield from self._scaled_away(base, sync)
        yield from self._newly_owned(base, sync)
        # What holds no data loses nothing by being recreated, so that is only a finding.
        for key, how in sync.trouble.recreated.items():
            if key in before and (is_stateful(key.group, key.kind, index.config.stateful_kinds) or child_key(key)):
                disposition = Disposition(When.MERGE, (note(Code.RECREATED), *how.why), how.remedy, certain=how.certain)
                disposition = disposition.after(sync.hold(sync.state.target[key])).after(delay)
                yield replace(of_resource(index, base, before[key], disposition), adoptable=False)

    def _before(self, base: AppNode, node: AppNode) -> Resources:
        """What the base renders, and a tracked Namespace that the app stops managing."""
        resources, tracked = self._index.resources(base) or {}, tracked_namespace(base.app, base.settings)
        if not tracked:
            return resources
        key, app = tracked.resource.key, node.app
        is_kept = app.sync_policy.manages_namespace and app.destination.namespace == key.name
        return resources if is_kept else {key: tracked.resource, **resources}

    def _scaled_away(self, base: AppNode, sync: Sync) -> Iterator[Departure]:
        node = sync.node
        for target in (*sync.state.edited, *sync.state.excluded.values()):
            if target.key.kind == "StatefulSet" and (live := sync.state.live(target.key)):
                applied = ignore_differences.applied(node.app, node.settings, live, target)
                cause = Disposition(When.MERGE, ()).after(sync.hold(target)).after(sync.delay)
                owner = of_resource(self._index, base, live, cause)
                yield from (of_claim(owner, *claim) for claim in claims.on_scaling(live.key, live.manifest, applied))

    def _newly_owned(self, base: AppNode, sync: Sync) -> Iterator[Departure]:
        node = sync.node
        for target in sync.state.edited:
            if (live := sync.state.live(target.key)) and dependents.gains_owner(live.manifest, target.manifest):
                applied = ignore_differences.applied(node.app, node.settings, live, target)
                if dependents.gains_owner(live.manifest, applied):
                    goes = dependents.ON_NEW_OWNER.after(sync.hold(target)).after(sync.delay)
                    yield replace(of_resource(self._index, base, live, goes), adoptable=False)

    def _may_go_unnoticed(self, base: AppNode, node: AppNode) -> bool:
        """Argo CD reuses its last render, until that leaves its cache, if no changed file is among the app's paths."""
        files = self._index.change.files
        return base.app.is_written_like(node.app) and generate_paths.leaves_out(node.app, files)

    def last_prunes(self, base: AppNode) -> Iterator[Departure]:
        """A race: what an app that is deleted on merge may prune first, even if its own deletion would spare it."""
        if not base.app.cascades and base.id not in self._index.head.apps:
            for item, disposition in self._stale_prunes(base):
                yield of_resource(self._index, base, item, disposition.maybe(Code.MAY_SYNC_AGAIN))

    def _prune(self, sync: Sync) -> None:
        """For a removed resource, the first reason found is the one that counts."""
        base, state, app, faults = sync.base, sync.state, sync.node.app, sync.trouble.faults
        protection = Protection(state.base_permits or state.permits, state.permits, (base or sync.node).settings)
        if any(item.key.is_crd for item in state.gone):
            self._index.argocd_has(sync.node, Feature.ANNOTATION_TRACKING)  # Which CRDs are tracked depends on it.
        sync.removals = {item.key: found for item in state.gone if (found := prune.overlooked(item, protection))}
        removed = [item for item in state.gone if item.key not in sync.removals]
        emptied = bool(removed) and all(item.is_hook for item in state.target.values())
        unattended = prune.unattended(app, emptied=emptied)
        refused = prune.until_fixed(app) if sync.refusals or any(fault.early for fault in faults) else None

        def lingers(key: ResourceKey) -> bool:
            return not unattended and base is not None and self._cascades.lingers(base, key)

        sync.idle = prune.idle(state, removed, emptied=emptied)
        sync.fails = sync.idle is None and refused is not None
        sync.failing = frozenset(fault.resource.key for fault in faults).difference(sync.trouble.recreated)
        pruned: dict[ResourceKey, Disposition] = {}
        if sync.idle is None and refused is None:
            first = min((wave(fault.resource) for fault in faults), default=None)
            failure = None if first is None else prune.Stop(first + 1, prune.until_fixed(app))
            pruned, stop = prune.run(removed, sync.node, failure, lingers)
            sync.stop, sync.fails = stop, bool(first is not None and stop and (stop is failure or first < stop.wave))
        sync.idle = refused or sync.idle
        for item in removed:
            found = prune.spared(item, sync.node) or refused or unattended or sync.idle or pruned[item.key]
            sync.removals[item.key] = protection.doubted(item.key, found)
        for hook in state.short_lived:
            if not sync.hold(hook) or any(old.key == hook.key for old in state.turned_into_hooks):
                sync.removals[hook.key] = _SUCCEEDED.after(sync.hold(hook))
        if sync.idle and not (sync.fails or state.changed or any(each.due for each in sync.removals.values())):
            faults.clear()  # The change gives nobody a reason to sync the app.
            sync.trouble.recreated.clear()

    def _race_with_policy(self, base: AppNode, sync: Sync) -> None:
        """An app notices a merge independently of its parent, so its old policy may act on the new files first."""
        old, new, removals = base.app.sync_policy, sync.node.app.sync_policy, sync.removals
        if sync.delay or (old == new and not self._changes_cluster(base, sync.node)):
            return
        spends_revision = old.automated and not old.prune and sync.state.changed
        if spends_revision and base.app.sources == sync.node.app.sources and not new.self_heal:
            removals |= {key: each.maybe(Code.MAY_MISS_PRUNE) for key, each in removals.items() if each.on_merge}
        if saved := {key for key, each in removals.items() if not each.on_merge}:
            for item, disposition in self._stale_prunes(base):
                if item.key in saved:
                    disposition = disposition.maybe(Code.MAY_USE_OLD_POLICY)
                    removals[item.key] = replace(disposition, remedy=note(Code.KEEP_POLICY_FIRST))

    def _stale_prunes(self, base: AppNode) -> Iterator[tuple[Resource, Disposition]]:
        """What the app prunes if it syncs once more as it is."""
        if not base.app.sync_policy.prune:
            return
        stale = self._index.app_on_head(base)
        if stale.inputs.fingerprint != base.inputs.fingerprint and (sync := self.simulate_sync(base, stale, None)):
            yield from ((sync.state.before[key], each) for key, each in sync.removals.items() if each.on_merge)

    def _changes_cluster(self, base: AppNode, node: AppNode) -> bool:
        old, new = base.app.destination, node.app.destination
        both = (base.settings, node.settings)
        if any(address(old, settings) == address(new, settings) for settings in both):
            return False
        undeclared = not any(settings.cluster_of(destination) for settings in both for destination in (old, new))
        if undeclared and bool(old.server) != bool(new.server):
            self._index.assumptions.add(note(Code.ASSUME_ONE_CLUSTER, old.server or old.name, new.server or new.name))
            return False
        return True


def _is_surely_elsewhere(base: AppNode, node: AppNode) -> bool:
    """Whether the base knows the servers of both destinations. A name that it does not know may be any cluster's."""
    return all(each.server or base.settings.cluster_of(each) for each in (base.app.destination, node.app.destination))
