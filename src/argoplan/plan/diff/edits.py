"""Two values in, the fields that differ out, each with its path and the lines that show how."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from argoplan.manifests.dump import dump_yaml
from argoplan.manifests.values import Manifest, canonical, same
from argoplan.plan.diff.lines import Lines, gaps, line_hunks, text_hunks
from argoplan.plan.diff.redaction import Hidden, ManifestRedactor, takes_inputs
from argoplan.plan.redaction.words import CHANGED, HIDDEN

_PLAIN_KEY = re.compile(r"[\w/-]+")
_PLAIN_LABEL = re.compile(r'[^\[\]"\s]+')
ABSENT: Any = object()

# What tells the reader which item of a list is meant, where the items have no unique names.
_HINTS = ("name", "mountPath", "containerPort", "port", "host", "path", "key", "alert", "record", "resources", "chart")


class Item(NamedTuple):
    """An item of a list. The label is its name where it has one, else its index."""

    position: int
    label: str


Path = tuple[str | Item, ...]


def path_text(path: Path) -> str:
    """As in `spec.containers[api].image` and `data["app.ini"]`."""
    return "".join(map(_step_text, path)).removeprefix(".")


def steps(path: Path) -> tuple[str, ...]:
    """As a JSON pointer has them."""
    return tuple(str(step.position) if isinstance(step, Item) else step for step in path)


@lru_cache(maxsize=4096)
def _step_text(step: str | Item) -> str:
    if isinstance(step, Item):
        return f"[{step.label}]" if _PLAIN_LABEL.fullmatch(step.label) else _quoted(step.label)
    return f".{step}" if _PLAIN_KEY.fullmatch(step) else _quoted(step)


def _quoted(text: str) -> str:
    return f"[{json.dumps(text, ensure_ascii=not text.isprintable())}]"


class Edit(NamedTuple):
    """One hunk. A whole field's lines start with its key or dash; lines from inside a field are indented."""

    path: Path
    lines: Lines
    old: Any = ABSENT
    new: Any = ABSENT


def edits_between(old: Manifest | None, new: Manifest | None, redactor: ManifestRedactor) -> list[Edit]:
    is_input = takes_inputs(old) or takes_inputs(new)
    if is_input:
        old, new = redactor.with_inputs_marked(old), redactor.with_inputs_marked(new)
    if old is None or new is None:
        sign, whole = ("+", new) if old is None else ("-", old)
        return [Edit((), Lines.of(_signed(sign, redactor.shown(whole))))]
    return list(_Differ(redactor, context=0 if is_input else 1).compare((), old, new))


def unified(edits: list[Edit], old_name: str, new_name: str, redactor: ManifestRedactor) -> str:
    """Line numbers count within the field that heads the hunk. An empty name stands for a side that has nothing."""
    if not edits:
        return ""
    old_name, new_name = ("/".join(map(redactor.mask, name.split("/"))) or "/dev/null" for name in (old_name, new_name))
    parts = [f"--- {old_name}", f"+++ {new_name}"]
    for edit in edits:
        parts.append(f"{edit.lines.header()} {redactor.mask(path_text(edit.path))}".rstrip())
        parts += edit.lines.body
    return redactor.joined(parts)


def _signed(sign: str, value: Any) -> list[str]:
    return [sign + line for line in dump_yaml(value)[:-1].split("\n")]


class _Differ:
    def __init__(self, redactor: ManifestRedactor, context: int) -> None:
        self._redactor = redactor
        self._context = context  # Neighbours that are shown in a list of plain values.

    def compare(self, path: Path, old: Any, new: Any) -> Iterator[Edit]:
        if isinstance(old, dict) and isinstance(new, dict):
            yield from self._maps(path, old, new)
        elif isinstance(old, list) and isinstance(new, list) and old and new:
            yield from self._lists(path, old, new)
        elif _is_text(old) and _is_text(new) and (hunks := text_hunks(old, new, self._redactor)):
            yield from (Edit(path, lines) for lines in hunks)
        else:
            yield self._whole(path, old, new)

    def _maps(self, path: Path, old: Manifest, new: Manifest) -> Iterator[Edit]:
        before, after = self._redactor.marked(old), self._redactor.marked(new)
        for key in sorted(old.keys() | new.keys()):
            if not same(old.get(key, ABSENT), new.get(key, ABSENT)):
                yield from self.compare((*path, key), before.get(key, ABSENT), after.get(key, ABSENT))

    def _lists(self, path: Path, old: list[Any], new: list[Any]) -> Iterator[Edit]:
        old_names, new_names = names_of(old), names_of(new)
        if old_names and new_names:
            yield from self._named(path, dict(zip(old_names, old, strict=True)), dict(zip(new_names, new, strict=True)))
        elif all(not isinstance(item, dict | list) and "\n" not in str(item) for item in (*old, *new)):
            yield from self._plain(path, old, new, self._context)
        else:
            yield from self._unnamed(path, old, new)

    def _named(self, path: Path, old: dict[str, Any], new: dict[str, Any]) -> Iterator[Edit]:
        old_order, new_order = [name for name in old if name in new], [name for name in new if name in old]
        if old_order != new_order:
            yield from self._plain(path, [{"name": name} for name in old_order], [{"name": n} for n in new_order], 2)
        for index, name in enumerate(old):
            if name not in new:
                yield self._whole((*path, Item(index, self._label(name))), old[name], ABSENT)
        for index, (name, item) in enumerate(new.items()):
            if not same(old.get(name), item):
                yield from self.compare((*path, Item(index, self._label(name))), old.get(name, ABSENT), item)

    def _plain(self, path: Path, old: list[Any], new: list[Any], context: int) -> Iterator[Edit]:
        found = gaps([canonical(item) for item in old], [canonical(item) for item in new])
        shown = [[line[1:] for line in _signed(" ", self._redactor.shown(side))] for side in (old, new)]
        return (Edit(path, lines) for lines in line_hunks(shown[0], shown[1], found, context))

    def _unnamed(self, path: Path, old: list[Any], new: list[Any]) -> Iterator[Edit]:
        for gap in gaps([canonical(item) for item in old], [canonical(item) for item in new]):
            paired = min(len(gap.old), len(gap.new))
            for left, right in zip(gap.old, gap.new, strict=False):
                if not same(old[left], new[right]):
                    item = Item(right, self._hint(old[left], new[right]) or str(right))
                    yield from self.compare((*path, item), old[left], new[right])
            yield from (self._whole((*path, Item(at, str(at))), old[at], ABSENT) for at in gap.old[paired:])
            yield from (self._whole((*path, Item(at, str(at))), ABSENT, new[at]) for at in gap.new[paired:])

    def _whole(self, path: Path, old: Any, new: Any) -> Edit:
        before, after = (value if value is ABSENT else self._redactor.shown(value) for value in (old, new))
        if HIDDEN in (before, after) and _is_scalar(old) and _is_scalar(new):
            # What replaces a secret is one too, even where no render shows it.
            before, after = HIDDEN, CHANGED
        elif isinstance(after, str) and before == after:
            after = after.replace(HIDDEN, CHANGED)
        step = path[-1]
        body = []
        for sign, value in (("-", before), ("+", after)):
            if value is not ABSENT:
                body += _signed(sign, [value] if isinstance(step, Item) else {self._redactor.mask(step): value})
        return Edit(path, Lines.of(body), before, after)

    def _label(self, name: str) -> str:
        return str(self._redactor.shown(name))

    def _hint(self, old: Any, new: Any) -> str:
        if not (isinstance(old, dict) and isinstance(new, dict)):
            return ""
        for key in _HINTS:
            if old.get(key) and old[key] == new.get(key):
                values = self._redactor.shown(old[key] if isinstance(old[key], list) else [old[key]])
                if all(map(_is_scalar, values)) and len(text := ",".join(map(str, values))) <= 60:
                    return f"{key}={text}"
        return ""


def names_of(items: list[Any]) -> list[str]:
    """The items' names, if each has one of its own."""
    names = [item["name"] for item in items if isinstance(item, dict) and isinstance(item.get("name"), str)]
    return names if len(set(names)) == len(items) else []


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and not isinstance(value, Hidden)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float)
