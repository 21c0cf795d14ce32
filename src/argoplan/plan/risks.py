"""What a change deletes or breaks, and what the guard makes of it."""

from argoplan.config.options import Config
from argoplan.model.facts import Facts, Need
from argoplan.model.risks import Risks
from argoplan.plan.findings import find
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.listing import list_deletions
from argoplan.plan.sync.merged import merge


def assess(facts: Facts, config: Config) -> Risks | Need:
    world = PlanIndex(facts, config.stateful_kinds)
    merged = merge(world)
    risks = Risks(
        deletions=list_deletions(merged, world),
        gaps=tuple(merged.unknown),
        findings=find(merged, world),
        assumptions=tuple(sorted(world.assumptions)),
    )
    return world.need() or risks
