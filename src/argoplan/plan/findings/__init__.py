"""What the change breaks or puts at risk, besides what it deletes. Nothing that was already so at the base."""

from collections.abc import Iterable

from argoplan.model.risks import Finding, Rule
from argoplan.plan.findings import apps, random_values, references, resources
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.merged import Merge

_ORDER = {rule.value: place for place, rule in enumerate(Rule)}


def find(merge: Merge, index: PlanIndex, unused_values: Iterable[Finding]) -> tuple[Finding, ...]:
    found = {*resources.find(merge, index), *apps.find(index), *unused_values}
    found.update(references.find(merge, index), random_values.find(merge, index))
    failing = {(item.id, item.what) for item in found if item.rule == Rule.SYNC_FAILS}
    kept = (item for item in found if item.rule != Rule.LATER_SYNC_FAILS or (item.id, item.what) not in failing)
    return tuple(sorted(kept, key=_order))


def _order(item: Finding) -> tuple[object, ...]:
    return _ORDER[item.rule], item.application, item.what, item.id, item.file or "", item.line or 0
