"""Sprig's random values."""

import base64
import os
import random
import string
import uuid
from collections.abc import Callable
from typing import Any

from argoplan.gotemplate.budget import check_size, spend
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.text import valid
from argoplan.gotemplate.values import wrap_int

_RANDOM = random.SystemRandom()


def _text_of(alphabet: str) -> Callable[[int], str]:
    def draw(count: int) -> str:
        spend(max(count, 0))
        return "".join(_RANDOM.choices(alphabet, k=count))

    return draw


def _rand_int(low: int, high: int) -> int:
    if wrap_int(high - low) <= 0:
        raise TemplateError("the upper bound must be above the lower one")
    return wrap_int(low + _RANDOM.randrange(wrap_int(high - low)))


def _rand_bytes(count: int) -> str:
    if count < 0:
        raise TemplateError("the count of bytes is negative")
    check_size(count)
    return base64.b64encode(os.urandom(count)).decode()


def _shuffle(text: str) -> str:
    spend(2 * len(text))
    return "".join(_RANDOM.sample(valid(text), len(text)))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "randAlpha": _text_of(string.ascii_letters),
    "randAlphaNum": _text_of(string.ascii_letters + string.digits),
    "randNumeric": _text_of(string.digits),
    "randAscii": _text_of("".join(map(chr, range(32, 127)))),
    "randInt": _rand_int,
    "randBytes": _rand_bytes,
    "shuffle": _shuffle,
    "uuidv4": lambda: str(uuid.uuid4()),
}
