"""Words, numbers and links for every report, and the first line of defence against a Plan's strings."""

import re
from urllib.parse import quote

# Controls, line separators, bidirectional overrides and lone surrogates: all that acts on a display or an encoder.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]")
_WEB_ADDRESS = re.compile(r"https?://[\w.\[\]:-]+(?:[/?#].{0,1000})?", re.ASCII)


def printable(text: str) -> str:
    """One line, with what cannot be seen spelled out as an escape."""
    return text if text.isprintable() else _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return noun[:-1] + "ies"
    if noun.endswith(("ss", "x", "ch")):
        return noun + "es"
    return noun if noun.endswith("s") else noun + "s"


def agree(number: int, one: str, many: str) -> str:
    return one if number == 1 else many


def listed(items: list[str], most: int = 0) -> str:
    """As in "a, b and c", or "a, b and 5 more"."""
    items = list(filter(None, items))
    if 0 < most < len(items) - 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def location(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}/{name}" if namespace else name


def safe_url(url: str) -> str:
    """Empty unless it is http or https. All that means something to markdown or HTML is escaped."""
    return quote(url, safe="%/:=&?#+,;", errors="replace") if _WEB_ADDRESS.fullmatch(url) else ""
