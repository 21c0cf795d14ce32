"""Approval by label. It covers the blocks that our comment showed when it was added; in doubt, nothing."""

from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from argoplan.github.api import Api, ApiError
from argoplan.github.comment import Record, among, hashes_of
from argoplan.github.event import PullRequest, number_at, text_at
from argoplan.model.plan import Plan

LABEL = "argoplan:allow-delete"

_AGAIN = f"To approve what is shown now, remove the label `{LABEL}` and add it again."


class Labelling(Struct, frozen=True):
    event: int
    actor: str
    at: str  # ISO 8601 in UTC, as all of GitHub's times are, so that they compare as text.


class Decision(Struct, frozen=True):
    plan: Plan
    record: Record  # The former one, with the labelling settled.
    note: str = ""  # Markdown: how to approve, or why the label does not.


def decide(api: Api, plan: Plan, pull: PullRequest, record: Record, *, no_self_approval: bool) -> Decision:
    """`pull` comes from the API, since a payload's labels are as old as its event. `record` is our comment's."""
    if LABEL not in pull.labels or not (plan.blocks or record.shown):
        return Decision(plan, record, _how_to(no_self_approval) if plan.blocks else "")
    try:
        labelling = _latest_labelling(api, pull.number)
        if labelling:
            record = _settled(record, labelling)
        if not plan.blocks:
            return Decision(plan, record)
        if not labelling:
            return Decision(plan, record, f"GitHub does not show who added the label `{LABEL}`. {_AGAIN}")
        if objection := _objection(api, labelling.actor, pull, no_self_approval):
            return Decision(plan, record, f"The label does not count: {objection}. {_AGAIN}")
    except ApiError as error:
        return Decision(plan, record, unreadable(error) if plan.blocks else "")
    return _apply(plan, record, labelling.actor)


def now_showing(record: Record, plan: Plan | None) -> Record:
    """The record for a comment that shows `plan`; None for a plan that no label may approve."""
    shown = hashes_of({block.digest for block in plan.blocks} if plan else ())
    return replace(record, shown=shown, shown_since=record.shown_since if shown <= record.shown else "")


def unreadable(error: ApiError) -> str:
    answer = f"GitHub answered {error.status}" if error.status else "GitHub could not be asked"
    return f"Approval by the label `{LABEL}` could not be checked ({answer}), so the block stands."


def _settled(record: Record, labelling: Labelling) -> Record:
    """Fix what a labelling covers, once: later edits of the comment must not widen it."""
    if record.label_event == labelling.event:
        return record
    was_shown = "" < record.shown_since < labelling.at  # Within one second, the order is unknown.
    return replace(record, label_event=labelling.event, covered=record.shown if was_shown else frozenset())


def _latest_labelling(api: Api, number: int) -> Labelling | None:
    events = [
        event
        for event in api.pages(f"/issues/{number}/events")
        if text_at(event, "event") in ("labeled", "unlabeled") and text_at(event, "label.name").lower() == LABEL
    ]
    latest = max(events, key=lambda event: (text_at(event, "created_at"), number_at(event, "id")), default=None)
    if text_at(latest, "event") != "labeled" or not text_at(latest, "actor.login"):
        return None
    return Labelling(number_at(latest, "id"), text_at(latest, "actor.login"), text_at(latest, "created_at"))


def _objection(api: Api, actor: str, pull: PullRequest, no_self_approval: bool) -> str:
    if no_self_approval and actor.lower() == pull.author.lower():
        return f"`{actor}` added it, and is the author of this pull request"
    try:
        permission = text_at(api.get(f"/collaborators/{quote(actor, safe='')}/permission"), "permission")
    except ApiError as error:
        if error.status != 404:
            raise
        permission = "none"
    # The triage role can add labels, and shows here as `read`; maintain shows as `write`.
    return "" if permission in ("admin", "write") else f"`{actor}` added it, and has no write access"


def _apply(plan: Plan, record: Record, actor: str) -> Decision:
    from argoplan.plan.guard import approve

    digests = {block.digest for block in plan.blocks}
    covered = among(digests, record.covered)
    if not covered:
        return Decision(plan, record, f"The label was added before any of this was shown. {_AGAIN}")
    note = f"The label covers {len(covered)} of {len(digests)}: the rest was not shown when it was added. {_AGAIN}"
    return Decision(approve(plan, covered, actor), record, "" if covered == digests else note)


def _how_to(no_self_approval: bool) -> str:
    who = "Someone with write access" + (", other than the author," if no_self_approval else "")
    return f"Intended? {who} can add the label `{LABEL}`. A later push that deletes or breaks more blocks again."
