"""Plugins: consent, the environment, Helmfile, and the stand-ins for programs that decrypt."""

import json

import pytest
from support import repos
from support.programs import require
from support.sources import CONFIG, SOPS_ENVELOPE, chart, overlay, plugin, sealed

from argoplan.errors import Broken, NotEvaluated

NAMED = {"plugin": {"name": "tool"}}
KEYS = {"shop/keys.yaml": f"password: {sealed()}\n{SOPS_ENVELOPE}"}


@pytest.mark.parametrize(
    ("command", "needs_consent"),
    [
        pytest.param(["kustomize", "build"], False, id="bare"),
        pytest.param("kustomize build --enable-helm --load-restrictor LoadRestrictionsNone .\n", False, id="by sh"),
        pytest.param("kustomize build --enable-alpha-plugins --enable-exec", True, id="exec options"),
        pytest.param("kustomize build | cat", True, id="pipe"),
        pytest.param("kustomize build\ntrue", True, id="second line"),
        pytest.param("kustomize build $(echo .)", True, id="substitution"),
    ],
)
def test_only_kustomize_build_needs_no_consent(ask, cached_renders, command, needs_consent):
    files, plugins = overlay("resources: [config.yaml]"), (plugin(command),)
    assert ask(files, NAMED, plugins=plugins, consent=needs_consent).data() == {"level": "info"}
    assert cached_renders() == 0
    if needs_consent:
        with pytest.raises(NotEvaluated, match="--plugins"):
            ask(files, NAMED, plugins=plugins).output()


def test_discovery_command_does_not_run_without_consent(ask, tmp_path):
    trace = tmp_path / "ran"
    plugins = (plugin("true", discover={"find": {"command": ["touch", str(trace)]}}),)
    asked = ask({"shop/a.yaml": CONFIG}, plugins=plugins)
    assert "" in asked.inputs().paths
    with pytest.raises(NotEvaluated, match="might claim"):
        asked.output()
    assert not trace.exists()
    assert ask({"shop/a.yaml": CONFIG}, plugins=plugins, consent=True).data() == {"level": "info"}
    assert trace.exists()


def test_empty_variable_is_set_and_ours_are_hidden(ask, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up")
    script = """printf '{"kind": "A", "data": ["%s", "%s"]}' "${ARGOCD_ENV_A-unset}" "${GITHUB_TOKEN-unset}" """
    source = {"plugin": {"name": "tool", "env": [{"name": "A", "value": ""}]}}
    assert ask({"shop/a": ""}, source, plugins=(plugin(script),), consent=True).data() == ["", "unset"]


@pytest.mark.parametrize("command", [["sidecar-only"], "sidecar-only", "sidecar-only | cat"])
def test_missing_program_is_not_an_empty_app(ask, command):
    with pytest.raises(NotEvaluated, match="sidecar-only"):
        ask({"shop/a": ""}, NAMED, plugins=(plugin(command),), consent=True).output()


@pytest.mark.parametrize("command", [["./gone.sh"], "./gone.sh"])
def test_missing_script_is_the_repository_s_fault(ask, command):
    with pytest.raises(Broken, match=r"gone\.sh"):
        ask({"shop/a": ""}, NAMED, plugins=(plugin(command),), consent=True).output()


@pytest.mark.parametrize(("closed_world", "error"), [(False, NotEvaluated), (True, Broken)])
def test_undeclared_plugin(ask, closed_world, error):
    with pytest.raises(error, match="no plugin is named tool"):
        ask({"shop/a": ""}, NAMED, closed_world=closed_world).output()


@pytest.mark.parametrize(
    "command", ["argocd-vault-plugin generate -s vault ./", "cat * | argocd-vault-plugin generate -"]
)
def test_vault_placeholders_stay(ask, command):
    files = {"shop/a.yaml": CONFIG.replace("info", "<path:shop#level>")}
    assert ask(files, NAMED, plugins=(plugin(command),), consent=True).data() == {"level": "<path:shop#level>"}


@pytest.mark.parametrize(
    "command",
    [
        "sops -d keys.yaml | helm template . -f -",
        "helm secrets template . -f keys.yaml",
        "helm template . -f secrets://keys.yaml",
    ],
)
def test_plugin_needs_no_key(ask, command):
    output = ask(chart() | KEYS, NAMED, plugins=(plugin(command),), consent=True).output()
    assert json.loads(output.documents[0].value["data"]["out"]) == {"level": "info", "password": "encrypted"}
    assert [path for path, _ in output.unread] == ["shop/keys.yaml"]


def test_helmfile_gets_the_app_s_namespace_variables_and_stand_ins(ask):
    require("helmfile")
    expression = 'list .Release.Namespace .Values.level .Values.password (.Capabilities.APIVersions.Has "v1/Pod")'
    release = "{name: web, chart: ../web, secrets: [keys.yaml], values: [{level: '{{ env \"LEVEL\" }}'}]}"
    files = chart("web", expression) | KEYS | {"shop/helmfile.yaml.gotmpl": f"releases: [{release}]"}
    source = {"plugin": {"env": [{"name": "LEVEL", "value": "debug"}]}}
    assert ask(files, source, consent=True).data() == {"out": "[sales debug encrypted true]"}
    with pytest.raises(NotEvaluated, match="--plugins"):
        ask(files).output()


@pytest.mark.parametrize(
    ("edit", "outcome", "changes"),
    [
        pytest.param("info => debug", "changes", {"shop": "changed ~ConfigMap/web"}, id="a change"),
        pytest.param("../web => ../gone", "failure", {}, id="a fault"),
    ],
)
def test_nested_helmfile(tmp_path, edit, outcome, changes):
    require("helmfile")
    files = chart("web") | {
        "argocd/shop.yaml": repos.application("shop", source={"plugin": {"name": "helmfile"}}),
        "shop/helmfile.yaml": "helmfiles: [../team/helmfile.yaml]",
        "team/helmfile.yaml": "releases: [{name: web, chart: ../web, values: [{level: info}]}]",
    }
    text = "".join(f"-- {path} --\n{content}\n" for path, content in files.items())
    plan = repos.build(tmp_path, f"{text}== head ==\n-- team/helmfile.yaml [edit] --\n{edit}\n").plan("--plugins")
    assert (plan["outcome"], repos.changes(plan)) == (outcome, changes)
