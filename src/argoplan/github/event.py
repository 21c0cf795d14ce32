"""What the runner says about this run: its variables and the event's payload."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import Struct

from argoplan.errors import RunError


@dataclass(frozen=True)
class Event:
    name: str
    payload: Mapping[str, Any]
    repository: str  # OWNER/NAME.
    sha: str
    ref: str
    server_url: str
    api_url: str
    run_id: int
    attempt: int
    token: str = field(repr=False)

    @property
    def repository_url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def run_url(self) -> str:
        return f"{self.repository_url}/actions/runs/{self.run_id}"


class PullRequest(Struct, frozen=True):
    number: int
    author: str
    head: str
    base_branch: str
    head_repository: str  # Empty once the fork is deleted.
    from_fork: bool
    is_open: bool
    labels: frozenset[str]  # In lower case, since GitHub ignores a label's case.


def read_event(environ: Mapping[str, str]) -> Event:
    for name in ("GITHUB_REPOSITORY", "GITHUB_EVENT_NAME", "GITHUB_EVENT_PATH"):
        if not environ.get(name):
            raise RunError(f"{name} is not set: this command is for GitHub Actions. Elsewhere, use `argoplan diff`")
    return Event(
        name=environ["GITHUB_EVENT_NAME"],
        payload=_payload(Path(environ["GITHUB_EVENT_PATH"])),
        repository=environ["GITHUB_REPOSITORY"],
        sha=environ.get("GITHUB_SHA", ""),
        ref=environ.get("GITHUB_REF", ""),
        server_url=(environ.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/"),
        api_url=(environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/"),
        run_id=number_at(environ, "GITHUB_RUN_ID"),
        attempt=number_at(environ, "GITHUB_RUN_ATTEMPT") or 1,
        token=environ.get("INPUT_TOKEN") or environ.get("GITHUB_TOKEN", ""),
    )


def parse_pull_request(data: Any) -> PullRequest:
    """From a payload or from the API, which describe it alike."""
    head_repository = text_at(data, "head.repo.full_name")
    pull = PullRequest(
        number=number_at(data, "number"),
        author=text_at(data, "user.login"),
        head=text_at(data, "head.sha"),
        base_branch=text_at(data, "base.ref"),
        head_repository=head_repository,
        from_fork=not head_repository or head_repository != text_at(data, "base.repo.full_name"),
        is_open=text_at(data, "state") != "closed",
        labels=frozenset(text_at(label, "name").lower() for label in at(data, "labels") or ()),
    )
    if not (pull.number and pull.head and pull.base_branch):
        raise RunError("GitHub describes the pull request without its number, head.sha or base.ref")
    return pull


def at(data: Any, path: str) -> Any:
    """The value at a dotted path, or None: GitHub gives null for a deleted user or repository."""
    for key in path.split("."):
        data = data.get(key) if isinstance(data, Mapping) else None
    return data


def text_at(data: Any, path: str) -> str:
    value = at(data, path)
    return value if isinstance(value, str) else ""


def number_at(data: Any, path: str) -> int:
    digits = str(at(data, path))
    return int(digits) if digits.isdecimal() else 0


def _payload(path: Path) -> Mapping[str, Any]:
    try:
        payload = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise RunError(f"cannot read the event in {path}: {error}") from None
    if not isinstance(payload, dict):
        raise RunError(f"the event in {path} is not a JSON object")
    return payload
