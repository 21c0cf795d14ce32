"""`broken-reference`: how a pod names things, and whole plans."""

import json

import pytest
from support.inprocess import plan_of
from support.repos import application, build, config_map

from argoplan.manifests.identity import Resource, ResourceKey
from argoplan.plan.findings.pods import references


def container(**fields):
    return {"containers": [{"name": "main", "image": "web:1", **fields}]}


def volume(**source):
    return container() | {"volumes": [{"name": "v", **source}]}


def variable(field, **source):
    return container(env=[{"name": "A", "valueFrom": {field: {"name": "x", "key": "k", **source}}}])


@pytest.mark.parametrize(
    ("spec", "named"),
    [
        (variable("secretKeyRef"), ["Secret x k"]),
        (variable("configMapKeyRef", optional=True), []),
        (container() | {"initContainers": [{"envFrom": [{"secretRef": {"name": "x"}}]}]}, ["Secret x"]),
        (volume(secret={"secretName": "x", "items": [{"key": "k"}]}), ["Secret x k"]),
        (volume(configMap={"name": "x", "optional": True}), []),
        (volume(projected={"sources": [{"configMap": {"name": "x"}}]}), ["ConfigMap x"]),
        (volume(persistentVolumeClaim={"claimName": "x"}), ["PersistentVolumeClaim x"]),
        (volume(csi={"nodePublishSecretRef": {"name": "x"}}), ["Secret x"]),
        (container() | {"imagePullSecrets": [{"name": "x"}]}, ["Secret x"]),
        (container() | {"serviceAccountName": "x"}, ["ServiceAccount x"]),
    ],
)
def test_what_a_cron_job_names(spec, named):
    manifest = {"spec": {"jobTemplate": {"spec": {"template": {"spec": spec}}}}}
    found = references(Resource(ResourceKey("batch", "CronJob", "web", "job"), manifest))
    assert [f"{it.target.kind} {it.target.name} {it.entry}".strip() for it in found] == named


def resource(api, kind, name="x", metadata=None, **fields):
    return json.dumps({"apiVersion": api, "kind": kind, "metadata": {"name": name, **(metadata or {})}, **fields})


def deployment(spec, tier="front"):
    template = {"metadata": {"labels": {"app": "web", "tier": tier}}, "spec": spec}
    spec = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    return resource("apps/v1", "Deployment", "web", {"namespace": "shared"}, spec=spec)


def files(**texts):
    return "".join(
        f"-- {name.replace('_', '/')}.yaml {'--' if text else '[delete] --'}\n{text}\n" for name, text in texts.items()
    )


SECRET = resource("v1", "Secret", stringData={"k": "Qp4vN8sLw2Xe"})
KEPT = resource("v1", "Secret", metadata={"annotations": {"argocd.argoproj.io/sync-options": "Prune=false"}})
EXTERNAL = ("external-secrets.io/v1", "ExternalSecret")
SERVICE = resource("v1", "Service", spec={"selector": {"tier": "front"}, "ports": [{"port": 80}]})
GONE = "web: Deployment shared/web needs Secret x, which the change removes"
KEY_GONE = "web: Deployment shared/web needs the key k of Secret x, which the change removes"
EMPTY = "shared: Service shared/x no longer selects any pod: none has tier=front"


@pytest.mark.parametrize(
    ("base", "head", "found"),
    [
        pytest.param(SECRET, {"shared_x": ""}, [GONE], id="another app needs it"),
        pytest.param(SECRET, {"shared_x": SECRET.replace('"k"', '"j"')}, [KEY_GONE], id="a key"),
        pytest.param(KEPT, {"shared_x": ""}, [], id="left behind"),
        pytest.param(SECRET, {"shared_x": "", "web_all": deployment(container())}, [], id="no longer needed"),
        pytest.param(
            SECRET,
            {"shared_x": "", "web_x": resource("v1", "Secret", "x", {"namespace": "shared"}, data={"k": ""})},
            [],
            id="moves",
        ),
        pytest.param(resource(*EXTERNAL, spec={"dataFrom": [{}]}), {"shared_x": ""}, [GONE], id="its provider goes"),
        pytest.param(
            SECRET, {"shared_x": resource(*EXTERNAL, spec={"data": [{"secretKey": "j"}]})}, [KEY_GONE], id="lacks a key"
        ),
        pytest.param(
            SECRET,
            {"shared_x": resource("cert-manager.io/v1", "Certificate", "tls", spec={"secretName": "x"})},
            [],
            id="a Certificate provides it",
        ),
        pytest.param(SERVICE, {"web_all": deployment(container(), "back")}, [EMPTY], id="pods lose a label"),
        pytest.param(SERVICE, {"web_all": ""}, [EMPTY], id="pods go"),
        pytest.param(SERVICE, {"shared_x": SERVICE.replace('"tier": "front"', '"app": "web"')}, [], id="other labels"),
    ],
)
def test_plan(tmp_path, base, head, found):
    apps = {f"argocd_{name}": application(name) for name in ("web", "shared", "other")}
    rest = {f"{name}_rest": config_map("rest") for name in ("web", "shared", "other")}
    text = files(**apps, **rest, web_all=deployment(variable("secretKeyRef")), shared_x=base)
    repo = build(tmp_path, f"{text}== head ==\n{files(**head)}")
    plan, whole = (plan_of(repo, no_validate=True, all=everything) for everything in (False, True))
    assert [f"{it['application']}: {it['message']}" for it in plan["findings"]] == found
    assert whole["findings"] == plan["findings"]
    assert plan["stats"]["rendered"] < plan["stats"]["applications"]
