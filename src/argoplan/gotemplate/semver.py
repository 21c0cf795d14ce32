"""Versions and ranges as Masterminds/semver 3.4 reads them, for Argo CD, Helm and Sprig alike."""

import re
from collections.abc import Callable
from functools import total_ordering
from typing import NamedTuple

_LARGEST = 2**64 - 1
_LABEL = r"[0-9A-Za-z-]++(?:\.[0-9A-Za-z-]++)*+"
_VERSION = rf"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-({_LABEL}))?(?:\+({_LABEL}))?"
_BOUND = rf"v?[0-9xX*]++(?:\.[0-9xX*]++){{0,2}}+(?:-{_LABEL})?+(?:\+{_LABEL})?+"
_SPACE = r"[ \t\n\f\r]"
_TERM = rf"(!=|>=|=>|<=|=<|~>|[=><~^]|){_SPACE}*+({_BOUND})"
# Masterminds takes `|` for a digit here, so a hyphen range needs a space between it and an `||`.
_RANGE_END = _BOUND.replace("xX*", "xX*|")
_HYPHEN_RANGE = rf"({_RANGE_END}){_SPACE}++-{_SPACE}++({_RANGE_END})"
_ALTERNATIVE = rf"{_SPACE}*+{_TERM}(?:(?:{_SPACE}*+,{_SPACE}*+|{_SPACE}++){_TERM})*+{_SPACE}*+"
_LONGEST_CONSTRAINT = 4096

_Rank = tuple[bool, tuple[tuple[int, int, str], ...]]


@total_ordering
class Version:
    """Ordered, and equal, by precedence: `original` and `metadata` do not count."""

    __slots__ = ("major", "metadata", "minor", "original", "patch", "prerelease", "rank")

    def __init__(self, numbers: tuple[int, int, int], prerelease: str, metadata: str, original: str) -> None:
        self.major, self.minor, self.patch = numbers
        self.prerelease = prerelease
        self.metadata = metadata
        self.original = original
        self.rank = (numbers, _prerelease_rank(prerelease))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Version) and self.rank == other.rank

    def __lt__(self, other: "Version") -> bool:
        return self.rank < other.rank

    def __hash__(self) -> int:
        return hash(self.rank)

    def __repr__(self) -> str:
        return f"Version({self.original!r})"

    def __str__(self) -> str:
        labels = (self.prerelease and f"-{self.prerelease}") + (self.metadata and f"+{self.metadata}")
        return f"{self.major}.{self.minor}.{self.patch}{labels}"


def _unsigned(text: str) -> int | None:
    digits = text.lstrip("0") or "0"
    return int(digits) if digits.isdigit() and len(digits) <= 20 and int(digits) <= _LARGEST else None


def _prerelease_rank(prerelease: str) -> _Rank:
    """A release comes after its pre-releases, and in those a number comes before a word."""
    if not prerelease:
        return True, ()
    parts = [(_unsigned(part), part) for part in prerelease.split(".")]
    return False, tuple((1, 0, part) if number is None else (0, number, "") for number, part in parts)


def parse_version(text: str) -> Version | None:
    """Lenient: a leading `v`, leading zeros, and a missing minor or patch number are all fine."""
    match = re.fullmatch(_VERSION, text)
    if not match:
        return None
    major, minor, patch = (_unsigned(part or "0") for part in match.group(1, 2, 3))
    prerelease = match[4] or ""
    if major is None or minor is None or patch is None or re.search(r"(?:^|\.)0[0-9]+(?:\.|$)", prerelease):
        return None
    return Version((major, minor, patch), prerelease, match[5] or "", text)


class _Bound(NamedTuple):
    """`given` counts the numbers before the first that is missing or a wildcard. The rest are 0 in `version`."""

    version: Version
    given: int

    def compare_leading(self, other: Version, count: int) -> int:
        theirs, ours = other.rank[0][:count], self.version.rank[0][:count]
        return (theirs > ours) - (theirs < ours)

    def equal(self, other: Version) -> bool:
        return other == self.version if self.given == 3 else self.tilde(other)

    def unequal(self, other: Version) -> bool:
        if self.given in (0, 3):
            return other != self.version
        differs = self.compare_leading(other, self.given) != 0
        return differs or (self.given == 2 and other.prerelease != self.version.prerelease)

    def above(self, other: Version) -> bool:
        return other > self.version if self.given in (0, 3) else self.compare_leading(other, self.given) > 0

    def at_most(self, other: Version) -> bool:
        return other <= self.version if self.given == 3 else self.compare_leading(other, self.given or 2) <= 0

    def tilde(self, other: Version) -> bool:
        is_open = self.given in (0, 3) and not any(self.version.rank[0])
        return other >= self.version and (is_open or self.compare_leading(other, min(self.given, 2)) == 0)

    def caret(self, other: Version) -> bool:
        first_nonzero = 1 if self.version.major else 2 if self.version.minor else 3
        return other >= self.version and self.compare_leading(other, min(first_nonzero, self.given or 3)) == 0


_Check = Callable[[_Bound, Version], bool]
_OPERATORS: dict[str, _Check] = {
    **dict.fromkeys(["", "="], _Bound.equal),
    **dict.fromkeys([">=", "=>"], lambda bound, other: other >= bound.version),
    **dict.fromkeys(["<=", "=<"], _Bound.at_most),
    **dict.fromkeys(["~", "~>"], _Bound.tilde),
    "!=": _Bound.unequal,
    ">": _Bound.above,
    "<": lambda bound, other: other < bound.version,
    "^": _Bound.caret,
}


class Constraint(NamedTuple):
    alternatives: tuple[tuple[tuple[_Check, _Bound], ...], ...]

    def allows(self, version: Version) -> bool:
        """A pre-release passes only an alternative that itself names one."""
        return any(
            all(check(bound, version) for check, bound in terms)
            for terms in self.alternatives
            if not version.prerelease or any(bound.version.prerelease for _, bound in terms)
        )


def parse_constraint(text: str) -> Constraint | None:
    if len(text) > _LONGEST_CONSTRAINT:
        return None
    alternatives = []
    for alternative in re.sub(rf"{_SPACE}*+{_HYPHEN_RANGE}", r">= \1, <= \2 ", text).split("||"):
        if not re.fullmatch(_ALTERNATIVE, alternative):
            return None
        terms = []
        for operator, bound_text in re.findall(_TERM, alternative):
            bound = _parse_bound(bound_text)
            if bound is None:
                return None
            terms.append((_OPERATORS[operator], bound))
        alternatives.append(tuple(terms))
    return Constraint(tuple(alternatives))


def _parse_bound(text: str) -> _Bound | None:
    core, dash, prerelease = text.removeprefix("v").partition("+")[0].partition("-")
    numbers = core.split(".")
    given = next((index for index, number in enumerate(numbers) if number in ("x", "X", "*")), len(numbers))
    version = parse_version(".".join(numbers[:given] or ["0"]) + dash + prerelease)
    return _Bound(version, given) if version else None
