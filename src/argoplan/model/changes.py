"""The part of the Plan that says what differs."""

from dataclasses import dataclass
from enum import StrEnum


class Action(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    CHANGED = "changed"


@dataclass(frozen=True, slots=True)
class ResourceChange:
    group: str
    kind: str
    namespace: str
    name: str
    action: Action
    diff: str = ""


@dataclass(frozen=True, slots=True)
class AppChange:
    id: str  # Tells same-named apps apart.
    name: str
    namespace: str
    owner: str | None
    action: Action
    resources: tuple[ResourceChange, ...] = ()
    diff: str = ""  # Of the Application itself.
    cluster: str = ""


@dataclass(frozen=True, slots=True)
class RootChange:
    path: str
    resources: tuple[ResourceChange, ...] = ()


@dataclass(frozen=True, slots=True)
class Changes:
    applications: tuple[AppChange, ...] = ()
    roots: tuple[RootChange, ...] = ()
    random_fields: int = 0  # Left out, because they differ between two renders of the same inputs.
