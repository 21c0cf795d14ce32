"""The commits of a change: in the workspace, which is only read, or else in a repository of our own."""

import base64
import re
from pathlib import Path

from msgspec import Struct

from argoplan.errors import RunError
from argoplan.git.command import Git, GitError
from argoplan.github.change import Change
from argoplan.github.event import Event

_COMMIT_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_PULL_REF = re.compile(r"(?:refs/)?(pull/\d+/(?:head|merge))")
_NOBODY = {f"GIT_{role}_{key}": "argoplan" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


class Commits(Struct, frozen=True):
    git: Git
    base: str  # A commit, or the full name of a branch.
    head: str
    own_head: str  # The change's own commit, when `head` is its merge.
    direct: bool
    foreign: bool = False  # No branch or tag of this repository holds the head.


def credentials(event: Event) -> dict[str, str]:
    """git's settings for fetching with the run's token, which they give to this server alone."""
    if not event.token:
        return {}
    secret = base64.b64encode(f"x-access-token:{event.token}".encode()).decode()
    return {f"http.{event.server_url}/.extraheader": f"AUTHORIZATION: basic {secret}"}


def find_commits(change: Change, event: Event, workspace: Path, scratch: Path) -> Commits:
    checkout = _checkout(workspace, event)
    remote = _Remote(scratch, event)
    if change.test_merge and (commits := _of_test_merge(change, checkout, remote)):
        return commits
    if change.is_direct and is_commit_id(change.base) and is_commit_id(change.head):
        if checkout and _commit(checkout, change.base) and _commit(checkout, change.head):
            return Commits(checkout, change.base, change.head, change.head, direct=True)
        remote.fetch(change.head, change.base, depth=1)
        return Commits(remote.git, change.base, change.head, change.head, direct=True)
    is_whole = checkout and checkout.maybe("rev-parse", "--is-shallow-repository") == "false"
    if checkout and is_whole and (commits := _with_history(change, event, checkout)):
        return commits
    remote.fetch_history(change.base, change.head)
    if commits := _with_history(change, event, remote.git):
        return commits
    missing = change.base if _commit(remote.git, change.head) else change.head
    raise RunError(f"{event.repository} has no revision {missing!r}")


def is_commit_id(revision: str) -> bool:
    return _COMMIT_ID.fullmatch(revision) is not None


def _checkout(workspace: Path, event: Event) -> Git | None:
    """The workspace, if it is a clone of this repository that can be read without fetching."""
    git = Git(workspace, config={"safe.directory": "*"})  # In a container it belongs to another user.
    is_partial = git.maybe("config", "--get-regexp", r"^(extensions\.partialclone|remote\..*\.promisor)$")
    return git if not is_partial and _commit(git, event.sha) else None


def _of_test_merge(change: Change, checkout: Git | None, remote: "_Remote") -> Commits | None:
    """The merge against its first parent. The event's `base.sha` can lag, and would blame us for others' commits."""
    merge = change.test_merge
    if checkout and all(_commit(checkout, parent) for parent in _parents(checkout, merge)):
        git = checkout
    else:
        git = remote.git
        try:
            remote.fetch(merge, depth=2)
        except GitError:
            return None  # GitHub drops an old test merge, so a re-run may have to make its own.
    parents = _parents(git, merge)
    return Commits(git, parents[0], merge, change.head, direct=True) if parents[1:] == [change.head] else None


def _with_history(change: Change, event: Event, git: Git) -> Commits | None:
    head = _resolve(git, change.head)
    base = _resolve(git, change.base) if change.base else _empty_commit(git)
    if not (base and head):
        return None
    if change.target is None:  # A base that names a branch is also the target.
        base = _branch(git, change.base) or base
    named = head not in (event.sha, change.pull.head if change.pull else "")
    own_refs = ("refs/heads", "refs/tags", "refs/remotes/origin")
    foreign = named and not git.text("for-each-ref", "--count=1", f"--contains={head}", *own_refs)
    return Commits(git, base, head, head, direct=change.is_direct, foreign=foreign)


def _resolve(git: Git, revision: str) -> str | None:
    return _commit(git, _branch(git, revision) or revision) or _commit(git, f"origin/{revision}")


def _branch(git: Git, revision: str) -> str | None:
    """The branch as the server has it: a checkout may have no local branch of that name, or an older one."""
    ref = f"refs/remotes/origin/{revision.removeprefix('refs/heads/').removeprefix('origin/')}"
    return ref if revision != "HEAD" and git.maybe("show-ref", "--verify", "--", ref) else None


def _commit(git: Git, revision: str) -> str | None:
    return git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")


def _parents(git: Git, commit: str) -> list[str]:
    """From the object itself, which still names the parents that a shallow clone hides."""
    header = git.text("cat-file", "commit", commit).partition("\n\n")[0]
    return [line.removeprefix("parent ") for line in header.split("\n") if line.startswith("parent ")]


def _empty_commit(git: Git) -> str | None:
    if git.text("rev-parse", "--is-bare-repository") != "true":
        return None  # It would be written to the user's checkout.
    return git.with_env(**_NOBODY).text("commit-tree", "--no-gpg-sign", "-m", "nothing", git.text("mktree"))


class _Remote:
    """A bare repository in `folder`, laid out as a clone of the event's repository."""

    def __init__(self, folder: Path, event: Event) -> None:
        self._event = event
        self.git = Git(folder, config={"safe.bareRepository": "all", "gc.auto": "0", "maintenance.auto": "false"})

    def fetch(self, *wanted: str, depth: int = 0) -> None:
        folder = self.git.directory
        if not (folder / "HEAD").exists():
            object_format = "sha256" if len(self._event.sha) == 64 else "sha1"
            self.git.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
            self.git.run("remote", "add", "origin", self._event.repository_url)
        extent = [f"--depth={depth}"] if depth else ["--unshallow"] if (folder / "shallow").exists() else []
        patience = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "60"}
        try:
            git = self.git.with_config(credentials(self._event) | patience)
            git.run("fetch", "--quiet", "--no-tags", *extent, "--", "origin", *wanted)
        except GitError as error:
            raise GitError(
                f"cannot fetch from {self._event.repository_url} ({error.message}). The token needs `contents: read`; "
                "after a force push, the former commit may be gone"
            ) from None

    def fetch_history(self, *revisions: str) -> None:
        """Every branch and tag, whole, and those revisions that may be on none of them."""
        wanted = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"]
        for revision in revisions:
            if is_commit_id(revision):
                wanted.append(revision)
            elif pull := _PULL_REF.fullmatch(revision):
                wanted.append(f"+refs/{pull[1]}:refs/{pull[1]}")
        self.fetch(*wanted)
        if any(revision.startswith(("HEAD", "@")) for revision in revisions):
            self.fetch(self._event.sha)
            self.git.run("update-ref", "--no-deref", "HEAD", self._event.sha)
