"""Reads a Plan's diffs, which may be any text at all, and lays their hunks out for the eye."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from argoplan.model.changes import AppChange, Noise, ResourceChange
from argoplan.report.text import clip, count

_HEADER = re.compile(r"(?:^|\n)@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@ ?")
_LAST_STEP = re.compile(r'(?:\.?[\w/-]{1,300}|\["(?:[^"\\]|\\.){0,300}"\]|\[[^\[\]]{0,300}\])$')
_WIDE = 240
_MARGIN = 60
_PIECE = 40  # Lines of a new resource that stand or fall together.


class Hunk(NamedTuple):
    text: str  # Its field's path, a line break, and its lines. It has no line numbers, so equal edits are equal.
    noise: Noise | None
    is_image: bool


def hunks_of(change: AppChange | ResourceChange) -> list[Hunk]:
    """The Plan stores a diff as unified text, and what was decided of each hunk beside it."""
    noise = {fold.hunk: fold.reason for fold in change.folds}
    images = change.image_hunks if isinstance(change, ResourceChange) else ()
    texts = _HEADER.split(change.diff.removesuffix("\n"))[1:]
    return [Hunk(text, noise.get(index), index in images) for index, text in enumerate(texts)]


def tally(hunks: Iterable[Hunk]) -> str:
    text = "\n".join(hunk.text for hunk in hunks)
    added, removed = text.count("\n+"), text.count("\n-")
    if added and removed:
        return f"{count(added, 'line')} added, {removed:,} removed"
    return f"{count(added, 'line')} added" if added else f"{count(removed, 'line')} removed"


def pieces(hunks: Iterable[str]) -> Iterator[list[str]]:
    """Lines to print. Fields of one parent share a heading, and long lines show the part that differs."""
    open_parent = None
    for hunk in hunks:
        path, *lines = hunk.split("\n")
        whole_field = bool(lines) and lines[0][1:2] != " "
        heading = _LAST_STEP.sub("", path) if whole_field else path
        lines = _narrowed(lines)
        body = [f"{line[:1] if line[:1] in ('+', '-') else ' '} {line[1:]}" for line in lines]
        if whole_field and heading:
            body = [f"{line[0]}  {line[1:]}" for line in body]
        if heading and not (whole_field and heading == open_parent):
            body.insert(0, f"@@ {clip(heading, _WIDE)} @@")
        elif not heading and open_parent != "" and open_parent is not None:
            body.insert(0, "@@ top level @@")
        open_parent = heading if whole_field else "\n"
        step = _PIECE if "\n-" not in hunk else len(body)
        yield from (body[start : start + step] for start in range(0, len(body), step or 1))


def _replacements(lines: list[str]) -> Iterator[tuple[int, int]]:
    """The indexes of each removed line and of the added one that takes its place."""
    signs = "".join(line[:1] or " " for line in lines)
    for run in re.finditer(r"(-+)(\+*)", signs):
        yield from zip(range(*run.span(1)), range(*run.span(2)), strict=False)


def _narrowed(lines: list[str]) -> list[str]:
    if all(len(line) <= _WIDE for line in lines):
        return lines
    shown = [_shortened(line, 0) for line in lines]
    for old, new in _replacements(lines):
        pairs = enumerate(zip(lines[old], lines[new], strict=False))
        start = next((at for at, (a, b) in pairs if at and a != b), min(len(lines[old]), len(lines[new])))
        shown[old], shown[new] = _shortened(lines[old], start), _shortened(lines[new], start)
    return shown


def _shortened(line: str, first_difference: int) -> str:
    if len(line) <= _WIDE:
        return line
    if first_difference > 2 * _MARGIN:
        line = f"{line[:_MARGIN]} … {line[first_difference - _MARGIN :]}"
    return line if len(line) <= _WIDE else f"{line[:_WIDE]} … ({len(line) - _WIDE:,} more characters)"
