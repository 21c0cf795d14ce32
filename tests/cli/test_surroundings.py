"""Checkouts that are not whole, temporary folders that are of no use, and readers that leave early."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
from support.inprocess import messages, plan_of
from support.repos import COMMAND, REPO_URL, Repo, application, build, changes, config_map, parsed
from support.servers import closed_port
from support.sources import chart, plugin

APPS = f"""
-- argocd/web.yaml --
{application("web")}
-- argocd/db.yaml --
{application("db")}
-- web/cm.yaml --
{config_map("web", level="info")}
-- db/cm.yaml --
{config_map("db")}
== head ==
-- web/cm.yaml [edit] --
info => debug
"""
EDITED = {"web": "changed ~ConfigMap/web"}


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = build(tmp_path_factory.mktemp("surroundings"), APPS)
    repo.git("config", "uploadpack.allowFilter", "true")
    return repo


@pytest.fixture
def clone(repo, tmp_path, monkeypatch):
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)

    def clone(*options):
        repo.git("clone", "-q", *options, repo.path.as_uri(), str(tmp_path / "clone"))
        return Repo(tmp_path / "clone", repo.env)

    return clone


def work_tree_plan(repo):
    return plan_of(repo, "main", None, repo_urls=[REPO_URL])


@pytest.mark.parametrize("shape", ["--cone", "--no-cone", "--sparse-index"])
@pytest.mark.parametrize("options", [(), ("--filter=blob:none",)], ids=["whole", "partial"])
def test_what_a_sparse_checkout_leaves_out_is_not_deleted(clone, options, shape):
    sparse = clone("--sparse", *options)
    sparse.git("sparse-checkout", "set", shape, "web")
    assert not (sparse.path / "db").exists()
    sparse.write({"web/cm.yaml": config_map("web", level="debug"), "db/new.yaml": config_map("new")})
    assert changes(work_tree_plan(sparse)) == EDITED | {"db": "changed +ConfigMap/new"}


def test_a_partial_clone_asks_its_remote_once_for_each_side(clone, tmp_path, monkeypatch):
    sparse = clone("--sparse", "--filter=blob:none")
    monkeypatch.setenv("GIT_TRACE", str(tmp_path / "trace"))
    assert changes(plan_of(sparse, repo_urls=[REPO_URL])) == EDITED
    assert (tmp_path / "trace").read_text().count("built-in: git upload-pack") == 2


def test_a_partial_clone_whose_remote_is_gone(clone, tmp_path):
    sparse = clone("--sparse", "--filter=blob:none")
    sparse.git("remote", "set-url", "origin", (tmp_path / "gone").as_uri())
    plan = work_tree_plan(sparse)
    assert (plan["outcome"], plan["deletions"]) == ("failure", [])
    assert "it is a partial clone" in messages(plan["errors"])


def test_a_clone_that_was_never_checked_out(clone):
    plan = work_tree_plan(clone("--no-checkout"))
    assert (plan["outcome"], plan["deletions"]) == ("failure", [])
    assert "has not been checked out" in messages(plan["errors"])


@pytest.mark.parametrize("name", ["../absent", "../a b", "web"])
def test_an_odd_tmpdir_changes_no_plan(tmp_path, name):
    repo = build(tmp_path, APPS)
    repo.commit(chart() | {"argocd/shop.yaml": application("shop", source={"helm": {"values": "a: 1"}})})
    repo.write({"shop/values.yaml": "level: debug"})
    (repo.path / "../a b").mkdir()
    plan = parsed(repo.run("diff", "--no-validate", "-o", "json", env={"TMPDIR": str(repo.path / name)}))
    assert (changes(plan), plan["errors"], plan["warnings"]) == ({"shop": "changed ~ConfigMap/shop"}, [], [])


def test_a_tmpdir_that_helm_would_misread(repo, tmp_path):
    (temp := tmp_path / "a,b").mkdir()
    assert f"{temp} has a comma" in messages(repo.plan(env={"TMPDIR": str(temp)})["errors"])


@pytest.mark.parametrize(("options", "cause"), [("size=64k", "is full"), ("noexec", "does not let programs run")])
def test_a_tmpdir_that_is_of_no_use_is_named(tmp_path, options, cause):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], capture_output=True).returncode:
        pytest.skip("a file system of its own needs a mount namespace")
    repo = build(tmp_path, APPS)
    tool = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ConfigManagementPlugin"} | plugin("cat cm.yaml")
    app = application("db", source={"plugin": {"name": "tool"}})
    repo.commit({"argocd/tool.yaml": json.dumps(tool), "argocd/db.yaml": app})
    repo.write({"db/large": os.urandom(100_000)})
    (temp := tmp_path / "temp").mkdir()
    script = f'mount -t tmpfs -o {options} none "$TMPDIR" && {shlex.join(COMMAND)} diff --plugins -o json'
    env = os.environ | repo.env | {"TMPDIR": str(temp)}
    plan = parsed(
        subprocess.run([*unshare, "sh", "-c", script], cwd=repo.path, env=env, capture_output=True, text=True)
    )
    assert plan["outcome"] == "failure"
    assert f"the temporary folder {temp} {cause}" in messages(plan["errors"])
    assert "set TMPDIR" in messages(plan["errors"])


@pytest.mark.parametrize(
    ("words", "failure"),
    [
        ("diff --no-validate --head pr", 2),
        ("diff --no-validate --head main --detailed-exitcode", 1),
        ("github --no-validate --head pr", 2),
        ("render", 2),
        ("list", 2),
        ("explain web", 2),
        ("init", 2),
        ("schema plan", 2),
        ("--help", 2),
        ("--version", 2),
    ],
)
def test_a_reader_that_has_left(tmp_path, words, failure):
    repo = build(tmp_path, APPS)
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | repo.env | {"PYTHONUNBUFFERED": "", "TMPDIR": str(tmp_path)}
    nowhere = f"http://127.0.0.1:{closed_port()}"
    env |= {"GITHUB_REPOSITORY": "acme/gitops", "GITHUB_API_URL": nowhere, "GITHUB_SERVER_URL": nowhere}
    (event := tmp_path / "event.json").write_text("{}")
    env |= {"GITHUB_EVENT_NAME": "workflow_dispatch", "GITHUB_EVENT_PATH": str(event)}
    with open(writer) as stdout:
        done = subprocess.run([*COMMAND, *words.split()], cwd=repo.path, env=env, stdout=stdout, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (failure, b"")


def test_no_stdout_at_all(repo):
    command = ["sh", "-c", f"{shlex.quote(sys.executable)} -m argoplan diff --head pr >&-"]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "stdout is closed" in done.stderr
