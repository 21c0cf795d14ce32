"""What the dry runs tell besides a failure, and the line of the change that a finding on a resource comes from."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from argoplan.manifests.identity import Resource
from argoplan.manifests.values import canonical, same
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.notes import Code, Note, note
from argoplan.model.risks import Finding, Rule
from argoplan.plan.diff.causes import Causes
from argoplan.plan.diff.lines import gaps
from argoplan.plan.findings.apps import finding
from argoplan.plan.index import PlanIndex
from argoplan.plan.sync.simulate import Sync

_WORD = re.compile(r"\w+")
_MOST_FILES = 20
_MOST_FIELDS = 5
_NEXT_DOCUMENT = re.compile(r"---(?:\s|$)")


def ignored_fields(sync: Sync, places: "Places") -> Iterator[Finding]:
    for key, verdict in sync.trouble.verdicts.items():
        for field in verdict.ignored[:_MOST_FIELDS]:
            what = note(Code.OF_RESOURCE, key.title), note(Code.FIELD_IGNORED, field)
            at = places.edit(sync, sync.state.target[key], what[1:])
            yield finding(Rule.IGNORED_FIELD, sync.node, *what, at=at)


def coverage(syncs: Iterable[Sync], index: PlanIndex) -> tuple[int, int, list[Gap]]:
    """How many resources were checked and how many were not, and a gap for each app and cause."""
    checked, unchecked, found = 0, 0, []
    for sync in () if index.config.no_validate else syncs:
        if sync.delay is None or sync.delay.due:
            causes = [verdict.unknown for verdict in sync.trouble.verdicts.values() if verdict.unknown]
            checked, unchecked = checked + len(sync.trouble.verdicts) - len(causes), unchecked + len(causes)
            node = sync.node
            for why in dict.fromkeys(causes):
                gap = Gap(Unknown.SYNC, Cause.NOT_EVALUATED, "Application", node.app.name, touched=True, why=why)
                found.append(replace(gap, id=node.id, root=node.place.root))
    return checked, unchecked, found


class Places:
    def __init__(self, index: PlanIndex) -> None:
        self._index, self._causes = index, Causes(index.change)
        self._edits: dict[str, list[tuple[int, set[str]]]] = {}

    def edit(self, sync: Sync, item: Resource, why: Iterable[Note]) -> Resource:
        """The resource, put at the edited line that has most in common with what differs in it, and with `why`.

        A tool does not say where a field came from, so for a chart or an overlay this is a guess.
        """
        is_written = item.file in self._index.change.files
        files = [item.file] if item.file and is_written else self._causes.of_app(sync.node.id)[:_MOST_FILES]
        base = sync.state.before.get(item.key)
        differing = set(_differing_words(base.manifest if base else None, item.manifest))
        blamed = {word for each in why for text in each.args for word in _WORD.findall(text)}
        first, last = self._span(item) if is_written else (1, None)
        scored = [
            (len(words & differing) + 2 * len(words & blamed) + 4 * len(words & blamed & differing), file, line)
            for file in files
            for line, words in self._edited_lines(file)
            if first <= line <= (last or line)
        ]
        if not scored:
            return item
        _, file, line = max(scored, key=lambda each: each[0])
        return replace(item, file=file, line=line)

    def _span(self, item: Resource) -> tuple[int, int | None]:
        first, lines = item.line or 1, self._index.texts(item.file or "")[1].split("\n")
        return first, next((n for n, line in enumerate(lines[first:], first + 1) if _NEXT_DOCUMENT.match(line)), None)

    def _edited_lines(self, file: str) -> list[tuple[int, set[str]]]:
        """Of the head, with their words. Lines that were only removed count for the one above them."""
        if file not in self._edits:
            old, new = (text.split("\n") if text else [] for text in self._index.texts(file))
            self._edits[file] = found = []
            for gap in gaps(old, new) if new else ():
                found += [(place + 1, set(_WORD.findall(new[place]))) for place in gap.new]
                if not gap.new:
                    found.append((max(gap.new.start, 1), {word for at in gap.old for word in _WORD.findall(old[at])}))
        return self._edits[file]


def _differing_words(old: Any, new: Any, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() | new.keys():
            yield from _differing_words(old.get(key), new.get(key), key)
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for pair in zip(old, new, strict=True):
            yield from _differing_words(*pair, name)
    elif not same(old, new):
        yield from _WORD.findall(f"{name} {canonical(old if new is None else new)}")
