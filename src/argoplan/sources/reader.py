"""Reading a snapshot while keeping a record of all that was consulted."""

import hashlib
import posixpath
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, TypeVar, cast

from argoplan.argocd import globs
from argoplan.errors import Broken
from argoplan.git.snapshot import Mode, Snapshot, is_pointer, known_content
from argoplan.model.evaluation import Included
from argoplan.model.paths import child
from argoplan.tools.once import Once

T = TypeVar("T")

_ABSENT = "absent"
# Looking a member up on its Enum is slow, and these are tested several times for each app.
_FILE, _EXECUTABLE, _SYMLINK, _SUBMODULE = Mode.FILE, Mode.EXECUTABLE, Mode.SYMLINK, Mode.SUBMODULE


class Memo:
    """Results of pure functions, and their errors, of any type."""

    def __init__(self) -> None:
        self._known: Once[Any] = Once()

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        return cast(T, self._known.get(key, compute))


class Reader:
    """`found` is what gets exported, fingerprinted and reported; `listed` is where else a change could matter.

    A reader that is not `fetching` stops at a submodule, which then counts by its commit.
    """

    __slots__ = ("fetching", "found", "included", "listed", "memo", "opaque", "ours", "private", "snapshot")

    def __init__(self, snapshot: Snapshot, memo: Memo, *, ours: bool, fetching: bool, private: bool = False) -> None:
        self.snapshot = snapshot
        self.memo = memo
        self.ours = ours  # It reads the side being planned, so its paths mean something to the user.
        self.fetching = fetching
        self.private = private
        self.opaque = False  # Some of what is rendered cannot be searched: it is elsewhere, or in an archive.
        self.included: set[Included] = set()
        self.found: dict[str, str] = {}
        self.listed: set[str] = set()

    def blank(self) -> "Reader":
        return Reader(self.snapshot, self.memo, ours=self.ours, fetching=self.fetching, private=self.private)

    def absorb(self, other: "Reader") -> None:
        self.found.update(other.found)
        self.listed.update(other.listed)
        self.opaque |= other.opaque
        self.included |= other.included

    def digest(self) -> str:
        return hashlib.sha256(repr(sorted(self.found.items())).encode()).hexdigest()

    def shown(self, path: str) -> str | None:
        return path if self.ours else None

    def locate(self, path: str) -> str:
        """Where a path leads. Links and absence are recorded, but not the content of what is there."""
        entry = self.snapshot.entry(path)
        if entry is not None and entry.mode is not _SYMLINK and entry.mode is not _SUBMODULE:
            return path
        real = self._follow(path)
        if submodule := self.submodule_of(real):
            self._enter([submodule])
            return self.locate(real) if self.fetching else real
        if self.snapshot.entry(real) is None:
            self._record_absence(real)
        return real

    def take(self, path: str) -> str:
        """Make a file or a whole folder an input, with all that its links lead to. Returns where it really is."""
        entry = self.snapshot.entry(path)
        if entry is not None and entry.mode is _FILE:
            self.found[path] = entry.id
            return path
        real = self.locate(path)
        pending = [real]
        while pending:
            here = pending.pop()
            if here in self.found or not self._record(here) or not self.snapshot.is_folder(here):
                continue
            self._enter(self.snapshot.submodules(here))
            pending += [self.locate(link) for link in self.snapshot.symlinks(here)] if here else []
        return real

    def glob(self, pattern: str, *, recursive: bool) -> list[str]:
        """The paths that match, each folder's before its subfolders'. Only `recursive` knows `**` and braces."""
        start = globs.literal_start(pattern)
        real = self.locate(start)
        self.listed.add(real)
        if start == pattern:
            return [pattern] if self.snapshot.entry(real) else []
        rest = pattern[len(start) :].lstrip("/")
        dialect = globs.Dialect.DOUBLESTAR if recursive else globs.Dialect.GO
        depth = None if recursive and "**" in rest else rest.count("/") + 1
        return [child(start, path) for path in self._below(real, depth) if globs.matches(rest, path, dialect)]

    def is_file(self, path: str) -> bool:
        entry = self.snapshot.entry(path)
        return entry is not None and (entry.mode is _FILE or entry.mode is _EXECUTABLE)

    def content_id(self, path: str) -> str:
        entry = self.snapshot.entry(path)
        return entry.id if entry else ""

    def read(self, path: str) -> bytes:
        """Only a render refuses a Git LFS pointer: a listing goes on, so that the app still owns its files."""
        content = self.snapshot.read(path) or b""
        return known_content(path, content) if self.fetching else content

    def parsed(self, path: str, parse: Callable[[bytes], T]) -> T:
        """Once for each content. `path` has no link left in it, and the result is shared: never mutate it."""
        content_id = self.content_id(path)
        try:
            if self.fetching and self.memo.get((is_pointer, content_id), lambda: is_pointer(self.snapshot.read(path))):
                self.read(path)
            return self.memo.get((parse, content_id), lambda: parse(self.read(path)))
        except Broken as error:
            raise self.fault(path, error.message, error.line) from None

    def fault(self, path: str, message: str, line: int | None = None) -> Broken:
        return Broken(f"{path}: {message}", file=self.shown(path), line=line if self.ours else None)

    def submodule_of(self, path: str) -> str | None:
        return next((each for each in self.snapshot.submodules() if f"{path}/".startswith(f"{each}/")), None)

    def _below(self, start: str, depth: int | None) -> Iterator[str]:
        """A link to a folder is entered only once, so that links cannot multiply the work."""
        entered: set[str] = set()
        pending = [(start, "")]
        while pending:
            folder, prefix = pending.pop()
            names = self.snapshot.children(folder)
            yield from (prefix + name for name in names)
            if prefix.count("/") + 1 == depth:
                continue
            for name in reversed(names):
                path = child(folder, name)
                real = self.locate(path)
                if real != path:
                    self.listed.add(real)
                if self.snapshot.is_folder(real) and (real == path or path not in entered):
                    entered.add(path)
                    pending.append((real, f"{prefix}{name}/"))

    def _follow(self, path: str) -> str:
        try:
            real, links = self.snapshot.resolve(path)
        except Broken as error:
            if error.file:
                self._record(error.file)
                self.listed.add("")  # Any link of the chain could mend it.
            raise
        for link in links:
            self._record(link)
        return real

    def _record(self, path: str) -> bool:
        entry = self.snapshot.entry(path)
        if entry is not None:
            self.found[path] = entry.id if entry.mode is _FILE else f"{entry.mode.value} {entry.id}"
        return entry is not None

    def _record_absence(self, path: str) -> None:
        """A link that takes the place of a folder above it would bring it into being."""
        self.found[path] = _ABSENT
        parent = posixpath.dirname(path)
        while parent and not self.snapshot.is_folder(parent):
            path, parent = parent, posixpath.dirname(parent)
        self.listed.add(parent or path)

    def _enter(self, submodules: Iterable[str]) -> None:
        if not (paths := tuple(submodules)):
            return
        self.opaque = True
        if self.fetching:
            outer = self.snapshot
            self.snapshot = self.memo.get((outer, paths), lambda: outer.with_submodules(paths))
            self.private = True  # We cannot tell whether it took credentials.
        else:
            for path in (*paths, ".gitmodules"):
                self._record(path)
