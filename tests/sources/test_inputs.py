"""Which edits change an app's fingerprint, and that its Inputs name every one that does."""

import random

import pytest
from support.sources import CONFIG, chart, overlay, plugin

from argoplan.argocd.apps import Application
from argoplan.argocd.settings import CustomKind
from argoplan.sources.literal import literal_paths

OURS = "https://git.example.com/acme/gitops.git"
CHART = {"repoURL": "https://charts.example.com", "chart": "web", "targetRevision": "1.0.0", "path": ""}
PLAIN = {"shop/a.yaml": CONFIG}
BASE = overlay("resources: [config.yaml]", "base")
PATCHER = "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: patch.yaml}"


def values(*files, **options):
    return {"helm": {"valueFiles": list(files), **options}}


@pytest.mark.parametrize(
    ("files", "source", "edited", "matters"),
    [
        pytest.param(PLAIN, None, "shop/b.yaml", True, id="a new manifest"),
        pytest.param(PLAIN, None, "shop/README.md", False, id="a note beside the manifests"),
        pytest.param(PLAIN, None, "shop/sub/b.yaml", False, id="a subfolder, without recurse"),
        pytest.param(PLAIN, {"directory": {"exclude": "b*"}}, "shop/b.yaml", False, id="an excluded file"),
        pytest.param(PLAIN, None, "shop/Chart.yaml", True, id="a file that calls for another tool"),
        pytest.param(PLAIN, None, "shop/.argocd-source-shop.yaml", True, id="a new override file"),
        pytest.param({"other/a.yaml": CONFIG}, None, "shop/a.yaml", True, id="the missing folder appears"),
        pytest.param({"shop/a.yaml": "-> ../gone.txt"}, None, "gone.txt", True, id="a dangling link's target appears"),
        pytest.param(
            {"shop/a.jsonnet": "import '../lib/a'", "lib/a": "importstr 'b'"}, None, "lib/b", True, id="import"
        ),
        pytest.param({"shop/a.jsonnet": "{} # import '../b'"}, None, "b", False, id="import in a comment"),
        pytest.param({"shop/a.jsonnet": "import '\\u0061'"}, None, "b", True, id="import that we do not read"),
        pytest.param(chart(), None, "envs/prod.yaml", False, id="values of another app"),
        pytest.param(chart(), values("/envs/*.yaml"), "envs/prod.yaml", True, id="a glob's first match"),
        pytest.param(chart(), values("/a.yaml", "/b.yaml"), "b.yaml", True, id="values after missing ones"),
        pytest.param(
            chart() | {"shop/files": "-> ../common", "common/a": ""}, None, "common/b", True, id="linked folder"
        ),
        pytest.param(
            chart(dependencies="{name: lib, repository: 'file://../lib'}") | chart("lib"),
            None,
            "lib/values.yaml",
            True,
            id="a library chart",
        ),
        pytest.param(PLAIN, [CHART | values("$v/prod.yaml"), {"ref": "v"}], "prod.yaml", True, id="values by ref"),
        pytest.param(PLAIN, {"targetRevision": "v1"}, "shop/a.yaml", False, id="the folder of a pinned app"),
        pytest.param(overlay("resources: []"), None, "shop/config.yaml", False, id="a file that is not a resource"),
        pytest.param(overlay("RESOURCES: [../base]") | BASE, None, "base/config.yaml", True, id="a base"),
        pytest.param(
            overlay("resources: [gone, config.yaml]"), None, "shop/config.yaml", True, id="after a missing one"
        ),
        pytest.param(
            overlay("resources: [../shop, ../base]") | BASE, None, "base/config.yaml", True, id="past a cycle"
        ),
        pytest.param(overlay(f"resources: ['{OURS}//base']") | BASE, None, "base/config.yaml", True, id="our own URL"),
        pytest.param(
            overlay(f"resources: ['{OURS}//base?ref=v1']") | BASE, None, "base/config.yaml", False, id="pinned"
        ),
        pytest.param(overlay(f'transformers: ["{PATCHER}"]'), None, "shop/patch.yaml", True, id="a plugin's file"),
        pytest.param(overlay("futureField: x"), None, "anywhere.txt", True, id="a field that we do not model"),
        pytest.param(
            overlay("{}"),
            {"kustomize": {"components": ["../extra"], "ignoreMissingComponents": True}},
            "extra/kustomization.yaml",
            True,
            id="an optional component appears",
        ),
        pytest.param(PLAIN, {"plugin": {"name": "unknown"}}, "anywhere.txt", True, id="any file, for a plugin"),
    ],
)
def test_edit(ask, files, source, edited, matters):
    before = ask(files, source).inputs()
    after = ask(files | {edited: "{edited: true}"}, source).inputs()
    assert (before.fingerprint != after.fingerprint) == matters
    if matters:
        assert any(f"{edited}/".startswith(f"{path}/") or not path for path in before.paths | before.listed)


@pytest.mark.parametrize(
    ("files", "source", "matters"),
    [
        pytest.param(PLAIN, None, False, id="directory"),
        pytest.param(overlay("{}"), None, False, id="kustomization"),
        pytest.param(chart(), None, False, id="chart that does not ask"),
        pytest.param(chart("shop", ".Capabilities.APIVersions"), None, True, id="chart that asks"),
        pytest.param(chart("shop", ".Capabilities"), {"helm": {"apiVersions": ["a/v1"]}}, False, id="APIs of its own"),
        pytest.param(
            chart("shop", "tpl .Values.a .") | {"v": "a: '{{ .Capabilities }}'"}, values("/v"), True, id="tpl"
        ),
        pytest.param(PLAIN, CHART, True, id="remote chart"),
    ],
)
def test_new_custom_kind(ask, files, source, matters):
    kinds = (CustomKind("example.com", "Thing", True, ("v1",)),)
    before, after = ask(files, source).inputs(), ask(files, source, custom_kinds=kinds).inputs()
    assert (before.fingerprint != after.fingerprint) == matters


@pytest.mark.parametrize(
    "source",
    [None, {"directory": {"recurse": True}}, values("/lib/**/*.yaml", "../base/a.yaml"), {"path": "lib/sub"}],
    ids=["detected", "recursive", "value files", "nested path"],
)
def test_inputs_stay_the_same_unless_a_path_that_they_name_changes(ask, source):
    names = ("a.yaml", "a.jsonnet", "kustomization.yaml", "Chart.yaml", ".argocd-source.yaml", "sub/a.yaml", "link")
    paths = [f"{folder}/{name}" for folder in ("shop", "base", "lib") for name in names]
    texts = [
        CONFIG,
        "{resources: [a.yaml, ../base, link], components: [../lib/sub]}",
        "{name: a, dependencies: [{name: lib, repository: 'file://../lib'}]}",
        "import '../lib/a.jsonnet'",
        "helm: {valueFiles: [link/a.yaml]}",
        "-> ../lib",
        "-> ../base/a.yaml",
        "[",
    ]
    draw = random.Random(1)
    unaffected = 0
    for _ in range(150):
        files = {path: draw.choice(texts) for path in draw.sample(paths, 9)}
        edited = draw.choice(paths)
        edit = {path: text for path, text in files.items() if path != edited}
        edit |= draw.choice([{}, {edited: draw.choice(texts)}])
        before = ask(files, source).inputs()
        if not any(f"{edited}/".startswith(f"{path}/") or not path for path in before.paths | before.listed):
            unaffected += 1
            assert ask(edit, source).inputs().fingerprint == before.fingerprint, (files, edit)
    assert unaffected > 10


def test_build_options_matter_only_to_kustomize(ask):
    config = {"kustomize.buildOptions": "--enable-managedby-label"}
    assert ask(chart()).inputs() == ask(chart(), config=config).inputs()
    assert ask(overlay("{}")).inputs() != ask(overlay("{}"), config=config).inputs()


def test_paths_are_exact(ask):
    inputs = ask(overlay("resources: [../base]") | BASE).inputs()
    assert inputs.paths == {"shop/kustomization.yaml", "base/kustomization.yaml", "base/config.yaml"}
    assert not inputs.remote


@pytest.mark.parametrize(
    ("files", "source"),
    [
        pytest.param(PLAIN, CHART, id="chart"),
        pytest.param(
            chart(dependencies="{name: a, version: 1.0.0, repository: 'https://charts.example.com'}"),
            None,
            id="dependency",
        ),
        pytest.param(chart() | {"shop/charts/a.tgz": ""}, None, id="vendored archive"),
        pytest.param(overlay("resources: [github.com/acme/platform/base]"), None, id="base"),
        pytest.param(overlay("resources: ['https://example.com/install.yaml']"), None, id="file"),
    ],
)
def test_remote(ask, files, source):
    assert ask(files, source).inputs().remote


def test_generate_paths_narrow_a_plugin(ask):
    annotations = {"argocd.argoproj.io/manifest-generate-paths": ".; /common/*.txt"}
    files = PLAIN | {"common/a.txt": "", "common/b.md": ""}
    asked = ask(files, {"plugin": {"name": "tool"}}, annotations=annotations, plugins=(plugin("true"),))
    assert asked.inputs().paths == {"shop", "common/a.txt"}


def test_literal_paths(ask):
    sources = [
        {"path": "./shop", "helm": {"valueFiles": ["../envs/*.yaml", "$v/all.yaml", "secrets://../keys.yaml"]}},
        {"ref": "v"},
        {"path": "pinned", "targetRevision": "v1"},
    ]
    asked = ask(PLAIN, sources, annotations={"argocd.argoproj.io/manifest-generate-paths": "/lib"})
    assert literal_paths(asked.app, asked.side) == {"shop", "envs", "all.yaml", "keys.yaml", "lib"}
    assert literal_paths(Application({}, ""), asked.side) == set()
