"""A repository that is elsewhere: its refs, and the commits that we need of it, in a bare repository of our own."""

import os
import re
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from argoplan.errors import Broken, NotEvaluated
from argoplan.git import refs
from argoplan.git.command import Git, GitError
from argoplan.git.urls import without_credentials

# A URL from a pull request must not name a folder of this machine or a transport helper. The user's own
# `insteadOf` may still lead to a folder.
_NETWORK_URL = re.compile(r"(https?|ssh|git)://[^-/]|\w[\w.-]*@\w[\w.-]*[:/]|\w[\w-]*(\.[\w-]+)+:(?!:)", re.I)
_CONFIG = {"gc.auto": "0", "maintenance.auto": "false", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "30"}
_SSH = "ssh -o BatchMode=yes -o ConnectTimeout=15"


class Mirror:
    """Thread-safe. A repository that is out of reach is tried once."""

    def __init__(self, url: str, folder: Path, config: Mapping[str, str], *, anonymous: bool = False) -> None:
        self._url = re.sub(r"^(\w[\w.-]*@[\w.-]+)/", r"\1:", url)  # Argo CD also takes git@host/path.
        self._folder = folder
        self._lock = threading.RLock()
        self._unreachable: str | None = None
        self._commits: dict[str, str] = {}
        self._listed: dict[str, str] | None = None
        ssh = f"{_SSH} -o PreferredAuthentications=none" if anonymous else os.environ.get("GIT_SSH_COMMAND", _SSH)
        no_helper = {"credential.helper": "", "core.askPass": "", "http.extraHeader": ""} if anonymous else {}
        self._git = Git(folder, {"GIT_SSH_COMMAND": ssh}, {**_CONFIG, **config, **no_helper})

    @cached_property
    def git(self) -> Git:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._git.run("init", "--quiet", "--bare", "--template=")
        return self._git

    @property
    def objects(self) -> Path:
        return self._folder / "objects"

    def commit(self, revision: str) -> str:
        """Resolve a `targetRevision` and fetch its commit."""
        with self._lock:
            if revision not in self._commits:
                self._commits[revision] = self._fetch_revision(revision)
            return self._commits[revision]

    def default_branch(self) -> str | None:
        found = re.match(r"ref: refs/heads/(.+)\t", self._ask("ls-remote", "--symref", "--", self._url, "HEAD"))
        return found[1] if found else None

    def fetch_history(self) -> None:
        """Every branch and tag, whole."""
        with self._lock:
            deepen = ["--unshallow"] if (self._folder / "shallow").exists() else []
            self._ask(
                "fetch", "--quiet", *deepen, "--", self._url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"
            )

    def _fetch_revision(self, revision: str) -> str:
        whole_id = refs.is_commit_id(revision) and len(revision) in (40, 64)
        wanted = revision.lower() if whole_id else refs.resolve(revision, self._refs)
        if wanted is not None:
            if len(wanted) in (40, 64) and self._refs:
                self.git.attempt("fetch", "--quiet", "--no-tags", "--depth=1", "--", self._url, wanted)
            if not self._find(wanted):
                self.fetch_history()  # The id is short, or the server gives out no commit by its id.
            if found := self._find(wanted):
                return found
        raise Broken(f"{without_credentials(self._url)} has no revision {revision or 'HEAD'!r}")

    def _find(self, commit: str) -> str | None:
        return self.git.maybe("rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}")

    @property
    def _refs(self) -> dict[str, str]:
        # Before Python 3.12 a cached_property has one lock for all instances, so servers would be asked in turn.
        if self._listed is None:
            self._listed = refs.parse_refs(self._ask("ls-remote", "--", self._url))
        return self._listed

    def _ask(self, *args: str) -> str:
        if self._unreachable is None:
            try:
                return self.git.text(*args)
            except GitError as error:
                self._unreachable = re.sub(
                    r" after \d+ ms|unable to access '[^']*': ", "", error.message.partition(": ")[2]
                )
        shown = without_credentials(self._url)
        raise NotEvaluated(
            f"cannot fetch {shown}: {without_credentials(self._unreachable)}. Give git credentials for it, or name a "
            "clone with --checkout URL=DIR; if it is this repository, say so with --repo-url",
            setting="checkout",
        )


def is_network_url(url: str) -> bool:
    return _NETWORK_URL.match(url) is not None and "\n" not in url and "\0" not in url
