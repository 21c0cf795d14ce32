"""Turns the name of a chart, an artifact or a file into its bytes. Loaded only when the cache cannot answer."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from argoplan.errors import Broken
from argoplan.gotemplate.semver import parse_version
from argoplan.manifests.values import dig_list, dig_text
from argoplan.remote.archives import Archive
from argoplan.remote.credentials import Credentials
from argoplan.remote.download import CHART_LAYER, Download, Layer, digest_of
from argoplan.remote.http import Http
from argoplan.remote.registry import Registry, read_json
from argoplan.remote.urls import is_registry, redacted
from argoplan.remote.versions import highest
from argoplan.remote.web import ChartRepository, get_file
from argoplan.tools.once import Once

_CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_OLD_CHART_LAYER = "application/tar+gzip"
_MOST_LAYERS = 10  # Argo CD's bound.


class Network:
    def __init__(self, credentials: Credentials, environ: Mapping[str, str]) -> None:
        self._credentials = credentials
        self._http = Http(environ)
        self._repositories: Once[ChartRepository] = Once()
        self._registries: Once[Registry] = Once()

    def file(self, url: str) -> Download:
        return get_file(self._http, self._credentials, url)

    def chart_version(self, repo_url: str, name: str, wanted: str) -> tuple[str, bool]:
        """The published version that `wanted` means, and whether it took credentials to learn that."""
        described = f"the chart {name} in {redacted(repo_url)}"
        if is_registry(repo_url):
            registry = self._registry(repo_url, name)
            version = wanted if parse_version(wanted) else highest(wanted, registry.tags(), described)
            return version, registry.is_private
        repository = self._repository(repo_url)
        versions = repository.archives(name)
        return wanted if wanted in versions else highest(wanted, versions, described), repository.is_private

    def chart(self, repo_url: str, name: str, version: str) -> Download:
        """The archive of a published version."""
        if is_registry(repo_url):
            archive = _chart_layer(self._registry(repo_url, name), version.replace("+", "_"))
        else:
            repository = self._repository(repo_url)
            link = repository.archives(name)[version]
            archive = self._linked_from_index(link, version) if link.startswith("oci://") else repository.download(link)
            # A private index may hold signed links, which need no login.
            archive = Download(archive.content, archive.private or repository.is_private)
        Archive(archive.content, f"the chart {name} {version}")  # What is not valid must not get into the cache.
        return archive

    def artifact_tag(self, url: str, revision: str) -> str:
        """The tag that a range means. Argo CD looks first for a tag of that very name, which `1.x` can be."""
        registry = self._registry(url, "")
        return revision if revision in registry.tags() else highest(revision, registry.tags(), str(registry))

    def artifact(self, url: str, reference: str) -> Layer:
        registry = self._registry(url, "")
        fetched = registry.manifest(reference)
        manifest = read_json(fetched.content)
        is_chart = dig_text(manifest, "config", "mediaType") == _CHART_CONFIG
        layers = _layers(manifest, (CHART_LAYER,) if is_chart else ("tar", "tar+gzip", "tar.gzip"))
        if len(layers) != 1 or len(dig_list(manifest, "layers")) > _MOST_LAYERS:
            raise Broken(
                f"{registry} at {reference} must have one layer of files, and at most {_MOST_LAYERS} layers in all"
            )
        media_type = dig_text(layers[0], "mediaType")
        content, private = registry.blob(dig_text(layers[0], "digest"))
        return Layer(digest_of(fetched.content), media_type, content, private)

    def _linked_from_index(self, link: str, version: str) -> Download:
        """Bitnami's index, for one, sends helm on to a registry."""
        repo_url, _, last = link.rpartition("/")
        name, _, tag = last.partition(":")
        return _chart_layer(self._registry(repo_url, name), (tag or version).replace("+", "_"))

    def _repository(self, url: str) -> ChartRepository:
        return self._repositories.get(url, partial(ChartRepository, self._http, self._credentials, url))

    def _registry(self, repo_url: str, name: str) -> Registry:
        address = f"{repo_url}/{name}".rstrip("/")
        # Where `repoURL` is a bare host, a chart's name could lead to any owner's, so the base must name that too.
        is_elsewhere = "/" in name and not self._credentials.may_authenticate(name)
        named_as = address.rpartition("/")[0] if is_elsewhere else repo_url
        return self._registries.get(
            (repo_url, name), partial(Registry, self._http, self._credentials, address, named_as)
        )


def _chart_layer(registry: Registry, tag: str) -> Download:
    manifest = read_json(registry.manifest(tag).content)
    layers = _layers(manifest, (CHART_LAYER, _OLD_CHART_LAYER))
    if not layers:
        raise Broken(f"{registry}:{tag} is not a Helm chart")
    return registry.blob(dig_text(layers[-1], "digest"))


def _layers(manifest: Any, type_endings: tuple[str, ...]) -> list[Any]:
    return [layer for layer in dig_list(manifest, "layers") if dig_text(layer, "mediaType").endswith(type_endings)]
