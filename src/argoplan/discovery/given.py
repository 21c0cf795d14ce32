"""Reads what the user wrote after --root."""

import posixpath
from collections.abc import Sequence

from msgspec import Struct

from argoplan.discovery.charts import CHART_FILE
from argoplan.discovery.kustomizations import kustomization_file
from argoplan.discovery.paths import join
from argoplan.discovery.roots import Root, RootKind
from argoplan.errors import Broken, ConfigError
from argoplan.git.snapshot import Snapshot


class Given(Struct, frozen=True):
    location: str
    values: tuple[str, ...] = ()

    @property
    def group(self) -> str:
        return Root(RootKind.CHART, self.location, self.values).path

    def on(self, snapshot: Snapshot, *, is_head: bool) -> Root | str | None:
        """One root, a folder to search, or None if it is absent on this side."""
        location = _resolved(snapshot, self.location)
        if not snapshot.entry(location):
            return None
        if self.values:
            # A file that the change adds makes a new root; one of several that it deletes is a fault.
            present = [snapshot.entry(join(location, name)) is not None for name in self.values]
            exists = any(present) if is_head else all(present)
            return Root(RootKind.CHART, location, self.values, self.group) if exists else None
        if not snapshot.is_folder(location):
            return Root(RootKind.FILE, location, group=self.group)
        if kustomization_file(snapshot, location):
            return Root(RootKind.KUSTOMIZATION, location, group=self.group)
        if snapshot.entry(join(location, CHART_FILE)):
            return Root(RootKind.CHART, location, group=self.group)
        return location


def parse_given(text: str, snapshots: Sequence[Snapshot]) -> Given:
    """Raises ConfigError for what is outside the repository, or on no side."""

    def exists(path: str) -> bool:
        return any(snapshot.entry(_resolved(snapshot, path)) for snapshot in snapshots)

    written, names = text, ""
    if ":" in text and not exists(_inside(text, "", text)):
        written, _, names = text.partition(":")
    location = _inside(text, "", written)
    folder, _, name = location.rpartition("/")
    if name == CHART_FILE or any(kustomization_file(snapshot, folder) == location for snapshot in snapshots):
        location = folder
    if not exists(location):
        raise ConfigError(f"the root {text} does not exist{_advice(location, snapshots[-1])}")
    values = tuple(posixpath.normpath(name.strip()) for name in names.split(",") if name.strip())
    if values and not exists(join(location, CHART_FILE)):
        raise ConfigError(f"the root {text} names values files, but {written} has no {CHART_FILE}")
    for name in values:
        if not exists(path := _inside(text, location, name)):
            raise ConfigError(f"the root {text} names {path}, which does not exist: values count from the chart")
    return Given(location, values)


def _inside(text: str, folder: str, relative: str) -> str:
    path = join(folder, relative)
    if path.partition("/")[0] == ".." or path.startswith("/"):
        raise ConfigError(f"the root {text} is outside the repository: write a path from the top of the repository")
    return path


def _resolved(snapshot: Snapshot, path: str) -> str:
    try:
        return snapshot.resolve(path).path
    except Broken as error:
        raise ConfigError(f"the root {path} cannot be read: {error.message}") from error


def _advice(location: str, snapshot: Snapshot) -> str:
    from difflib import get_close_matches

    known = [*snapshot.folders, *snapshot.files()]
    close = [path for path in known if path.endswith(f"/{location}")] or get_close_matches(location, known, 1, 0.8)
    return f"; did you mean {close[0]}?" if close else ": write a path from the top of the repository, or leave it out"
