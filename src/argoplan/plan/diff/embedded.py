"""Files inside a field, compared line by line."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from argoplan.plan.diff.align import Gap, gaps
from argoplan.plan.diff.conceal import Guarded, Screen, split_line
from argoplan.plan.secrets import HIDDEN

_CONTEXT = 2
_LONG = 120  # JSON on one line of this length is spread out.
_BREAKS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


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


def text_hunks(old: str, new: str, screen: Screen) -> list[Lines]:
    """Nothing for values that read best as one line each."""
    guarded = isinstance(old, Guarded) or isinstance(new, Guarded)
    if "\n" not in old.removesuffix("\n") and "\n" not in new.removesuffix("\n"):
        spread = [] if guarded or max(len(old), len(new)) < _LONG else [_spread(old), _spread(new)]
        if not spread or not all(spread) or spread[0] == spread[1] or screen.mask(old + new) != old + new:
            return []
        old, new = spread
    ends_differ = old.endswith("\n") != new.endswith("\n")
    raw, shown = [], []
    for text in (old, new):
        lines = text.removesuffix("\n").split("\n") if text else []
        note = ["(no line break at the end)"] if ends_differ and lines and not text.endswith("\n") else []
        raw.append(lines + note)
        shown.append(screen.lines(text, lines) + note)
    found = gaps(*raw)
    if guarded:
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
            body += _signed(" ", old[done : gap.old.start]) + _replaced(old, new, gap)
            done = gap.old.stop
        body += _signed(" ", old[done : done + context])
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
    body = _signed(" ", keys) + _replaced(old, new, gap)
    return Lines(body, max(gap.old.start - len(keys), 0), max(gap.new.start - len(keys), 0))


def _replaced(old: list[str], new: list[str], gap: Gap) -> list[str]:
    return _signed("-", old[gap.old.start : gap.old.stop]) + _signed("+", new[gap.new.start : gap.new.stop])


def _signed(sign: str, lines: list[str]) -> list[str]:
    return [f"{sign}  {_BREAKS.sub(lambda match: ascii(match[0])[1:-1], line)}" for line in lines]


def _spread(text: str) -> str:
    try:
        value: Any = json.loads(text)
        return json.dumps(value, indent=2, ensure_ascii=False) if isinstance(value, dict | list) else ""
    except (ValueError, RecursionError):
        return ""
