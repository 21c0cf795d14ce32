"""`argoplan github`: plan the change that an event describes, and publish the plan."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from argoplan.model.plan import Outcome


@dataclass(frozen=True, slots=True)
class GitHubRun:
    directory: Path
    flags: Mapping[str, Any] = field(default_factory=dict)  # The attributes of Config that the user gave.
    base: str | None = None
    head: str | None = None
    pull_request: int | None = None
    files: tuple[Path, ...] = ()
    live: bool = False


def run(options: GitHubRun, environ: Mapping[str, str]) -> Outcome:
    raise NotImplementedError
