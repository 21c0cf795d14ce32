"""The Applications are in one repository, and the change is to the one that they deploy."""

import pytest
from support.conformance.case import repo_dir
from support.inprocess import messages, plan_of
from support.repos import REPO_URL, application, build, changes, config_map

URL = "https://git.example.com/acme/apps.git"
TEXT = f"""
-- db/cm.yaml --
{config_map("a")}
== repo {URL} ==
-- plain/db.yaml --
{application("db")}
-- install/argo.yaml --
{{chart: argo-cd, version: 8.3.0}}
-- plain/notes.yaml --
[not, a, manifest]
-- nested/overlay/kustomization.yaml --
resources: [db.yaml]
-- nested/overlay/db.yaml --
{application("db")}
-- chart/Chart.yaml --
{{apiVersion: v2, name: apps, version: 1.0.0}}
-- chart/prod.yaml --
enabled: true
-- chart/templates/db.yaml --
{{{{ if .Values.enabled }}}}{application("db")} {{{{ end }}}}
== head ==
-- db/cm.yaml --
{config_map("a", level="debug")}
"""


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return build(tmp_path_factory.mktemp("two"), TEXT)


@pytest.fixture
def _reachable(repo, monkeypatch):
    for name, value in repo.env.items():
        monkeypatch.setenv(name, value)


@pytest.mark.usefixtures("_reachable")
@pytest.mark.parametrize(
    "path", ["plain/db.yaml?ref=main", "plain", "nested", "nested/overlay", "chart:prod.yaml?ref=main"]
)
def test_each_form_of_root(repo, path):
    plan = plan_of(repo, roots=[f"{URL}//{path}"])
    assert (plan["errors"], changes(plan)) == ([], {"db": "changed ~ConfigMap/a"})


def test_a_local_clone_stands_in(repo):
    plan = plan_of(repo, roots=[f"{URL}//plain"], checkouts=[f"{URL}={repo_dir(repo.path.parents[1], URL)}"])
    assert (plan["errors"], changes(plan)) == ([], {"db": "changed ~ConfigMap/a"})


@pytest.mark.usefixtures("_reachable")
@pytest.mark.parametrize(
    ("path", "cause"),
    [("plian", "did you mean plain?"), ("plain?ref=v9", "no revision 'v9'"), ("install", "holds no Application")],
)
def test_a_wrong_root_is_named(repo, path, cause):
    text = messages(plan_of(repo, roots=[f"{URL}//{path}"])["errors"])
    assert (f"{URL}//{path}" in text, cause in text) == (True, True)


def test_one_slash_before_the_path_gets_advice(repo):
    assert f"did you mean {URL}//plain?" in messages(plan_of(repo, roots=[f"{URL}/plain"])["errors"])


def test_a_clone_that_is_none_names_its_flag(repo, tmp_path):
    plan = plan_of(repo, roots=[f"{URL}//plain"], checkouts=[f"{URL}={tmp_path}"])
    assert "--checkout" in messages(plan["errors"])


@pytest.mark.usefixtures("_reachable")
def test_the_version_of_argo_cd_is_read_there_too(repo):
    assert plan_of(repo, roots=[f"{URL}//plain"])["context"]["tools"]["Argo CD"].startswith("3.1")


def test_a_url_of_this_repository_is_read_on_each_side(tmp_path):
    text = f"-- argocd/db.yaml --\n{application('db')}\n-- db/cm.yaml --\n{config_map('a')}\n"
    repo = build(tmp_path, f"{text}== head ==\n-- argocd/db.yaml [delete] --\n")
    assert changes(plan_of(repo, roots=[f"{REPO_URL}//argocd"])) == {"db": "removed -ConfigMap/a"}


def test_init_writes_no_login(tmp_path):
    repo = build(tmp_path, TEXT)
    root = f"{URL}//plain"
    clone = f"{URL}={repo_dir(repo.path.parents[1], URL)}"
    repo.run("init", "--root", root.replace("://", "://bot:swordfish@"), "--checkout", clone)
    assert f"- {root}\n" in (repo.path / ".argoplan.yaml").read_text()


def test_a_root_out_of_reach_is_a_failure(repo):
    plan = plan_of(repo, roots=[f"{URL}//plain"])
    assert (plan["outcome"], [gap["cause"] for gap in plan["gaps"]]) == ("failure", ["not-evaluated"])


def test_the_advice_offers_it(repo):
    assert "URL//PATH?ref=REV" in messages(plan_of(repo)["errors"])
