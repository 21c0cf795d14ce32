"""What comes back from a server."""

import hashlib
import posixpath
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from argoplan.git.snapshot import Snapshot

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"


class Download(NamedTuple):
    content: bytes
    private: bool  # Credentials were sent, so nothing made from it may be kept in the cache.


class Layer(NamedTuple):
    """The files of an OCI artifact, still packed."""

    manifest_digest: str
    media_type: str
    content: bytes
    private: bool


@dataclass(frozen=True)
class Chart:
    name: str
    version: str  # As in ARGOCD_APP_REVISION: a range is resolved, and a version stays as it was written, even `1.2`.
    archive: bytes = field(repr=False)
    private: bool

    @cached_property
    def digest(self) -> str:
        return digest_of(self.archive)

    @cached_property
    def snapshot(self) -> Snapshot:
        """Its root is the chart's folder, which Argo CD expects to have the chart's name. Raises Broken."""
        from argoplan.remote.archives import Archive

        folder = posixpath.basename(self.name)
        return Archive(self.archive, f"the chart {self.name} {self.version}").snapshot(folder)


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
