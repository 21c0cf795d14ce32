"""The files that a set which cannot be expanded may depend on."""

import pytest
from appset.sets import URL, appset, elements, git, matrix, merge, side

from argoplan.appset.watch import watched_prefixes

CLUSTERS = "{clusters: {}}"
CHARTS = "https://charts.example.com"
FOLDERS = elements("{folder: one}", "{folder: two}")


def ours(path, *value_files, **more):
    return {"repoURL": URL, "path": path, "helm": {"valueFiles": list(value_files)}, **more}


def chart(*value_files):
    return {"repoURL": CHARTS, "chart": "web", "helm": {"valueFiles": list(value_files)}}


@pytest.mark.parametrize(
    ("generator", "sources", "prefixes"),
    [
        pytest.param(CLUSTERS, [ours("./apps/web")], {"apps/web/"}, id="a folder"),
        pytest.param(CLUSTERS, [ours("web", "secrets://../keys.yaml")], {"web/", "keys.yaml"}, id="an encrypted file"),
        pytest.param(CLUSTERS, [ours(".")], {""}, id="the root"),
        pytest.param(CLUSTERS, [ours("apps/web-{{.name}}/x")], {"apps/web-"}, id="up to a template"),
        pytest.param(CLUSTERS, [ours("{{.values.path}}")], {""}, id="wholly unknown"),
        pytest.param(CLUSTERS, [ours("web", repoURL=CHARTS), ours("web", targetRevision="v1")], set(), id="elsewhere"),
        pytest.param(CLUSTERS, [ours("web", repoURL="{{.url}}", targetRevision="{{.sha}}")], {"web/"}, id="maybe here"),
        pytest.param(
            CLUSTERS,
            [ours("apps/{{.name}}", "../../common.yaml", "/envs/$ARGOCD_APP_NAME.yaml", "https://a/b")],
            {"apps/", "common.yaml", "envs/"},
            id="value files",
        ),
        pytest.param(
            CLUSTERS,
            [
                chart("own.yaml", "$here/envs/{{.name}}.yaml", "$there/b"),
                ours("", ref="here"),
                chart() | {"ref": "there"},
            ],
            {"envs/"},
            id="value files by ref",
        ),
        pytest.param(
            matrix(CLUSTERS, git("directories: [{path: 'apps/*'}, {path: old, exclude: true}]")),
            [ours("{{ .path.path }}/overlays/{{.name}}")],
            {"apps/"},
            id="a git generator's folder",
        ),
        pytest.param(
            matrix(CLUSTERS, git("pathParamPrefix: app, files: [{path: web/app.yaml}]")),
            [ours("{{app.path}}")],
            {"web/app.yaml", "web/"},
            id="a generator file's folder",
        ),
        pytest.param(matrix(CLUSTERS, FOLDERS), [ours("{{.folder}}/base")], {"one/base/", "two/base/"}, id="a list"),
        pytest.param(merge("name", FOLDERS, CLUSTERS), [ours("{{.folder}}")], {""}, id="a list that may be overridden"),
        pytest.param(
            "{clusters: {template: {spec: {source: {repoURL: '" + URL + "', path: own}}}}}",
            [],
            {"own/"},
            id="a generator's template",
        ),
    ],
)
def test_prefixes(generator, sources, prefixes):
    assert watched_prefixes(appset(generator, app={"sources": sources}), side()) == prefixes


@pytest.mark.parametrize(
    ("source", "patch", "prefixes"),
    [
        pytest.param(ours("web"), "metadata: {labels: {a: b}}", {"web/"}, id="no path in it"),
        pytest.param(ours("web"), "spec: {source: {path: other}}", {"web/", ""}, id="a path in it"),
        pytest.param(chart(), "spec: {source: {helm: {valueFiles: [a]}}}", set(), id="of a source elsewhere"),
    ],
)
def test_a_patch(source, patch, prefixes):
    assert watched_prefixes(appset(CLUSTERS, app={"source": source}, templatePatch=patch), side()) == prefixes
