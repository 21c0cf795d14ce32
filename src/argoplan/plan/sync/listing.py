"""The departures of the merged walk as the Plan lists them."""

from argoplan.model.risks import Deletion
from argoplan.plan.index import PlanIndex, known
from argoplan.plan.sync.departure import Departure
from argoplan.plan.sync.merged import Merged


def list_deletions(merged: Merged, world: PlanIndex) -> tuple[Deletion, ...]:
    """The soonest first."""
    edited = _edited_files(world) if merged.departures else frozenset()
    return tuple(
        Deletion(
            kind=item.key.kind,
            namespace=item.key.namespace,
            name=item.key.name,
            cluster=item.cluster,
            application=item.application,
            stateful=world.holds_data(item.key),
            certain=item.fate.certain,
            reason=item.fate.explanation,
            when=item.fate.when,
            group=item.key.group,
            remedy=item.fate.remedy,
            superseded=item.superseded,
            file=item.file,
            line=None if item.file in edited and not item.line_at_head else item.line,
            root=item.root,
        )
        for item in sorted(merged.departures, key=_order)
    )


def _edited_files(world: PlanIndex) -> frozenset[str]:
    """Those that still hold manifests, so that a line of the base would point at another one."""
    held = [*map(known, world.head.roots.values()), *map(known, world.head.apps.values())]
    return world.change.files.intersection(item.file for resources in held for item in resources.values())


def _order(item: Departure) -> tuple[object, ...]:
    return -item.fate.rank[0], item.cluster, item.application, item.node is None, item.key, item.root
