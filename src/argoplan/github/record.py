"""The hidden part of our comment: which run wrote it, and which blocks it showed and a label covers.

It is trusted only because the comment is ours, and only a token with write access can edit that.
"""

import base64
import hashlib
import json
from collections.abc import Collection

from msgspec import Struct

MAX_DIGESTS = 1500  # Two such lists take half of a comment. Past it, one hash stands for exactly that set.
_HASH_BYTES = 8
_OPEN, _CLOSE = "<!-- ", " -->"

Hashes = frozenset[bytes]
Run = tuple[int, int]  # Its id and attempt, which both grow with time.


class Record(Struct, frozen=True):
    run: Run = (0, 0)
    shown: Hashes = frozenset()
    shown_since: str = ""  # When `shown` last gained a block, by GitHub's clock. Empty: with this very edit.
    label_event: int = 0  # The latest labelling that a run has seen,
    covered: Hashes = frozenset()  # and what was shown when it happened.


def hashes_of(digests: Collection[str]) -> Hashes:
    if len(digests) > MAX_DIGESTS:
        return frozenset({_hash_of_all(digests)})
    return frozenset(map(_hash, digests))


def among(digests: Collection[str], hashes: Hashes) -> frozenset[str]:
    if _hash_of_all(digests) in hashes:
        return frozenset(digests)
    return frozenset(digest for digest in digests if _hash(digest) in hashes)


def to_line(record: Record) -> str:
    fields = {
        "run": record.run,
        "shown": _pack(record.shown),
        "since": record.shown_since,
        "label": record.label_event,
        "covered": _pack(record.covered),
    }
    return f"{_OPEN}{json.dumps(fields, separators=(',', ':'))}{_CLOSE}"


def from_line(line: str) -> Record:
    """A line that cannot be read covers nothing."""
    try:
        fields = json.loads(line.removeprefix(_OPEN).removesuffix(_CLOSE))
        run_id, attempt = map(int, fields["run"])
        shown, covered = _unpack(fields["shown"]), _unpack(fields["covered"])
        return Record((run_id, attempt), shown, str(fields["since"]), int(fields["label"]), covered)
    except (ValueError, TypeError, KeyError):
        return Record()


def _hash(digest: str) -> bytes:
    return hashlib.sha256(digest.encode()).digest()[:_HASH_BYTES]


def _hash_of_all(digests: Collection[str]) -> bytes:
    return _hash(json.dumps(sorted(digests)))


def _pack(hashes: Hashes) -> str:
    return base64.b64encode(b"".join(sorted(hashes))).decode()


def _unpack(text: str) -> Hashes:
    data = base64.b64decode(text, validate=True)
    return frozenset(data[start : start + _HASH_BYTES] for start in range(0, len(data), _HASH_BYTES))
