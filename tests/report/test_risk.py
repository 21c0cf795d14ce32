import json
from pathlib import Path

import pytest
from msgspec.structs import replace
from support import inprocess, repos
from support.notes import said
from support.sides import app, thing

from argoplan.config.options import Config
from argoplan.model.facts import Facts
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.inventory import InventoryPreview
from argoplan.model.plan import Problem, Risk, Status
from argoplan.model.risks import Finding
from argoplan.model.tree import AppTree, Change
from argoplan.plan.assemble import make_plan
from argoplan.report.plan_file import plan_from_json, plan_to_json

DIGEST = "@sha256:" + "a" * 64


def web(image="r.example/web:1", *, labels=None, annotations=None, selector="1", **container):
    pod = {"metadata": {"labels": labels or {}, "annotations": annotations or {}}}
    pod["spec"] = {"containers": [{"name": "web", "image": image} | container]}
    spec = {"selector": {"matchLabels": {"app.kubernetes.io/version": selector}}, "template": pod}
    return thing("web", "Widget", spec=spec)


def chart(revision="1.0.0", **helm):
    return {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": revision, "helm": helm}


def planned(base, head, **config):
    trees = (AppTree({}, {node.place.id: node for node in side}, {}) for side in (base, head))
    return make_plan(Facts(Change(*trees)), Config(no_validate=True, **config))


def stamped(version, image="r.example/web:1"):
    return web(image, labels={"helm.sh/chart": version}, annotations={"checksum/config": version[-1] * 64})


def repeating(tag, version, repository="r.example/solver"):
    more = {"args": [f"--solver-image={repository}:{version}"], "env": [{"name": "VERSION", "value": version}]}
    return app("a", web(f"r.example/web:{tag}", labels={"version": version}, **more))


def selected(version, selector):
    pods = web(f"r.example/web:{version}", labels={"app.kubernetes.io/version": version})
    return app("a", pods, thing("p", "Policy", spec={"podSelector": selector}))


NEW = web("r.example/web:2")
EXPRESSION = {"matchExpressions": [{"key": "app.kubernetes.io/version", "operator": "In", "values": ["1.0"]}]}
ROUTINE = {
    "tag": (app("a", web()), app("a", NEW)),
    "digest": (app("a", web()), app("a", web("r.example/web:1" + DIGEST))),
    "chart": (app("a", stamped("web-1.0.0"), source=chart()), app("a", stamped("web-1.0.1"), source=chart("1.0.1"))),
    "tag in values": (app("a", web(), source=chart(values="tag: 1")), app("a", NEW, source=chart(values="tag: 2"))),
    "first digest in values": (
        app("a", web(), source=chart(values="tag: 1")),
        app("a", web("r.example/web:1" + DIGEST), source=chart(values="tag: 1" + DIGEST)),
    ),
    "chart by digest": tuple(app("a", web(), source=chart("sha256:" + digit * 64)) for digit in "12"),
    "version repeated": (repeating("v1.0", "v1.0"), repeating("v1.1", "v1.1")),
    "selector of another label": tuple(selected(n, {"matchLabels": {"app": "web"}}) for n in ("1.0", "1.1")),
    "workflow": tuple(app("a", thing(spec={"templates": [{"container": {"image": f"a:{n}"}}]})) for n in "12"),
}
REVIEW = {
    "latest": (app("a", web()), app("a", web("r.example/web:latest"))),
    "no tag": (app("a", web()), app("a", web("r.example/web"))),
    "digest dropped": (app("a", web("r.example/web:1" + DIGEST)), app("a", NEW)),
    "another version beside it": (repeating("v1.0", "v1.0"), repeating("v1.1", "v2.0")),
    "repository in an argument": (repeating("v1.0", "v1.0"), repeating("v1.1", "v1.1", "other.example/solver")),
    "selector left behind": tuple(selected(n, {"app.kubernetes.io/version": "1.0"}) for n in ("1.0", "1.1")),
    "expression left behind": tuple(selected(n, EXPRESSION) for n in ("1.0", "1.1")),
    "repository": (app("a", web()), app("a", web("evil.example/web:2"))),
    "registry's port": (app("a", web("r:1/web")), app("a", web("r:2/web"))),
    "a field beside the tag": (app("a", web()), app("a", web("r.example/web:2", command=["sh"]))),
    "selector": (app("a", web()), app("a", web("r.example/web:2", selector="2"))),
    "another chart's label": (app("a", stamped("web-1.0.0")), app("a", stamped("other-1.0.1"))),
    "checksum alone": tuple(app("a", web(annotations={"checksum": digit * 64})) for digit in "12"),
    "data called image": tuple(app("a", thing("c", "ConfigMap", data={"image": f"a:{n}"})) for n in "12"),
    "new resource": (app("a", web()), app("a", NEW, thing())),
    "range": (app("a", web(), source=chart()), app("a", NEW, source=chart("1.x"))),
    "branch": (app("a", web(), source=chart()), app("a", NEW, source=chart("release-1.2"))),
    "other values": (
        app("a", web(), source=chart(values="tag: 1\nx: 5")),
        app("a", NEW, source=chart(values="tag: 2\nx: 6")),
    ),
    "project": (app("a", web(), project="1"), app("a", NEW, project="2")),
    "encrypted input": (app("a", web(), unread=(("s", "1"),)), app("a", NEW, unread=(("s", "2"),))),
    "child that is not planned": tuple(app("a", app("b", source=chart(f"1.0.{n}")).app.manifest) for n in "01"),
}


@pytest.mark.parametrize("config", [{}, {"names_only": True}, {"no_fold": True}])
@pytest.mark.parametrize("name", [*ROUTINE, *REVIEW])
def test_only_versions_are_routine(name, config):
    base, head = (ROUTINE | REVIEW)[name]
    plan = planned([base], [head], **config)
    assert plan.risk == ("routine" if name in ROUTINE else "review")
    assert json.loads(plan_to_json(plan))["risk"] == plan.risk
    assert plan_from_json(plan_to_json(plan).encode(), file="plan").risk == plan.risk


def test_no_change_is_no_risk():
    assert planned([app("a", web())], [app("a", web())]).risk is Risk.NONE


@pytest.mark.parametrize("shown", [web(), NEW])
def test_a_filter_hides_no_risk(shown):
    base, head = [app("a", web()), app("b", web())], [app("a", shown), app("b", web(command=["sh"]))]
    assert planned(base, head, apps=("a",)).risk is Risk.REVIEW


@pytest.mark.parametrize(
    "more",
    [
        {"gaps": (Gap(Unknown.RESOURCES, Cause.NOT_EVALUATED, "Application", "b"),)},
        {"findings": (Finding("recreated", "a", said("it is")),)},
        {"inventory": InventoryPreview("clusters.yaml", lost=("a",))},
        {"errors": (Problem("Run", "helm", "crashed"),)},
        {"warnings": (Problem("Run", "unread files", "no app reads it", status=Status.NOTICE),)},
    ],
)
def test_a_bump_with_anything_else_needs_review(more):
    assert replace(planned([app("a", web())], [app("a", NEW)]), **more).risk is Risk.REVIEW


def test_a_plan_of_the_last_release_is_never_routine():
    stored = json.loads(plan_to_json(planned([app("a", web())], [app("a", NEW)])))
    del stored["risk"]
    files = [file.read_bytes() for file in Path(__file__).parents[1].glob("compatibility/1.0.0/**/plan*.json")]
    assert files
    assert all(plan_from_json(data, file="plan").risk != "routine" for data in (json.dumps(stored).encode(), *files))


@pytest.mark.parametrize(
    ("edit", "risk"),
    [("tag: 1.0.0 => tag: 1.0.1", "routine"), ("tag: 1.0.0, ns: a => tag: 1.0.1, ns: b", "review")],
)
def test_a_bump_in_a_set_under_a_parent(tmp_path, edit, risk):
    source = {"kustomize": {"images": ["r.example/web:{{tag}}"]}}
    template = json.loads(repos.application("web", source=source))
    template["spec"]["destination"]["namespace"] = "{{ns}}"
    repo = repos.build(
        tmp_path,
        f"""
        -- root.yaml --
        {repos.application("apps")}
        -- apps/set.yaml --
        apiVersion: argoproj.io/v1alpha1
        kind: ApplicationSet
        metadata: {{name: web, namespace: argocd}}
        spec:
          generators: [list: {{elements: [{{tag: 1.0.0, ns: a}}]}}]
          template: {json.dumps({"metadata": {"name": "web"}, "spec": template["spec"]})}
        -- web/kustomization.yaml --
        resources: [pod.yaml]
        -- web/pod.yaml --
        {{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: a, image: r.example/web}}]}}}}
        == head ==
        -- apps/set.yaml [edit] --
        {edit}
        """,
    )
    assert inprocess.plan_of(repo)["risk"] == risk
