"""A tree of files that does not change, each with a content id."""

import hashlib
import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from msgspec import Struct

from argoplan import limits
from argoplan.errors import Broken, NotEvaluated


class Mode(Enum):
    FILE = "100644"
    EXECUTABLE = "100755"
    SYMLINK = "120000"
    FOLDER = "040000"
    SUBMODULE = "160000"


# Looking a member up on its Enum is slow, and these are tested for each file.
_FOLDER, _SYMLINK, _SUBMODULE = Mode.FOLDER, Mode.SYMLINK, Mode.SUBMODULE
_REGULAR = (Mode.FILE, Mode.EXECUTABLE)
_BINARY = (".png", ".jpg", ".jpeg", ".gif", ".pdf", ".gz", ".tgz", ".zip", ".jar", ".mp4", ".woff2", ".ico", ".webp")
_BATCH = 256
_POINTER = re.compile(rb"version https://git-lfs\.github\.com/spec/v1\r?\n(?:ext-.*\n)*oid sha256:")
# What a tool that is given a folder reads of its own accord. Any other file it opens only if a template says so.
_PARSED = re.compile(r"\.(?:ya?ml|json|jsonnet|libsonnet|tgz|tpl|gotmpl|lock)$|(?:^|/)templates/")
_OPENED = re.compile(rb"""\.Files\b(?:\.\w+\s+"([^"*?\[{\\]*)[^"]*")?""")


class Entry(Struct, frozen=True, gc=False):
    mode: Mode
    id: str  # Of the content; a folder's covers all below it, but not what its links point at.


class Resolved(NamedTuple):
    path: str  # With no link left in it. It need not exist.
    links: tuple[str, ...]  # Those passed on the way.


class Store(Protocol):
    """Where a snapshot's content is."""

    def read(self, ids: Sequence[str]) -> list[bytes | None]:
        """None for content past limits.FILE_BYTES."""

    def submodule(self, snapshot: "Snapshot", path: str) -> "Snapshot":
        """Raises NotEvaluated if it cannot be fetched."""


class Snapshot:
    """Paths are normal, use `/`, and count from the root, which is "". Safe to share between threads."""

    def __init__(self, entries: Mapping[str, Entry], store: Store) -> None:
        self._entries = entries
        self._store = store

    @property
    def id(self) -> str:
        return self._entries[""].id

    def entry(self, path: str) -> Entry | None:
        """What is at exactly this path: no link is followed, and no submodule entered."""
        return self._entries.get(path)

    def is_folder(self, path: str) -> bool:
        entry = self._entries.get(path)
        return entry is not None and entry.mode is _FOLDER

    def children(self, folder: str) -> Sequence[str]:
        """The names in a folder, sorted."""
        return self._children.get(folder, ())

    def files(self, folder: str = "") -> Sequence[str]:
        """The paths of all below a folder that is not itself a folder, sorted."""
        return _below(self._files, folder)

    def symlinks(self, folder: str = "") -> Sequence[str]:
        return _below(self._symlinks, folder)

    def submodules(self, folder: str = "") -> Sequence[str]:
        return _below(self._submodules, folder)

    @cached_property
    def folders(self) -> Sequence[str]:
        """Every folder but the root, sorted."""
        return sorted(path for path, entry in self._entries.items() if entry.mode is _FOLDER and path)

    def resolve(self, path: str) -> Resolved:
        """Follow `..` and links as a file system would. Raises Broken for a path that leaves the tree."""
        entry = self._entries.get(path)
        if entry is not None and entry.mode is not _SYMLINK:
            return Resolved(path, ())
        done: list[str] = []
        links: list[str] = []
        todo = path.split("/")[::-1]
        while todo:
            name = todo.pop()
            if name == "..":
                if not done:
                    raise Broken(f"{path} is outside the repository", file=links[-1] if links else None)
                done.pop()
            elif name not in ("", "."):
                here = "/".join([*done, name])
                if here in self._link_targets:
                    links.append(here)
                    todo += self._link_target(here, hops=len(links)).split("/")[::-1]
                else:
                    done.append(name)
        return Resolved("/".join(done), tuple(links))

    def read(self, path: str) -> bytes | None:
        """A file's content, through any links; None if no file is there."""
        return self.read_many([path])[0]

    def read_many(self, paths: Sequence[str]) -> list[bytes | None]:
        """As `read`, in one exchange with the store."""
        entries = [self._entries.get(self.resolve(path).path) for path in paths]
        ids = {path: entry.id for path, entry in zip(paths, entries, strict=True) if entry and entry.mode in _REGULAR}
        contents = dict(zip(ids, self._store.read(list(ids.values())), strict=True))
        for path, content in contents.items():
            if content is None:
                raise Broken(f"{path} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB", file=path)
        return [contents.get(path) for path in paths]

    def texts(self) -> Iterator[tuple[str, bytes]]:
        """Every regular file that is text and within the size limit; UTF-16 comes as UTF-8."""
        paths = [path for path in self._files if self._entries[path].mode in _REGULAR and not path.endswith(_BINARY)]
        for start in range(0, len(paths), _BATCH):
            batch = paths[start : start + _BATCH]
            for path, content in zip(batch, self._store.read([self._entries[p].id for p in batch]), strict=True):
                if content and content.startswith((b"\xff\xfe", b"\xfe\xff")):
                    yield path, content.decode("utf-16", "replace").encode()
                elif content and b"\0" not in content[:1024]:
                    yield path, content

    @cached_property
    def escaping_symlink(self) -> str | None:
        """A link that is absolute or leaves the tree. Argo CD refuses a whole repository that has one."""
        for path, target in self._link_targets.items():
            if target.startswith("/") or _leaves(os.path.dirname(path), target):
                return path
        return None

    def with_submodules(self, paths: Iterable[str]) -> "Snapshot":
        """This tree with these submodules as folders. It may fetch, and raises NotEvaluated if that fails."""
        entries = dict(self._entries)
        stores: dict[str, Store] = {}
        for path in paths:
            inner = self._store.submodule(self, path)
            inner = inner.with_submodules(inner.submodules())
            entries |= {f"{path}/{name}".rstrip("/"): entry for name, entry in inner._entries.items()}
            stores |= dict.fromkeys((entry.id for entry in inner._entries.values()), inner._store)
        return Snapshot(entries, _Joined(self._store, stores)) if stores else self

    def refuse_pointers(self, paths: Collection[str]) -> None:
        """Raises NotEvaluated if a tool that is given these files and folders may read a Git LFS pointer."""
        files = sorted({file for path in paths for file in self.files(path) or [path]}.difference(self._symlinks))
        pointers: dict[str, bytes | None] = {}
        opened: set[str] = set()  # The literal start of each name; empty if a template computes it.
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            for path, content in zip(batch, self.read_many(batch), strict=True):
                if is_pointer(content):
                    pointers[path] = content
                elif content and not path.endswith(".md"):
                    opened.update(map(os.fsdecode, _OPENED.findall(content)))
        for path, content in pointers.items():
            if path in paths or _PARSED.search(path) or any(f"/{name}" in f"/{path}" for name in opened):
                known_content(path, content)

    def export(self, paths: Collection[str], into: Path, *, read: Collection[str] | None = None) -> None:
        """Write these files, links and whole folders under `into`; absent ones and submodules are passed over.

        `read` are those that a tool will read, if not all: see `refuse_pointers`.
        """
        self.refuse_pointers(paths if read is None else read)
        wanted: set[str] = set()
        for path in paths:
            if self.is_folder(path):
                (into / path).mkdir(parents=True, exist_ok=True)
                wanted.update(self.files(path))
            elif path in self._entries:
                wanted.add(path)
        for folder in {path.rpartition("/")[0] for path in wanted}:
            os.makedirs(f"{into}/{folder}", exist_ok=True)
        files = sorted(path for path in wanted if self._entries[path].mode in _REGULAR)
        for start in range(0, len(files), _BATCH):
            batch = files[start : start + _BATCH]
            for path, content in zip(batch, self.read_many(batch), strict=True):
                with open(f"{into}/{path}", "wb") as file:
                    file.write(content or b"")
                if self._entries[path].mode is Mode.EXECUTABLE:
                    (into / path).chmod(0o755)
        # Links come last, so that nothing is written through one.
        for path in sorted(wanted & self._link_targets.keys()):
            self.resolve(path)
            if not (into / path).is_symlink():
                (into / path).symlink_to(self._link_targets[path])

    def changed_files(self, other: "Snapshot") -> frozenset[str]:
        return frozenset(
            path
            for ours, theirs in ((self._entries, other._entries), (other._entries, self._entries))
            for path, entry in ours.items()
            if entry != theirs.get(path) and entry.mode is not _FOLDER
        )

    def _link_target(self, link: str, *, hops: int) -> str:
        if hops > limits.SYMLINK_HOPS:
            raise Broken(f"the link {link} is part of a loop", file=link)
        if self._link_targets[link].startswith("/"):
            raise Broken(f"the link {link} points outside the repository", file=link)
        return self._link_targets[link]

    @cached_property
    def _link_targets(self) -> dict[str, str]:
        targets = self._store.read([self._entries[path].id for path in self._symlinks])
        return {path: os.fsdecode(target or b"/") for path, target in zip(self._symlinks, targets, strict=True)}

    @cached_property
    def _files(self) -> list[str]:
        return sorted(path for path, entry in self._entries.items() if entry.mode is not _FOLDER)

    @cached_property
    def _symlinks(self) -> list[str]:
        return sorted(path for path, entry in self._entries.items() if entry.mode is _SYMLINK)

    @cached_property
    def _submodules(self) -> list[str]:
        return sorted(path for path, entry in self._entries.items() if entry.mode is _SUBMODULE)

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for path in self._entries:
            if path:
                folder, _, name = path.rpartition("/")
                children.setdefault(folder, []).append(name)
        for names in children.values():
            names.sort()
        return children


class _Joined(NamedTuple):
    outer: Store
    inner: Mapping[str, Store]  # By content id.

    def read(self, ids: Sequence[str]) -> list[bytes | None]:
        return [self.inner.get(content_id, self.outer).read([content_id])[0] for content_id in ids]

    def submodule(self, snapshot: Snapshot, path: str) -> Snapshot:
        return self.outer.submodule(snapshot, path)


def is_pointer(content: bytes | None) -> bool:
    return bool(content and _POINTER.match(content))


def known_content(path: str, content: bytes | None) -> bytes:
    """Raises NotEvaluated for a Git LFS pointer: Argo CD may read what it points at."""
    if is_pointer(content):
        raise NotEvaluated(f"{path} is kept in Git LFS, which argoplan does not fetch; commit the file itself")
    return content or b""


def _below(paths: list[str], folder: str) -> Sequence[str]:
    # "0" is the character after "/".
    return paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")] if folder else paths


def _leaves(folder: str, target: str) -> bool:
    return os.path.normpath(os.path.join(folder, target)).partition("/")[0] == ".."


class _Contents(NamedTuple):
    by_id: Mapping[str, bytes]

    def read(self, ids: Sequence[str]) -> list[bytes | None]:
        return [self.by_id[content_id] for content_id in ids]

    def submodule(self, snapshot: Snapshot, path: str) -> Snapshot:
        raise KeyError(path)


def snapshot_of(files: Mapping[str, bytes], modes: Mapping[str, Mode] | None = None) -> Snapshot:
    """Of files that are not in git. Paths are normal and none is below another; a link's content is its target."""
    entries: dict[str, Entry] = {}
    contents: dict[str, bytes] = {}
    folders = {"": hashlib.sha256()}
    for path, content in sorted(files.items()):
        entry = entries[path] = Entry((modes or {}).get(path, Mode.FILE), hashlib.sha256(content).hexdigest())
        contents[entry.id] = content
        folder = path
        while folder:
            folder = os.path.dirname(folder)
            line = f"{path[len(folder) :].lstrip('/')}\0{entry.mode.value}{entry.id}"
            folders.setdefault(folder, hashlib.sha256()).update(os.fsencode(line))
    entries |= {folder: Entry(Mode.FOLDER, hashed.hexdigest()) for folder, hashed in folders.items()}
    return Snapshot(entries, _Contents(contents))
