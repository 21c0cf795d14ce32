"""The report for a terminal or a log."""

import re
from collections.abc import Iterator

from argoplan.model.plan import Outcome, Plan
from argoplan.report.changes import ChangeWriter
from argoplan.report.coverage import coverage
from argoplan.report.document import Line, Listing, Part, Section, Table, Words
from argoplan.report.problems import warning_parts
from argoplan.report.risks import risk_parts
from argoplan.report.text import printable
from argoplan.report.verdict import verdict

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "31", "32", "33", "36"
_OUTCOMES = {Outcome.UNCHANGED: _GREEN, Outcome.CHANGES: _CYAN, Outcome.BLOCKED: _YELLOW, Outcome.FAILURE: _RED}
_SIGNS = {"+": _GREEN, "-": _RED, "@": _CYAN}
_LINES = {"heading": f"{_BOLD};4", "small": _DIM}
# GitHub's runner obeys `::command::` at the start of a line, after any white space, and `##[command]` anywhere.
_COMMAND = re.compile(r"^((?:[^\S\n]|\x1b\[[\d;]*m)*:)(?=:)|(##)(?=\[)", re.MULTILINE)
_LONG = 40  # Lines after which the verdict has scrolled away, and is said again.


def render_terminal(plan: Plan, *, color: bool) -> str:
    printer = _Printer(color)
    headline = printer.paint(f"{printable(plan.context.title)} · {verdict(plan)}", f"{_BOLD};{_OUTCOMES[plan.outcome]}")
    writer, risks = ChangeWriter(plan), risk_parts(plan)
    parts = [*writer.lead(), *risks, *writer.parts(titled=bool(risks))]
    lines = [headline]
    in_list = False
    for part in (*parts, *warning_parts(plan)):
        is_item = isinstance(part, Line) and part.style == "bullet"
        lines += [*[""] * (not (in_list and is_item)), *printer.lines(part, "")]
        in_list = is_item
    lines += ["", *[headline] * (len(lines) > _LONG), printer.paint(_plain(coverage(plan)), _DIM)]
    return _COMMAND.sub(lambda match: match[0] + "\\", "\n".join(lines)) + "\n"


def _plain(words: Words) -> str:
    return "".join(word if isinstance(word, str) else printable(word.text) for word in words)


class _Printer:
    def __init__(self, color: bool) -> None:
        self._color = color

    def paint(self, text: str, style: str | None) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if self._color and style else text

    def lines(self, part: Part, indent: str) -> Iterator[str]:
        if isinstance(part, Line):
            text = (
                self.paint(_plain(part.words), _LINES[part.style]) if part.style in _LINES else self._words(part.words)
            )
            yield indent + ("• " if part.style == "bullet" else "") + text
        elif isinstance(part, Table):
            yield from (indent + line for line in self._table(part))
        elif isinstance(part, Listing):
            for line in (printable(line) for piece in part.pieces for line in piece):
                yield indent + (self.paint(line, _SIGNS.get(line[:1])) if part.language == "diff" else f"│ {line}")
        else:
            yield from self._section(part, indent)

    def _section(self, section: Section, indent: str) -> Iterator[str]:
        """Its first line is its title, and the rest is indented below."""
        title = [Line(section.summary)] if section.summary and not section.previewed else []
        for index, part in enumerate([*title, *section.parts]):
            yield from self.lines(part, indent + "  " * (index > 0))

    def _words(self, words: Words) -> str:
        return "".join(
            self.paint(_plain([word]), None if isinstance(word, str) or word.style in ("code", "prose") else _BOLD)
            for word in words
        )

    def _table(self, table: Table) -> Iterator[str]:
        rows = [[_plain(cell) for cell in row] for row in (table.head, *table.rows)]
        widths = [min(max(map(len, column)), 70) for column in zip(*rows, strict=True)]
        for index, row in enumerate(rows):
            line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
            yield self.paint(line, None if index else _DIM)
