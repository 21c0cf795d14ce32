"""Trees and blobs of one repository, with one `git` process for all reads."""

import os
import subprocess
import threading
from collections.abc import Callable, Sequence

from argoplan import limits
from argoplan.errors import Broken
from argoplan.git.command import Git, GitError
from argoplan.git.snapshot import Entry, Mode, Snapshot

_MODES = {mode.value: mode for mode in Mode}
_IDS_PER_WRITE = 200  # Fewer bytes than a pipe holds, so that writing never waits for us to read.
_KEPT_FILE_BYTES = 64 * 1024
_KEPT_BYTES = 64 * limits.MIB
_PARTIAL = (
    ": it is a partial clone, as a sparse checkout often is, and git could not fetch the rest from its remote. "
    "Let git reach the remote, or clone without a filter and without sparse-checkout"
)


class Objects:
    def __init__(self, git: Git, submodule: Callable[[Snapshot, str], Snapshot], *, is_partial: bool = False) -> None:
        self._git = git
        self._is_partial = is_partial
        self._submodule = submodule
        self._lock = threading.Lock()
        self._reader: subprocess.Popen[bytes] | None = None
        self._kept: dict[str, bytes] = {}
        self._kept_bytes = 0
        self._snapshots: dict[str, Snapshot] = {}

    def snapshot(self, revision: str) -> Snapshot:
        """`revision` is the full id of a commit or tree. Equal trees give the same object."""
        if revision not in self._snapshots:
            tree = self._tree_of(revision)
            if tree not in self._snapshots:
                if self._is_partial:
                    self._fetch_missing(tree)
                self._snapshots[tree] = Snapshot(self._entries(tree), self)
            self._snapshots[revision] = self._snapshots[tree]
        return self._snapshots[revision]

    def read(self, ids: Sequence[str]) -> list[bytes | None]:
        missing = [content_id for content_id in dict.fromkeys(ids) if content_id not in self._kept]
        fresh: dict[str, bytes | None] = {}
        for start in range(0, len(missing), _IDS_PER_WRITE):
            with self._lock:
                fresh |= self._exchange(missing[start : start + _IDS_PER_WRITE])
        return [fresh[content_id] if content_id in fresh else self._kept[content_id] for content_id in ids]

    def submodule(self, snapshot: Snapshot, path: str) -> Snapshot:
        return self._submodule(snapshot, path)

    def close(self) -> None:
        if self._reader:
            self._reader.kill()
            self._reader.communicate()
            self._reader = None

    def _fetch_missing(self, tree: str) -> None:
        """Left to itself, git would ask the server once for each file. A failure shows when one is read."""
        listing = self._git.maybe("rev-list", "--objects", "--no-object-names", "--missing=print", tree) or ""
        missing = "".join(f"{line[1:]}\n" for line in listing.split() if line.startswith("?"))
        if missing and (found := self._git.maybe("config", "--get-regexp", r"^remote\..*\.promisor$", "true")):
            remote = found.split()[0].removeprefix("remote.").removesuffix(".promisor")
            self._git.with_config({"fetch.negotiationAlgorithm": "noop"}).attempt(
                "fetch", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no",
                "--filter=blob:none", "--stdin", "--", remote, stdin=missing.encode(),
            )  # fmt: skip

    def _tree_of(self, revision: str) -> str:
        content = self.read([revision])[0] or b""
        if content.startswith(b"tree "):
            return content[5 : content.index(b"\n")].decode()
        return revision

    def _entries(self, tree: str) -> dict[str, Entry]:
        entries, folders, default = {"": Entry(Mode.FOLDER, tree)}, {""}, Mode.FILE
        for line in os.fsdecode(self._git.run("ls-tree", "-r", "-t", "-z", "--full-tree", tree)).split("\0")[:-1]:
            head, _, path = line.partition("\t")
            mode, kind, content_id = head.split(" ")
            folder, _, name = path.rpartition("/")
            # git stores such trees, though it refuses to check them out; exporting one would write outside its folder.
            if path in entries or name in ("", ".", "..") or folder not in folders or path[0] == "/":
                raise Broken(f"the commit holds a path that git itself would not check out: {path!r}")
            entries[path] = Entry(_MODES.get(mode, default), content_id)
            if kind == "tree":
                folders.add(path)
        return entries

    def _exchange(self, ids: list[str]) -> dict[str, bytes | None]:
        self._reader = self._reader or self._git.start("cat-file", "--batch")
        questions, answers = self._reader.stdin, self._reader.stdout
        assert questions is not None
        assert answers is not None
        questions.write("".join(f"{content_id}\n" for content_id in ids).encode())
        questions.flush()
        contents: dict[str, bytes | None] = {}
        for content_id in ids:
            header = answers.readline().split()
            if len(header) != 3:
                self.close()
                cause = _PARTIAL if self._is_partial else ""
                raise GitError(f"the repository lacks the object {content_id}{cause}")
            size = int(header[2])
            if size > limits.FILE_BYTES:
                for start in range(0, size, limits.MIB):
                    answers.read(min(limits.MIB, size - start))
                contents[content_id] = None
            else:
                contents[content_id] = self._keep(content_id, answers.read(size))
            answers.read(1)
        return contents

    def _keep(self, content_id: str, content: bytes) -> bytes:
        if len(content) <= _KEPT_FILE_BYTES and self._kept_bytes < _KEPT_BYTES:
            self._kept[content_id] = content
            self._kept_bytes += len(content)
        return content
