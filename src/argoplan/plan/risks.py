"""What a change deletes or breaks."""

from argoplan.config.options import Config
from argoplan.model.facts import Facts, Need
from argoplan.model.risks import Risks
from argoplan.plan.findings import find, unused_values
from argoplan.plan.findings.syncs import coverage
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.disposition import list_deletions
from argoplan.plan.sync.merged import Merge
from argoplan.plan.sync.versions import add_other_versions


def assess(facts: Facts, config: Config) -> Risks | Need:
    unused = unused_values.find(facts)  # First, since its needs would each have the merge worked out once more.
    if isinstance(unused, Need):
        return unused
    index = PlanIndex(facts, config)
    merge = Merge(index)
    merge.run()
    if need := index.need() or add_other_versions(merge, index, facts, config):
        return need
    findings = find(merge, index, unused)
    checked, unchecked, gaps = coverage(merge.syncs, index)
    return index.need() or Risks(
        checked=checked,
        unchecked=unchecked,
        deletions=list_deletions(merge.removals.departures.values(), index),
        gaps=(*merge.removals.unknown.values(), *gaps),
        findings=findings,
        assumptions=tuple(sorted(index.assumptions)),
    )
