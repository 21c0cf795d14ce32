"""The outcome on the commit: a check run, and a commit status on request or where a check run is refused."""

from collections.abc import Sequence
from typing import Any

from argoplan.github.annotations import Annotation
from argoplan.github.api import Api
from argoplan.model.plan import Outcome
from argoplan.report.text import clip

MAX_SUMMARY_BYTES = 65_535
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


class Checks:
    """Repeating either request is harmless: GitHub shows the latest of each name."""

    def __init__(self, api: Api, commit: str, comment_id: str, run_url: str, occasion: str) -> None:
        """`occasion` is the event's name for a plan that is no pull request's, though its commit may be one's head."""
        self._api = api
        self._commit = commit
        self._suffix = (f" ({comment_id})" if comment_id else "") + (f" on {occasion}" if occasion else "")
        self._run_url = run_url

    def check_run(self, outcome: Outcome, verdict: str, summary: str, annotations: Sequence[Annotation]) -> None:
        """Complete in one request, since a workflow may not be able to change a conclusion afterwards."""
        body = {
            "name": f"argoplan result{self._suffix}",  # A job is often named argoplan, and is the one to require.
            "head_sha": self._commit,
            "status": "completed",
            "conclusion": _CONCLUSIONS[outcome],
            "details_url": self._run_url,
            "output": {
                "title": clip(verdict, _TITLE_CHARACTERS),
                "summary": summary,
                "annotations": [_annotation(annotation) for annotation in annotations],
            },
        }
        self._api.patiently(lambda: self._api.send("POST", "/check-runs", body))

    def status(self, outcome: Outcome, verdict: str) -> None:
        plain = "".join(character for character in verdict if character <= "\uffff")  # GitHub refuses the rest.
        body = {
            "context": f"argoplan status{self._suffix}",
            "state": _STATES[outcome],
            "description": clip(plain, _DESCRIPTION_CHARACTERS),
            "target_url": self._run_url,
        }
        self._api.patiently(lambda: self._api.send("POST", f"/statuses/{self._commit}", body))


def _annotation(annotation: Annotation) -> dict[str, Any]:
    return {
        "path": annotation.path,
        "start_line": annotation.line,
        "end_line": annotation.line,
        "annotation_level": annotation.level,
        "title": clip(annotation.title, _TITLE_CHARACTERS),
        "message": annotation.message,
    }
