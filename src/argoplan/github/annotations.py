"""Errors, findings and deletions, placed on the lines that the change itself edits: GitHub shows them only there."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from msgspec import Struct

from argoplan.git.command import Git
from argoplan.github.commits import Commits
from argoplan.model.plan import Plan
from argoplan.model.risks import Deletion, When
from argoplan.report import wording
from argoplan.report.problems import failures
from argoplan.report.text import qualified

MAX_ANNOTATIONS = 50  # What GitHub takes in one request.
_MESSAGES = 10
_MESSAGE_CHARACTERS = 380  # Ten of them stay under the runner's 4,096.
_DIFF = ("diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames")
_NEXT_FILE = "\ndiff --git "  # A file that becomes a link is shown as two.
_DELETED = {
    When.MERGE: ("warning", "Deleted on merge"),
    When.LATER: ("warning", "Deleted later"),
    When.NEVER: ("notice", "Left behind"),
}


class Annotation(Struct, frozen=True):
    path: str
    line: int
    level: str  # notice, warning or failure.
    title: str
    message: str


class _Remark(Struct, frozen=True):
    level: str
    title: str
    message: str
    file: str | None
    line: int | None
    causes: tuple[str, ...]  # Changed files, for when `file` is not one.


def annotate(plan: Plan, commits: Commits) -> list[Annotation]:
    """Remarks of one kind on one line become one annotation, which says each of their messages once."""
    remarks = list(_remarks(plan))
    if not remarks:
        return []
    edits = _Edits(commits)
    groups: dict[tuple[str, int, str, str], dict[str, None]] = {}
    for remark in remarks:
        path = next((path for path in (remark.file, *remark.causes) if path in edits.paths), None)
        if path is None or (len(groups) >= MAX_ANNOTATIONS and not any(key[0] == path for key in groups)):
            continue
        line = edits.nearest(path, remark.line if path == remark.file else None)
        groups.setdefault((path, line, remark.level, remark.title), {})[remark.message] = None
    return [Annotation(*key, _joined(list(messages))) for key, messages in groups.items()][:MAX_ANNOTATIONS]


def _remarks(plan: Plan) -> Iterator[_Remark]:
    causes = {app.id: app.caused_by for app in plan.applications}
    for error in failures(plan):
        message = f"{error.kind} {error.name}: {error.message}" if error.name else error.message
        yield _Remark("failure", "Cannot be planned", message, error.file, error.line, error.caused_by)
    for found in plan.findings:
        yield _Remark(
            "warning", found.rule, wording.words(found.what), found.file, found.line, causes.get(found.id, ())
        )
    for when, (level, title) in _DELETED.items():
        for gone in plan.deletions:
            if gone.when is when and not gone.superseded:
                yield _Remark(level, title, _describe(gone), gone.file, gone.line, causes.get(gone.id, ()))


def _describe(gone: Deletion) -> str:
    name = qualified(gone.namespace, gone.name)
    where = f" on {gone.cluster}" if gone.cluster else ""
    doubt = "" if gone.certain else " may be deleted"
    return f"{gone.kind} {name}{where}{doubt}: {wording.reason(gone)}"


def _joined(messages: list[str]) -> str:
    shown = [text if len(text) <= _MESSAGE_CHARACTERS else text[:_MESSAGE_CHARACTERS] + "…" for text in messages]
    more = [f"and {len(messages) - _MESSAGES} more"] if len(messages) > _MESSAGES else []
    return "\n".join(shown[:_MESSAGES] + more)


class _Edits:
    def __init__(self, commits: Commits) -> None:
        self._commits = commits
        self._git = commits.git.with_env(GIT_LITERAL_PATHSPECS="1")
        self._span = f"{commits.base}{'..' if commits.direct else '...'}{commits.head}"
        self._hunks: Callable[[str, str], list[Any]] = cache(lambda span, path: _hunks(self._git, span, path))
        listing = self._git.maybe(*_DIFF, "--no-relative", "--name-only", "-z", self._span, "--") or ""
        self.paths = frozenset(listing.split("\0")) - {""}

    def nearest(self, path: str, line: int | None) -> int:
        """The edited line that is closest to `line`, as the change's own commit numbers it."""
        wanted = line or 1
        # A hunk that only removes has no line of its own, and starts at the one before the gap.
        spans = [(hunk.target_start, hunk.target_length or 1) for hunk in self._hunks(self._span, path)]
        candidates = (min(max(wanted, start), start + length - 1) for start, length in spans)
        found = min(candidates, key=lambda candidate: abs(candidate - wanted), default=1)
        return max(1, found + self._shift(path, found))

    def _shift(self, path: str, line: int) -> int:
        """The plan numbers the lines of the merge, which also has what others added to the file meanwhile."""
        merge, own = self._commits.head, self._commits.own_head
        hunks = self._hunks(f"{merge}..{own}", path) if merge != own else []
        earlier = (hunk for hunk in hunks if hunk.source_start + (hunk.source_length or 1) <= line)
        return sum(hunk.target_length - hunk.source_length for hunk in earlier)


def _hunks(git: Git, span: str, path: str) -> list[Any]:
    from unidiff.patch import PatchSet

    top = git.maybe("rev-parse", "--show-cdup") or ""
    patch = git.maybe(*_DIFF, "--unified=0", "--inter-hunk-context=0", span, "--", top + path) or ""
    _, start, hunks = patch.partition("\n@@ ")
    # Under a plain header, since unidiff misreads some of the names that git quotes.
    files = PatchSet(f"--- a\n+++ b{start}{hunks.partition(_NEXT_FILE)[0]}\n", metadata_only=True) if start else ()
    return [hunk for file in files for hunk in file]
