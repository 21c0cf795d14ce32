"""What recordings of Argo CD cannot show: places, the cache, remote parts, encrypted inputs, and commands."""

import json
import os
import re
import subprocess

import pytest
from support.programs import require
from support.servers import chart_archive, chart_server, registry
from support.sources import CONFIG, SOPS_ENVELOPE, chart, overlay, plugin, sealed, template

from argoplan import limits
from argoplan.argocd.settings import Cluster, CustomKind
from argoplan.errors import Broken, NotEvaluated, RunError
from argoplan.manifests.split import iter_manifests
from argoplan.tools.toolbox import Toolbox

PLATFORM = "https://git.example.com/acme/platform.git"


@pytest.fixture(scope="module")
def server():
    with chart_server() as running:
        running.add_chart("web", "1.0.0", {"templates/a.yaml": template(), "values.yaml": "level: info"})
        running.pages["/install.yaml"] = running.pages["/latest/download/all"] = CONFIG.encode()
        running.pages["/values.yaml"] = b"level: fetched"
        yield running


@pytest.mark.parametrize(
    ("files", "file", "line"),
    [
        pytest.param({"shop/a.yaml": f"# note\n---\n{CONFIG}"}, "shop/a.yaml", 3, id="plain file"),
        pytest.param({"shop/a.jsonnet": "{ kind: 'ConfigMap' }"}, "shop/a.jsonnet", None, id="jsonnet"),
        pytest.param(chart(), "shop/templates/config.yaml", None, id="template"),
    ],
)
def test_document_has_its_place(ask, files, file, line):
    assert [document[1:] for document in ask(files).output().documents] == [(file, line)]


@pytest.mark.parametrize(
    ("files", "source", "file", "line"),
    [
        pytest.param({"shop/a.yaml": f"{CONFIG}\n---\na: ["}, None, "shop/a.yaml", 4, id="YAML"),
        pytest.param({"shop/a.json": '{\n"kind": }'}, None, "shop/a.json", 2, id="JSON"),
        pytest.param({"shop/a.jsonnet": "import 'b'", "shop/b": "\nerror 'no'"}, None, "shop/b", 2, id="Jsonnet"),
        pytest.param(chart("shop", 'fail "no"'), None, "shop/templates/config.yaml", 5, id="template"),
        pytest.param(chart() | {"v": "a: 1\nb: c: d"}, {"helm": {"valueFiles": ["/v"]}}, "v", 2, id="value file"),
        pytest.param(chart() | {"shop/values.yaml": "a: b: c\n"}, None, "shop/values.yaml", None, id="chart's values"),
        pytest.param(overlay("resources:\n- gone.yaml"), None, "shop/kustomization.yaml", 2, id="missing resource"),
        pytest.param(
            overlay("resources: [../base]") | overlay("resources: [a.yaml]", "base") | {"base/a.yaml": "a: 1\nb: c: d"},
            None,
            "base/a.yaml",
            2,
            id="resource of a base",
        ),
        pytest.param(
            chart() | {"shop/.argocd-source.yaml": "helm: []"}, None, "shop/.argocd-source.yaml", None, id="type"
        ),
    ],
)
def test_fault_has_its_place_and_reads_the_same_each_time(ask, files, source, file, line):
    faults = []
    for _ in range(2):
        with pytest.raises(Broken) as raised:
            ask(files, source).output()
        faults.append((raised.value.file, raised.value.line, raised.value.message))
    assert faults[0] == faults[1]
    assert faults[0][:2] == (file, line)


class NoPrograms:
    def __init__(self, toolbox):
        self.version = toolbox.version

    def path(self, name):
        raise NotEvaluated(f"{name} was asked for")


@pytest.mark.parametrize("files", [chart(), overlay("resources: [config.yaml]")], ids=["helm", "kustomize"])
def test_second_run_needs_no_tool_unless_fresh(ask, toolbox, files):
    first = ask(files).output()
    again = ask(files | {"README.md": "Unrelated."}, tools=NoPrograms(toolbox))
    assert again.output() == first
    with pytest.raises(NotEvaluated, match="was asked for"):
        again.output(fresh=True)


@pytest.mark.parametrize(
    ("files", "volatile"),
    [
        pytest.param(chart("shop", "randAlphaNum 8"), True, id="random"),
        pytest.param(chart("shop", 'now | date "2006"'), True, id="clock"),
        pytest.param(chart("shop", 'durationRound (toDate "2006" "2020")'), True, id="time since a date"),
        pytest.param(chart("shop", 'date_in_zone "2006" .Values.unset "UTC"'), True, id="the present for no date"),
        pytest.param(chart("shop", 'htmlDateInZone .Values.unset "UTC"'), True, id="the same as an HTML date"),
        pytest.param(chart("shop", "keys .Values"), True, id="order of a map"),
        pytest.param(chart("shop", "keys .Values | sortAlpha"), False, id="sorted keys"),
        pytest.param(chart("shop", 'htpasswd "a" "b"'), True, id="a salted hash"),
        pytest.param(chart() | {"shop/values.yaml": "{a: /etc/htpasswd, b: '{{ 1 }}'}"}, False, id="a file's name"),
        pytest.param(chart("shop", 'print "not now" .Values.now'), False, id="only the word"),
        pytest.param(
            chart() | {"shop/charts/a.tgz": chart_archive("a", "1.0.0", {"templates/a.yaml": template("uuidv4")})},
            True,
            id="packed subchart",
        ),
    ],
)
def test_volatile_chart_is_not_cached(ask, cached_renders, files, volatile):
    assert ask(files).output().volatile == volatile
    assert cached_renders() == (not volatile)


@pytest.mark.parametrize("name", ["platform", "private"])
def test_private_base_is_not_cached(ask, cached_renders, name):
    url = f"https://git.example.com/acme/{name}.git"
    asked = ask(overlay(f"resources: ['{url}//base']"), others={url: overlay("resources: [config.yaml]", "base")})
    assert asked.data() == {"level": "info"}
    assert cached_renders() == (name != "private")


def test_capabilities_are_the_destination_s(ask):
    has = '(.Capabilities.APIVersions.Has "%s")'
    expression = f"list .Capabilities.KubeVersion.Minor {has % 'example.com/v1/Thing'} {has % 'other.io/v2'}"
    cluster = Cluster(
        "here", "https://kubernetes.default.svc", kube_version="v1.31.2-gke", api_versions=("other.io/v2/A",)
    )
    kinds = (CustomKind("example.com", "Thing", True, ("v1",)),)
    assert ask(chart("shop", expression), clusters=(cluster,), custom_kinds=kinds).data() == {"out": "[31 true true]"}


def test_lock_that_helm_wrote_is_accepted_and_followed(ask, tmp_path):
    options = "alias: a, condition: a.on, tags: [t], enabled: true, import-values: [{parent: p, child: c}]"
    with chart_server() as charts:
        charts.add_chart("web", "1.0.0", {"templates/a.yaml": template(".Chart.Version"), "values.yaml": "c: {}"})
        files = chart(dependencies=f"{{{options}, repository: '{charts.url}', version: '>=1 <2', name: web}}")
        ask(files).side.snapshot.export([""], tmp_path / "clone")
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        subprocess.run(["helm", "dependency", "update"], cwd=tmp_path / "clone/shop", env=env, check=True)
        charts.add_chart("web", "1.1.0", {"templates/a.yaml": template(".Chart.Version")})
        locked = ask(files | {"shop/Chart.lock": (tmp_path / "clone/shop/Chart.lock").read_text()})
        assert {"out": "1.0.0"} in [manifest["data"] for manifest in locked.manifests()]


def test_helm_4(ask, tmp_path):
    tools = Toolbox({"helm": str(require("helm4"))}, tmp_path)
    files = chart(dependencies="{name: lib, version: 1.x, repository: 'file://../lib'}") | chart("lib")
    inflated = overlay("helmCharts: [{name: web}]") | chart("shop/charts/web")
    assert tools.version("helm").startswith("4.")
    for each in (files, inflated):
        assert ask(each, tools=tools).output() == ask(each).output()


@pytest.mark.parametrize("path", ["/install.yaml", "/latest/download/all"])
def test_remote_file_in_a_kustomization(ask, server, path):
    assert ask(overlay(f"resources: ['{server.url}{path}']")).data() == {"level": "info"}


def test_remote_file_of_a_generator_keeps_its_name(ask, server):
    text = f"configMapGenerator: [{{name: a, files: ['{server.url}/values.yaml']}}]"
    assert ask(overlay(text)).data() == {"values.yaml": "level: fetched"}


def test_value_file_by_url(ask, server):
    source = {"repoURL": server.url, "chart": "web", "targetRevision": "1.x"}
    asked = ask({"a": ""}, source | {"helm": {"valueFiles": [f"{server.url}/values.yaml"]}})
    assert asked.data() == {"out": '{"level":"fetched"}'}
    assert asked.output().documents[0].file is None


def test_oci_chart_in_every_place(ask):
    with registry() as oci:
        oci.add_chart("charts/web", "1.0.0", {"templates/a.yaml": template(".Chart.Version"), "values.yaml": "a: 1"})
        repository = f"oci://{oci.host}/charts"
        dependent = chart(dependencies=f"{{name: web, version: 1.x, repository: '{repository}'}}")
        for asked in (
            ask({"a": ""}, {"repoURL": f"{oci.host}/charts", "chart": "web", "targetRevision": "1.0.0"}),
            ask({"a": ""}, {"repoURL": f"{repository}/web", "path": ".", "targetRevision": "1.0.0"}),
            ask(dependent),
            ask(overlay(f"helmCharts: [{{name: web, version: 1.0.0, repo: '{repository}'}}]")),
        ):
            assert {"out": "1.0.0"} in [manifest["data"] for manifest in asked.manifests()]


def test_unreachable_base_is_not_evaluated(ask):
    with pytest.raises(NotEvaluated, match="cannot reach"):
        ask(overlay(f"resources: ['{PLATFORM}//base']")).output()


def test_runaway_jsonnet_is_stopped(ask, monkeypatch):
    monkeypatch.setattr(limits, "TOOL_SECONDS", 1)
    program = "local f(n) = if n == 0 then 1 else f(n - 1) + f(n - 1); f(60)"
    with pytest.raises(RunError, match=r"Jsonnet, on .*, did not finish"):
        ask({"shop/a.jsonnet": program}).output()


@pytest.mark.parametrize("url", ["secrets://keys.yaml", "secrets+age-import:///keys/age.txt?keys.yaml"])
def test_helm_secrets_are_rendered_around(ask, url):
    files = chart() | {"shop/keys.yaml": f"password: {sealed()}\nport: {sealed('int')}\n{SOPS_ENVELOPE}"}
    asked = ask(files, {"helm": {"valueFiles": [url, "secrets://?absent.yaml"]}})
    assert json.loads(asked.data()["out"]) == {"level": "info", "password": "encrypted", "port": 0}
    assert asked.output().unread == (("shop/keys.yaml", asked.side.snapshot.entry("shop/keys.yaml").id),)


def test_ksops_is_rendered_around(ask):
    def secret(name, annotations=""):
        metadata = f"metadata: {{name: {name}, annotations: {{{annotations}}}}}"
        return f"apiVersion: v1\nkind: Secret\n{metadata}\ndata: {{key: {sealed()}}}\n{SOPS_ENVELOPE}"

    files = overlay("{namePrefix: eu-, generators: [ksops.yaml]}") | {
        "shop/ksops.yaml": "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}\nfiles: [a.yaml, b.yaml]\n"
        "secretFrom: [{metadata: {name: c}, envs: [c.env]}]",
        "shop/a.yaml": secret("a"),
        "shop/b.yaml": secret("b", "kustomize.config.k8s.io/needs-hash: 'true'"),
        "shop/c.env": "key=ENC[AES256_GCM,data:Yw==,type:str]\nsops_version=3.9.0\n",
    }
    asked = ask(files, config={"kustomize.buildOptions": "--enable-alpha-plugins --enable-exec"})
    keys = {each["metadata"]["name"][:5]: list(each.get("data") or each["stringData"]) for each in asked.manifests()}
    assert keys == {"eu-a": ["key"], "eu-b-": ["key"], "eu-c": ["key"]}
    assert [path for path, _ in asked.output().unread] == ["shop/a.yaml", "shop/b.yaml", "shop/c.env"]
    assert {"shop/a.yaml", "shop/b.yaml", "shop/c.env"} < asked.inputs().paths


def with_ksops(annotations):
    metadata = f"metadata: {{name: settings, annotations: {{{annotations}}}}}"
    return {
        "shop/kustomization.yaml": "{resources: [plain.yaml], generators: [ksops.yaml]}",
        "shop/plain.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}",
        "shop/ksops.yaml": "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}, files: [sealed.yaml]}",
        "shop/sealed.yaml": f"apiVersion: v1\nkind: ConfigMap\n{metadata}\n"
        f"data: {{key: {sealed()}, open: '\"a=b\"'}}\n{SOPS_ENVELOPE}",
    }


@pytest.mark.parametrize(("behavior", "kept"), [("merge", {"a": "b"}), ("replace", {})])
def test_ksops_may_edit_a_config_map(ask, behavior, kept):
    data = ask(with_ksops(f"kustomize.config.k8s.io/behavior: {behavior}")).data()
    assert data == kept | {"key": "encrypted", "open": '"a=b"'}


@pytest.mark.parametrize(
    ("files", "said"),
    [
        pytest.param(with_ksops(""), "kustomize: merging resources from 'the ksops generator': may not", id="ksops"),
        pytest.param(
            {"shop/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": "unknown: 1"},
            "unknown field",
            id="a base that does not parse",
        ),
        pytest.param(
            {
                "shop/kustomization.yaml": "resources: [../base]",
                "base/kustomization.yaml": "resources: [a.yaml, b.yaml]",
                "base/a.yaml": CONFIG,
                "base/b.yaml": CONFIG,
            },
            "kustomize: in base: merging resources from 'b.yaml': may not",
            id="a base",
        ),
        pytest.param(
            {"shop/kustomization.yaml": f"resources: ['{PLATFORM}//twice']"},
            f"kustomize: in {PLATFORM}/twice: merging resources from 'b.yaml': may not",
            id="a remote base",
        ),
        pytest.param(overlay("patches: [config.yaml]"), "name it with --kustomize", id="written for Kustomize 4"),
        pytest.param(
            chart("shop/charts/web") | {"shop/kustomization.yaml": "helmCharts: [{name: web}]"},
            "repeat it under argocd-cm in .argoplan.yaml",
            id="an option that is not set",
        ),
    ],
)
def test_kustomize_faults_speak_of_the_users_files(ask, files, said):
    twice = {"twice/kustomization.yaml": "resources: [a.yaml, b.yaml]", "twice/a.yaml": CONFIG, "twice/b.yaml": CONFIG}
    with pytest.raises(Broken) as caught:
        ask(files, others={PLATFORM: twice}, config={"url": "https://argocd.example.com"}).output()
    assert said in caught.value.message
    assert not re.search(r"\.argoplan-|remote-\d|accumulat", caught.value.message)


@pytest.mark.parametrize(
    ("files", "source"),
    [
        pytest.param({"-a b/it's.yaml": CONFIG, "-a b/b.yaml": CONFIG}, {"path": "-a b"}, id="directory"),
        pytest.param(
            chart() | {"a b.yaml": "c: d"},
            {
                "helm": {
                    "valueFiles": ["/a b.yaml"],
                    "values": "e: it's",
                    "parameters": [{"name": "f", "value": "1,$$2"}],
                }
            },
            id="helm",
        ),
        pytest.param(
            overlay("resources: [config.yaml]"),
            {"kustomize": {"namePrefix": "-a", "patches": [{"patch": CONFIG.replace("info", "warn")}]}},
            id="kustomize",
        ),
        pytest.param({"shop/a": ""}, {"plugin": {"name": "tool", "env": [{"name": "A", "value": "b c"}]}}, id="plugin"),
    ],
)
def test_commands_give_the_same_resources(ask, tmp_path, files, source):
    tool = plugin("""echo '{"kind": "A", "metadata": {}, "data": {"a": "'"$ARGOCD_ENV_A"'"}}'""")
    asked = ask(files, source, consent=True, plugins=(tool,))
    asked.side.snapshot.export([""], tmp_path / "clone")
    script = ["sh", "-ec", "\n".join(asked.commands())]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    printed = subprocess.run(script, cwd=tmp_path / "clone", env=env, capture_output=True, check=True).stdout
    assert [document.value for document in iter_manifests(printed)] == asked.manifests()
