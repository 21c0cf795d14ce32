"""Counts the requests of `diff --live`, by the audit log of a real API server, and prints the row of docs/live.md."""

import argparse
import contextlib
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from support import repos
from support.conformance.stack import KUBE, Stack, kubeconfig
from support.live import grant, named
from timing import ARGOPLAN, CORES, on_all_cores, print_heading, print_row, run, seconds

_MOST_REQUESTS = 100
_EDIT_EVERY = 50  # Apps.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--apps", type=int, default=500, help="each has ten resources, in a namespace of its own")
    names = [f"app-{number}" for number in range(parser.parse_args().apps)]
    with tempfile.TemporaryDirectory(prefix="argoplan-bench-") as scratch, contextlib.ExitStack() as cleanup:
        folder = Path(scratch).resolve()
        files = [f"-- apps/{name}.json --\n{repos.application(name, f'manifests/{name}')}\n" for name in names]
        files += (f"-- manifests/{name}/all.yaml --\n{_as_yaml(_resources(name))}\n" for name in names)
        repo = repos.build(folder / "git", "".join(files))
        stack = Stack(folder / "stack", cleanup)
        stack.start_kubernetes(guarded=True)
        grant(stack, "apps.yaml")
        grant(stack, "resources.yaml")
        on_all_cores(lambda name: _deploy(stack, name), names)
        edited = names[::_EDIT_EVERY]
        for name in edited:
            stack.patch(named("apps/v1", "Deployment", name, "web"), {"spec": {"replicas": 9}})
        (folder / "kubeconfig").write_text(kubeconfig({"bench": (KUBE, stack.token("argoplan"))}))
        os.environ.update(repo.env, KUBECONFIG=str(folder / "kubeconfig"))
        done = run(
            [ARGOPLAN, "diff", "--live", f"--repo-url={repos.REPO_URL}", "--no-error-on-diff", "--output=json"],
            repo.path,
        )
        requests = len(stack.audit())
    plan = json.loads(done.output)
    if repos.changes(plan) != dict.fromkeys(edited, "changed ~Deployment/web") or plan["warnings"]:
        sys.exit(f"The plan is wrong: {len(edited)} Deployments were edited, and it says {plan['stats']}.")
    print_heading("Apps", "Resources", "Edits found", "Requests", "Time", "Memory")
    counts = (len(names), len(names) * len(_resources("")), len(edited), requests)
    print_row(*(f"{count:,}" for count in counts), seconds(done.seconds), f"{done.megabytes:.0f} MB")
    print(f"\nOn {CORES} cores, which the server shares.")
    if requests >= _MOST_REQUESTS:
        sys.exit(f"The target is under {_MOST_REQUESTS} requests.")


def _resources(name: str) -> list[dict[str, Any]]:
    labels = {"app": name}
    container = {"name": "main", "image": "web:1", "resources": {"requests": {"cpu": 0.5, "memory": "1024Mi"}}}
    pods = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    workload = {"replicas": 2, "selector": {"matchLabels": labels}, "template": pods}
    rbac = "rbac.authorization.k8s.io"
    role = {"apiGroup": rbac, "kind": "Role", "name": "web"}
    return [
        named("apps/v1", "Deployment", name, "web", spec=workload),
        named("apps/v1", "Deployment", name, "worker", spec=workload),
        named("v1", "Service", name, "web", spec={"selector": labels, "ports": [{"port": 80}]}),
        named("v1", "ConfigMap", name, "web", data={"colour": "blue"}),
        named("v1", "ConfigMap", name, "worker", data={"queue": name}),
        named("v1", "Secret", name, "login", stringData={"password": f"open-{name}-sesame"}),
        named("v1", "ServiceAccount", name, "web"),
        named(f"{rbac}/v1", "Role", name, "web", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]),
        named(f"{rbac}/v1", "RoleBinding", name, "web", roleRef=role, subjects=[{"kind": "Group", "name": name}]),
        named("networking.k8s.io/v1", "NetworkPolicy", name, "web", spec={"podSelector": {}}),
    ]


def _as_yaml(resources: list[dict[str, Any]]) -> str:
    return "\n---\n".join(map(json.dumps, resources))


def _deploy(stack: Stack, name: str) -> None:
    """Writes what a sync would, marks and status included, in a fraction of the time."""
    stack.create(named("v1", "Namespace", "", name))
    status = []
    for resource in _resources(name):
        group, _, version = resource["apiVersion"].rpartition("/")
        identity = {"group": group, "version": version, "kind": resource["kind"], **resource["metadata"]}
        status.append(identity)
        marks = {"argocd.argoproj.io/tracking-id": f"{name}:{group}/{resource['kind']}:{name}/{identity['name']}"}
        resource["metadata"]["annotations"] = marks
        marks["kubectl.kubernetes.io/last-applied-configuration"] = json.dumps(resource)
        stack.create(resource)
    stack.create(json.loads(repos.application(name, f"manifests/{name}")) | {"status": {"resources": status}})


if __name__ == "__main__":
    main()
