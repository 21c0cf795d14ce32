"""Which two trees a change compares: the target's tip, and the result of merging into it."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from argoplan.errors import Broken, NotEvaluated, RunError
from argoplan.git.command import Git
from argoplan.git.local import LocalRepository
from argoplan.git.mirror import Mirror

WORK_TREE = "work tree"


class Revisions(Struct, frozen=True):
    tip: str  # The target's tip, whose settings judge the change.
    base: str  # The same, unless the change conflicts with it.
    head: str  # A commit or a tree.
    shown_head: str
    note: str = ""


class History:
    """The user's clone, and what a shallow one lacks, from `origin`."""

    def __init__(self, local: LocalRepository, origin: Callable[[], Mirror | None]) -> None:
        self._local = local
        self._origin = origin

    def alone(self, revision: str | None) -> Revisions:
        """One revision as both sides."""
        if revision is not None:
            commit = self._commit(revision, "--head")
            return Revisions(commit, commit, commit, commit)
        tree = self._local.work_tree()
        return Revisions(self._local.commit("HEAD") or "0" * 40, tree, tree, WORK_TREE)

    def between(self, base_name: str, head_name: str | None, *, direct: bool) -> Revisions:
        base = self._commit(base_name, "--base")
        commit = self._commit(head_name or "HEAD", "--head")
        shown = commit if head_name else WORK_TREE
        if head_name is None:
            tree = self._local.work_tree()
            if tree != self._local.git.text("rev-parse", f"{commit}^{{tree}}"):
                commit = self._local.commit_of(tree, parent=commit)
        if direct or base == commit:
            return Revisions(base, base, commit, shown)
        git, fork = self._merge_base(base, commit)
        if fork in (base, commit):
            return Revisions(base, base, commit, shown)
        if fork is None:
            note = "No common ancestor was found, so the two are compared directly, and the base's own commits show."
            return Revisions(base, base, commit, shown, note)
        merge = git.attempt("merge-tree", "--write-tree", "--no-messages", base, commit)
        if merge.returncode == 0:
            return Revisions(base, base, merge.stdout.decode().strip(), shown)
        cause = (
            "The change conflicts with its target" if merge.returncode == 1 else "git could not merge (it needs 2.38)"
        )
        return Revisions(base, fork, commit, shown, f"{cause}, so it is compared with the merge base, {fork[:7]}.")

    def default_branch(self) -> str | None:
        """A shallow clone of one branch does not know it, so its origin is asked."""
        if self._local.default_branch is None and self._local.is_shallow and (origin := self._origin()):
            with suppress(Broken, NotEvaluated):
                return origin.default_branch()
        return self._local.default_branch

    def tip_of(self, branch: str) -> str:
        """A name for the branch's tip: the remote's, unless the user's own copy is ahead and is not the change."""
        local = self._local
        remote = next((ref for name in local.remotes if (ref := f"refs/remotes/{name}/{branch}") in local.refs), None)
        own = f"refs/heads/{branch}"
        if remote and own not in local.refs:  # `origin/HEAD` is a remote's ref, but no branch.
            raise RunError(f"{branch!r} is not a branch; give --target-branch a branch's own name")
        if own not in local.refs and f"refs/tags/{branch}" in local.refs:
            return own
        if remote is None or local.refs[remote] == local.refs[own]:
            return branch
        ahead = local.git.maybe("merge-base", "--is-ancestor", remote, own) is not None
        return own if ahead and local.current_branch != branch else remote

    def _commit(self, name: str, flag: str) -> str:
        local, cause = self._local, ""
        found = local.commit(name)
        # A shallow clone may have a tag, and lack the branch of the same name.
        doubtful = local.is_shallow and f"refs/tags/{name}" in local.refs and not local.branch_named(name)
        if local.is_shallow and (doubtful or not found) and (origin := self._origin()):
            try:
                found = origin.commit(name.removeprefix("origin/"))
            except (Broken, NotEvaluated) as error:
                cause = f" This clone is shallow, and {error.message.partition('. ')[0]}."
            else:
                local.borrow(origin.objects)
        if found:
            return found
        raise RunError(f"{name!r} is no revision of this repository.{cause} Fetch it, or name another with {flag}.")

    def _merge_base(self, base: str, head: str) -> tuple[Git, str | None]:
        git = self._local.git
        fork = git.maybe("merge-base", base, head)
        if fork or not self._local.is_shallow or not (origin := self._origin()):
            return git, fork
        try:
            origin.commit(base)
            origin.fetch_history()
        except (Broken, NotEvaluated):
            return git, None
        self._local.borrow(origin.objects)
        git = git.with_env(GIT_SHALLOW_FILE="")  # The parents that the clone cut off are there now.
        return git, git.maybe("merge-base", base, head)
