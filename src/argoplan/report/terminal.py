"""The report for a terminal or a log."""

from argoplan.model.plan import Plan
from argoplan.report.text import printable
from argoplan.report.verdict import verdict


def render_terminal(plan: Plan, *, color: bool) -> str:
    lines = [verdict(plan)]
    lines += [printable(f"! {p.kind} {p.name} {p.file or ''}: {p.message}") for p in (*plan.errors, *plan.warnings)]
    lines += [printable(f"- {d.kind} {d.name}: {d.when}") for d in plan.deletions]
    for app in plan.applications:
        lines.append(printable(f"{app.action} {app.name}"))
        for text in (app.diff, *(resource.diff for resource in app.resources)):
            lines += [printable(f"| {line}") for line in text.splitlines()]
    return "\n".join(lines) + "\n"
