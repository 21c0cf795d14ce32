"""Go's spellings of numbers and quoted text, as strconv reads them. Each reader gives None for a bad spelling."""

import math
import re

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.text import from_bytes, to_bytes
from argoplan.gotemplate.values import MAX_INT, MIN_INT

_INTEGER = (
    r"[+-]?(?:0[xX](?:_?[0-9a-fA-F])++|0[bB](?:_?[01])++|0[oO](?:_?[0-7])++|(0)(?:_?[0-7])*+|[1-9](?:_?[0-9]){0,20})"
)
_DIGITS = r"[0-9](?:_?[0-9])*+"
_HEX_DIGITS = r"[0-9a-f](?:_?[0-9a-f])*+"
_DECIMAL_FLOAT = rf"(?ai)[+-]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:e[+-]?{_DIGITS})?"
_HEX_FLOAT = rf"(?ai)[+-]?0x(?:_?{_HEX_DIGITS}(?:\.(?:{_HEX_DIGITS})?)?|\.{_HEX_DIGITS})p[+-]?{_DIGITS}"
_ESCAPE = r"(?s)\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[0-3][0-7]{2}|.)"
_LETTER_ESCAPES = {"a": 7, "b": 8, "f": 12, "n": 10, "r": 13, "t": 9, "v": 11, "\\": 92}


def parse_int(text: str, highest: int = MAX_INT) -> int | None:
    """strconv.ParseInt with base 0: a leading zero means octal."""
    match = re.fullmatch(_INTEGER, text)
    if not match:
        return None
    number = int(text, 8 if match[1] else 0)
    return number if MIN_INT <= number <= highest else None


def parse_float(text: str) -> float | None:
    if re.fullmatch(r"(?ai)[+-]?inf(?:inity)?|nan", text):
        return float(text)
    if re.fullmatch(_DECIMAL_FLOAT, text):
        number = float(text)
        return None if math.isinf(number) else number
    try:
        return float.fromhex(text.replace("_", "")) if re.fullmatch(_HEX_FLOAT, text) else None
    except OverflowError:
        return None


def unquote(literal: str) -> str | None:
    """The value of a "quoted" or `raw` string."""
    body = literal[1:-1]
    if literal[0] == "`":
        return body.replace("\r", "")
    if "\\" not in body:
        return body
    spend(body.count("\\"))
    data = bytearray()
    done = 0
    for escape in re.finditer(_ESCAPE, body):
        code = _escaped_code(escape[0], '"')
        if code is None:
            return None
        data += to_bytes(body[done : escape.start()])
        data += chr(code).encode() if escape[0][1] in "uU" else bytes([code])
        done = escape.end()
    return from_bytes(bytes(data) + to_bytes(body[done:]))


def parse_char(literal: str) -> int | None:
    body = literal[1:-1]
    if re.fullmatch(_ESCAPE, body):
        return _escaped_code(body, "'")
    return ord(body) if len(body) == 1 else None


def _escaped_code(escape: str, mark: str) -> int | None:
    letter = escape[1]
    if len(escape) == 2:
        return ord(mark) if letter == mark else _LETTER_ESCAPES.get(letter)
    code = int(escape[2:], 16) if letter in "xuU" else int(escape[1:], 8)
    return None if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF else code
