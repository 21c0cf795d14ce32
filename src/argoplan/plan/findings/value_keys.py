"""The keys of Helm values: which ones are set and where, whether a chart reads one, and what it reads instead."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import yaml
from yaml._yaml import CParser

from argoplan.manifests.load import decode
from argoplan.model.chart_values import ANY, Key, Reads

_ALIKE = 0.7


def leaves(values: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    """A list is one value. A null or an empty map sets nothing."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from leaves(value, (*above, name))
        elif value is not None:
            yield (*above, name), value


def is_set(values: Any, key: Key) -> bool:
    for name in key:
        if not isinstance(values, dict) or name not in values:
            return False
        values = values[name]
    return True


class ReadKeys:
    def __init__(self, reads: Reads) -> None:
        self.subcharts = reads.subcharts
        self._whole = reads.whole
        self._below: dict[Key, set[str]] = {}
        for key in reads.whole:
            for end, name in enumerate(key):
                self._below.setdefault(key[:end], set()).add(name)

    def unread_part(self, key: Key, mentioned: Collection[Key] = ()) -> Key | None:
        """The shortest start of a key that nothing reads. `mentioned` is what templates among the values read."""
        for at in ((), *self.subcharts) if mentioned else ():
            own = key[len(at) :]
            if key[: len(at)] == at and any(own[: len(each)] == each[: len(own)] for each in mentioned):
                return None
        places: list[Key] = [()]
        for end, name in enumerate(key):
            if not self._whole.isdisjoint(places):
                return None
            places = [(*at, each) for at in places for each in {name, ANY} if each in self._below.get(at, ())]
            if not places:
                return key[: end + 1]
        return None

    def nearest(self, key: Key, unread: Key) -> Key | None:
        """One that is spelt almost alike in the same place, or else the same name in another place."""
        from difflib import SequenceMatcher

        def likeness(one: str, other: str) -> float:
            is_shuffled = sorted(one) == sorted(other)
            is_part = min(len(one), len(other)) > 3 and (one.startswith(other) or other.startswith(one))
            return max(SequenceMatcher(None, one.lower(), other.lower()).ratio(), _ALIKE * (is_shuffled or is_part))

        above, name, rest = unread[:-1], unread[-1], key[len(unread) :]
        beside = sorted(((likeness(name, each), each) for each in self._below.get(above, ())), reverse=True)
        respelt = [(*above, each, *rest) for score, each in beside if score >= _ALIKE]
        if found := next((each for each in respelt if not self.unread_part(each)), None):
            return found
        # The end of the key may lie in a map that is read whole.
        for start, end in [(first, last) for first in range(len(key)) for last in range(len(key), first, -1)]:
            part = key[start:end]
            moved = [it for it in self._whole if it[-len(part) :] == part and ANY not in it and end >= len(unread)]
            if len(moved) == 1 or (moved and part != ("enabled",)):
                best = max(sorted(moved), key=lambda each: likeness(".".join(each), ".".join(key)))
                return (*best, *key[end:])
        return respelt[0][: len(unread)] if respelt else None


def written_lines(text: bytes) -> dict[Key, int]:
    """The line of each key that is written out. What an anchor holds is for use elsewhere, so it is left out."""
    next_event: Any = CParser(decode(text).encode(errors="replace")).get_event
    lines: dict[Key, int] = {}

    def visit(event: Any, key: Key | None) -> None:
        if not isinstance(event, yaml.AliasEvent) and event.anchor:
            lines.pop(key or (), None)
            key = None
        if isinstance(event, yaml.MappingStartEvent):
            while not isinstance(name := next_event(), yaml.MappingEndEvent):
                visit(name, None)
                below = (*key, name.value) if key is not None and isinstance(name, yaml.ScalarEvent) else None
                lines.update({below: name.start_mark.line + 1} if below else {})
                visit(next_event(), below)
        elif isinstance(event, yaml.SequenceStartEvent):
            holds_anchor = False
            while not isinstance(item := next_event(), yaml.SequenceEndEvent):
                holds_anchor |= not isinstance(item, yaml.AliasEvent) and bool(item.anchor)
                visit(item, None)
            if holds_anchor:
                lines.pop(key or (), None)

    try:
        if isinstance([next_event(), next_event()][1], yaml.DocumentStartEvent):
            visit(next_event(), ())
    except yaml.YAMLError:
        return {}
    return lines


def line_in_spec(text: bytes, first_line: int, key: Key, *, is_parameter: bool) -> int | None:
    """In the document that starts there, where values may be a map, a string or part of a set's template."""
    source = decode(text)
    position = sum(map(len, source.splitlines(keepends=True)[: first_line - 1]))
    end = re.compile(r"^---|\Z", re.MULTILINE).search(source, position + 1)
    if is_parameter:
        steps = [r"\bname[\"']?:\s*[\"']?" + r"\\*\.".join(map(re.escape, key)) + r"(?![\w.-])"]
    else:
        steps = [r"\bvalues(?:Object)?[\"']?:", *(rf"(?<![\w./-]){re.escape(name)}[\"']?:" for name in key)]
    for step in steps:
        found = re.compile(step).search(source, position, end.start() if end else len(source))
        if found is None:
            return None
        position = found.end()
    return source.count("\n", 0, position) + 1
