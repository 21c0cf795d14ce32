"""Argo CD's settings, from each place in which people declare them."""

import json

import pytest
from msgspec.structs import replace

from argoplan.argocd.settings import Cluster, CustomKind
from argoplan.config.options import Config
from argoplan.discovery.settings import SettingsFinder, is_setting
from argoplan.git.snapshot import snapshot_of
from argoplan.manifests.load import load_documents

OPTIONS = "kustomize.buildOptions"
TYPE = "argocd.argoproj.io/secret-type"
PLUGIN = "{apiVersion: argoproj.io/v1alpha1, kind: ConfigManagementPlugin, metadata: {name: sh}, spec: {generate: {}}}"


def config_map(data, name="argocd-cm"):
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})


def secret(name, fields, kind="cluster", namespace="argocd"):
    return f"{{kind: Secret, metadata: {{name: {name}, namespace: {namespace}, labels: {{{TYPE}: {kind}}}}}, {fields}}}"


def build(files=None, rendered=(), **config):
    snapshot = snapshot_of({path: text.encode() for path, text in (files or {}).items()})
    documents = [document for text in rendered for document in load_documents(text) if is_setting(document.value)]
    return SettingsFinder(Config(**config)).build(snapshot, documents, "argocd")


GENERATOR = "configMapGenerator: [{name: argocd-cm, behavior: merge, %s}]"
TARGET = "patches: [{target: {name: argocd-cm}, %s}]"
JSON_PATCH = f"[{{op: add, path: /data/{OPTIONS}, value: --enable-helm}}]"
VALUES = f"configs: {{cm: {{create: true, {OPTIONS}: --enable-helm}}}}"
PLACES = {
    "ConfigMap": {"cm.yaml": config_map({OPTIONS: "--enable-helm"})},
    "after other documents, with CRLF": {"all.yml": "a: 1\r\n---\r\n" + config_map({OPTIONS: "--enable-helm"})},
    "inline patch": {"kustomization.yaml": f"patches: [{{patch: '{config_map({OPTIONS: '--enable-helm'})}'}}]"},
    "inline JSON patch": {"kustomization.yaml": TARGET % f"patch: '{JSON_PATCH}'"},
    "JSON patch in a file": {"a/kustomization.yaml": TARGET % "path: p.yaml", "a/p.yaml": JSON_PATCH},
    "generator's literal": {"kustomization.yaml": GENERATOR % f"literals: ['{OPTIONS}=\"--enable-helm\"']"},
    "generator's file": {"a/kustomization.yaml": GENERATOR % f"files: [{OPTIONS}=x]", "a/x": "--enable-helm"},
    "generator's env file": {"kustomization.yaml": GENERATOR % "envs: [x]", "x": f"# a=b\n{OPTIONS}=--enable-helm\n"},
    "chart values": {"values.yaml": VALUES},
    "values under a dependency": {"values.yaml": f"argo-cd: {{{VALUES}}}"},
    "values as text": {"release.yaml": f"spec: {{valuesContent: '{VALUES}'}}"},
    "operator's field": {
        "a.yaml": "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, spec: {kustomizeBuildOptions: --enable-helm}}"
    },
    "overlay over base": {
        "z/base/cm.yaml": config_map({OPTIONS: "--other"}),
        "a/overlay/cm.yaml": config_map({OPTIONS: "--enable-helm"}),
    },
}


@pytest.mark.parametrize("files", PLACES.values(), ids=PLACES)
def test_argocd_cm_is_found(files):
    assert build(files).config == {OPTIONS: "--enable-helm"}


@pytest.mark.parametrize("folder", ["tests", "docs/examples", "hack", "archive-2020"])
def test_tests_and_examples_are_passed_over(folder):
    assert build({f"{folder}/cm.yaml": config_map({"a": "b"})}).config == {}


def test_values_that_are_no_strings_become_text():
    settings = build({"values.yaml": "configs: {params: {a: true, b: 3, c: [x], d: null, e: ''}}"})
    assert settings.params == {"a": "true", "b": "3", "c": '["x"]'}


def test_a_rendered_config_map_is_the_whole_of_it():
    files = {
        "cm.yaml": config_map({"a": "found", "b": "found"}),
        "p.yaml": config_map({"p": "1"}, "argocd-cmd-params-cm"),
    }
    settings = build(files, [config_map({"a": "rendered", "c": "rendered"})], argocd_cm={"c": "own"})
    assert (settings.config, settings.params) == ({"a": "rendered", "c": "own"}, {"p": "1"})


@pytest.mark.parametrize("helm", ["valuesObject: {configs: {cm: {a: app}}}", "values: 'configs: {cm: {a: app}}'"])
def test_values_in_an_application_add_to_those_of_its_files(helm):
    app = f"{{kind: Application, spec: {{source: {{chart: argo-cd, helm: {{{helm}}}}}}}}}"
    assert build({"values.yaml": "configs: {cm: {a: file, b: file}}"}, [app]).config == {"a": "app", "b": "file"}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(PLUGIN, id="alone"),
        pytest.param(config_map({"plugin.yaml": PLUGIN}, "plugins"), id="in a ConfigMap"),
        pytest.param("configs: {cmp: {create: true, plugins: {sh: {generate: {}}}}}", id="in values"),
        pytest.param(f"extraObjects: [{config_map({'plugin.yaml': PLUGIN}, 'plugins')}]", id="among extra objects"),
    ],
)
def test_a_plugin_is_found(text):
    assert build({"file.yaml": text}).plugins == (load_documents(PLUGIN)[0].value,)


def test_a_configured_plugin_replaces_its_namesake():
    own = {"kind": "ConfigManagementPlugin", "metadata": {"name": "sh"}, "spec": {"init": {}}}
    assert build({"plugin.yaml": PLUGIN}, plugin_definitions=(own,)).plugins == (own,)


def test_clusters_come_from_rendered_secrets_and_the_inventory():
    rendered = [
        secret("a", "data: {name: ZXU=, server: aHR0cHM6Ly9ldQ==}"),
        secret("b", "stringData: {name: us, server: 'https://old'}"),
        secret("c", "stringData: {name: elsewhere, server: 'https://x'}", namespace="other"),
        secret("d", "stringData: {name: sealed, server: 'ENC[AES256_GCM,data:x]'}"),
    ]
    unapplied = {"e.yaml": secret("e", "stringData: {name: unapplied, server: 'https://y'}")}
    settings = build(unapplied, rendered, clusters=(Cluster("us", "https://us", {"env": "prod"}),))
    assert settings.clusters == (
        Cluster("eu", "https://eu", {TYPE: "cluster"}),
        Cluster("us", "https://old", {TYPE: "cluster", "env": "prod"}),
    )


@pytest.mark.parametrize(
    ("config", "complete"), [({}, False), ({"clusters": ()}, True), ({"closed_world": True}, True)]
)
def test_whether_all_clusters_are_known(config, complete):
    assert build(**config).clusters_complete is complete


def test_a_repository_loses_its_credentials():
    rendered = secret("r", "stringData: {url: 'https://r', type: helm, username: me, password: hush}", "repository")
    assert build(rendered=[rendered]).repositories == ({"url": "https://r", "type": "helm"},)


CRD = """apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |
          scope: Namespaced

# A comment at the margin does not end the schema.
        properties: [this is never parsed
    served: true
  - {name: v0, served: false}
  names: {kind: Widget}
  scope: Cluster
"""
CRD_SPEC = {"group": "example.com", "names": {"kind": "Widget"}, "scope": "Cluster"}
JSON_CRD = {"kind": "CustomResourceDefinition", "spec": CRD_SPEC | {"versions": [{"name": "v1", "served": True}]}}


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(CRD, id="plain"),
        pytest.param(f"broken: [\n---\n{CRD}---\n{CRD}".replace("\n", "\r\n"), id="twice, after a bad document, CRLF"),
        pytest.param("{{- if .Values.crds }}\n" + CRD + "{{- end }}\n", id="in a chart's template"),
        pytest.param(json.dumps(JSON_CRD), id="JSON"),
        pytest.param(json.dumps({"kind": "List", "items": [JSON_CRD]}, indent=2), id="in a List"),
    ],
)
def test_custom_kinds(text):
    assert build({"crds.yaml": text}).custom_kinds == (CustomKind("example.com", "Widget", False, ("v1",)),)


@pytest.mark.parametrize(
    "text",
    [
        "{kind: ConfigMap, metadata: {name: argocd-cm}, data: [a]}",
        "{kind: ConfigMap, metadata: argocd-cm}",
        "{kind: [ConfigMap], metadata: {name: argocd-cm}}",
        "configs: {cm: 3, params: [a], cmp: {plugins: 1}}",
        "configMapGenerator: [3, {name: argocd-cm, literals: [1, null], files: [../../x, /etc/passwd, {}], envs: 1}]",
        "patches: [{target: {name: argocd-cm}, patch: '[3, {path: 4}'}, {target: {name: argocd-cm}, path: ../x}]",
        "{apiVersion: argoproj.io/v1beta1, kind: ArgoCD, spec: {extraConfig: x, sourceNamespaces: 1}}",
        secret("a", "data: {name: 3, server: '!'}"),
        secret("a", "data: {server: /w==}, stringData: 3"),
        "{kind: CustomResourceDefinition, spec: {group: 1, versions: 2}}",
    ],
)
def test_bad_settings_count_for_nothing(text):
    assert replace(build({"kustomization.yaml": text}, [text]), cluster_secrets=()) == build()
