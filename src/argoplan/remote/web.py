"""Plain downloads: a chart repository's index and archives, and single files."""

from collections.abc import Mapping
from functools import partial

from argoplan.errors import Broken, NotEvaluated
from argoplan.remote.credentials import Credentials
from argoplan.remote.download import Download
from argoplan.remote.http import Http, Response
from argoplan.remote.index import Index
from argoplan.remote.urls import Login, Url, basic, parse_url, redacted
from argoplan.tools.once import Once


def get_file(http: Http, credentials: Credentials, address: str) -> Download:
    url = _parse(address)
    login = url.login or credentials.for_url(address)
    return _download(http.get(url, authorization=basic(login), is_text=True), url, login, credentials, address)


class ChartRepository:
    def __init__(self, http: Http, credentials: Credentials, address: str) -> None:
        self._http = http
        self._credentials = credentials
        self._address = address
        url = _parse(address)
        self._url = url._replace(path=url.path.rstrip("/") + "/index.yaml")
        # Sent unasked, as helm does: some servers show a stranger a shorter index instead of refusing.
        self._login = url.login or credentials.for_url(address)
        self._index: Once[Index] = Once()
        self._archives: Once[Mapping[str, str]] = Once()

    def archives(self, chart: str) -> Mapping[str, str]:
        """The link to the archive of each version."""
        return self._archives.get(chart, partial(self._list, chart))

    def download(self, link: str) -> Download:
        url = self._url.follow(link) if link else None
        if url is None:
            raise Broken(f"{self._url} gives no http or https URL for this chart's archive")
        if url.origin == self._url.origin:
            login, address = self._login, self._address
        else:
            login, address = self._credentials.for_url(url.target), url.target
        login = url.login or login
        return _download(self._http.get(url, authorization=basic(login)), url, login, self._credentials, address)

    @property
    def is_private(self) -> bool:
        return self._login is not None or bool(self._url.query)

    def _list(self, chart: str) -> Mapping[str, str]:
        archives = self._index.get(None, self._get_index).archives(chart)
        if not archives:
            raise Broken(f"{self._url} lists no chart named {chart}")
        return archives

    def _get_index(self) -> Index:
        response = self._http.get(self._url, authorization=basic(self._login), is_text=True)
        if self._login is None and (response.status == 404 or _is_sign_in_page(response)):
            # GitHub and GitLab answer so for a repository that is private.
            advice = self._credentials.advice(self._address, had_login=False)
            raise NotEvaluated(f"no chart repository was found at {self._url}. {advice}")
        return Index(
            _download(response, self._url, self._login, self._credentials, self._address).content, str(self._url)
        )


def _is_sign_in_page(response: Response) -> bool:
    return response.body[:200].lstrip().lower().startswith((b"<!doctype html", b"<html"))


def _parse(address: str) -> Url:
    if url := parse_url(address):
        return url
    if "://" in address and not address.lower().startswith(("http://", "https://")):
        raise NotEvaluated(f"cannot fetch {redacted(address)}: only http, https and OCI are supported")
    raise Broken(f"{redacted(address)!r} is not a valid URL")


def _download(response: Response, url: Url, login: Login | None, credentials: Credentials, address: str) -> Download:
    if response.status != 200:
        raise credentials.refusal(response.status, str(url), address, had_login=login is not None)
    return Download(response.body, private=login is not None or bool(url.query))  # A query may hold a token.
