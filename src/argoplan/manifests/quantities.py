"""Kubernetes quantities, which the server respells: 0.5 comes back as 500m, and 1024Mi as 1Gi."""

import math
import re
from fractions import Fraction

_QUANTITY = re.compile(r"([+-]?(?:\d{1,40}\.?\d{0,40}|\.\d{1,40}))(?:[eE]([+-]?\d{1,2})|([KMGTPE]i|[numkMGTPE]?))")
_DECIMAL = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")
_FACTORS = {suffix: Fraction(1000) ** power for power, suffix in enumerate(_DECIMAL, -3)} | {
    f"{letter}i": Fraction(1024**power) for power, letter in enumerate("KMGTPE", 1)
}


def same_quantity(written: object, live: object) -> bool:
    """The server rounds an amount of a resource up to a thousandth."""
    exact = amount(written)
    return exact is not None and amount(live) in (exact, Fraction(math.ceil(exact * 1000), 1000))


def amount(value: object) -> Fraction | None:
    if not (found := _QUANTITY.fullmatch(str(value).strip())):
        return None
    number, exponent, suffix = found.groups()
    return Fraction(number) * (Fraction(10) ** int(exponent) if exponent else _FACTORS[suffix])
