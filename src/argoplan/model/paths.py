"""Repository paths, where a folder stands for all below it."""

from collections.abc import Iterable, Iterator


def upwards(path: str) -> Iterator[str]:
    """The path and each folder above it, ending with the root, ""."""
    while path:
        yield path
        path = path.rpartition("/")[0]
    yield ""


def with_folders(files: Iterable[str]) -> frozenset[str]:
    """Every path that is or holds one of these files, so that "reads one of them" is a test for a common element."""
    return frozenset(path for file in files for path in upwards(file))


def within(files: Iterable[str], paths: frozenset[str]) -> tuple[str, ...]:
    """The files that are among `paths` or below one, sorted."""
    return tuple(sorted(file for file in files if not paths.isdisjoint(upwards(file))))
