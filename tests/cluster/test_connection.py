"""Bad kubeconfigs, and answers that a healthy, recent API server never gives."""

import json
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import urllib3
from support.conformance.stack import kubeconfig

from argoplan.cluster import connection
from argoplan.cluster.connection import Connection
from argoplan.cluster.server import Api, Server
from argoplan.errors import RunError

VERSION = (200, {"gitVersion": "v1.29.4-eks-1"})
PODS = Api("v1", "Pod", "pods", namespaced=True)


@pytest.fixture
def answers(tmp_path):
    """By path, a status and a body, or a list of those to give in turn. The kubeconfig names their server."""
    table = {"/version": VERSION, "/api": (200, {}), "/apis": (200, {})}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            answer = table.get(self.path.partition("?")[0], (404, {}))
            status, body = answer.pop(0) if isinstance(answer, list) else answer
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode() if isinstance(body, str) else json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        (tmp_path / "kubeconfig").write_text(kubeconfig({"c": (f"http://127.0.0.1:{server.server_port}", "s3cr3t")}))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield table
        server.shutdown()


def test_no_kubeconfig():
    with pytest.raises(RunError, match=r"there is no kubeconfig at .*KUBECONFIG"):
        Connection("")


def test_an_unknown_context(answers):
    with pytest.raises(RunError, match=r"cannot use the kubeconfig .*absent"):
        Connection("absent")


def test_a_malformed_kubeconfig_is_not_quoted(tmp_path):
    (tmp_path / "kubeconfig").write_text("users: [{token: s3cr3t")
    with pytest.raises(RunError, match="it is malformed") as caught:
        Connection("")
    assert "s3cr3t" not in caught.value.message


def test_a_credential_plugin_that_fails_is_named(answers, tmp_path):
    config = json.loads((tmp_path / "kubeconfig").read_text())
    command = {"command": sys.executable, "args": ["-c", "raise SystemExit('the login has expired')"]}
    config["users"][0]["user"] = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **command}}
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    with pytest.raises(RunError, match=r"cannot get credentials .*the login has expired"):
        Connection("")


def test_a_server_that_says_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_GREETING", urllib3.Timeout(0.1))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        (tmp_path / "kubeconfig").write_text(kubeconfig({"c": (f"http://127.0.0.1:{silent.getsockname()[1]}", "t")}))
        with pytest.raises(RunError, match="it did not answer in time"):
            Connection("")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        pytest.param((200, "<html>Sign in</html>"), "as a Kubernetes API server", id="a login page"),
        pytest.param((200, {"kind": "Status"}), "did not answer with a list", id="no list"),
        pytest.param((302, ""), "with 302", id="a redirect"),
        pytest.param((404, {}), "with 404", id="a kind that has gone"),
        pytest.param(
            [(200, {"items": [], "metadata": {"continue": "more"}}), (410, {"message": "too old"})],
            "410: too old",
            id="a page that has expired",
        ),
    ],
)
def test_a_bad_answer_is_never_an_empty_list(answers, answer, cause):
    answers["/api/v1/pods"] = answer
    with pytest.raises(RunError, match=cause):
        Server(Connection("")).gather({PODS: [""]})


def test_a_busy_server_is_asked_again(answers):
    answers["/version"] = [(429, {}), VERSION]
    assert Server(Connection("")).kube_version == "1.29.4"


def test_a_role_that_is_bound_by_namespace_is_enough(answers):
    answers["/api/v1/pods"] = (403, {})
    answers |= {f"/api/v1/namespaces/{name}/pods": (200, {"items": [{"in": name}]}) for name in "abcd"}
    assert [pod["in"] for pod in Server(Connection("")).gather({PODS: "abcd"})[PODS]] == list("abcd")


def test_an_older_server_is_asked_group_by_group(answers):
    pods = {"name": "pods", "kind": "Pod", "namespaced": True, "verbs": ["list", "watch"]}
    answers["/api"] = (200, {"versions": ["v1"]})
    answers["/api/v1"] = (200, {"resources": [pods | {"name": "pods/status"}, pods]})
    answers["/apis"] = (200, {"groups": [{"versions": [{"groupVersion": "down.example.com/v1"}]}]})
    answers["/apis/down.example.com/v1"] = (503, {})
    server = Server(Connection(""))
    assert (server.api("", "Pod"), server.api("other.example.com", "Thing")) == (PODS, None)
    with pytest.raises(RunError, match="cannot serve the API group down"):
        server.api("down.example.com", "Thing")
