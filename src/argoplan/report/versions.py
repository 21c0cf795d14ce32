"""The table of the charts, images and revisions that move."""

from collections.abc import Sequence

from argoplan.model.changes import AppChange
from argoplan.report.document import OPEN_ROWS, Part, Section, Table, Words, code, prose
from argoplan.report.grouping import Block


def version_parts(apps: Sequence[AppChange]) -> list[Part]:
    """A lone image bump is plain from its diff."""
    users: dict[tuple[str, str, str, str], list[str]] = {}
    for app in apps:
        for move in app.versions:
            users.setdefault((move.kind, move.name, move.old, move.new), []).append(app.title)
    if not users or (len(users) == len(apps) == 1 and next(iter(users))[0] == "image"):
        return []
    rows: list[list[Words]] = [
        [
            [prose(kind), " ", code(name)],
            [code(old)],
            [code(new)],
            [code(names[0])] if len(names) == 1 else [f"{len(names):,}"],
        ]
        for (kind, name, old, new), names in sorted(users.items())
    ]
    table = Table([["Version of"], ["From"], ["To"], ["Apps"]], rows)
    summary = [f"{len(rows):,} versions change"] if len(rows) > OPEN_ROWS else []
    return [Section([table], summary, name="versions")]


def is_in_version_table(block: Block, apps: Sequence[AppChange]) -> bool:
    moves = [move for move in apps[block.spots[0].app].versions if move.kind == "image"]
    edits = {f"-image: {move.name}:{move.old}\n+image: {move.name}:{move.new}" for move in moves}
    return bool(block.hunks) and not block.note and all(hunk.partition("\n")[2] in edits for hunk in block.hunks)
