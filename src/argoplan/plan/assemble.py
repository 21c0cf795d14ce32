"""Facts to Plan: diffs, risks and gaps, filtered, counted and redacted."""

from collections.abc import Iterable

from msgspec.structs import replace

from argoplan.config.options import Config
from argoplan.model.evaluation import Skipped
from argoplan.model.facts import Facts, Need
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import NO_APPLICATIONS, Plan, Problem, Risk, Stats, Status
from argoplan.model.risks import Deletion, Finding
from argoplan.model.secrets import NONE_WRITTEN, WrittenSecrets
from argoplan.model.tree import Change, object_of
from argoplan.plan import guard
from argoplan.plan.diff.compare import compare
from argoplan.plan.diff.describe import qualifiers
from argoplan.plan.diff.holders import unseen_secrets
from argoplan.plan.gaps import find_gaps, fixed, tolerated
from argoplan.plan.inventory import preview
from argoplan.plan.redaction.teaching import redactor_for
from argoplan.plan.risks import assess
from argoplan.plan.selection import Selection, nothing_selected, select


def make_plan(facts: Facts, config: Config, written: WrittenSecrets = NONE_WRITTEN) -> Plan | Need:
    change = facts.change
    risks = assess(facts, config)
    if isinstance(risks, Need):
        return risks
    if isinstance(inventory := preview(facts, config), Need):
        return inventory
    redactor = redactor_for(change, config, written)
    changes = compare(change, config, redactor)
    gaps = tuple(tolerated(_all_gaps(change, risks.gaps, config), config))
    if need := unseen_secrets(facts, changes, gaps, written):
        return need
    problems = [*fixed(change), *change.problems]
    if not change.base.apps and not change.head.apps:
        # Whatever kept the apps from us is then the failure, and it has the advice.
        gaps = tuple(replace(gap, touched=True, unplanned=False) for gap in gaps)
        if not any(gap.fails for gap in gaps):
            problems.insert(0, NO_APPLICATIONS)
    plan = Plan(
        applications=changes.applications,
        roots=changes.roots,
        deletions=risks.deletions,
        findings=risks.findings,
        assumptions=risks.assumptions,
        gaps=gaps,
        inventory=inventory,
        blocks=guard.blocks(replace(risks, gaps=gaps), config),
        errors=tuple(item for item in problems if item.status is Status.FAILED),
        warnings=tuple(item for item in problems if item.status is not Status.FAILED),
        stats=Stats(checked=risks.checked, unchecked=risks.unchecked, random_fields=change.random_fields),
        rated=Risk.ROUTINE if changes.only_versions else Risk.NONE,
    )
    plan = replace(plan, rated=plan.risk)  # A filter must not hide a risk.
    if (selection := select(config, change.base, change.head)) is not None:
        plan = _narrowed(plan, selection, change, config)
    subjects: list[Gap | Deletion | Finding | Problem] = [*plan.gaps, *plan.deletions, *plan.findings, *plan.warnings]
    named = {item.id for item in subjects if item.id}
    namesakes = {key: text for key, text in qualifiers(change).items() if key in named} if named else {}
    return redactor.redacted(replace(plan, stats=_stats(plan, change, selection), qualifiers=namesakes))


def _all_gaps(change: Change, of_deletions: Iterable[Gap], config: Config) -> list[Gap]:
    """What is not evaluated on either side, and that the change does not touch, loses nothing by it."""
    gaps = list(find_gaps(change, config))
    if change.inventory and change.inventory.is_unproven:  # No failure: it is the guard that asks for a look.
        gaps = [replace(gap, unplanned=True) if gap.setting == "clusters" else gap for gap in gaps]
    untouched = (gap.id for gap in gaps if gap.cause is Cause.NOT_EVALUATED and not gap.touched)
    sides = ((key, change.base.node(key), change.head.node(key)) for key in untouched)
    idle = {key for key, old, new in sides if old and new and object_of(old).is_written_like(object_of(new))}
    return [*gaps, *(gap for gap in of_deletions if gap.cascades or gap.id not in idle)]


def _narrowed(plan: Plan, selection: Selection, change: Change, config: Config) -> Plan:
    """All that the guard stops stays, with the deletions and findings that explain it."""
    ids = selection.ids | {block.id for block in plan.blocks}
    errors = plan.errors
    if not selection.ids and (change.base.apps or change.head.apps):
        errors += (Problem("Config", "filter", nothing_selected(config, change.base, change.head).message),)
    return replace(
        plan,
        applications=tuple(app for app in plan.applications if app.id in selection.ids),
        roots=(),
        deletions=tuple(item for item in plan.deletions if item.id in ids),
        findings=tuple(item for item in plan.findings if item.id in ids),
        gaps=tuple(
            gap
            for gap in plan.gaps
            if (gap.id in ids if gap.unknown is Unknown.DELETIONS else selection.concerns(gap.id, change.head))
        ),
        errors=errors,
        warnings=tuple(item for item in plan.warnings if item.kind != "Application" or item.id in ids),
    )


def _stats(plan: Plan, change: Change, selection: Selection | None) -> Stats:
    ids = change.base.apps.keys() | change.head.apps.keys()
    shown = ids if selection is None else selection.ids
    gaps = plan.gaps_of(Unknown.RESOURCES)
    nodes = (*change.base.apps.values(), *change.head.apps.values())
    return Stats(
        applications=len(ids),
        rendered=len({node.id for node in nodes if not isinstance(node.resources, Skipped)}),
        changed=len(plan.applications),
        unaffected=len(shown - {app.id for app in plan.applications} - {gap.id for gap in gaps}),
        failed=len({gap.id for gap in gaps if gap.fails and gap.cause is not Cause.NOT_EVALUATED} & ids),
        not_evaluated=plan.not_evaluated,
        filtered_out=len(ids) - len(shown),
        checked=plan.stats.checked,
        unchecked=plan.stats.unchecked,
        random_fields=change.random_fields,
    )
