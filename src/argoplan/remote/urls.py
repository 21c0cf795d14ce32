"""One reading of a URL, shared by what chooses credentials and what connects, so that the two cannot disagree."""

import base64
import posixpath
import re
from typing import NamedTuple
from urllib.parse import unquote, urljoin

# Stricter than urlsplit: parsers differ on backslashes, spaces and a second `@`, and here that would pick a host.
_URL = re.compile(
    r"(?P<scheme>https?)://(?:(?P<user>[^/?#@\\\s]*)@)?(?P<host>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
    r"(?P<path>/[^?#\\\x00-\x1f]*)?(?P<query>\?[^#\x00-\x1f]*)?(?:#.*)?",
    re.IGNORECASE | re.ASCII,
)
_LOOPBACK = re.compile(r"localhost|127(\.[0-9]{1,3}){3}|\[::1\]")
_DEFAULT_PORTS = {"http": 80, "https": 443}

DOCKER_HUB = "registry-1.docker.io"

Login = tuple[str, str]


class Url(NamedTuple):
    scheme: str
    host: str  # With its port, unless that is the scheme's own.
    path: str
    query: str  # With its `?`.
    login: Login | None  # If the URL itself holds one.

    def __str__(self) -> str:
        """Fit for a message: a login or a query may be a secret."""
        return self.origin + self.path

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.host}"

    @property
    def target(self) -> str:
        return self.origin + self.path + self.query

    @property
    def hostname(self) -> str:
        return re.sub(r":[0-9]+$", "", self.host)

    @property
    def port(self) -> int:
        return int(self.host[len(self.hostname) + 1 :] or _DEFAULT_PORTS[self.scheme])

    @property
    def is_loopback(self) -> bool:
        return _LOOPBACK.fullmatch(self.hostname) is not None

    @property
    def segments(self) -> list[str]:
        """The path as a server would understand it."""
        return [name for name in posixpath.normpath("/" + unquote(self.path)).split("/") if name]

    def follow(self, link: str) -> "Url | None":
        """Where a link on this page leads."""
        try:
            return parse_url(urljoin(self.target, link))
        except ValueError:
            return None


def parse_url(text: str) -> Url | None:
    """None unless it is a well-formed http or https URL."""
    match = _URL.fullmatch(text.strip())
    if not match or int(match["port"] or 0) > 0xFFFF:
        return None
    scheme, host = match["scheme"].lower(), match["host"].lower()
    if match["port"] and int(match["port"]) != _DEFAULT_PORTS[scheme]:
        host += f":{int(match['port'])}"
    user, _, password = (match["user"] or "").partition(":")
    login = (unquote(user), unquote(password)) if match["user"] else None
    return Url(scheme, host, match["path"] or "", match["query"] or "", login)


def is_registry(text: str) -> bool:
    """Argo CD takes a chart repository with no scheme for an OCI registry."""
    return text.startswith("oci://") or "://" not in text


def parse_location(text: str) -> Url | None:
    """As `parse_url`, and also for a place in a registry."""
    if not is_registry(text):
        return parse_url(text)
    url = parse_url("https://" + text.removeprefix("oci://"))
    if url and url.host in ("docker.io", "index.docker.io"):
        return url._replace(host=DOCKER_HUB)
    return url._replace(scheme="http") if url and url.is_loopback else url


def redacted(text: str) -> str:
    """For a message about a text that may be no URL at all."""
    return re.sub(r"(^|://)[^/]*:[^/]*@|(://)[^/]*@", r"\1\2", text).partition("?")[0]


def basic(login: Login | None) -> str:
    """The value of an Authorization header; empty for no login."""
    return "Basic " + base64.b64encode(":".join(login).encode(errors="replace")).decode() if login else ""
