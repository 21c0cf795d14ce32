"""The last words of a report: what was compared, how much of it, and how to do it again."""

import re
import shlex

from argoplan.model.plan import Outcome, Plan
from argoplan.report.document import Words, code, joined

_COMMIT = re.compile(r"[0-9a-f]{40,64}")


def coverage(plan: Plan) -> Words:
    stats, context = plan.stats, plan.context
    counts = [
        f"{stats.changed:,} changed",
        f"{stats.failed:,} failed" if stats.failed else "",
        f"{plan.already_broken:,} already broken" if plan.already_broken else "",
        f"{stats.unaffected:,} unaffected",
        f"{plan.not_evaluated:,} not evaluated",
        f"{stats.filtered_out:,} filtered out" if stats.filtered_out else "",
    ]
    commits = joined(([code(_short(side))] for side in (context.base, context.head) if side), " → ")
    no_plan = plan.outcome is Outcome.FAILURE and not (stats.applications or plan.not_evaluated)
    return joined([commits, ["no app was compared" if no_plan else ", ".join(filter(None, counts))]], " · ")


def reproduction(plan: Plan) -> Words:
    context = plan.context
    tools = ", ".join(f"{name} {version}" for name, version in list(context.tools.items())[:8])
    command: Words = ["Reproduce: ", code(shlex.join(context.command))] if context.command else []
    return joined([command, [code(tools)] if tools else []], " · ")


def _short(revision: str) -> str:
    return revision[:7] if _COMMIT.fullmatch(revision) else revision
