"""Sprig's JSON functions, with the spelling of Go's encoding/json."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import spend, spend_on_text
from argoplan.gotemplate.errors import TemplateError, Unencodable
from argoplan.gotemplate.printing import format_float, format_value
from argoplan.gotemplate.text import join, valid
from argoplan.gotemplate.values import Nil, Typed, type_of

_ALWAYS_ESCAPED = {0x2028: "\\u2028", 0x2029: "\\u2029"} | dict.fromkeys(range(0xDC80, 0xDD00), "\\ufffd")
_HTML_ESCAPED = _ALWAYS_ESCAPED | {ord(char): f"\\u{ord(char):04x}" for char in "<>&"}


def _encode(value: Any, margin: str) -> str:
    """`margin` is the line break and indent of the value's own line, or empty for compact JSON."""
    spend(1)
    if value is None or isinstance(value, Nil):
        return "null"
    if isinstance(value, str):
        return spend_on_text(json.dumps(value, ensure_ascii=False))
    if isinstance(value, int):
        return format_value(value if isinstance(value, bool) else int(value))
    if isinstance(value, float) and math.isfinite(value):
        return format_float(value, 21, -6).replace("e-0", "e-")
    inner = margin and margin + "  "
    if isinstance(value, list):
        return _enclose("[]", [_encode(item, inner) for item in value], margin)
    if isinstance(value, dict):
        colon = ": " if margin else ":"
        return _enclose("{}", [_encode(key, "") + colon + _encode(value[key], inner) for key in sorted(value)], margin)
    if isinstance(value, Typed):
        return _encode(value.as_json(), margin)
    raise Unencodable(f"json: unsupported value of type {type_of(value)}")


def _enclose(brackets: str, items: list[str], margin: str) -> str:
    inner = margin and margin + "  "
    return spend_on_text(brackets[0] + inner + join("," + inner, items) + margin + brackets[1]) if items else brackets


def _encoder(margin: str, escapes: dict[int, str], *, must: bool) -> Callable[[Any], str]:
    def encode(value: Any) -> str:
        try:
            return _encode(value, margin).translate(escapes)
        except Unencodable:
            if must:
                raise
            return ""

    return encode


def _number(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]} is not a float64")
    return number


def _without_surrogates(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_surrogates(item) for item in value]
    if isinstance(value, dict):
        return {valid(key): _without_surrogates(item) for key, item in value.items()}
    return valid(value) if isinstance(value, str) else value


def _decode(text: str) -> Any:
    spend(sum(map(text.count, ",[{")))
    value = json.loads(valid(text), parse_int=_number, parse_float=_number, parse_constant=_number)
    return _without_surrogates(value) if re.search(r"\\u[dD]", text) else value


def _must_from_json(text: str) -> Any:
    try:
        return _decode(text)
    except ValueError as error:
        raise TemplateError(f"invalid JSON: {error}") from None


def _from_json(text: str) -> Any:
    try:
        return _decode(text)
    except ValueError:
        return None


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "toJson": _encoder("", _HTML_ESCAPED, must=False),
    "mustToJson": _encoder("", _HTML_ESCAPED, must=True),
    "toPrettyJson": _encoder("\n", _HTML_ESCAPED, must=False),
    "mustToPrettyJson": _encoder("\n", _HTML_ESCAPED, must=True),
    **dict.fromkeys(["toRawJson", "mustToRawJson"], _encoder("", _ALWAYS_ESCAPED, must=True)),
    "fromJson": _from_json,
    "mustFromJson": _must_from_json,
}
