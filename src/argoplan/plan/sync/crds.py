"""A CRD that a sync applies with the mark of another app. That app does not want it, and so prunes it."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from argoplan.argocd.apps import instance_name
from argoplan.argocd.tracking import named_by, tracked_crd
from argoplan.argocd.versions import Feature
from argoplan.lazy import cached_property
from argoplan.manifests.identity import Resource
from argoplan.model.notes import Code, note
from argoplan.model.tree import AppNode
from argoplan.plan.index import ClusterId, PlanIndex, grouped
from argoplan.plan.sync import prune
from argoplan.plan.sync.disposition import Departure, deleted, of_resource
from argoplan.plan.sync.simulate import Sync


class MarkedCrds:
    def __init__(self, index: PlanIndex) -> None:
        self._index = index

    def departures(self, sync: Sync) -> Iterator[Departure]:
        cluster = self._index.cluster(sync.node)
        for crd in (item for item in sync.state.edited if item.key.is_crd):
            for name in sorted(named_by(crd)):
                for other in self._apps.get((cluster, name), ()):
                    if other.id != sync.node.id and (found := self._pruned_by(other, crd, sync)):
                        yield found

    def _pruned_by(self, other: AppNode, crd: Resource, sync: Sync) -> Departure | None:
        index, base = self._index, self._index.base.apps.get(other.id)
        index.argocd_has(other, Feature.ANNOTATION_TRACKING)  # The default method depends on it.
        tracked = tracked_crd(crd, other.app, other.settings, is_own=False)
        if not tracked or (wanted := index.resources(other)) is None or crd.key in wanted:
            return None
        holder, live = sync.base, sync.state.live(crd.key)
        if base and (held := (index.resources(base) or {}).get(crd.key)):
            holder, live = base, held
        elif base and live and tracked_crd(live, base.app, base.settings, is_own=False):
            return None  # It had the mark before, and is still there.
        if not holder or not live or prune.spared(crd, other):
            return None
        why = note(Code.CRD_OF_ANOTHER_APP, other.app.name)
        goes = deleted(why, note(Code.KEEP_BY_ANNOTATION)).after(prune.unattended(other.app, emptied=False))
        goes = goes.after(sync.hold(crd)).after(sync.delay)
        goes = goes if tracked.certain else goes.maybe(Code.MAY_BE_UNTRACKED)
        return replace(of_resource(index, holder, live, goes), adoptable=False)

    @cached_property
    def _apps(self) -> Mapping[tuple[ClusterId, str], list[AppNode]]:
        index = self._index
        return grouped(
            ((index.cluster(it), instance_name(it.app.name, it.app.namespace, it.settings.namespace)), it)
            for it in index.head.apps.values()
        )
