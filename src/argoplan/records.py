"""Frozen dataclasses that cost little to define.

`dataclass(frozen=True)` compiles six methods for each class, and for our hundred classes that was an eighth of a small
plan's time. A record compiles `__init__` alone, and it is the type checker that refuses an assignment to a field.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[_T]) -> type[_T]:
    """With slots; compared and hashed by its fields."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` works one out from the signature.
    made: Any = dataclass(slots=True, eq=False, repr=False)(cls)
    names = [each.name for each in fields(made)]
    values = attrgetter("__class__", *names)
    made.__eq__ = lambda self, other: type(other) is type(self) and values(self) == values(other)
    made.__hash__ = lambda self: hash(values(self))
    made.__repr__ = lambda self: f"{cls.__name__}({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"
    result: type[_T] = made
    return result
