"""A pull request's files cannot run code or read outside the repository. All that they aim at is the test's own."""

import json

import pytest
from support.servers import chart_server
from support.sources import CONFIG, chart, overlay

from argoplan.errors import ArgoplanError, Broken, NotEvaluated

UNRESTRICTED = {"kustomize.buildOptions": "--load-restrictor LoadRestrictionsNone --enable-helm"}
GENERATOR = "{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [PATH]}"


@pytest.mark.parametrize("climb", ["", "../" * 30], ids=["absolute", "relative"])
@pytest.mark.parametrize(
    ("files", "source"),
    [
        pytest.param(overlay("resources: [PATH]"), {}, id="resource"),
        pytest.param(overlay("resources: ['file://PATH']"), {}, id="resource by file URL"),
        pytest.param(overlay("SecretGenerator: [{name: a, Files: [key=PATH]}]"), {}, id="generator"),
        pytest.param(overlay(f'generators: ["{GENERATOR}"]'), {}, id="inline plugin"),
        pytest.param(overlay("{}"), {"kustomize": {"patches": [{"path": "PATH"}]}}, id="the app's patch"),
        pytest.param(
            overlay("helmCharts: [{name: web, valuesFile: PATH}]") | chart("shop/charts/web"), {}, id="chart's values"
        ),
        pytest.param(chart(), {"helm": {"valueFiles": ["PATH"]}}, id="value file"),
        pytest.param(chart(), {"helm": {"valueFiles": ["file://PATH"]}}, id="value file by URL"),
        pytest.param(
            chart(), {"helm": {"fileParameters": [{"name": "a=PATH,b", "path": "values.yaml"}]}}, id="parameter's name"
        ),
        pytest.param(chart(dependencies="{name: a, repository: 'file://PATH'}"), {}, id="dependency"),
        pytest.param({"shop/a.jsonnet": "{ kind: 'A', text: importstr 'PATH' }"}, {}, id="Jsonnet import"),
        pytest.param({"shop/a.yaml": "-> PATH"}, {}, id="link"),
    ],
)
def test_nothing_is_read_outside(ask, tmp_path, files, source, climb):
    outside = tmp_path / "outside.yaml"
    outside.write_text(CONFIG.replace("info", "confidential"))
    files, source = json.loads(json.dumps([files, source]).replace("PATH", f"{climb}{outside}"))
    asked = ask(files, source, config=UNRESTRICTED | {"helm.valuesFileSchemes": "file"})
    assert asked.inputs().fingerprint
    with pytest.raises(ArgoplanError) as raised:
        asked.output()
    assert "confidential" not in raised.value.message


@pytest.mark.parametrize("inflated", [False, True], ids=["helm", "kustomize"])
def test_schema_is_not_fetched(ask, inflated):
    folder = "shop/charts/web" if inflated else "shop"
    with chart_server() as server:
        files = chart(folder) | {f"{folder}/values.schema.json": json.dumps({"$ref": f"{server.url}/schema.json"})}
        assert ask(files | (overlay("helmCharts: [{name: web}]") if inflated else {})).data()
        assert server.requests == []


def test_exec_function_needs_consent(ask, tmp_path):
    function = {"config.kubernetes.io/function": "exec: {path: cat}"}
    config = {"apiVersion": "example.com/v1", "kind": "Echo", "metadata": {"name": "a", "annotations": function}}
    files = overlay("{resources: [config.yaml], transformers: [echo.yaml]}") | {"shop/echo.yaml": json.dumps(config)}
    options = {"kustomize.buildOptions": "--enable-alpha-plugins --enable-exec"}
    with pytest.raises(NotEvaluated, match="--plugins"):
        ask(files, config=options).output()
    assert ask(files, config=options, consent=True).data() == {"level": "info"}
    assert "" in ask(files, config=options).inputs().paths


@pytest.mark.parametrize("annotations", [{}, {"config.kubernetes.io/function": "exec: {path: sidecar-only}"}])
def test_kustomize_plugin_that_is_not_installed(ask, annotations):
    config = {"apiVersion": "example.com/v1", "kind": "Maker", "metadata": {"name": "a", "annotations": annotations}}
    with pytest.raises(NotEvaluated, match="Maker, which is not installed"):
        ask(overlay("generators: [maker.yaml]") | {"shop/maker.yaml": json.dumps(config)}, consent=True).output()


def test_helm_command_from_the_repository_is_not_used(ask):
    files = overlay("helmCharts: [{name: web}]") | chart("shop/charts/web")
    assert ask(files, config={"kustomize.buildOptions": "--enable-helm --helm-command false"}).data()


def test_unlisted_build_option_is_refused(ask, tmp_path):
    with pytest.raises(NotEvaluated, match="--output is not among"):
        ask(overlay("resources: [config.yaml]"), config={"kustomize.buildOptions": f"--output {tmp_path}"}).output()


def test_release_name_cannot_be_an_option(ask):
    with pytest.raises(Broken, match="may not start with -"):
        ask(overlay("helmCharts: [{name: web, releaseName: --help}]") | chart("shop/charts/web")).output()


def test_odd_names_stay_data(ask):
    files = chart("-a b/shop") | {"-x 'y.yaml": "level: odd"}
    source = {"path": "-a b/shop", "helm": {"valueFiles": ["/-x 'y.yaml"]}}
    assert ask(files, source).data() == {"out": '{"level":"odd"}'}
    edited = ask(overlay("resources: [config.yaml]", "--help"), {"path": "--help", "kustomize": {"nameSuffix": "--a"}})
    assert edited.manifests()[0]["metadata"]["name"] == "config--a"
