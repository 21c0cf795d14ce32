"""Two searches among many strings, whose time depends on the text searched and not on how many strings there are."""

import re
from collections.abc import Iterator

SHORTEST = 4
_HEAD = 48  # Long strings are first looked up by this much, so that a near miss costs no more than that.
_FEW = 40  # Up to this many starts, `str.find` for each beats a look-up at each position.
_GRAM = 8
_WORD = re.compile(r"[^\W_]+")


class Needles:
    """Finds each of its strings in a text."""

    def __init__(self) -> None:
        self._strings: set[str] = set()
        self._head_lengths: dict[str, set[int]] = {}  # By the first few characters.
        self._lengths: dict[str, set[int]] = {}  # By head.

    def add(self, string: str) -> None:
        head = string[:_HEAD]
        self._strings.add(string)
        self._head_lengths.setdefault(string[:SHORTEST], set()).add(len(head))
        self._lengths.setdefault(head, set()).add(len(string))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for at in self._starts(text):
            for head_length in self._head_lengths[text[at : at + SHORTEST]]:
                for length in self._lengths.get(text[at : at + head_length], ()):
                    if at + length <= len(text) and text[at : at + length] in self._strings:
                        yield at, at + length

    def _starts(self, text: str) -> Iterator[int]:
        starts = self._head_lengths
        if len(starts) > _FEW:
            yield from [at for at in range(len(text)) if text[at : at + SHORTEST] in starts]
            return
        for start in starts:
            at = -1
            while (at := text.find(start, at + 1)) >= 0:
                yield at


class Haystack:
    """Tells whether a string is part of one of its lines: anywhere if it is long, else as whole words."""

    def __init__(self) -> None:
        self._lines: set[str] = set()
        self._unindexed: list[str] = []
        self._by_word: dict[str, list[tuple[str, int]]] = {}
        self._by_gram: dict[str, list[tuple[str, int]]] = {}  # Every eighth only: a long string covers one of them.

    def add(self, text: str) -> None:
        fresh = set(text.splitlines()) - self._lines
        self._lines |= fresh
        self._unindexed += fresh

    def has_line(self, string: str) -> bool:
        return string in self._lines

    def __contains__(self, string: str) -> bool:
        if string in self._lines or not self._lines:
            return bool(self._lines)
        self._index()
        if len(string) >= 2 * _GRAM:
            for shift in range(_GRAM):
                pieces = [(string[at : at + _GRAM], at) for at in range(shift, len(string) - _GRAM + 1, _GRAM)]
                if _is_among(string, pieces, self._by_gram):
                    return True
            return False
        return _is_among(string, [(word[0], word.start()) for word in _WORD.finditer(string)], self._by_word)

    def _index(self) -> None:
        while self._unindexed:
            line = self._unindexed.pop()
            for word in _WORD.finditer(line):
                self._by_word.setdefault(word[0], []).append((line, word.start()))
            for at in range(0, len(line) - _GRAM + 1, _GRAM):
                self._by_gram.setdefault(line[at : at + _GRAM], []).append((line, at))


def _is_among(string: str, pieces: list[tuple[str, int]], index: dict[str, list[tuple[str, int]]]) -> bool:
    """Tries only the places of its rarest piece."""
    piece, offset = min(pieces, key=lambda each: len(index.get(each[0], ())), default=("", 0))
    return any(at >= offset and line.startswith(string, at - offset) for line, at in index.get(piece, ()))
