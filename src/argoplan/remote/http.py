"""GET requests with bounds on time, size and retries. An Authorization header never leaves its origin.

Built on urllib3, since requests would add logins from .netrc, and cookies, that nobody chose to send. Redirects and
retries are followed here: each hop chooses its own proxy, and urllib3 does not retry a body that is cut short.
"""

import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import NamedTuple
from weakref import ref

from urllib3 import (
    BaseHTTPResponse,
    HTTPConnectionPool,
    HTTPSConnectionPool,
    PoolManager,
    ProxyManager,
    Timeout,
    exceptions,
)
from urllib3.connection import HTTPConnection, HTTPSConnection

from argoplan import __version__, limits
from argoplan.errors import Broken, NotEvaluated
from argoplan.remote.rationing import Ration, asks_to_wait
from argoplan.remote.tls import tls_context
from argoplan.remote.urls import Url, basic, parse_url
from argoplan.tools.once import Once
from argoplan.tools.process import on_stop, pause, refuse_if_stopped

CONNECT_SECONDS = 10.0
SILENCE_SECONDS = 30.0
DOWNLOAD_SECONDS = 300.0
RETRY_PAUSES = (0.5, 2.0)
MOST_REDIRECTS = 10

_UNAVAILABLE = (502, 503, 504)
_TRANSIENT = (408, 500, *_UNAVAILABLE)
_CHUNK = 1 << 18

# The library's own texts hold addresses and object ids, which would make one fault look like two.
_WHY_DOWN = (
    (exceptions.ProxyError, "the proxy gave no connection"),
    (exceptions.NameResolutionError, "the host name is not known"),
    (exceptions.NewConnectionError, "the connection was refused"),
    (exceptions.TimeoutError, "it does not answer"),
    (exceptions.SSLError, "TLS failed; if its certificate is from your own authority, set SSL_CERT_FILE"),
)


class Response(NamedTuple):
    url: Url  # After redirects.
    status: int
    headers: Mapping[str, str]  # Found by their names in any case.
    body: bytes  # Empty unless the status is 200.


class _Host:
    """One request goes ahead of the others, which wait to learn whether the host is up."""

    def __init__(self) -> None:
        self.is_known = threading.Event()
        self.why_down = ""
        self.ration = Ration()


class _TooLarge(Exception):
    pass


class Http:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._pools: Once[PoolManager] = Once()
        self._hosts: dict[str, _Host] = {}

    def get(self, url: Url, *, authorization: str = "", accept: str = "*/*", is_text: bool = False) -> Response:
        """Raises NotEvaluated if no answer comes, and Broken for one that is too large.

        Only text is decompressed: some servers label a .tgz file as gzip-encoded.
        """
        headers = {
            "User-Agent": f"argoplan/{__version__}",
            "Accept": accept,
            "Accept-Encoding": "gzip" if is_text else "identity",
        }
        here: Url | None = url
        for _ in range(MOST_REDIRECTS + 1):
            if here is None:
                raise NotEvaluated(f"{url} redirects to something that is not an http or https URL")
            secret = {"Authorization": authorization} if authorization and here.origin == url.origin else {}
            try:
                response = self._get_in_turn(here, headers | secret)
            except _TooLarge:
                raise Broken(f"{url} is larger than the limit of {limits.DOWNLOAD_BYTES // limits.MIB} MiB") from None
            if response.status not in BaseHTTPResponse.REDIRECT_STATUSES:
                return response
            here = here.follow(response.headers.get("Location", ""))
        raise NotEvaluated(f"{url} redirects more than {MOST_REDIRECTS} times")

    def _get_in_turn(self, url: Url, headers: Mapping[str, str]) -> Response:
        new = _Host()
        host = self._hosts.setdefault(url.origin, new)
        if host is not new:
            host.is_known.wait()
        try:
            return self._get_with_retries(host, url, headers)
        finally:
            host.is_known.set()

    def _get_with_retries(self, host: _Host, url: Url, headers: Mapping[str, str]) -> Response:
        pauses = list(RETRY_PAUSES)
        while not host.why_down:
            refuse_if_stopped()
            try:
                response = host.ration.send(partial(self._get_once, host, url, headers))
                is_final = response.status not in _TRANSIENT or asks_to_wait(response)
                if is_final or (not pauses and host.is_known.is_set()):
                    return response
                fault = f"it answers with status {response.status}"
            except (exceptions.HTTPError, OSError) as error:
                fault = "the connection broke off"
                if lasting := next((why for kind, why in _WHY_DOWN if isinstance(error, kind)), ""):
                    host.why_down = lasting
                    break
            if pauses:
                pause(pauses.pop(0))
            elif host.is_known.is_set():
                raise NotEvaluated(f"cannot reach {url.host}: {fault}")
            else:
                host.why_down = fault
        raise NotEvaluated(f"cannot reach {url.host}: {host.why_down}")

    def _get_once(self, host: _Host, url: Url, headers: Mapping[str, str]) -> Response:
        proxy = proxy_for(url, self._environ)
        answer = self._pools.get((proxy, url.scheme), partial(self._pool, proxy, url.scheme)).urlopen(
            "GET",
            url.target,
            headers=headers,
            redirect=False,
            retries=False,
            preload_content=False,
            timeout=Timeout(connect=CONNECT_SECONDS, read=SILENCE_SECONDS),
        )
        try:
            if answer.status not in _UNAVAILABLE:
                host.is_known.set()
            body = _body(answer, decompress=headers["Accept-Encoding"] == "gzip") if answer.status == 200 else b""
            return Response(url, answer.status, answer.headers, body)
        finally:
            answer.close()  # Of a body that was read to its end, the connection is back in the pool by now.
            answer.release_conn()

    def _pool(self, proxy: Url | None, scheme: str) -> PoolManager:
        # Loading the authorities takes tens of milliseconds, which plain HTTP is spared.
        tls = self._tls if scheme == "https" else None
        if proxy is None:
            pool = PoolManager(num_pools=64, maxsize=16, ssl_context=tls)
        else:
            pool = ProxyManager(
                proxy.origin,
                num_pools=64,
                maxsize=16,
                ssl_context=self._tls if proxy.scheme == "https" else tls,
                proxy_ssl_context=self._tls if proxy.scheme == "https" else None,
                proxy_headers={"Proxy-Authorization": basic(proxy.login)} if proxy.login else None,
            )
        pool.pool_classes_by_scheme = {"http": _Pool, "https": _TlsPool}
        return pool

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = tls_context()
        for file in {self._environ.get(name) for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")}:
            if file:
                with suppress(OSError):
                    context.load_verify_locations(cafile=file)
        if folder := self._environ.get("SSL_CERT_DIR"):
            context.load_verify_locations(capath=folder)
        return context


def _body(answer: BaseHTTPResponse, *, decompress: bool) -> bytes:
    if (answer.length_remaining or 0) > limits.DOWNLOAD_BYTES:
        raise _TooLarge
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    body = bytearray()
    while chunk := answer.read1(_CHUNK, decode_content=decompress):
        refuse_if_stopped()
        body += chunk
        if len(body) > limits.DOWNLOAD_BYTES:
            raise _TooLarge
        if time.monotonic() > deadline:
            raise exceptions.TimeoutError
    return bytes(body)


def proxy_address(url: Url, environ: Mapping[str, str]) -> str:
    """As Go's ProxyFromEnvironment, and so helm and kubectl, would choose. Empty for none."""
    variable = f"{url.scheme}_proxy".upper()
    proxy, exempt = (environ.get(name) or environ.get(name.lower(), "") for name in (variable, "NO_PROXY"))
    if not proxy or url.is_loopback or any(_is_exempt(url, rule.strip().lower()) for rule in exempt.split(",")):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def proxy_for(url: Url, environ: Mapping[str, str]) -> Url | None:
    address = proxy_address(url, environ)
    parsed = parse_url(address)
    if address and parsed is None:
        raise NotEvaluated(f"cannot reach {url.host}: {url.scheme.upper()}_PROXY is not an http or https URL")
    return parsed


def _is_exempt(url: Url, rule: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(url.hostname.strip("[]")) in ipaddress.ip_network(rule, strict=False)
    suffix = rule.removeprefix("*") if rule.startswith((".", "*.")) else f".{rule}"
    names = (url.hostname, f"{url.hostname}:{url.port}")
    return rule == "*" or any(name == rule or (rule != "" and name.endswith(suffix)) for name in names)


_opened: list[ref[socket.socket]] = []


class _Connection(HTTPConnection):
    """An interrupt shuts its socket, so that no thread goes on waiting for a silent server."""

    def connect(self) -> None:
        super().connect()
        _opened.append(ref(self.sock))
        refuse_if_stopped()


class _TlsConnection(_Connection, HTTPSConnection):
    pass


class _Pool(HTTPConnectionPool):
    ConnectionCls = _Connection


class _TlsPool(HTTPSConnectionPool):
    ConnectionCls = _TlsConnection


def _shut_all() -> None:
    for reference in _opened:
        if isinstance(opened := reference(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(opened, socket.SHUT_RDWR)  # Not TLS's own, whose state another thread is using.


on_stop.append(_shut_all)
