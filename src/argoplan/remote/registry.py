"""One repository of an OCI registry, read through the distribution API."""

import hashlib
import json
import re
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import urlencode

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.values import dig_list, dig_text
from argoplan.remote.archives import CHART_LAYER, Layer, digest_of
from argoplan.remote.credentials import VARIABLE, Credentials, Download
from argoplan.remote.http import Http, Response
from argoplan.remote.urls import DOCKER_HUB, Login, Url, basic, parse_location, parse_url, redacted
from argoplan.tools.once import Once

_OLD_CHART_LAYER = "application/tar+gzip"
_CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
_MOST_LAYERS = 10  # Argo CD's bound.
_MOST_MANIFESTS = 32  # Reached from one tag, through indexes.
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]*(/[a-z0-9][a-z0-9._-]*)*")
_TAG = re.compile(r"\w[\w.-]{0,127}", re.ASCII)
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128}")
_MANIFEST_TYPES = (
    "application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json"
)
_MOST_TAG_PAGES = 1000
# What a login may cure: some registries hide a private repository, and Docker Hub rations strangers.
_REFUSALS = (401, 403, 404, 429)
# Registries whose own token service is on another host.
_TOKEN_HOSTS = {DOCKER_HUB: "auth.docker.io", "registry.gitlab.com": "gitlab.com"}


class _Pass(NamedTuple):
    authorization: str = ""
    is_private: bool = False


class Registry:
    """It asks as a stranger first, so that what is public may be cached even when there is a login for the host.

    `address` has the repository's whole name, and `named_as` is the start of it that must be permitted a login.
    """

    def __init__(self, http: Http, credentials: Credentials, address: str, named_as: str) -> None:
        url = parse_location(address)
        if url is None or url.query or url.login or not _NAME.fullmatch(name := url.path[1:]):
            raise Broken(f"{redacted(address)!r} is not a valid name in an OCI registry")
        self._http = http
        self._credentials = credentials
        self._address = address
        self._named_as = named_as
        self._name = f"library/{name}" if url.host == DOCKER_HUB and "/" not in name else name
        self._url = url
        self._pass = _Pass()
        self._challenge = ""
        self._signing_in = threading.Lock()
        self._tags: Once[list[str]] = Once()
        self._manifests: Once[bytes] = Once()

    def __str__(self) -> str:
        return redacted(self._address)

    @property
    def is_private(self) -> bool:
        """Whether a login was needed so far."""
        return self._pass.is_private

    def tags(self) -> list[str]:
        """With `+` for `_`, which stands for it in a tag."""
        return self._tags.get(None, self._list_tags)

    def chart(self, version: str) -> Download:
        return Download(self._blob(self._chart_layer(version)), self.is_private)

    def chart_digest(self, version: str) -> str:
        return dig_text(self._chart_layer(version), "digest")

    def is_indexed(self, version: str) -> bool:
        return bool(dig_list(_read_json(self._manifest(version.replace("+", "_"))), "manifests"))

    def manifest_digest(self, reference: str) -> str:
        return digest_of(self._manifest(reference))

    def _chart_layer(self, version: str) -> Any:
        tag = version.replace("+", "_")
        charts = {
            dig_text(layers[-1], "digest"): layers[-1]
            for manifest in self._manifests_under(tag)
            if (layers := _layers(manifest, (CHART_LAYER, _OLD_CHART_LAYER)))
        }
        if not charts:
            raise Broken(f"{self}:{tag} is not a Helm chart")
        if len(charts) > 1:
            raise NotEvaluated(f"{self}:{tag} is an index of several charts, of which helm takes any one")
        return next(iter(charts.values()))

    def _manifests_under(self, tag: str) -> Iterator[Any]:
        """A tag may name an index, which lists a chart beside such things as its signature or its images."""
        references = [tag]
        for reference in references:
            manifest = _read_json(self._manifest(reference))
            yield manifest
            for entry in dig_list(manifest, "manifests"):
                if not _DIGEST.fullmatch(digest := dig_text(entry, "digest")):
                    raise Broken(f"an entry of the index {self}:{tag} has no valid digest")
                if digest not in references:
                    references.append(digest)
                if len(references) > _MOST_MANIFESTS:
                    raise Broken(f"the index {self}:{tag} leads to more than the limit of {_MOST_MANIFESTS} manifests")

    def artifact(self, reference: str) -> Layer:
        text = self._manifest(reference)
        manifest = _read_json(text)
        if dig_list(manifest, "manifests"):
            raise Broken(f"{self} at {reference} is an index, which Argo CD does not follow; name one of its manifests")
        is_chart = dig_text(manifest, "config", "mediaType") == _CHART_CONFIG
        layers = _layers(manifest, (CHART_LAYER,) if is_chart else ("tar", "tar+gzip", "tar.gzip"))
        if len(layers) != 1 or len(dig_list(manifest, "layers")) > _MOST_LAYERS:
            raise Broken(
                f"{self} at {reference} must have one layer of files, and at most {_MOST_LAYERS} layers in all"
            )
        return Layer(digest_of(text), dig_text(layers[0], "mediaType"), self._blob(layers[0]))

    def _manifest(self, reference: str) -> bytes:
        what = f"{self}{'@' if ':' in reference else ':'}{reference}"
        if not (_TAG.fullmatch(reference) or _DIGEST.fullmatch(reference)):
            raise Broken(f"{reference!r} is not a valid tag or digest of {self}")
        return self._manifests.get(reference, lambda: self._content("manifests", reference, what, _MANIFEST_TYPES))

    def _blob(self, layer: Any) -> bytes:
        if not _DIGEST.fullmatch(digest := dig_text(layer, "digest")):
            raise Broken(f"a layer of {self} has no valid digest")
        return self._content("blobs", digest, f"the layer {digest} of {self}", "*/*")

    def _content(self, kind: str, reference: str, what: str, accept: str) -> bytes:
        content = self._get(self._api(f"{kind}/{reference}"), what, accept).body
        algorithm, _, wanted = reference.partition(":")
        if wanted and hashlib.new(algorithm, content).hexdigest() != wanted:
            raise Broken(f"{what} does not match its digest")
        return content

    def _list_tags(self) -> list[str]:
        tags: list[str] = []
        page = self._api("tags/list")
        for _ in range(_MOST_TAG_PAGES):
            response = self._get(page, str(self), "application/json")
            tags += [
                tag.replace("_", "+") for tag in dig_list(_read_json(response.body), "tags") if isinstance(tag, str)
            ]
            link = re.match(r"\s*<([^>]*)>", response.headers.get("Link", ""))
            if link is None:
                return tags
            following = page.follow(link[1])
            if following is None:
                break
            page = self._url._replace(path=following.path, query=following.query)  # The pass is for this host only.
        raise NotEvaluated(f"cannot read the list of tags of {self} to its end")

    def _api(self, path: str) -> Url:
        return self._url._replace(path=f"/v2/{self._name}/{path}")

    def _get(self, url: Url, what: str, accept: str) -> Response:
        used = self._pass
        response = self._http.get(url, authorization=used.authorization, accept=accept)
        for as_stranger in (True, False):  # Also when a token has expired.
            if response.status == 401 and response.url.origin == url.origin:
                self._challenge = response.headers.get("WWW-Authenticate", "")
            if response.status in _REFUSALS and (better := self._sign_in(used, response.status, as_stranger)):
                used = better
                response = self._http.get(url, authorization=used.authorization, accept=accept)
        if response.status != 200:
            raise self._credentials.refusal(response.status, what, self._named_as, had_login=used.is_private)
        return response

    def _sign_in(self, refused: _Pass, status: int, as_stranger: bool) -> _Pass | None:
        """A pass that is worth trying after this one."""
        with self._signing_in:
            if self._pass is not refused and (as_stranger or self._pass.is_private):
                return self._pass  # Another thread has just got it.
            if as_stranger and (status != 401 or refused.is_private):
                return None
            login = None if as_stranger else self._credentials.for_url(self._address, named_as=self._named_as)
            if not as_stranger and (login is None or (refused.is_private and status != 401)):
                return None
            authorization = self._token(login) if self._challenge.lower().startswith("bearer") else basic(login)
            if authorization:
                self._pass = _Pass(authorization, is_private=login is not None)
                return self._pass
            return None

    def _token(self, login: Login | None) -> str:
        pairs = re.findall(r'(\w+)=(?:"([^"]*)"|([^,\s]*))', self._challenge)
        fields = {name.lower(): quoted or bare for name, quoted, bare in pairs}
        realm = parse_url(fields.get("realm", ""))
        if realm is None:
            raise NotEvaluated(f"{self._url.host} names no valid token service")
        if login and not self._may_send(login, realm):
            raise NotEvaluated(
                f"{self._url.host} wants its credentials sent to {realm.origin}. "
                f"To allow that, list the same login for {realm.origin} too",
                setting=VARIABLE,
            )
        query = urlencode({"service": fields.get("service", ""), "scope": f"repository:{self._name}:pull"})
        response = self._http.get(
            realm._replace(query=f"{realm.query}&{query}" if realm.query else f"?{query}"), authorization=basic(login)
        )
        if login and response.status != 200:
            raise self._credentials.refusal(response.status, str(self), self._named_as, had_login=True)
        answer = _read_json(response.body)
        token = dig_text(answer, "token") or dig_text(answer, "access_token")
        return f"Bearer {token}" if re.fullmatch(r"[!-~]+", token) else ""

    def _may_send(self, login: Login, realm: Url) -> bool:
        is_own = realm.origin == self._url.origin or (realm.scheme, realm.host) == (
            "https",
            _TOKEN_HOSTS.get(self._url.host),
        )
        return is_own or self._credentials.listed_for(realm) == login


def _read_json(body: bytes) -> Any:
    """None for what is not JSON."""
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _layers(manifest: Any, type_endings: tuple[str, ...]) -> list[Any]:
    return [layer for layer in dig_list(manifest, "layers") if dig_text(layer, "mediaType").endswith(type_endings)]
