"""What a change deletes or breaks, and what the guard makes of it."""

from dataclasses import replace

from argoplan.config.options import Config
from argoplan.model.risks import Risks
from argoplan.model.walk import Change, Evaluator
from argoplan.plan import guard
from argoplan.plan.deletions.listing import list_deletions
from argoplan.plan.deletions.merged import merge
from argoplan.plan.deletions.world import World
from argoplan.plan.findings import find


def assess(change: Change, evaluator: Evaluator, config: Config) -> Risks:
    world = World(change, evaluator, config.stateful_kinds)
    merged = merge(world)
    risks = Risks(
        deletions=list_deletions(merged, world),
        unknown_deletions=tuple(merged.unknown),
        findings=find(merged, world),
        assumptions=tuple(sorted(world.assumptions)),
    )
    return replace(risks, blocks=guard.blocks(risks, config))
