"""Servers on loopback: a chart repository, a real OCI registry, and a port where nothing answers."""

import base64
import gzip
import hashlib
import io
import json
import socket
import subprocess
import tarfile
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import requests
import yaml
from support.programs import require

LOGIN = ("robot", "open-sesame")
_HTPASSWD = "robot:$2b$04$abcdefghijklmnopqrstuuXcjcm5avyCiJoD2uS24xa2lb6fjMB3G"  # LOGIN, by bcrypt.

CHART_CONFIG = "application/vnd.cncf.helm.config.v1+json"
CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
FILES_LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"


def tar_of(files, links=None):
    """`files` maps paths to text or bytes, and `links` maps paths to their targets."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            member = tarfile.TarInfo(path)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
        for path, target in (links or {}).items():
            member = tarfile.TarInfo(path)
            member.type, member.linkname = tarfile.SYMTYPE, target
            tar.addfile(member)
    return packed.getvalue()


def tgz_of(files, links=None):
    return gzip.compress(tar_of(files, links), mtime=0)


def chart_archive(name, version, files=None):
    """A packaged chart. `files` count from its folder, and may replace its Chart.yaml."""
    files = {"Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: '{version}'\n", **(files or {})}
    return tgz_of({f"{name}/{path}": content for path, content in files.items()})


def basic(login):
    return "Basic " + base64.b64encode(":".join(login).encode()).decode()


def closed_port():
    """A port that was free a moment ago."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Request(NamedTuple):
    path: str  # With its query.
    headers: dict

    @property
    def authorization(self):
        return self.headers.get("Authorization")


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: dict | None = None


@dataclass
class WebServer:
    """`pages` maps a path to bytes, to a Reply, or to a function from a Request to either; None hangs up."""

    host: str
    url: str
    login: tuple | None
    pages: dict = field(default_factory=dict)
    requests: list = field(default_factory=list)
    entries: dict = field(default_factory=dict)

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def add_chart(self, name, version, files=None, *, link=None):
        """Serve a chart and list it in the index, at `link` if that is given. Returns its archive."""
        path = f"{name}-{version}.tgz"
        archive = self.pages[f"/{path}"] = chart_archive(name, version, files)
        entry = {"apiVersion": "v2", "name": name, "version": version, "urls": [link or path]}
        entry["digest"] = hashlib.sha256(archive).hexdigest()
        self.entries.setdefault(name, []).append(entry)
        self.pages["/index.yaml"] = yaml.safe_dump({"apiVersion": "v1", "entries": self.entries}).encode()
        return archive

    def answer(self, request):
        self.requests.append(request)
        if self.login and request.authorization != basic(self.login):
            return Reply(401, headers={"WWW-Authenticate": 'Basic realm="charts"'})
        page = self.pages.get(request.path.partition("?")[0], Reply(404))
        page = page(request) if callable(page) else page
        return Reply(200, page) if isinstance(page, bytes) else page


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        reply = self.server.site.answer(Request(self.path, dict(self.headers)))
        if reply is None:
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body)), **(reply.headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(reply.body)

    do_HEAD = do_GET  # noqa: N815

    def handle(self):
        with suppress(OSError):  # Clients hang up on what they refuse.
            super().handle()

    def log_message(self, *_):
        pass


@contextmanager
def chart_server(login=None, *, tls=None):
    """A WebServer, which asks for `login` if there is one. `tls` is a server's SSLContext."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket.listen(128)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        host = f"127.0.0.1:{server.server_port}"
        server.site = WebServer(host, f"{'https' if tls else 'http'}://{host}", login)
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server.site
        finally:
            server.shutdown()


@dataclass
class Registry:
    host: str
    session: requests.Session

    def add_chart(self, repository, version, files=None):
        """Push a chart, named by the last part of `repository`, as `helm push` does. Returns its archive."""
        name = repository.rpartition("/")[2]
        archive = chart_archive(name, version, files)
        config = json.dumps({"apiVersion": "v2", "name": name, "version": version}).encode()
        self.push(repository, version.replace("+", "_"), [(CHART_LAYER, archive)], config=(CHART_CONFIG, config))
        return archive

    def push(self, repository, tag, layers, config=("application/vnd.oci.image.config.v1+json", b"{}")):
        """`layers` and `config` are pairs of a media type and bytes. Returns the manifest's digest."""
        manifest = {
            "schemaVersion": 2,
            "config": self._upload(repository, *config),
            "layers": [self._upload(repository, *layer) for layer in layers],
        }
        response = self.session.put(
            f"http://{self.host}/v2/{repository}/manifests/{tag}",
            data=json.dumps(manifest),
            headers={"Content-Type": "application/vnd.oci.image.manifest.v1+json"},
        )
        response.raise_for_status()
        return response.headers["Docker-Content-Digest"]

    def _upload(self, repository, media_type, content):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        place = self.session.post(f"http://{self.host}/v2/{repository}/blobs/uploads/").headers["Location"]
        self.session.put(place, params={"digest": digest}, data=content).raise_for_status()
        return {"mediaType": media_type, "digest": digest, "size": len(content)}


@contextmanager
def registry(*, private=False):
    """A real docker-registry; a private one asks for LOGIN."""
    program = require("docker-registry")
    with tempfile.TemporaryDirectory() as scratch, requests.Session() as session:
        folder, host = Path(scratch), f"127.0.0.1:{closed_port()}"
        config = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": scratch}}, "http": {"addr": host}}
        session.trust_env = False
        if private:
            (folder / "htpasswd").write_text(_HTPASSWD)
            config["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}
            session.auth = LOGIN
        (folder / "config.yml").write_text(yaml.safe_dump(config))
        argv = [program, "serve", folder / "config.yml"]
        with (folder / "log").open("w") as log, subprocess.Popen(argv, stdout=log, stderr=log) as server:
            try:
                _wait_for(session, host, folder / "log")
                yield Registry(host, session)
            finally:
                server.kill()


def _wait_for(session, host, log):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(requests.ConnectionError):
            session.get(f"http://{host}/v2/").raise_for_status()
            return
        time.sleep(0.02)
    raise AssertionError(f"the registry did not start:\n{log.read_text()}")
