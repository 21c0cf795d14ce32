"""A finished plan goes everywhere that it can. What GitHub refuses is said, and never changes the outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from argoplan.config.options import Config
from argoplan.github.annotations import Annotation
from argoplan.github.api import Api, ApiError, Refused
from argoplan.github.change import Change, Kind
from argoplan.github.event import Event, PullRequest, parse_pull_request, text_at
from argoplan.github.review import NOT_APPROVABLE, Author, Review, Reviewed, carry_approval
from argoplan.github.runner import Runner, report_to_job
from argoplan.model.plan import Outcome, Plan
from argoplan.report.markdown import render_markdown
from argoplan.report.text import clip
from argoplan.report.verdict import verdict

_SUMMARY_BYTES = 65_535
_TITLE_CHARACTERS = 255
_DESCRIPTION_CHARACTERS = 140

_CONCLUSIONS = {
    Outcome.UNCHANGED: "success",
    Outcome.CHANGES: "neutral",
    Outcome.BLOCKED: "action_required",
    Outcome.FAILURE: "failure",
}
_STATES = {
    Outcome.UNCHANGED: "success",
    Outcome.CHANGES: "success",
    Outcome.BLOCKED: "failure",
    Outcome.FAILURE: "error",
}


@dataclass(slots=True)
class Posting:
    """Where a run's plan goes. It is filled in as the run learns more, so that a failure goes as far as is known."""

    event: Event
    api: Api
    runner: Runner
    config: Config
    change: Change | None = None
    commit: str = ""

    def post(self, plan: Plan, annotations: Sequence[Annotation] = ()) -> Outcome:
        reviewed = self._review(plan)
        plan, notes = reviewed.plan, self._notes(reviewed)
        report_to_job(self.runner, plan, notes, comment_id=self.config.comment_id, comment_url=reviewed.comment_url)
        if reviewed.stale:
            self.runner.notice(f"Nothing is posted: {reviewed.stale}.")
            return plan.outcome
        if reviewed.trouble:
            self._say("No comment", reviewed.trouble, "pull-requests: write")
        if not (self.commit and self._mark_commit(plan, notes, annotations)):
            for annotation in annotations:
                self.runner.annotate(annotation)
        return plan.outcome

    def _review(self, plan: Plan) -> Reviewed:
        change, event = self.change, self.event
        if change and change.pull and change.kind is Kind.PULL_REQUEST:
            author = Author((event.run_id, event.attempt), event.run_url)
            return Review(self.api, plan, change.pull, self.config, author).post()
        if change and plan.blocks and (pull := change.pull or self._merged_pull_request(change)):
            return carry_approval(self.api, plan, pull, self.config)
        return Reviewed(plan)

    def _merged_pull_request(self, change: Change) -> PullRequest | None:
        """So that an approved deletion does not show as blocked on the branch, once it is merged."""
        if change.kind is not Kind.PUSH:
            return None
        try:
            for item in self.api.pages(f"/commits/{self.commit}/pulls"):
                if text_at(item, "merged_at") and text_at(item, "base.ref") == change.target:
                    return parse_pull_request(item)
        except ApiError as error:
            self._say("No approval is carried over", error, "pull-requests: read")
        return None

    def _notes(self, reviewed: Reviewed) -> list[str]:
        if reviewed.stale:
            return [f"This plan is out of date, and was not posted: {reviewed.stale}."]
        if isinstance(reviewed.trouble, Refused):
            why = "This run's token may not comment, so the plan is only here."
            return [why, NOT_APPROVABLE] if reviewed.note else [why]
        return [reviewed.note] if reviewed.note else []

    def _mark_commit(self, plan: Plan, notes: Sequence[str], annotations: Sequence[Annotation]) -> bool:
        """A check run, and a commit status on request or where that is refused.

        Returns whether a check run was made, which then carries the annotations.
        """
        url = self.event.run_url
        suffix = f" ({self.config.comment_id})" if self.config.comment_id else ""
        if self.change is None or self.change.kind not in (Kind.PULL_REQUEST, Kind.MERGE_GROUP):
            suffix += f" on {self.event.name}"  # The plan is no pull request's, though its commit may be one's head.
        # A job is often named argoplan, and is the one to require.
        check = {"name": f"argoplan result{suffix}", "head_sha": self.commit} | _check_run(
            plan, url, notes, annotations
        )
        has_check_run = self._send("/check-runs", check, "No check run", "checks: write")
        if self.config.commit_status or not has_check_run:
            status = {"context": f"argoplan status{suffix}"} | _status(plan, url)
            self._send(f"/statuses/{self.commit}", status, "No commit status", "statuses: write")
        return has_check_run

    def _send(self, path: str, body: dict[str, Any], loss: str, permission: str) -> bool:
        """Repeating a check run or a status is harmless: GitHub shows the latest of each name."""
        try:
            self.api.patiently(lambda: self.api.send("POST", path, body))
        except ApiError as error:
            self._say(loss, error, permission)
            return False
        return True

    def _say(self, what: str, error: ApiError, permission: str) -> None:
        if isinstance(error, Refused):
            self.runner.notice(f"{what}: the token lacks `{permission}`, or the run is a fork's ({error.message}).")
        else:
            self.runner.warning(f"{what}: {error.message}.")


def _check_run(plan: Plan, url: str, notes: Sequence[str], annotations: Sequence[Annotation]) -> dict[str, Any]:
    """Complete in one request, since a workflow may not be able to change a conclusion afterwards."""
    return {
        "status": "completed",
        "conclusion": _CONCLUSIONS[plan.outcome],
        "details_url": url,
        "output": {
            "title": clip(verdict(plan), _TITLE_CHARACTERS),
            "summary": render_markdown(plan, limit=_SUMMARY_BYTES, full_plan_url=url, notes=notes),
            "annotations": [_annotation(annotation) for annotation in annotations],
        },
    }


def _status(plan: Plan, url: str) -> dict[str, Any]:
    plain = "".join(character for character in verdict(plan) if character <= "\uffff")  # GitHub refuses the rest.
    return {"state": _STATES[plan.outcome], "description": clip(plain, _DESCRIPTION_CHARACTERS), "target_url": url}


def _annotation(annotation: Annotation) -> dict[str, Any]:
    return {
        "path": annotation.path,
        "start_line": annotation.line,
        "end_line": annotation.line,
        "annotation_level": annotation.level,
        "title": clip(annotation.title, _TITLE_CHARACTERS),
        "message": annotation.message,
    }
