"""However a change goes wrong around a Secret, its value is nowhere in the plan, from which every report is made."""

import base64
import json

import pytest
from support.inprocess import plan_of
from support.repos import REPO_URL, application, build, config_map

VALUE = "correct-horse-9"
ENCODED = base64.b64encode(VALUE.encode()).decode()
CHART = {"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}"}


def secret(name="s", **fields):
    return json.dumps({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}} | fields)


SECRET = secret(stringData={"password": VALUE})
BLOCK = f"apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\ndata:\n  a: {ENCODED}\nstringData:\n  b: {VALUE}\n"


def overlay(secret_file=BLOCK, **fields):
    return {"web/kustomization.yaml": json.dumps({"resources": ["s.yaml"]} | fields), "web/s.yaml": secret_file}


def generated(*literals):
    return {"web/kustomization.yaml": json.dumps({"secretGenerator": [{"name": "s", "literals": literals}]})}


def helm(**options):
    template = {"web/templates/s.yaml": secret(stringData={"a": "{{ .Values.password }}"})}
    return CHART | template | {"argocd/web.yaml": application("web", source={"helm": options})}


def workload(**spec):
    return json.dumps({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": spec})


def with_url(**source):
    return {"argocd/web.yaml": application("web", source=source)}


LOGIN_URL = REPO_URL.replace("://", f"://robot:{VALUE}@")
CASES = {
    "edited": ({"web/s.yaml": SECRET}, {"web/s.yaml": secret(data={"b": ENCODED})}),
    "immutable": ({"web/s.yaml": secret(immutable=True, data={"a": ENCODED})}, {"web/s.yaml": secret(immutable=True)}),
    "renamed": ({"web/s.yaml": SECRET}, {"web/s.yaml": secret("t", stringData={"password": VALUE})}),
    "data of the wrong shape": ({}, {"web/s.yaml": secret(data=[VALUE], stringData=VALUE)}),
    "values outside data": ({}, {"web/s.yaml": secret(stringdata={"a": VALUE}, binaryData={"a": ENCODED})}),
    "values indented too little": ({}, {"web/s.yaml": BLOCK.replace("  b:", "b:").replace("  a:", "a:")}),
    "bad YAML": ({}, {"web/s.yaml": BLOCK + f"  c: *{VALUE}\n"}),
    "in a name": ({"web/s.yaml": SECRET}, {"web/c.yaml": config_map("c", url=f"db://a:{VALUE}@b")}),
    "in a finding": (
        {"web/s.yaml": SECRET, "web/a.yaml": workload(clusterIP=VALUE)},
        {"web/a.yaml": workload(clusterIP=VALUE + "0")},
    ),
    "in an image": (
        {"web/s.yaml": SECRET, "web/a.yaml": workload(containers=[{"name": "a", "image": "a:1"}])},
        {"web/a.yaml": workload(containers=[{"name": "a", "image": f"a:{VALUE}"}])},
    ),
    "kustomize: no name": ({}, overlay(BLOCK.replace("name: s", "labels: {}"))),
    "kustomize: no kind": ({}, overlay(BLOCK.replace("kind: Secret\n", ""))),
    "kustomize: repeated key": ({}, overlay(BLOCK + f"  b: {VALUE}\n")),
    "kustomize: bad YAML": ({}, overlay(BLOCK + f"  c: *{VALUE}\n")),
    "kustomize: bad patch": ({}, overlay(patches=[{"patch": BLOCK + " - ["}])),
    "kustomize: patch with no target": ({}, overlay(patches=[{"patch": BLOCK.replace("name: s", "name: t")}])),
    "kustomize: patch of the wrong shape": ({}, overlay(patches=[{"patch": secret(data=[ENCODED])}])),
    "kustomize: repeated literal": ({}, generated(f"a={VALUE}", "a=b")),
    "kustomize: bad literal": ({}, generated(f"a={VALUE}", "b")),
    "kustomize: bad env file": (
        {},
        {"web/kustomization.yaml": "secretGenerator: [{name: s, envs: [e]}]", "web/e": f"a={VALUE}\na={VALUE}"},
    ),
    "helm: new app that fails": ({}, helm(valuesObject={"password": VALUE}, valueFiles=["absent.yaml"])),
    "helm: bad values": ({}, helm(values=f"password: {VALUE}\n - [")),
    "helm: bad parameter": ({}, helm(parameters=[{"name": "password[x]", "value": VALUE}])),
    "helm: quoted by a template": (
        helm(valuesObject={"password": VALUE}),
        {"web/templates/fail.yaml": "{{ fail .Values.password }}"},
    ),
    "helm: refused by a schema": (
        {},
        helm(valuesObject={"password": VALUE})
        | {"web/values.schema.json": json.dumps({"properties": {"password": {"pattern": "^x"}}})},
    ),
    "login in repoURL": ({}, with_url(repoURL=LOGIN_URL)),
    "login in a pinned repoURL": (with_url(repoURL=LOGIN_URL), with_url(repoURL=LOGIN_URL, targetRevision="absent")),
    "login in a moved repoURL": (with_url(repoURL=LOGIN_URL), with_url(repoURL=LOGIN_URL.replace("robot", "other"))),
    "root": ({}, {"argocd/s.yaml": application("b", "web") + "\n---\n" + SECRET}),
}


@pytest.mark.parametrize("case", CASES)
def test_value_is_in_no_plan(tmp_path, case):
    base, head = CASES[case]
    repo = build(tmp_path, "")
    settings = "{guard: any, blocking-rules: [sync-fails, recreated]}"
    repo.commit({".argoplan.yaml": settings, "argocd/web.yaml": application("web"), "web/keep": ""} | base)
    repo.git("checkout", "-qb", "pr")
    repo.commit(head)
    for plan in (plan_of(repo), plan_of(repo, "pr", "main")):
        assert plan["outcome"] != "unchanged" or plan["warnings"]
        lines = json.dumps(plan, indent=0).splitlines()
        leaks = "\n".join(line for line in lines if VALUE in line or ENCODED in line)
        assert not leaks, leaks
