"""Charts, artifacts and files by name: each is fetched once in a run, and kept by its digest if it is public.

A version can be published again, so every run asks the index or the registry for the digest. The modules that speak
HTTP are imported only then, since they are slow to load.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from argoplan.errors import Broken
from argoplan.git.side import Checkout
from argoplan.gotemplate.semver import parse_constraint, parse_version
from argoplan.manifests.values import canonical
from argoplan.remote.archives import Archive, Chart, Layer, digest_of
from argoplan.remote.credentials import Credentials, Download
from argoplan.remote.urls import is_registry, redacted
from argoplan.tools.cache import Cache
from argoplan.tools.once import Once

if TYPE_CHECKING:
    from argoplan.remote.http import Http
    from argoplan.remote.registry import Registry
    from argoplan.remote.repository import ChartRepository

__all__ = ["Chart", "Download", "Remotes"]


class Remotes:
    """Raises Broken where Argo CD fails too, and NotEvaluated for what is out of our reach. Thread-safe.

    `may_authenticate` is asked about a repository's or a file's URL, as it was given but for a final slash.
    """

    def __init__(self, cache: Cache, *, may_authenticate: Callable[[str], bool], environ: Mapping[str, str]) -> None:
        self._cache = cache
        self._environ = environ
        self._credentials = Credentials(environ, may_authenticate)
        self._clients: Once[Http] = Once()
        self._repositories: Once[ChartRepository] = Once()
        self._registries: Once[Registry] = Once()
        self._charts: Once[Chart] = Once()
        self._archives: Once[Download] = Once()
        self._checkouts: Once[Checkout] = Once()
        self._files: Once[Download] = Once()

    def chart(self, repo_url: str, name: str, version: str) -> Chart:
        """An empty version means the newest release, as it does to helm."""
        key = (repo_url if "?" in repo_url else repo_url.rstrip("/"), name, version or "*")
        return self._charts.get(key, partial(self._chart, *key))

    def artifact(self, url: str, revision: str) -> Checkout:
        """An `oci://` source. Its revision is the digest of its manifest."""
        url = url.rstrip("/")
        # Argo CD looks first for a tag of that very name, which `1.x` can be.
        if _is_range(revision) and revision not in (registry := self._registry(url)).tags():
            revision = _highest(revision, registry.tags(), str(registry))
        return self._checkouts.get((url, revision), partial(self._checkout, url, revision))

    def file(self, url: str) -> Download:
        """Never from the cache, since nothing says that it stays the same."""
        from argoplan.remote.repository import get_file

        return self._files.get(url, partial(get_file, self._http, self._credentials, url))

    def _chart(self, repo_url: str, name: str, wanted: str) -> Chart:
        version, is_listed_privately = self._chart_version(repo_url, name, wanted)
        archive = self._archives.get((repo_url, name, version), partial(self._archive, repo_url, name, version))
        private = archive.private or is_listed_privately
        is_indexed = is_registry(repo_url) and self._registry(repo_url, name).is_indexed(version)
        return Chart(name, version if _is_range(wanted) else wanted, archive.content, private, is_indexed)

    def _chart_version(self, repo_url: str, name: str, wanted: str) -> tuple[str, bool]:
        """The published version that `wanted` means, and whether it took credentials to learn that."""
        described = f"the chart {name} in {redacted(repo_url)}"
        if is_registry(repo_url):
            registry = self._registry(repo_url, name)
            version = wanted if parse_version(wanted) else _highest(wanted, registry.tags(), described)
            return version, registry.is_private
        repository = self._repository(repo_url)
        versions = repository.archives(name)
        return wanted if wanted in versions else _highest(wanted, versions, described), repository.is_private

    def _archive(self, repo_url: str, name: str, version: str) -> Download:
        digest = self._digest(repo_url, name, version)
        key = canonical(["chart", repo_url, name, version, digest])
        if digest and (kept := self._cache.get(key)):
            return Download(kept, private=False)
        archive = self._download(repo_url, name, version)
        Archive(archive.content, f"the chart {name} {version}")  # What is not valid must not get into the cache.
        # A mirror may serve the old archive for a while after the index has changed.
        if not archive.private and digest == digest_of(archive.content):
            self._cache.put(key, archive.content)
        return archive

    def _digest(self, repo_url: str, name: str, version: str) -> str:
        """Of the archive that is published now. Empty if the index does not say."""
        if is_registry(repo_url):
            return self._registry(repo_url, name).chart_digest(version)
        listed = self._repository(repo_url).archives(name)[version].digest
        return listed and f"sha256:{listed}"

    def _download(self, repo_url: str, name: str, version: str) -> Download:
        if is_registry(repo_url):
            return self._registry(repo_url, name).chart(version)
        repository = self._repository(repo_url)
        link = repository.archives(name)[version].link
        if link.startswith("oci://"):  # Bitnami's index, for one, sends helm on to a registry.
            folder, _, last = link.rpartition("/")
            name, _, tag = last.partition(":")
            archive = self._registry(folder, name).chart(tag or version)
        else:
            archive = repository.download(link)
        # A private index may hold signed links, which need no login.
        return Download(archive.content, archive.private or repository.is_private)

    def _checkout(self, url: str, reference: str) -> Checkout:
        pinned = reference if ":" in reference else self._registry(url).manifest_digest(reference)
        key, name = canonical(["artifact", url, pinned]), f"{redacted(url)} at {reference}"
        if kept := self._cache.get(key):
            digest, media_type, content = kept.split(b"\n", 2)
            return Layer(digest.decode(), media_type.decode(), content).unpack(name, private=False)
        registry = self._registry(url)
        layer = registry.artifact(reference)
        checkout = layer.unpack(name, private=registry.is_private)
        if not registry.is_private:
            media_type = layer.media_type.encode("unicode_escape")
            self._cache.put(key, b"\n".join((layer.manifest_digest.encode(), media_type, layer.content)))
        return checkout

    @property
    def _http(self) -> "Http":
        from argoplan.remote.http import Http

        return self._clients.get(None, partial(Http, self._environ))

    def _repository(self, url: str) -> "ChartRepository":
        from argoplan.remote.repository import ChartRepository

        return self._repositories.get(url, partial(ChartRepository, self._http, self._credentials, url))

    def _registry(self, repo_url: str, name: str = "") -> "Registry":
        from argoplan.remote.registry import Registry

        address = f"{repo_url}/{name}".rstrip("/")
        # Where `repoURL` is a bare host, a chart's name could lead to any owner's, so the base must name that too.
        is_elsewhere = "/" in name and not self._credentials.may_authenticate(name)
        named_as = address.rpartition("/")[0] if is_elsewhere else repo_url
        return self._registries.get(
            (repo_url, name), partial(Registry, self._http, self._credentials, address, named_as)
        )


def _is_range(revision: str) -> bool:
    return parse_version(revision) is None and parse_constraint(revision) is not None


def _highest(constraint: str, versions: Iterable[str], of: str) -> str:
    """The first of the highest versions that the constraint allows, as it is spelled in `versions`."""
    allowed = parse_constraint(constraint)
    if allowed is None:
        raise Broken(f"{constraint!r} is neither a version nor a range of versions of {of}")
    known = [version for text in versions if (version := parse_version(text))]
    matching = [version for version in known if allowed.allows(version)]
    if not matching:
        raise Broken(f"{of} has no version {constraint}")
    return max(matching).original
