"""The one line that says what a plan means. It holds counts and our own words, never the repository's."""

from collections import Counter
from collections.abc import Sequence

from argoplan.model.changes import Action, with_own_changes
from argoplan.model.gaps import Cause, Unknown
from argoplan.model.plan import Outcome, Plan
from argoplan.model.risks import Deletion, Rule, When
from argoplan.report.text import agree, count, listed, sentence

_NOUNS = {"Application": "app", "ApplicationSet": "set", "Root": "root"}
_SYNC_RULES = (Rule.SYNC_FAILS, Rule.LATER_SYNC_FAILS)


def verdict(plan: Plan) -> str:
    outcome = plan.outcome
    changes, deletions = _changes(plan), _deletions(plan)
    syncs = _failing_syncs(plan)
    if outcome is Outcome.FAILURE:
        text = "Incomplete: " + ", ".join([*_failures(plan), *syncs, *deletions, *changes])
    elif outcome is Outcome.BLOCKED:
        text = "Blocked: " + ", ".join([*syncs, *deletions] or [*changes, "approval is needed"])
    elif outcome is Outcome.CHANGES:
        text = sentence(", ".join([*syncs, *changes, *(deletions or [_harmless(plan)])]))
    else:
        touched = any(gap.touched for gap in plan.gaps_of(Unknown.RESOURCES))
        text = "No changes in what renders, but the change touches what does not" if touched else "No changes"
        text = ", ".join([text, *syncs])
    return "; ".join([text, *_caveats(plan)])


def apps_and_resources(deletions: Sequence[Deletion]) -> str:
    kinds = Counter("app" if item.is_app else "set" if item.is_set else "resource" for item in deletions)
    return listed([count(kinds[noun], noun) for noun in ("set", "app", "resource") if kinds[noun]])


def _failures(plan: Plan) -> list[str]:
    parts = []
    for cause, already in ((Cause.BROKEN, ""), (Cause.ALREADY_BROKEN, " (as at the base)")):
        broken = {(gap.kind, gap.name, gap.id) for gap in plan.gaps if gap.fails and gap.cause is cause}
        kinds = Counter(_NOUNS.get(kind, "") for kind, _, _ in broken)
        if total := sum(kinds[noun] for noun in _NOUNS.values()):
            subjects = listed([count(kinds[noun], noun) for noun in _NOUNS.values() if kinds[noun]])
            parts.append(f"{subjects} {agree(total, 'fails', 'fail')} to render{already}")
    if plan.errors:
        parts.append("the plan could not be made")
    return parts or ["the change touches what could not be evaluated"]


def _failing_syncs(plan: Plan) -> list[str]:
    """An app has one sync, however many of its resources are refused."""
    now, later = ({(item.id, item.application) for item in plan.findings if item.rule == rule} for rule in _SYNC_RULES)
    counted = ((len(now), "sync"), (len(later - now), "later sync"))
    return [f"{count(number, noun)} will fail" for number, noun in counted if number]


def _changes(plan: Plan) -> list[str]:
    apps = with_own_changes(plan.applications)
    actions = Counter("renamed" if app.previous else app.action.value for app in apps if not app.successor)
    if any(item.is_app and item.when is not When.NEVER for item in plan.deletions):
        del actions[Action.REMOVED]  # The deletions say more.
    parts: list[str] = []
    for action in ("changed", "added", "renamed", "removed"):
        if number := actions[action]:
            subject = f"{number:,}" if parts else count(number, "app")
            verb = (
                agree(number, "changes", "change") if action == "changed" else f"{agree(number, 'is', 'are')} {action}"
            )
            parts.append(f"{subject} {verb}")
    if number := sum(len(root.resources) for root in plan.roots):
        parts.append(f"{count(number, 'root object')} {agree(number, 'changes', 'change')}")
    return parts


def _deletions(plan: Plan) -> list[str]:
    real = [item for item in plan.deletions if not item.superseded]
    parts = []
    if now := [item for item in real if item.when is When.MERGE]:
        verb = "deletes" if any(item.certain for item in now) else "may delete"
        subject = "the next sync" if plan.context.is_live else "merging"
        parts.append(f"{subject} {verb} {apps_and_resources(now)}{_with_data(now)}")
    if later := [item for item in real if item.when is When.LATER]:
        parts.append(f"{apps_and_resources(later)}{_with_data(later)} will be deleted later")
    if plan.gaps_of(Unknown.DELETIONS):
        parts.append(f"{'other ' if parts else ''}deletions are unknown")
    return parts


def _with_data(deletions: Sequence[Deletion]) -> str:
    number = sum(item.stateful for item in deletions)
    return f" ({number:,} with data)" if number else ""


def _harmless(plan: Plan) -> str:
    going = any(item.when is not When.NEVER for item in plan.deletions)
    touched = any(gap.touched for gap in plan.gaps_of(Unknown.RESOURCES))
    if touched or any(app.unread or not app.head_known for app in plan.applications):
        return "some effects are unknown"
    if any(finding.rule == Rule.RECREATED for finding in plan.findings):
        return "some resources are recreated"
    text = "only superseded config is deleted" if going else "nothing is deleted"
    left = [item for item in plan.deletions if item.when is When.NEVER and not item.superseded]
    return f"{text}, {apps_and_resources(left)} {agree(len(left), 'is', 'are')} left behind" if left else text


def _caveats(plan: Plan) -> list[str]:
    apis = len({gap.detail for gap in plan.gaps_of(Unknown.API)})
    approved = plan.blocks and all(block.approved for block in plan.blocks)
    others = sum(item.rule not in _SYNC_RULES for item in plan.findings)
    parts = [
        "approved" if approved else "",
        count(others, "finding" if others == len(plan.findings) else "other finding") if others else "",
        f"{plan.not_evaluated:,} not evaluated" if plan.not_evaluated else "",
        f"{count(apis, 'API')} assumed absent" if apis and plan.outcome is Outcome.UNCHANGED else "",
        f"{plan.already_broken:,} already broken" if plan.already_broken else "",
        f"{plan.stats.filtered_out:,} filtered out" if plan.stats.filtered_out else "",
    ]
    return [part for part in parts if part]
