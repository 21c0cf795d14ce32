"""The state of one render: its output and its variables."""

from typing import Any

from argoplan.gotemplate.budget import check_size
from argoplan.gotemplate.text import byte_length


class Scope:
    """The variables of one template call. Each name has a stack of values, innermost last."""

    __slots__ = ("declared", "values")

    def __init__(self, data: Any) -> None:
        self.values = {"$": [data]}
        self.declared: list[str] = []

    def declare(self, name: str, value: Any) -> None:
        self.values.setdefault(name, []).append(value)
        self.declared.append(name)

    def forget_after(self, count: int) -> None:
        while len(self.declared) > count:
            self.values[self.declared.pop()].pop()


class Output:
    __slots__ = ("parts", "size")

    def __init__(self) -> None:
        self.parts: list[str] = []
        self.size = 0

    def write(self, text: str) -> None:
        self.size += byte_length(text)
        check_size(self.size)
        self.parts.append(text)
