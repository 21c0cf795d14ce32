"""Spans as GitHub's markdown. Whatever could be markup, a mention or a reference goes into a code span."""

import re
from html import escape

from argoplan.report.document import Span, Words
from argoplan.report.text import clip, printable

_LONGEST = 600
_TICKS = re.compile(r"`+")
_WORD = re.compile(r"`[^`]+`[.,;:]?|\S+")
_HARMLESS = re.compile(r"\(?(?!www\.|gh-\d)[^\W_]+(?:['-][^\W_]+)*\)?[.,;:]?", re.IGNORECASE)


def markdown(words: Words, *, in_table: bool = False) -> str:
    text = "".join(word if isinstance(word, str) else _span(word) for word in words)
    return text.replace("|", "\\|") if in_table else text


def html(words: Words) -> str:
    """For inside a <summary>, where GitHub reads no markdown."""
    return "".join(word if isinstance(word, str) else _html_span(word) for word in words)


def tamed(text: str) -> str:
    """Parsers cap the length of a fence, so a zero-width space breaks up longer runs of backticks."""
    return printable(text).replace("`" * 16, "`" * 15 + "\u200b`\u200b")


def fence_for(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _TICKS.findall(text))])


def _span(span: Span) -> str:
    if span.style == "strong":
        return f"**{span.text}**"
    if span.style == "prose":
        words = _WORD.findall(clip(span.text, _LONGEST))
        if words and re.fullmatch(r"\d+[.)]+[.,;:]?", words[0]):  # It would start a list.
            return " ".join([_code(words[0]), *map(_prose_word, words[1:])])
        return " ".join(map(_prose_word, words))
    text = f"[{_code(span.text)}]({span.link})" if span.link else _code(span.text)
    return f"**{text}**" if span.style == "name" else text


def _prose_word(word: str) -> str:
    if _HARMLESS.fullmatch(word):
        return word
    bare = word[:-1] if len(word) > 1 and word[-1] in ".,;:" else word
    quoted = len(bare) > 2 and bare[0] == bare[-1] == "`"
    return _code(bare[1:-1] if quoted else bare) + word[len(bare) :]


def _code(text: str) -> str:
    text = tamed(clip(text, _LONGEST)).strip() or '""'
    fence = fence_for(text, 1)
    pad = " " if "`" in text or text.endswith("\\") else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def _html_span(span: Span) -> str:
    if span.style == "strong":
        return f"<b>{span.text}</b>"
    text = printable(clip(span.text, _LONGEST))
    harmless = span.style == "prose" and all(map(_HARMLESS.fullmatch, text.split(" ")))
    return escape(text) if harmless else f"<code>{escape(text)}</code>"
