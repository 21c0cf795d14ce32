"""Repository paths, where a folder stands for all below it."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice

MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")
KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


@lru_cache(maxsize=65_536)
def join(folder: str, path: str) -> str:
    """As Go's filepath.Join: `..` is taken out before any link is followed. The result may start with `..`."""
    joined = posixpath.normpath(f"{folder}/{path}".lstrip("/"))
    return "" if joined == "." else joined


def join_rooted(folder: str, path: str) -> str:
    """As `join`, but a path that starts with a slash counts from the repository's root."""
    return join("" if path.startswith("/") else folder, path)


def is_outside(path: str) -> bool:
    """Of a path that `join` made."""
    return path.startswith("../") or path == ".."


def child(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def up_from(folder: str) -> str:
    """The relative path back to the root, with a final slash unless it is empty."""
    return "../" * (folder.count("/") + bool(folder))


def upwards(path: str) -> Iterator[str]:
    """The path and each folder above it, ending with the root, ""."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def ancestors(path: str) -> Iterator[str]:
    """The folders above a path, the nearest first and "" last."""
    return islice(upwards(path), 1, None)


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def with_folders(files: Iterable[str]) -> frozenset[str]:
    """Every path that is or holds one of these files, so that "reads one of them" is a test for a common element."""
    return frozenset(path for file in files for path in upwards(file))


def within(files: Iterable[str], paths: frozenset[str]) -> tuple[str, ...]:
    """The files that are among `paths` or below one, sorted."""
    return tuple(sorted(file for file in files if not paths.isdisjoint(upwards(file))))


def reachable(starts: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    """The paths that one or more steps lead to. A start is among them only if something leads to it."""
    found: set[str] = set()
    pending = list(starts)
    while pending:
        new = set(step(pending.pop())) - found
        found |= new
        pending += new
    return found
