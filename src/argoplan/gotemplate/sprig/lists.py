"""Sprig's list functions. Each plain form fails just where its `must` form does."""

from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.printing import format_value
from argoplan.gotemplate.sprig.casts import to_int
from argoplan.gotemplate.sprig.defaults import fingerprint
from argoplan.gotemplate.sprig.strings import to_strings
from argoplan.gotemplate.text import to_bytes
from argoplan.gotemplate.values import ListOfLists, NilList, StringList, kind_of

_COPIES_PER_STEP = 16


def _as_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise TemplateError(f"list should be type of slice or array but {'nil' if value is None else kind_of(value)}")
    return value


def _copy(value: Any) -> list[Any]:
    spend(len(_as_list(value)) // _COPIES_PER_STEP)
    return list(value)


def _concat(*lists: Any) -> list[Any]:
    return [item for items in lists for item in _copy(items)] or NilList()


def _uniq(items: Any) -> list[Any]:
    seen: dict[Any, Any] = {}
    for item in _as_list(items):
        seen.setdefault(fingerprint(item), item)
    return list(seen.values())


def _without(items: Any, *unwanted: Any) -> list[Any]:
    prints = set(map(fingerprint, unwanted))
    return [item for item in _as_list(items) if fingerprint(item) not in prints]


def _has(needle: Any, items: Any) -> bool:
    if items is None:
        return False
    if isinstance(needle, str) and len(needle) < 1024:
        return needle in _copy(items)
    return fingerprint(needle) in map(fingerprint, _as_list(items))


def _slice(items: Any, *bounds: Any) -> Any:
    if not _as_list(items):
        return None
    start = to_int(bounds[0]) if bounds else 0
    end = to_int(bounds[1]) if len(bounds) > 1 else len(items)
    if not 0 <= start <= end <= len(items):
        raise TemplateError("slice index out of bounds")
    spend((end - start) // _COPIES_PER_STEP)
    return type(items)(items[start:end])


def _chunk(size: int, items: Any) -> ListOfLists:
    count = len(_as_list(items))
    # Sprig's arithmetic happens to hold for a few negative sizes.
    if size < 0 and 1 < count <= 1 - size:
        return ListOfLists()
    if size < -1 and count == 1:
        size = 1
    if size <= 0:
        raise TemplateError(f"cannot make chunks of size {size}")
    spend(count // size + count // _COPIES_PER_STEP)
    return ListOfLists(items[start : start + size] for start in range(0, count, size))


def _sort_alpha(value: Any) -> StringList:
    """A list of strings is sorted where it is."""
    if not isinstance(value, list):
        return StringList([format_value(value)])
    texts = to_strings(value)
    spend(len(texts) + sum(map(len, texts)) // 64)
    texts.sort(key=to_bytes)
    return texts


_WITH_MUST_FORMS: dict[str, Callable[..., Any]] = {
    "append": lambda items, item: [*_copy(items), item],
    "push": lambda items, item: [*_copy(items), item],
    "prepend": lambda items, item: [item, *_copy(items)],
    "first": lambda items: items[0] if _as_list(items) else None,
    "last": lambda items: items[-1] if _as_list(items) else None,
    "rest": lambda items: _copy(items)[1:] if _as_list(items) else NilList(),
    "initial": lambda items: _copy(items)[:-1] if _as_list(items) else NilList(),
    "reverse": lambda items: _copy(items)[::-1],
    "compact": lambda items: list(filter(None, _copy(items))),
    "uniq": _uniq,
    "without": _without,
    "has": _has,
    "slice": _slice,
    "chunk": _chunk,
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "list": lambda *items: list(items),
    "tuple": lambda *items: list(items),
    "concat": _concat,
    "sortAlpha": _sort_alpha,
    **_WITH_MUST_FORMS,
    **{"must" + name.capitalize(): function for name, function in _WITH_MUST_FORMS.items()},
}
