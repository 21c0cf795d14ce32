"""The glob dialects of Argo CD's sources, as RE2 expressions, so that no pattern can take long."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from argoplan.sources.reader import Reader, child

_TOKEN = re.compile(r"\\.|\[[!^]?(?:\\.|[^\]\\])+\]|\*+|.", re.DOTALL)
_SPECIAL = re.compile(r"[*?\[{\\]")


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def literal_start(pattern: str) -> str:
    """The folder below which every match is; for a plain path, itself."""
    special = _SPECIAL.search(pattern)
    return pattern[: special.start()].rpartition("/")[0] if special else pattern


@lru_cache(maxsize=1024)
def flat_glob(pattern: str) -> Callable[[str], bool]:
    """As gobwas/glob with no separators: `*` crosses slashes. A bad pattern matches nothing."""
    return _compile(_translate(pattern, any_character=".", negations="!"))


def matches(reader: Reader, pattern: str, *, recursive: bool) -> list[str]:
    """The paths that match, each folder's before its subfolders'. `**` and braces are special only if `recursive`."""
    start = literal_start(pattern)
    real = reader.locate(start)
    reader.listed.add(real)
    if start == pattern:
        return [pattern] if reader.snapshot.entry(real) else []
    rest = pattern[len(start) :].lstrip("/")
    accepts = _path_glob(rest, recursive)
    depth = None if recursive and "**" in rest else rest.count("/") + 1
    return [child(start, path) for path in _below(reader, real, depth) if accepts(path)]


def _below(reader: Reader, start: str, depth: int | None) -> Iterator[str]:
    """A link to a folder is entered only once, so that links cannot multiply the work."""
    entered: set[str] = set()
    pending = [(start, "")]
    while pending:
        folder, prefix = pending.pop()
        names = reader.snapshot.children(folder)
        yield from (prefix + name for name in names)
        if prefix.count("/") + 1 == depth:
            continue
        for name in reversed(names):
            path = child(folder, name)
            real = reader.locate(path)
            if real != path:
                reader.listed.add(real)
            if reader.snapshot.is_folder(real) and (real == path or path not in entered):
                entered.add(path)
                pending.append((real, f"{prefix}{name}/"))


@lru_cache(maxsize=1024)
def _path_glob(pattern: str, recursive: bool) -> Callable[[str], bool]:
    parts = pattern.split("/")
    if recursive and parts[-1] == "**":
        parts.append("*")
    deep = "\0"  # No path holds it.
    text = "".join(deep if recursive and part == "**" else f"{part}/" for part in parts).removesuffix("/")
    expression = _translate(text, any_character="[^/]", negations="!^" if recursive else "^", braces=recursive)
    return _compile(expression.replace(deep, "(?:[^/]+/)*"))


def _translate(pattern: str, *, any_character: str, negations: str, braces: bool = True) -> str:
    pieces = []
    depth = 0
    for token in _TOKEN.findall(pattern):
        if token[0] == "*":
            pieces.append(f"{any_character}*")
        elif token == "?":
            pieces.append(any_character)
        elif token[0] == "[":
            pieces.append(_character_class(token, negations))
        elif braces and (token == "{" or (depth and token in ",}")):
            depth += {"{": 1, ",": 0, "}": -1}[token]
            pieces.append({"{": "(?:", ",": "|", "}": ")"}[token])
        else:
            pieces.append(_literal(token[-1]))
    return "".join(pieces) + ")" * depth


def _character_class(token: str, negations: str) -> str:
    if token == "[":
        return token  # Not closed: RE2 refuses it too.
    body = token[1:-1]
    negated = body[0] in negations
    members = re.findall(r"\\.|.", body[negated:], re.DOTALL)
    return "[" + "^" * negated + "".join("-" if each == "-" else _literal(each[-1]) for each in members) + "]"


def _literal(character: str) -> str:
    return character if character.isalnum() or character == "\0" else f"\\x{{{ord(character):x}}}"


def _compile(expression: str) -> Callable[[str], bool]:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.dot_nl = True
    try:
        compiled = re2.compile(expression.encode(), options)
    except re2.error:
        return lambda _: False
    return lambda path: compiled.fullmatch(path.encode(errors="replace")) is not None
