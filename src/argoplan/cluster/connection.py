"""One API server, reached as kubectl reaches it. The only method that this module can send is GET."""

import json
import logging
import os
import ssl
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote, urlencode

import urllib3
from kubernetes import config as kubeconfig
from kubernetes.client import Configuration

from argoplan import __version__
from argoplan.errors import RunError
from argoplan.manifests.values import Manifest, dig_list, dig_map, dig_text
from argoplan.remote.http import proxy_address
from argoplan.remote.tls import tls_context
from argoplan.remote.urls import basic, parse_url

PARALLEL_REQUESTS = 8

_GREETING = urllib3.Timeout(connect=5, read=10)
_READING = urllib3.Timeout(connect=10, read=70)  # A server gives up on a request after 60 s.
# Only a server that asks us to slow down is tried again: anything else is a failure, and should be one at once.
_RETRIES = urllib3.Retry(
    total=5, connect=0, read=0, other=0, status_forcelist=[429], backoff_factor=0.5, raise_on_status=False
)


class Forbidden(RunError):
    """The credentials are good, but their role does not allow the read."""


class NotFound(RunError):
    """The server has no such path."""


class Connection:
    """Thread-safe. Raises RunError, from the start: a server that does not answer is never an empty cluster."""

    def __init__(self, context: str) -> None:
        self._settings, cluster, user = _settings_of(context)
        self.server: str = self._settings.host.rstrip("/")
        self.title = f"{self.server} (context {context})" if context else self.server
        self._impersonation = _impersonation(user)
        url = parse_url(self.server)
        proxy = dig_text(cluster, "proxy-url") or (proxy_address(url, os.environ) if url else "")
        self._route = f"{self.title} through its proxy" if proxy else self.title
        try:
            self._pool = _pool(self._settings, proxy)
        except OSError as error:
            raise RunError(f"cannot use the certificates for {self.title}: {_cause(error)}") from None
        except ValueError:  # Its text would quote the URL, which may hold a password.
            raise RunError(f"the proxy for {self.title} is not an http, https or socks5 URL") from None
        if not self._settings.verify_ssl:  # The kubeconfig asks for that.
            warnings.filterwarnings("ignore", category=urllib3.exceptions.InsecureRequestWarning)
        self.version = dig_text(self.get("/version", timeout=_GREETING), "gitVersion")
        if not self.version:
            raise RunError(f"{self.title} does not answer as a Kubernetes API server")

    def get(
        self,
        path: str,
        query: Mapping[str, str] | None = None,
        *,
        accept: str = "application/json",
        timeout: urllib3.Timeout = _READING,
    ) -> Manifest:
        headers = self._impersonation.copy()
        headers |= {"Accept": accept, "Accept-Encoding": "gzip", "User-Agent": f"argoplan/{__version__}"}
        headers |= {auth["key"]: auth["value"] for auth in self._settings.auth_settings().values() if auth["value"]}
        url = f"{self.server}{path}?{urlencode(query)}" if query else self.server + path
        try:
            reply = self._pool.request("GET", url, headers=headers, timeout=timeout, retries=_RETRIES, redirect=False)
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise RunError(f"cannot reach {self._route}: {_cause(error)}") from None
        except ValueError:  # Its text would quote the header.
            raise RunError(f"the token for {self.title} holds a character that no token can") from None
        try:
            body = json.loads(reply.data)
        except ValueError:
            body = None
        if reply.status != 200:
            raise self._refusal(reply.status, path, dig_text(body, "message") or reply.reason or "")
        if not isinstance(body, dict):
            raise RunError(f"{self.title} does not answer {path} as a Kubernetes API server")
        return body

    def _refusal(self, status: int, path: str, message: str) -> RunError:
        if status == 401:
            return RunError(f"{self.title} refused the credentials (401 Unauthorized): they are expired or wrong")
        if status == 403:
            return Forbidden(f"{self.title} refused a read (403 Forbidden): {message}")
        return (NotFound if status == 404 else RunError)(f"{self.title} answered {path} with {status}: {message}")


def _cause(error: BaseException) -> str:
    while deeper := getattr(error, "__cause__", None) or (error.args and _wrapped(error.args[-1])):
        error = deeper
    if isinstance(error, urllib3.exceptions.NewConnectionError):  # Of a SOCKS proxy. urllib3 counts it as a timeout.
        return str(error).rpartition(": ")[2]
    if isinstance(error, TimeoutError | urllib3.exceptions.TimeoutError):
        return "it did not answer in time"
    return getattr(error, "strerror", None) or str(error)


def _wrapped(argument: object) -> BaseException | None:
    return argument if isinstance(argument, BaseException) else None


def _pool(settings: Any, proxy: str) -> urllib3.PoolManager:
    tls = _tls(settings)
    options: dict[str, Any] = {"maxsize": PARALLEL_REQUESTS, "ssl_context": tls, "cert_reqs": tls.verify_mode}
    if settings.tls_server_name:
        options["server_hostname"] = settings.tls_server_name
    if not proxy:
        return urllib3.PoolManager(**options)
    url = urllib3.util.parse_url(proxy)
    user, _, password = map(unquote, (url.auth or "").partition(":"))
    if url.scheme in ("socks5", "socks5h"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # For kubectl, the proxy looks up the server's name under either scheme.
        return SOCKSProxyManager(f"socks5h://{url.netloc}", user or None, password or None, **options)
    headers = {"Proxy-Authorization": basic((user, password))} if url.auth else None
    return urllib3.ProxyManager(proxy, proxy_headers=headers, proxy_ssl_context=tls, **options)


def _tls(settings: Any) -> ssl.SSLContext:
    tls = tls_context(settings.ssl_ca_cert)
    if not settings.verify_ssl:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    if settings.cert_file:
        tls.load_cert_chain(settings.cert_file, settings.key_file, password="")  # Or OpenSSL would ask for one.
    return tls


def _impersonation(user: Manifest) -> urllib3.HTTPHeaderDict:
    """The headers for a kubeconfig's `as`, which the client passes over."""
    values = {"User": [user.get("as")], "Uid": [user.get("as-uid")], "Group": dig_list(user, "as-groups")}
    extra = dig_map(user, "as-user-extra")
    values |= {f"Extra-{quote(str(key), safe='')}": dig_list(extra, key) for key in extra}
    headers = urllib3.HTTPHeaderDict()
    for name, listed in values.items():
        for value in (str(each) for each in listed if each not in (None, "")):
            if not value.isprintable():
                raise RunError("the kubeconfig impersonates a name with a control character in it")
            headers.add(f"Impersonate-{name}", value.encode().decode("latin-1"))  # So that UTF-8 is what is sent.
    if headers and "Impersonate-User" not in headers:
        raise RunError("the kubeconfig has as-uid, as-groups or as-user-extra, but names no user with `as`")
    return headers


def _settings_of(context: str) -> tuple[Any, Manifest, Manifest]:
    """The client's settings, and the context's cluster and user as they are written."""
    settings = Configuration()
    loaders: Any = kubeconfig  # Only some releases of the client declare their types.
    cluster: Manifest = {}
    user: Manifest = {}
    files = os.environ.get("KUBECONFIG") or "~/.kube/config"
    has_file = any(os.path.exists(os.path.expanduser(file)) for file in files.split(os.pathsep))
    in_pod = not has_file and not context and "KUBERNETES_SERVICE_HOST" in os.environ
    if not has_file and not in_pod:
        raise RunError(f"there is no kubeconfig at {files}; name one with KUBECONFIG")
    source = "the pod's service account" if in_pod else f"the kubeconfig {files}"
    try:
        with _logged_errors() as complaints:
            if in_pod:
                loaders.load_incluster_config(settings)
            else:
                loaders.load_kube_config(files, context or None, settings, persist_config=False)
                merged = loaders.kube_config.KubeConfigMerger(files).config
                names = merged["contexts"].get_with_name(context or merged["current-context"])["context"].value
                cluster, user = (_entry(merged, kind, names.get(kind)) for kind in ("cluster", "user"))
    except (kubeconfig.ConfigException, OSError) as error:
        raise RunError(f"cannot use {source}: {error}") from None
    except Exception as error:  # The client trusts the file's shape, and its parser quotes lines that may hold a token.
        raise RunError(f"cannot use {source}: it is malformed ({type(error).__name__})") from None
    if complaints:
        raise RunError(f"cannot get credentials by {source}: {complaints[0]}")
    return settings, cluster, user


def _entry(merged: Any, kind: str, name: str | None) -> Manifest:
    found = name and merged.safe_get(f"{kind}s") and merged[f"{kind}s"].get_with_name(name, safe=True)
    return dig_map(found.value, kind) if found else {}


@contextmanager
def _logged_errors() -> Iterator[list[str]]:
    """The client only logs a credential plugin's failure, and would go on with no credentials."""
    messages: list[str] = []

    def divert(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            messages.append(record.getMessage())
        return False

    logging.root.addFilter(divert)
    try:
        yield messages
    finally:
        logging.root.removeFilter(divert)
