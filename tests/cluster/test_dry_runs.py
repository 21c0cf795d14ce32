"""What recordings of Argo CD cannot show about dry runs: when a server starts, what it may do, what is unknown."""

import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from support.inprocess import plan_of
from support.programs import require
from support.repos import COMMAND, application, build, config_map

FORCED = {"argocd.argoproj.io/sync-options": "Force=true"}
TOO_MUCH = {"resources": {"requests": {"memory": "1Gi"}, "limits": {"memory": "512Mi"}}}


def manifest(api_version, kind, name, annotations=None, **fields):
    metadata = {"name": name} | ({"annotations": annotations} if annotations else {})
    return json.dumps({"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields})


def deployment(name="web", replicas=1, annotations=None, **container):
    pod = {"containers": [{"name": "main", "image": "web:1"} | container]}
    template = {"metadata": {"labels": {"app": name}}, "spec": pod}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    return manifest("apps/v1", "Deployment", name, annotations, spec=spec)


def claim(mode, **more):
    spec = {"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}} | more
    return manifest("v1", "PersistentVolumeClaim", "data", FORCED, spec=spec)


def crd(**more):
    fields = {"size": {"type": "integer"}, "tier": {"type": "string"}, "password": {"type": "string", "minLength": 30}}
    schema = {"type": "object", "properties": {"spec": {"type": "object", "required": ["size"], "properties": fields}}}
    versions = [
        {"name": name, "served": True, "storage": name == "v1", "schema": {"openAPIV3Schema": schema}}
        for name in ("v1", "v2")
    ]
    names = {"kind": "Queue", "plural": "queues"}
    spec = {"group": "example.com", "scope": "Namespaced", "names": names, "versions": versions} | more
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "queues.example.com", spec=spec)


def queue(**spec):
    return manifest("example.com/v2", "Queue", "jobs", spec=spec)


def webhooks(kind, url, group="*"):
    rule = {"apiGroups": [group], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}
    hook = {"name": "hook.example.com", "clientConfig": {"url": url}, "rules": [rule], "sideEffects": "None"}
    hooks = [hook | {"admissionReviewVersions": ["v1"]}]
    return manifest("admissionregistration.k8s.io/v1", f"{kind}WebhookConfiguration", "hooks", webhooks=hooks)


def change(folder, base, head):
    """Each folder that the files name is an app."""
    names = {path.partition("/")[0] for path in base | head} - {"argocd"}
    apps = {f"argocd/{name}.yaml": application(name) for name in names}
    stays = {f"{name}/stays.yaml": config_map("stays") for name in names}

    def files(tree):
        return "".join(f"-- {path} --\n{text}\n" for path, text in tree.items())

    return build(folder, f"about: a change\n{files(apps | stays | base)}== head ==\n{files(head)}")


def plan(repo, **flags):
    found = plan_of(repo, **{"no_validate": False, "roots": ["argocd"]} | flags)
    assert found["errors"] == []
    return found


def findings(found):
    return {item["application"]: item["message"] for item in found["findings"] if item["rule"] == "sync-fails"}


def unchecked(found):
    return {gap["name"]: gap["why"]["code"] for gap in found["gaps"] if gap["unknown"] == "sync"}


@pytest.fixture
def started(tmp_path, monkeypatch):
    """The ids of the processes of etcd and kube-apiserver so far, which are the real ones behind a script."""
    (folder := tmp_path / "bin").mkdir()
    (log := tmp_path / "started").touch()
    for name in ("etcd", "kube-apiserver"):
        script = f'#!/bin/sh\n[ "$1" = --version ] || echo $$ >> {log}\nexec {require(name)} "$@"\n'
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return lambda: [int(word) for word in log.read_text().split()]


def test_harmless_edits_and_objects_start_no_server(tmp_path, started):
    edited = deployment(replicas=3, annotations={"team": "a"}, image="web:2", env=[{"name": "A", "value": "1"}])
    head = {
        "web/web.yaml": edited,
        "web/settings.yaml": config_map("settings", mode="fast"),
        "web/login.yaml": manifest("v1", "Secret", "login", stringData={"user": "me"}, data={"id": "MQ=="}),
        "web/namespace.yaml": manifest("v1", "Namespace", "web"),
    }
    found = plan(change(tmp_path, {"web/web.yaml": deployment()}, head))
    assert (started(), found["stats"]["checked"], found["findings"]) == ([], 4, [])


def test_alike_apps_share_one_verdict_which_a_later_run_finds_in_the_cache(tmp_path, started):
    names = [f"app-{number}" for number in range(12)]
    base = {f"{name}/web.yaml": deployment(name, image=f"{name}:1") for name in names}
    repo = change(tmp_path, base, {f"{name}/web.yaml": deployment(name, **TOO_MUCH) for name in names})
    cold = plan(repo)
    assert sorted(findings(cold)) == sorted(names)
    assert all("memory limit of 512Mi" in message for message in findings(cold).values())
    entries = [path.read_bytes() for path in (tmp_path / "cache/entries").iterdir()]
    assert sum(b"memory limit" in entry for entry in entries) == 1
    assert (plan(repo), len(started())) == (cold, 2)


def stateful_set(size):
    spec = json.loads(deployment("db", volumeMounts=[{"name": "data", "mountPath": "/data"}]))["spec"]
    disk = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}
    templates = [{"metadata": {"name": "data"}, "spec": disk}]
    return manifest("apps/v1", "StatefulSet", "db", spec=spec | {"volumeClaimTemplates": templates})


def test_ordinary_manifests_are_taken_and_their_faults_are_seen(tmp_path):
    server_side = {"argocd.argoproj.io/sync-options": "ServerSideApply=true"}
    head = {
        "new/db.yaml": stateful_set("1Gi"),
        "grown/db.yaml": stateful_set("5Gi"),
        "emoji/web.json": deployment(annotations=server_side, workingDir="/\N{ROCKET}"),
    }
    found = plan(change(tmp_path, {"grown/db.yaml": stateful_set("1Gi")}, head))
    assert (list(findings(found)), unchecked(found)) == (["grown"], {})
    assert "Forbidden" in findings(found)["grown"]


@pytest.mark.parametrize(
    ("api_version", "kind", "version", "fails"),
    [
        ("apps/v1", "Deploymnt", "", True),
        ("v1", "Deployment", "", True),
        ("app/v1", "Deployment", "", True),
        ("rbac.authorization.k8s.io/v1", "Rolebinding", "", True),
        ("batch/v1beta1", "CronJob", "", False),
        ("batch/v1beta1", "CronJob", "1.40", True),
        ("storage.k8s.io/v1", "Invention", "", False),
        ("storage.k8s.io/v1", "Invention", "1.34", True),
        ("storage.k8s.io/v1", "Invention", "1.40", False),
    ],
)
def test_a_kind_fails_the_sync_unless_the_cluster_may_serve_it(tmp_path, api_version, kind, version, fails):
    repo = change(tmp_path, {}, {"web/new.yaml": manifest(api_version, kind, "new")})
    rules = {item["rule"] for item in plan(repo, kube_version=version, no_validate=True)["findings"]}
    assert rules == {"api-not-served", *(["sync-fails"] if fails else [])}


def test_the_server_calls_no_webhook(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"https://127.0.0.1:{listener.getsockname()[1]}"
        webhook = {"clientConfig": {"url": url}, "conversionReviewVersions": ["v1"]}
        converted = crd(conversion={"strategy": "Webhook", "webhook": webhook})
        base = {f"hooks/{kind}.yaml": webhooks(kind, url) for kind in ("Mutating", "Validating")}
        base |= {"hooks/crd.yaml": converted, "web/queue.yaml": queue(size=1), "web/web.yaml": deployment()}
        head = {path: text.replace(url, f"{url}/v2") for path, text in base.items() if path.startswith("hooks/")}
        head |= {"web/queue.yaml": queue(size="large"), "web/web.yaml": deployment(stdin=True)}
        found = plan(change(tmp_path, base, head))
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (list(findings(found)), found["stats"]["checked"], unchecked(found)) == (["web"], 5, {})


def test_no_process_outlives_a_killed_run(tmp_path, started):
    def wait_for(is_done):
        deadline = time.monotonic() + 120
        while not is_done():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def is_running(pid):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        return state.strip()[:1] not in ("", "Z")

    repo = change(tmp_path, {"web/web.yaml": deployment()}, {"web/web.yaml": deployment(**TOO_MUCH)})
    (temp := tmp_path / "temp").mkdir()
    env = os.environ | repo.env | {"TMPDIR": str(temp)}
    with subprocess.Popen([*COMMAND, "diff", "--base=main", "--head=pr"], cwd=repo.path, env=env) as run:
        wait_for(lambda: len(started()) == 2)
        run.send_signal(signal.SIGSTOP)  # So that it cannot be the one that ends them.
        assert all(map(is_running, started()))
        assert list(temp.glob("*/token"))
        run.kill()
    wait_for(lambda: not any(map(is_running, started())))
    assert list(temp.glob("*/token")) == []


@pytest.mark.parametrize("turned_off", [True, False], ids=["turned off", "no server"])
def test_an_unchecked_forced_edit_may_delete_a_claim(tmp_path, started, turned_off):
    script = '#!/bin/sh\n[ "$1" = --version ] && echo v1.34.0 || { echo out of order >&2; exit 1; }\n'
    (tmp_path / "bin/kube-apiserver").write_text(script)
    repo = change(tmp_path, {"db/data.yaml": claim("ReadWriteOnce")}, {"db/data.yaml": claim("ReadWriteMany")})
    found = plan(repo, no_validate=turned_off, guard="stateful")
    assert [(item["name"], item["when"], item["certain"]) for item in found["deletions"]] == [("data", "merge", False)]
    assert (found["outcome"], unchecked(found)) == ("blocked", {} if turned_off else {"db": "unchecked_no_server"})
    if not turned_off:
        report = " ".join(repo.diff(validate=True).stdout.split())
        assert "Syncs were not checked for db" in report
        assert "out of order" in report


def test_what_a_throwaway_server_cannot_know_is_a_gap_and_no_finding(tmp_path):
    def elsewhere(name):
        return application(name, destination={"server": "https://other.example.com", "namespace": name})

    secret = manifest("v1", "Secret", "login", data={"password": "<path:kv/data/login#password>"})
    base = {
        "operator/crd.yaml": crd(),
        "operator/hooks.yaml": webhooks("Mutating", "https://hook.example.com", "example.com"),
        "defaulted/queue.yaml": queue(size=1),
        "already/web.yaml": deployment(**TOO_MUCH),
        "pinned/web.yaml": manifest("v1", "Service", "web", spec={"ports": [{"port": 80}]}),
        "argocd/far.yaml": elsewhere("far"),
        "far/queue.yaml": queue(size=1),
    }
    head = {
        "defaulted/queue.yaml": queue(),
        "already/web.yaml": deployment(stdin=True, **TOO_MUCH),
        "far/queue.yaml": queue(size="large"),
        "pinned/web.yaml": manifest("v1", "Service", "web", spec={"ports": [{"port": 80}], "clusterIP": "10.43.7.7"}),
        "vault/login.yaml": secret,
    }
    found = plan(change(tmp_path, base, head))
    assert findings(found) == {}
    assert unchecked(found) == {
        "already": "unchecked_base_refused",
        "defaulted": "unchecked_webhook",
        "far": "unchecked_no_crd",
        "vault": "unchecked_stand_in",
    }


def test_an_edit_that_fails_on_some_clusters_is_a_gap(tmp_path):
    def variables(*pairs):
        return deployment(env=[{"name": name, "value": value} for name, value in pairs])

    def job(image):
        pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}
        return manifest("batch/v1", "Job", "a", spec={"ttlSecondsAfterFinished": 60, "template": {"spec": pod}})

    def dns(target):
        ports = [{"name": it.lower(), "port": 53, "protocol": it, "targetPort": target} for it in ("TCP", "UDP")]
        return manifest("v1", "Service", "dns", spec={"ports": ports})

    many = [(name, "1") for name in "BCDEFGHIJKL"]
    edits = {
        "class": (claim("ReadWriteOnce"), claim("ReadWriteOnce", storageClassName="fast")),
        "job": (job("web:1"), job("web:2")),
        "ports": (dns(53), dns(5353)),
        "repeated": (variables("A1", "A2"), variables("A2")),
        "twice": (variables("A1"), variables("A1", "A2")),
        "beside": (variables("A1", "A2"), variables("A1", "A2", "B1")),
        "long": (variables("A1", "A2", *many), variables("A1", "A2", *many, "M1")),
    }
    found = plan(
        change(tmp_path, *({f"{name}/it.yaml": pair[side] for name, pair in edits.items()} for side in (0, 1)))
    )
    assert findings(found) == {}
    assert unchecked(found) == {
        "class": "unchecked_default_class",
        "job": "unchecked_job_may_exist",
        **dict.fromkeys(("ports", "repeated", "twice", "long"), "unchecked_repeated_key"),
    }
    assert [(item["application"], item["certain"]) for item in found["deletions"]] == [("class", False)]


@pytest.mark.parametrize(("closed", "name", "certain"), [(True, "fast", True), (False, "standard", False)])
def test_a_forced_claim_that_names_a_class_may_have_another(tmp_path, closed, name, certain):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    base = {
        "storage/class.yaml": manifest("storage.k8s.io/v1", "StorageClass", "standard", default, provisioner="a"),
        "db/data.yaml": claim("ReadWriteOnce"),
    }
    found = plan(
        change(tmp_path, base, {"db/data.yaml": claim("ReadWriteOnce", storageClassName=name)}), closed_world=closed
    )
    assert [(item["name"], item["certain"]) for item in found["deletions"]] == [("data", certain)]


@pytest.mark.parametrize("finalizer", [True, False])
def test_a_removed_app_keeps_its_node_port_unless_it_cascades(tmp_path, finalizer):
    def service(name):
        return manifest("v1", "Service", name, spec={"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]})

    base = {"argocd/old.yaml": application("old", finalizer=finalizer), "old/web.yaml": service("old")}
    found = plan(change(tmp_path, base, {"argocd/old.yaml [delete]": "", "web/web.yaml": service("web")}))
    assert list(findings(found)) == ([] if finalizer else ["web"])


def test_an_edit_is_judged_by_the_schema_that_another_app_brings(tmp_path):
    base = {"operator/crd.yaml": crd(), "web/queue.yaml": queue(size=1)}
    head = {"operator/crd.yaml": crd().replace('["size"]', '["size", "tier"]'), "web/queue.yaml": queue(size=2)}
    found = plan(change(tmp_path, base, head))
    assert ("spec.tier: Required value" in findings(found)["web"], unchecked(found)) == (True, {})


def test_a_crd_is_to_be_merged_first_only_where_that_helps(tmp_path):
    def queues(**spec):
        return manifest(
            "example.com/v2", "Queue", "jobs", {"argocd.argoproj.io/sync-options": "ServerSideApply=true"}, spec=spec
        )

    grown = crd().replace('"tier"', '"port": {"type": "integer"}, "tier"')
    base = {"web/crd.yaml": crd(), "web/queue.yaml": queues(size=1)}
    for field in ("port", "prot"):
        repo = change(tmp_path / field, base, {"web/crd.yaml": grown, "web/queue.yaml": queues(size=1, **{field: 1})})
        assert ("merge the new one first" in findings(plan(repo))["web"]) == (field == "port")


def test_a_version_that_the_old_crd_does_not_serve_is_not_waited_for(tmp_path):
    base = {"operator/crd.yaml": crd().replace('"served": true', '"served": false'), "web/queue.yaml": queue(size=1)}
    head = {"operator/crd.yaml": crd().replace('["size"]', '["size", "tier"]'), "web/queue.yaml": queue(size=2)}
    assert unchecked(plan(change(tmp_path, base, head))) == {"web": "unchecked_base_refused"}


def test_an_app_cannot_apply_a_version_that_its_crd_stops_serving(tmp_path):
    base = {"web/crd.yaml": crd(), "web/queue.yaml": queue(size=1)}
    repo = change(tmp_path, base, {"web/crd.yaml": crd().replace('"v2", "served": true', '"v2", "served": false')})
    assert "does not serve example.com/v2" in findings(plan(repo, no_validate=True))["web"]


def test_a_refusal_quotes_no_credential_and_the_cache_holds_none(tmp_path):
    server_side = {"argocd.argoproj.io/sync-options": "ServerSideApply=true"}
    job = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "a", "args": ["--key=marigold"]}]}
    base = {
        "operator/crd.yaml": crd(),
        "job/job.yaml": manifest("batch/v1", "Job", "a", spec={"template": {"spec": job}}),
    }
    head = {
        "queue/queue.yaml": queue(size=1, password="marigold"),
        "typed/login.yaml": manifest("v1", "Secret", "login", server_side, stringData={"pin": 90210817}),
        "job/job.yaml": base["job/job.yaml"].replace("Never", "OnFailure"),
    }
    found = findings(plan(change(tmp_path, base, head)))
    assert sorted(found) == ["job", "queue", "typed"]
    kept = repr([found, *(path.read_bytes() for path in Path(tmp_path / "cache/entries").iterdir())])
    assert ("marigold" in kept, "90210817" in kept) == (False, False)


def test_a_finding_points_at_the_edited_line_of_a_chart_or_an_overlay(tmp_path):
    template = deployment(resources={"limits": {"memory": "{{ .Values.memory }}"}}, image="web:{{ .Values.tag }}")
    patch = "resources: [web.yaml]\npatches:\n- target: {kind: Deployment}\n  patch: |\n"
    patch += "    - {op: add, path: /spec/minReadySeconds, value: 5}\n"
    base = {
        "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
        "chart/templates/web.yaml": template,
        "chart/values.yaml": "tag: one\nother: 1\nmemory: 512Mi",
        "overlay/web.yaml": deployment(),
        "overlay/kustomization.yaml": patch,
    }
    head = {
        "chart/values.yaml": "tag: two\nother: 1\nmemory: 512MB",
        "overlay/kustomization.yaml": f"# More.\n{patch}    - {{op: add, path: /spec/revisionHistoryLimt, value: 2}}",
    }
    found = plan(change(tmp_path, base, head))["findings"]
    assert [(item["rule"], item["file"], item["line"]) for item in found if item["rule"] != "unused-value"] == [
        ("sync-fails", "chart/values.yaml", 3),
        ("ignored-field", "overlay/kustomization.yaml", 7),
    ]


def test_a_policy_sees_the_labels_of_a_namespace_whoever_declares_it(tmp_path):
    def namespace(name):
        return json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"a": "b"}}})

    version = "admissionregistration.k8s.io/v1"
    rule = {"apiGroups": ["apps"], "apiVersions": ["*"], "operations": ["*"], "resources": ["deployments"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "object.spec.replicas < 2"}],
    }
    matched = {"namespaceSelector": {"matchLabels": {"a": "b"}}}
    binding = {"policyName": "few", "validationActions": ["Deny"], "matchResources": matched}
    apps = ("web", "api", "db", "free")
    base = {f"{name}/web.yaml": deployment() for name in apps} | {
        "policies/policy.yaml": manifest(version, "ValidatingAdmissionPolicy", "few", spec=policy),
        "policies/binding.yaml": manifest(version, "ValidatingAdmissionPolicyBinding", "few", spec=binding),
        "untouched/web.yaml": namespace("web"),
        "free/api.yaml": namespace("api"),
        "argocd/namespace.yaml": namespace("db"),
    }
    head = {f"{name}/web.yaml": deployment(replicas=2) for name in apps}
    assert set(findings(plan(change(tmp_path, base, head)))) == {"web", "api", "db"}
