"""Sprig's regular expressions, on RE2, whose syntax Go shares and whose time is linear in the text."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError, excerpt
from argoplan.gotemplate.text import from_bytes, join, to_bytes, valid
from argoplan.gotemplate.values import NilStringList, StringList

_REFERENCE = r"\$(?:\$|(\w+)|\{(\w+)\})"
_STEPS_PER_MATCH = 4
_STEPS_PER_UNICODE_CLASS = 100
_WORK_PER_STEP = 4096  # Instructions of the pattern times bytes of text, which bounds a search.


@lru_cache(maxsize=64)
def _compile(pattern: str) -> Any:
    """The compiled pattern, or the reason why there is none."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(to_bytes(pattern), options)
    except re2.error as error:
        return error.args[0].decode(errors="replace")


def _compiled_or_fault(pattern: str) -> Any:
    """Charged as if nothing were cached, so that a template's cost does not depend on what ran before it."""
    spend(len(pattern) // 4 + _STEPS_PER_UNICODE_CLASS * pattern.lower().count("\\p"))
    compiled = _compile(pattern)
    if not isinstance(compiled, str):
        spend(compiled.programsize // 4)
    elif re.search(r"too large|\\[pP]\{", compiled):
        # Go takes larger patterns and more names of classes, so `regexMatch` must not call these a mismatch.
        raise TemplateError(f"argoplan cannot compile this regexp: {excerpt(compiled)}")
    return compiled


def _compiled(pattern: str) -> Any:
    compiled = _compiled_or_fault(pattern)
    if isinstance(compiled, str):
        raise TemplateError(f"error parsing regexp: {excerpt(compiled)}")
    return compiled


def _subject(text: str) -> bytes:
    """Go matches a stray byte, such as `trunc` can leave, as U+FFFD. RE2 would not match it at all."""
    return valid(text).encode()


def _matches(pattern: str, data: bytes) -> Iterator[Any]:
    """Unlike Python, Go skips an empty match that touches the match before it."""
    compiled = _compiled(pattern)
    spend(compiled.programsize * len(data) // _WORK_PER_STEP)
    at, previous_end = 0, -1
    while at <= len(data) and (match := compiled.search(data, at)):
        # A search may read to the end of the text, however near its match is.
        spend(_STEPS_PER_MATCH + compiled.groups + (len(data) - at) // _WORK_PER_STEP)
        start, end = match.span()
        if end > previous_end:
            yield match
        previous_end = end
        at = end if end > start else end + max(1, len(to_bytes(from_bytes(data[end : end + 4])[:1])))


def _must_match(pattern: str, text: str) -> bool:
    return next(_matches(pattern, _subject(text)), None) is not None


def _match(pattern: str, text: str) -> bool:
    return not isinstance(_compiled_or_fault(pattern), str) and _must_match(pattern, text)


def _find_all(pattern: str, text: str, count: int) -> StringList:
    _compiled(pattern)
    found = islice(_matches(pattern, _subject(text)), None if count < 0 else count)
    return StringList(from_bytes(match.group()) for match in found) or NilStringList()


def _find(pattern: str, text: str) -> str:
    return "".join(_find_all(pattern, text, 1))


def _substitute(pattern: str, text: str, replacement: Callable[[Any], Iterator[str]]) -> str:
    data = _subject(text)

    def pieces() -> Iterator[str]:
        done = 0
        for match in _matches(pattern, data):
            yield from_bytes(data[done : match.start()])
            yield from replacement(match)
            done = match.end()
        yield from_bytes(data[done:])

    return join("", pieces())


def _replace_all(pattern: str, text: str, template: str) -> str:
    """`$1x` names the group `1x`, and a group that does not exist is empty."""
    compiled = _compiled(pattern)
    groups = {from_bytes(name): index for name, index in compiled.groupindex.items()}
    groups |= {str(index): index for index in range(compiled.groups + 1)}

    def expand(match: Any) -> Iterator[str]:
        done = 0
        spend(template.count("$"))
        for reference in re.finditer(_REFERENCE, template):
            yield template[done : reference.start()]
            name = reference[1] or reference[2]
            yield from_bytes(match.group(groups[name]) or b"") if name in groups else "" if name else "$"
            done = reference.end()
        yield template[done:]

    return _substitute(pattern, text, expand)


def _replace_all_literal(pattern: str, text: str, replacement: str) -> str:
    return _substitute(pattern, text, lambda _: iter([replacement]))


def _split(pattern: str, text: str, count: int) -> StringList:
    _compiled(pattern)
    if count == 0:
        return NilStringList()
    if pattern and not text:
        return StringList([""])
    data = _subject(text)
    parts = StringList()
    done = last_start = 0
    for match in islice(_matches(pattern, data), None if count < 0 else count):
        if len(parts) == count - 1:
            break
        last_start = match.start()
        if match.end():
            parts.append(from_bytes(data[done:last_start]))
        done = match.end()
    if last_start != len(data):
        parts.append(from_bytes(data[done:]))
    return parts


def _quote_meta(text: str) -> str:
    return text.translate({ord(char): "\\" + char for char in r"\.+*?()|[]{}^$"})


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "regexMatch": _match,
    "mustRegexMatch": _must_match,
    **dict.fromkeys(["regexFind", "mustRegexFind"], _find),
    **dict.fromkeys(["regexFindAll", "mustRegexFindAll"], _find_all),
    **dict.fromkeys(["regexReplaceAll", "mustRegexReplaceAll"], _replace_all),
    **dict.fromkeys(["regexReplaceAllLiteral", "mustRegexReplaceAllLiteral"], _replace_all_literal),
    **dict.fromkeys(["regexSplit", "mustRegexSplit"], _split),
    "regexQuoteMeta": _quote_meta,
}
