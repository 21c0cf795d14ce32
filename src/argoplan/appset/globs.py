"""The three kinds of pattern of the git generator: Go's `path.Match`, git's pathspecs, and doublestar."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from enum import Enum
from functools import lru_cache

from argoplan.errors import Broken, NotEvaluated
from argoplan.git.snapshot import Snapshot

_SPECIAL = re.compile(r"[*?\[\\]")
_BRACES = re.compile(r"(?<!\\)\{([^{}]*)\}")
_MOST_ALTERNATIVES = 1024
_NAMED_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r" \t",
    "digit": "0-9",
    "lower": "a-z",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_MEMBER = re.compile(r"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)


class _Dialect(Enum):
    """What a wildcard may stand for, and a whole bracket expression."""

    GO = "[^/]", r"\[(\^?+)((?:(?:\\.|[^\\\]-])(?:-(?:\\.|[^\\\]-]))?)++)\]"
    GIT = ".", r"\[([!^]?+)((?:\]|\[:[a-z]+:\]|\\.|[^\\])(?:\[:[a-z]+:\]|\\.|[^\\\]])*+)\]"
    DOUBLESTAR = "[^/]", r"\[([!^]?+)((?:\\.|[^\\\]])++)\]"

    def __init__(self, wild: str, bracket: str) -> None:
        self.wild, self.bracket = wild, bracket


def matching_folders(folders: Sequence[str], pattern: str) -> list[str]:
    """Those of the sorted `folders` that Go's `path.Match` accepts. A malformed pattern matches nothing."""
    return _matching(folders, pattern, _Dialect.GO)


def may_enter(pattern: str, folder: str) -> bool:
    """Whether a pattern for `matching_folders` can match something below `folder`."""
    *start, rest = pattern.split("/", folder.count("/") + 1)
    return bool(rest and matching_folders([folder], "/".join(start)))


def pathspec_files(snapshot: Snapshot, pattern: str) -> list[str]:
    """What `git ls-files PATTERN` lists: `*` crosses slashes, and a folder stands for all below it."""
    if pattern.startswith(":"):
        raise NotEvaluated(f"the pattern {pattern} uses git's pathspec magic, which argoplan does not read")
    path = _inside(pattern)
    if path == "." or snapshot.is_folder(path):
        return list(snapshot.files("" if path == "." else path))
    if pattern.endswith("/"):
        return []
    named = [path] if snapshot.entry(path) else []
    return named + _matching(snapshot.files(), path, _Dialect.GIT)


def doublestar_paths(snapshot: Snapshot, pattern: str) -> list[str]:
    """Files and folders alike, through links: `*` stops at slashes, `**` is any number of folders, and braces work."""
    found: set[str] = set()
    for alternative in _alternatives(_inside(pattern.lstrip("/"))):
        paths = {""}
        *names, last = alternative.split("/")
        for name in names:
            paths = {step for path in paths for step in _steps(snapshot, path, name)}
        found.update(step for path in paths for step in _steps(snapshot, path, last))
    return sorted(found)


def _steps(snapshot: Snapshot, path: str, name: str) -> Iterator[str]:
    folder = snapshot.resolve(path).path
    if not snapshot.is_folder(folder):
        return
    if name == "**":
        yield path
        below = _starting_with(snapshot.folders, folder and f"{folder}/")
        links = [link for link in snapshot.symlinks(folder) if snapshot.is_folder(snapshot.resolve(link).path)]
        yield from (posixpath.join(path, inner[len(folder) :].lstrip("/")) for inner in (*below, *links))
    elif _regex(name, _Dialect.DOUBLESTAR) is None:
        raise Broken(f"{name} is not a valid pattern")
    else:
        yield from (
            posixpath.join(path, child) for child in _matching(snapshot.children(folder), name, _Dialect.DOUBLESTAR)
        )


def _alternatives(pattern: str) -> set[str]:
    done: set[str] = set()
    todo = [pattern]
    for _ in range(2 * _MOST_ALTERNATIVES):
        if not todo:
            return done
        text = todo.pop()
        if braces := _BRACES.search(text):
            todo += {text[: braces.start()] + choice + text[braces.end() :] for choice in braces[1].split(",")}
        elif "{" in text.replace("\\{", ""):
            raise Broken(f"{pattern} is not a valid pattern")
        else:
            done.add(text)
    raise Broken(f"the braces of a pattern give more than the limit of {_MOST_ALTERNATIVES:,} alternatives")


def _inside(pattern: str) -> str:
    path = posixpath.normpath(pattern)
    if path.partition("/")[0] in ("", ".."):
        raise Broken(f"the pattern {pattern} is outside the repository")
    return path


def _matching(paths: Sequence[str], pattern: str, dialect: _Dialect) -> list[str]:
    regex = _regex(pattern, dialect)
    return list(filter(regex.fullmatch, _starting_with(paths, _SPECIAL.split(pattern, 1)[0]))) if regex else []


def _starting_with(paths: Sequence[str], start: str) -> Sequence[str]:
    return paths[bisect_left(paths, start) : bisect_left(paths, start + "\U0010ffff")]


@lru_cache(maxsize=1024)
def _regex(pattern: str, dialect: _Dialect) -> re.Pattern[str] | None:
    """None if the pattern is malformed."""
    chunks = [""]  # What stands between the stars.
    for token in re.finditer(rf"\*+|{dialect.bracket}|\\?.", pattern, re.DOTALL):
        if token[0] in ("[", "\\"):
            return None
        if token[0][0] == "*":
            chunks.append("")
        elif token[2]:
            chunks[-1] += _bracket(token[2], dialect, negated=bool(token[1]))
        else:
            chunks[-1] += dialect.wild if token[0] == "?" else re.escape(token[0][-1])
    # Each chunk but the last is taken where it first fits, so no pattern takes long.
    middle = "".join(f"(?>{dialect.wild}*?{chunk})" for chunk in chunks[1:-1])
    return re.compile(chunks[0] + middle + (f"{dialect.wild}*{chunks[-1]}" if len(chunks) > 1 else ""), re.DOTALL)


def _bracket(members: str, dialect: _Dialect, *, negated: bool) -> str:
    ranges = ""
    for name, low, high in _MEMBER.findall(members):
        if name:
            ranges += _NAMED_CLASSES.get(name, "") if dialect is _Dialect.GIT else ""
        elif low <= (high or low):
            ranges += f"{re.escape(low)}-{re.escape(high or low)}"
    if not ranges:
        return "." if negated else "(?!)"
    return f"[{'^' * negated}{ranges}]"
