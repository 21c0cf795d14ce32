"""A throwaway etcd and kube-apiserver. They hold nothing of the user's clusters, and call no one."""

import datetime
import http.client
import json
import re
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from argoplan import limits
from argoplan.errors import RunError
from argoplan.manifests.values import Manifest, dig_list, dig_text
from argoplan.tools import process

_HOST = "127.0.0.1"
_API_VERSION = re.compile(r"(?:[a-z0-9][-a-z0-9.]*/)?[a-z0-9][-a-z0-9]*")
# No handler runs on SIGKILL, but our end of the pipe closes, and then this shell clears up.
_UNTIL_STDIN_CLOSES = 'exec 3<&0; { read -r _ <&3; rm -rf "$HOME"; kill -KILL 0; } & exec "$@"'
# etcd takes no password, so it listens on sockets in the private folder. It wants them spelt as HOST:PORT.
_ETCD = (
    "--data-dir=etcd --unsafe-no-fsync --heartbeat-interval=10 --election-timeout=50 --listen-peer-urls=unix://peer:0 "
    "--listen-client-urls=unix://client:0 --advertise-client-urls=unix://client:0"
)
_API_SERVER = (
    f"--etcd-servers=unix://client:0 --bind-address={_HOST} --advertise-address={_HOST} "
    "--tls-cert-file=cert --tls-private-key-file=key --token-auth-file=token --anonymous-auth=false "
    "--service-account-key-file=key --service-account-signing-key-file=key --service-account-issuer=argoplan "
    "--service-cluster-ip-range=10.96.0.0/16,fd00::/112 --allow-privileged --endpoint-reconciler-type=none "
    "--watch-cache=false --enable-priority-and-fairness=false --profiling=false"  # These halve the start.
)
_FIRST_WITH_POLICIES = 30


class Reply(NamedTuple):
    status: int
    body: Manifest
    warnings: list[str]

    @property
    def ok(self) -> bool:
        return self.status < 300


class ControlPlane:
    """Raises RunError once the server is gone."""

    def __init__(self, folder: Path, port: int, token: str, children: "Mapping[str, subprocess.Popen[bytes]]") -> None:
        self._folder, self._token, self._children = folder, token, children
        # Only our own certificate is trusted, so whoever may have taken the port first is told nothing.
        context = ssl.create_default_context(cafile=folder / "cert")
        context.check_hostname = False
        self._connection = http.client.HTTPSConnection(_HOST, port, context=context, timeout=limits.TOOL_SECONDS)
        self._kinds: dict[tuple[str, str], Manifest] = {}

    def call(self, verb: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        """A request that gets no answer has status 503."""
        sent = {"Authorization": f"Bearer {self._token}", "Content-Type": "application/json", **(headers or {})}
        # Server-side apply reads the body as YAML, which has no escapes for surrogate pairs.
        text = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")
        try:
            self._connection.request(verb, path, text, sent)
            response = self._connection.getresponse()
            data = response.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            self._require_running()
            return Reply(503, {"message": str(error)}, [])
        is_json = "json" in response.headers.get_content_type()
        parsed = json.loads(data) if is_json else {"message": data.decode(errors="replace")}
        return Reply(response.status, parsed, response.headers.get_all("Warning") or [])

    def wait(self, what: str, is_done: Callable[[], object]) -> None:
        deadline = time.monotonic() + limits.TOOL_SECONDS
        while not is_done():
            if time.monotonic() > deadline:
                raise RunError(f"kube-apiserver did not {what} within {limits.TOOL_SECONDS:g} s")
            time.sleep(0.03)

    def collection(self, manifest: Manifest, namespace: str, crd: Manifest | None = None) -> str | None:
        """The path at which such objects are created. None for a kind that is not served."""
        version, kind = dig_text(manifest, "apiVersion"), dig_text(manifest, "kind")
        if not _API_VERSION.fullmatch(version):
            return None
        prefix = f"/apis/{version}" if "/" in version else f"/api/{version}"
        if crd:
            plural, scoped = dig_text(crd, "spec", "names", "plural"), dig_text(crd, "spec", "scope") != "Cluster"
        else:
            if (version, kind) not in self._kinds:
                listed = dig_list(self.call("GET", prefix).body, "resources")
                self._kinds |= {(version, item["kind"]): item for item in listed if "/" not in item["name"]}
            if "delete" not in dig_list(found := self._kinds.get((version, kind), {}), "verbs"):
                return None
            plural, scoped = found["name"], found["namespaced"]
        scope = f"/namespaces/{segment(namespace or 'default')}" if scoped else ""
        return f"{prefix}{scope}/{segment(plural)}"

    def close(self) -> None:
        self._connection.close()

    def _require_running(self) -> None:
        process.refuse_if_stopped()
        for name, child in self._children.items():
            if child.poll() is not None:
                lines = (self._folder / f"{name}.log").read_text(errors="replace").strip().splitlines()
                raise RunError(f"{name} stopped: {lines[-1][:300] if lines else f'exit code {child.returncode}'}")


def segment(name: str) -> str:
    return quote(name, safe="", errors="replace")


@contextmanager
def running(etcd: Path, api_server: Path, minor: int) -> Iterator[ControlPlane]:
    """It starts at once, and may not be ready yet: see `wait_until_ready`."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="argoplan-", ignore_cleanup_errors=True)))
        children = {"etcd": stack.enter_context(_spawned("etcd", [str(etcd), *_ETCD.split()], folder))}
        token, port = secrets.token_hex(32), _free_port()
        (folder / "token").write_text(f'{token},argoplan,1,"system:masters"\n')
        _write_certificate(folder)
        # The whole list, so no webhook is ever called. The other plugins need objects that git seldom has.
        plugins = "PodSecurity" + (",ValidatingAdmissionPolicy" if minor >= _FIRST_WITH_POLICIES else "")
        argv = [str(api_server), *_API_SERVER.split(), f"--secure-port={port}", f"--admission-control={plugins}"]
        children["kube-apiserver"] = stack.enter_context(_spawned("kube-apiserver", argv, folder))
        plane = ControlPlane(folder, port, token, children)
        stack.callback(plane.close)
        yield plane


def wait_until_ready(plane: ControlPlane) -> None:
    """The server makes its own Service last, once it can hand out addresses."""
    plane.wait("start", lambda: plane.call("GET", "/api/v1/namespaces/default/services/kubernetes").ok)


@contextmanager
def _spawned(name: str, argv: list[str], folder: Path) -> "Iterator[subprocess.Popen[bytes]]":
    env = process.clean_environment(folder) | {"GOMEMLIMIT": "350MiB"}
    env["ETCD_UNSUPPORTED_ARCH"] = "arm64"  # Or etcd 3.4 refuses to start there.

    def start() -> "subprocess.Popen[bytes]":
        with (folder / f"{name}.log").open("wb") as log:
            command = ["/bin/sh", "-c", _UNTIL_STDIN_CLOSES, name, *argv]
            return subprocess.Popen(
                command, cwd=folder, env=env, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
            )

    with process.supervised(start) as child:
        yield child


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        return int(probe.getsockname()[1])


def _write_certificate(folder: Path) -> None:
    """Left to itself, the server would spend a second on RSA keys."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=argoplan")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), now - day, now + day)
    (folder / "cert").write_bytes(draft.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM))
    (folder / "key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
