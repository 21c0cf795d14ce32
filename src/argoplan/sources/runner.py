"""Where tools run: scratch folders, a clean environment, and what they printed, with its cache."""

import errno
import hashlib
import itertools
import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from argoplan import __version__
from argoplan.errors import Broken
from argoplan.manifests.split import iter_manifests
from argoplan.manifests.values import Document, digest
from argoplan.tools.once import Once
from argoplan.tools.process import Finished, clean_environment, run
from argoplan.tools.scratch import unusable

if TYPE_CHECKING:
    from argoplan.tools.cache import Cache
    from argoplan.tools.toolbox import Toolbox

_CACHE_FORMAT = 3  # Raise it when the same key would give another output.


class ToolRunner:
    """Thread-safe. `plugins` is the user's consent to run code from the repository."""

    def __init__(self, toolbox: "Toolbox", cache: "Cache", scratch: Path, *, plugins: bool) -> None:
        self.toolbox = toolbox
        self.plugins = plugins
        self._cache = cache
        self._scratch = scratch.resolve() / "sources"
        self._numbers = itertools.count()
        self._made: Once[Path] = Once()

    def shared_folder(self, key: object, fill: Callable[[Path], None]) -> Path:
        """Filled once for each key, and never written to again."""
        return self._made.get(digest(key), lambda: self._filled(fill))

    @contextmanager
    def own_folder(self, fill: Callable[[Path], None]) -> Iterator[Path]:
        folder = self._filled(fill)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def shared_file(self, content: bytes) -> Path:
        """Its name is of our making, so a tool cannot take a part of it for an option or a separator."""
        name = hashlib.sha256(content).hexdigest()

        def make() -> Path:
            path = self.shared_folder("files", lambda _: None) / name
            path.write_bytes(content)
            return path

        return self._made.get(name, make)

    def scripts(self, scripts: Mapping[str, str]) -> Path:
        """A folder of shell scripts, by name."""

        def fill(folder: Path) -> None:
            for name, text in scripts.items():
                (folder / name).write_text(f"#!/bin/sh\n{text}\n")
                (folder / name).chmod(0o755)
                if not os.access(folder / name, os.X_OK):
                    raise unusable("does not let programs run (it is mounted noexec)")

        return self.shared_folder(("scripts", scripts), fill)

    def environment(self) -> dict[str, str]:
        return clean_environment(self.shared_folder("home", lambda _: None))

    def run_tool(
        self, name: str, arguments: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None
    ) -> Finished:
        return run([str(self.toolbox.path(name)), *arguments], cwd=cwd, env=env or self.environment())

    def cached(self, key: object, produce: Callable[[], list[Document]], *, keep: bool) -> list[Document]:
        return self.kept_or(self.entry(key) if keep else None, produce)

    def entry(self, key: object) -> str:
        """Its name in the cache. Below, None stands for a render that is not to be kept."""
        return f"render {__version__} {_CACHE_FORMAT} {digest(key)}"

    def kept(self, entry: str | None) -> list[Document] | None:
        """Kept as a line of JSON for each document, which reads much faster than the YAML that it was."""
        kept = self._cache.get(entry) if entry else None
        return None if kept is None else list(map(_document, kept.splitlines()))

    def kept_or(self, entry: str | None, produce: Callable[[], list[Document]]) -> list[Document]:
        if (documents := self.kept(entry)) is None:
            documents = produce()
            if entry:
                self._cache.put(entry, "\n".join(map(json.dumps, documents)).encode())
        return documents

    def without_scratch(self, text: str) -> str:
        """So that one fault gives one message, on either side and in any run."""
        text = re.sub(rf"{re.escape(str(self._scratch))}/\d+(?:/repo\b)?(/?)", _root_or_nothing, text)
        return re.sub(r"kustomize-helm-\d+", "kustomize-helm", text).strip()

    def _filled(self, fill: Callable[[Path], None]) -> Path:
        folder = self._scratch / str(next(self._numbers))
        try:
            os.makedirs(folder)
            fill(folder)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EMFILE):
                raise  # The machine's fault: as Broken on both sides it would be only a warning.
            raise Broken(self.without_scratch(f"cannot lay out the files to render: {error}")) from error
        return folder


@lru_cache(maxsize=16_384)
def _document(line: bytes) -> Document:
    """What base and head have in common is then one object, and is not compared."""
    try:
        return Document(*msgspec.json.decode(line))
    except msgspec.DecodeError:  # Half a surrogate pair, as in the name of a file that is not UTF-8.
        return Document(*json.loads(line))


def _root_or_nothing(match: re.Match[str]) -> str:
    return "" if match[1] else "."


def write_inside(root: Path, path: str, content: bytes) -> None:
    """Replace a link rather than write through it."""
    target = root / path
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    target.write_bytes(content)


class Made(NamedTuple):
    """What one source gives."""

    documents: list[Document]
    volatile: bool = False
    salted: bool = False
    assumed_absent: Collection[str] = ()


def error_in(stderr: str) -> str:
    """Helm and kustomize print their warnings first."""
    return stderr[max(stderr.find("Error: "), 0) :].removeprefix("Error: ")


def manifests_in(output: bytes, tool: str) -> list[Document]:
    try:
        return [Document(document.value) for document in iter_manifests(output)]
    except Broken as error:
        raise Broken(f"in the output of {tool}, {error.message}") from None
