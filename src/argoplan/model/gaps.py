"""What a plan does not know. The outcome, the guard, the verdict and the footer are all computed from it."""

from enum import StrEnum

from msgspec import Struct

from argoplan.model.notes import Note


class Unknown(StrEnum):
    RESOURCES = "resources"  # What an app, a set or a root makes.
    DELETIONS = "deletions"  # What of it goes.
    SYNC = "sync"  # Whether the API server takes what an app applies.
    API = "api"  # Whether its cluster serves an API that its chart asks for. The render assumes that it does not.


class Cause(StrEnum):
    BROKEN = "broken"  # It fails to render, and at the base it did not.
    ALREADY_BROKEN = "already-broken"  # It fails at the base.
    NOT_EVALUATED = "not-evaluated"  # Argo CD may well render it, but we cannot.


class Gap(Struct, frozen=True):
    unknown: Unknown
    cause: Cause
    kind: str  # Application, ApplicationSet or Root.
    name: str
    detail: str = ""  # What the tool or the source said; of an API, its name. For the reader only.
    touched: bool = False  # By the change; under `strict`, every gap is.
    setting: str = ""  # The one that would close it, by its key in .argoplan.yaml or its flag's name.
    file: str | None = None
    line: int | None = None
    caused_by: tuple[str, ...] = ()  # The changed files that touch it.
    id: str = ""  # Of the app or set.
    root: str = ""
    unplanned: bool = False  # `unplanned-apps` names it: the team knows that we cannot tell.
    cascades: bool = False  # Of deletions: it is itself deleted, and takes along whatever it has.
    why: Note | None = None  # Of a sync: what kept it from being checked.

    @property
    def fails(self) -> bool:
        """Whether it makes the plan a failure."""
        return self.unknown is Unknown.RESOURCES and self.touched and not self.unplanned

    @property
    def blocks(self) -> bool:
        """Whether any guard stops the merge for it."""
        return self.unknown is Unknown.DELETIONS and self.touched and (self.cascades or not self.unplanned)
