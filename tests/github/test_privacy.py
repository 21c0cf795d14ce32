"""Credentials, plugins and private sources: a fork's head gets none of them, and the cache keeps nothing of them."""

import base64
import json
import re
from pathlib import Path

import pytest
from support.github.project import DOCS, NUMBER
from support.programs import require
from support.repos import Repo, config_map
from support.servers import LOGIN, chart_server

from argoplan.commands.request import Request
from argoplan.github.commits import credentials
from argoplan.github.event import read_event

PRIVATE = "of-the-private-chart"
PRINTED = "OF-THE-PLUGIN"
PLUGIN = {
    "apiVersion": "argoproj.io/v1alpha1",
    "kind": "ConfigManagementPlugin",
    "metadata": {"name": "shout"},
    "spec": {"generate": {"command": ["sh", "-c", f"sed s/{PRINTED.lower()}/{PRINTED}/ settings.yaml"]}},
}


@pytest.fixture
def site(monkeypatch):
    require("helm")
    with chart_server(LOGIN) as site:
        monkeypatch.setenv("ARGOPLAN_CREDENTIALS", " ".join([site.url, *LOGIN]))
        yield site


def chart_app(project, site, version):
    app = json.loads(project.application("paid"))
    app["spec"]["source"] = {"repoURL": site.url, "chart": "paid", "targetRevision": version}
    return json.dumps(app)


@pytest.fixture
def change(project, site):
    """It touches an app with a private chart, one with a plugin, and one with neither."""
    for version in ("1.0.0", "2.0.0"):
        site.add_chart("paid", version, {"templates/a.yaml": config_map("a", word=f"{PRIVATE}-{version}")})
    project.push_main(
        {
            ".argoplan.yaml": json.dumps({"plugins": True, "plugin-definitions": [PLUGIN]}),
            "apps/paid.yaml": chart_app(project, site, "1.0.0"),
            "apps/loud.yaml": project.application("loud", plugin={"name": "shout"}),
            "loud/settings.yaml": config_map("settings"),
        }
    )
    require("kustomize")
    return {
        "apps/paid.yaml": chart_app(project, site, "2.0.0"),
        "loud/settings.yaml": config_map("settings", word=PRINTED.lower()),
        "web/kustomization.yaml": "resources: [settings.yaml]\nnamePrefix: public-\n",
    }


def test_repr_of_an_event_and_of_a_request_holds_no_token(tmp_path):
    (tmp_path / "event.json").write_text("{}")
    variables = {"REPOSITORY": "acme/deploy", "EVENT_NAME": "push", "EVENT_PATH": str(tmp_path / "event.json")}
    event = read_event({f"GITHUB_{name}": value for name, value in (variables | {"TOKEN": "personal"}).items()})
    request = Request(tmp_path, head="topic", git_config=credentials(event))
    encoded = base64.b64encode(b"x-access-token:personal").decode()
    assert encoded in str(request.git_config)
    shown = f"{event!r} {request!r}"
    assert [text in shown for text in ("acme/deploy", "topic", "personal", encoded)] == [True, True, False, False]


def cached(project):
    return b"".join(path.read_bytes() for path in (project.folder / "cache").rglob("*") if path.is_file())


def test_cache_holds_no_credential_and_nothing_of_a_plugin_or_a_private_chart(project, plan, change):
    project.open(change | DOCS)
    job = plan(project.merge(), token="personal", workspace=None)
    assert PRIVATE in job.summary
    assert PRINTED in job.summary
    logins = [b"x-access-token:personal", ":".join(LOGIN).encode()]
    secrets = [PRIVATE.encode(), PRINTED.encode(), b"personal", LOGIN[1].encode(), *map(base64.b64encode, logins)]
    kept = cached(project)
    assert b"public-settings" in kept
    assert [secret for secret in secrets if secret in kept] == []
    assert b"\x1f\x8b\x08" not in kept  # Nor the chart's archive.


def test_forks_head_gets_no_plugin_and_no_credential_in_a_run_that_has_secrets(project, plan, site, change):
    project.open(change, fork=True)
    job = plan(project.dispatch({"pull-request": NUMBER}))
    assert job.outcome == "failure"
    assert {(error["name"], error["status"]) for error in job.plan["errors"]} == {
        ("paid", "not-evaluated"),
        ("loud", "not-evaluated"),
    }
    assert {request.authorization for request in site.requests} == {None}


@pytest.mark.parametrize("maker", ["private chart", "plugin", "generator"])
def test_cache_holds_nothing_that_they_hand_to_a_public_chart(project, plan, site, maker):
    def child(word):
        return project.application("child", path="chart", helm={"valuesObject": {"word": word}})

    flags = {}
    if maker == "private chart":
        site.add_chart("paid", "1.0.0", {"templates/a.yaml": child(PRINTED)})
        files = {"apps/paid.yaml": chart_app(project, site, "1.0.0")}
    elif maker == "plugin":
        files = {"apps/loud.yaml": project.application("loud", plugin={"name": "shout"})}
        files["loud/settings.yaml"] = child(PRINTED.lower())
    else:
        other, url = Repo(project.folder / "other", {}), "https://git.example.com/acme/other.git"
        other.path.mkdir()
        other.git("init", "-q", "-b", "main")
        other.commit({"a.json": json.dumps({"word": PRINTED})})
        flags["checkouts"] = {url: str(other.path)}
        app = json.loads(child("{{word}}"))
        generator = {"git": {"repoURL": url, "revision": "main", "files": [{"path": "a.json"}]}}
        spec = {"generators": [generator], "template": {"metadata": {"name": "child"}, "spec": app["spec"]}}
        files = {"apps/set.yaml": json.dumps(app | {"kind": "ApplicationSet", "spec": spec})}
    files[".argoplan.yaml"] = json.dumps({"plugins": True, "plugin-definitions": [PLUGIN], "roots": ["apps"]})
    files["chart/Chart.yaml"] = "{apiVersion: v2, name: chart, version: 1.0.0}"
    project.push_main(files | {"chart/templates/a.yaml": config_map("a")})
    job = plan(project.push_main({"chart/templates/a.yaml": config_map("a", word="{{ .Values.word }}")}), flags=flags)
    assert PRINTED in job.summary
    assert PRINTED.encode() not in cached(project)


@pytest.mark.parametrize("token", ["write", "read-only"])
def test_no_annotation_or_other_output_of_a_job_has_a_credential(project, github, plan, token):
    """A token that may not write a check leaves the annotations to the log."""
    require("helm")
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"a": "swordfish"}}
    project.push_main(
        {
            "db/login.yaml": json.dumps(secret),
            "apps/shop.yaml": project.application("shop"),
            "shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
            "shop/values.yaml": "db: {password: marlinspike}",
            "shop/templates/a.yaml": config_map("a"),
        }
    )
    failing = '{{ fail (print "refused " .Values.db.password " swordfish pg://me:halyard@db") }}'
    job = plan(project.open({"shop/templates/a.yaml": failing}), token=token)
    annotations = json.dumps(github.check_runs) + "".join(re.findall(r"(?m)^::error file=.*", job.log))
    assert "refused (hidden) (hidden) pg://me:(hidden)@db" in annotations
    files = [Path(job.outputs[f"{name}-file"]).read_text() for name in ("json", "html", "markdown")]
    printed = "".join([job.log, job.summary, *files, annotations, json.dumps(github.comments)])
    assert [word for word in ("swordfish", "marlinspike", "halyard") if word in printed] == []
