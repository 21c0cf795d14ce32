"""Takes out of a comparison what two renders of the same inputs prove to be random.

Throughout, `base` and `head` are the first renders, and `base2` and `head2` the second ones.
"""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from argoplan.manifests.identity import ResourceKey
from argoplan.manifests.values import canonical, same
from argoplan.plan.diff.edits import ABSENT, names_of
from argoplan.plan.diff.lines import common_start, gaps, partners
from argoplan.plan.secrets import decode_base64

_Key = TypeVar("_Key", str, ResourceKey)

# A key or certificate counts as one line: its encoding has runs that two renders share only by coincidence.
_LINE = re.compile(r"[^\n]*-----BEGIN [A-Z ]+-----[^-]*-----END [A-Z ]+-----[^\n]*\n?|[^\n]+\n?|\n")
_PEM_BODY = re.compile(r"(?<=-----)(?:[\s\w+/=]|\\n){64,}(?=-----END)")
# The dots and slashes of a bcrypt hash fall at random, and two renders may share one.
_BCRYPT = re.compile(r"(?<=\$2[aby]\$\d\d\$)[./A-Za-z0-9]{53}")
_BLOB = r"[A-Za-z0-9+/]{100,}=*"
_TOKEN = re.compile(rf"{_BLOB}|[A-Za-z0-9]+|.", re.DOTALL)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}=*")


class RandomFields:
    """Gives the head the base's value wherever only random parts set them apart, and counts those places."""

    def __init__(self) -> None:
        self.count = 0

    def leave_out(self, base: Any, base2: Any, head: Any, head2: Any) -> Any:
        if same(base, head) or (same(base, base2) and same(head, head2)):
            return head
        values = (base, base2, head, head2)
        if all(isinstance(value, dict) for value in values):
            return self._map(*values)
        if all(isinstance(value, list) for value in values):
            return self._list(*values)
        if all(isinstance(value, str) for value in values):
            result = self._text(*values)
        elif _all_numbers(values):
            result = base if same(base2, head2) or not (same(base, base2) or same(head, head2)) else head
        else:
            result = base if same(base2, head2) else head
        self.count += result != head
        return result

    def _map(self, base: dict[Any, Any], base2: dict[Any, Any], head: dict[Any, Any], head2: dict[Any, Any]) -> Any:
        base_twins, head_twins = _twins(base, base2), _twins(head, head2)
        renamed = _random_renames(base_twins, head_twins)
        self.count += len(renamed)
        result = {}
        for key, value in head.items():
            old_key = renamed.get(key, key)
            if old_key in base:
                second, second_head = base2.get(base_twins[old_key], ABSENT), head2.get(head_twins[key], ABSENT)
                if second is not ABSENT and second_head is not ABSENT:
                    value = self.leave_out(base[old_key], second, value, second_head)
            result[old_key] = value
        return result

    def _list(self, base: list[Any], base2: list[Any], head: list[Any], head2: list[Any]) -> list[Any]:
        sides = [[canonical(item) for item in side] for side in (base, base2, head, head2)]
        if sorted(sides[0]) == sorted(sides[1]) and sorted(sides[2]) == sorted(sides[3]):
            shuffled = sorted(sides[0]) == sorted(sides[2]) and (
                sides[1] == sides[3] or (sides[0] != sides[1] and sides[2] != sides[3])
            )
            self.count += shuffled
            return base if shuffled else head
        names = [names_of(side) for side in (base, base2, head, head2)]
        keys = names if all(names) and names[0] == names[1] and names[2] == names[3] else sides
        return _sequence((base, base2, head, head2), keys, self.leave_out)

    def _text(self, base: str, base2: str, head: str, head2: str) -> str:
        if base2 == head2:
            return base
        texts = (base, base2, head, head2)
        if all(map(_BASE64.fullmatch, texts)):
            clear = [decode_base64(text) or "\0" for text in texts]
            if all(text.replace("\n", "").isprintable() and not text.isalnum() for text in clear):
                return base if self._text(*clear) == clear[0] else head
        lines = [_LINE.findall(text) for text in texts]
        return "".join(_sequence(lines, lines, _line))


def keeping_edits(head: Any, head2: Any, old: Any, new: Any) -> Any:
    """`head2`, with the value of `head` wherever the repeatable renders `old` and `new` differ.

    Such a place is then not proved random, and stays a change.
    """
    if same(old, new) or same(head, head2):
        return head2
    values = (head, head2, old, new)
    if all(isinstance(value, dict) for value in values):
        second, repeatable = _twins(head, head2), _twins(head, new)
        return head2 | {
            second[key]: keeping_edits(value, head2[second[key]], old.get(twin, ABSENT), new[twin])
            if (twin := repeatable[key]) in new
            else value
            for key, value in head.items()
            if second[key] in head2
        }
    if all(isinstance(value, str) for value in values):
        lines = [_LINE.findall(value) for value in values]
        return "".join(keeping_edits(*lines)) if len(lines[0]) > 1 else head
    if not (all(isinstance(value, list) for value in values) and len(head) == len(head2) == len(new)):
        return head
    before = {right: old[left] for left, right in partners(list(map(canonical, old)), list(map(canonical, new)))}
    return [keeping_edits(head[at], head2[at], before.get(at, ABSENT), item) for at, item in enumerate(new)]


def _sequence(
    sides: Sequence[list[Any]], keys: Sequence[Sequence[Hashable]], each: Callable[[Any, Any, Any, Any], Any]
) -> list[Any]:
    """Lines up each side with its second render, and then base with head, with all that varies taken as alike."""
    twins = [dict(partners(keys[first], keys[first + 1])) for first in (0, 2)]
    stable = [
        [key if at in twin and keys[first + 1][twin[at]] == key else None for at, key in enumerate(keys[first])]
        for first, twin in zip((0, 2), twins, strict=True)
    ]
    base, base2, head, head2 = sides
    result = list(head)
    for left, right in partners(*stable):
        if left in twins[0] and right in twins[1]:
            result[right] = each(base[left], base2[twins[0][left]], head[right], head2[twins[1][right]])
    return result


def _line(base: str, base2: str, head: str, head2: str) -> str:
    return base if _alike(base, base2, head, head2) else head


def _alike(base: str, base2: str, head: str, head2: str) -> bool:
    """Whether the two sides have the same text around the parts that vary."""
    if base == head or base2 == head2:
        return True
    if base == base2 or head == head2:
        return False
    base, base2, head, head2 = (
        _BCRYPT.sub(_as_blob, _PEM_BODY.sub(_as_blob, text)) for text in (base, base2, head, head2)
    )
    old, new = _stable_parts(base, base2), _stable_parts(head, head2)
    if not ((_fits(old, head) or _fits(old, head2)) and (_fits(new, base) or _fits(new, base2))):
        return False
    words = [_varying(old, base), _varying(old, base2), _varying(new, head), _varying(new, head2)]
    return not _words_differ(*words)


def _as_blob(match: re.Match[str]) -> str:
    return re.sub(r"[\W_]", "", match[0]).ljust(100, "A")


def _stable_parts(text: str, again: str) -> list[str]:
    """The start, the end and the runs between that both renders have, in whole words."""
    tokens = _TOKEN.findall(text)
    parts: list[str] = []
    done = 0
    for gap in gaps(tokens, _TOKEN.findall(again)):
        part = "".join(tokens[done : gap.old.start])
        if not parts or (len(part) >= 3 and any(map(str.isalnum, part))):  # Less can be a coincidence.
            parts.append(part)
        done = gap.old.stop
    return [*(parts or [""]), "".join(tokens[done:])]


def _fits(parts: list[str], text: str) -> bool:
    if not text.startswith(parts[0]):
        return False
    done = len(parts[0])
    for part in parts[1:-1]:
        found = text.find(part, done)
        if found < 0:
            return False
        done = found + len(part)
    return text[done:].endswith(parts[-1])


def _varying(parts: list[str], text: str) -> str:
    return text[len(parts[0]) : len(text) - len(parts[-1])]


def _words_differ(base: str, base2: str, head: str, head2: str) -> bool:
    """Whether a word that is partly random has another length on each side, or another start or end."""
    words = (base, base2, head, head2)
    if not all(word.isalnum() and not word.isdigit() and len(word) < 100 for word in words):
        return False
    if len(base) == len(base2) != len(head) == len(head2):
        return True
    for step in (1, -1):
        stable = min(common_start(base[::step], base2[::step]), common_start(head[::step], head2[::step]))
        if stable >= 2 and base[::step][:stable] != head[::step][:stable]:
            return True
    return False


def _twins(first: Mapping[_Key, Any], second: Mapping[_Key, Any]) -> dict[_Key, _Key]:
    """For each key its spelling in the second render, which has random names in the same order."""
    others: dict[Hashable, list[_Key]] = {}
    for key in second:
        if key not in first:
            others.setdefault(_family(key), []).append(key)
    return {key: key if key in second else (others.get(_family(key)) or [key]).pop(0) for key in first}


def _random_renames(base: dict[_Key, _Key], head: dict[_Key, _Key]) -> dict[_Key, _Key]:
    """For keys that only the head has, the key of the base that differs from it in random parts alone."""
    free = [key for key in base if key not in head and (base[key] != key or key in head.values())]
    renamed = {}
    for key in head:
        if key in base:
            continue
        for old in free:
            if _family(old) == _family(key) and _alike(*map(_name, (old, base[old], key, head[key]))):
                renamed[key] = old
                free.remove(old)
                break
    return renamed


def _family(key: str | ResourceKey) -> Hashable:
    return None if isinstance(key, str) else key[:3]


def _name(key: str | ResourceKey) -> str:
    return key if isinstance(key, str) else key.name


def _all_numbers(values: Sequence[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)
