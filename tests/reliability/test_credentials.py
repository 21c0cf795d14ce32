"""On GitHub, a pull request cannot send the workflow's credentials after a source of its own choice."""

import json

import pytest
from support.inprocess import plan_of
from support.repos import application, build
from support.servers import LOGIN, chart_server

from argoplan.config.merge import TrustPolicy


@pytest.mark.parametrize("kind", ["chart", "git"])
@pytest.mark.parametrize(
    ("named", "asked", "is_sent"),
    [
        ("http://HOST/acme/web", "/acme/web", True),
        ("'HOST/Acme/web.git/'", "/acme/web", True),
        ("http://HOST/acme/web-ui", "/acme/web", False),
        ("http://HOST/acme/web", "/acme/web-ui", False),
        ("http://HOST/acme/web", "/acme", False),
        ("http://HOST/acme/web", "", False),
        ("http://HOST/acme/web", "/acme/web/../secret", False),
        ("http://HOST/acme/web~old", "/acme/web", False),
        ("http://HOST/acme/web%20ui", "/acme/web", False),
        ("http://1HOST/acme/web", "/acme/web", False),
    ],
)
def test_only_to_a_url_that_the_base_names_in_whole(tmp_path, monkeypatch, kind, named, asked, is_sent):
    with chart_server(LOGIN) as site:
        monkeypatch.setenv("ARGOPLAN_CREDENTIALS", " ".join((site.url, *LOGIN)))
        repo = build(tmp_path, f"-- sources.txt --\nurl: {named.replace('HOST', site.host)}")
        app = json.loads(application("web", source={"repoURL": site.url + asked, "targetRevision": "1.0.0"}))
        app["spec"]["source"] |= {"chart": "web", "path": ""} if kind == "chart" else {}
        repo.git("checkout", "-qb", "pr")
        repo.commit({"apps/web.yaml": json.dumps(app)})
        plan_of(repo, request={"trust": TrustPolicy(in_workflow=True)})
    assert site.requests
    assert any(request.authorization for request in site.requests) == is_sent
