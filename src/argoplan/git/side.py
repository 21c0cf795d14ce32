"""What sources and generators see of git: one side of the change, and through it every other repository."""

from typing import Protocol

from msgspec import Struct

from argoplan.git.snapshot import Snapshot


class Checkout(Struct, frozen=True):
    snapshot: Snapshot
    revision: str  # For ARGOCD_APP_REVISION. Both sides of a diff have the same one, so it is no content id.
    private: bool = False  # Credentials may have been needed, so nothing made from it may be kept in the cache.


class Side(Protocol):
    def __hash__(self) -> int: ...

    @property
    def snapshot(self) -> Snapshot:
        """This repository, on this side."""

    @property
    def url(self) -> str:
        """A URL that `follows` accepts with `branch`."""

    @property
    def branch(self) -> str: ...

    def is_ours(self, url: str) -> bool: ...

    def follows(self, url: str, revision: str) -> bool:
        """Whether this source is read from `snapshot`. Cheap; and when true, so is `checkout`."""

    def checkout(self, url: str, revision: str) -> Checkout:
        """It may fetch. Raises Broken for a revision that does not exist, and NotEvaluated if out of reach."""
