"""argoplan beside argocheck, which renders a Helm app-of-apps with no cluster.

argocheck knows neither ApplicationSets nor Kustomize, and takes one revision at a time, so it gets a repository of its
own, and a pull request costs it a run on each side.
"""

import subprocess
import sys
from pathlib import Path

import yaml
from fleet import CHART, app_spec, argo_object
from repository import git, write_repository
from timing import cold_and_warm, median, print_heading, print_row, run, seconds

_PEER = "argocheck==0.5.0"


def report_peer(folder: Path, size: int) -> None:
    argocheck = _install(folder / "argocheck")
    repository = folder / "app-of-apps"
    apps = [f"app{number}" for number in range(size)]
    pull_requests = _build(repository, apps)

    def render(branch: str) -> float:
        git(repository, "checkout", branch)
        done = median(lambda: run([argocheck, "root.yaml"], repository))
        if missing := set(apps).difference(done.output.split()):
            sys.exit(f"argocheck left out {len(missing)} apps:\n{done.output}")
        return done.seconds

    base = render("main")
    print(f"A Helm app-of-apps of {size:,} apps:\n")
    print_heading("Pull request", "Apps changed", f"{_PEER.replace('==', ' ')}, both sides", "Cold", "Warm")
    for branch, changed in pull_requests.items():
        cold, warm = cold_and_warm(repository, branch, changed)
        print_row(f"`{branch}`", len(changed), *map(seconds, (base + render(branch), cold.seconds, warm.seconds)))


def _install(venv: Path) -> str:
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, venv], check=True)
    options = ["--python", venv / "bin/python", "--only-binary=:all:", "--compile-bytecode"]
    subprocess.run([*uv, "pip", "install", *options, _PEER], check=True)
    return str(venv / "bin/argocheck")


def _build(repository: Path, apps: list[str]) -> dict[str, list[str]]:
    """The apps that each branch changes. argocheck reads a `file://` URL from the work tree, and clones nothing."""
    url = repository.as_uri()

    def application(name: str, namespace: str, **source: object) -> str:
        fields = {"metadata": {"name": name, "namespace": "argocd"}, "spec": app_spec(url, namespace, **source)}
        return yaml.dump(argo_object("Application", fields))

    child = application("{{ . }}", "{{ . }}", path="chart", helm={"valueFiles": ["../values/{{ . }}.yaml"]})
    template = "chart/templates/resources.yaml"
    files = {
        "root.yaml": application("root", "argocd", path="apps"),
        "apps/Chart.yaml": "apiVersion: v2\nname: apps\nversion: 0.1.0\n",
        "apps/values.yaml": yaml.dump({"apps": apps}),
        "apps/templates/apps.yaml": "{{- range .Values.apps }}\n---\n" + child + "{{- end }}\n",
        **{f"values/{app}.yaml": "replicas: 2\n" for app in apps},
        **CHART,
    }
    branches = {
        "one-app": {f"values/{apps[0]}.yaml": "replicas: 4\n"},
        "chart": {template: CHART[template].replace("400Mi", "600Mi")},
    }
    write_repository(repository, files, branches, url)
    return {"one-app": apps[:1], "chart": apps}
