"""JSON to dataclasses and to JSON Schema, by their type annotations: one definition serves all three."""

import types
from collections.abc import Mapping
from enum import Enum
from functools import cache
from typing import Any, Union, get_args, get_origin, get_type_hints

from msgspec import Struct, structs

_SCALARS: dict[Any, tuple[str, str]] = {
    str: ("string", "text"),
    int: ("integer", "a whole number"),
    bool: ("boolean", "true or false"),
    float: ("number", "a number"),
}


class ShapeError(ValueError):
    """The message starts with the path of the value at fault."""


class Dialect(Struct, frozen=True):
    """People write keys with hyphens, and their unknown keys are typos. A program's may come from a later release."""

    handwritten: bool

    def key(self, attribute: str) -> str:
        return attribute.replace("_", "-") if self.handwritten else attribute

    def read(self, shape: Any, value: Any, where: str) -> Any:
        origin, arguments = get_origin(shape), get_args(shape)
        if shape is Any:
            return value
        if shape in _SCALARS:
            return _scalar(shape, value, where)
        if origin in (types.UnionType, Union):
            return None if value is None else self.read(arguments[0], value, where)
        if origin is tuple:
            return self._tuple(arguments, value, where)
        if origin in (dict, Mapping):
            items = _expect(dict, "a map", value, where).items()
            return {key: self.read(arguments[1], item, f"{where}.{key}") for key, item in items}
        if issubclass(shape, Enum):
            if value not in (choices := [member.value for member in shape]):
                raise ShapeError(f"{where} must be one of {', '.join(choices)}{suggestion(str(value), choices)}")
            return shape(value)
        attributes = self.attributes(fields_of(shape), value, where)
        if missing := [name for name in _required(shape) if name not in attributes]:
            raise ShapeError(f"{where} needs the key {self.key(missing[0])!r}")
        return shape(**attributes)

    def attributes(self, shapes: Mapping[str, Any], value: Any, where: str) -> dict[str, Any]:
        """The values of a map's keys, by attribute."""
        known = {self.key(name): name for name in shapes}
        result = {}
        for key, item in _expect(dict, "a map", value, where or "the content").items():
            path = f"{where}.{key}" if where else key
            if key not in known and self.handwritten:
                raise ShapeError(f"unknown key {path!r}{suggestion(key, list(known))}")
            if key in known and not (item is None and self.handwritten):
                result[known[key]] = self.read(shapes[known[key]], item, path)
        return result

    def schema(self, shape: Any) -> dict[str, Any]:
        origin, arguments = get_origin(shape), get_args(shape)
        if shape is Any:
            return {}
        if shape in _SCALARS:
            return {"type": _SCALARS[shape][0]}
        if origin in (types.UnionType, Union):
            return {"anyOf": [self.schema(arguments[0]), {"type": "null"}]}
        if origin is tuple and arguments[-1] is not ...:
            return {"type": "array", "prefixItems": [self.schema(item) for item in arguments]}
        if origin is tuple:
            lone = self.handwritten and arguments[0] is str
            return {"type": ["array", "string"] if lone else "array", "items": self.schema(arguments[0])}
        if origin in (dict, Mapping):
            return {"type": "object", "additionalProperties": self.schema(arguments[1])}
        if issubclass(shape, Enum):
            return {"enum": [member.value for member in shape]}
        return {
            "type": "object",
            "properties": {self.key(name): self.schema(item) for name, item in fields_of(shape).items()},
            "required": [self.key(name) for name in _required(shape)],
            "additionalProperties": not self.handwritten,
        }

    def _tuple(self, arguments: tuple[Any, ...], value: Any, where: str) -> tuple[Any, ...]:
        if self.handwritten and arguments[0] is str and isinstance(value, str):
            value = [value]
        items = _expect(list, "a list", value, where)
        shapes = [arguments[0]] * len(items) if arguments[-1] is ... else arguments
        if len(shapes) != len(items):
            raise ShapeError(f"{where} must have {len(shapes)} items")
        return tuple(self.read(shapes[index], item, f"{where}[{index}]") for index, item in enumerate(items))


HANDWRITTEN = Dialect(handwritten=True)
GENERATED = Dialect(handwritten=False)


@cache
def fields_of(shape: Any) -> dict[str, Any]:
    return get_type_hints(shape)


def suggestion(word: str, choices: list[str]) -> str:
    import difflib

    close = difflib.get_close_matches(word.lower(), choices, n=1)
    return f"; did you mean {close[0]!r}?" if close else ""


@cache
def _required(shape: Any) -> list[str]:
    return [item.name for item in structs.fields(shape) if item.required]


def _scalar(shape: Any, value: Any, where: str) -> Any:
    if type(value) is shape or (shape is float and type(value) is int):
        return value
    advice = ": put it in quotes" if shape is str and isinstance(value, bool | int | float) else ""
    raise ShapeError(f"{where} must be {_SCALARS[shape][1]}{advice}")


def _expect(kind: type, name: str, value: Any, where: str) -> Any:
    if not isinstance(value, kind):
        raise ShapeError(f"{where} must be {name}")
    return value
