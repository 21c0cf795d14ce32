"""The template functions that Argo CD adds to Sprig's."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cmp_to_key
from typing import Any

import yaml

from argoplan.appset.parameters import decoded
from argoplan.errors import Broken
from argoplan.gotemplate import TemplateError, format_value
from argoplan.gotemplate.text import valid
from argoplan.gotemplate.values import Nil, Typed
from argoplan.manifests.load import load_first
from argoplan.manifests.scalars import json_number, resolve_plain

_NOT_DNS = re.compile(r"[^-a-z0-9.]")
_NOT_SLUG = re.compile(r"[^a-z0-9]+")
_SPELLED = str.maketrans({"&": "and", "@": "at", '"': "", "'": "", "\u2019": "", "ß": "ss", "ø": "o", "æ": "ae"})
_DNS_LENGTH = 253
_SLUG_LENGTH = 50
_BASE_60 = r"[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?"
_DATE = r"[0-9]{4}-(?:0?[1-9]|1[0-2])-(?:0?[1-9]|[12][0-9]|3[01])"
_CLOCK = r"(?:[01]?[0-9]|2[0-3]):[0-5]?[0-9]:[0-5]?[0-9](?:[.,][0-9]+)?"
_LOOKALIKE = re.compile(rf"{_BASE_60}|{_DATE}(?:[Tt]{_CLOCK}(?:Z|[-+][0-9]{{2}}:[0-9]{{2}})| +{_CLOCK})?")
_DIGITS = re.compile("[0-9]*")


def normalize(name: str) -> str:
    # Go lowers one character to one character; Python makes two of a dotted capital I.
    return _NOT_DNS.sub("-", name.replace("\u0130", "i").lower())[:_DNS_LENGTH].strip("-.")


def slug(text: str, length: int = _SLUG_LENGTH, *, whole_words: bool = True) -> str:
    letters = unicodedata.normalize("NFKD", text.lower().translate(_SPELLED))
    text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    text = _NOT_SLUG.sub("-", text if whole_words else text[:length]).strip("-")
    if whole_words and 0 < length < len(text):
        return text[: length + 1].rpartition("-")[0] or text[:length]
    return text


def _slugify(*arguments: Any) -> str:
    """`slugify [LENGTH [WHOLE_WORDS]] NAME`."""
    *options, name = arguments or ("",)
    length, whole_words = (*options, *(_SLUG_LENGTH, True)[len(options) :])[:2]
    if not isinstance(name, str) or type(length) is not int or type(whole_words) is not bool:
        raise TemplateError("it takes an optional int and bool, and then a string")
    if length < 0 and not whole_words:
        raise TemplateError("the length is negative")
    return slug(normalize(name), length, whole_words=whole_words)


def _from_yaml(text: str) -> Any:
    return _parsed(text, dict, "a map")


def _from_yaml_array(text: str) -> Any:
    return _parsed(text, list, "a list")


def _parsed(text: str, kind: type, called: str) -> Any:
    try:
        value = load_first(text)
    except Broken as error:
        raise TemplateError(error.message) from None
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise TemplateError(f"the YAML is not {called}")
    return decoded(value)


def to_yaml(value: Any) -> str:
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(value), yaml.DocumentEndEvent()]
    text: str = yaml.emit([*events, yaml.StreamEndEvent()], Dumper=yaml.CSafeDumper, allow_unicode=True, width=80)
    return text.removesuffix("\n").removesuffix("\n...")


def _events(value: Any) -> Iterator[yaml.Event]:
    if value is None or isinstance(value, Nil):
        yield _scalar("null")
    elif isinstance(value, str):
        plain = isinstance(resolve_plain(value), str) and not _LOOKALIKE.fullmatch(value)
        yield _scalar(valid(value), "|" if "\n" in value else None if plain else '"')
    elif isinstance(value, dict):
        yield yaml.MappingStartEvent(None, None, implicit=True)
        for key in sorted(value, key=cmp_to_key(_natural_order)):
            yield from _events(key)
            yield from _events(value[key])
        yield yaml.MappingEndEvent()
    elif isinstance(value, list):
        yield yaml.SequenceStartEvent(None, None, implicit=True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, int):
        yield _scalar(format_value(value))
    elif isinstance(value, float) and math.isfinite(value):
        yield _scalar(format_value(json_number(value)))
    elif isinstance(value, Typed):
        yield from _events(value.as_json())
    else:
        raise TemplateError("the value has no JSON form")


def _scalar(text: str, style: str | None = None) -> yaml.Event:
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _natural_order(left: str, right: str) -> int:
    """Where two keys part, letters come after all else, and runs of digits count as numbers."""
    at = next((at for at, (one, other) in enumerate(zip(left, right, strict=False)) if one != other), None)
    if at is None:
        return len(left) - len(right)
    if left[at].isalpha() or right[at].isalpha():
        return -1 if (left[at].isalpha(), left[at]) < (right[at].isalpha(), right[at]) else 1
    return -1 if _number_at(left, at) < _number_at(right, at) else 1


def _number_at(key: str, at: int) -> tuple[int, int, str]:
    """The number that `at` is within or at the end of, how many of its digits are left, and the character."""
    start = len(key[:at].rstrip("0123456789"))
    digits = _DIGITS.findall(key, start)[0]
    return int(digits[:100] or 0), len(digits), key[at]


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "normalize": normalize,
    "slugify": _slugify,
    "toYaml": to_yaml,
    "fromYaml": _from_yaml,
    "fromYamlArray": _from_yaml_array,
}
