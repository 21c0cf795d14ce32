"""What a report is made of, in no format yet. Each format escapes the spans that are not our own words."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from argoplan.report.text import count

OPEN_ROWS = 8  # Of a list or a table, that need no click.


class Span(NamedTuple):
    """`code` and `name` hold any text, `prose` a sentence from the Plan, and `strong` only our own words."""

    text: str
    style: Literal["code", "name", "prose", "strong"]
    link: str = ""
    id: str = ""  # Of the app that it names, which the page links to.


Words = Sequence[str | Span]  # A plain string is our own words.


class Line(NamedTuple):
    words: Words
    style: Literal["plain", "heading", "bullet", "small"] = "plain"


class Table(NamedTuple):
    head: Sequence[Words]
    rows: Sequence[Sequence[Words]]


class Listing(NamedTuple):
    """Lines in a fixed font. A listing is only ever cut between its pieces."""

    pieces: Sequence[Sequence[str]]
    language: Literal["diff", "text"]


class Section(NamedTuple):
    """With a `summary`, it is closed until the reader opens it. When room is short, lower ranks get theirs first."""

    parts: Sequence["Part"]
    summary: Words = ()
    name: str = ""  # What stands for it when it is cut.
    rank: int = 0
    previewed: bool = False  # The summary only repeats its start, so it is left out where nothing is closed.


Part = Line | Table | Listing | Section


def code(text: str, app_id: str = "") -> Span:
    return Span(text, "code", id=app_id)


def prose(text: str) -> Span:
    return Span(text, "prose")


def strong(text: str) -> Span:
    return Span(text, "strong")


def joined(items: Iterable[Words], separator: str) -> list[str | Span]:
    words: list[str | Span] = []
    for item in filter(None, items):
        words += [separator, *item] if words else item
    return words


def codes(names: Sequence[str], most: int, more: int = 0) -> list[str | Span]:
    """As in "a, b, c", or "a, b and 5 more"."""
    shown = names if len(names) <= most + 1 and not more else names[:most]
    rest = len(names) - len(shown) + more
    return [*joined(([code(name)] for name in shown), ", "), *([f" and {rest:,} more"] if rest else [])]


def few(parts: Sequence[Part], noun: str) -> list[Part]:
    rest = parts[OPEN_ROWS:]
    return [*parts[:OPEN_ROWS], *([Section(rest, [count(len(rest), f"more {noun}")], rank=1)] if rest else [])]
