"""What a plan knows that it does not know: baselines, declared clusters, and parents that are out of sight."""

import json

import pytest
from support.inprocess import plan_of
from support.repos import REPO_URL, application, build, changes, config_map

CLAIM = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}"
BROKEN = "apiVersion: v1\nkind: [\nmetadata: {}"


def application_set(generator, path="db"):
    spec = json.loads(application("db", path))["spec"] | {"destination": {"server": "{{server}}", "namespace": "db"}}
    spec = {"generators": [generator], "template": {"metadata": {"name": "db-{{name}}"}, "spec": spec}}
    metadata = {"name": "db", "namespace": "argocd"}
    return json.dumps(
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": metadata, "spec": spec}
    )


def cluster(name="eu", env="prod"):
    labels = {"argocd.argoproj.io/secret-type": "cluster", "env": env}
    metadata = {"name": "eu", "namespace": "argocd", "labels": labels}
    data = {"name": name, "server": "https://eu.example.com"}
    return json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})


def planned(folder, *commits, **flags):
    """The last of `commits` is the change. A file with no text is removed."""
    repo = build(folder, "-- README.md --\nHello.\n")
    ids = []
    for files in commits:
        for path in (path for path, text in files.items() if text is None):
            (repo.path / path).unlink()
        ids.append(repo.commit({path: text for path, text in files.items() if text is not None}))
    return plan_of(repo, ids[-2], ids[-1], guard="stateful", **flags)


def due(plan):
    return {f"{item['kind']}/{item['name']}" for item in plan["deletions"] if item["when"] != "never"}


DB = {"root.yaml": application("root", "apps"), "db/cm.yaml": config_map("a"), "db/claim.yaml": CLAIM}
APP = DB | {"apps/db.yaml": application("db", finalizer=True), "apps/keep.yaml": config_map("keep")}
LISTED = {"list": {"elements": [{"name": "eu", "server": "https://eu.example.com"}]}}


@pytest.mark.parametrize(
    ("good", "fault", "fix"),
    [
        pytest.param(APP, {"db/bad.yaml": BROKEN}, {"db/bad.yaml": None, "db/claim.yaml": None}, id="an app"),
        pytest.param(APP, {"db/bad.yaml": BROKEN}, {"apps/db.yaml": None}, id="an app that is removed"),
        pytest.param(APP, {"apps/bad.yaml": BROKEN}, {"apps/bad.yaml": None, "apps/db.yaml": None}, id="a parent"),
        pytest.param(
            DB | {"apps/db.yaml": application_set(LISTED)},
            {"apps/db.yaml": application_set({"matrix": {"generators": [LISTED]}})},
            {"apps/db.yaml": application_set({"list": {"elements": []}})},
            id="a set",
        ),
    ],
)
def test_what_fails_at_the_base_is_compared_with_its_last_render(tmp_path, good, fault, fix):
    plan = planned(tmp_path, good, fault, {"README.md": "Later."}, fix)
    assert (plan["outcome"], plan["unknown_deletions"]) == ("blocked", [])
    assert "PersistentVolumeClaim/data" in due(plan)
    assert any("the last commit at which it rendered" in item["message"] for item in plan["warnings"])


def test_a_fix_that_deletes_nothing_is_not_blocked(tmp_path):
    plan = planned(tmp_path, APP, {"db/cm.yaml": BROKEN}, {"db/cm.yaml": config_map("a", level="debug")})
    assert (plan["errors"], changes(plan)) == ([], {"db": "changed ~ConfigMap/a"})
    assert plan["outcome"] == "changes"


def test_a_fix_with_no_baseline_is_blocked(tmp_path):
    plan = planned(tmp_path, APP | {"db/bad.yaml": BROKEN}, {"db/bad.yaml": None})
    assert (plan["outcome"], [item["name"] for item in plan["unknown_deletions"]]) == ("blocked", ["db"])


def test_a_shallow_clone_fetches_the_history_for_a_baseline(tmp_path):
    repo = build(tmp_path, "-- README.md --\nHello.\n")
    repo.commit(APP)
    repo.commit({"db/cm.yaml": BROKEN})
    repo.git("clone", "-q", "--depth=1", repo.path.as_uri(), str(tmp_path / "clone"))
    repo.path = tmp_path / "clone"
    repo.write({"db/cm.yaml": config_map("a", level="debug")})
    plan = plan_of(repo, "main", None, guard="stateful", repo_urls=[REPO_URL])
    assert (plan["errors"], changes(plan)) == ([], {"db": "changed ~ConfigMap/a"})
    assert plan["outcome"] == "changes"


def test_the_change_cannot_name_its_own_app_as_unplanned(tmp_path):
    head = {".argoplan.yaml": "unplanned-apps: [db]", "db/claim.yaml": None}
    assert planned(tmp_path, APP | {"db/bad.yaml": BROKEN}, head)["outcome"] == "failure"


@pytest.mark.parametrize("edited", [cluster(env="dev"), cluster(name="europe")], ids=["relabelled", "renamed"])
@pytest.mark.parametrize("maker", [{}, {"clusters.yaml": application("clusters", "db/clusters")}], ids=["root", "app"])
def test_declared_clusters_are_evaluated_with_no_configuration(tmp_path, maker, edited):
    selecting = application_set({"clusters": {"selector": {"matchLabels": {"env": "prod"}}}})
    base = DB | maker | {"apps/db.yaml": selecting, "db/clusters/eu.yaml": cluster()}
    plan = planned(tmp_path, base, {"db/clusters/eu.yaml": edited})
    assert (plan["outcome"], plan["errors"], plan["unknown_deletions"]) == ("blocked", [], [])
    assert {"Application/db-eu", "PersistentVolumeClaim/data"} <= due(plan)


def test_a_pinned_parent_may_make_an_app_that_follows(tmp_path):
    text = f"""
-- pinned.yaml --
{application("pinned", "apps", source={"targetRevision": "v1"})}
-- dev.yaml --
{application("dev", "db", syncPolicy={})}
-- db/cm.yaml --
{config_map("a")}
-- db/claim.yaml --
{CLAIM}
== tag v1 ==
-- apps/prod.yaml --
{application("prod", "db")}
== head ==
-- db/claim.yaml [delete] --
"""
    plan = plan_of(build(tmp_path, text))
    assert {(item["application"], item["when"]) for item in plan["deletions"]} == {("dev", "later"), ("prod", "merge")}


@pytest.mark.parametrize(("file", "outcome"), [("db/anything.conf.j2", "failure"), ("db/README.md", "unchanged")])
def test_a_file_that_no_app_reads_touches_a_parent_that_fails(tmp_path, file, outcome):
    assert planned(tmp_path, APP | {"apps/bad.yaml": BROKEN}, {file: "new"})["outcome"] == outcome
