"""The parse tree. `start` and `end` are offsets into the template's text, for errors."""

from typing import NamedTuple


class Constant(NamedTuple):
    """None is `nil`. A number's `value` is what it becomes where any type will do."""

    start: int
    end: int
    value: str | bool | int | float | complex | None


class Variable(NamedTuple):
    """`$name`, or the dot, whose name is "."."""

    start: int
    end: int
    name: str


class Function(NamedTuple):
    start: int
    end: int
    name: str


class Fields(NamedTuple):
    start: int
    end: int
    receiver: "Operand"
    names: tuple[str, ...]


class Command(NamedTuple):
    start: int
    end: int
    head: "Operand"
    arguments: "tuple[Operand, ...]"


class Pipeline(NamedTuple):
    start: int
    end: int
    commands: tuple[Command, ...]
    variables: tuple[str, ...]
    assigns: bool  # With `=`, where `:=` declares.


class Text(NamedTuple):
    start: int
    end: int
    text: str


class Branch(NamedTuple):
    """One arm of an `if` or a `with`."""

    condition: Pipeline
    body: "Body"


class Choice(NamedTuple):
    sets_dot: bool  # `with` does, `if` does not.
    branches: tuple[Branch, ...]
    otherwise: "Body"


class Range(NamedTuple):
    pipeline: Pipeline
    body: "Body"
    otherwise: "Body"


class Jump(NamedTuple):
    """`break` or `continue`."""

    keyword: str


class Include(NamedTuple):
    """`template`, or the place of a `block`."""

    start: int
    end: int
    name: str
    pipeline: Pipeline | None


Operand = Constant | Variable | Function | Fields | Pipeline
Statement = Text | Pipeline | Choice | Range | Jump | Include
Body = tuple[Statement, ...]
