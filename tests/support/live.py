"""A real Argo CD that has synced a varied repository, and argoplan with the example roles against it."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path

import yaml
from support import repos
from support.conformance import case as cases
from support.conformance.stack import KUBE, Stack, call, kubeconfig, running, wait

TOP = Path(__file__).parents[2]
EDGE = KUBE.replace("127.0.0.1", "localhost")  # The same server, which Argo CD takes for another cluster.
APPS = ["agent-edge", "applied", "chart", "data", "overlay", "root", "scaled", "web"]

_REFRESH = "argocd.argoproj.io/refresh"
_GADGETS = """
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
"""


def named(api_version, kind, namespace, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, **fields}


def app_named(name):
    return named("argoproj.io/v1alpha1", "Application", "argocd", name)


def grant(stack, file):
    for obj in yaml.safe_load_all((TOP / "examples/rbac" / file).read_text()):
        stack.apply(obj)


@dataclass
class Live:
    stack: Stack
    repo: repos.Repo
    url: str
    edge_token: str

    def run(self, *args):
        return self.repo.run("diff", "--live", "--repo-url", self.url, *args)

    def plan(self, *args):
        done = self.run("-o", "json", "--destination-context", "edge=edge", *args)
        return repos.parsed(done) | {"code": done.returncode}

    def out_of_sync(self):
        """By Argo CD's own fresh comparison: `{"web": ["Deployment/web"]}`."""
        for app in self.stack.all("applications"):
            self.stack.patch(app, {"metadata": {"annotations": {_REFRESH: "normal"}}})
        wait("refresh", lambda: not any(_REFRESH in app["metadata"].get("annotations", {}) for app in self._apps()))
        return {
            app["metadata"]["name"]: sorted(
                f"{item['kind']}/{item['name']}"
                for item in app["status"].get("resources", [])
                if item.get("status") == "OutOfSync"
            )
            for app in self._apps()
            if app["status"]["sync"]["status"] != "Synced"
        }

    def is_synced(self):
        phases = {
            app["metadata"]["name"]: (app["status"]["sync"]["status"], app["status"]["operationState"]["phase"])
            for app in self._apps()
        }
        return phases == dict.fromkeys(APPS, ("Synced", "Succeeded"))

    def _apps(self):
        return [app for app in self.stack.all("applications") if app["metadata"]["name"] in APPS]


@contextlib.contextmanager
def synced(folder):
    url = cases.repo_dir(folder / "git", repos.REPO_URL).as_uri()
    repo = repos.build(folder / "git", (TOP / "tests/cluster/repository.txt").read_text(), {repos.REPO_URL: url})
    with running(folder / "stack", syncing=True, guarded=True) as stack:
        stack.apply(yaml.safe_load(_GADGETS))
        grant(stack, "apps.yaml")
        grant(stack, "resources.yaml")
        stack.apply(named("v1", "ServiceAccount", "argocd", "nobody"))
        token = stack.token("argoplan")
        contexts = {
            "home": (KUBE, token),
            "edge": (EDGE, token),
            "expired": (KUBE, "expired"),
            "nobody": (KUBE, stack.token("nobody")),
        }
        (folder / "kubeconfig").write_text(kubeconfig(contexts))
        repo.env["KUBECONFIG"] = str(folder / "kubeconfig")
        live = Live(stack, repo, url, _add_edge(stack))
        wait("Gadget", lambda: call("GET", f"{KUBE}/apis/example.com/v1/gadgets"))
        stack.apply(yaml.safe_load((repo.path / "bootstrap/root.yaml").read_text()))
        wait("every app to sync", live.is_synced, 300)
        yield live


def _add_edge(stack):
    """Declare the cluster as `kubectl apply` does, which copies its credentials into an annotation."""
    stack.apply(named("v1", "ServiceAccount", "argocd", "manager"))
    subject = {"kind": "ServiceAccount", "name": "manager", "namespace": "argocd"}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"}
    stack.apply(
        named("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", "manager", roleRef=role, subjects=[subject])
    )
    token = stack.token("manager")
    config = json.dumps({"bearerToken": token, "tlsClientConfig": {"insecure": True}})
    secret = named("v1", "Secret", "argocd", "edge", stringData={"name": "edge", "server": EDGE, "config": config})
    secret["metadata"] |= {
        "labels": {"argocd.argoproj.io/secret-type": "cluster", "env": "edge"},
        "annotations": {"region": "north", "kubectl.kubernetes.io/last-applied-configuration": json.dumps(secret)},
    }
    stack.apply(secret)
    return token
