"""Charts, artifacts and files by name: each is fetched once in a run, and kept if it is public and cannot change."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from argoplan.git.side import Checkout
from argoplan.manifests.values import canonical
from argoplan.remote.credentials import Credentials
from argoplan.remote.download import CHART_LAYER, Chart, Download, Layer
from argoplan.remote.urls import redacted
from argoplan.remote.versions import is_exact, is_range
from argoplan.tools.cache import Cache
from argoplan.tools.once import Once

if TYPE_CHECKING:
    from argoplan.remote.network import Network

__all__ = ["Chart", "Download", "Remotes"]


class Remotes:
    """Raises Broken where Argo CD fails too, and NotEvaluated for what is out of our reach. Thread-safe.

    `may_authenticate` is asked about a repository's or a file's URL, as it was given but for a final slash.
    """

    def __init__(self, cache: Cache, *, may_authenticate: Callable[[str], bool], environ: Mapping[str, str]) -> None:
        self._cache = cache
        self._environ = environ
        self._credentials = Credentials(environ, may_authenticate)
        self._networks: Once[Network] = Once()
        self._charts: Once[Chart] = Once()
        self._archives: Once[Download] = Once()
        self._checkouts: Once[Checkout] = Once()
        self._files: Once[Download] = Once()

    def chart(self, repo_url: str, name: str, version: str) -> Chart:
        """An empty version means the newest release, as it does to helm."""
        key = (repo_url.rstrip("/"), name, version or "*")
        return self._charts.get(key, partial(self._chart, *key))

    def artifact(self, url: str, revision: str) -> Checkout:
        """An `oci://` source. Its revision is the digest of its manifest."""
        url = url.rstrip("/")
        reference = self._network.artifact_tag(url, revision) if is_range(revision) else revision
        return self._checkouts.get((url, reference), partial(self._checkout, url, reference))

    def file(self, url: str) -> Download:
        """Never from the cache, since nothing says that it stays the same."""
        return self._files.get(url, lambda: self._network.file(url))

    @property
    def _network(self) -> "Network":
        from argoplan.remote.network import Network

        return self._networks.get(None, partial(Network, self._credentials, self._environ))

    def _chart(self, repo_url: str, name: str, wanted: str) -> Chart:
        if is_exact(wanted) and (kept := self._cache.get(_chart_key(repo_url, name, wanted))):
            return Chart(name, wanted, kept, private=False)
        version, is_listed_privately = self._network.chart_version(repo_url, name, wanted)
        archive = self._archives.get((repo_url, name, version), partial(self._archive, repo_url, name, version))
        private = archive.private or is_listed_privately
        if is_exact(wanted) and wanted != version and not private:  # Another spelling, such as with a `v`.
            self._cache.put(_chart_key(repo_url, name, wanted), archive.content)
        return Chart(name, version if is_range(wanted) else wanted, archive.content, private)

    def _archive(self, repo_url: str, name: str, version: str) -> Download:
        key = _chart_key(repo_url, name, version)
        if kept := self._cache.get(key):
            return Download(kept, private=False)
        archive = self._network.chart(repo_url, name, version)
        if is_exact(version) and not archive.private:
            self._cache.put(key, archive.content)
        return archive

    def _checkout(self, url: str, reference: str) -> Checkout:
        key = canonical(["artifact", url, reference])
        if kept := self._cache.get(key):
            digest, media_type, content = kept.split(b"\n", 2)
            return _unpack(Layer(digest.decode(), media_type.decode(), content, private=False), url, reference)
        layer = self._network.artifact(url, reference)
        checkout = _unpack(layer, url, reference)
        if (is_exact(reference) or ":" in reference) and not layer.private:
            media_type = layer.media_type.encode("unicode_escape")
            self._cache.put(key, b"\n".join((layer.manifest_digest.encode(), media_type, layer.content)))
        return checkout


def _chart_key(repo_url: str, name: str, version: str) -> str:
    return canonical(["chart", repo_url, name, version])


def _unpack(layer: Layer, url: str, reference: str) -> Checkout:
    from argoplan.remote.archives import Archive

    archive = Archive(layer.content, f"{redacted(url)} at {reference}", is_compressed=layer.media_type.endswith("gzip"))
    folder = archive.only_folder() if layer.media_type == CHART_LAYER else ""
    return Checkout(archive.snapshot(folder), layer.manifest_digest, layer.private)
