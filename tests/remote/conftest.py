import pytest
from support import servers

from argoplan.remote import http, rationing
from argoplan.remote.remotes import Remotes
from argoplan.tools.cache import Cache


@pytest.fixture(autouse=True)
def _retry_at_once(monkeypatch):
    monkeypatch.setattr(http, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(rationing, "PAUSES", (0,) * len(rationing.PAUSES))


@pytest.fixture
def site():
    with servers.chart_server() as server:
        yield server


@pytest.fixture
def private_site():
    with servers.chart_server(servers.LOGIN) as server:
        yield server


@pytest.fixture
def new_run(tmp_path):
    """Makes the Remotes of one run. All of a test's runs share a cache; `logins` are the URLs that LOGIN is for."""

    def make(*logins, login=servers.LOGIN, may_authenticate=lambda url: True, **environ):
        environ["ARGOPLAN_CREDENTIALS"] = "\n".join(" ".join((url, *login)) for url in logins)
        return Remotes(Cache(tmp_path / "cache", 1 << 30), may_authenticate=may_authenticate, environ=environ)

    return make


@pytest.fixture
def cached_files(tmp_path):
    return lambda: list(tmp_path.glob("cache/entries/*"))
