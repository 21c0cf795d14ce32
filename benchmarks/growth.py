"""Repositories that are large in one way each, planned at a size and at ten times that."""

import base64
import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fleet import app_spec, argo_object
from repository import URL, Files, write_repository
from timing import ARGOPLAN, print_heading, print_row, run, seconds

_MOST_GROWTH = 12
_BROKEN = "apiVersion: v1\nkind: ConfigMap\nmetadata: [\n"


class Sample(NamedTuple):
    main: Files
    edits: Files
    listed_in: str  # A list in the plan,
    count: int  # and how many entries it must at least have.


def report_growth(folder: Path, names: Sequence[str]) -> None:
    """Ends with an error if a shape grows faster than its size."""
    print_heading("Shape", "Size", "CPU", "At ten times the size", "Ratio")
    too_fast = []
    for name in names:
        title, size, build = SHAPES[name]
        small, large = (_cpu_seconds(folder / f"{name}-{count}", build(count)) for count in (size, size * 10))
        print_row(title, size, seconds(small), seconds(large), f"{large / small:.1f}")
        too_fast += [name] if large > _MOST_GROWTH * small else []
    if too_fast:
        sys.exit(f"Ten times the size takes over {_MOST_GROWTH} times as long: {', '.join(too_fast)}.")


def _cpu_seconds(repository: Path, sample: Sample) -> float:
    """With no dry runs: the API server's start would hide how the rest grows."""
    write_repository(repository, sample.main, {"edits": sample.edits})
    flags = ["--base=main", "--head=edits", "--no-cache", "--no-validate", "-o", "json"]
    done = run([ARGOPLAN, "diff", *flags], repository, codes=range(4))
    if (count := len(json.loads(done.output)[sample.listed_in])) < sample.count:
        sys.exit(f"The plan of {repository.name} has {count} {sample.listed_in}, not {sample.count}.")
    return done.cpu_seconds


def _app_files(count: int) -> Sample:
    return Sample(_app_of_apps(count), {"deploy/app0/all.yaml": _config_map("app0", "b")}, "applications", 1)


def _broken_apps(count: int) -> Sample:
    edits = {f"deploy/app{number}/all.yaml": _BROKEN for number in range(count)}
    return Sample(_app_of_apps(count), edits, "gaps", count)


def _secrets(count: int) -> Sample:
    def objects(version: str) -> Files:
        names = [f"item{number}" for number in range(count)]
        secrets = (_object("Secret", name, stringData={"password": _random(name + version, 24)}) for name in names)
        return {"deploy/app0/all.yaml": "".join([*secrets, *(_config_map(name, version) for name in names)])}

    return Sample({**_app_of_apps(1), **objects("a")}, objects("b"), "applications", 1)


def _tls_keys(count: int) -> Sample:
    names, edits = [f"app{number}" for number in range(count)], {}
    main = dict(_app_of_apps(count))
    for name in names:
        body = _random(name, 1600)
        lines = (body[start : start + 64] for start in range(0, len(body), 64))
        key = "\n".join(["-----BEGIN PRIVATE KEY-----", *lines, "-----END PRIVATE KEY-----\n"])
        data = {"tls.key": base64.b64encode(key.encode()).decode()}
        main[f"deploy/{name}/all.yaml"] = _object("Secret", "tls", data=data)
        edits[f"apps/{name}.yaml"] = _application(name, f"deploy/{name}", revisionHistoryLimit=3)
    return Sample(main, edits, "applications", count)


def _namesake_roots(count: int) -> Sample:
    main = {}
    for site in (f"sites/site{number}" for number in range(count)):
        main[f"{site}/root.yaml"] = _application("root", f"{site}/apps")
        for name in (f"app{number}" for number in range(5)):
            main[f"{site}/apps/{name}.yaml"] = _application(name, f"{site}/deploy/{name}")
            main[f"{site}/deploy/{name}/all.yaml"] = _config_map(name, "a")
    return Sample(main, {"sites/site0/deploy/app0/all.yaml": _config_map("app0", "b")}, "applications", 1)


def _lone_roots(count: int) -> Sample:
    main = {path: text for path, text in _app_of_apps(count).items() if path != "root.yaml"}
    edits = {f"deploy/app{number}/all.yaml": _config_map("renamed", "a") for number in range(count)}
    return Sample(main, edits, "deletions", count)


def _removed_config_maps(count: int) -> Sample:
    names = [f"item{number}" for number in range(count)]
    workloads = "".join(map(_deployment, names))
    main = {"deploy/app0/all.yaml": workloads + "".join(_config_map(name, "a") for name in names)}
    return Sample({**_app_of_apps(1), **main}, {"deploy/app0/all.yaml": workloads}, "findings", count)


def _findings(count: int) -> Sample:
    names = [f"app{number}" for number in range(count)]
    main = {f"deploy/{name}/all.yaml": _deployment(name) + _config_map(name, "a") for name in names}
    edits = {path: _deployment(name) for path, name in zip(main, names, strict=True)}
    return Sample({**_app_of_apps(count), **main}, edits, "findings", count)


def _shared_resource(count: int) -> Sample:
    role = _object("ClusterRole", "reader", "rbac.authorization.k8s.io/v1")
    return Sample(_app_of_apps(count), {f"deploy/app{n}/role.yaml": role for n in range(count)}, "findings", count)


def _namespaces(count: int) -> Sample:
    names = [f"app{number}" for number in range(count)]
    main = {f"deploy/{name}/namespace.yaml": _object("Namespace", name) for name in names}
    return Sample({**_app_of_apps(count), **main}, dict.fromkeys(main, "# Removed.\n"), "deletions", 2 * count)


def _growing_claims(count: int) -> Sample:
    def claims(size: str) -> Files:
        spec = {"storageClassName": "fixed", "resources": {"requests": {"storage": size}}}
        return {f"deploy/app{n}/all.yaml": _object("PersistentVolumeClaim", "data", spec=spec) for n in range(count)}

    main = {path: text for path, text in _app_of_apps(count).items() if path != "root.yaml"}
    main["deploy/app0/class.yaml"] = _object("StorageClass", "fixed", "storage.k8s.io/v1")
    return Sample({**main, **claims("1Gi")}, claims("2Gi"), "findings", count)


def _projects(count: int) -> Sample:
    main = {path: text for path, text in _app_of_apps(count).items() if path != "root.yaml"}
    for name in (f"team{number}" for number in range(count // 4)):
        fields = {"metadata": {"name": name, "namespace": "argocd"}, "spec": {"sourceRepos": ["*"]}}
        main[f"projects/{name}.yaml"] = json.dumps(argo_object("AppProject", fields))
    return Sample(main, {"deploy/app0/all.yaml": _config_map("app0", "b")}, "applications", 1)


def _files_of_a_broken_app(count: int) -> Sample:
    def files(version: str) -> Files:
        return {f"deploy/app0/item{number}.yaml": _config_map(f"item{number}", version) for number in range(count)}

    return Sample({**_app_of_apps(1), **files("a")}, {**files("b"), "deploy/app0/z.yaml": _BROKEN}, "gaps", 1)


def _app_of_apps(count: int) -> Files:
    files = {"root.yaml": _application("root", "apps")}
    for name in (f"app{number}" for number in range(count)):
        files[f"apps/{name}.yaml"] = _application(name, f"deploy/{name}")
        files[f"deploy/{name}/all.yaml"] = _config_map(name, "a")
    return files


def _application(name: str, path: str, **more: object) -> str:
    spec = app_spec(URL, "argocd" if name == "root" else name, path=path) | more
    return json.dumps(argo_object("Application", {"metadata": {"name": name, "namespace": "argocd"}, "spec": spec}))


def _object(kind: str, name: str, version: str = "v1", **fields: Any) -> str:
    return f"---\n{json.dumps({'apiVersion': version, 'kind': kind, 'metadata': {'name': name}, **fields})}\n"


def _config_map(name: str, version: str) -> str:
    return _object("ConfigMap", name, data={"setting": f"{name} {version}"})


def _deployment(name: str) -> str:
    """It needs the ConfigMap of its name."""
    container = {"name": "main", "image": "example.com/main:1", "envFrom": [{"configMapRef": {"name": name}}]}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
    return _object(
        "Deployment", name, "apps/v1", spec={"selector": {"matchLabels": {"app": name}}, "template": template}
    )


def _random(seed: str, length: int) -> str:
    return base64.b64encode(hashlib.shake_128(seed.encode()).digest(length)).decode()[:length]


SHAPES: dict[str, tuple[str, int, Callable[[int], Sample]]] = {
    "app-files": ("An Application file for each app; one app changes", 400, _app_files),
    "broken-apps": ("Every app breaks", 400, _broken_apps),
    "secrets": ("Changed Secrets and ConfigMaps in one app", 800, _secrets),
    "tls-keys": ("Apps with a TLS key, whose specs change", 100, _tls_keys),
    "namesake-roots": ("Roots of one name, with five apps each; one app changes", 150, _namesake_roots),
    "lone-roots": ("Roots of one Application; each deletes a resource", 200, _lone_roots),
    "config-maps": ("Removed ConfigMaps that one app still needs", 200, _removed_config_maps),
    "findings": ("Apps that each lose a ConfigMap that they need", 200, _findings),
    "shared": ("Apps that all gain one ClusterRole", 200, _shared_resource),
    "namespaces": ("Apps that each delete their Namespace", 200, _namespaces),
    "claims": ("Roots of one Application; each grows a claim of one StorageClass", 200, _growing_claims),
    "projects": ("Roots of one Application, and a project for each four", 200, _projects),
    "broken-files": ("Changed files in an app that breaks", 400, _files_of_a_broken_app),
}
