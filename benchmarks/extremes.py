"""The smallest run, the largest resource, and a fleet ten times the size."""

import json
import sys
from pathlib import Path

import yaml
from fleet import app_spec, argo_object, build_fleet
from repository import URL, write_repository
from timing import ARGOPLAN, Run, cold_and_warm, median, print_heading, print_row, run, seconds

_CRD_FIELDS = 5_000  # Of six lines each.
_CRD_EDITS = 100


def report_extremes(folder: Path, size: int) -> None:
    print_heading("Run", "Time", "Memory")
    bare = median(lambda: run([sys.executable, "-c", "pass"]))
    small, large = (build_fleet(folder / f"fleet-{apps}", apps) for apps in (size, size * 10))
    one_app = small.pull_requests["one-app"].apps
    usual, tenfold = (cold_and_warm(fleet.folder, "one-app", one_app)[0] for fleet in (small, large))
    rows = [
        ("A bare interpreter", bare),
        ("`argoplan --version`", median(lambda: run([ARGOPLAN, "--version"]))),
        (f"A plan of {_CRD_EDITS} edits to a 30,000-line CRD", _plan_crd(folder / "crd")),
        (f"`one-app` at {size:,} apps, cold", usual),
        (f"`one-app` at {size * 10:,} apps, cold", tenfold),
    ]
    for title, done in rows:
        print_row(title, seconds(done.seconds), f"{done.megabytes:.0f} MB")


def _plan_crd(repository: Path) -> Run:
    app = {"metadata": {"name": "crds", "namespace": "argocd"}, "spec": app_spec(URL, "default", path="crds")}
    files = {"app.yaml": yaml.dump(argo_object("Application", app)), "crds/widgets.yaml": _crd(edited=False)}
    write_repository(repository, files, {"edits": {"crds/widgets.yaml": _crd(edited=True)}})
    done, _ = cold_and_warm(repository, "edits", ["crds"])
    diff = json.loads(done.output)["applications"][0]["resources"][0]["diff"]
    if diff.count("\n+maxLength: 64") != _CRD_EDITS:
        sys.exit(f"The diff of the CRD does not show its {_CRD_EDITS} edits.")
    return done


def _crd(*, edited: bool) -> str:
    groups: dict[str, dict] = {}
    for number in range(_CRD_FIELDS):
        group = groups.setdefault(f"group{number // 100}", {"type": "object", "properties": {}})
        group["properties"][f"field{number}"] = {
            "description": f"Setting {number} of the widget.",
            "type": "string",
            "pattern": "^[a-z]+$",
            "minLength": 1,
            "maxLength": 64 if edited and number % (_CRD_FIELDS // _CRD_EDITS) == 0 else 32,
        }
    schema = {"openAPIV3Schema": {"type": "object", "properties": groups}}
    spec = {
        "group": "example.com",
        "names": {"kind": "Widget", "plural": "widgets"},
        "scope": "Namespaced",
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    head = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition"}
    return yaml.dump(head | {"metadata": {"name": "widgets.example.com"}, "spec": spec}, Dumper=yaml.CSafeDumper)
