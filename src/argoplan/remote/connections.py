"""Connection pools that follow the environment's proxies and certificate authorities."""

import ipaddress
import ssl
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import urllib3

from argoplan.errors import NotEvaluated
from argoplan.remote.sockets import POOL_CLASSES
from argoplan.remote.urls import Url, basic, parse_url
from argoplan.tools.once import Once

_CONNECTIONS_PER_HOST = 16


class Connections:
    """Built on urllib3, since requests would add logins from .netrc, and cookies, that nobody chose to send."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._pools: Once[urllib3.PoolManager] = Once()

    def pool_for(self, url: Url) -> urllib3.PoolManager:
        proxy = proxy_for(url, self._environ)
        # Loading the authorities takes tens of milliseconds, which plain HTTP is spared.
        needs_tls = url.scheme == "https" or (proxy is not None and proxy.scheme == "https")
        pool = self._pools.get((proxy, needs_tls), lambda: self._pool(proxy, self._tls if needs_tls else None))
        pool.pool_classes_by_scheme = POOL_CLASSES
        return pool

    def _pool(self, proxy: Url | None, tls: ssl.SSLContext | None) -> urllib3.PoolManager:
        if proxy is None:
            return urllib3.PoolManager(num_pools=64, maxsize=_CONNECTIONS_PER_HOST, ssl_context=tls)
        return urllib3.ProxyManager(
            proxy.origin,
            num_pools=64,
            maxsize=_CONNECTIONS_PER_HOST,
            ssl_context=tls,
            proxy_ssl_context=tls if proxy.scheme == "https" else None,
            proxy_headers={"Proxy-Authorization": basic(proxy.login)} if proxy.login else None,
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Go accepts the company authorities that this refuses.
        for file in {self._environ.get(name) for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")}:
            if file:
                with suppress(OSError):
                    context.load_verify_locations(cafile=file)
        if folder := self._environ.get("SSL_CERT_DIR"):
            context.load_verify_locations(capath=folder)
        return context


def proxy_for(url: Url, environ: Mapping[str, str]) -> Url | None:
    """As Go's ProxyFromEnvironment, and so helm, would choose."""
    variable = f"{url.scheme}_proxy".upper()
    proxy, exempt = (environ.get(name) or environ.get(name.lower(), "") for name in (variable, "NO_PROXY"))
    if not proxy or url.is_loopback or any(_is_exempt(url, rule.strip().lower()) for rule in exempt.split(",")):
        return None
    parsed = parse_url(proxy if "://" in proxy else f"http://{proxy}")
    if parsed is None:
        raise NotEvaluated(f"cannot reach {url.host}: {variable} is not an http or https URL")
    return parsed


def _is_exempt(url: Url, rule: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(url.hostname.strip("[]")) in ipaddress.ip_network(rule, strict=False)
    suffix = rule.removeprefix("*") if rule.startswith((".", "*.")) else f".{rule}"
    names = (url.hostname, f"{url.hostname}:{url.port}")
    return rule == "*" or any(name == rule or (rule != "" and name.endswith(suffix)) for name in names)
