"""On a Python for which gojsonnet has no wheel."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from argoplan.errors import NotEvaluated
from argoplan.sources import jsonnet

FILES = {
    "shop/a.jsonnet": "{apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: 'a'}, data: import 'b.libsonnet'}",
    "shop/b.libsonnet": "{sum: '%d' % (1 + 2)}",
}


@pytest.mark.parametrize(
    ("python", "machine", "wanted"),
    [("3.14", "x86_64", ["gojsonnet"]), ("3.15", "x86_64", ["jsonnet"]), ("3.15", "aarch64", [])],
)
def test_only_what_has_a_wheel_is_required(python, machine, wanted):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    environment = {"python_version": python, "platform_machine": machine, "sys_platform": "linux"}
    libraries = [Requirement(line) for line in project["dependencies"] if "jsonnet" in line]
    assert [library.name for library in libraries if library.marker.evaluate(environment)] == wanted


def test_the_other_library_stands_in(ask, monkeypatch):
    pytest.importorskip("_jsonnet", reason="it has no wheel for Linux on Arm")
    monkeypatch.setattr(jsonnet, "_LIBRARIES", ("_absent", "_jsonnet"))
    assert ask(FILES).data() == {"sum": "3"}


def test_with_neither_the_app_is_not_evaluated(ask, monkeypatch):
    monkeypatch.setattr(jsonnet, "_LIBRARIES", ("_absent",))
    with pytest.raises(NotEvaluated, match=r"shop/a\.jsonnet needs the Python package gojsonnet"):
        ask(FILES).output()
