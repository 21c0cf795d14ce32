"""Splits a template into tokens. Comments and the white space that `{{-` and `-}}` trim go no further."""

import re
from collections.abc import Generator, Iterator
from typing import NamedTuple

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import Source, excerpt

_SPACE = " \t\r\n"
_KEYWORDS = frozenset(
    ["block", "break", "continue", "define", "else", "end", "if", "nil", "range", "template", "with", "true", "false"]
)
_NUMBER = (
    r"(?>0[xX][0-9a-fA-F_]*(?:\.[0-9a-fA-F_]*)?(?:[pP][+-]?[0-9_]*)?|0[oO][0-7_]*(?:\.[0-7_]*)?"
    r"|0[bB][01_]*(?:\.[01_]*)?|[0-9_]*(?:\.[0-9_]*)?(?:[eE][+-]?[0-9_]*)?)i?+"
)
_TOKEN = re.compile(
    r"(?P<close>\}\}|[ \t\r\n]++-\}\}[ \t\r\n]*)"
    r"|(?P<space>[ \t\r\n]+)"
    r"|(?P<field>\.(?![0-9])\w*)"
    r"|(?P<variable>\$\w*)"
    r"""|(?P<string>"(?:[^"\\\n]++|\\.)*+"|`[^`]*+`)"""
    r"|(?P<char>'(?:[^'\\\n]++|\\.)*+')"
    rf"|(?P<number>(?=[-+.0-9])[+-]?+{_NUMBER}(?:[+-]{_NUMBER})?+)"
    r"|(?P<identifier>\w+)"
    r"|(?P<mark>:=|[=|(),])"
)
_UNFINISHED = {
    "": "unclosed action",
    '"': "unterminated quoted string",
    "`": "unterminated raw quoted string",
    "'": "unterminated character constant",
    ":": "expected :=",
}
_AFTER_A_WORD = (*_SPACE, *".,|:()", "}}")


class Token(NamedTuple):
    """`kind` is a group of `_TOKEN`, "text", "open" or "eof"; for a keyword or a mark it is the text itself."""

    kind: str
    text: str
    start: int
    end: int


def tokenize(source: Source) -> Iterator[Token]:
    text = source.text
    at = 0
    while (opening := text.find("{{", at)) >= 0:
        trims = text.startswith(("- ", "-\t", "-\r", "-\n"), opening + 2)
        if before := text[at:opening].rstrip(_SPACE if trims else ""):
            yield Token("text", before, at, opening)
        at = opening + (4 if trims else 2)
        if text.startswith("/*", at):
            at = _skip_comment(source, at)
        else:
            yield Token("open", "{{", opening, at)
            at = yield from _action(source, at)
    if at < len(text):
        yield Token("text", text[at:], at, len(text))
    yield Token("eof", "", len(text), len(text))


def _skip_comment(source: Source, start: int) -> int:
    spend(2)
    end = source.text.find("*/", start + 2)
    if end < 0:
        raise source.error(start, "unclosed comment")
    closing = re.compile(r"\}\}|[ \t\r\n]-\}\}[ \t\r\n]*").match(source.text, end + 2)
    if not closing:
        raise source.error(start, "comment ends before closing delimiter")
    return closing.end()


def _action(source: Source, at: int) -> Generator[Token, None, int]:
    text = source.text
    while match := _TOKEN.match(text, at):
        kind, word, end = str(match.lastgroup), match[0], match.end()
        if kind in ("field", "variable", "identifier") and end < len(text) and not text.startswith(_AFTER_A_WORD, end):
            raise source.error(end, f"bad character U+{ord(text[end]):04X} {text[end]!r}")
        if kind == "number" and text[end : end + 1].isalnum():
            raise source.error(at, f'bad number syntax: "{excerpt(text[at : end + 1])}"')
        yield Token(word if kind == "mark" or word in _KEYWORDS or word == "." else kind, word, at, end)
        if kind == "close":
            return end
        at = end
    char = text[at : at + 1]
    raise source.error(at, _UNFINISHED.get(char, f"unexpected {char!r} in action"))
