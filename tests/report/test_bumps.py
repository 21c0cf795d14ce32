import json

import pytest
from msgspec.structs import replace
from support import inprocess, repos
from support.notes import said
from support.sides import app, plan_of, thing

from argoplan.model.changes import Permission
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Plan, Problem, Status
from argoplan.model.risks import Finding
from argoplan.report.markdown import render_markdown
from argoplan.report.verdict import verdict

BROKEN = Gap(Unknown.RESOURCES, Cause.BROKEN, "Application", "b", touched=True)


def chart(version):
    return {"repoURL": "https://charts.example.com", "chart": "stack", "targetRevision": version}


def role(*rules):
    rules = [{"apiGroups": [group], "resources": [name], "verbs": verbs.split()} for group, name, verbs in rules]
    return thing("reader", "ClusterRole", apiVersion="rbac.authorization.k8s.io/v1", rules=rules)


def workload(name, version, kind="Deployment", image="r.example/db:1.0", **spec):
    pod = {"metadata": {"labels": {"helm.sh/chart": f"stack-{version}"}}}
    pod["spec"] = {"containers": [{"name": name, "image": image}]}
    return thing(name, kind, apiVersion="apps/v1", spec={"template": pod, **spec})


def stack(major):
    version = f"{major}.0.0"
    board = json.dumps({"panels": [{"title": f"panel {n} of {major}"} for n in range(200)]})
    versions = [{"name": f"v{n}", "served": True, "storage": n == major} for n in range(1, major + 1)]
    claims = [{"metadata": {"name": "data"}, "spec": {"storageClassName": f"class{major}"}}]
    return app(
        "stack",
        *(thing(f"board{n}", "ConfigMap", data={f"board{n}.json": board}) for n in range(30)),
        thing("alerts", "PrometheusRule", spec={f"rule{n}": f"panel > {major}" for n in range(20)}),
        role(("", "pods", "get"), *[("", "secrets", "list")] * (major - 1)),
        thing("a.b.c", "CustomResourceDefinition", apiVersion="apiextensions.k8s.io/v1", spec={"versions": versions}),
        workload("db", version, "StatefulSet", f"r.example/db:{major}.0", volumeClaimTemplates=claims),
        workload("web", version),
        source=chart(version),
    )


def test_a_big_bump_says_what_matters_before_any_diff():
    plan = replace(plan_of([stack(1)], [stack(2)]), findings=(Finding("sync-fails", "stack", said("it is refused")),))
    comment = render_markdown(plan)
    in_order = [
        "1 sync will fail",
        "| chart `stack` | `1.0.0` | `2.0.0` **major** |",
        "| image `r.example/db` | `1.0` | `2.0` **major** |",
        "It is refused",
        "ClusterRole `reader` · gains `list` on `secrets`",
        "now stored as `v2`, now serves `v2`",
        "**Storage:** StatefulSet `db`",
        "**Restarts:** StatefulSet `db`; Deployment `web`",
    ]
    places = ["\n".join(comment.splitlines()[:40]).index(text) for text in in_order]
    assert places == sorted(places)
    assert comment.count("board7.json") == 1
    assert "panel" not in comment
    assert "panel" in render_markdown(plan_of([stack(1)], [stack(2)], no_fold=True))


def test_a_vendored_chart_needs_no_label_to_show_its_version(tmp_path):
    repo = repos.build(
        tmp_path,
        f"""
        -- apps.yaml --
        {repos.application("web")}
        -- web/Chart.yaml --
        {{apiVersion: v2, name: web, version: 1.2.0}}
        -- web/templates/all.yaml --
        {repos.config_map("web", size="1")}
        == head ==
        -- web/Chart.yaml [edit] --
        1.2.0 => 1.3.0
        -- web/templates/all.yaml [edit] --
        "1" => "2"
        """,
    )
    (changed,) = inprocess.plan_of(repo)["applications"]
    assert changed["versions"] == [{"kind": "chart", "name": "web", "old": "1.2.0", "new": "1.3.0"}]


def test_a_random_checksum_restarts_pods_with_any_sync(tmp_path):
    pod = "{metadata: {annotations: {checksum: '{{ randAlpha 9 }}'}}}"
    repo = repos.build(
        tmp_path,
        f"""
        -- apps.yaml --
        {repos.application("web")}
        -- web/Chart.yaml --
        {{apiVersion: v2, name: web, version: 1.2.0}}
        -- web/templates/web.yaml --
        {{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {{name: web}}, spec: {{template: {pod} }} }}
        -- web/templates/all.yaml --
        {repos.config_map("web", size="1")}
        == head ==
        -- web/templates/all.yaml [edit] --
        "1" => "2"
        """,
    )
    assert inprocess.plan_of(repo)["applications"][0]["random_restarts"] == [["Rollout", "web"]]


def test_an_environment_is_not_blamed_on_the_values_of_another(tmp_path):
    files = "-- web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0}\n"
    files += f"-- web/templates/all.yaml --\n{repos.config_map('web', size='{{ .Values.size }}')}\n"
    edits = "== head ==\n"
    for env in ("eu", "us"):
        source = {"helm": {"valueFiles": [f"values-{env}.yaml"]}}
        files += f"-- {env}.yaml --\n{repos.application(env, 'web', source=source)}\n"
        files += f"-- web/values-{env}.yaml --\nsize: 1\n"
        edits += f"-- web/values-{env}.yaml --\nsize: 2\n"
    changed = inprocess.plan_of(repos.build(tmp_path, files + edits))["applications"]
    assert [item["caused_by"] for item in changed] == [["web/values-eu.yaml"], ["web/values-us.yaml"]]


def test_a_filter_tells_namesakes_apart(tmp_path):
    files = ""
    for env in ("eu", "us"):
        manifest = json.loads(repos.application("web", f"web/{env}"))
        manifest["metadata"]["labels"] = {"env": env}
        files += f"-- clusters/{env}/apps.yaml --\n{json.dumps(manifest)}\n"
        files += "".join(f"-- web/{env}/{name}.yaml --\n{repos.config_map(name + env)}\n" for name in "ab")
    repo = repos.build(tmp_path, files + "== head ==\n-- web/eu/a.yaml [delete] --\n-- web/us/a.yaml [delete] --\n")
    assert [item["name"] for item in inprocess.plan_of(repo, selector="env=us")["deletions"]] == ["aus"]


@pytest.mark.parametrize(
    ("old", "new", "granted", "revoked"),
    [
        (("apps", "deployments/scale", "get"), ("apps", "deployments/scale", "get patch"), ["patch"], []),
        (("apps", "*", "*"), ("apps", "deployments/scale", "get"), [], ["*"]),
    ],
)
def test_a_narrower_rule_grants_nothing(old, new, granted, revoked):
    (change,) = plan_of([app("a", role(old))], [app("a", role(new))]).applications[0].resources
    assert change.granted == tuple(Permission((verb,), ("deployments.apps/scale",)) for verb in granted)
    assert change.revoked == tuple(Permission((verb,), ("*.apps",)) for verb in revoked)


@pytest.mark.parametrize(("spec", "restarts"), [({}, True), ({"updateStrategy": {"type": "OnDelete"}}, False)])
def test_a_folded_label_still_restarts_pods(spec, restarts):
    base, head = ([app("a", *(workload(name, version, **spec) for name in "abc"))] for version in ("1.0.0", "1.0.1"))
    assert ("**Restarts:**" in render_markdown(plan_of(base, head))) is restarts


def test_an_image_from_another_repository_is_among_the_versions():
    base, head = (
        [app("a", workload("a", "1.0.0", image=f"{host}/db:1"), source=chart(f"1.0.{len(host)}"))]
        for host in ("a", "bb")
    )
    assert "| image, from another repository | `a/db:1` | `bb/db:1` |" in render_markdown(plan_of(base, head))


def test_a_parent_is_shown_only_if_its_child_is_not():
    children = [app("child", source=chart(version)) for version in ("1.0.0", "1.0.1")]
    children = [replace(child, place=replace(child.place, parent="argocd")) for child in children]
    plan = plan_of(*([app("argocd", child.app.manifest), child] for child in children))
    assert [item.name for item in plan.applications] == ["argocd", "child"]
    assert verdict(plan).startswith("1 app changes")
    assert "waits for a manual sync of `argocd`" in render_markdown(plan)
    assert "targetRevision: 1.0.1" in render_markdown(replace(plan, applications=plan.applications[:1]))


def test_apps_that_fail_alike_keep_their_own_messages():
    gaps = tuple(replace(BROKEN, name=f"app{n}x", id=str(n), detail=f"no file app{n}x.yaml") for n in range(500))
    comment = render_markdown(Plan(gaps=gaps))
    assert "499 more fail in the same way" in comment
    assert all(f"Application `app{n}x`\n\n```text\nno file app{n}x.yaml\n" in comment for n in range(10))
    assert len(comment) < 8_000


@pytest.mark.parametrize("touched", [False, True])
def test_standing_notes_are_one_closed_line_unless_touched(touched):
    gap = replace(BROKEN, cause=Cause.NOT_EVALUATED, name="vault", detail="a plugin", touched=touched, unplanned=True)
    guess = Problem("Run", "guessed values", "a guess", status=Status.NOTICE, standing=True)
    above, _, closed = render_markdown(Plan(gaps=(gap,), warnings=(guess,))).partition("<details>")
    assert ("vault" in above, "vault" in closed) == (touched, not touched)
    assert "a guess" in closed
