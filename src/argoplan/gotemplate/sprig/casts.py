"""How Sprig reads any value as a number. What is no number counts as 0."""

import re
from typing import Any

from argoplan.gotemplate.literals import parse_float, parse_int
from argoplan.gotemplate.values import MAX_INT, MIN_INT, type_of, wrap_int


def to_int(value: Any) -> int:
    if isinstance(value, str):
        whole, point, fraction = value.rpartition(".")
        return parse_int(whole if point and fraction and not fraction.strip("0") else value) or 0
    if isinstance(value, float):
        # Go leaves a float out of range to the processor. This is what amd64 gives.
        return int(value) if MIN_INT <= value <= MAX_INT else MIN_INT
    return wrap_int(value) if _is_castable(value) else 0


def to_float(value: Any) -> float:
    if isinstance(value, str):
        value = parse_float(value)
    return float(value) if isinstance(value, float) or _is_castable(value) else 0.0


def _is_castable(value: Any) -> bool:
    return isinstance(value, int) and type_of(value) != "time.Duration"


def plain_int(text: str, base: int = 10) -> int | None:
    """strconv.ParseInt in a given base of at most 10, but a number out of range is left for the caller to see."""
    match = re.fullmatch(rf"([+-]?)(?=.)0*+([0-{base - 1}]*+)", text)
    return int(match[1] + "0" + match[2][:30], base) if match and text != match[1] else None


def clamp(number: int) -> int:
    return max(MIN_INT, min(number, MAX_INT))
