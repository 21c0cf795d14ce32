"""The departures of the merged walk as the Plan lists them."""

from argoplan.model.risks import Deletion
from argoplan.plan.deletions.merged import Merged
from argoplan.plan.deletions.removals import Departure
from argoplan.plan.deletions.stateful import is_stateful


def list_deletions(merged: Merged, stateful_kinds: tuple[str, ...]) -> tuple[Deletion, ...]:
    """The soonest first. What holds no data loses nothing by being recreated, so that is only a finding."""
    deletions = []
    for item in sorted(merged.departures, key=_order):
        (group, kind, namespace, name), fate = item.key, item.fate
        stateful = is_stateful(group, kind, stateful_kinds)
        if stateful or item.node or not item.recreated:
            deletions.append(
                Deletion(
                    kind=kind,
                    namespace=namespace,
                    name=name,
                    cluster=item.cluster,
                    application=item.application,
                    stateful=stateful,
                    certain=fate.certain,
                    reason=fate.explanation,
                    when=fate.when,
                    group=group,
                    remedy=fate.remedy,
                    superseded=item.superseded,
                    file=item.file,
                    line=item.line,
                    root=item.root,
                )
            )
    return tuple(deletions)


def _order(item: Departure) -> tuple[object, ...]:
    return -item.fate.rank[0], item.cluster, item.application, item.node is None, item.key, item.root
