"""The Plan: all that a report needs, as plain data that survives a round trip through JSON."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct, field

from argoplan.errors import ArgoplanError, ConfigError
from argoplan.model.changes import AppChange, RootChange
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.inventory import InventoryPreview
from argoplan.model.notes import Notes
from argoplan.model.risks import Block, Deletion, Finding


class Outcome(StrEnum):
    UNCHANGED = "unchanged"
    CHANGES = "changes"
    BLOCKED = "blocked"
    FAILURE = "failure"


class Risk(StrEnum):
    NONE = "none"
    ROUTINE = "routine"  # Versions move, and nothing else: a bot may merge it unread.
    REVIEW = "review"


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
    standing: bool = False  # A notice that is true of the repository, whatever the change.
    id: str = ""  # Of the app or set.

    @property
    def has_subject(self) -> bool:
        """Whether it is of one app, set or root, which `name` names."""
        return self.kind not in ("Run", "Config")


NO_APPLICATIONS = Problem(
    "Run",
    "roots",
    "No Application was found. Name where they are defined with --root PATH (a manifest file, a folder, a Kustomize "
    "folder, or CHART:VALUES), or under `roots` in .argoplan.yaml. If they are in another repository, write it as "
    "URL//PATH?ref=REV.",
)


def problem_of(error: ArgoplanError) -> Problem:
    """For an error that ends the run."""
    kind = "Config" if isinstance(error, ConfigError) else "Run"
    return Problem(kind, error.file or "argoplan", error.message, error.file, error.line)


class Stats(Struct, frozen=True):
    """Counts of Applications, on either side."""

    applications: int = 0
    rendered: int = 0
    changed: int = 0
    unaffected: int = 0
    failed: int = 0
    not_evaluated: int = 0  # Sets and roots too.
    filtered_out: int = 0
    checked: int = 0  # Resources that syncs write differently, and of which we know whether the API server takes them.
    unchecked: int = 0  # The others. Both are 0 under `no-validate`, and no filter narrows them.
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
    gaps: tuple[Gap, ...] = ()
    findings: tuple[Finding, ...] = ()
    blocks: tuple[Block, ...] = ()
    assumptions: Notes = field(default=(), name="assumed")  # In JSON, `assumptions` has their words.
    errors: tuple[Problem, ...] = ()  # Of the run or of its settings. What does not render is among the gaps.
    warnings: tuple[Problem, ...] = ()
    stats: Stats = Stats()
    context: Context = Context()
    inventory: InventoryPreview | None = None
    # Of the whole change, before any filter. Release 1.0 stored none. Read `risk`, which also minds the rest.
    rated: Risk = field(default=Risk.REVIEW, name="risk")
    qualifiers: Mapping[str, str] = field(default_factory=dict)  # By id, what tells namesakes apart.

    def title_of(self, node_id: str, name: str) -> str:
        return f"{name} ({self.qualifiers[node_id]})" if node_id in self.qualifiers else name

    def gaps_of(self, unknown: Unknown) -> list[Gap]:
        return [gap for gap in self.gaps if gap.unknown is unknown]

    @property
    def already_broken(self) -> int:
        return sum(gap.cause is not Cause.NOT_EVALUATED and not gap.fails for gap in self.gaps_of(Unknown.RESOURCES))

    @property
    def not_evaluated(self) -> int:
        return sum(gap.cause is Cause.NOT_EVALUATED for gap in self.gaps_of(Unknown.RESOURCES))

    @property
    def outcome(self) -> Outcome:
        if self.errors or any(gap.fails for gap in self.gaps):
            return Outcome.FAILURE
        if any(not block.approved for block in self.blocks):
            return Outcome.BLOCKED
        if self.applications or self.roots or self.deletions or self.gaps_of(Unknown.DELETIONS):
            return Outcome.CHANGES
        return Outcome.UNCHANGED

    @property
    def risk(self) -> Risk:
        if self.errors or self.deletions or self.findings or self.blocks:
            return Risk.REVIEW
        if any(not item.standing for item in self.warnings):
            return Risk.REVIEW
        if self.inventory and (self.inventory.gained or self.inventory.lost):
            return Risk.REVIEW
        if self.rated is Risk.NONE:
            in_doubt = any(gap.touched or gap.unknown is not Unknown.RESOURCES for gap in self.gaps)
            return Risk.REVIEW if in_doubt or self.applications or self.roots else Risk.NONE
        # The sync that a bump starts also rewrites what differs on every render.
        return Risk.REVIEW if self.gaps or self.stats.random_fields else self.rated
