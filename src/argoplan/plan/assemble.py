"""Puts the Plan together: diffs, risks and problems, filtered, counted and masked."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from argoplan.config.options import Config
from argoplan.model.plan import Plan, Problem, Stats, Status
from argoplan.model.risks import Risks
from argoplan.model.tree import AppNode, Change
from argoplan.plan.diff.compare import compare, teach
from argoplan.plan.diff.holders import unopened_holders
from argoplan.plan.problems import Problems
from argoplan.plan.risks import assess
from argoplan.plan.secrets import Redactor
from argoplan.plan.selection import Selection, nothing_selected, select


def assemble(
    change: Change, evaluator: Any, config: Config, problems: Problems, is_open: Callable[[AppNode], bool]
) -> Plan:
    redactor = Redactor()
    changes = compare(change, config, redactor)
    if holders := unopened_holders(change, changes, (problem for _, problem in (*problems.errors, *problems.warnings))):
        for node, opened in zip(holders, evaluator.open(holders), strict=True):
            teach(redactor, replace(node, resources=opened))
        changes = compare(change, config, redactor)
    risks = evaluator.answer(lambda facts: assess(facts, config))
    applications, roots = changes.applications, changes.roots
    ids = change.base.apps.keys() | change.head.apps.keys()
    shown = ids
    errors, warnings = problems.errors, problems.warnings
    if (selection := select(config, change.base, change.head)) is not None:
        shown = set(selection.ids)
        applications, roots = tuple(app for app in applications if app.id in shown), ()
        risks = _narrowed(risks, selection)
        errors = [item for item in errors if selection.concerns(item[0], change.head)]
        warnings = [item for item in warnings if selection.concerns(item[0], change.head)]
        if ids and not shown:
            errors.append(
                (None, Problem("Config", "filter", nothing_selected(config, change.base, change.head).message))
            )

    troubled = [item for item in (*errors, *warnings) if item[1].status is not Status.FIXED]
    affected = {app.id for app in applications} | {node_id for node_id, _ in troubled}
    stats = Stats(
        applications=len(ids),
        rendered=len({key for walk in (change.base, change.head) for key, node in walk.apps.items() if is_open(node)}),
        changed=len(applications),
        unaffected=len(shown - affected),
        failed=len({node_id for node_id, problem in errors if node_id in ids and problem.status is Status.FAILED}),
        not_evaluated=sum(problem.status is Status.NOT_EVALUATED for _, problem in troubled),
        filtered_out=len(ids) - len(shown),
    )
    return Plan(
        applications=applications,
        roots=roots,
        deletions=risks.deletions,
        unknown_deletions=tuple(replace(item, reason=redactor.mask(item.reason)) for item in risks.unknown_deletions),
        findings=tuple(replace(item, message=redactor.mask(item.message)) for item in risks.findings),
        blocks=tuple(replace(item, subject=redactor.mask(item.subject)) for item in risks.blocks),
        assumptions=risks.assumptions,
        errors=_masked([problem for _, problem in errors], redactor),
        warnings=_masked([problem for _, problem in warnings], redactor),
        stats=stats,
    )


def _narrowed(risks: Risks, selection: Selection) -> Risks:
    """All that the guard stops stays, with the deletions and findings that explain it."""
    names = selection.names | {block.application for block in risks.blocks}
    return replace(
        risks,
        deletions=tuple(item for item in risks.deletions if item.application in names),
        unknown_deletions=tuple(item for item in risks.unknown_deletions if item.name in names),
        findings=tuple(item for item in risks.findings if item.application in names),
    )


def _masked(problems: Sequence[Problem], redactor: Redactor) -> tuple[Problem, ...]:
    return tuple(replace(item, message=redactor.mask_error(item.message)) for item in problems)
