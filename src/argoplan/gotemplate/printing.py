"""How Go prints a value when no format is given: `%v`, `print` and `println`."""

import math
from typing import Any

from argoplan.gotemplate.budget import spend, spend_on_text
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.text import join
from argoplan.gotemplate.values import Typed


def format_value(value: Any) -> str:
    """`%v`."""
    if isinstance(value, str):
        return value
    if isinstance(value, Typed) and (text := value.string()) is not None:
        return text
    if value is None:
        return "<nil>"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(int(value))
    if isinstance(value, float):
        return format_float(value)
    if isinstance(value, complex):
        imaginary = format_float(value.imag)
        return f"({format_float(value.real)}{'' if imaginary[0] in '+-' else '+'}{imaginary}i)"
    return _format_container(value)


def _format_container(value: Any) -> str:
    spend(1)
    if isinstance(value, list):
        return "[" + join(" ", [spend_on_text(format_value(item)) for item in value]) + "]"
    if isinstance(value, dict):
        return "map[" + join(" ", [spend_on_text(f"{key}:{format_value(value[key])}") for key in sorted(value)]) + "]"
    if isinstance(value, Typed):
        return "{" + " ".join(map(format_value, value.fields().values())) + "}"
    raise TemplateError("can't print a value that has no Go type")


def format_float(number: float, exponent_from: float = 6, exponent_below: float = -4) -> str:
    """The shortest digits that read back as `number`, with an exponent outside the given powers of ten."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    sign = "-" if math.copysign(1, number) < 0 else ""
    if number == 0:
        return sign + "0"
    mantissa, _, power = repr(abs(number)).partition("e")
    whole, _, fraction = mantissa.partition(".")
    digits = (whole + fraction).lstrip("0")
    exponent = int(power or 0) + len(digits) - len(fraction) - 1
    digits = digits.rstrip("0")
    if not exponent_below <= exponent < exponent_from:
        return f"{sign}{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent:+03d}"
    if exponent < 0:
        return f"{sign}0.{'0' * (-exponent - 1)}{digits}"
    return f"{sign}{digits[: exponent + 1].ljust(exponent + 1, '0')}.{digits[exponent + 1 :]}".rstrip(".")


def sprint(*values: Any) -> str:
    """A space goes between two operands only if neither is a string."""
    spaced = (
        index > 0 and not isinstance(value, str) and not isinstance(values[index - 1], str)
        for index, value in enumerate(values)
    )
    return join("", (" " * space + format_value(value) for space, value in zip(spaced, values, strict=True)))


def sprintln(*values: Any) -> str:
    return join(" ", map(format_value, values)) + "\n"
