"""Unpacks a tar archive into memory as Argo CD would onto disk: within limits, and with nothing outside its root."""

import hashlib
import io
import posixpath
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, TYPE_CHECKING, NamedTuple, cast

from argoplan import limits
from argoplan.errors import Broken
from argoplan.git.side import Checkout
from argoplan.git.snapshot import Mode, Snapshot, snapshot_of

if TYPE_CHECKING:
    from tarfile import TarFile

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"


@dataclass(frozen=True)
class Chart:
    name: str
    version: str  # As in ARGOCD_APP_REVISION: a range is resolved, and a version stays as it was written, even `1.2`.
    archive: bytes = field(repr=False)
    private: bool
    is_indexed: bool = False  # Its tag names an OCI index, and not its own manifest.

    @cached_property
    def digest(self) -> str:
        return digest_of(self.archive)

    @cached_property
    def snapshot(self) -> Snapshot:
        """Its root is the chart's folder, which Argo CD expects to have the chart's name. Raises Broken."""
        folder = posixpath.basename(self.name)
        return Archive(self.archive, f"the chart {self.name} {self.version}").snapshot(folder)


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class Layer(NamedTuple):
    """The files of an OCI artifact, still packed."""

    manifest_digest: str
    media_type: str
    content: bytes

    def unpack(self, name: str, *, private: bool) -> Checkout:
        archive = Archive(self.content, name, is_compressed=self.media_type.endswith("gzip"))
        folder = archive.only_folder() if self.media_type == CHART_LAYER else ""
        return Checkout(archive.snapshot(folder), self.manifest_digest, private)


class Archive:
    """`name` says in messages what it is. Raises Broken."""

    def __init__(self, data: bytes, name: str, *, is_compressed: bool = True) -> None:
        import gzip
        import tarfile

        self._name = name
        self._files: dict[str, bytes] = {}
        self._links: set[str] = set()
        stream = gzip.GzipFile(fileobj=io.BytesIO(data)) if is_compressed else io.BytesIO(data)
        bounded = _Bounded(stream, name)
        try:
            with tarfile.open(fileobj=cast(IO[bytes], bounded), mode="r|") as tar:
                self._read(tar)
            while bounded.read(limits.MIB):  # gzip's checksum is at the very end.
                pass
        except (tarfile.TarError, OSError, EOFError, zlib.error, ValueError, RecursionError) as error:
            raise Broken(f"{name} is not a valid {'gzipped ' * is_compressed}tar archive") from error
        self._check_folders()

    def only_folder(self) -> str:
        tops = {path.partition("/")[0] for path in self._files}
        if len(tops) != 1 or tops & self._files.keys():
            raise Broken(f"{self._name} does not hold exactly one folder")
        return tops.pop()

    def snapshot(self, folder: str = "") -> Snapshot:
        prefix = folder and f"{folder}/"
        files = {path.removeprefix(prefix): data for path, data in self._files.items() if path.startswith(prefix)}
        if folder and not files:
            raise Broken(f"{self._name} has no folder named {folder}")
        snapshot = snapshot_of(files, {path: Mode.SYMLINK for path in files if prefix + path in self._links})
        for link in snapshot.symlinks():
            try:
                snapshot.resolve(link)
            except Broken:
                raise Broken(f"the link {link} in {self._name} loops or leads outside it") from None
        return snapshot

    def _read(self, tar: "TarFile") -> None:
        size = 0
        for count, member in enumerate(tar, 1):
            size += member.size  # A sparse file takes more room than it has in the stream.
            _check_size(size, self._name)
            if count > limits.ARCHIVE_FILES:
                raise Broken(f"{self._name} holds more than the limit of {limits.ARCHIVE_FILES:,} files")
            path = posixpath.normpath(member.name.lstrip("/"))
            if path.partition("/")[0] == "..":
                raise Broken(f"the path {path[:200]!r} in {self._name} leads outside it")
            if max(len(path), len(member.linkname)) > (most := limits.ARCHIVE_PATH_CHARACTERS):
                raise Broken(f"{self._name} holds a path that is longer than the limit of {most:,} characters")
            if "\0" in path + member.linkname:
                raise Broken(f"{self._name} holds a path that no file system takes")
            if member.size > limits.FILE_BYTES:
                raise Broken(
                    f"{path} in {self._name} is larger than the limit of {limits.FILE_BYTES // limits.MIB} MiB"
                )
            # Argo CD passes over hard links and devices, and keeps no file modes.
            if member.issym():
                self._files[path] = member.linkname.encode(errors="surrogateescape")
                self._links.add(path)
            elif member.isreg() and (content := tar.extractfile(member)):
                self._files[path] = content.read()
                self._links.discard(path)

    def _check_folders(self) -> None:
        folders = {"."}
        for path in self._files:
            while (path := posixpath.dirname(path)) and path not in folders:
                folders.add(path)
            if len(folders) > limits.ARCHIVE_FILES:
                raise Broken(f"{self._name} holds more than the limit of {limits.ARCHIVE_FILES:,} folders")
        if both := folders & self._files.keys():
            raise Broken(f"{min(both)} in {self._name} is both a file and a folder")


class _Bounded:
    """Counts the stream itself, since tarfile reads long names and extended headers of any size on its own."""

    def __init__(self, stream: io.BufferedIOBase, name: str) -> None:
        self._stream = stream
        self._name = name

    def read(self, size: int) -> bytes:
        _check_size(self._stream.tell(), self._name)
        return self._stream.read(size)


def _check_size(size: int, name: str) -> None:
    if size > limits.ARCHIVE_BYTES:
        raise Broken(f"{name} unpacks to more than the limit of {limits.ARCHIVE_BYTES // limits.MIB} MiB")
