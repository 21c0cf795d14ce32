"""What a kubeconfig can say about the way to its server: authorities, proxies and impersonation."""

import json
import select
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from support.certificates import NAME, issue, server_context, verify_strictly
from support.conformance.stack import kubeconfig
from support.servers import basic, closed_port

from argoplan.cluster.connection import Connection
from argoplan.errors import RunError


@contextmanager
def serving(server):
    with server:
        server.daemon_threads, server.seen = True, []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


class Api(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.headers, self.connection.getpeercert()))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"gitVersion": "v1.34.3"}')

    def log_message(self, *_):
        pass


class Proxy(StreamRequestHandler):
    """Speaks SOCKS 5 or CONNECT, notes the name and login that it is given, and always leads to the test's server."""

    def handle(self):
        read, write = self.rfile.read, self.wfile.write
        if read(1) == b"\5":
            read(read(1)[0])
            write(b"\5\2")
            read(1)
            login = basic([read(read(1)[0]).decode() for _ in range(2)])
            write(b"\1\0")
            read(4)
            name = read(read(1)[0]).decode()
            read(2)
            write(b"\5\0\0\1" + bytes(6))
        else:
            lines = [line.decode().strip() for line in iter(self.rfile.readline, b"\r\n")]
            name = lines[0].split()[1].partition(":")[0]
            login = dict(line.split(": ") for line in lines[1:])["Proxy-Authorization"]
            write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.server.seen.append((name, login))
        with socket.create_connection(self.server.target) as onward:
            other = {onward: self.connection, self.connection: onward}
            while data := (ready := select.select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def api(tmp_path):
    tls = server_context(tmp_path)
    issue(tmp_path / "stranger", is_authority=True)
    issue(tmp_path / "client", issue(tmp_path / "clients", is_authority=True))
    tls.load_verify_locations(tmp_path / "clients")
    tls.verify_mode = ssl.CERT_OPTIONAL
    server = ThreadingHTTPServer(("127.0.0.1", 0), Api)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    with serving(server):
        yield server


@pytest.fixture
def connect(api, tmp_path):
    def connect(cluster=None, user=None):
        config = json.loads(kubeconfig({"other": ("", "t"), "c": ("", "t")}))
        own = {"server": f"https://127.0.0.1:{api.server_port}", "tls-server-name": NAME}
        config["clusters"][1]["cluster"] = own | {"certificate-authority": "authority"} | (cluster or {})
        config["users"][1]["user"] |= user or {}
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        return Connection("c")

    return connect


def test_an_authority_that_only_strict_verification_refuses(connect, monkeypatch):
    verify_strictly(monkeypatch)
    assert connect().version == "v1.34.3"


@pytest.mark.parametrize("cluster", [{"certificate-authority": "stranger"}, {"tls-server-name": "other.invalid"}])
def test_verification_is_still_on(connect, api, cluster):
    with pytest.raises(RunError, match="certificate verify failed"):
        connect(cluster)
    assert api.seen == []
    assert connect(cluster | {"insecure-skip-tls-verify": True}).version


def test_a_client_certificate(connect, api):
    connect(user={"client-certificate": "client", "client-key": "client"})
    assert api.seen[0][1]["subject"] == ((("commonName", "client"),),)
    with pytest.raises(RunError, match="cannot use the certificates"):
        connect(user={"client-certificate": "client", "client-key": "server"})


@pytest.mark.parametrize("scheme", ["socks5", "http"])
@pytest.mark.parametrize("in_kubeconfig", [True, False])
def test_a_proxy(connect, api, monkeypatch, scheme, in_kubeconfig):
    with serving(ThreadingTCPServer(("127.0.0.1", 0), Proxy)) as proxy:
        proxy.target, url = api.server_address, f"{scheme}://robot:p%40ss@127.0.0.1:{proxy.server_address[1]}"
        monkeypatch.setenv("HTTPS_PROXY", url)
        monkeypatch.setenv("NO_PROXY", "*" if in_kubeconfig else "other.invalid")
        assert connect({"server": f"https://{NAME}", "proxy-url": url if in_kubeconfig else ""}).version
    assert proxy.seen == [(NAME, basic(("robot", "p@ss")))]


@pytest.mark.parametrize(
    ("scheme", "cause"), [("socks5", "through its proxy: .*refused"), ("ftp", "is not an http, https or socks5 URL")]
)
def test_a_proxy_that_is_of_no_use(connect, scheme, cause):
    with pytest.raises(RunError, match=cause) as caught:
        connect({"proxy-url": f"{scheme}://robot:s3cr3t@127.0.0.1:{closed_port()}"})
    assert "s3cr3t" not in caught.value.message


def test_impersonation(connect, api):
    extra = {"example.com/team": ["a", "b"]}
    connect(user={"as": "zoë", "as-uid": "7", "as-groups": ["readers", "a,b"], "as-user-extra": extra}).get("/api")
    for headers, _ in api.seen:
        sent = [(name, value.encode("latin-1").decode()) for name, value in headers.items() if "Impersonate" in name]
        assert (headers["Authorization"].lower(), len(api.seen)) == ("bearer t", 2)
        assert sent == [
            ("Impersonate-User", "zoë"),
            ("Impersonate-Uid", "7"),
            ("Impersonate-Group", "readers"),
            ("Impersonate-Group", "a,b"),
            ("Impersonate-Extra-example.com%2Fteam", "a"),
            ("Impersonate-Extra-example.com%2Fteam", "b"),
        ]


@pytest.mark.parametrize(
    ("user", "cause"), [({"as-groups": ["readers"]}, "names no user"), ({"as": "a\nb"}, "control character")]
)
def test_impersonation_that_cannot_be_sent_is_never_dropped(connect, api, user, cause):
    with pytest.raises(RunError, match=cause):
        connect(user=user)
    assert api.seen == []
