"""The comment."""

from collections.abc import Sequence

from argoplan.model.plan import Plan
from argoplan.report.terminal import render_terminal
from argoplan.report.verdict import verdict


def render_markdown(
    plan: Plan, *, limit: int | None = 65_535, full_plan_url: str = "", notes: Sequence[str] = ()
) -> str:
    body = "".join(f"    {line}\n" for line in render_terminal(plan, color=False).splitlines())
    text = "\n\n".join([f"### argoplan: {verdict(plan)}", *notes, full_plan_url, body])
    return text.encode()[:limit].decode(errors="ignore")
