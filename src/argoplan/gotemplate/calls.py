"""Reads a Python function's annotations as Go parameter types, and holds arguments to them."""

from collections.abc import Callable
from functools import lru_cache
from inspect import Parameter, signature
from typing import Any, NamedTuple, get_origin

from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.values import MAX_INT, MIN_INT, NilList, NilMap, describe, is_integer, type_of

# A nil that a map or a list holds, where None is no value at all. Go lets a missing value through in places where it
# refuses this one. It lasts until the end of its command, and no function sees it.
HELD_NIL: Any = type("HeldNil", (), {"__bool__": lambda _: False})()


class Signature(NamedTuple):
    """`object` stands for `interface{}`."""

    fixed: tuple[type, ...]
    rest: type | None

    def types_for(self, name: str, count: int) -> tuple[type, ...]:
        extra = count - len(self.fixed)
        if extra < 0 or (extra and not self.rest):
            least = "at least " if self.rest else ""
            raise TemplateError(f"wrong number of args for {name}: want {least}{len(self.fixed)} got {count}")
        return self.fixed + (self.rest or object,) * extra


@lru_cache(maxsize=1024)
def signature_of(function: Callable[..., Any]) -> Signature:
    fixed, rest = [], None
    for parameter in signature(function, eval_str=True).parameters.values():
        annotation = parameter.annotation
        wanted = object if annotation in (Any, Parameter.empty) else get_origin(annotation) or annotation
        if parameter.kind is Parameter.VAR_POSITIONAL:
            rest = wanted
        elif parameter.kind is not Parameter.KEYWORD_ONLY:
            fixed.append(wanted)
    return Signature(tuple(fixed), rest)


def convert_value(value: Any, wanted: type) -> Any:
    """A computed argument, which Go never converts: an int64 is no int, and a float64 is neither."""
    if wanted is object:
        return None if value is HELD_NIL else value
    name = describe(wanted)[0]
    if value is None:
        if wanted not in (dict, list):
            raise TemplateError(f"invalid value; expected {name}")
        return NilMap() if wanted is dict else NilList()
    actual = "nil" if value is HELD_NIL else type_of(value)
    if actual != name:
        raise TemplateError(f"wrong type for value; expected {name}; got {actual}")
    return value


def convert_constant(value: Any, wanted: type) -> Any:
    """A literal argument. A number takes the parameter's type if nothing is lost."""
    if isinstance(value, complex) and not value.imag and wanted is not object:
        value = value.real
    if wanted is float and is_integer(value):
        return float(value)
    if is_integer(value) and value > MAX_INT:
        raise TemplateError(f"{value} overflows int")
    is_whole = is_integer(value) or (isinstance(value, float) and value.is_integer() and MIN_INT <= value <= MAX_INT)
    if is_whole and issubclass(wanted, int) and wanted is not bool:
        if value < 0 and describe(wanted)[1].startswith("uint"):
            raise TemplateError(f"expected unsigned integer; found {value}")
        return wanted(value)
    return convert_value(value, wanted)
