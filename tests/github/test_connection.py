"""The way to an Enterprise Server."""

import pytest
import requests
from support.certificates import server_context, verify_strictly
from support.servers import chart_server

from argoplan.github.connection import requester


def test_an_authority_that_only_strict_verification_refuses_is_trusted_once_named(tmp_path, monkeypatch):
    verify_strictly(monkeypatch)
    with chart_server(tls=server_context(tmp_path)) as site:
        site.pages["/api/v3/meta"] = b'{"installed_version": "3.17"}'
        server = requester(f"{site.url}/api/v3", "token")
        with pytest.raises(requests.exceptions.SSLError):
            server.requestJsonAndCheck("GET", "/meta")
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority"))
        assert server.requestJsonAndCheck("GET", "/meta")[1]["installed_version"] == "3.17"
