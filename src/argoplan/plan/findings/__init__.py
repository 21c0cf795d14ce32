"""What the change breaks or puts at risk, besides what it deletes. Nothing that was already so at the base."""

from argoplan.model.risks import Finding, Rule
from argoplan.plan.findings import apps, resources, syncs
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.merged import Merged

_ORDER = {rule.value: place for place, rule in enumerate(Rule)}


def find(merged: Merged, world: PlanIndex) -> tuple[Finding, ...]:
    found = {*syncs.find(merged, world), *resources.find(merged, world), *apps.find(world)}
    failing = {(item.application, item.message) for item in found if item.rule == Rule.SYNC_FAILS}
    kept = (
        item for item in found if item.rule != Rule.LATER_SYNC_FAILS or (item.application, item.message) not in failing
    )
    return tuple(
        sorted(
            kept, key=lambda item: (_ORDER[item.rule], item.application, item.message, item.file or "", item.line or 0)
        )
    )
