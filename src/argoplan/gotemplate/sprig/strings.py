"""Sprig's plain string functions. Lengths and offsets count bytes."""

from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import check_size, spend, spend_on_text
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.printing import format_value
from argoplan.gotemplate.text import SPACES, from_bytes, join, quote, to_bytes, valid
from argoplan.gotemplate.values import NilStringList, StringList, StringMap


def upper(text: str) -> str:
    """Go maps one character to one, so `ß` stays as it is."""
    if text.isascii():
        return text.upper()
    spend(len(text) // 4)
    return "".join(next(form for form in (char.upper(), char.title(), char) if len(form) == 1) for char in valid(text))


def lower(text: str) -> str:
    if text.isascii():
        return text.lower()
    spend(len(text) // 4)
    return "".join(char.lower()[0] for char in valid(text))


def _trim(text: str) -> str:
    return text.strip(SPACES)


def _trim_all(characters: str, text: str) -> str:
    spend(len(characters) * len(text) // 4096)
    return text.strip(characters)


def _trim_prefix(prefix: str, text: str) -> str:
    return text.removeprefix(prefix)


def _trim_suffix(suffix: str, text: str) -> str:
    return text.removesuffix(suffix)


def _contains(part: str, text: str) -> bool:
    return part in text


def _has_prefix(prefix: str, text: str) -> bool:
    return text.startswith(prefix)


def _has_suffix(suffix: str, text: str) -> bool:
    return text.endswith(suffix)


def _trunc(count: int, text: str) -> str:
    data = to_bytes(text)
    return from_bytes(data[count:] if count < 0 else data[:count])


def _substr(start: int, end: int, text: str) -> str:
    data = to_bytes(text)
    if start >= 0 and not 0 <= end <= len(data):
        end = len(data)
    start = max(start, 0)
    if not start <= end <= len(data):
        raise TemplateError(f"slice bounds out of range [{start}:{end}] with length {len(data)}")
    return from_bytes(data[start:end])


def _repeat(count: int, text: str) -> str:
    if count < 0:
        raise TemplateError("negative Repeat count")
    check_size(count * len(text))
    return text * count


def replace(old: str, new: str, text: str) -> str:
    check_size(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _indent(spaces: int, text: str) -> str:
    margin = _repeat(spaces, " ")
    return margin + replace("\n", "\n" + margin, text)


def _nindent(spaces: int, text: str) -> str:
    return "\n" + _indent(spaces, text)


def _plural(one: str, many: str, count: int) -> str:
    return one if count == 1 else many


def to_strings(value: Any) -> StringList:
    """Nils are dropped, and a value that is no list counts as a list of one."""
    if isinstance(value, StringList):
        spend(len(value) // 4)
        return value
    items = value if isinstance(value, list) else [value]
    spend(len(items) // 16)
    return StringList(spend_on_text(format_value(item)) for item in items if item is not None)


def _join(separator: str, value: Any) -> str:
    return join(separator, to_strings(value))


def _split_into(separator: str, count: int, text: str) -> StringList:
    """At most `count` parts, or all if it is negative. An empty separator splits between characters."""
    if count == 0:
        return NilStringList()
    spend(text.count(separator) // 2)
    if separator:
        return StringList(text.split(separator, max(count - 1, -1)))
    return StringList([*text[: count - 1], text[count - 1 :]] if 0 < count < len(text) else text)


def _split_list(separator: str, text: str) -> StringList:
    return _split_into(separator, -1, text)


def _splitn(separator: str, count: int, text: str) -> StringMap:
    parts = _split_into(separator, count, text)
    spend(len(parts))
    return StringMap({f"_{index}": part for index, part in enumerate(parts)})


def _split(separator: str, text: str) -> StringMap:
    return _splitn(separator, -1, text)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "hello": lambda: "Hello!",
    "upper": upper,
    "lower": lower,
    "trim": _trim,
    "trimAll": _trim_all,
    "trimall": _trim_all,
    "trimPrefix": _trim_prefix,
    "trimSuffix": _trim_suffix,
    "contains": _contains,
    "hasPrefix": _has_prefix,
    "hasSuffix": _has_suffix,
    "trunc": _trunc,
    "substr": _substr,
    "repeat": _repeat,
    "replace": replace,
    "indent": _indent,
    "nindent": _nindent,
    "plural": _plural,
    "quote": lambda *values: join(" ", map(quote, to_strings(list(values)))),
    "squote": lambda *values: join(" ", (f"'{text}'" for text in to_strings(list(values)))),
    "cat": lambda *values: _join(" ", list(values)),
    "toString": format_value,
    "toStrings": to_strings,
    "join": _join,
    "split": _split,
    "splitn": _splitn,
    "splitList": _split_list,
}
