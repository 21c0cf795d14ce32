"""Go's time.Duration, a count of nanoseconds."""

import re

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.sprig.casts import clamp
from argoplan.gotemplate.values import Int64, Typed

MICROSECOND = 1000
MILLISECOND = 1000 * MICROSECOND
SECOND = 1000 * MILLISECOND
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_UNITS = {
    "ns": 1,
    **dict.fromkeys(["us", "\N{MICRO SIGN}s", "\N{GREEK SMALL LETTER MU}s"], MICROSECOND),
    "ms": MILLISECOND,
    "s": SECOND,
    "m": MINUTE,
    "h": HOUR,
}
_PART = r"(?=\.?[0-9])0*+([0-9]{0,19}+)(?:\.([0-9]*+))?+([^0-9.]++)"


class Duration(int, Typed):
    go_type = "time.Duration"
    kind = "int64"

    def string(self) -> str:
        size = abs(self)
        sign = "-" if self < 0 else ""
        if 0 < size < SECOND:
            name = "ms" if size >= MILLISECOND else "\N{MICRO SIGN}s" if size >= MICROSECOND else "ns"
            return sign + _decimal(size, _UNITS[name]) + name
        hours = f"{size // HOUR}h" if size >= HOUR else ""
        minutes = f"{size % HOUR // MINUTE}m" if size >= MINUTE else ""
        return f"{sign}{hours}{minutes}{_decimal(size % MINUTE, SECOND)}s"

    def count(self, unit: int) -> int:
        return abs(self) // unit * (-1 if self < 0 else 1)

    def measure(self, unit: int) -> float:
        return self.count(unit) + (self - self.count(unit) * unit) / unit

    def truncated(self, unit: "Duration") -> "Duration":
        return Duration(self.count(unit) * unit) if unit > 0 else self

    def rounded(self, unit: "Duration") -> "Duration":
        half = unit // 2 * (-1 if self < 0 else 1)
        return Duration(clamp(Duration(self + half).truncated(unit))) if unit > 0 else self


Duration.methods = {
    "String": Duration.string,
    "Hours": lambda self: self.measure(HOUR),
    "Minutes": lambda self: self.measure(MINUTE),
    "Seconds": lambda self: self.measure(SECOND),
    "Milliseconds": lambda self: Int64(self.count(MILLISECOND)),
    "Microseconds": lambda self: Int64(self.count(MICROSECOND)),
    "Nanoseconds": lambda self: Int64(self),
    "Abs": lambda self: Duration(clamp(abs(self))),
    "Truncate": Duration.truncated,
    "Round": Duration.rounded,
}


def _decimal(size: int, unit: int) -> str:
    return f"{size // unit}.{str(unit + size % unit)[1:]}".rstrip("0").rstrip(".")


def parse_duration(text: str) -> Duration | None:
    if not re.fullmatch(rf"[+-]?(?:0|(?:{_PART})++)", text):
        return None
    spend(len(text))
    total = 0
    for whole, fraction, name in re.findall(_PART, text):
        if name not in _UNITS:
            return None
        fraction = fraction[:18]
        total += int(whole or 0) * _UNITS[name] + int(int(fraction or 0) * (_UNITS[name] / 10 ** len(fraction)))
    total *= -1 if text[0] == "-" else 1
    return Duration(total) if total == clamp(total) else None
