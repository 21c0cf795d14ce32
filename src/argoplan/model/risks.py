"""The part of the Plan that says what the merge deletes or breaks, and what the guard makes of it."""

from enum import StrEnum

from msgspec import Struct

from argoplan.manifests.identity import ARGO_GROUP
from argoplan.model.gaps import Gap
from argoplan.model.notes import Note, Notes


class When(StrEnum):
    MERGE = "merge"
    LATER = "later"
    NEVER = "never"


class Rule(StrEnum):
    """The findings, by the names that `blocking-rules` takes."""

    SYNC_FAILS = "sync-fails"
    LATER_SYNC_FAILS = "later-sync-fails"  # The merge starts no such sync: it waits for someone.
    RECREATED = "recreated"
    IGNORED_FIELD = "ignored-field"
    BROKEN_REFERENCE = "broken-reference"
    SECRET_ROTATES = "secret-rotates"
    RANDOM_VALUE = "random-value"
    UNUSED_VALUE = "unused-value"
    SET_EMPTIED = "set-emptied"
    SHARED_RESOURCE = "shared-resource"
    DUPLICATE_APP = "duplicate-app"
    PLACEHOLDER = "placeholder"
    DESTINATION_CHANGED = "destination-changed"
    CRD_VERSION_REMOVED = "crd-version-removed"
    API_NOT_SERVED = "api-not-served"


class Deletion(Struct, frozen=True):
    kind: str
    namespace: str
    name: str
    cluster: str
    application: str  # The app that manages it; for an Application, its own name; empty for other root objects.
    stateful: bool
    certain: bool  # False where Argo CD races: it "may be deleted".
    why: Notes  # The setting responsible, and then any doubts.
    when: When
    group: str = ""
    waits_for: Note | None = None
    keep_by: Note | None = None  # The edit that would keep it.
    superseded: bool = False  # A generated ConfigMap or Secret that has a successor.
    file: str | None = None  # In the head where the change edits that file, else in the base.
    line: int | None = None
    root: str = ""  # The root that it descends from, which tells same-named apps of two installations apart.
    id: str = ""  # Of `application`.

    @property
    def is_app(self) -> bool:
        """Other projects, such as KubeVela, have a kind named Application too."""
        return (self.group, self.kind) == (ARGO_GROUP, "Application")

    @property
    def is_set(self) -> bool:
        return (self.group, self.kind) == (ARGO_GROUP, "ApplicationSet")


class Finding(Struct, frozen=True):
    rule: str
    application: str
    what: Notes  # The first names what it is about.
    file: str | None = None
    line: int | None = None
    id: str = ""  # Of `application`, which may be a set.


class Block(Struct, frozen=True):
    """One thing that the guard stops."""

    digest: str  # Short, and the same in every plan that stops the same thing: an approval names it.
    application: str
    what: Notes
    reason: str  # The setting that stops it, such as "guard: stateful".
    approved: bool = False
    id: str = ""  # Of `application`.


class Risks(Struct, frozen=True):
    deletions: tuple[Deletion, ...] = ()
    gaps: tuple[Gap, ...] = ()
    findings: tuple[Finding, ...] = ()
    assumptions: Notes = ()  # About controller settings that git does not show, where they matter here.
    checked: int = 0  # As in Stats.
    unchecked: int = 0
