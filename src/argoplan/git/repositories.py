"""Every repository that apps name: this one at other revisions, local clones of others, and those we fetch."""

import base64
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec import Struct, field

from argoplan.errors import ArgoplanError, Broken, NotEvaluated
from argoplan.git import refs, urls
from argoplan.git.command import Git, parse_config
from argoplan.git.local import LocalRepository
from argoplan.git.mirror import Mirror, is_network_url
from argoplan.git.objects import Objects
from argoplan.git.side import Checkout
from argoplan.git.snapshot import Snapshot


class Access(Struct, frozen=True):
    """How other repositories may be reached."""

    may_authenticate: Callable[[str], bool] = lambda url: False
    login: Callable[[str], tuple[str, tuple[str, str]] | None] = lambda url: None  # With the http(s) URL to use it at.
    checkouts: Mapping[str, str] = field(default_factory=dict)  # Folders by URL.


class Repositories:
    """Thread-safe. Fetches go to `scratch`, so nothing private outlives the run."""

    def __init__(self, directory: Path, scratch: Path, own_urls: Iterable[str], own_config: Mapping[str, str]) -> None:
        self._scratch = scratch
        self._own_config = own_config
        self._lock = threading.RLock()
        self._stores: dict[Path, Objects] = {}
        self._origin: Mirror | None = None
        self._mirrors: dict[str, list[Mirror]] = {}
        self._clones: dict[Path, LocalRepository] = {}
        self.local = self._clone(directory)
        self.access = Access()
        self.urls = [*self.local.remotes.values(), *own_urls]
        self._origin_url = self.urls[0] if self.urls else None
        self._identities: set[str] = set()
        self.claim([*self.urls, (self.local.top or directory.resolve()).as_uri()])

    def claim(self, own_urls: Iterable[str]) -> None:
        """Take these for URLs of this repository too."""
        for url in own_urls:
            self._identities.add(urls.identity(url))
            if url not in self.urls:
                self.urls.append(url)

    def is_ours(self, url: str) -> bool:
        return urls.identity(url) in self._identities

    def snapshot(self, revision: str) -> Snapshot:
        """Of a commit or tree of this repository, by its id."""
        return self._store(self.local.git, self.urls[0]).snapshot(revision)

    def origin(self) -> Mirror | None:
        """This repository as its server has it, reached as the user's clone would reach it."""
        if self._origin_url is None:
            return None
        with self._lock:
            if self._origin is None:
                config = dict(self._own_config) or self.local.network_config()
                self._origin = Mirror(self._origin_url, self._scratch / "origin", config)
            return self._origin

    def checkout(self, url: str, revision: str) -> Checkout:
        if self.is_ours(url):
            return self._own_checkout(revision)
        for mapped, folder in self.access.checkouts.items():
            if urls.identity(mapped) == urls.identity(url):
                clone = self._clone(Path(folder), "--checkout")
                if commit := _find(clone, revision):
                    return Checkout(self._store(clone.git, url).snapshot(commit), commit, private=True)
                raise NotEvaluated(
                    f"the clone {folder} has no revision {revision or 'HEAD'!r}; fetch it there", setting="checkout"
                )
        refusals = []
        for mirror in self._mirrors_of(url):
            try:
                commit = mirror.commit(revision)
            except NotEvaluated as error:
                refusals.append(error)
            else:
                return Checkout(self._store(mirror.git, url).snapshot(commit), commit, private=True)
        raise refusals[0]

    def earlier_commits(self, commit: str, most: int) -> Iterator[tuple[str, list[str], Objects]]:
        """Its first parents, the nearest first, each with the files that the next one changes, and its store."""
        git = self.local.git
        if self.local.is_shallow and (origin := self.origin()):
            with suppress(Broken, NotEvaluated):  # Then the history is as long as the clone's.
                origin.commit(commit)
                origin.fetch_history()
                git = origin.git
        log = git.text(
            "log", "--first-parent", f"-{most}", "-z", "--name-only", "--no-renames", "--format=//%P", commit, "--"
        )
        for entry in log.split("//")[1:]:  # No path has two slashes in a row.
            parents, *files = entry.replace("\0\n", "\0").split("\0")
            if parents:
                yield parents.split()[0], list(filter(None, files)), self._store(git, self.urls[0])

    def close(self) -> None:
        for store in self._stores.values():
            store.close()

    def _own_checkout(self, revision: str) -> Checkout:
        commit = _find(self.local, revision)
        origin = self.origin()
        # A shallow clone's refs are a sample, which may hold a lower tag of a range than the server does.
        if origin and (commit is None or (self.local.is_shallow and not refs.is_commit_id(revision))):
            try:
                fetched = origin.commit(revision)
                return Checkout(self._store(origin.git, self.urls[0]).snapshot(fetched), fetched)
            except NotEvaluated as error:
                if commit is None:
                    cause = error.message.partition(". ")[0]
                    raise NotEvaluated(f"this clone has no revision {revision or 'HEAD'!r}, and we {cause}") from None
        if commit is None:
            raise Broken(f"this repository has no revision {revision or 'HEAD'!r}")
        return Checkout(self.snapshot(commit), commit)

    def _mirrors_of(self, url: str) -> list[Mirror]:
        """The ways to reach it, in order. After a login over HTTPS comes SSH, for which the user may have a key."""
        if not is_network_url(url):
            raise NotEvaluated(
                f"{url!r} is not a git URL that argoplan fetches. If it stands for this repository, say so with "
                "--repo-url; else name a clone with --checkout URL=DIR",
                setting="checkout",
            )
        with self._lock:
            if url not in self._mirrors:
                allowed = self.access.may_authenticate(url)
                ways: dict[str, dict[str, str]] = {}
                if allowed and (found := self.access.login(url)):
                    address, login = found
                    secret = base64.b64encode(":".join(login).encode()).decode()
                    header = f"Authorization: Basic {secret}"
                    ways[address] = {"http.extraHeader": header, "http.followRedirects": "false"}
                ways.setdefault(url, {})
                folder = self._scratch / f"mirror{len(self._mirrors)}"
                self._mirrors[url] = [
                    Mirror(address, folder / str(number), config, anonymous=not allowed)
                    for number, (address, config) in enumerate(ways.items())
                ]
            return self._mirrors[url]

    def _clone(self, directory: Path, flag: str = "-C") -> LocalRepository:
        with self._lock:
            if directory not in self._clones:
                self._clones[directory] = LocalRepository(directory, self._scratch / f"clone{len(self._clones)}", flag)
            return self._clones[directory]

    def _store(self, git: Git, url: str) -> Objects:
        with self._lock:
            if git.directory not in self._stores:
                is_partial = any(clone.git is git and clone.is_partial for clone in self._clones.values())
                self._stores[git.directory] = Objects(git, partial(self._submodule, git, url), is_partial=is_partial)
            return self._stores[git.directory]

    def _submodule(self, git: Git, holder_url: str, snapshot: Snapshot, path: str) -> Snapshot:
        entry = snapshot.entry(path)
        assert entry is not None
        url = urls.relative_to(holder_url, _submodule_url(git, snapshot, path))
        folder = git.directory / path
        if (folder / ".git").exists() and (clone := self._clone(folder)).commit(entry.id):
            return self._store(clone.git, url).snapshot(entry.id)
        try:
            return self.checkout(url, entry.id).snapshot
        except ArgoplanError as error:
            raise type(error)(f"submodule {path}: {error.message}", file=".gitmodules") from None


def _find(clone: LocalRepository, revision: str) -> str | None:
    default = clone.refs.get(f"refs/heads/{clone.default_branch}")
    if revision in ("", "HEAD"):
        return default or clone.commit("HEAD")
    found = refs.resolve(revision, clone.refs)
    return found and clone.commit(found)


def _submodule_url(git: Git, snapshot: Snapshot, path: str) -> str:
    listing = git.attempt(
        "config", "-z", "--no-includes", "--file", "-", "--list", stdin=snapshot.read(".gitmodules") or b""
    )
    entries = parse_config(os.fsdecode(listing.stdout))
    for key, value in entries.items():
        if key.endswith(".path") and value.rstrip("/") == path and (url := entries.get(f"{key[:-5]}.url")):
            return url
    raise Broken(f".gitmodules has no URL for the submodule {path}", file=".gitmodules")


class GitSide(Struct, frozen=True, eq=False):
    """One side of a change: see Side."""

    repositories: Repositories
    snapshot: Snapshot
    branch: str
    followed: frozenset[str]  # Each spelling of a revision that is read from `snapshot`.
    revision: str
    commit: str = ""  # The base's, where its history starts.

    @property
    def url(self) -> str:
        return urls.without_credentials(self.repositories.urls[0])

    def is_ours(self, url: str) -> bool:
        return self.repositories.is_ours(url)

    def follows(self, url: str, revision: str) -> bool:
        return revision in self.followed and self.repositories.is_ours(url)

    def checkout(self, url: str, revision: str) -> Checkout:
        if self.follows(url, revision):
            return Checkout(self.snapshot, self.revision)
        return self.repositories.checkout(url, revision)


def followed_revisions(target: str, default: str | None, more: Iterable[str]) -> frozenset[str]:
    """Where the default branch is unknown, `HEAD` follows: an app wrongly taken for pinned would hide its changes."""
    names = {target, *more}
    if default is None or default in names or "HEAD" in names:
        names |= {"", "HEAD"}
    return frozenset(names | {f"refs/heads/{name}" for name in names})
