"""What a change deletes or breaks."""

from argoplan.config.options import Config
from argoplan.model.facts import Facts, Need
from argoplan.model.risks import Deletion, Risks, When
from argoplan.plan.findings import find, unused_values
from argoplan.plan.findings.syncs import coverage
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.disposition import list_deletions
from argoplan.plan.sync.merged import Merge
from argoplan.plan.sync.versions import Reading, add_other_versions, in_doubt


def assess(facts: Facts, config: Config) -> Risks | Need:
    unused = unused_values.find(facts)  # First, since its needs would each have the merge worked out once more.
    if isinstance(unused, Need):
        return unused
    index = PlanIndex(facts, config)
    if isinstance(merge := _merged(index, facts, config), Need):
        return merge
    findings = find(merge, index, unused)
    checked, unchecked, gaps = coverage(merge.syncs, index)
    return index.need() or Risks(
        checked=checked,
        unchecked=unchecked,
        deletions=_joined(list_deletions(merge.removals.departures.values(), index), facts.deleted_otherwise),
        gaps=(*merge.removals.unknown.values(), *gaps),
        findings=findings,
        assumptions=tuple(sorted(index.assumptions)),
    )


def deletions_under(reading: Reading, config: Config, facts: Facts) -> list[Deletion] | Need:
    """`facts` has the reading's trees. What fails to render there is no failure: that version may not be running."""
    index = PlanIndex(facts, config)
    if isinstance(merge := _merged(index, facts, config), Need):
        return merge
    due = [item for item in merge.removals.departures.values() if item.disposition.due]
    return [in_doubt(item, reading) for item in list_deletions(due, index)]


def _merged(index: PlanIndex, facts: Facts, config: Config) -> Merge | Need:
    merge = Merge(index)
    merge.run()
    return index.need() or add_other_versions(merge, index, facts, config) or merge


def _joined(own: tuple[Deletion, ...], others: tuple[Deletion, ...]) -> tuple[Deletion, ...]:
    """The soonest first. Another version's deletion counts where it is sooner, whichever app has the object there."""

    def identity(item: Deletion) -> tuple[str, ...]:
        return item.root, item.cluster, item.group, item.kind, item.namespace, item.name

    def delay(item: Deletion) -> int:
        return list(When).index(item.when)

    if not others:
        return own
    delays, sooner = {identity(item): delay(item) for item in own}, {}
    for item in others:
        if delay(item) < delays.get(identity(item), len(When)):
            delays[identity(item)], sooner[identity(item)] = delay(item), item
    return tuple(sorted([*(item for item in own if identity(item) not in sooner), *sooner.values()], key=delay))
