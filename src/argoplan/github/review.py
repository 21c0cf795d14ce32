"""A plan meets its pull request: the label's approval is applied, and the comment is brought up to date."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from argoplan.config.options import Config
from argoplan.github import approval
from argoplan.github.api import Api, ApiError
from argoplan.github.comment import (
    MAX_BYTES,
    Comment,
    Record,
    Run,
    delete_comment,
    find_comments,
    hidden_part,
    record_of,
    write_comment,
)
from argoplan.github.event import PullRequest
from argoplan.model.plan import Plan
from argoplan.report.markdown import render_markdown

NOT_APPROVABLE = (
    f"The label `{approval.LABEL}` covers only what a run with write access has shown. To approve this, start the "
    "workflow by hand with this pull request's number, wait for its comment, and then add the label."
)


class Author(Struct, frozen=True):
    """The run that made the plan."""

    run: Run
    url: str
    caveat: str = ""  # Markdown. A plan that has one is not trusted: no label can approve what it shows.


class Reviewed(Struct, frozen=True):
    plan: Plan
    note: str = ""
    stale: str = ""  # Why the plan is out of date.
    comment_url: str = ""
    trouble: ApiError | None = None  # Why there is no comment.


def carry_approval(api: Api, plan: Plan, pull: PullRequest, config: Config) -> Reviewed:
    """For a commit that a pull request has become: its label counts, and its comment is left alone."""
    try:
        record = record_of(find_comments(api, pull.number, config.comment_id))
    except ApiError as error:
        return Reviewed(plan, approval.unreadable(error))
    decision = approval.decide(api, plan, pull, record, no_self_approval=config.no_self_approval)
    note = f"Only what the label `{approval.LABEL}` covers on pull request {pull.number} is approved here."
    return Reviewed(decision.plan, note if decision.note else "")


class Review:
    def __init__(self, api: Api, plan: Plan, pull: PullRequest, config: Config, author: Author) -> None:
        self._api = api
        self._plan = plan
        self._pull = pull
        self._config = config
        self._author = author
        self._result = Reviewed(plan)

    def post(self) -> Reviewed:
        """Each attempt looks first: a lost reply may have made the comment, and a newer run may come during a wait."""
        try:
            made = self._api.patiently(self._look_and_write)
        except ApiError as error:
            note = self._result.note or approval.unreadable(error)
            is_blocked = any(not block.approved for block in self._result.plan.blocks)
            return replace(self._result, note=note if is_blocked else "", trouble=error)
        # Of two runs that each found no comment and made one, at least the later sees both now.
        with suppress(ApiError):  # The plan is posted, and the next run tidies up.
            if made and any(comment.id != made for comment in self._comments()):
                self._api.patiently(self._look_and_write)
        return self._result

    def _comments(self) -> list[Comment]:
        return find_comments(self._api, self._pull.number, self._config.comment_id)

    def _look_and_write(self) -> int | None:
        """Returns the comment's id, if it is a new one."""
        comments = self._comments()
        kept, record = next(iter(comments), None), record_of(comments)
        try:
            live = self._api.pull_request(self._pull.number)
        except ApiError as error:
            live = self._pull
            decision = approval.Decision(self._plan, record, approval.unreadable(error) if self._plan.blocks else "")
        else:
            strict = self._config.no_self_approval
            decision = approval.decide(self._api, self._plan, live, record, no_self_approval=strict)
        note = NOT_APPROVABLE if decision.note and self._author.caveat else decision.note
        self._result = Reviewed(decision.plan, note, self._staleness(live, comments))
        if self._result.stale:
            # A copy with a newer plan or approval is left to a run that can put that into the kept comment.
            for copy in comments[1:]:
                if copy.record.run <= record.run and record == comments[0].record:
                    delete_comment(self._api, copy)
            return None
        written, url = self._write(kept, decision.record)
        self._result = replace(self._result, comment_url=url)
        for copy in comments[1:]:
            delete_comment(self._api, copy)
        return None if kept and kept.id == written else written

    def _staleness(self, live: PullRequest, comments: Sequence[Comment]) -> str:
        if not live.is_open:
            return "the pull request is closed"
        if (live.head, live.base_branch) != (self._pull.head, self._pull.base_branch):
            return "the pull request has changed since this run began"
        if any(comment.record.run > self._author.run for comment in comments):
            return "a newer run has posted its plan"
        if comments and comments[0].record.run == self._author.run and self._author.caveat:
            return "this run's plan is posted already"
        return ""

    def _write(self, comment: Comment | None, record: Record) -> tuple[int, str]:
        plan, author = self._result.plan, self._author
        record = approval.now_showing(replace(record, run=author.run), None if author.caveat else plan)
        hidden = hidden_part(self._config.comment_id, record)
        notes = [note for note in (author.caveat, self._result.note) if note]
        text = render_markdown(plan, limit=MAX_BYTES - len(hidden), full_plan_url=author.url, notes=notes)
        return write_comment(self._api, self._pull.number, comment, hidden + text)
