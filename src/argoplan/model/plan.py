"""The Plan: all that a report needs, as plain data that survives a round trip through JSON."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field

from argoplan.errors import ArgoplanError, ConfigError
from argoplan.model.changes import AppChange, RootChange
from argoplan.model.risks import Block, Deletion, Finding, UnknownDeletions


class Outcome(StrEnum):
    UNCHANGED = "unchanged"
    CHANGES = "changes"
    BLOCKED = "blocked"
    FAILURE = "failure"


class Status(StrEnum):
    FAILED = "failed"  # Among the errors, by this change; among the warnings, on both sides alike.
    NOT_EVALUATED = "not-evaluated"
    FIXED = "fixed"  # It fails at the base only.
    NOTICE = "notice"


class Problem(Struct, frozen=True):
    kind: str  # Application, ApplicationSet, Root, Config or Run.
    name: str
    message: str
    file: str | None = None
    line: int | None = None
    status: Status = Status.FAILED
    caused_by: tuple[str, ...] = ()  # The changed files that it reads.

    @property
    def has_subject(self) -> bool:
        """Whether it is of one app, set or root, which `name` names."""
        return self.kind not in ("Run", "Config")

    @property
    def is_touched_failure(self) -> bool:
        return self.status is Status.FAILED and bool(self.caused_by)


def problem_of(error: ArgoplanError) -> Problem:
    """For an error that ends the run."""
    kind = "Config" if isinstance(error, ConfigError) else "Run"
    return Problem(kind, error.file or "argoplan", error.message, error.file, error.line)


class Stats(Struct, frozen=True):
    """Counts of Applications, on either side. `changed` is the length of the Plan's `applications`."""

    applications: int = 0
    rendered: int = 0
    changed: int = 0
    unaffected: int = 0
    failed: int = 0
    not_evaluated: int = 0  # Sets and roots too.
    filtered_out: int = 0
    random_fields: int = 0  # Left out, because they differ between two renders of the same inputs.


class Context(Struct, frozen=True):
    """How the plan was made, and how the user wants it shown."""

    base: str = ""  # A commit, or "live".
    head: str = ""  # The commit that was asked for, not its merge; or "work tree".
    target_branch: str = ""
    tools: Mapping[str, str] = field(default_factory=dict)  # Versions, of argoplan and of each tool that was needed.
    command: tuple[str, ...] = ()  # The command that makes this plan again.
    title: str = "argoplan"
    argocd_url: str = ""  # A link pattern with {name} and {namespace}, or the address of Argo CD's UI.
    names_only: bool = False
    approved_by: str = ""

    @property
    def is_live(self) -> bool:
        return self.base == "live"


class Plan(Struct, frozen=True):
    applications: tuple[AppChange, ...] = ()
    roots: tuple[RootChange, ...] = ()
    deletions: tuple[Deletion, ...] = ()
    unknown_deletions: tuple[UnknownDeletions, ...] = ()
    findings: tuple[Finding, ...] = ()
    blocks: tuple[Block, ...] = ()
    assumptions: tuple[str, ...] = ()
    errors: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    stats: Stats = Stats()
    context: Context = Context()

    @property
    def already_broken(self) -> int:
        return sum(problem.status is Status.FAILED for problem in self.warnings)

    @property
    def outcome(self) -> Outcome:
        if self.errors:
            return Outcome.FAILURE
        if any(not block.approved for block in self.blocks):
            return Outcome.BLOCKED
        if self.applications or self.roots or self.deletions or self.unknown_deletions:
            return Outcome.CHANGES
        return Outcome.UNCHANGED
