"""JSON values: how they are read without trusting their shape, compared and hashed."""

import hashlib
import json
from typing import Any, NamedTuple

import msgspec

Manifest = dict[str, Any]


class Document(NamedTuple):
    """A value and where it was written. What a tool printed has no file or line."""

    value: Any
    file: str | None = None
    line: int | None = None


def dig(value: Any, *keys: str) -> Any:
    """The value under `keys`, or None if the way there is missing or is not made of maps."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def dig_text(value: Any, *keys: str) -> str:
    for key in keys:  # As in `dig`, but without a second call: these are the most frequent of all.
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def dig_map(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def dig_list(value: Any, *keys: str) -> list[Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, list) else []


def dig_texts(value: Any, *keys: str) -> tuple[str, ...]:
    """Each item of a list, as text."""
    return tuple(map(str, dig_list(value, *keys)))


def same(left: Any, right: Any) -> bool:
    """Equality as JSON has it: Python's own takes `true` for 1."""
    return left is right or (left == right and _same_booleans(left, right))


def _same_booleans(left: Any, right: Any) -> bool:
    if isinstance(left, dict):
        for key, item in left.items():  # A generator would double the time.
            if type(item) is not str and item is not right[key] and not _same_booleans(item, right[key]):
                return False
        return True
    if isinstance(left, list):
        return all(map(_same_booleans, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


_encode = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
_encode_quickly = msgspec.json.Encoder(order="sorted").encode


def canonical(value: Any) -> str:
    return _encode(value)


def sorted_json(value: Any) -> bytes:
    """Equal for equal values, as `canonical` is. It is much faster, but its spelling is not ours to rely on."""
    try:
        return _encode_quickly(value)
    except (UnicodeError, OverflowError, TypeError):  # Such as for half a surrogate pair.
        return _encode(value).encode()


def digest(value: Any) -> str:
    """For memos and the cache."""
    return hashlib.sha256(sorted_json(value)).hexdigest()


def texts(entries: Manifest) -> dict[str, str]:
    """As a ConfigMap holds them. What is no string is written as JSON, which is YAML too."""
    return {
        key: value if isinstance(value, str) else canonical(value)
        for key, value in entries.items()
        if value is not None
    }
