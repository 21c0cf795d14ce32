"""Go's struct types, as far as JSON shows them, and what becomes of a value that passes through one."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from argoplan.errors import Broken


class Leaf(Enum):
    """The name in a table, the Python types that fit, and what to call them in an error."""

    TEXT = "text", (str,), "a string"
    BOOL = "bool", (bool,), "a boolean"
    INT = "int", (int,), "an integer"
    INT_OR_TEXT = "int|text", (int, str), "an integer or a string"
    OBJECT = "object", (dict,), "a map"
    ANY = "any", (str, bool, int, float, list, dict), "a value"

    def __init__(self, word: str, types: tuple[type, ...], called: str) -> None:
        self.word, self.types, self.called = word, types, called


class ListOf(msgspec.Struct, frozen=True):
    item: "Type"


class MapOf(msgspec.Struct, frozen=True):
    item: "Type"


class Field(NamedTuple):
    type: "Type"
    required: bool
    omit_empty: bool


@dataclass(frozen=True, eq=False)
class Struct:
    fields: Mapping[str, Field]  # In Go's order, which is that in which templates run.

    @cached_property
    def required(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.required]

    @cached_property
    def by_lower_case(self) -> dict[str, str]:
        return {name.lower(): name for name in self.fields}


Type = Leaf | ListOf | MapOf | Struct

_LEAVES = {leaf.word: leaf for leaf in Leaf}


def define(table: Mapping[str, str]) -> dict[str, Struct]:
    """Each struct is words of the form `name` or `name:type`, and may use the structs before it.

    A type is a Leaf's word (`text` if none is given), a struct's name, `[]type` or `{}type`. After a name, `!` means
    required, `*` that an empty value is kept, as a pointer's or a struct's is, and `?` that even a struct's is not.
    """
    structs: dict[str, Struct] = {}

    def type_named(word: str) -> Type:
        if word.startswith(("[]", "{}")):
            return (ListOf if word[0] == "[" else MapOf)(type_named(word[2:]))
        return structs.get(word) or _LEAVES[word or "text"]

    for struct_name, words in table.items():
        fields = {}
        for name, _, type_name in (word.partition(":") for word in words.split()):
            kind = type_named(type_name)
            kept = name.endswith(("!", "*")) or (isinstance(kind, Struct) and not name.endswith("?"))
            fields[name.rstrip("!*?")] = Field(kind, required=name.endswith("!"), omit_empty=not kept)
        structs[struct_name] = Struct(fields)
    return structs


def admit(value: Any, kind: Type, where: str = "") -> Any:
    """A value as the API server stores it and Go reads it back: with no unknown, null or empty fields.

    Raises Broken, with the field's path, for a wrong type or a required field that is missing.
    """
    return _conform_at(where, value, kind, strict=True)


def unmarshal(value: Any, kind: Type, where: str = "") -> Any:
    """As `admit`, but by Go's `json.Unmarshal` alone: names ignore case, and what is missing or null is empty."""
    return _conform_at(where, value, kind, strict=False)


class _Mismatch(Exception):
    def __init__(self, complaint: str, path: str = "") -> None:
        super().__init__(complaint)
        self.complaint, self.path = complaint, path


def _conform_at(where: str, value: Any, kind: Type, *, strict: bool) -> Any:
    try:
        return _conform(value, kind, strict)
    except _Mismatch as mismatch:
        raise Broken(f"{(where + mismatch.path).lstrip('.') or 'the document'} {mismatch.complaint}") from None


def _conform(value: Any, kind: Type, strict: bool) -> Any:
    if value is None and not strict:
        value = _zero(kind)
    if isinstance(kind, Leaf):
        if type(value) not in kind.types or (type(value) is int and kind is not Leaf.ANY and abs(value) >= 2**63):
            raise _wrong_type(value, kind.called)
        return value
    if isinstance(kind, ListOf):
        if not isinstance(value, list):
            raise _wrong_type(value, "a list")
        return [_member(index, item, kind.item, strict) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        raise _wrong_type(value, "a map")
    if isinstance(kind, MapOf):
        return {key: _member(key, item, kind.item, strict) for key, item in value.items() if item is not None}
    return _conform_struct(value, kind, strict)


def _conform_struct(value: dict[str, Any], struct: Struct, strict: bool) -> dict[str, Any]:
    if not strict:
        value = {struct.by_lower_case.get(key.lower(), key): value[key] for key in sorted(value)}
    result = {}
    for name, item in value.items():
        field = struct.fields.get(name)
        if field and item is not None:
            item = _member(name, item, field.type, strict)
            if item or not field.omit_empty:
                result[name] = item
    for name in struct.required:
        if name not in result:
            if strict:
                raise _Mismatch("is required", f".{name}")
            result[name] = _conform(None, struct.fields[name].type, strict)
    return result


def _member(key: str | int, value: Any, kind: Type, strict: bool) -> Any:
    if kind is Leaf.TEXT and type(value) is str:
        return value
    try:
        return _conform(value, kind, strict)
    except _Mismatch as mismatch:
        mismatch.path = (f"[{key}]" if isinstance(key, int) else f".{key}") + mismatch.path
        raise


def _zero(kind: Type) -> Any:
    if isinstance(kind, Leaf):
        return kind.types[0]()
    return [] if isinstance(kind, ListOf) else {}


def _wrong_type(value: Any, wanted: str) -> _Mismatch:
    names = {bool: "a boolean", int: "a number", float: "a number", str: "a string", list: "a list", dict: "a map"}
    advice = ": quote it" if wanted == "a string" and isinstance(value, int | float) else ""
    return _Mismatch(f"must be {wanted}, not {names.get(type(value), 'null')}{advice}")
