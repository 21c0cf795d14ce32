"""fmt.Sprintf: its format strings, and what one verb, with its flags, makes of one value.

Go reports a bad format in the result, as in `%!d(MISSING)`, and never fails.
"""

import math
import operator
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from argoplan.gotemplate.budget import spend, spend_on_text
from argoplan.gotemplate.printing import format_float, format_value
from argoplan.gotemplate.text import join, quote, rune, to_bytes, valid
from argoplan.gotemplate.values import Byte, Nil, Typed, Uint64, is_integer, type_of

_INTEGER_FORMATS = {"v": "d", "d": "d", "b": "b", "o": "o", "O": "o", "x": "x", "X": "X"}
_MANTISSA_BITS = 52

_LARGEST_NUMBER = 1_000_000
_FLAGS = re.compile(r"[-+# 0]*")
_DIGITS = re.compile(r"[0-9]*")


class Spec(NamedTuple):
    verb: str
    flags: str
    width: int
    precision: int | None
    go_syntax: bool = False  # `%#v`
    field_names: bool = False  # `%+v`

    def pad(self, text: str, *, zeros: bool = True) -> str:
        if "-" in self.flags:
            return text.ljust(self.width)
        return text.rjust(self.width, "0" if zeros and "0" in self.flags else " ")

    def sign(self, *, negative: bool) -> str:
        return "-" if negative else "+" if "+" in self.flags else " " if " " in self.flags else ""

    @property
    def fills_with_zeros(self) -> bool:
        return "0" in self.flags and "-" not in self.flags


def format_with(spec: Spec, value: Any) -> str:
    flags = "".join(set(spec.flags))
    spec = spec._replace(flags=flags)
    if spec.verb in "vw":
        plain_flags = flags.replace("#", "").replace("+", "")
        spec = spec._replace(flags=plain_flags, go_syntax="#" in flags, field_names="+" in flags)
    if value is None:
        return spec.pad("<nil>") if spec.verb in "Tv" else f"%!{spec.verb}(<nil>)"
    if spec.verb == "T":
        return spec.pad(type_of(value)[: spec.precision])
    if spec.verb in "pw":
        return _bad_verb(spec, value)
    return _format(spec, value)


def _format(spec: Spec, value: Any) -> str:
    spend(2)
    if isinstance(value, Typed) and spec.verb in "vsxXq" and not spec.go_syntax:
        value = value.string() or value
    if value is None:
        return "interface {}(nil)" if spec.go_syntax else "<nil>"
    if isinstance(value, str):
        text = _string(spec, value)
    elif isinstance(value, bool):
        text = spec.pad(format_value(value)) if spec.verb in "tv" else None
    elif isinstance(value, int):
        text = _integer(spec, value)
    elif isinstance(value, float):
        text = _float(spec, value)
    elif isinstance(value, complex):
        real, imaginary = _float(spec, value.real), _float(spec._replace(flags=spec.flags + "+"), value.imag)
        text = real and f"({real}{imaginary}i)"
    else:
        text = _container(spec, value)
    return spend_on_text(_bad_verb(spec, value) if text is None else text)


def _bad_verb(spec: Spec, value: Any) -> str:
    shown = int(value) if isinstance(value, Typed) and isinstance(value, int) else value
    return f"%!{spec.verb}({type_of(value)}={_format(spec._replace(verb='v'), shown)})"


def _container(spec: Spec, value: Any) -> str:
    if spec.go_syntax and isinstance(value, Nil):
        return f"{type_of(value)}(nil)"
    if isinstance(value, list):
        opening, closing, items = "[", "]", [_format(spec, item) for item in value]
    elif isinstance(value, dict):
        opening, closing = "map[", "]"
        items = [f"{_format(spec, key)}:{_format(spec, value[key])}" for key in sorted(value)]
    elif isinstance(value, Typed) and (fields := value.fields()):
        named = spec.go_syntax or spec.field_names
        opening, closing, items = "{", "}", [f"{name}:" * named + _format(spec, item) for name, item in fields.items()]
    else:
        return format_value(value)
    if spec.go_syntax:
        return f"{type_of(value)}{{{join(', ', items)}}}"
    return opening + join(" ", items) + closing


def _string(spec: Spec, text: str) -> str | None:
    if spec.verb in "xX":
        return spec.pad(_hex_bytes(spec, to_bytes(text)[: spec.precision]))
    if spec.verb not in "vsq":
        return None
    text = text[: spec.precision]
    if spec.verb == "q" or (spec.verb == "v" and spec.go_syntax):
        is_raw = "#" in spec.flags and not re.search("[\0-\b\n-\x1f`\x7f\ufeff\ud800-\udfff]", text)
        text = f"`{text}`" if is_raw else quote(text, ascii_only="+" in spec.flags)
    return spec.pad(text)


def _hex_bytes(spec: Spec, data: bytes) -> str:
    text = data.hex(" ") if " " in spec.flags else data.hex()
    if text and "#" in spec.flags:
        text = "0x" + text.replace(" ", " 0x")
    return text.upper() if spec.verb == "X" else text


def _integer(spec: Spec, number: int) -> str | None:
    if spec.verb == "v" and spec.go_syntax and isinstance(number, Byte | Uint64):
        spec = spec._replace(verb="x", flags=spec.flags + "#")
    if spec.verb not in _INTEGER_FORMATS:
        return _character(spec, number)
    if spec.precision == 0 and number == 0:
        return spec.pad("", zeros=False)
    sign = spec.sign(negative=number < 0)
    least_digits = spec.width - len(sign) if spec.precision is None and spec.fills_with_zeros else spec.precision or 0
    digits = format(abs(number), _INTEGER_FORMATS[spec.verb]).zfill(least_digits)
    if "#" in spec.flags and spec.verb in "bxX":
        digits = f"0{spec.verb}{digits}"
    elif "#" in spec.flags and spec.verb in "oO" and digits[0] != "0":
        digits = "0" + digits
    return spec.pad(sign + ("0o" if spec.verb == "O" else "") + digits, zeros=False)


def _character(spec: Spec, code: int) -> str | None:
    if spec.verb == "c":
        return spec.pad(rune(code))
    if spec.verb == "q":
        return spec.pad(quote(rune(code), "'", ascii_only="+" in spec.flags))
    if spec.verb != "U":
        return None
    text = "U+" + f"{code % 2**64:X}".zfill(max(4, spec.precision or 0))
    if "#" in spec.flags and 0 <= code <= 0x10FFFF and chr(code).isprintable():
        text += f" '{chr(code)}'"
    return spec.pad(text, zeros=False)


def _float(spec: Spec, number: float) -> str | None:
    if spec.verb not in "vbeEfFgGxX":
        return None
    if math.isnan(number):
        return spec.pad(spec.sign(negative=False) + "NaN", zeros=False)
    sign = spec.sign(negative=math.copysign(1, number) < 0)
    if math.isinf(number):
        return spec.pad((sign or "+") + "Inf", zeros=False)
    digits = _float_digits(spec.verb.lower(), abs(number), spec.precision)
    if "#" in spec.flags and spec.verb != "b":
        digits = _with_point(spec, digits)
    if spec.verb.isupper():
        digits = digits.upper()
    return sign + digits.rjust(spec.width - len(sign), "0") if spec.fills_with_zeros else spec.pad(sign + digits)


def _float_digits(verb: str, number: float, precision: int | None) -> str:
    if verb in "ef":
        return f"{number:.{6 if precision is None else precision}{verb}}"
    if verb in "vg":
        return format_float(number) if precision is None else f"{number:.{precision}g}"
    if verb == "x":
        return _hex_float(number, precision)
    exponent = max(math.frexp(number)[1] - _MANTISSA_BITS - 1, -1074) if number else -1074
    return f"{int(math.ldexp(number, -exponent))}p{exponent:+d}"


def _hex_float(number: float, precision: int | None) -> str:
    fraction, exponent = math.frexp(number)
    places = min(_MANTISSA_BITS // 4, _MANTISSA_BITS if precision is None else precision)
    mantissa = round(math.ldexp(fraction, 4 * places + 1))
    if mantissa >> (4 * places + 1):
        mantissa, exponent = mantissa >> 1, exponent + 1
    digits = f"{mantissa:0{places + 1}x}"
    tail = digits[1:].rstrip("0").ljust(precision or 0, "0")
    return f"0x{digits[0]}{'.' if tail else ''}{tail}p{exponent - 1 if number else 0:+03d}"


def _with_point(spec: Spec, digits: str) -> str:
    """The `#` flag keeps the decimal point, and for `%g` the trailing zeros."""
    mantissa, mark, exponent = digits.partition("p" if spec.verb in "xX" else "e")
    wanted = (6 if spec.precision is None else spec.precision) if spec.verb in "vgGx" else 0
    present = 1 if mantissa == "0" else len(mantissa.replace(".", "").lstrip("0"))
    return mantissa + ("" if "." in mantissa else ".") + "0" * (wanted - present) + mark + exponent


def sprintf(template: str, *values: Any) -> str:
    # By far the commonest use: only plain `%s` and `%v`, each with its string.
    texts = template.replace("%v", "%s").split("%s", len(values))
    if len(texts) == len(values) + 1 and template.count("%") == len(values) and all(type(v) is str for v in values):
        return join("", map(operator.add, texts, [*values, ""]))
    return join("", _Format(template, values).pieces())


class _Format:
    def __init__(self, text: str, values: Sequence[Any]) -> None:
        self._text = text
        self._values = values
        self._at = 0
        self._next_value = 0
        self._reordered = False
        self._bad_index = False

    def pieces(self) -> Iterator[str]:
        while (percent := self._text.find("%", self._at)) >= 0:
            spend(2)
            yield self._text[self._at : percent]
            self._at = percent + 1
            yield from self._directive()
        yield self._text[self._at :]
        if not self._reordered and (unused := self._values[self._next_value :]):
            labelled = ("<nil>" if value is None else f"{type_of(value)}={format_value(value)}" for value in unused)
            yield f"%!(EXTRA {join(', ', labelled)})"

    def _directive(self) -> Iterator[str]:
        self._bad_index = False
        flags = self._scan(_FLAGS)
        indexed = self._index()
        if self._take("*"):
            width, indexed = self._starred(), False
            if width is None:
                yield "%!(BADWIDTH)"
            elif width < 0:
                width, flags = -width, flags.replace("0", "") + "-"
        else:
            width = self._number()
            self._bad_index |= indexed and width is not None
        precision = None
        if self._at + 1 < len(self._text) and self._take("."):
            self._bad_index |= indexed
            indexed = self._index()
            if self._take("*"):
                precision, indexed = self._starred(), False
                if precision is None or precision < 0:
                    precision = None
                    yield "%!(BADPREC)"
            else:
                precision = self._number() or 0
        if not indexed:
            self._index()
        verb = valid(self._text[self._at : self._at + 1])
        self._at += 1
        yield self._apply(Spec(verb, flags, width or 0, precision))

    def _apply(self, spec: Spec) -> str:
        if not spec.verb:
            return "%!(NOVERB)"
        if spec.verb == "%":
            return "%"
        if self._bad_index:
            return f"%!{spec.verb}(BADINDEX)"
        if self._next_value >= len(self._values):
            return f"%!{spec.verb}(MISSING)"
        self._next_value += 1
        return format_with(spec, self._values[self._next_value - 1])

    def _scan(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        found = match[0] if match else ""
        self._at += len(found)
        return found

    def _take(self, char: str) -> bool:
        found = self._text.startswith(char, self._at)
        self._at += found
        return found

    def _number(self) -> int | None:
        digits = self._scan(_DIGITS)
        number = _small_number(digits)
        if digits and number is None:
            self._at = len(self._text)
        return number

    def _starred(self) -> int | None:
        """A width or a precision that the next value gives."""
        if self._next_value >= len(self._values):
            return None
        value = self._values[self._next_value]
        self._next_value += 1
        return int(value) if is_integer(value) and abs(value) <= _LARGEST_NUMBER else None

    def _index(self) -> bool:
        """Read an `[n]`, if one is here, and say whether it was well formed."""
        if not self._take("["):
            return False
        self._reordered = True
        closing = self._text.find("]", self._at) if self._at + 1 < len(self._text) else -1
        spend((len(self._text) - self._at) // 1024 if closing < 0 else 0)
        number = _small_number(self._text[self._at : closing]) if closing >= 0 else None
        self._at = max(self._at, closing + 1)
        if number is not None and 1 <= number <= len(self._values):
            self._next_value = number - 1
        else:
            self._bad_index = True
        return number is not None


def _small_number(digits: str) -> int | None:
    """Go looks at the size before it takes each digit, so the last one may pass the bound."""
    significant = digits.lstrip("0") or "0"
    if not (digits.isascii() and digits.isdigit()) or len(significant) > 8:
        return None
    return int(significant) if int(significant) // 10 <= _LARGEST_NUMBER else None
