"""Argo CD's glob dialects, as RE2 expressions, so that no pattern can take long."""

import re
from collections.abc import Callable
from enum import Enum
from functools import lru_cache

_SPECIAL = re.compile(r"[*?\[{\\]")
_MEMBER = re.compile(r"\[:([a-z]+):\]|\\?(.)(?:-\\?(.))?", re.DOTALL)
_GOBWAS_BRACKET = r"\[(!?+)((?:\\.|[^\\\]])++)\]"


class Dialect(Enum):
    """What `?` and each step of `*` stand for, whether braces hold choices, and a whole bracket expression."""

    GOBWAS = ".", True, _GOBWAS_BRACKET  # Settings, projects, and a directory's include and exclude.
    GOBWAS_URL = "[^/]", True, _GOBWAS_BRACKET  # A project's sourceRepos: only `**` crosses slashes.
    GO = "[^/]", False, r"\[(\^?+)((?:(?:\\.|[^\\\]-])(?:-(?:\\.|[^\\\]-]))?)++)\]"  # filepath.Match.
    GIT = ".", False, r"\[([!^]?+)((?:\]|\[:[a-z]+:\]|\\.|[^\\])(?:\[:[a-z]+:\]|\\.|[^\\\]])*+)\]"  # Pathspecs.
    DOUBLESTAR = "[^/]", True, r"\[([!^]?+)((?:\\.|[^\\\]])++)\]"  # `**` is any number of folders.

    def __init__(self, wild: str, braces: bool, bracket: str) -> None:
        self.wild, self.braces, self.bracket = wild, braces, bracket


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def literal_prefix(pattern: str) -> str:
    """The text with which every match starts."""
    return _SPECIAL.split(pattern, 1)[0]


def literal_start(pattern: str) -> str:
    """The folder below which every match is; for a plain path, itself."""
    prefix = literal_prefix(pattern)
    return pattern if prefix == pattern else prefix.rpartition("/")[0]


def matches(pattern: str, text: str, dialect: Dialect = Dialect.GOBWAS) -> bool:
    """A malformed pattern matches nothing."""
    accepts = compiled(pattern, dialect)
    return accepts is not None and accepts(text)


@lru_cache(maxsize=4096)
def compiled(pattern: str, dialect: Dialect) -> Callable[[str], bool] | None:
    """None if the pattern is malformed."""
    prefix = literal_prefix(pattern)
    if prefix == pattern:
        return pattern.__eq__
    if pattern == f"{prefix}*":  # Most patterns, and they need not wait for RE2 to load.
        return lambda text: text.startswith(prefix) and (dialect.wild == "." or "/" not in text[len(prefix) :])
    expression = _expression(pattern, dialect)
    return None if expression is None else searcher(f"(?s)^(?:{expression})$")


def searcher(expression: str) -> Callable[[str], bool] | None:
    """As Go's regexp.MatchString. None if the expression is malformed."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        regex = re2.compile(expression.encode(errors="replace"), options)
    except re2.error:
        return None
    return lambda text: regex.search(text.encode(errors="replace")) is not None


def _expression(pattern: str, dialect: Dialect) -> str | None:
    folders = r"(?<![^/])\*\*(?:/|\Z)" if dialect is Dialect.DOUBLESTAR else "(?!)"
    pieces, depth = [], 0
    for found in re.finditer(rf"({folders})|\*+|{dialect.bracket}|\\?.", pattern, re.DOTALL):
        token = found[0]
        if token in ("[", "\\"):
            return None
        if found[1]:
            pieces.append("(?:[^/]+/)*" if token.endswith("/") else ".*")
        elif found[3]:
            pieces.append(_bracket(found[3], dialect, negated=bool(found[2])))
        elif token[0] == "*":
            pieces.append(".*" if token != "*" and dialect is Dialect.GOBWAS_URL else f"{dialect.wild}*")
        elif dialect.braces and (token == "{" or (depth and token in ",}")):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            pieces.append({"{": "(?:", ",": "|", "}": ")"}[token])
        else:
            pieces.append(dialect.wild if token == "?" else _literal(token[-1]))
    return None if depth and dialect is Dialect.DOUBLESTAR else "".join(pieces) + ")" * depth


def _bracket(members: str, dialect: Dialect, *, negated: bool) -> str:
    ranges = ""
    for name, low, high in _MEMBER.findall(members):
        if name:
            ranges += f"[:{name}:]" if dialect is Dialect.GIT else ""
        elif low <= (high or low):
            ranges += f"{_literal(low)}-{_literal(high or low)}"
    if not ranges:
        return "." if negated else r"[^\s\S]"
    return f"[{'^' * negated}{ranges}]"


def _literal(character: str) -> str:
    return f"\\x{{{ord(character):x}}}"
