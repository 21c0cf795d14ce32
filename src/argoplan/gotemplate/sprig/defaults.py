"""Sprig's defaults, logic and reflection."""

import math
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

from argoplan.gotemplate.budget import spend, spend_on_text
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.values import Nil, Typed, kind_of, type_of


def fingerprint(value: Any) -> Hashable:
    """Equal for two values just when reflect.DeepEqual holds, so 1 is neither 1.0 nor true."""
    if isinstance(value, str):
        return spend_on_text(value)
    spend(1)
    if isinstance(value, list):
        return type_of(value), isinstance(value, Nil), tuple([fingerprint(item) for item in value])
    if isinstance(value, dict):
        entries = [(fingerprint(key), fingerprint(item)) for key, item in value.items()]
        return type_of(value), isinstance(value, Nil), frozenset(entries)
    return object() if isinstance(value, float) and math.isnan(value) else (type_of(value), value)


def _deep_copy(value: Any) -> Any:
    if value is None:
        raise TemplateError("cannot copy nil")
    return _copy(value)


def _copy(value: Any) -> Any:
    spend(1)
    if isinstance(value, list):
        return type(value)([_copy(item) for item in value])
    if isinstance(value, dict):
        return type(value)({key: _copy(item) for key, item in value.items()})
    return value.copied() if isinstance(value, Typed) else value


def _ternary(if_true: Any, if_false: Any, condition: bool) -> Any:
    return if_true if condition else if_false


def _fail(message: str) -> NoReturn:
    raise TemplateError(message)


def _type_is(name: str, value: Any) -> bool:
    return type_of(value) == name


def _type_is_like(name: str, value: Any) -> bool:
    return type_of(value) in (name, "*" + name)


def _kind_is(name: str, value: Any) -> bool:
    return kind_of(value) == name


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "default": lambda fallback, *given: given[0] if given and given[0] else fallback,
    "empty": lambda value: not value,
    "coalesce": lambda *values: next(filter(None, values), None),
    "all": lambda *values: all(values),
    "any": lambda *values: any(values),
    "ternary": _ternary,
    "fail": _fail,
    "deepCopy": _deep_copy,
    "mustDeepCopy": _deep_copy,
    "deepEqual": lambda left, right: fingerprint(left) == fingerprint(right),
    "typeOf": type_of,
    "typeIs": _type_is,
    "typeIsLike": _type_is_like,
    "kindOf": kind_of,
    "kindIs": _kind_is,
}
