"""From an event to the change that it asks about: what to compare, and where the answer goes."""

import re
from enum import Enum, auto
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from argoplan.errors import RunError
from argoplan.github.api import Api, ApiError, Refused
from argoplan.github.event import Event, PullRequest, at, number_at, parse_pull_request, text_at

# GitHub names the pull request of a merge group nowhere else.
_QUEUED = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")


class Kind(Enum):
    PULL_REQUEST = auto()
    MERGE_GROUP = auto()
    PUSH = auto()
    REVISIONS = auto()


class Change(Struct, frozen=True):
    kind: Kind
    base: str  # A revision. Empty before a repository's first commit.
    head: str
    target: str | None  # The branch that the change lands on; None: found as `diff` finds it.
    default_branch: str
    pull: PullRequest | None = None  # For a merge group, the one that is queued.
    test_merge: str = ""  # GitHub's merge of head into base, if it may be trusted to be that.
    foreign: bool = False  # A fork's head, in a run that has the repository's secrets.

    @property
    def is_direct(self) -> bool:
        return self.kind in (Kind.MERGE_GROUP, Kind.PUSH)

    @property
    def reported_commit(self) -> str:
        """Never a test merge: once that has a status, GitHub judges it instead of the pull request's head."""
        return self.pull.head if self.pull and self.kind is Kind.PULL_REQUEST else self.head


def find_change(event: Event, api: Api, *, base: str | None, head: str | None, number: int | None) -> Change:
    """The arguments are what the user gave, and outrank the event."""
    if event.name == "workflow_dispatch":
        inputs = event.payload.get("inputs")
        base, head = base or text_at(inputs, "base"), head or text_at(inputs, "head")
        number = number or _number_input(str(at(inputs, "pull-request") or ""))
        if number and (base or head):
            raise RunError("give a pull request, or a base and a head, but not both")
    change = _of_event(event, api, number)
    if base:
        target = change.target if change.kind is not Kind.REVISIONS else None
        change = replace(change, base=base, target=target, test_merge="")
    if head and head != change.head:
        change = replace(change, head=head, test_merge="")
    return change


def is_current(parent: str, change: Change, event: Event, api: Api) -> bool:
    """Whether a test merge's first parent is known to be the target's tip.

    GitHub makes no new test merge for a label or an edit, so it may be with an older tip, or with a former target.
    The payload's `base.sha` lags likewise, and proves nothing.
    """
    try:
        # This way round, the reply lists no commit and no file.
        distance = api.get(f"/compare/{quote(change.target or '')}...{parent}")
        # In a stack the parent is the layer below, which is ahead of the target.
        if at(distance, "ahead_by") != 0 and not at(event.payload, "pull_request.stack"):
            return False
        if at(distance, "behind_by") == 0:
            return True
        # Once it is merged, the tip holds the change, and only the old merge still shows it.
        return bool(change.pull and text_at(api.get(f"/pulls/{change.pull.number}"), "merged_at"))
    except ApiError:
        return False


def is_deleted_ref(event: Event) -> bool:
    return event.name == "push" and (event.payload.get("deleted") is True or _is_null(text_at(event.payload, "after")))


def pull_request_of_run(event: Event, api: Api) -> PullRequest | None:
    """The open pull request whose head a `workflow_run` event is about. Its own list is empty for forks."""
    run = event.payload.get("workflow_run")
    repository = text_at(run, "head_repository.full_name")
    head = f"{repository.partition('/')[0]}:{text_at(run, 'head_branch')}"
    pulls = [parse_pull_request(item) for item in api.pages("/pulls", state="open", head=head)]
    matches = [pull for pull in pulls if (pull.head, pull.head_repository) == (text_at(run, "head_sha"), repository)]
    if len(matches) > 1:
        numbers = ", ".join(str(pull.number) for pull in matches)
        raise RunError(f"the run's branch is the head of pull requests {numbers}, and GitHub does not say which it was")
    return matches[0] if matches else None


def _of_event(event: Event, api: Api, number: int | None) -> Change:
    payload = event.payload
    default = text_at(payload, "repository.default_branch") or text_at(api.get(""), "default_branch")
    if pull := _pull_request(event, api, number):
        own_run = event.name == "pull_request" and pull.number == number_at(payload, "pull_request.number")
        # Just after the base is edited, the test merge may still be the one with the former base.
        test_merge = event.sha if own_run and at(payload, "changes.base") is None else ""
        if event.attempt > 1 and (present := _still_open(api, pull)):
            # A re-run gets the first run's event, but its result counts for the pull request as it is now.
            pull, test_merge = present, ""
        branch, foreign = pull.base_branch, pull.from_fork and not own_run
        return Change(Kind.PULL_REQUEST, f"refs/heads/{branch}", pull.head, branch, default, pull, test_merge, foreign)
    if event.name == "merge_group":
        return _of_merge_group(event, api, default)
    if event.name == "push":
        return _of_push(event, default)
    head = text_at(payload, "workflow_run.head_sha") or event.sha
    return Change(Kind.REVISIONS, f"refs/heads/{default}", head, default, default)


def _pull_request(event: Event, api: Api, number: int | None) -> PullRequest | None:
    payload = event.payload
    if "pull_request" in payload and number in (None, number_at(payload, "pull_request.number")):
        return parse_pull_request(payload["pull_request"])
    if not number and at(payload, "issue.pull_request") is not None:
        number = number_at(payload, "issue.number")
    if number:
        pull = api.pull_request(number)
        if not pull.is_open:
            raise RunError(f"pull request {number} is closed; to see what it did, give base and head")
        return pull
    return pull_request_of_run(event, api) if text_at(payload, "workflow_run.event") == "pull_request" else None


def _still_open(api: Api, pull: PullRequest) -> PullRequest | None:
    """The pull request as it is now, unless it is closed or has another head."""
    try:
        present = api.pull_request(pull.number)
    except Refused:
        return pull
    return present if present.is_open and present.head == pull.head else None


def _of_merge_group(event: Event, api: Api, default: str) -> Change:
    group = event.payload.get("merge_group")
    base, head = text_at(group, "base_sha"), text_at(group, "head_sha")
    if not (base and head):
        raise RunError("the merge_group event has no base_sha or head_sha")
    queued = _QUEUED.search(text_at(group, "head_ref"))
    try:
        pull = api.pull_request(int(queued[1])) if queued else None
    except ApiError:
        pull = None
    target = text_at(group, "base_ref").removeprefix("refs/heads/") or default
    return Change(Kind.MERGE_GROUP, base, head, target, default, pull, foreign=pull is None or pull.from_fork)


def _of_push(event: Event, default: str) -> Change:
    before = text_at(event.payload, "before")
    ref = text_at(event.payload, "ref") or event.ref
    head = event.sha or text_at(event.payload, "after")  # For an annotated tag, `after` is not a commit.
    is_new = not before or _is_null(before)
    if ref == f"refs/heads/{default}" or (ref.startswith("refs/heads/") and not is_new):
        return Change(Kind.PUSH, "" if is_new else before, head, ref.removeprefix("refs/heads/"), default)
    return Change(Kind.REVISIONS, f"refs/heads/{default}", head, default, default)


def _number_input(text: str) -> int | None:
    digits = text.strip().removeprefix("#")
    if digits and not digits.isdecimal():
        raise RunError(f"the input pull-request must be a number, not {text!r}")
    return int(digits) if digits else None


def _is_null(commit: str) -> bool:
    return set(commit) == {"0"}
