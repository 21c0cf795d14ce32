"""Go's strings are bytes. Ours are `str`, with each byte that is not UTF-8 held as a surrogate escape."""

import re
from collections.abc import Iterable

from argoplan.gotemplate.budget import check_size, spend

REPLACEMENT = "\ufffd"
SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

_ESCAPES = {"\a": "\\a", "\b": "\\b", "\f": "\\f", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\v": "\\v", "\\": "\\\\"}


def to_bytes(text: str) -> bytes:
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return valid(text).encode()


def from_bytes(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(to_bytes(text))


def valid(text: str) -> str:
    """The text as Go's `[]rune` reads it: each stray byte becomes U+FFFD."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", REPLACEMENT, text)


def rune(code: int) -> str:
    return chr(code) if 0 <= code < 0xD800 or 0xDFFF < code <= 0x10FFFF else REPLACEMENT


def join(separator: str, parts: Iterable[str]) -> str:
    """`str.join`, which stops as soon as the result would be too long."""
    kept = []
    size = -len(separator)
    for part in parts:
        size += len(part) + len(separator)
        check_size(size)
        kept.append(part)
    return separator.join(kept)


def quote(text: str, mark: str = '"', *, ascii_only: bool = False) -> str:
    """strconv.Quote."""
    if text.isprintable() and not ascii_only:
        return mark + text.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark
    spend(len(text) // 8)
    return mark + "".join(_escape(char, mark, ascii_only) for char in text) + mark


def _escape(char: str, mark: str, ascii_only: bool) -> str:
    code = ord(char)
    if char == mark:
        return "\\" + mark
    if char in _ESCAPES:
        return _ESCAPES[char]
    if char.isprintable() and (code < 0x80 or not ascii_only):
        return char
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"
