"""Lines up two sequences, and compares the files inside a field line by line."""

import json
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from argoplan.plan.diff.redaction import ManifestRedactor, Readable, TemplateInput
from argoplan.plan.redaction.forms import split_line
from argoplan.plan.redaction.words import HIDDEN

_SMALL = 2_500  # Pairs of items. Below this, difflib is done before rapidfuzz is imported.
_HUGE = 2_500_000_000  # Above this, the exact alignment's table would take hundreds of megabytes.
_CONTEXT = 2
_LONG = 120  # JSON on one line of this length is spread out.
_BREAKS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class Gap(NamedTuple):
    """The items of `old` that give way to those of `new`. One of the two may be empty."""

    old: range
    new: range


def gaps(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Gap]:
    """All that lies between the items that the two have in common."""
    start = common_start(old, new)
    end = common_start(old[start:][::-1], new[start:][::-1])
    found = []
    at_old = at_new = start
    inner_old, inner_new = old[start : len(old) - end], new[start : len(new) - end]
    for left, right, size in [*_matches(inner_old, inner_new), (len(inner_old), len(inner_new), 0)]:
        gap = Gap(range(at_old, start + left), range(at_new, start + right))
        if gap.old or gap.new:
            found.append(gap)
        at_old, at_new = start + left + size, start + right + size
    return found


def partners(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[tuple[int, int]]:
    """Pairs of indexes: the items in common, and those that stand in the same place of a gap."""
    at_old = at_new = 0
    for gap in gaps(old, new):
        yield from zip(range(at_old, gap.old.stop), range(at_new, gap.new.stop), strict=False)
        at_old, at_new = gap.old.stop, gap.new.stop
    yield from zip(range(at_old, len(old)), range(at_new, len(new)), strict=True)


def common_start(left: Sequence[Hashable], right: Sequence[Hashable]) -> int:
    unlike = (index for index, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return next(unlike, min(len(left), len(right)))


def _matches(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int, int]]:
    pairs = len(old) * len(new)
    if pairs <= 1:
        return []
    if pairs <= _SMALL:
        from difflib import SequenceMatcher

        return [(a, b, size) for a, b, size in SequenceMatcher(None, old, new, False).get_matching_blocks() if size]
    if pairs > _HUGE:
        left, right = len(old) // 2, len(new) // 2
        second = _matches(old[left:], new[right:])
        return _matches(old[:left], new[:right]) + [(a + left, b + right, size) for a, b, size in second]
    from rapidfuzz.distance import Indel

    numbers: dict[Hashable, int] = {}
    coded = [[numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new)]
    return [(block.a, block.b, block.size) for block in Indel.editops(*coded).as_matching_blocks() if block.size]


class Lines(NamedTuple):
    """A hunk's lines with their signs, and where they start on each side, from 0."""

    body: list[str]
    old_start: int
    new_start: int

    @classmethod
    def of(cls, body: list[str]) -> "Lines":
        return cls(body, 0, 0)

    def header(self) -> str:
        signs = "".join([line[0] for line in self.body])
        old, new = len(signs) - signs.count("+"), len(signs) - signs.count("-")
        return f"@@ -{self.old_start + bool(old)},{old} +{self.new_start + bool(new)},{new} @@"


def text_hunks(old: str, new: str, redactor: ManifestRedactor) -> list[Lines]:
    """Nothing for values that read best as one line each."""
    is_input = isinstance(old, TemplateInput) or isinstance(new, TemplateInput)
    if "\n" not in old.removesuffix("\n") and "\n" not in new.removesuffix("\n"):
        spread = [] if is_input or max(len(old), len(new)) < _LONG else [_spread(old), _spread(new)]
        if not spread or not all(spread) or spread[0] == spread[1] or any(redactor.shown(t) != t for t in (old, new)):
            return []
        old, new = map(Readable, spread) if isinstance(new, Readable) else spread
    ends_differ = old.endswith("\n") != new.endswith("\n")
    raw, shown = [], []
    for text in (old, new):
        lines = text.removesuffix("\n").split("\n") if text else []
        note = ["(no line break at the end)"] if ends_differ and lines and not text.endswith("\n") else []
        raw.append(lines + note)
        shown.append(redactor.shown(text).split("\n")[: len(lines)] + note)
    found = gaps(*raw)
    if is_input:
        return [_keys_and_changes(shown[0], shown[1], gap) for gap in found]
    return list(line_hunks(shown[0], shown[1], found, _CONTEXT))


def line_hunks(old: list[str], new: list[str], found: list[Gap], context: int) -> Iterator[Lines]:
    runs: list[list[Gap]] = []
    for gap in found:
        if runs and gap.old.start - runs[-1][-1].old.stop <= 2 * context:
            runs[-1].append(gap)
        else:
            runs.append([gap])
    for run in runs:
        lead = min(context, run[0].old.start)
        body, done = [], run[0].old.start - lead
        for gap in run:
            body += _indented(" ", old[done : gap.old.start]) + _replaced(old, new, gap)
            done = gap.old.stop
        body += _indented(" ", old[done : done + context])
        yield Lines(body, run[0].old.start - lead, run[0].new.start - lead)


def _keys_and_changes(old: list[str], new: list[str], gap: Gap) -> Lines:
    """The context is the keys that enclose the change: a neighbour's value could be a password."""
    lines, start = (new, gap.new.start) if gap.new else (old, gap.old.start)
    keys: list[str] = []
    depth = len(split_line(lines[start])[0])
    for index in range(start - 1, -1, -1):
        if not depth:
            break
        lead, key, value = split_line(lines[index])
        if key and len(lead) < depth:
            keys.insert(0, lines[index].removesuffix(value).rstrip())
            depth = len(lead)
    new = new.copy()
    for left, right in zip(gap.old, gap.new, strict=False):
        # What replaces a secret is one too, even where no render shows it.
        (_, old_key, old_value), (_, key, value) = split_line(old[left]), split_line(new[right])
        if key == old_key and old_value.strip("\"'") == HIDDEN:
            new[right] = new[right].removesuffix(value) + HIDDEN
    body = _indented(" ", keys) + _replaced(old, new, gap)
    return Lines(body, max(gap.old.start - len(keys), 0), max(gap.new.start - len(keys), 0))


def _replaced(old: list[str], new: list[str], gap: Gap) -> list[str]:
    return _indented("-", old[gap.old.start : gap.old.stop]) + _indented("+", new[gap.new.start : gap.new.stop])


def _indented(sign: str, lines: list[str]) -> list[str]:
    return [f"{sign}  {_BREAKS.sub(lambda match: ascii(match[0])[1:-1], line)}" for line in lines]


def _spread(text: str) -> str:
    try:
        value: Any = json.loads(text)
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict | list) else ""
    except (ValueError, RecursionError):
        return ""
