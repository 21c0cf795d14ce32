"""`toYaml`: go-yaml v2's output to the letter. Its emitter is a port of libyaml, so we only choose order and quotes."""

import math
import re
from collections.abc import Iterator
from functools import cmp_to_key
from typing import Any

import yaml

from argoplan.gotemplate import TemplateError, format_value
from argoplan.gotemplate.text import valid
from argoplan.gotemplate.values import Nil, Typed
from argoplan.manifests.scalars import json_number, resolve_plain

_BASE_60 = r"[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?"
_DATE = r"[0-9]{4}-(?:0?[1-9]|1[0-2])-(?:0?[1-9]|[12][0-9]|3[01])"
_CLOCK = r"(?:[01]?[0-9]|2[0-3]):[0-5]?[0-9]:[0-5]?[0-9](?:[.,][0-9]+)?"
_LOOKALIKE = re.compile(rf"{_BASE_60}|{_DATE}(?:[Tt]{_CLOCK}(?:Z|[-+][0-9]{{2}}:[0-9]{{2}})| +{_CLOCK})?")
_DIGITS = re.compile("[0-9]*")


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
