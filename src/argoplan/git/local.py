"""A clone on this disk, read and never written: the trees and commits that we make go to a folder of our own."""

import re
import shutil
from functools import cached_property
from pathlib import Path

from argoplan.errors import RunError
from argoplan.git.command import Git, GitError, parse_config

_AUTHOR = {f"GIT_{role}_{key}": "argoplan" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


class LocalRepository:
    def __init__(self, directory: Path, scratch: Path, flag: str) -> None:
        # In a container the checkout belongs to another user; whoever names it to us trusts it.
        git = Git(directory, config={"safe.directory": "*", "core.fsmonitor": "false"})
        try:
            answer = git.text(
                "rev-parse", "--is-inside-work-tree", "--is-shallow-repository", "--path-format=absolute",
                "--git-path", "objects", "--git-path", "index", "--show-cdup",
            )  # fmt: skip
        except GitError as error:
            raise RunError(f"{directory} is not in a git repository ({error.message}); name one with {flag}") from None
        in_work_tree, shallow, objects, index, *up = answer.split("\n")
        self.is_shallow = shallow == "true"
        self.top = (directory / "".join(up)).resolve() if in_work_tree == "true" else None
        self.objects = Path(objects)
        self._index = Path(index)
        self._scratch = scratch
        (scratch / "objects" / "info").mkdir(parents=True)
        self._alternates = scratch / "objects" / "info" / "alternates"
        self.borrow(self.objects)
        self.git = Git(self.top or directory, {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}, git.config)

    @property
    def is_partial(self) -> bool:
        """Whether it was cloned with a filter, as most sparse checkouts are, and so lacks some contents."""
        return any(self.objects.glob("pack/*.promisor"))

    @cached_property
    def remotes(self) -> dict[str, str]:
        """URLs by name, `origin` first, as they are written: `insteadOf` is not applied."""
        listing = self.git.maybe("config", "-z", "--get-regexp", r"^remote\..*\.url$") or ""
        urls = {key.removeprefix("remote.").removesuffix(".url"): url for key, url in parse_config(listing).items()}
        return dict(sorted(urls.items(), key=lambda item: item[0] != "origin"))

    @cached_property
    def refs(self) -> dict[str, str]:
        """Commits by full name. Branches are also under `refs/heads/` when only a remote has them."""
        own = {name: commit for name, commit, _ in self._ref_rows}
        branches: dict[str, str] = {}
        for remote in reversed(self.remotes):
            prefix = f"refs/remotes/{remote}/"
            branches |= {f"refs/heads/{n.removeprefix(prefix)}": c for n, c in own.items() if n.startswith(prefix)}
        branches.pop("refs/heads/HEAD", None)
        return branches | own

    @cached_property
    def default_branch(self) -> str | None:
        for name, _, target in self._ref_rows:
            if name == "refs/remotes/origin/HEAD" and target:
                return target.removeprefix("refs/remotes/origin/")
        return next((name for name in ("main", "master") if f"refs/heads/{name}" in self.refs), None)

    @cached_property
    def current_branch(self) -> str | None:
        name = self.git.maybe("symbolic-ref", "--quiet", "HEAD")
        return name and name.removeprefix("refs/heads/")

    def branch_named(self, revision: str) -> str | None:
        """The branch that `main`, `origin/main` or `refs/heads/main` stands for."""
        name = revision.removeprefix("refs/heads/").removeprefix("refs/").removeprefix("remotes/")
        if f"refs/heads/{name}" in self.refs:
            return name
        for remote in self.remotes:
            if name.startswith(f"{remote}/") and f"refs/remotes/{name}" in self.refs:
                return self.default_branch if name == f"{remote}/HEAD" else name.removeprefix(f"{remote}/")
        return None

    def commit(self, revision: str) -> str | None:
        """Anything that git takes for a commit, or a branch that only a remote has. A branch wins over a tag."""
        name = re.split(r"[~^]", revision, maxsplit=1)[0]
        branches = (name, f"refs/heads/{name}", f"refs/remotes/{name}")
        if name != "HEAD" and (full := next((each for each in branches if each in self.refs), None)):
            if revision == name and full.startswith("refs/heads/"):
                return self.refs[full]  # A branch is always a commit.
            revision = self.refs[full] + revision.removeprefix(name)
        found = self.git.maybe("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if found and found.startswith("^"):  # git's way to exclude a commit from a range.
            return None
        return found

    def network_config(self) -> dict[str, str]:
        """The clone's own settings for reaching servers, such as the header that actions/checkout leaves."""
        listing = self.git.maybe("config", "-z", "--local", "--includes", "--get-regexp", r"^(http|url|credential)\.")
        return parse_config(listing or "")

    def borrow(self, objects: Path) -> None:
        """Read another repository's objects as if they were here."""
        with self._alternates.open("a", errors="surrogateescape") as file:
            file.write(f"{objects}\n")

    def work_tree(self) -> str:
        """The id of a tree of the files as they are now, untracked ones too, but none that git ignores.

        What a sparse checkout leaves out is as the index has it.
        """
        if self.top is None:
            raise RunError("this repository has no work tree; name a revision with --head")
        index = self._scratch / "index"
        if self._index.exists():
            shutil.copy2(self._index, index)  # Its times spare git from reading every file.
        git = self.git.with_env(GIT_INDEX_FILE=str(index)).with_config(
            {"core.splitIndex": "false", "core.safecrlf": "false"}
        )
        git.run("add", "--all", "--sparse")
        tree = git.text("write-tree", "--missing-ok")
        if not self._index.exists() and git.maybe("diff-tree", "-r", "--name-only", "--diff-filter=D", "HEAD", tree):
            raise RunError(
                "this clone has not been checked out, so its files would seem deleted; "
                "run git checkout, or name a revision with --head"
            )
        return tree

    def commit_of(self, tree: str, parent: str) -> str:
        return self.git.with_env(**_AUTHOR).text("commit-tree", "--no-gpg-sign", "-p", parent, "-m", "work tree", tree)

    @cached_property
    def _ref_rows(self) -> list[tuple[str, str, str]]:
        listing = self.git.text("for-each-ref", "--format=%(refname) %(objectname) %(*objectname) %(symref)")
        rows = (line.split(" ") for line in listing.split("\n") if line)
        return [(name, peeled or direct, target) for name, direct, peeled, target in rows]
