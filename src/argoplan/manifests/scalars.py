"""What a YAML scalar means to go-yaml v2, once it has passed through JSON as it does in Kubernetes."""

import base64
import math
import re
import struct

Scalar = None | bool | int | float | str

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"), True),
    **dict.fromkeys(("n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"), False),
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **dict.fromkeys((".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"), math.inf),
    **dict.fromkeys(("-.inf", "-.Inf", "-.INF"), -math.inf),
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_SIGNED_BINARY = re.compile(r"0b[-+][01]+")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?")
_CORE = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"null": (type(None),), "bool": (bool,), "int": (int,), "float": (float, int)}
_INT64 = 2**63

MERGE_TAG = _CORE + "merge"


def resolve_plain(text: str) -> Scalar:
    """The value of a scalar with no quotes and no tag. Dates and `12:30` are text."""
    if text[:1] not in _NUMBER_STARTS or text in _WORDS:
        return _WORDS.get(text, text)
    if text[0] == ".":
        return _float(text, text) if _FRACTION.fullmatch(text) else text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if match["octal"] else 0)
        if -_INT64 <= number < (_INT64 if digits[0] == "+" else 2 * _INT64):
            return number
    if _FLOAT.fullmatch(digits):
        return _float(digits, text)
    if _SIGNED_BINARY.fullmatch(digits) and -_INT64 <= (number := int(digits[2:], 2)) < _INT64:
        return number
    return text


def _float(digits: str, text: str) -> float | str:
    number = float(digits)
    return text if math.isinf(number) else number


def resolve_tagged(tag: str, text: str) -> Scalar:
    """A tag that Go does not know leaves text. Raises ValueError if the text does not fit its tag."""
    name = tag.removeprefix(_CORE) if tag.startswith(_CORE) else ""
    if name == "binary":
        try:
            return base64.b64decode(re.sub(r"[\r\n]", "", text), validate=True).decode(errors="replace")
        except ValueError:
            raise ValueError("a !!binary value is not base64") from None
    if name not in _TAGGED_TYPES:
        return text
    value = resolve_plain(text)
    if type(value) not in _TAGGED_TYPES[name]:
        raise ValueError(f"a value does not fit its tag !!{name}")
    return float(value) if name == "float" and isinstance(value, int) else value


def json_number(number: float) -> int | float:
    """Go writes a whole float without a fraction, so it is read back as an integer."""
    if not math.isfinite(number):
        raise ValueError("JSON has no infinity or NaN: quote the value")
    if not number.is_integer() or abs(number) >= _INT64:
        return number
    mantissa, _, exponent = repr(number).partition("e")
    if not exponent:
        return int(number)
    whole, _, fraction = mantissa.partition(".")
    return int(whole + fraction.ljust(int(exponent), "0"))


def key_text(key: object) -> str:
    """A map's key as JSON needs it. Raises ValueError for what Kubernetes cannot make a key of."""
    if isinstance(key, str):
        return key
    if isinstance(key, bool):
        return "true" if key else "false"
    if isinstance(key, int) and key < _INT64:
        return str(key)
    if isinstance(key, float):
        return _float_key(key)
    hint = " (is it a {{ template }} without quotes?)" if isinstance(key, dict) else ""
    raise ValueError(f"a key must be text, a number or a boolean{hint}")


def _float_key(number: float) -> str:
    """Go's shortest `%g` of the number as a 32-bit float."""
    single = _single(number)
    if not math.isfinite(single):
        return {"inf": ".inf", "-inf": "-.inf"}.get(repr(single), ".nan")
    places = next(places for places in range(9) if _single(float(f"{single:.{places}e}")) == single)
    scientific = f"{single:.{places}e}"
    exponent = int(scientific.partition("e")[2])
    return f"{float(scientific):.{max(places - exponent, 0)}f}" if -4 <= exponent < 6 else scientific


def _single(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
