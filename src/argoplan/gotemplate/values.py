"""Go's types, as far as a template can tell them apart."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Literal

MAX_INT = 2**63 - 1
MIN_INT = -(2**63)

Dict = dict[str, Any]
MissingKey = Literal["default", "zero", "error"]  # What a template makes of a key that a map lacks.


class Typed:
    """A value of a Go type that has no Python counterpart. A template reaches `methods` and `fields`, and no more."""

    __slots__ = ()
    go_type: ClassVar[str]
    kind: ClassVar[str]
    methods: ClassVar[Mapping[str, Callable[..., Any]]] = {}

    def fields(self) -> Dict:
        return {}

    def string(self) -> str | None:
        """What its String method gives, if it has one."""
        return None

    def copied(self) -> "Typed":
        """What `deepCopy` gives."""
        return self

    def as_json(self) -> Any:
        return self.fields()


class Nil:
    """Marks a nil slice or map: empty, but `null` in JSON and unequal to an empty one."""

    __slots__ = ()


class StringMap(dict[str, str], Typed):
    """map[string]string: a missing key can read as "", and Sprig's dict functions refuse it."""

    go_type = "map[string]string"
    kind = "map"


class StringList(list[str], Typed):
    go_type = "[]string"
    kind = "slice"


class IntList(list[int], Typed):
    go_type = "[]int"
    kind = "slice"


class ListOfLists(list[list[Any]], Typed):
    go_type = "[][]interface {}"
    kind = "slice"


class NilList(list[Any], Nil):
    pass


class NilStringList(StringList, Nil):
    pass


class NilMap(dict[str, Any], Nil):
    pass


class Int64(int, Typed):
    """What Sprig's arithmetic gives. A parameter of type int refuses it."""

    go_type = kind = "int64"


class Uint64(int, Typed):
    go_type = kind = "uint64"


class Uint32(int, Typed):
    go_type = kind = "uint32"


class Byte(int, Typed):
    go_type = kind = "uint8"


_PLAIN_TYPES: dict[type, tuple[str, str]] = {
    type(None): ("<nil>", "invalid"),
    bool: ("bool", "bool"),
    str: ("string", "string"),
    int: ("int", "int"),
    float: ("float64", "float64"),
    complex: ("complex128", "complex128"),
    list: ("[]interface {}", "slice"),
    dict: ("map[string]interface {}", "map"),
}


def describe(cls: type) -> tuple[str, str]:
    """The Go type and the reflect.Kind that a class stands for."""
    if cls in _PLAIN_TYPES:
        return _PLAIN_TYPES[cls]
    if issubclass(cls, Typed):
        return cls.go_type, cls.kind
    return next((names for plain, names in _PLAIN_TYPES.items() if issubclass(cls, plain)), ("opaque", "struct"))


def type_of(value: Any) -> str:
    return describe(type(value))[0]


def kind_of(value: Any) -> str:
    return describe(type(value))[1]


def is_integer(value: Any) -> bool:
    return isinstance(value, int) and not isinstance(value, bool)


def wrap_int(number: int) -> int:
    """Overflow as 64 bits do."""
    return (number - MIN_INT) % 2**64 + MIN_INT
