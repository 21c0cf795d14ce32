"""What stands above the changes in a report: deletions, failures, and then findings."""

from argoplan.model.plan import Plan
from argoplan.model.risks import Finding
from argoplan.report.deletions import deletion_parts, emptied_sets
from argoplan.report.document import Line, Part, Section, Words, code, codes, few, joined, prose
from argoplan.report.problems import error_parts
from argoplan.report.text import location, sentence


def risk_parts(plan: Plan) -> list[Part]:
    return [*deletion_parts(plan), *error_parts(plan), *_finding_parts(plan)]


def _finding_parts(plan: Plan) -> list[Part]:
    alike: dict[tuple[str, str], list[Finding]] = {}
    shown_above = emptied_sets(plan)
    for item in (item for item in plan.findings if item not in shown_above):
        message = item.message.replace(item.application, "") if item.application else item.message
        alike.setdefault((item.rule, message), []).append(item)
    lines = []
    for first, *others in alike.values():
        apps = [item.application for item in (first, *others) if item.application]
        facts: list[Words] = [
            [prose(sentence(first.message))],
            ["in ", *codes(apps, 3)] if apps and (others or apps[0] not in first.message.split()) else [],
            [code(location(first.file, first.line))] if first.file else [],
            [code(first.rule)],
        ]
        lines.append(Line(joined(facts, " · "), "bullet"))
    return [Section([Line(["Findings"], "heading"), *few(lines, "finding")], name="findings")] if lines else []
