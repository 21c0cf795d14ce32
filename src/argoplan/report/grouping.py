"""Finds the changes that apps share, so that each is shown once."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from argoplan.model.changes import AppChange
from argoplan.report.entries import Entry


class Spot(NamedTuple):
    """A resource that has a change, in the app with this index."""

    app: int
    namespace: str
    name: str


@dataclass
class Block:
    """Hunks that the same resources have."""

    kind: str
    note: str
    spots: tuple[Spot, ...]
    hunks: list[str] = field(default_factory=list)


@dataclass
class Group:
    """All that exactly these apps have in common."""

    apps: tuple[int, ...]
    blocks: list[Block]


def group(apps: Sequence[AppChange], entries: Sequence[Sequence[Entry]]) -> list[Group]:
    """The smallest groups come first: they are the odd ones out."""
    options = [[_spellings(entry, app) for entry in own] for app, own in zip(apps, entries, strict=True)]
    shared = Counter(key for own in options for key in {key for keys in own for key in keys})
    spots: dict[str, list[Spot]] = {}
    literal: dict[str, str] = {}
    for index, own in enumerate(options):
        for entry, keys in zip(entries[index], own, strict=True):
            key = max(keys, key=shared.__getitem__)
            spots.setdefault(key, []).append(Spot(index, entry.namespace, entry.name))
            literal.setdefault(key, keys[0])
    groups: dict[tuple[int, ...], dict[tuple[str, str, tuple[Spot, ...]], Block]] = {}
    for key, found in spots.items():
        members = tuple(dict.fromkeys(spot.app for spot in found))
        kind, note, _, hunk = (key if len(members) > 1 else literal[key]).split("\0")
        where = (kind, note, tuple(dict.fromkeys(found)))
        block = groups.setdefault(members, {}).setdefault(where, Block(*where))
        block.hunks += [hunk] if hunk else []
    for index, own in enumerate(options):
        if not own:
            groups.setdefault((index,), {})
    return [Group(members, list(groups[members].values())) for members in sorted(groups, key=lambda m: (len(m), m))]


def generalised(text: str, app: AppChange) -> str:
    """With placeholders for what is the app's own."""
    own = {app.cluster: "{cluster}", app.destination_namespace: "{namespace}", app.name: "{app}"}
    marks = {name: chr(0xF0000 + index) for index, name in enumerate(own) if name and name in text}
    for name in sorted(marks, key=len, reverse=True):
        text = text.replace(name, marks[name])
    for name, mark in marks.items():
        text = text.replace(mark, own[name])
    return text


def _spellings(entry: Entry, app: AppChange) -> list[str]:
    """The literal one first. Placeholders count only where they make more apps agree, so they never mangle a diff."""
    fields = (entry.note, "" if entry.hunk else entry.name, entry.hunk)
    text = "\0".join(part.replace("\0", "\\x00") for part in fields)
    kind = entry.kind.replace("\0", "\\x00") + "\0"
    by_name = text.replace(app.name, "{app}") if app.name else text
    return [kind + spelling for spelling in (text, by_name, generalised(text, app)) if spelling.count("\0") == 2]
