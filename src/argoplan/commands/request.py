"""What a command asks for."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from argoplan.config.merge import TrustPolicy


class Request(Struct, frozen=True):
    directory: Path  # In a work tree, or a bare repository.
    flags: Mapping[str, Any] = field(default_factory=dict)  # The attributes of Config that the user gave.
    base: str | None = None  # None: the target branch.
    head: str | None = None  # None: the work tree.
    files: tuple[Path, ...] = ()  # Sets from outside the repository.
    live: bool = False
    direct: bool = False  # Compare base and head as they are: a push, or a head that is already the merge.
    shown_head: str | None = None  # The commit that reports name, when `head` is its merge.
    default_branch: str | None = None
    event_target: str | None = None  # The target branch, unless the flags name one.
    repo_urls: tuple[str, ...] = ()  # This repository's URLs, besides its remotes and the settings.
    trust: TrustPolicy = TrustPolicy()
    git_config: Mapping[str, str] = field(default_factory=dict)  # For fetches from this repository, such as a header.
    progress: Callable[[int, int], None] | None = None  # Apps rendered, and apps to render so far.

    def __repr__(self) -> str:
        """Without `git_config`, which may hold a token."""
        shown = (f"{name}={getattr(self, name)!r}" for name in self.__struct_fields__ if name != "git_config")
        return f"Request({', '.join(shown)})"
