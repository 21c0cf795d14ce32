"""Our one comment on a pull request."""

from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from argoplan.github.api import Api, ApiError
from argoplan.github.event import number_at, text_at
from argoplan.github.record import Record, from_line, to_line

MAX_BYTES = 65_535


class Comment(Struct, frozen=True):
    id: int
    record: Record  # With its `shown_since` filled in.


def slug(comment_id: str) -> str:
    """One workflow's name for its marker, its folder of reports and its artifact."""
    return f"argoplan-{quote(comment_id, safe='')}" if comment_id else "argoplan"


def find_comment(api: Api, number: int, comment_id: str) -> Comment | None:
    """Anyone can post the marker, and a bot may quote it, so it must open a comment by our own login."""
    for item in api.pages(f"/issues/{number}/comments"):
        marker, line, *_ = [*text_at(item, "body").replace("\r\n", "\n").split("\n", 2), ""]
        if marker == _marker(comment_id) and text_at(item, "user.login") == api.login:
            record = from_line(line)
            since = record.shown_since or text_at(item, "updated_at")
            return Comment(number_at(item, "id"), replace(record, shown_since=since))
    return None


def hidden_part(comment_id: str, record: Record) -> str:
    """ASCII, so its length is its size."""
    return f"{_marker(comment_id)}\n{to_line(record)}\n\n"


def write_comment(api: Api, number: int, existing: Comment | None, body: str) -> str:
    """Returns its address."""
    if existing:
        try:
            return text_at(api.send("PATCH", f"/issues/comments/{existing.id}", {"body": body}), "html_url")
        except ApiError as error:
            if error.status != 404:  # Someone has just deleted it.
                raise
    return text_at(api.send("POST", f"/issues/{number}/comments", {"body": body}), "html_url")


def _marker(comment_id: str) -> str:
    return f"<!-- {slug(comment_id)} -->"
