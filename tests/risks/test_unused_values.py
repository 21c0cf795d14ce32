"""`unused-value`: what the reading of a chart's templates finds, and whole plans."""

import json

import pytest
from support.inprocess import messages, plan_of
from support.repos import REPO_URL, application, build

from argoplan.plan.findings.value_keys import ReadKeys
from argoplan.sources.helm.reads import reads_of


def keys_of(template, **files):
    files = {"Chart.yaml": "name: web", "templates/all.yaml": template, **files}
    return ReadKeys(reads_of({path: text.encode() for path, text in files.items()}))


def is_read(keys, key):
    return keys.unread_part(tuple(key.split("."))) is None


HELPER = '{{ define "h" }}%s{{ end }}'


@pytest.mark.parametrize(
    ("template", "read", "unread"),
    [
        ("{{ if .Values.on }}{{ .Values.a.b }}{{ end }}", "a.b", "a.on"),
        ("{{ toYaml .Values.a }}", "a.any.thing", "b"),
        ("{{ with .Values.a }}{{ .b }}{{ $.Values.c }}{{ else }}{{ .d }}{{ end }}", "a.b", "a.d"),
        ("{{ $a := .Values.a | default dict }}{{ $a.b }}", "a.b", "a.c"),
        ("{{ $a := dict }}{{ if 1 }}{{ $a = .Values.a }}{{ end }}{{ $a.b }}", "a.b", "b"),
        ("{{ range $k, $v := .Values.a }}{{ $k }}{{ $v.b }}{{ end }}", "a.any.b", "a.any.c"),
        ("{{ range $k, $v := .Values.a }}{{ $k }}{{ end }}", "a.any.b", "b"),
        ("{{ range list .Values.a .Values.b }}{{ .c }}{{ end }}", "b.c", "b.d"),
        ('{{ index .Values "a-b" "c" }}', "a-b.c", "a-b.d"),
        ("{{ (index .Values .Release.Name).b }}", "any.b", "any.c"),
        ('{{ .Values.AsMap | dig "a" "b" "" }}', "a.b", "a.c"),
        ('{{ if hasKey .Values.a "b" }}{{ end }}', "a.b", "a.c"),
        ("{{ $_ := merge .Values.a .Values.b }}{{ .Values.a.c }}", "b.c", "a.d"),
        (HELPER % "{{ .b }}" + '{{ include "h" .Values.a }}', "a.b", "a.c"),
        (HELPER % "{{ .it.b }}" + '{{ template "h" dict "it" .Values.a "root" $ }}', "a.b", "a.c"),
        (HELPER % '{{ .b }}{{ include "h" .next }}' + '{{ include "h" .Values.a }}', "a.next.next.b", "a.c"),
        ('{{ tpl "{{ .Values.a }}" . }}', "a", "b"),
        ('{{ tpl .Values.text (dict "Values" .Values.a) }}', "a.b", "b"),
        (
            '{{ define "common.utils.getValueFromKey" }}{{ index .context.Values .key }}{{ end }}'
            '{{ include "common.utils.getValueFromKey" (dict "key" "a.b" "context" $) }}',
            "a.b",
            "a.c",
        ),
        ('{{ tpl "{{ range .Values }}{{ end }}{{ .Values.a }}" . }}', "a", "b"),
        ("{{ .Subcharts.db.Values.a }}", "db.a", "db.b"),
        ("{{/* .Values.b */}}{{ .Values.a }}", "a", "b"),
    ],
)
def test_templates_are_followed(template, read, unread):
    keys = keys_of(template)
    assert (is_read(keys, read), is_read(keys, unread)) == (True, False)


@pytest.mark.parametrize(
    "template", ["{{ toJson .Values | sha256sum }}", "{{ if }}", '{{ tpl "{{ if index .Values $key }}" . }}']
)
def test_in_doubt_everything_is_read(template):
    assert is_read(keys_of(template), "any.thing")


def test_subcharts():
    dependency = {"name": "db", "alias": "store", "condition": "store.on", "tags": ["data"], "import-values": ["x"]}
    files = {
        "Chart.yaml": json.dumps({"name": "web", "dependencies": [dependency]}),
        "charts/db/Chart.yaml": "name: db",
        "charts/db/templates/all.yaml": "{{ .Values.size }}{{ .Values.global.zone }}" + HELPER % "{{ .Values.own }}",
        "files/config": "{{ .Values.filed }}",
    }
    keys = keys_of('{{ include "h" . }}', **files)
    read = [
        "store.size",
        "global.zone",
        "store.global.zone",
        "store.on",
        "tags.data",
        "store.exports.x",
        "own",
        "filed",
    ]
    assert [key for key in [*read, "db.size", "size", "global.area", "store.sise"] if is_read(keys, key)] == read


@pytest.mark.parametrize(
    ("key", "nearest"),
    [
        ("hots", "host"),
        ("imgae.tag", "image.tag"),
        ("tag", "image.tag"),
        ("image.resources.cpu", "resources.cpu"),
        ("colour", None),
    ],
)
def test_nearest_key(key, nearest):
    keys, path = keys_of("{{ .Values.host }}{{ .Values.image.tag }}{{ toYaml .Values.resources }}"), key.split(".")
    found = keys.nearest(tuple(path), keys.unread_part(tuple(path)))
    assert (found and ".".join(found)) == nearest


def chart(folder, data):
    return f"""
-- {folder}/Chart.yaml --
{{apiVersion: v2, name: {folder.rpartition("/")[2]}, version: 1.0.0}}
-- {folder}/templates/all.yaml --
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: '{{{{ .Chart.Name }}}}'}}, data: {{a: '{data}'}}}}"""


def web(**helm):
    return "\n-- argocd/web.yaml --\n" + application("web", source={"helm": {"valueFiles": ["/prod.yaml"], **helm}})


WEB = (
    chart("web", "{{ .Values.host }} {{ if .Values.on }}{{ tpl .Values.text . }}{{ end }}")
    + chart("web/charts/db", "{{ .Values.size }}")
    + "\n-- web/values.yaml --\nhost: a\nidle: 1\n-- prod.yaml --\nhost: b\nold: 1"
    + web()
)
SHARER = "\n-- argocd/api.yaml --\n" + application("api", source={"helm": {"valueFiles": ["/prod.yaml"]}})
PROD = "\n-- prod.yaml --\nhost: b\nold: 1\n"
HOTS = "the chart does not read hots; the nearest key that it reads is host"


def unused(plan):
    return [(f"{it['file']}:{it['line']}", it["message"]) for it in plan["findings"] if it["rule"] == "unused-value"]


@pytest.mark.parametrize(
    ("base", "head", "found"),
    [
        pytest.param("", PROD + "hots: c", [("prod.yaml:3", HOTS)], id="value file"),
        pytest.param("", web(values="hots: c"), [("argocd/web.yaml:1", HOTS)], id="values"),
        pytest.param(
            "", web(parameters=[{"name": "hots", "value": "c"}]), [("argocd/web.yaml:1", HOTS)], id="parameter"
        ),
        pytest.param(
            "",
            "\n-- web/values.yaml --\nhost: a\nidle: 1\ndb:\n  sise: 2",
            [("web/values.yaml:4", "the chart does not read db.sise; the nearest key that it reads is db.size")],
            id="for a subchart",
        ),
        pytest.param(
            "",
            "\n-- web/templates/all.yaml [edit] --\n.Values.host => .Values.hostname",
            [("prod.yaml:1", "the chart no longer reads host; the nearest key that it reads is hostname")],
            id="a template's edit",
        ),
        pytest.param("", PROD + "idle: 1", [], id="its default"),
        pytest.param("", PROD + "x-name: &name c\ntext: *name", [], id="an anchor's holder"),
        pytest.param("", PROD + "text: '{{ .Values.zone }}'\nzone: eu", [], id="through tpl, switched off"),
        pytest.param(web(values="hots: d"), PROD + "hots: c", [], id="overridden"),
        pytest.param(SHARER + chart("api", "{{ .Values.hots }}"), PROD + "hots: c", [], id="read by another app"),
        pytest.param(chart("api", ""), SHARER, [], id="a new app takes an old file"),
        pytest.param(
            chart("web", "{{ toJson . | sha256sum }}").replace("Chart.yaml", "note.txt"),
            PROD + "hots: c",
            [],
            id="only the render shows that it is read",
        ),
    ],
)
def test_plan(tmp_path, base, head, found):
    files = {part.partition("\n")[0]: part for part in (WEB + base).split("\n-- ")[1:]}
    repo = build(tmp_path, "".join(f"\n-- {part}" for part in files.values()) + "\n== head ==" + head + "\n")
    assert unused(plan_of(repo, no_validate=True)) == found


def test_an_edit_with_no_effect_is_named_and_is_no_change(tmp_path):
    plan = plan_of(build(tmp_path, WEB + "\n== head ==" + PROD + "text: c\n"), no_validate=True)
    assert (plan["outcome"], plan["findings"]) == ("unchanged", [])
    assert "The edit to prod.yaml changes no manifest." in messages(plan["warnings"])


def test_a_key_in_a_sets_template_is_found_on_its_line(tmp_path):
    text = f"""
-- argocd/set.yaml --
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {{name: all, namespace: argocd}}
spec:
  generators: [{{list: {{elements: [{{name: web}}, {{name: api}}]}}}}]
  template:
    metadata: {{name: '{{{{name}}}}'}}
    spec:
      project: default
      destination: {{name: in-cluster, namespace: '{{{{name}}}}'}}
      source:
        repoURL: {REPO_URL}
        path: '{{{{name}}}}'
        helm:
          valuesObject:
            host: a{chart("web", "{{ .Values.host }}")}{chart("api", "{{ .Values.host }} {{ .Values.port }}")}
== head ==
-- argocd/set.yaml [edit] --
host: a => host: a\\n            port: 1\\n            hots: c
"""
    assert unused(plan_of(build(tmp_path, text), no_validate=True)) == [("argocd/set.yaml:18", HOTS)] * 2
