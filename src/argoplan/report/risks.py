"""What stands above the changes in a report: deletions, failures, and then findings."""

from argoplan.model.plan import Plan
from argoplan.model.risks import Finding
from argoplan.report import wording
from argoplan.report.deletions import deletion_parts, emptied_sets
from argoplan.report.document import Line, Part, Section, Words, code, codes, few, joined, prose
from argoplan.report.problems import error_parts
from argoplan.report.text import location, sentence


def risk_parts(plan: Plan) -> list[Part]:
    return [*deletion_parts(plan), *error_parts(plan), *_finding_parts(plan)]


def _finding_parts(plan: Plan) -> list[Part]:
    alike: dict[object, list[Finding]] = {}
    shown_above = emptied_sets(plan)
    for item in (item for item in plan.findings if item not in shown_above):
        # Resources are often named after their app.
        shape = tuple((each.code, *(arg.replace(item.application, "") for arg in each.args)) for each in item.what)
        alike.setdefault((item.rule, shape), []).append(item)
    lines = []
    for first, *others in alike.values():
        apps = [item.application for item in (first, *others) if item.application]
        is_named = any(first.application in each.args for each in first.what)
        facts: list[Words] = [
            [prose(sentence(wording.words(first.what)))],
            ["in ", *codes(apps, 3)] if apps and (others or not is_named) else [],
            [code(location(first.file, first.line))] if first.file else [],
            [code(first.rule)],
        ]
        lines.append(Line(joined(facts, " · "), "bullet"))
    return [Section([Line(["Findings"], "heading"), *few(lines, "finding")], name="findings")] if lines else []
