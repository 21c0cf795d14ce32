"""How a template fails, and where."""

from typing import NamedTuple

from argoplan.errors import Broken

_EXCERPT_CHARS = 200


class TemplateError(Broken):
    """A template does not parse, fails as it runs, or is past a limit."""


class Unencodable(TemplateError):
    """A value has no JSON form. `toJson` swallows this, and no other error."""


class Source(NamedTuple):
    """The text of a template, which turns offsets into Go's `name:line:column`. Columns count bytes from 0."""

    name: str
    text: str

    def error(self, offset: int, message: str) -> TemplateError:
        # The message may quote bytes that are not UTF-8, which no one could print.
        return TemplateError(f"template: {self._place(offset)}: {message}".encode(errors="replace").decode())

    def run_error(self, start: int, end: int, message: str) -> TemplateError:
        executing = f'executing "{self.name}"' if self.name else "executing"
        return self.error(start, f"{executing} at <{excerpt(self.text[start:end])}>: {message}")

    def _place(self, offset: int) -> str:
        line = self.text.count("\n", 0, offset) + 1
        column = len(self.text[self.text.rfind("\n", 0, offset) + 1 : offset].encode(errors="replace"))
        return f"{self.name}:{line}:{column}" if self.name else f"{line}:{column}"


def excerpt(text: str) -> str:
    return text if len(text) <= _EXCERPT_CHARS else text[:_EXCERPT_CHARS] + "..."
