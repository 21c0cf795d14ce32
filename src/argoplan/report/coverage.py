"""The last words of a report: what was compared, how much of it, and how to do it again."""

import re
import shlex

from argoplan.model.changes import with_own_changes
from argoplan.model.gaps import Unknown
from argoplan.model.notes import Code, Note
from argoplan.model.plan import Outcome, Plan
from argoplan.report.document import Line, Words, code, codes, joined, prose, strong
from argoplan.report.wording import phrase

_COMMIT = re.compile(r"[0-9a-f]{40,64}")


def coverage(plan: Plan) -> Words:
    stats, context = plan.stats, plan.context
    counts = [
        f"{len(with_own_changes(plan.applications)):,} changed",
        f"{stats.failed:,} failed" if stats.failed else "",
        f"{plan.already_broken:,} already broken" if plan.already_broken else "",
        f"{stats.unaffected:,} unaffected",
        f"{plan.not_evaluated:,} not evaluated",
        f"{stats.filtered_out:,} filtered out" if stats.filtered_out else "",
    ]
    commits = joined(([code(_short(side))] for side in (context.base, context.head) if side), " → ")
    no_plan = plan.outcome is Outcome.FAILURE and not (stats.applications or plan.not_evaluated)
    apps: Words = ["no app was compared" if no_plan else ", ".join(filter(None, counts))]
    return joined([commits, apps, _checked(plan)], " · ")


def unchecked_syncs(plan: Plan) -> list[Line]:
    """A kind whose CRD comes from elsewhere is common and no one's fault, so only the footer tells of that."""
    apps: dict[Note, dict[str, None]] = {}
    for gap in plan.gaps_of(Unknown.SYNC):
        if gap.why and gap.why.code is not Code.UNCHECKED_NO_CRD:
            apps.setdefault(gap.why, {})[gap.name] = None
    lead: Words = ["Syncs were ", strong("not checked"), " for "]
    return [Line([*lead, *codes(list(names), 3), ": ", prose(phrase(why))], "bullet") for why, names in apps.items()]


def _checked(plan: Plan) -> Words:
    checked, total = plan.stats.checked, plan.stats.checked + plan.stats.unchecked
    share = f"{checked:,}" if checked == total else f"{checked:,} of {total:,}"
    causes = (gap.why for gap in plan.gaps_of(Unknown.SYNC) if gap.why and gap.why.code is Code.UNCHECKED_NO_CRD)
    kinds = sorted({kind for why in causes for kind in why.args})
    lacking: Words = [" (no CRD found for ", *codes(kinds, 3), ")"] if kinds else []
    return [f"{share} resource{'s' * (total != 1)} checked for sync", *lacking] if total else []


def reproduction(plan: Plan) -> Words:
    context = plan.context
    tools = ", ".join(f"{name} {version}" for name, version in list(context.tools.items())[:8])
    command: Words = ["Reproduce: ", code(shlex.join(context.command))] if context.command else []
    return joined([command, [code(tools)] if tools else []], " · ")


def _short(revision: str) -> str:
    return revision[:7] if _COMMIT.fullmatch(revision) else revision
