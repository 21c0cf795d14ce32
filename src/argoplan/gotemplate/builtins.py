"""The functions that text/template itself defines. Sprig replaces `slice`."""

import re
from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.printing import sprint, sprintln
from argoplan.gotemplate.text import byte_length, to_bytes
from argoplan.gotemplate.values import Byte, Nil, StringMap, is_integer, kind_of, type_of

_HTML = {0: "\ufffd", ord('"'): "&#34;", ord("'"): "&#39;", ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}


def _basic_kind(value: Any) -> type | None:
    """All integers compare with each other, and with nothing else."""
    return next((kind for kind in (str, bool, int, float, complex) if isinstance(value, kind)), None)


def _incompatible(left: Any, right: Any) -> TemplateError:
    return TemplateError(f"incompatible types for comparison: {type_of(left)} and {type_of(right)}")


def _equal(left: Any, right: Any) -> bool:
    if type(left) is str and type(right) is str:
        return left == right
    if left is None or right is None:
        return all(value is None or isinstance(value, Nil) for value in (left, right))
    kind = _basic_kind(left)
    if kind is not _basic_kind(right):
        raise _incompatible(left, right)
    if kind is None:
        if kind_of(left) != kind_of(right):
            raise TemplateError(f"non-comparable types {type_of(left)} and {type_of(right)}")
        if isinstance(left, Nil) or isinstance(right, Nil):
            return isinstance(left, Nil) and isinstance(right, Nil)
        if isinstance(right, list | dict):
            raise TemplateError(f"non-comparable type {type_of(right)}")
        if kind_of(left) == "ptr":
            return left is right
    return bool(left == right)


def _eq(first: Any, *others: Any) -> bool:
    if not others:
        raise TemplateError("missing argument for comparison")
    return any(_equal(first, other) for other in others)


def _lt(left: Any, right: Any) -> bool:
    kind, other_kind = _basic_kind(left), _basic_kind(right)
    if kind and other_kind and kind is not other_kind:
        raise _incompatible(left, right)
    if kind not in (str, int, float) or other_kind is None:
        raise TemplateError("invalid type for comparison")
    return to_bytes(left) < to_bytes(right) if kind is str else bool(left < right)


def _le(left: Any, right: Any) -> bool:
    return _lt(left, right) or _equal(left, right)


def _len(value: Any) -> int:
    if isinstance(value, str):
        return byte_length(value)
    if not isinstance(value, list | dict):
        raise TemplateError("len of nil" if value is None else f"len of type {type_of(value)}")
    return len(value)


def _index(value: Any, *keys: Any) -> Any:
    if value is None:
        raise TemplateError("index of untyped nil")
    for key in keys:
        value = _item(value, key)
    return value


def _item(value: Any, key: Any) -> Any:
    if isinstance(value, dict):
        if not isinstance(key, str):
            raise TemplateError(f"value has type {type_of(key)}; should be string")
        return value.get(key, "" if isinstance(value, StringMap) else None)
    if not isinstance(value, str | list):
        raise TemplateError("index of nil pointer" if value is None else f"can't index item of type {type_of(value)}")
    if not is_integer(key):
        raise TemplateError(f"cannot index slice/array with type {type_of(key)}")
    if not 0 <= key < _len(value):
        raise TemplateError(f"index out of range: {key}")
    return Byte(to_bytes(value)[key]) if isinstance(value, str) else value[key]


def _call(function: Any, *_: Any) -> Any:
    """No value is a function, so this can only fail."""
    raise TemplateError("call of nil" if function is None else f"non-function of type {type_of(function)}")


def _printf(template: str, *values: Any) -> str:
    from argoplan.gotemplate.printf import sprintf

    return sprintf(template, *values)


def _escapable(values: tuple[Any, ...]) -> str:
    text = sprint(*("<no value>" if value is None else value for value in values))
    spend(len(text) // 8)
    return text


def _js_escape(match: re.Match[str]) -> str:
    char = match[0]
    if char in "\\'\"":
        return "\\" + char
    is_kept = char > "\x7f" and (char.isprintable() or "\udc80" <= char <= "\udcff")
    return char if is_kept else f"\\u{ord(char):04X}"


def _urlquery(*values: Any) -> str:
    from urllib.parse import quote_plus

    return quote_plus(to_bytes(_escapable(values)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    # With arguments, `and` and `or` are compiled in place, since they stop early. These give their signatures.
    "and": lambda first, *_: first,
    "or": lambda first, *_: first,
    "not": lambda value: not value,
    "eq": _eq,
    "ne": lambda left, right: not _equal(left, right),
    "lt": _lt,
    "le": _le,
    "gt": lambda left, right: not _le(left, right),
    "ge": lambda left, right: not _lt(left, right),
    "len": _len,
    "index": _index,
    "call": _call,
    "print": sprint,
    "println": sprintln,
    "printf": _printf,
    "html": lambda *values: _escapable(values).translate(_HTML),
    "js": lambda *values: re.sub(r"""[\\'"<>&=]|[^ -\x7f]""", _js_escape, _escapable(values)),
    "urlquery": _urlquery,
}
