"""Plain downloads: a chart repository's index and archives, and single files."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from argoplan.errors import Broken, NotEvaluated
from argoplan.manifests.load import load_first
from argoplan.manifests.values import dig, dig_list, dig_map, dig_text
from argoplan.remote.credentials import Credentials, Download
from argoplan.remote.http import Http, Response
from argoplan.remote.urls import Login, Url, basic, parse_url, redacted
from argoplan.tools.once import Once

_FIRST_ENTRY = re.compile(rb"^entries: *\r?\n(?: *(?:#.*)?\r?\n)*+( +)[^ ]", re.MULTILINE)
_ARCHIVE_TYPES = "application/gzip,application/octet-stream"  # As helm asks; some servers send JSON otherwise.


def get_file(http: Http, credentials: Credentials, address: str) -> Download:
    url = _parse(address)
    login = url.login or credentials.for_url(address)
    return _download(http.get(url, authorization=basic(login), is_text=True), url, login, credentials, address)


class Listed(NamedTuple):
    link: str
    digest: str = ""  # The archive's SHA-256, if the index gives it.


class Index:
    """An index.yaml can be tens of megabytes, so only the wanted chart's entries are parsed."""

    def __init__(self, text: bytes, name: str) -> None:
        self._text = text
        self._name = name

    def archives(self, chart: str) -> dict[str, Listed]:
        """Each version's archive, in the index's order; empty for a chart that is not listed."""
        links: dict[str, Listed] = {}
        for entry in dig_list(self._entries_with(chart), chart):
            version, urls = dig(entry, "version"), dig_list(entry, "urls")
            if isinstance(version, str | int | float):
                link = urls[0] if urls and isinstance(urls[0], str) else ""
                links.setdefault(str(version), Listed(link, dig_text(entry, "digest").removeprefix("sha256:")))
        return links

    def _entries_with(self, chart: str) -> Any:
        first = _FIRST_ENTRY.search(self._text)
        if first is None:
            return self._all_entries
        indent, name = first[1], re.escape(chart.encode(errors="replace"))
        key = re.compile(rb"\n%s(?:%s|\"%s\"|'%s') *:(?=\s)" % (indent, name, name, name))
        start = key.search(self._text, first.start())
        if start is None:
            return {}
        # The next line that is indented no deeper, and is neither an item of this list nor blank nor a comment.
        end = re.compile(rb"\n {0,%d}(?!-\s)[^\s#]" % len(indent)).search(self._text, start.end())
        with suppress(Broken):  # An alias may point outside the part, or a quoted text run on at any indentation.
            return load_first(self._text[start.start() : end.start() + 1 if end else None])
        return self._all_entries

    @cached_property
    def _all_entries(self) -> dict[str, Any]:
        try:
            index = json.loads(self._text)  # As `helm repo index --json` writes it.
        except (ValueError, RecursionError):
            try:
                index = load_first(self._text)
            except Broken as error:
                raise Broken(f"{self._name} is not a chart repository's index: {error.message}") from error
        if not isinstance(index, dict) or "entries" not in index:
            raise Broken(f"{self._name} is not a chart repository's index: it has no entries")
        return dig_map(index, "entries")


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
        self._archives: Once[Mapping[str, Listed]] = Once()

    def archives(self, chart: str) -> Mapping[str, Listed]:
        """The archive of each version."""
        return self._archives.get(chart, partial(self._list, chart))

    def download(self, link: str) -> Download:
        url = self._url.follow(link) if link else None
        if url is None:
            raise Broken(f"{self._url} gives no http or https URL for this chart's archive")
        if not urlsplit(link).scheme:
            url = url._replace(query=self._url.query)  # Helm gives a relative link this query in place of its own.
        if url.origin == self._url.origin:
            login, address = self._login, self._address
        else:
            login, address = self._credentials.for_url(url.target), url.target
        login = url.login or login
        response = self._http.get(url, authorization=basic(login), accept=_ARCHIVE_TYPES)
        return _download(response, url, login, self._credentials, address)

    @property
    def is_private(self) -> bool:
        return self._login is not None or bool(self._url.query)

    def _list(self, chart: str) -> Mapping[str, Listed]:
        archives = self._index.get(None, self._get_index).archives(chart)
        if not archives:
            raise Broken(f"{self._url} lists no chart named {chart}")
        return archives

    def _get_index(self) -> Index:
        response = self._http.get(self._url, authorization=basic(self._login), is_text=True)
        if self._login is None and (response.status == 404 or _is_sign_in_page(response)):
            # GitHub and GitLab answer so for a repository that is private.
            fact = f"no chart repository was found at {self._url}"
            raise self._credentials.denial(fact, self._address, had_login=False)
        index = _download(response, self._url, self._login, self._credentials, self._address)
        return Index(index.content, str(self._url))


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
