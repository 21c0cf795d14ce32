"""`diff --live` and `clusters export` against one real Argo CD, which has synced repository.txt.

They are in one module because one stack runs at a time, and takes long to start.
"""

import base64
import contextlib
import json
import re
from pathlib import Path

import pytest
import yaml
from kubernetes.config import incluster_config
from support import repos
from support.conformance.stack import KUBE, PROGRAMS, wait
from support.github.project import Project
from support.inprocess import messages, plan_of
from support.live import APPS, EDGE, TOP, app_named, named, synced
from support.programs import require
from support.repos import changes

from argoplan.cluster import server
from argoplan.cluster.connection import Connection
from argoplan.config.merge import TrustPolicy

pytestmark = pytest.mark.xdist_group("live")

RBAC = "rbac.authorization.k8s.io/v1"
CONTAINER = "/spec/template/spec/containers/0"
DATA_ELEMENT = "          - {name: data, option: Validate=true}\n"
EDGE_SECRET = named("v1", "Secret", "argocd", "edge")


@pytest.fixture(scope="module")
def argo(tmp_path_factory):
    for program in PROGRAMS:
        require(program)
    with synced(tmp_path_factory.mktemp("live")) as running:
        yield running


@pytest.fixture
def live(argo):
    yield argo
    argo.reset()


def put(path, value):
    return [{"op": "add", "path": path, "value": value}]


def tracked(app, kind, namespace, name, subject=None, annotations=None, **fields):
    obj = named("v1", kind, namespace, name, **fields)
    mark = {"argocd.argoproj.io/tracking-id": f"{app}:/{kind}:{namespace}/{subject or name}"}
    obj["metadata"]["annotations"] = mark | (annotations or {})
    return obj


def drifted(plan):
    """In the form of `Live.out_of_sync`."""
    assert not plan["errors"], messages(plan["errors"])
    apps = {app["name"]: sorted(f"{r['kind']}/{r['name']}" for r in app["resources"]) for app in plan["applications"]}
    return {name: resources for name, resources in apps.items() if resources}


def edited_lines(plan, kind, name):
    [diff] = (
        r["diff"] for app in plan["applications"] for r in app["resources"] if (r["kind"], r["name"]) == (kind, name)
    )
    return [f"{line[0]} {line[1:].strip()}" for line in diff.splitlines()[2:] if line[0] in "+-"]


def deletions(plan):
    return {f"{item['kind']}/{item['name']}": item["when"] for item in plan["deletions"]}


def seen_by_argo_cd(live, expected):
    with contextlib.suppress(TimeoutError):  # Its cache follows the cluster with a delay.
        wait("Argo CD to notice", lambda: live.out_of_sync() == expected, 30)
    return live.out_of_sync()


def assert_unchanged(plan):
    assert (plan["applications"], plan["roots"], plan["errors"], plan["outcome"]) == ([], [], [], "unchanged")


@pytest.mark.parametrize("strategy", ["subset", "all"])
def test_nothing_drifts_straight_after_a_sync(live, strategy):
    done = live.run("--destination-context", "edge=edge", "--diff-strategy", strategy, "-o", "json")
    plan = repos.parsed(done)
    assert_unchanged(plan)
    assert (done.returncode, plan["warnings"], plan["findings"]) == (0, [], [])
    assert plan["stats"]["rendered"] == plan["stats"]["unaffected"] == len(APPS)


def test_hand_edits_are_found_as_argo_cd_finds_them(live):
    password = base64.b64encode(b"by-hand-0815").decode()
    rule = {"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"]}
    live.edit(named("apps/v1", "Deployment", "web", "web"), put(f"{CONTAINER}/resources/requests/cpu", "600m"))
    live.edit(named("v1", "ConfigMap", "web", "settings"), {"data": {"colour": None, "size": "1"}})
    live.edit(named("v1", "Secret", "web", "login"), {"data": {"password": password}})
    live.edit(named("v1", "Service", "web", "web"), put("/spec/ports/0/port", 81))
    live.edit(named(RBAC, "Role", "web", "web"), put("/rules/-", rule))
    live.edit(named(RBAC, "ClusterRoleBinding", "", "web"), [{"op": "remove", "path": "/subjects/1"}])
    live.edit(named("networking.k8s.io/v1", "NetworkPolicy", "web", "web"), put("/spec/ingress/0/from", []))
    live.delete(named("v1", "ServiceAccount", "web", "web"))
    live.edit(named("apps/v1", "DaemonSet", "chart", "logs"), put(f"{CONTAINER}/image", "logs:2"))
    live.edit(named("batch/v1", "CronJob", "chart", "report"), {"metadata": {"labels": None}})
    live.edit(named("example.com/v1", "Widget", "overlay", "one"), {"spec": {"shiny": True}})
    live.edit(named("example.com/v1", "Gadget", "", "global"), {"spec": {"level": 2}})
    live.edit(named("apps/v1", "Deployment", "applied", "applied"), put(f"{CONTAINER}/env/1/value", "c"))
    live.edit(named("v1", "ConfigMap", "agent", "agent"), {"data": {"level": "debug"}})
    live.edit(app_named("scaled"), put("/spec/syncPolicy/syncOptions/-", "Validate=false"))
    live.add(tracked("scaled", "LimitRange", "default", "stray", spec={"limits": []}))
    expected = {
        "agent-edge": ["ConfigMap/agent"],
        "applied": ["Deployment/applied"],
        "chart": ["CronJob/report", "DaemonSet/logs"],
        "overlay": ["Gadget/global", "Widget/one"],
        "root": ["Application/scaled"],
        "scaled": ["LimitRange/stray"],
        "web": [
            *("ClusterRoleBinding/web", "ConfigMap/settings", "Deployment/web", "NetworkPolicy/web"),
            *("Role/web", "Secret/login", "Service/web", "ServiceAccount/web"),
        ],
    }
    assert seen_by_argo_cd(live, expected) == expected

    done = live.run("--destination-context", "edge=edge", "-o", "json")
    plan = repos.parsed(done)
    assert (done.returncode, drifted(plan)) == (1, expected)
    assert edited_lines(plan, "Deployment", "web") == ["- cpu: 600m", "+ cpu: 0.5"]
    assert edited_lines(plan, "Deployment", "applied") == ["- value: c", "+ value: b"]
    assert "+ServiceAccount/web" in changes(plan)["web"]
    assert deletions(plan) == {"LimitRange/stray": "later"}
    for value in (b"by-hand-0815", b"from-git-4711"):
        assert value.decode() not in done.stdout
        assert base64.b64encode(value).decode() not in done.stdout


def test_what_argo_cd_overlooks_is_no_drift_unless_every_field_is_asked_for(live):
    scaled, db = named("apps/v1", "Deployment", "scaled", "scaled"), named("apps/v1", "StatefulSet", "data", "db")
    live.edit(scaled, put("/spec/replicas", 7) + put(f"{CONTAINER}/image", "scaled:2"))
    live.edit(named("v1", "ConfigMap", "scaled", "tuned"), {"data": {"threads": "8"}}, manager="tuner")
    live.edit(named("v1", "ConfigMap", "web", "spare"), {"metadata": {"labels": {"seen": "yes"}}})
    live.edit(db, put("/spec/template/spec/containers/-", {"name": "sidecar", "image": "proxy:1"}))
    live.edit(app_named("web"), {"metadata": {"annotations": {"on-call": "shop"}}})
    live.edit(named("example.com/v1", "Gadget", "", "global"), {"status": {"ready": True}})
    live.add(named("v1", "ConfigMap", "web", "untracked"))
    live.add(tracked("web", "ConfigMap", "web", "copy", subject="settings"))
    quiet = {"argocd.argoproj.io/compare-options": "IgnoreExtraneous"}
    live.add(tracked("scaled", "ConfigMap", "scaled", "superseded", annotations=quiet))
    assert seen_by_argo_cd(live, {}) == {}
    assert_unchanged(live.plan())
    plan = live.plan(diff_strategy="all")
    assert changes(plan) == {"data": "changed ~StatefulSet/db", "web": "changed ~ConfigMap/spare"}
    assert edited_lines(plan, "StatefulSet", "db") == ["- - image: proxy:1", "- name: sidecar"]


def test_what_the_server_fills_in_or_drops_is_no_drift(live):
    """Some of this is OutOfSync for ever in Argo CD, so here it is a root that someone has applied."""
    text = (TOP / "tests/cluster/respelt.yaml").read_text()
    for obj in yaml.safe_load_all(text):
        live.add(obj)
    live.repo.write({"bootstrap/root.yaml": f"{live.text('bootstrap/root.yaml')}---\n{text}"})
    assert_unchanged(live.plan(diff_strategy="all"))
    volume = {"name": "scratch", "hostPath": {"path": "/srv"}}
    deployment = named("apps/v1", "Deployment", "default", "respelt")
    live.edit(deployment, [{"op": "replace", "path": "/spec/template/spec/volumes/0", "value": volume}])
    live.edit(named("policy/v1", "PodDisruptionBudget", "default", "respelt"), {"spec": {"selector": None}})
    assert [item["kind"] for root in live.plan()["roots"] for item in root["resources"]] == [
        "Deployment",
        "PodDisruptionBudget",
    ]


def test_long_lists_are_read_to_the_last_page(live, monkeypatch):
    monkeypatch.setattr(server, "_PAGE_SIZE", 2)
    assert_unchanged(live.plan())
    assert any("continue=" in event["requestURI"] for event in live.stack.audit() if "argoplan/" in event["userAgent"])


def test_ignored_fields_stay_out_of_a_diff_of_others(live):
    live.edit(named("apps/v1", "Deployment", "scaled", "scaled"), put("/spec/replicas", 7))
    rule = {"resource.customizations.ignoreDifferences._Secret": "jsonPointers: [/data/password]"}
    live.edit(named("v1", "ConfigMap", "argocd", "argocd-cm"), {"data": rule})
    live.replace("web/all.yaml", "from-git-4711", "rotated-elsewhere")
    live.replace("scaled/all.yaml", "  replicas: 1\n", "  replicas: 1\n  paused: true\n")
    plan = live.plan()
    assert changes(plan) == {"scaled": "changed ~Deployment/scaled"}
    assert edited_lines(plan, "Deployment", "scaled") == ["+ paused: true"]


def test_what_git_no_longer_has_shows_as_removed(live):
    live.replace("web/all.yaml", "  revisionHistoryLimit: 3\n", "")
    live.replace("applied/all.yaml", ", {name: B, value: b}", "")
    live.replace("web/all.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: spare}, data: {}}", "")
    live.repo.write({"data/all.yaml": live.text("data/all.yaml").rpartition("---")[0]})
    plan = live.plan(guard="stateful")
    assert edited_lines(plan, "Deployment", "web") == ["- revisionHistoryLimit: 3"]
    assert edited_lines(plan, "Deployment", "applied") == ["- - name: B", "- value: b"]
    assert deletions(plan) == {"ConfigMap/spare": "merge", "PersistentVolumeClaim/backups": "merge"}
    assert plan["outcome"] == "blocked"


def test_a_resource_that_moves_between_apps_is_a_move(live):
    spare = "{apiVersion: v1, kind: ConfigMap, metadata: {name: spare}, data: {}}"
    live.replace("web/all.yaml", spare, "")
    live.repo.write({"scaled/spare.yaml": spare.replace("spare}", "spare, namespace: web}")})
    plan = live.plan()
    assert changes(plan) == {"scaled": "changed +ConfigMap/spare", "web": "changed -ConfigMap/spare"}
    assert [item["certain"] for item in plan["deletions"]] == [False]


def test_live_policies_and_finalizers_decide_the_deletions(live):
    claim = named("v1", "PersistentVolumeClaim", "data", "backups")
    live.edit(app_named("data"), {"spec": {"syncPolicy": {"automated": None}}})
    assert_unchanged(live.plan())
    live.repo.write({"data/all.yaml": live.text("data/all.yaml").rpartition("---")[0]})
    (live.repo.path / "apps/scaled.yaml").unlink()
    assert deletions(live.plan()) == {
        "Application/scaled": "merge",
        "ConfigMap/tuned": "never",
        "Deployment/scaled": "never",
        "PersistentVolumeClaim/backups": "later",
    }
    live.edit(claim, {"metadata": {"annotations": {"argocd.argoproj.io/sync-options": "Prune=false"}}})
    live.edit(app_named("scaled"), {"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}})
    found = deletions(live.plan())
    assert (found["Deployment/scaled"], found["PersistentVolumeClaim/backups"]) == ("merge", "never")


def test_the_version_is_that_of_the_live_controller(live):
    assert "Argo CD" not in live.plan()["context"]["tools"]
    labels = {"app.kubernetes.io/part-of": "argocd"}
    container = {"name": "application-controller", "image": "registry.example.com:5000/argocd:v3.3.6"}
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": labels}, "template": pod}
    controller = named("apps/v1", "StatefulSet", "argocd", "argocd-application-controller", spec=spec)
    controller["metadata"]["labels"] = labels
    live.add(controller)
    live.repo.write({".argoplan.yaml": "argocd-version: '3.4'"})
    assert live.plan()["context"]["tools"]["Argo CD"].startswith("3.3")
    live.edit(
        controller, put("/spec/template/spec/containers/0/image", "registry.example.com/argocd@sha256:" + "0" * 64)
    )
    assert live.plan()["context"]["tools"]["Argo CD"].startswith("3.4")


def test_a_sync_policy_added_by_hand_is_no_drift_and_still_counts(live):
    live.edit(
        named("argoproj.io/v1alpha1", "ApplicationSet", "argocd", "services"),
        put("/spec/syncPolicy", {"applicationsSync": "create-update"}),
    )
    assert_unchanged(live.plan())
    live.replace("apps/services.yaml", DATA_ELEMENT, "")
    assert deletions(live.plan())["Application/data"] == "never"


def test_one_file_tells_which_apps_its_set_adds_and_removes(live, tmp_path):
    file = tmp_path / "appset.yaml"
    file.write_text(live.text("apps/services.yaml").replace("{name: data,", "{name: agent,"))
    live.edit(named("v1", "ConfigMap", "web", "settings"), {"data": {"colour": "red"}})
    done = live.run("--file", file, "--head", "main", "--names-only", "-o", "json")
    plan = repos.parsed(done)
    assert {app["name"]: app["action"] for app in plan["applications"]} == {"agent": "added", "data": "removed"}
    assert (done.returncode, plan["stats"]["applications"], plan["stats"]["rendered"]) == (
        1,
        6,
        4,
    )  # Two may need what goes.
    assert deletions(plan)["PersistentVolumeClaim/backups"] == "merge"
    assert "were not compared" in messages(plan["warnings"])
    assert changes(live.plan([file]))["web"] == "changed ~ConfigMap/settings"


def test_the_commands_in_the_docs_run(live):
    page = (Path(__file__).parents[2] / "docs/live.md").read_text()
    live.repo.write({"appset.yaml": live.text("apps/services.yaml"), ".gitignore": "/appset.yaml"})
    live.repo.git("update-ref", "refs/remotes/origin/main", "main")
    commands = [line.split() for line in re.findall(r"(?m)^argoplan ((?:diff|clusters) [^#>\n]*)", page)]
    runs = [live.run(*words[2:]) if "--live" in words else live.repo.run(*words) for words in commands]
    assert [done.returncode for done in runs] == [0, 0, 0, 0], [done.stdout + done.stderr for done in runs]


def test_the_role_for_apps_alone_tells_that_a_set_is_as_it_was(live):
    assert_unchanged(live.plan([live.repo.path / "apps/services.yaml"], names_only=True, kube_context="narrow"))


def test_a_root_object_drifts_too(live):
    live.edit(named("argoproj.io/v1alpha1", "AppProject", "argocd", "shop"), {"spec": {"description": "Ours"}})
    live.edit(app_named("root"), put("/spec/syncPolicy/automated/prune", False))
    plan = live.plan()
    assert [(item["kind"], item["action"]) for root in plan["roots"] for item in root["resources"]] == [
        ("AppProject", "changed")
    ]
    assert changes(plan) == {"root": "changed"}


def test_a_first_app_that_only_the_cluster_has_is_taken_from_there(live):
    (live.repo.path / "bootstrap/root.yaml").unlink()
    assert_unchanged(live.plan())
    (live.repo.path / "apps/scaled.yaml").unlink()
    assert deletions(live.plan())["Application/scaled"] == "merge"
    assert "read this repository: root" in messages(live.plan(roots=["apps"])["warnings"])


def test_a_destination_without_a_context_is_not_evaluated(live):
    live.edit(named("v1", "ConfigMap", "agent", "agent"), {"data": {"level": "debug"}})
    plan = live.plan(destination_contexts=[])
    assert_unchanged(plan)
    assert [(item["name"], item["status"]) for item in plan["warnings"]] == [("agent-edge", "not-evaluated")]
    assert live.plan(destination_contexts=[], strict=True)["outcome"] == "failure"
    assert drifted(live.plan(destination_contexts=[f"{EDGE}=edge"])) == {"agent-edge": ["ConfigMap/agent"]}
    live.replace("apps/agents.yaml", "automated: {}", "automated: {prune: true}")
    plan = live.plan(destination_contexts=[])
    assert (plan["outcome"], changes(plan)["agent-edge"]) == ("changes", "changed")
    assert [item["name"] for item in plan["unknown_deletions"]] == ["agent-edge"]


def test_what_cannot_be_rendered_removes_nothing(live):
    live.replace("web/all.yaml", "kind: Role\n", "kind: [Role\n")
    live.replace("apps/services.yaml", '{name: "{{.name}}"', '{name: "{{.name"')
    live.replace("data/all.yaml", "db:1", "db:2")
    plan = live.plan()
    assert sorted(item["name"] for item in plan["errors"]) == ["services", "web"]
    assert (plan["deletions"], changes(plan)["data"]) == ([], "changed ~StatefulSet/db")


def test_the_apps_of_a_set_that_needs_the_network_are_compared_as_they_are(live):
    appset = yaml.safe_load(live.text("apps/agents.yaml"))
    appset["metadata"]["name"] = "previews"
    appset["spec"]["generators"] = [{"plugin": {"configMapRef": {"name": "absent"}}}]
    live.add(appset)
    live.repo.write({"bootstrap/previews.yaml": json.dumps(appset), "preview/a.yaml": repos.config_map("a")})
    app = json.loads(repos.application("preview", source={"repoURL": live.url}, syncPolicy={}))
    owner = {key: appset[key] for key in ("apiVersion", "kind")} | {"name": "previews", "controller": True}
    app["metadata"]["ownerReferences"] = [owner | {"uid": live.stack.get(appset)["metadata"]["uid"]}]
    live.add(app)
    plan = live.plan()
    assert (changes(plan), plan["deletions"], plan["unknown_deletions"]) == (
        {"preview": "changed +ConfigMap/a"},
        [],
        [],
    )
    assert [(item["name"], item["status"]) for item in plan["warnings"]] == [("previews", "not-evaluated")]


def test_random_fields_are_left_out_and_their_neighbours_are_not(live):
    live.replace("chart/templates/all.yaml", ".Capabilities.KubeVersion.Minor", "randAlphaNum 20")
    plan = live.plan()
    assert_unchanged(plan)
    assert "1 field of chart" in messages(plan["warnings"])
    live.edit(named("v1", "ConfigMap", "chart", "cluster"), {"data": {"gadgets": "maybe"}})
    assert edited_lines(live.plan(), "ConfigMap", "cluster") == ["- gadgets: maybe", '+ gadgets: "true"']


def test_a_filter_spares_the_other_apps_unless_a_guard_is_on(live):
    live.repo.write({"data/all.yaml": live.text("data/all.yaml").rpartition("---")[0]})
    plan = live.plan(apps=["web"])
    assert (plan["outcome"], plan["stats"]["rendered"]) == ("unchanged", 2)
    assert live.plan(apps=["web"], guard="stateful")["outcome"] == "blocked"


def test_the_exported_inventory_serves_plans_with_no_cluster(live):
    leaks = {"note": f"use {live.edge_token}", "api-token": "abc", "db": "postgres://shop:hunter2@db"}
    live.edit(EDGE_SECRET, {"metadata": {"annotations": leaks | {"motd": "two\n\nlines\n"}}})
    done = live.repo.run("clusters", "export", "--destination-context", "edge=edge")
    assert done.returncode == 0, done.stderr
    edge, local = yaml.safe_load(done.stdout)["clusters"]
    versions = {
        "kube-version": local["kube-version"],
        "api-versions": ["example.com/v1/Gadget", "example.com/v1/Widget"],
    }
    annotations = {"motd": "two\n\nlines\n", "region": "north"}
    assert edge == {"name": "edge", "server": EDGE, "labels": {"env": "edge"}, "annotations": annotations} | versions
    assert local == {"name": "in-cluster", "server": "https://kubernetes.default.svc", "has-secret": False} | versions
    assert all(f"annotation {key} of edge is left out" in done.stderr for key in leaks)

    live.repo.write({"clusters.yaml": done.stdout, ".argoplan.yaml": "clusters-file: clusters.yaml"})
    rendered = live.repo.render("--repo-url", live.url, env={"KUBECONFIG": "absent"})
    apps = {app["name"]: app["resources"] for app in rendered["applications"]}
    assert (sorted(apps), rendered["errors"]) == (APPS, [])
    [facts] = (item["data"] for item in apps["chart"] if item["kind"] == "ConfigMap")
    assert facts == live.stack.get(named("v1", "ConfigMap", "chart", "cluster"))["data"]

    assert live.plan()["warnings"] == []
    live.edit(EDGE_SECRET, {"metadata": {"labels": {"tier": "gold"}}})
    live.repo.write({"clusters.yaml": done.stdout + "  - {name: gone, server: 'https://gone.example.com'}\n"})
    plan = live.plan()
    assert_unchanged(plan)
    assert "out of date: Argo CD has no gone; edge differs in labels." in messages(plan["warnings"])


def test_cache_holds_nothing_that_a_generator_reads_from_a_private_repository(live, tmp_path):
    word, url = "confidential", "https://git.example.com/acme/other.git"
    other = repos.Repo(tmp_path / "other", {})
    other.path.mkdir()
    other.git("init", "-q", "-b", "main")
    other.commit({"a.json": json.dumps({"word": word})})
    source = {"repoURL": live.url, "path": "echo", "helm": {"valuesObject": {"word": "{{word}}"}}}
    app = {"project": "default", "source": source, "destination": {"name": "in-cluster", "namespace": "default"}}
    generator = {"git": {"repoURL": url, "revision": "main", "files": [{"path": "a.json"}]}}
    spec = {"generators": [generator], "template": {"metadata": {"name": "echo"}, "spec": app}}
    appset = named("argoproj.io/v1alpha1", "ApplicationSet", "argocd", "echo", spec=spec)
    settings = named("v1", "ConfigMap", "default", "echo", data={"word": "{{ .Values.word }}"})
    chart = "{apiVersion: v2, name: echo, version: 1.0.0}"
    live.repo.write({"echo/Chart.yaml": chart, "echo/templates/a.yaml": json.dumps(settings)})
    (file := tmp_path / "set.json").write_text(json.dumps(appset))
    plan = live.plan([file], checkouts=[f"{url}={other.path}"], cache_dir=str(tmp_path / "cache"))
    assert word in plan["applications"][0]["resources"][0]["diff"]
    kept = [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    assert [path for path in kept if word.encode() in path.read_bytes()] == []


def test_a_cluster_that_git_adds_gets_its_apps(live):
    secret = named(
        "v1", "Secret", "argocd", "south", stringData={"name": "south", "server": "https://south.example.com"}
    )
    secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster", "env": "edge"}
    live.repo.write({"apps/south.yaml": json.dumps(secret)})
    assert changes(live.plan()) == {"agent-south": "added +ConfigMap/agent", "root": "changed +Secret/south"}


@pytest.mark.parametrize(("holder", "when"), [("web", "merge"), ("scaled", "later")])
def test_a_cluster_that_git_drops_loses_its_apps_once_its_secret_is_pruned(live, holder, when):
    mark = {"argocd.argoproj.io/tracking-id": f"{holder}:/Secret:argocd/edge"}
    live.edit(EDGE_SECRET, {"metadata": {"annotations": mark}})
    assert deletions(live.plan())["Application/agent-edge"] == when


def test_the_example_workflow_fails_on_drift(live, tmp_path):
    steps = yaml.safe_load((TOP / "examples/workflows/drift.yml").read_text())["jobs"]["drift"]["steps"]
    inputs = steps[-1]["with"] | {"diff-strategy": "", "repo-urls": live.url}
    live.edit(named("v1", "ConfigMap", "web", "settings"), {"data": {"colour": "red"}})
    project = Project(tmp_path)
    with contextlib.closing(project.github):
        files = dict.fromkeys(project.repo.git("ls-files").split())
        project.push_main(files | {file: live.text(file) for file in live.repo.git("ls-files").split()})
        env = project.environment(project.event("schedule", {}), tmp_path) | live.repo.env
        env |= {f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()}
        env |= {"GITHUB_TOKEN": "write", "RUNNER_TEMP": str(tmp_path)}
        done = project.repo.run("github", "--helm", require("helm"), "--kustomize", require("kustomize"), env=env)
    assert done.returncode == 1, done.stdout + done.stderr
    [check] = project.github.check_runs
    assert (check["conclusion"], "colour: red" in json.dumps(check["output"])) == ("neutral", True)


def test_apps_for_another_argo_cd_are_not_looked_for_here(live):
    live.repo.write({"agent/nested.yaml": repos.application("nested", "web", source={"repoURL": live.url})})
    plan = live.plan()
    assert changes(plan) == {"agent-edge": "changed +Application/nested"}
    assert "the Argo CD of another cluster" in messages(plan["warnings"])


def test_roots_for_two_argo_cds_are_refused(live):
    live.repo.write({"other/root.yaml": live.text("bootstrap/root.yaml").replace("prune: true", "prune: false")})
    assert "are for different Argo CDs" in messages(live.plan(roots=["bootstrap", "other"])["errors"])


def test_an_app_with_encrypted_values_is_not_compared(live):
    source = {"repoURL": live.url, "helm": {"valueFiles": ["secrets://secrets.yaml"]}}
    app = repos.application("sealed", "chart", source=source, syncPolicy={})
    live.add(json.loads(app))
    live.repo.write({"bootstrap/sealed.yaml": app, "chart/secrets.yaml": "key: ENC[AES256_GCM,data:x,type:str]"})
    plan = live.plan()
    assert_unchanged(plan)
    assert "it reads encrypted files" in messages(plan["warnings"])


def test_a_pod_needs_no_kubeconfig(live, monkeypatch, tmp_path):
    (tmp_path / "token").write_text(live.stack.token("argoplan"))
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(live.stack.folder / "certs/apiserver.crt"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", KUBE.rpartition(":")[2])
    assert len(Connection("").get("/apis/argoproj.io/v1alpha1/applications")["items"]) == len(APPS)


def test_a_fork_is_not_shown_the_cluster(live):
    plan = plan_of(live.repo, None, "main", request={"live": True, "trust": TrustPolicy(from_fork=True)})
    assert "does not take a fork's head" in messages(plan["errors"])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        pytest.param(["--kube-context=expired"], "refused the credentials (401", id="a refused token"),
        pytest.param(["--kube-context=nobody"], 'cannot list resource "configmaps"', id="no role"),
        pytest.param(["--kube-context=narrow"], "refused a read (403", id="no role for the resources"),
        pytest.param(["--destination-context=edge=expired"], "(context expired) refused", id="on a destination"),
        pytest.param(["--argocd-namespace=default"], "has no Argo CD", id="the wrong place"),
    ],
)
def test_what_cannot_be_read_is_a_failure(live, flags, cause):
    done = live.run(*flags, "-o", "json")
    plan = repos.parsed(done)
    assert (done.returncode, plan["outcome"], plan["applications"], plan["deletions"]) == (2, "failure", [], [])
    assert cause in messages(plan["errors"])


def test_the_audit_log_holds_no_write(live):
    """The log holds the requests of every test before this one, too."""
    live.replace("web/all.yaml", "web:1", "web:2")
    assert live.plan()["outcome"] == "changes"
    assert live.repo.run("clusters", "export").returncode == 0
    verbs = {True: set(), False: set()}
    for event in live.stack.audit():
        verbs[event["userAgent"].startswith("argoplan/")].add(event["verb"])
    assert verbs[True] == {"get", "list"}
    assert "create" in verbs[False]  # Argo CD's, on the edge cluster: a write would be seen.


def test_a_stopped_server_is_a_failure(live):
    with live.stack.stopped_server():
        diff, export = live.run(), live.repo.run("clusters", "export")
    assert (diff.returncode, export.returncode, export.stdout) == (2, 2, "")
    for text in (diff.stdout, export.stderr):
        assert f"cannot reach {KUBE}: Connection refused" in text
