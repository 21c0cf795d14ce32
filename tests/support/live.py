"""A real Argo CD that has synced a varied repository, and argoplan with the example roles against it."""

import contextlib
import json
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml
from support import repos
from support.conformance import case as cases
from support.conformance.stack import KUBE, Stack, call, kubeconfig, running, wait
from support.inprocess import plan_of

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
    _undo: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)

    def run(self, *args):
        return self.repo.run("diff", "--live", "--repo-url", self.url, *args)

    def plan(self, files=(), **flags):
        """In this process, with the edge cluster in reach unless `flags` say otherwise."""
        flags = {"repo_urls": [self.url], "destination_contexts": ["edge=edge"], **flags}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KUBECONFIG", self.repo.env["KUBECONFIG"])
            return plan_of(self.repo, None, None, request={"live": True, "files": tuple(files)}, **flags)

    def text(self, file):
        return (self.repo.path / file).read_text()

    def replace(self, file, old, new):
        """In the work tree, which Argo CD does not see."""
        assert old in self.text(file)
        self.repo.write({file: self.text(file).replace(old, new)})

    def edit(self, obj, patch, manager="hand"):
        """A list is a JSON patch, and a map a merge patch."""
        self._undo.callback(self._restore, self.stack.get(obj))
        content_type = f"application/{'json' if isinstance(patch, list) else 'merge'}-patch+json"
        call("PATCH", f"{self.stack.url(obj)}?fieldManager={manager}", patch, content_type)

    def add(self, obj):
        self.stack.create(obj)
        self._undo.callback(self.stack.delete, obj)

    def delete(self, obj):
        old = self.stack.get(obj)
        del old["metadata"]["resourceVersion"], old["metadata"]["uid"]
        self.stack.delete(obj)
        self._undo.callback(self.stack.create, old)

    def reset(self):
        """Undo every edit, to the cluster and to the work tree."""
        self._undo.close()
        self.repo.git("checkout", "-q", ".")
        self.repo.git("clean", "-qfdx")

    def _restore(self, old):
        def put():
            now = self.stack.get(old)
            metadata = old["metadata"] | {"resourceVersion": now["metadata"]["resourceVersion"]}
            return call("PUT", self.stack.url(old), old | {"metadata": metadata, "status": now.get("status")})

        wait("an edit to be undone", put)  # A controller may write in between.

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
        _grant_apps_alone(stack, "narrow")
        token = stack.token("argoplan")
        contexts = {
            "home": (KUBE, token),
            "edge": (EDGE, token),
            "expired": (KUBE, "expired"),
            "narrow": (KUBE, stack.token("narrow")),
            "nobody": (KUBE, stack.token("nobody")),
        }
        (folder / "kubeconfig").write_text(kubeconfig(contexts))
        repo.env["KUBECONFIG"] = str(folder / "kubeconfig")
        live = Live(stack, repo, url, _add_edge(stack))
        wait("Gadget", lambda: call("GET", f"{KUBE}/apis/example.com/v1/gadgets"))
        for obj in yaml.safe_load_all(live.text("bootstrap/root.yaml")):
            stack.apply(obj)
        wait("every app to sync", live.is_synced, 180)
        yield live


def _grant_apps_alone(stack, account):
    stack.apply(named("v1", "ServiceAccount", "argocd", account))
    subject = {"kind": "ServiceAccount", "name": account, "namespace": "argocd"}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "argoplan"}
    stack.apply(
        named("rbac.authorization.k8s.io/v1", "RoleBinding", "argocd", account, roleRef=role, subjects=[subject])
    )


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
