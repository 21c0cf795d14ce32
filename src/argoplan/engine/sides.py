"""From a request to the two sides that it compares, and the settings that judge them."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import Struct, structs

from argoplan.appset.given import GivenParameters
from argoplan.config.merge import Loaded, load
from argoplan.engine.request import Request
from argoplan.errors import RunError
from argoplan.git.repositories import GitSide, Repositories, followed_revisions
from argoplan.git.revisions import History, Revisions


class Sides(Struct, frozen=True):
    """For one revision alone, `base` is `head`."""

    base: GitSide
    head: GitSide
    revisions: Revisions
    loaded: Loaded
    repositories: Repositories
    scratch: Path


@contextmanager
def open_sides(request: Request, *, compare: bool) -> Iterator[Sides]:
    with tempfile.TemporaryDirectory(prefix="argoplan-", ignore_cleanup_errors=True) as folder:
        scratch = Path(folder).resolve()
        with closing(Repositories(request.directory, scratch, request.repo_urls, request.git_config)) as repositories:
            yield _sides(request, repositories, scratch, compare=compare)


def _sides(request: Request, repositories: Repositories, scratch: Path, *, compare: bool) -> Sides:
    local = repositories.local
    history = History(local, repositories.origin)
    default = request.default_branch or history.default_branch()
    named = request.flags.get("target_branch") or request.event_target
    target = (
        (named and local.branch_named(named)) or named or (request.base and local.branch_named(request.base)) or default
    )
    if not compare:
        revisions = history.alone(request.head)
    elif base_name := request.base or (target and history.tip_of(target)):
        revisions = history.between(base_name, request.head, direct=request.direct)
    else:
        raise RunError("this repository has no origin/HEAD, main or master to compare with; name the base with --base")

    base, head = repositories.snapshot(revisions.base), repositories.snapshot(revisions.head)
    read_head = head.read
    read_base = repositories.snapshot(revisions.tip).read if compare and request.head is not None else read_head
    loaded = load(request.flags, read_base, read_head, on_github=request.on_github, check_parameters=GivenParameters)
    if request.foreign_head:
        loaded = structs.replace(loaded, config=replace(loaded.config, plugins=False))
    repositories.claim(loaded.config.repo_urls)

    # With no branch to go by, the usual names follow: an app wrongly taken for pinned would hide its changes.
    guesses = () if target else ("main", "master")
    branch = (target or local.current_branch or "main").removeprefix("refs/heads/")
    followed = followed_revisions(branch, default, (*loaded.config.follows, *guesses))
    head_side = GitSide(repositories, head, branch, followed, revisions.tip)
    base_side = head_side if base is head else structs.replace(head_side, snapshot=base)
    return Sides(base_side, head_side, revisions, loaded, repositories, scratch)
