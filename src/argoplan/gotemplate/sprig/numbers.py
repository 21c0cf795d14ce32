"""Sprig's arithmetic. Integers wrap at 64 bits; the `f` forms work in decimal, so `addf 0.1 0.2` is 0.3."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.printing import format_value
from argoplan.gotemplate.sprig.casts import clamp, plain_int, to_float, to_int
from argoplan.gotemplate.values import Int64, IntList, wrap_int

if TYPE_CHECKING:
    from fractions import Fraction

_DIVISION_PLACES = 16


def _fold(operation: Callable[[int, int], int], first: Any, *others: Any) -> Int64:
    result = to_int(first)
    for other in others:
        result = wrap_int(operation(result, to_int(other)))
    return Int64(result)


def _quotient(left: int, right: int) -> int:
    if right == 0:
        raise TemplateError("integer divide by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: int, right: int) -> int:
    return left - right * _quotient(left, right)


def _fold_decimal(operation: Callable[["Fraction", "Fraction"], "Fraction"], *values: Any) -> float:
    from fractions import Fraction

    numbers = [to_float(value) for value in values]
    if not all(map(math.isfinite, numbers)):
        raise TemplateError("cannot create a Decimal from NaN or an infinity")
    result, *others = (Fraction(repr(number)) for number in numbers)
    for other in others:
        result = operation(result, other)
        spend(4 + (result.numerator.bit_length() + result.denominator.bit_length()) // 64)
    try:
        return float(result)
    except OverflowError:
        return math.inf if result > 0 else -math.inf


def _divide(left: "Fraction", right: "Fraction") -> "Fraction":
    """To 16 places, with halves rounded away from zero."""
    if not right:
        raise TemplateError("decimal division by 0")
    scaled = left / right * 10**_DIVISION_PLACES
    rounded = (2 * abs(scaled) + 1) // 2
    return type(left)(rounded if scaled > 0 else -rounded, 10**_DIVISION_PLACES)


def _extreme(sign: int, *values: Any) -> float:
    """The largest value, or with `sign` -1 the smallest. An infinity beats NaN, which beats the rest."""
    numbers = [sign * to_float(value) for value in values]
    if math.inf in numbers:
        return sign * math.inf
    if any(map(math.isnan, numbers)):
        return math.nan
    return sign * max(numbers, key=lambda number: (number, math.copysign(1, number)))


def _whole(rounding: Callable[[float], int], number: float) -> float:
    return math.copysign(rounding(number), number) if math.isfinite(number) else number


def _round(value: Any, places: int, *threshold: float) -> float:
    if not -323 <= places <= 308:
        return math.nan
    scale = 10.0**places if places >= 0 else 1 / 10.0**-places if places >= -308 else 10.0**places
    scaled = scale * to_float(value)
    goes_up = math.modf(scaled)[0] >= (threshold[0] if threshold else 0.5)
    return _whole(math.ceil if goes_up else math.floor, scaled) / scale


def _atoi(text: str) -> int:
    return clamp(plain_int(text) or 0)


def _to_decimal(value: Any) -> Int64:
    number = plain_int(format_value(value), 8) or 0
    return Int64(number if number == clamp(number) else 0)


def _until_step(start: int, stop: int, step: int) -> IntList:
    if step == 0:
        return IntList()
    spend(max(0, (stop - start) // step))
    return IntList(range(start, stop, step))


def _until(count: int) -> IntList:
    return _until_step(0, count, -1 if count < 0 else 1)


def _seq(*numbers: int) -> str:
    if not 1 <= len(numbers) <= 3:
        return ""
    start, end = numbers[0] if len(numbers) > 1 else 1, numbers[-1]
    direction = -1 if end < start else 1
    step = numbers[1] if len(numbers) == 3 else direction
    return " ".join(map(str, _until_step(start, wrap_int(end + direction), step)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "int": to_int,
    "int64": lambda value: Int64(to_int(value)),
    "float64": to_float,
    "atoi": _atoi,
    "toDecimal": _to_decimal,
    "add1": lambda value: _fold(operator.add, value, 1),
    "add": lambda *values: _fold(operator.add, 0, *values),
    "sub": lambda left, right: _fold(operator.sub, left, right),
    "mul": lambda first, *others: _fold(operator.mul, first, *others),
    "div": lambda left, right: _fold(_quotient, left, right),
    "mod": lambda left, right: _fold(_remainder, left, right),
    **dict.fromkeys(["max", "biggest"], lambda first, *others: _fold(max, first, *others)),
    "min": lambda first, *others: _fold(min, first, *others),
    "add1f": lambda value: _fold_decimal(operator.add, value, 1),
    "addf": lambda *values: _fold_decimal(operator.add, 0, *values),
    "subf": lambda first, *others: _fold_decimal(operator.sub, first, *others),
    "mulf": lambda first, *others: _fold_decimal(operator.mul, first, *others),
    "divf": lambda first, *others: _fold_decimal(_divide, first, *others),
    "maxf": lambda first, *others: _extreme(1, first, *others),
    "minf": lambda first, *others: _extreme(-1, first, *others),
    "ceil": lambda value: _whole(math.ceil, to_float(value)),
    "floor": lambda value: _whole(math.floor, to_float(value)),
    "round": _round,
    "until": _until,
    "untilStep": _until_step,
    "seq": _seq,
}
