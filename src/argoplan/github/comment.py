"""Our one comment on a pull request, and its hidden record: which run wrote it, what it showed, what a label covers.

The record is trusted only because the comment is ours, and only a token with write access can edit that.
"""

import hashlib
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from argoplan.github.api import Api, ApiError
from argoplan.github.event import number_at, text_at

MAX_BYTES = 65_535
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


class _Stored(Struct, frozen=True):
    """A Record as JSON, where bytes are base 64. Comments of earlier releases have these names."""

    run: Run
    shown: bytes
    since: str
    label: int
    covered: bytes


class Comment(Struct, frozen=True):
    id: int
    record: Record  # With its `shown_since` filled in.


def slug(comment_id: str) -> str:
    """One workflow's name for its marker, its folder of reports and its artifact."""
    return f"argoplan-{quote(comment_id, safe='')}" if comment_id else "argoplan"


def find_comments(api: Api, number: int, comment_id: str) -> list[Comment]:
    """Oldest first. Two runs at once can each make one: the oldest is the one that every run edits and keeps.

    Anyone can post the marker, and a bot may quote it, so it must open a comment by our own login.
    """
    found = []
    for item in api.pages(f"/issues/{number}/comments"):
        marker, line, *_ = [*text_at(item, "body").replace("\r\n", "\n").split("\n", 2), ""]
        if marker == _marker(comment_id) and text_at(item, "user.login") == api.login:
            record = _from_line(line)
            since = record.shown_since or text_at(item, "updated_at")
            found.append(Comment(number_at(item, "id"), replace(record, shown_since=since)))
    return sorted(found, key=lambda comment: comment.id)


def record_of(comments: Sequence[Comment]) -> Record:
    """That of the oldest, with the latest approval that any of them holds."""
    record = comments[0].record if comments else Record()
    for other in (comment.record for comment in comments[1:]):
        if other.covered and (other.label_event, len(other.covered)) > (record.label_event, len(record.covered)):
            record = replace(record, label_event=other.label_event, covered=other.covered)
    return record


def hidden_part(comment_id: str, record: Record) -> str:
    """ASCII, so its length is its size."""
    stored = _Stored(record.run, _pack(record.shown), record.shown_since, record.label_event, _pack(record.covered))
    return f"{_marker(comment_id)}\n{_OPEN}{msgspec.json.encode(stored).decode()}{_CLOSE}\n\n"


def write_comment(api: Api, number: int, existing: Comment | None, body: str) -> tuple[int, str]:
    """Returns its id and its address."""
    reply = None
    if existing:
        try:
            reply = api.send("PATCH", f"/issues/comments/{existing.id}", {"body": body})
        except ApiError as error:
            if error.status != 404:  # Someone has just deleted it.
                raise
    reply = reply or api.send("POST", f"/issues/{number}/comments", {"body": body})
    return number_at(reply, "id"), text_at(reply, "html_url")


def delete_comment(api: Api, comment: Comment) -> None:
    with suppress(ApiError):  # Another run may have been first. If not, the next one tries again.
        api.patiently(lambda: api.send("DELETE", f"/issues/comments/{comment.id}"))


def _marker(comment_id: str) -> str:
    return f"<!-- {slug(comment_id)} -->"


def hashes_of(digests: Collection[str]) -> Hashes:
    if len(digests) > MAX_DIGESTS:
        return frozenset({_hash_of_all(digests)})
    return frozenset(map(_hash, digests))


def among(digests: Collection[str], hashes: Hashes) -> frozenset[str]:
    if _hash_of_all(digests) in hashes:
        return frozenset(digests)
    return frozenset(digest for digest in digests if _hash(digest) in hashes)


def _from_line(line: str) -> Record:
    """A line that cannot be read covers nothing."""
    try:
        stored = msgspec.json.decode(line.removeprefix(_OPEN).removesuffix(_CLOSE), type=_Stored)
    except (msgspec.DecodeError, ValueError):
        return Record()
    return Record(stored.run, _unpack(stored.shown), stored.since, stored.label, _unpack(stored.covered))


def _hash(digest: str) -> bytes:
    return hashlib.sha256(digest.encode()).digest()[:_HASH_BYTES]


def _hash_of_all(digests: Collection[str]) -> bytes:
    return _hash(json.dumps(sorted(digests)))


def _pack(hashes: Hashes) -> bytes:
    return b"".join(sorted(hashes))


def _unpack(data: bytes) -> Hashes:
    return frozenset(data[start : start + _HASH_BYTES] for start in range(0, len(data), _HASH_BYTES))
