"""The values that an app gives its charts, the keys that a chart may read, and the questions that ask for those."""

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import Any

from msgspec import Struct

Key = tuple[str, ...]
ANY = "*"  # In a key that a template reads: every key at that level.


class Origin(Enum):
    CHART = auto()  # The values.yaml of a chart in the repository.
    FILE = auto()
    ELSEWHERE = auto()  # Another repository, a URL, or an encrypted file.
    SPEC = auto()  # `values` or `valuesObject`.
    PARAMETERS = auto()


class Layer(Struct, frozen=True):
    """One place where values are set. A later one overrides an earlier one."""

    origin: Origin
    values: Mapping[str, Any]
    file: str = ""
    text: bytes = b""  # Of `file`, or of the values in the spec.


class Release(Struct, frozen=True):
    """One Helm source of an app."""

    source: int  # Its place among the app's Helm sources.
    chart: str  # Equal for equal charts, dependencies included.
    templates: str  # Equal where the chart's own templates are.
    layers: tuple[Layer, ...]


class Reads(Struct, frozen=True):
    """What any branch of a chart's templates may read, those of its subcharts too. In doubt, it is read."""

    whole: frozenset[Key]  # With all that is below them.
    subcharts: frozenset[Key]  # Where each has its values.


class ReleasesOf(Struct, frozen=True):
    fingerprint: str


class ReadsOf(Struct, frozen=True):
    fingerprint: str
    source: int


class SameWithout(Struct, frozen=True):
    """Which of these keys can be left out of a source's values with no effect on its render."""

    fingerprint: str
    source: int
    keys: tuple[Key, ...]


class TextOf(Struct, frozen=True):
    """A file of the head."""

    file: str


ValuesQuestion = ReleasesOf | ReadsOf | SameWithout | TextOf
# None where the app's files cannot be had.
ValuesAnswer = tuple[Release, ...] | Reads | frozenset[Key] | bytes | None


def mentioned_keys(text: bytes) -> set[Key]:
    """What a text reads if `tpl` runs it."""
    found: set[Key] = set()
    for action in (part.partition(b"}}")[0] for part in text.split(b"{{")[1:]):
        for path in re.findall(rb"\.Values\b((?:\.\w+)*)", action):
            # Alerts and notifications have templates too, which go through `.Values` of their own.
            if path or not re.search(rb"\b(?:range|len|if|join)\b[^(]*\.Values\b(?!\s+[\"$.\\])", action):
                found.add(tuple(path.decode().split(".")[1:]))
    return found
