"""A helm that crashes or cannot be had fails the run, also where another program calls it."""

import pytest

from argoplan.errors import RunError
from argoplan.tools.toolbox import Toolbox

CHART = {"shop/charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n", "shop/charts/db/values.yaml": ""}


def test_helm_under_kustomize(ask, tmp_path):
    helm = tmp_path / "helm"
    helm.write_text('#!/bin/sh\n[ "$1" != template ] || kill -TERM $$\necho v3.19.0\n')
    helm.chmod(0o755)
    files = CHART | {"shop/kustomization.yaml": "helmCharts: [{name: db}]"}
    with pytest.raises(RunError, match="kustomize crashed"):
        ask(files, tools=Toolbox({"helm": str(helm)}, tmp_path)).output()


def test_helm_that_a_plugin_needs(ask, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    plugin = {"metadata": {"name": "own"}, "spec": {"generate": {"command": ["/bin/sh", "-c", "helm template ."]}}}
    tools = Toolbox({"helm": "absent", "kustomize": "absent"}, tmp_path)
    with pytest.raises(RunError, match="--helm absent"):
        ask(CHART, {"plugin": {"name": "own"}}, consent=True, tools=tools, plugins=(plugin,)).output()
