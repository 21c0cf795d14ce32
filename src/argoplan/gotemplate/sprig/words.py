"""Sprig's functions on words: case, abbreviating and wrapping."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.sprig.strings import lower, upper
from argoplan.gotemplate.text import REPLACEMENT, SPACES, from_bytes, join, to_bytes, valid

_CONNECTORS = "-_" + SPACES
_IDEOGRAPHS = (range(0x3400, 0x4D86), range(0x4E00, 0x9FCD), range(0x20000, 0x2B81E))
# Over the letters of `_character_class`. Digits join the word before them, unless small letters follow: `http_2xx`.
_WORD = r"(?P<gap>[-_]+)|(?P<mark>\.[.-]*)|(?:Aa+|A+(?!a)|a+|\?+)(?:0++(?!a))?|0[a0]*"


def _characters(text: str) -> str:
    spend(len(text))
    return valid(text)


def _title_case(char: str) -> str:
    return char.title() if len(char.title()) == 1 else char


def _change_initials(text: str, is_separator: Callable[[str], bool], change: Callable[[str], str]) -> str:
    text = _characters(text)
    return "".join(
        change(char) if is_separator(before) else char for before, char in zip(" " + text, text, strict=False)
    )


def _title(text: str) -> str:
    def is_separator(char: str) -> bool:
        return char in SPACES or (char.isascii() and not char.isalnum() and char != "_")

    return _change_initials(text, is_separator, _title_case)


def _untitle(text: str) -> str:
    return _change_initials(text, SPACES.__contains__, lower)


def _swapcase(text: str) -> str:
    def swap(before: str, char: str) -> str:
        swaps = {"Lu": lower, "Lt": lower, "Ll": _title_case if before in SPACES else upper}
        return swaps.get(unicodedata.category(char), str)(char)

    text = _characters(text)
    return "".join(map(swap, " " + text, text))


def _bytewise_words(text: str) -> list[str]:
    """Sprig takes each byte for a character here, which garbles all but ASCII."""
    spend(len(text) // 8)
    return re.split(f"[{SPACES}]+", to_bytes(text).decode("latin-1"))


def _nospace(text: str) -> str:
    words = _bytewise_words(text)
    return text if len(words) == 1 else "".join(words)


def _initials(text: str) -> str:
    return "".join(word[:1] for word in _bytewise_words(text))


def _character_class(char: str) -> str:
    category = unicodedata.category(char)
    if char in _CONNECTORS:
        return "-" if char in "-_" else "_"
    if category[0] == "L" and not any(ord(char) in block for block in _IDEOGRAPHS):
        return "A" if category == "Lu" else "a"
    return {"P": ".", "N": "0"}.get(category[0], "?")


def _camelcase(text: str) -> str:
    """The last connector before each word goes. Capitals that directly follow a word's own capital are lowered."""
    text = _characters(text)
    words = text.lstrip(_CONNECTORS)
    if not words:
        return text + text[-1:]

    def capitalize(match: re.Match[str]) -> str:
        word = match[1]
        capitals = next((at for at, char in enumerate(word) if unicodedata.category(char) != "Lu"), len(word)) or 1
        return upper(word[0]) + lower(word[1:capitals]) + word[capitals:]

    return text[: -len(words)] + re.sub(f"[{_CONNECTORS}]?([^{_CONNECTORS}]+)", capitalize, words)


def _connected(connector: str) -> Callable[[str], str]:
    def convert(text: str) -> str:
        # A stray byte counts as the character before it.
        classes = ""
        for char in _characters(text):
            classes += classes[-1] if char == REPLACEMENT and classes else _character_class(char)
        result = []
        follows_word = False
        for match in re.finditer(_WORD, classes):
            piece = text[match.start() : match.end()]
            if match["gap"]:
                piece = connector * len(piece)
            elif match[0][0] == "A":
                piece = lower(piece)
            is_word = match.lastgroup is None
            result.append(connector * (follows_word and is_word) + piece)
            follows_word = is_word
        return "".join(result)

    return convert


def _abbrev(width: int, text: str) -> str:
    return _abbrevboth(0, width, text)


def _abbrevboth(offset: int, width: int, text: str) -> str:
    data = to_bytes(text)
    if width < (7 if offset > 0 else 4) or len(data) <= width:
        return text
    offset = min(offset, len(data) - width + 3)
    if offset <= 4:
        return from_bytes(data[: width - 3]) + "..."
    return "..." + _abbrev(width - 3, from_bytes(data[offset:]))


def _lines(text: str, width: int, *, split_words: bool) -> Iterator[str]:
    spend(len(text) // 4)
    data = to_bytes(text)
    at = 0
    while len(data) - at > width:
        if data.startswith(b" ", at):
            at += 1
            continue
        space = data.rfind(b" ", at, at + width + 1)
        if space < 0 and not split_words:
            space = data.find(b" ", at)
            if space < 0:
                break
        yield from_bytes(data[at : at + width if space < 0 else space])
        at = at + width if space < 0 else space + 1
    yield from_bytes(data[at:])


def _wrap(width: int, text: str) -> str:
    return join("\n", _lines(text, max(width, 1), split_words=False))


def _wrap_with(width: int, separator: str, text: str) -> str:
    return join(separator or "\n", _lines(text, max(width, 1), split_words=True))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "title": _title,
    "untitle": _untitle,
    "swapcase": _swapcase,
    "nospace": _nospace,
    "initials": _initials,
    "camelcase": _camelcase,
    "snakecase": _connected("_"),
    "kebabcase": _connected("-"),
    "abbrev": _abbrev,
    "abbrevboth": _abbrevboth,
    "wrap": _wrap,
    "wrapWith": _wrap_with,
}
