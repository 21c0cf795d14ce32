"""A snapshot of files that are not in git, such as an unpacked chart."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from argoplan.git.snapshot import Entry, Mode, Snapshot


class _Contents(NamedTuple):
    by_id: Mapping[str, bytes]

    def read(self, ids: Sequence[str]) -> list[bytes | None]:
        return [self.by_id[content_id] for content_id in ids]

    def submodule(self, snapshot: Snapshot, path: str) -> Snapshot:
        raise KeyError(path)


def snapshot_of(files: Mapping[str, bytes], modes: Mapping[str, Mode] | None = None) -> Snapshot:
    """`files` has normal relative paths, none below another; a link's content is its target."""
    entries: dict[str, Entry] = {}
    contents: dict[str, bytes] = {}
    folders = {"": hashlib.sha256()}
    for path, content in sorted(files.items()):
        entry = entries[path] = Entry((modes or {}).get(path, Mode.FILE), hashlib.sha256(content).hexdigest())
        contents[entry.id] = content
        folder = path
        while folder:
            folder = os.path.dirname(folder)
            line = f"{path[len(folder) :].lstrip('/')}\0{entry.mode.value}{entry.id}"
            folders.setdefault(folder, hashlib.sha256()).update(os.fsencode(line))
    entries |= {folder: Entry(Mode.FOLDER, hashed.hexdigest()) for folder, hashed in folders.items()}
    return Snapshot(entries, _Contents(contents))
