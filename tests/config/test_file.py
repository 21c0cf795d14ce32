import jsonschema
import pytest
import yaml

from argoplan.argocd.settings import Cluster
from argoplan.config.file import parse_inventory, parse_settings, settings_schema
from argoplan.config.options import Guard, Match
from argoplan.errors import ConfigError

TEXT = """\
roots: [bootstrap/root.yaml, 'charts/apps:values-prod.yaml']
guard: stateful
guard-exceptions: [{app: 'preview-*', kind: Namespace}]
clusters:
  - {name: prod-eu, server: https://eu.example.com, labels: {env: größer}, kube-version: 1.34.3}
"""
VALUES = {
    "roots": ("bootstrap/root.yaml", "charts/apps:values-prod.yaml"),
    "guard": Guard.STATEFUL,
    "guard_exceptions": (Match(app="preview-*", kind="Namespace"),),
    "clusters": (Cluster("prod-eu", "https://eu.example.com", {"env": "größer"}, kube_version="1.34.3"),),
}


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(TEXT.encode(), id="plain"),
        pytest.param(TEXT.replace("\n", "\r\n").encode(), id="CRLF"),
        pytest.param(TEXT.encode("utf-8-sig"), id="BOM"),
        pytest.param(TEXT.encode("utf-16"), id="UTF-16"),
        pytest.param(TEXT.rstrip().encode(), id="no final newline"),
        pytest.param(f"---\n{TEXT}---\n".encode(), id="document marks"),
    ],
)
def test_reads_the_same_however_it_was_saved(data):
    assert parse_settings(data, ".argoplan.yaml") == VALUES


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("", {}),
        ("roots:\n", {}),
        ("roots: argocd", {"roots": ("argocd",)}),
        ("kube-version: 1.30", {"kube_version": "1.30"}),
        ("clusters: []", {"clusters": ()}),
        ("helm: 3.19.0", {"helm": "3.19.0"}),
    ],
)
def test_short_forms(text, values):
    assert parse_settings(text.encode(), ".argoplan.yaml") == values


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("root: [a]", "unknown key 'root'; did you mean 'roots'?"),
        ("closed_world: true", "did you mean 'closed-world'?"),
        ("guard: statefull", "did you mean 'stateful'?"),
        ("guard: off", "guard must be one of none, stateful, apps, any"),
        ("strict: 'yes'", "strict must be true or false"),
        ("max-deleted-apps: -1", "cannot be negative"),
        ("clusters: [{name: a}]", "clusters[0] needs the key 'server'"),
        ("clusters: [{name: a, server: b, lables: {}}]", "did you mean 'labels'?"),
        ("clusters: [{name: a, server: b, labels: {prod: true}}]", "labels.prod must be text: put it in quotes"),
        ("clusters: [{name: a, server: b}, {name: a, server: c}]", "2 entries named 'a'"),
        ("kube-version: latest", "must be a Kubernetes version"),
        ("blocking-rules: [sync-fail]", "did you mean 'sync-fails'?"),
        ("helm: ./bin/helm", "a path can only come from --helm"),
        ("cache-dir: /x", "cannot be set in the repository"),
        ("plugin-definitions: [{metadata: {name: x}}]", "needs metadata.name and spec.generate.command"),
        ("- a", "must be a map"),
        ("guard: any\n---\nguard: none", "one YAML document"),
    ],
)
def test_faults_name_the_file_and_the_cause(text, cause):
    with pytest.raises(ConfigError) as caught:
        parse_settings(text.encode(), ".argoplan.yaml")
    assert cause in caught.value.message
    assert caught.value.file == ".argoplan.yaml"


def test_a_fault_has_its_line():
    with pytest.raises(ConfigError) as caught:
        parse_settings(b"strict: true\n\ngaurd: any\n", ".argoplan.yaml")
    assert caught.value.line == 3


@pytest.mark.parametrize("text", ["- {name: a, server: b}", "clusters: [{name: a, server: b}]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_inventory(text, encoding):
    assert parse_inventory(f"{text}\r\n".encode(encoding), "clusters.yaml") == (Cluster("a", "b"),)


def test_an_empty_inventory_is_not_taken_for_no_clusters():
    with pytest.raises(ConfigError, match="is empty"):
        parse_inventory(b"# nothing\n", "clusters.yaml")


def test_the_schema_agrees():
    jsonschema.validate(yaml.safe_load(TEXT), settings_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"clusters": [{"name": "a"}]}, settings_schema())
