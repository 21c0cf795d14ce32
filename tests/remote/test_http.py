import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from gzip import compress

import pytest
from support.certificates import server_context, verify_strictly
from support.servers import LOGIN, Reply, basic, chart_server, closed_port

from argoplan import limits
from argoplan.errors import Broken, NotEvaluated, RunError
from argoplan.remote import http
from argoplan.remote.http import proxy_for
from argoplan.remote.urls import parse_url
from argoplan.tools import process


def messages_of_many_apps(remotes, url):
    def message(number):
        with pytest.raises(NotEvaluated) as caught:
            remotes.file(f"{url}/{number}")
        return caught.value.message

    with ThreadPoolExecutor(8) as pool:
        return set(pool.map(message, range(20)))


@pytest.fixture
def lookups(monkeypatch):
    """Every host that a connection was attempted to. Only loopback has an address."""
    hosts, real = [], socket.getaddrinfo

    def look_up(host, *rest):
        hosts.append(host)
        if host != "127.0.0.1":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(host, *rest)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return hosts


def test_closed_port_is_tried_once(new_run, lookups):
    host = f"127.0.0.1:{closed_port()}"
    assert messages_of_many_apps(new_run(), f"http://{host}") == {f"cannot reach {host}: the connection was refused"}
    assert len(lookups) == 1


def test_unknown_name_is_tried_once(new_run, lookups):
    messages = messages_of_many_apps(new_run(), "http://charts.invalid")
    assert (messages, len(lookups)) == ({"cannot reach charts.invalid: the host name is not known"}, 1)


def test_silent_host_is_tried_once(new_run, lookups, monkeypatch):
    monkeypatch.setattr(http, "SILENCE_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        host = f"127.0.0.1:{silent.getsockname()[1]}"
        assert messages_of_many_apps(new_run(), f"http://{host}") == {f"cannot reach {host}: it does not answer"}
    assert len(lookups) == 1


@pytest.mark.parametrize(
    ("reply", "why"), [(Reply(503), "it answers with status 503"), (None, "the connection broke off")]
)
def test_failing_host_gets_one_round_of_retries(site, new_run, reply, why):
    site.pages = {f"/{number}": reply for number in range(20)}
    assert messages_of_many_apps(new_run(), site.url) == {f"cannot reach {site.host}: {why}"}
    assert len(site.requests) == 3


@pytest.mark.parametrize(
    "fault",
    [Reply(500), Reply(503), Reply(429), None, Reply(200, b"a", {"Content-Length": "4", "Connection": "close"})],
    ids=["500", "503", "429", "hangs up", "cut short"],
)
def test_passing_fault_is_retried(site, new_run, fault):
    replies = iter([fault, fault, b"a: 1"])
    site.pages["/values.yaml"] = lambda request: next(replies)
    assert new_run().file(f"{site.url}/values.yaml").content == b"a: 1"


def test_one_failing_page_does_not_condemn_its_host(site, new_run):
    site.pages = {"/bad": Reply(500), "/good": b"fine"}
    remotes = new_run()
    with pytest.raises(NotEvaluated, match="status 500"):
        remotes.file(f"{site.url}/bad")
    assert remotes.file(f"{site.url}/good").content == b"fine"


def test_downloads_from_one_host_overlap(site, new_run):
    together = threading.Barrier(4, timeout=20)
    site.pages = {f"/{number}": lambda request: b"%d" % together.wait() for number in range(4)} | {"/first": b""}
    remotes = new_run()
    remotes.file(f"{site.url}/first")
    with ThreadPoolExecutor(4) as pool:
        bodies = pool.map(lambda number: remotes.file(f"{site.url}/{number}").content, range(4))
        assert sorted(bodies) == [b"0", b"1", b"2", b"3"]


@pytest.mark.parametrize("reply", [Reply(503), b"a: 1"], ids=["before a retry", "during a download"])
def test_interrupt_ends_a_fetch(site, new_run, monkeypatch, reply):
    monkeypatch.setattr(process, "_stopped", threading.Event())
    site.pages["/a"] = lambda request: process.stop_all() or reply
    with pytest.raises(RunError, match="interrupted"):
        new_run().file(f"{site.url}/a")
    assert len(site.requests) == 1


def test_connection_is_used_again(site, new_run, lookups):
    site.pages = {"/a": b"a", "/b": b"b"}
    remotes = new_run()
    assert [remotes.file(site.url + path).content for path in site.pages] == [b"a", b"b"]
    assert len(lookups) == 1


@pytest.mark.parametrize(
    "reply",
    [Reply(200, b"x" * 2000), Reply(200, compress(b"x" * 2000), {"Content-Encoding": "gzip"})],
    ids=["as declared", "when decompressed"],
)
def test_download_past_the_limit_is_refused(site, new_run, monkeypatch, reply):
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", 1000)
    site.pages["/big"] = reply
    with pytest.raises(Broken, match="/big is larger than the limit"):
        new_run().file(f"{site.url}/big")


@pytest.mark.parametrize(("location", "message"), [("/a", "more than 10 times"), ("file:///a", "not an http or https")])
def test_bad_redirect(site, new_run, location, message):
    site.pages["/a"] = Reply(302, headers={"Location": location})
    with pytest.raises(NotEvaluated, match=message):
        new_run().file(f"{site.url}/a")


def test_login_follows_a_redirect_on_its_own_host(private_site, new_run):
    private_site.pages = {"/a": Reply(301, headers={"Location": "b"}), "/b": b"found"}
    assert new_run(private_site.url).file(f"{private_site.url}/a") == (b"found", True)


@pytest.mark.parametrize("url", ["http://", "http://a b/c", "http://a:99999/", "http://a\\@b/", "http://a/\nb", "-x"])
def test_malformed_url_is_broken(new_run, lookups, url):
    with pytest.raises(Broken, match="not a valid URL"):
        new_run().file(url)
    assert lookups == []


def test_proxy_is_used_with_its_own_login(site, new_run, lookups):
    site.pages["http://charts.invalid/values.yaml"] = b"a: 1"
    remotes = new_run(http_proxy=f"http://{':'.join(LOGIN)}@{site.host}")
    assert remotes.file("http://charts.invalid/values.yaml").content == b"a: 1"
    assert site.requests[0].headers["Proxy-Authorization"] == basic(LOGIN)


@pytest.mark.parametrize(
    ("url", "no_proxy", "is_proxied"),
    [
        ("https://charts.example.com", "", True),
        ("http://charts.example.com", "", False),
        ("https://localhost:5000", "", False),
        ("https://charts.example.com", "*", False),
        ("https://charts.example.com", "other.example, Example.com", False),
        ("https://charts.example.com", "*.example.com", False),
        ("https://example.com", ".example.com", True),
        ("https://notexample.com", "example.com", True),
        ("https://example.com", "example.com:443", False),
        ("https://example.com:8443", "example.com:443", True),
        ("https://192.0.2.7", "192.0.2.0/24", False),
        ("https://192.0.2.7", "198.51.100.0/24", True),
    ],
)
def test_choice_of_proxy(url, no_proxy, is_proxied):
    proxy = proxy_for(parse_url(url), {"HTTPS_PROXY": "proxy.example:3128", "no_proxy": no_proxy})
    assert (proxy and proxy.origin) == ("http://proxy.example:3128" if is_proxied else None)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_own_authority_is_trusted_only_when_named(new_run, tmp_path, monkeypatch, variable):
    verify_strictly(monkeypatch)
    authority = str(tmp_path / "authority")
    with chart_server(tls=server_context(tmp_path)) as site:
        archive = site.add_chart("web", "1.0.0")
        with pytest.raises(NotEvaluated, match="set SSL_CERT_FILE"):
            new_run().chart(site.url, "web", "1.0.0")
        assert new_run(**{variable: authority}).chart(site.url, "web", "1.0.0").archive == archive


@pytest.mark.parametrize(("is_named", "setting"), [(True, "ARGOPLAN_CREDENTIALS"), (False, "")])
def test_refusal_names_the_setting_only_where_it_would_help(private_site, new_run, is_named, setting):
    with pytest.raises(NotEvaluated, match="was refused") as caught:
        new_run(may_authenticate=lambda url: is_named).file(f"{private_site.url}/a")
    assert caught.value.setting == setting
