"""What a generator may ask about the set, the side and the installation."""

from collections.abc import Callable, Hashable
from typing import Any

from msgspec import Struct, field

from argoplan import limits
from argoplan.appset.given import GivenParameters
from argoplan.appset.parameters import Row
from argoplan.appset.syntax import Syntax
from argoplan.appset.validation import Targets
from argoplan.argocd.apps import ApplicationSet
from argoplan.argocd.settings import ArgoSettings
from argoplan.errors import Broken
from argoplan.git.side import Side
from argoplan.manifests.values import Manifest
from argoplan.model.evaluation import Unevaluated

_ROWS_PER_APP = 10  # Children and selectors may make and drop rows that no app comes of, but not without end.


class GitMemo(Struct, frozen=True):
    """Shared by every set and side of a run."""

    on_private: Callable[[], None]  # Told when a generator reads what may be private.
    rows: dict[Hashable, list[Row]] = field(default_factory=dict)  # Of a whole generator on one snapshot.
    file_rows: dict[Hashable, list[Row]] = field(default_factory=dict)
    parsed: dict[str, list[Any]] = field(default_factory=dict)  # By content id.


class Context(Struct):
    """Lasts for one expansion of one set."""

    appset: ApplicationSet
    syntax: Syntax
    side: Side
    settings: ArgoSettings
    targets: Targets
    given: GivenParameters
    git: GitMemo
    generate_child: "Callable[[Manifest, str, Context], list[Row]]"
    gaps: list[Unevaluated] = field(default_factory=list)  # Why there may be more rows than we know of.
    rows_made: int = 0

    def count(self, rows: int) -> None:
        self.rows_made += rows
        if self.rows_made > (limit := _ROWS_PER_APP * limits.GENERATED_APPS):
            raise Broken(f"its generators make more than the limit of {limit:,} sets of parameters between them")

    def switch(self, name: str, *, default: bool = False) -> bool:
        """An entry of argocd-cmd-params-cm. Argo CD takes its default for all but `true` and `false`."""
        return {"true": True, "false": False}.get(self.settings.params.get(name, "").lower(), default)
