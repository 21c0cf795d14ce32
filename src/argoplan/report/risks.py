"""What stands above the changes in a report: deletions, failures, and then findings."""

from collections.abc import Iterable

from argoplan.model.plan import Plan
from argoplan.model.risks import Finding, Rule
from argoplan.report import wording
from argoplan.report.deletions import deletion_parts, emptied_sets
from argoplan.report.document import Line, Part, Section, Words, code, codes, few, joined, prose
from argoplan.report.problems import error_parts
from argoplan.report.text import location, sentence

_FIRST: dict[str, int] = {Rule.SYNC_FAILS: 0, Rule.LATER_SYNC_FAILS: 1}


def risk_parts(plan: Plan) -> list[Part]:
    return [*deletion_parts(plan), *error_parts(plan), *_finding_parts(plan)]


def _finding_parts(plan: Plan) -> list[Part]:
    alike: dict[object, list[Finding]] = {}
    shown_above = emptied_sets(plan)
    for item in sorted(plan.findings, key=lambda item: _FIRST.get(item.rule, len(_FIRST))):
        if item not in shown_above:
            # Resources are often named after their app.
            shape = tuple((it.code, *(arg.replace(item.application, "") for arg in it.args)) for it in item.what)
            alike.setdefault((item.rule, shape), []).append(item)
    lines = [_finding_line(these, plan) for these in alike.values()]
    return [Section([Line(["Findings"], "heading"), *few(lines, "finding")], name="findings")] if lines else []


def _finding_line(alike: list[Finding], plan: Plan) -> Line:
    """The words and the place are those of the first, so the apps that have others are named apart."""

    def titles(findings: Iterable[Finding]) -> list[str]:
        return list(dict.fromkeys(plan.title_of(item.id, item.application) for item in findings if item.application))

    first = alike[0]
    apps = titles(item for item in alike if (item.what, item.file) == (first.what, first.file))
    others = titles(item for item in alike if (item.what, item.file) != (first.what, first.file))
    is_named = apps == [first.application] and any(first.application in each.args for each in first.what)
    facts: list[Words] = [
        [prose(sentence(wording.words(first.what)))],
        ["in ", *codes(apps, 3)] if apps and (others or not is_named) else [],
        [code(location(first.file, first.line))] if first.file else [],
        ["likewise in ", *codes(others, 3)] if others else [],
        [code(first.rule)],
    ]
    return Line(joined(facts, " · "), "bullet")
