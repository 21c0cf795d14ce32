"""Markdown that can be made to fit: each box gives its best within any number of bytes, with all its tags closed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

_USEFUL = 1_500  # A few parts of this size tell more than many crumbs.
_NOTE = 400  # Kept free to say what was cut.


def size_of(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


class Box(Protocol):
    @property
    def size(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def rank(self) -> int: ...
    def within(self, room: int) -> str: ...


@dataclass
class Whole:
    """All or nothing."""

    text: str
    name: str = ""
    rank: int = -(10**9)  # Headings and sentences come before the sections around them.

    @property
    def size(self) -> int:
        return size_of(self.text)

    def within(self, room: int) -> str:
        return self.text if self.size <= room else ""


@dataclass
class Rows:
    """Keeps as many of its first rows as fit."""

    opening: str
    rows: Sequence[str]
    closing: str
    note: Callable[[int], str]  # Given the number of rows that are cut.
    name: str = ""
    rank: int = 0
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = size_of(self.opening + self.closing) + sum(map(size_of, self.rows))

    def within(self, room: int) -> str:
        if self.size <= room:
            return self.opening + "".join(self.rows) + self.closing
        room -= size_of(self.opening + self.closing + self.note(len(self.rows)))
        kept = 0
        while kept < len(self.rows) and (room := room - size_of(self.rows[kept])) >= 0:
            kept += 1
        if not kept:
            return ""
        return self.opening + "".join(self.rows[:kept]) + self.closing + self.note(len(self.rows) - kept)


@dataclass
class Stack:
    """Shares its room out evenly, by rank where not all can have a useful share."""

    opening: str
    boxes: Sequence[Box]
    closing: str
    note: Callable[[list[str]], str]  # Given the names of the boxes that are cut.
    name: str = ""
    rank: int = 0
    size: int = field(init=False)

    def __post_init__(self) -> None:
        self.size = size_of(self.opening + self.closing) + sum(box.size for box in self.boxes)

    def within(self, room: int) -> str:
        if self.size <= room:
            return self.opening + "".join(box.within(room) for box in self.boxes) + self.closing
        room -= size_of(self.opening + self.closing)
        reserve = min(_NOTE, max(room // 4, 0))
        texts = self._shared(room - reserve)
        cut = [box.name for box, text in zip(self.boxes, texts, strict=True) if box.size and not text]
        body = "".join(texts)
        notes = (self.note(cut), self.note([""] * len(cut))) if cut else ("",)
        note = next((note for note in notes if size_of(body + note) <= room), None)
        return self.opening + body + note + self.closing if body and note is not None else ""

    def _shared(self, room: int) -> list[str]:
        share = max(_fair_share(sorted(box.size for box in self.boxes), room), _USEFUL)
        texts = [""] * len(self.boxes)
        order = sorted(range(len(self.boxes)), key=lambda index: self.boxes[index].rank)
        for index in order:
            texts[index] = self.boxes[index].within(min(share, room)) if room > 0 else ""
            room -= size_of(texts[index])
        for index in order:  # What the even shares left over.
            if room >= _NOTE and (used := size_of(texts[index])) < self.boxes[index].size:
                texts[index] = self.boxes[index].within(used + room) or texts[index]
                room -= size_of(texts[index]) - used
        return texts


def _fair_share(sizes: list[int], room: int) -> int:
    """The largest share at which all fit, when the small ones take only what they need. `sizes` ascend."""
    for index, size in enumerate(sizes):
        share = room // (len(sizes) - index)
        if size > share:
            return share
        room -= size
    return sizes[-1] if sizes else 0
