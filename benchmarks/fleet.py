"""A repository of any number of apps, and seven pull requests that are typical of one.

A root app holds three ApplicationSets. Of their apps, six in ten share a Helm chart, three are Kustomize overlays that
share a component, and one is a folder of plain manifests. Each app has five resources.
"""

import json
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import yaml
from repository import URL, Files, write_repository

STAGES = [f"stage{number}" for number in range(10)]
IN_CLUSTER = "https://kubernetes.default.svc"

_RESOURCES = Template("""\
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "$name"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "$name"
data:
  CACHE_TTL: 5m
  REGION: eu-west
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: "$name"
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: v1
kind: Service
metadata:
  name: "$name"
spec:
  ports:
    - {name: web, port: 443, targetPort: web}
  selector:
    workload: "$name"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "$name"
  labels:
    part-of: shop
    workload: "$name"
spec:
  replicas: $replicas
  selector:
    matchLabels:
      workload: "$name"
  template:
    metadata:
      labels:
        workload: "$name"
    spec:
      serviceAccountName: "$name"
      securityContext:
        runAsGroup: 1000
        runAsUser: 1000
      containers:
        - name: server
          image: "registry.example.com/server:$tag"
          envFrom:
            - configMapRef: {name: "$name"}
          ports:
            - {name: web, containerPort: 8443}
          startupProbe:
            failureThreshold: 20
            httpGet: {path: /started, port: web}
          readinessProbe:
            timeoutSeconds: 3
            httpGet: {path: /health, port: web}
          resources:
            limits: {memory: 400Mi}
            requests: {cpu: 250m, memory: 200Mi}
""")

CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: server\nversion: 0.1.0\n",
    "chart/values.yaml": "replicas: 1\ntag: stable\n",
    "chart/templates/resources.yaml": _RESOURCES.substitute(
        name="{{ .Release.Name }}", replicas="{{ .Values.replicas }}", tag="{{ .Values.tag }}"
    ),
}

Commands = dict[str, list[str]]  # By app, what renders it in the repository's root; nothing for plain manifests.


class PullRequest(NamedTuple):
    files: Files
    apps: Commands  # Those that the plan must name.
    sides: int = 2  # On how many sides they exist.


class Fleet(NamedTuple):
    folder: Path
    apps: list[str]
    sets: list[dict[str, Any]]
    pull_requests: dict[str, PullRequest]


def build_fleet(folder: Path, size: int, url: str = URL) -> Fleet:
    service_files, services = _services(size * 6 // 10 // len(STAGES))
    addon_files, addons = _addons(size * 3 // 10 // len(STAGES))
    tenant_files, tenants = _tenants(range(size // 10))
    sets = _sets(url)
    root = {"metadata": {"name": "root", "namespace": "argocd"}, "spec": app_spec(url, "argocd", path="sets")}
    files = {
        "README.md": "# Deployments\n",
        "root.yaml": yaml.dump(argo_object("Application", root)),
        **{f"sets/{each['metadata']['name']}.yaml": yaml.dump(each) for each in sets},
        **service_files,
        **addon_files,
        **tenant_files,
    }

    def edited(path: str, old: str, new: str) -> Files:
        return {path: files[path].replace(old, new)}

    def first(count: int) -> Commands:
        return dict(list(services.items())[:count])

    pull_requests = {
        "docs": PullRequest(edited("README.md", "Deployments", "What we deploy"), {}),
        "one-app": PullRequest(edited("services/service0/stage0.yaml", "2", "4"), first(1)),
        "image": PullRequest(edited("services/service0/common.yaml", "v1", "v2"), first(len(STAGES))),
        "chart": PullRequest(edited("chart/templates/resources.yaml", "400Mi", "600Mi"), services),
        "component": PullRequest(edited("component/kustomization.yaml", "weekdays", "always"), addons),
        "typo": PullRequest(edited("sets/services.yaml", "services/*", "servcies/*"), services, sides=1),
        "onboard": PullRequest(*_tenants(range(size // 10, size * 2)), sides=1),
    }
    write_repository(folder, files, {name: each.files for name, each in pull_requests.items()}, url)
    return Fleet(folder, [*services, *addons, *tenants], sets, pull_requests)


def argo_object(kind: str, fields: dict[str, Any]) -> dict[str, Any]:
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, **fields}


def app_spec(url: str, namespace: str, **source: Any) -> dict[str, Any]:
    return {
        "project": "default",
        "source": {"repoURL": url, "targetRevision": "HEAD", **source},
        "destination": {"server": IN_CLUSTER, "namespace": namespace},
        "syncPolicy": {"automated": {"prune": True}},
    }


def _services(count: int) -> tuple[Files, Commands]:
    files = CHART | {f"stages/{stage}/config.yaml": f"stage: {stage}\n" for stage in STAGES}
    apps = {}
    for service in (f"service{number}" for number in range(count)):
        common = f"services/{service}/common.yaml"
        files[common] = f"tag: {service}-v1\n"
        for stage in STAGES:
            name, own = f"{service}-{stage}", f"services/{service}/{stage}.yaml"
            files[own] = "replicas: 2\n"
            apps[name] = ["helm", "template", name, "chart", f"--values={common}", f"--values={own}"]
    return files, apps


def _addons(count: int) -> tuple[Files, Commands]:
    component = {"kind": "Component", "apiVersion": "kustomize.config.k8s.io/v1alpha1"}
    files = {"component/kustomization.yaml": yaml.dump(component | {"commonAnnotations": {"on-call": "weekdays"}})}
    apps = {}
    for addon in (f"addon{number}" for number in range(count)):
        base = {"resources": ["resources.yaml"], "components": ["../../../component"]}
        files[f"addons/{addon}/base/kustomization.yaml"] = yaml.dump(base)
        files[f"addons/{addon}/base/resources.yaml"] = _RESOURCES.substitute(name=addon, replicas=1, tag="v1")
        for stage in STAGES:
            overlay = f"addons/{addon}/stages/{stage}"
            files[f"{overlay}/kustomization.yaml"] = f"namePrefix: {stage}-\nresources:\n- ../../base\n"
            apps[f"{addon}-{stage}"] = ["kustomize", "build", overlay]
    return files, apps


def _tenants(numbers: range) -> tuple[Files, Commands]:
    names = [f"tenant{number}" for number in numbers]
    files = {}
    for name in names:
        files[f"tenants/{name}/config.json"] = json.dumps({"name": name})
        files[f"tenants/{name}/deploy/resources.yaml"] = _RESOURCES.substitute(name=name, replicas=1, tag="v1")
    return files, {name: [] for name in names}


def _sets(url: str) -> list[dict[str, Any]]:
    def git(kind: str, glob: str, **more: str) -> dict[str, Any]:
        return {"git": {"repoURL": url, "revision": "HEAD", kind: [{"path": glob}], **more}}

    def appset(name: str, generator: dict[str, Any], app: str, **source: Any) -> dict[str, Any]:
        labels = {"fleet": name, "source": "{{ .path.basename | trunc 40 | lower }}"}
        spec = {
            "goTemplate": True,
            "goTemplateOptions": ["missingkey=error"],
            "generators": [generator],
            "template": {"metadata": {"name": app, "labels": labels}, "spec": app_spec(url, app, **source)},
        }
        return argo_object("ApplicationSet", {"metadata": {"name": name, "namespace": "argocd"}, "spec": spec})

    factors = [git("files", "stages/*/config.yaml", pathParamPrefix="config"), git("directories", "services/*")]
    values = {"valueFiles": ["/{{ .path.path }}/common.yaml", "/{{ .path.path }}/{{ .stage }}.yaml"]}
    service, addon = "{{ .path.basename }}-{{ .stage }}", "{{ index .path.segments 1 }}-{{ .path.basename }}"
    return [
        appset("services", {"matrix": {"generators": factors}}, service, path="chart", helm=values),
        appset("addons", git("directories", "addons/*/stages/*"), addon, path="{{ .path.path }}"),
        appset("tenants", git("files", "tenants/*/config.json"), "{{ .name }}", path="{{ .path.path }}/deploy"),
    ]
