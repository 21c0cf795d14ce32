"""A batch gives each release the bytes that a call of its own gives, or leaves the release to such a call."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import sources
from support.conformance import case as cases
from support.inprocess import messages, plan_of
from support.programs import require
from support.repos import REPO_URL, application, build

from argoplan import limits
from argoplan.argocd.versions import RELEASES
from argoplan.sources import renderer
from argoplan.sources.helm.batch import merging, rendering, running, sorting
from argoplan.sources.helm.call import Call, FileArgument
from argoplan.sources.runner import ToolRunner, write_inside
from argoplan.tools.cache import Cache
from argoplan.tools.pins import PINS
from argoplan.tools.toolbox import Toolbox

BOTH = pytest.mark.parametrize("helm", ["helm", "helm4"], indirect=True)


def in_threads(work, items):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, items))


class Helm(ToolRunner):
    started = 0

    def run_tool(self, *arguments):
        self.started += 1
        return super().run_tool(*arguments)

    def calls(self, files, releases, *flags, volatile=False):
        """A release is the text of a value file, or a list of such texts, flags and FileArguments."""

        def fill(folder):
            for path, text in files.items():
                write_inside(folder, path, text.encode())

        def call(number, given):
            own = [each for each in given if isinstance(each, str) and each.startswith("--") and "=" in each]
            arguments = [f"--name-template=app{number}", f"--namespace=team{number}", "--include-crds", *flags, *own]
            values = [each for each in given if each not in own]
            values = [FileArgument("--values=", v.encode(), "", False) if isinstance(v, str) else v for v in values]
            return Call(str(folder), lambda: folder, arguments, values, volatile)

        folder = self.shared_folder(files, fill)
        return [call(number, [each] if isinstance(each, str) else each) for number, each in enumerate(releases)]

    def batch(self, calls):
        return running.finish_together(calls, self, in_threads, 1)

    def left(self, calls):
        """The numbers of the calls that no batch made. All others must equal a call of their own."""
        self.reasons = self.batch(calls)
        assert "the sample differs" not in self.reasons
        made = [call for call in calls if call in self.outputs]
        for call, alone in zip(made, in_threads(lambda call: call.run_alone(self), made), strict=True):
            assert alone.code == 0, alone.stderr
            assert self.outputs[call].finished().stdout.decode() == alone.stdout.decode()
        return [number for number, call in enumerate(calls) if call not in made]


@pytest.fixture
def helm(request, tmp_path, monkeypatch):
    monkeypatch.setattr(running, "SMALLEST_BATCH", 1)
    toolbox = Toolbox({"helm": require(getattr(request, "param", "helm"))}, tmp_path)
    helm = Helm(toolbox, Cache(None, 0), tmp_path, plugins=False)
    helm.outputs = {}  # As batches gave them, the samples' too.
    keep = running._Batcher._keep

    def noting(batcher, outputs):
        helm.outputs.update(outputs)
        keep(batcher, outputs)

    monkeypatch.setattr(running._Batcher, "_keep", noting)
    return helm


def shows(*expressions, kind="ConfigMap"):
    return f"kind: {kind}\nshown:\n" + "".join(f"- {{{{ {each} | toJson }}}}\n" for each in expressions)


def chart(name="shop", *, at="", files=(), **metadata):
    own = {"Chart.yaml": json.dumps({"apiVersion": "v2", "name": name, "version": "1.0.0", **metadata}), **dict(files)}
    return {at + path: text for path, text in own.items()}


def one_template(text, **files):
    return chart(files={"templates/a.yaml": text, **files})


def charts_of_cases():
    found = {}
    for path in sorted((Path(__file__).parents[1] / "conformance").rglob("*.txt")):
        sections = cases.load(path).sections
        for name, section in sections.items():
            before = sections["base"] if name == "head" else []
            files = {file.path: file.text for file in [*before, *section] if not file.flag}
            for folder in [each.removesuffix("Chart.yaml") for each in files if each.endswith("Chart.yaml")]:
                own = {each.removeprefix(folder): text for each, text in files.items() if each.startswith(folder)}
                found.setdefault(json.dumps(own, sort_keys=True), (f"{path.stem}:{name}:{folder}", own))
    return list(found.values())


def test_every_chart_of_the_cases(helm):
    """With one release, which is then the sample: the batch is kept only if it is byte for byte the same."""

    def outcome(named):
        name, files = named
        values = [text for path, text in files.items() if path.startswith("values-")]
        (call,) = helm.calls(files, [values[:1]], "--kube-version=1.34.0", volatile=True)
        reasons = helm.batch([call])
        return name, reasons, not reasons or bool(call.run(helm).code)

    outcomes = in_threads(outcome, charts_of_cases())
    assert sum(not reasons for _, reasons, _ in outcomes) > 80
    assert {name: reasons for name, reasons, is_settled in outcomes if not is_settled} == {}


def random_values(draw, depth=3):
    def value():
        return random_values(draw, depth - 1) if depth and draw.random() < 0.6 else draw.choice([None, None, 1, [{}]])

    return {key: value() for key in draw.sample("abc", draw.randint(0, 3))}


def family(draw):
    """Subcharts at two depths, each of which writes to its values and then shows them."""

    def values(*below):
        return random_values(draw) | {"global": random_values(draw)} | {name: values() for name in below}

    def member(name, at, below=(), **metadata):
        writes = "{{ range .Values.global }}{{ if kindIs `map` . }}{{ range . }}{{ if kindIs `map` . }}"
        writes += "{{ $_ := set . $.Chart.Name $.Release.Name }}{{ end }}{{ end }}{{ end }}{{ end }}"
        shown = shows(".Values", ".Template", ".Chart", "(keys .Subcharts | sortAlpha)", "(.Files.Get `file`)")
        exports = {"exports": {"data": random_values(draw)}, "on": True}
        files = {"templates/a.yaml": writes + shown, "values.yaml": json.dumps(values(*below) | exports), "file": name}
        return chart(name, at=at, files=files | {"crds/a.yaml": f"kind: {name}\n"}, **metadata)

    def needs(name, **more):
        return {"name": name, "version": "1.x", **more}

    imports = {"import-values": ["data", {"child": "a", "parent": "b.c"}]}
    dependencies = [
        needs("db", alias="store", condition="absent,store.on", **imports),
        needs("cache", tags=["fast"]),
        needs("cache", alias="spare"),
    ]
    files = member("shop", "", ["store", "cache"], dependencies=dependencies)
    files |= member("db", "charts/db/", ["disk"], dependencies=[needs("disk", condition="disk.on", **imports)])
    files |= member("disk", "charts/db/charts/disk/") | member("cache", "charts/cache/")
    releases = [[values("store", "spare"), values("cache") | {"store": values("disk")}] for _ in range(5)]
    releases[0][1] |= {"tags": {"fast": False}, "store": {"disk": {"on": False}}}
    releases[1][1]["store"]["on"] = False
    return files, [list(map(json.dumps, each)) for each in releases]


@BOTH
@pytest.mark.parametrize("seed", range(2))
def test_values_merge_as_in_helm(helm, seed):
    assert helm.left(helm.calls(*family(random.Random(seed)))) == [], helm.reasons


@BOTH
def test_values_keep_their_types(helm):
    files = one_template(
        shows('(printf "%#v" .Values)', "(typeOf .)", "(typeOf .Template)", ".Values.AsMap", ".Release")
    )
    releases = [
        ["n: 10000000\nl: [1, {a: 2}]", "--set=m=10000000", "--set=l[1].b=-03", "--set=l[3]=0", "--set-string=s=1"],
        ["--set=a\\.b={1,x\\,y,,null}", "--set=c=TRUE", "--set=d=007", "--set=e=", "--set=f[1][0]=1.5", "--set=g={}"],
        ["# Nothing.", "---\nt: |\n  é😀`{{\n  no end", FileArgument("--set-file=f.g=", b"1\r\n", "", False)],
        ["\ufeffa: &a {y: 0o17, z: 1e3}\r\nb: *a\r\n", "--set=a.z=null"],
        ["a: 1\n---\nb: 2"],
        ["--set=a=1,b=2"],
        ["a: 1", "--set=a.b=2"],
    ]
    assert helm.left(helm.calls(files, releases)) == [4, 5, 6], helm.reasons


@BOTH
@pytest.mark.parametrize("flags", [[], ["--skip-tests"]])
def test_a_chart_with_everything(helm, flags):
    def hook(kind, events):
        return f"---\nkind: {kind}\nmetadata: {{annotations: {{helm.sh/hook: '{events}'}}}}\n"

    library = {"templates/_a.tpl": '{{ define "who" }}library{{ end }}{{ define "own" }}1{{ end }}', "templates/b": "{"}
    files = chart("base", at="charts/base/", type="library", files=library) | chart(
        files={
            ".helmignore": "*.bak",
            "templates/_a.tpl": '{{ define "who" }}first{{ end }}',
            "templates/_b.tpl": '{{ define "who" }}second{{ end }}',
            "templates/a.bak": "{{ fail }}",
            "templates/a.yaml": shows(
                '(include "who" .)',
                '(include "own" .)',
                '(include (print .Template.BasePath "/deep/b.yaml") .)',
                "(tpl .Values.text .)",
                '(.Files.Glob "conf/*").AsConfig',
                '(.Capabilities.APIVersions.Has "example.com/v1")',
                ".Capabilities.KubeVersion",
                ".Subcharts.base.Chart.Name",
                ".Values.written",
            ),
            "templates/deep/b.yaml": "kind: Zoo\nv: {{ .Values.none }} |\n  a\n\n\n--- \n# Only.\n---\nkind: Secret",
            "templates/hooks.yaml": hook("Job", "post-install") + hook("Pod", "test") + hook("Secret", "odd"),
            "templates/more.yaml": "{{ if .Values.more }}" + hook("PriorityClass", "pre-install") + "{{ end }}",
            "templates/z.yaml": '{{ $_ := set .Values "written" .Release.Name }}',
            "templates/NOTES.txt": "{{ if .Values.bad }}{{ fail `no` }}{{ end }} not: YAML: {",
            "values.yaml": "text: '{{ .Release.Namespace }} {{ .Template.Name }}'",
            "conf/a": "1",
            "crds/a.yaml": "kind: CustomResourceDefinition\n\n",
        }
    )
    releases = ["", "more: true", "bad: true", ["--api-versions=example.com/v1"], "text: '{{ .Chart.Version }}'"]
    assert helm.left(helm.calls(files, releases, *flags)) == [2], helm.reasons


@BOTH
def test_schemas_refuse_only_their_release(helm):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "additionalProperties": False,
        "properties": {"port": {"$ref": "#/definitions/port"}, "db": {}},
        "definitions": {"port": {"type": "integer"}},
    }
    files = one_template(shows(".Values"), **{"values.schema.json": json.dumps(schema)})
    files |= chart("db", at="charts/db/", files={"values.schema.json": '{"properties": {"a": {"type": "string"}}}'})
    releases = ["port: 1", "port: a", ["--set=port=2"], "typo: 1", "db: {a: 1}", "db: {a: é😀}"]
    assert helm.left(helm.calls(files, releases)) == [1, 3, 4], helm.reasons


@BOTH
def test_no_release_reaches_another(helm):
    """Each writes to all that a template can write to, and shows what it found there first."""
    shown = shows("(toJson (list .Values .Release .Chart .Files .Capabilities .Subcharts.db.Values) | sha256sum)")
    writes = [
        "set .Values.map .Release.Name 1",
        "set .Subcharts.db.Values .Release.Name 1",
        "set .Release .Release.Name 1",
        "sortAlpha .Chart.Keywords",
        "mergeOverwrite (dict `a` .Chart.Annotations) (dict `a` .Subcharts.db.Chart.Annotations)",
        "mergeOverwrite (dict `a` .Files) (dict `a` .Subcharts.db.Files)",
        "and (kindIs `map` .Chart) (set .Chart .Release.Name 1)",
        'tpl `{{ define "who" }}second{{ end }}` .',
    ]
    text = '{{ define "who" }}first{{ end }}# {{ include "who" . }}\n' + shown
    text += "".join(f"{{{{ $_ := {each} }}}}" for each in writes)
    own = {"templates/a.yaml": text, "values.yaml": "map: {}", "file": "1"}
    files = chart(files=own, keywords=["b", "a"], annotations={"a": "1"})
    files |= chart("db", at="charts/db/", files={"other": "2"}, annotations={"a": "2"})
    assert helm.left(helm.calls(files, [""] * 3)) == [], helm.reasons


def test_a_release_cannot_print_into_another(helm):
    files = one_template("kind: A\n{{ .Values.text }}")
    forged = json.dumps({"text": "---\n# Source: batch/templates/000001-000000\nkind: B"})
    assert helm.left(helm.calls(files, [forged, "", ""])) == []


def test_failing_releases_cost_the_batch_one_try_each(helm):
    files = one_template("kind: A\nv: {{ required `no` .Values.v }}")
    releases = ["v: 1"] * 40
    releases[0], releases[20], releases[30] = "", "", "v: '{'"
    calls = helm.calls(files, releases)
    helm.batch(calls)
    assert [number for number, call in enumerate(calls) if call not in helm.outputs] == [0, 20, 30]
    assert helm.started <= 8


def test_a_chart_that_fails_for_all_is_given_up(helm):
    calls = helm.calls(one_template("{{ fail `no` }}"), [""] * 40)
    assert helm.left(calls) == list(range(40))
    assert helm.started <= 6


def test_a_release_with_much_output_is_left(helm, monkeypatch):
    monkeypatch.setattr(rendering, "_RELEASE_BYTES", 1000)
    files = one_template("kind: A\nv: {{ repeat (int .Values.n) `x` }}")
    assert helm.left(helm.calls(files, ["'n': 1", "'n': 1000", "'n': 2"])) == [1]


@pytest.mark.parametrize(("worth_going_on", "left"), [(2, []), (3, [2, 3, 4])])
def test_a_full_batch_stops_and_shared_texts_count_once(helm, monkeypatch, worth_going_on, left):
    monkeypatch.setattr(rendering, "_BATCH_BYTES", 2500)
    monkeypatch.setattr(running, "_WORTH_GOING_ON", worth_going_on)
    shared = {"templates/b.yaml": "kind: B\nv: {{ repeat 1000 `x` }}"}
    calls = helm.calls(one_template("kind: A\nv: {{ repeat 250 .Release.Name }}", **shared), [""] * 5)
    assert helm.left(calls) == left


def test_a_batch_past_the_limit_on_output_is_left(helm, monkeypatch):
    monkeypatch.setattr(limits, "TOOL_OUTPUT_BYTES", 10_000)
    calls = helm.calls(one_template("kind: A\nv: {{ repeat 1000 .Release.Name }}"), [""] * 3)
    assert helm.left(calls) == [0, 1, 2]


@pytest.mark.parametrize("volatile", [False, True])
def test_a_sample_that_differs_drops_the_batch(helm, monkeypatch, volatile):
    monkeypatch.setattr(sorting, "_trimmed", lambda text: text.rstrip().replace(b"A", b"B"))
    calls = helm.calls(one_template("kind: A"), [""] * 3, volatile=volatile)
    assert helm.batch(calls) == ["the sample differs"]
    assert all(b"kind: A" in call.run(helm).stdout for call in calls)


def test_random_lines_do_not_drop_the_batch(helm):
    calls = helm.calls(one_template("kind: A\nv: x{{ randAlpha 30 }}"), [""] * 3, volatile=True)
    assert helm.batch(calls) == []
    assert len({call.answer().stdout for call in calls}) == 3


@pytest.mark.parametrize("version", ["3.15.4", "3.18.0", "3.21.5", "4.3.0", "4.2.0-rc.1", "a1b2c3"])
def test_other_versions_of_helm_are_not_batched(version):
    assert merging.rules_of(version) is None


def test_a_plan_is_the_same_with_batches_and_fills_the_same_cache(tmp_path, monkeypatch):
    given = [{"helm": {"valuesObject": {"level": level}}} for level in (None, *range(9))]
    apps = [application(f"app{number}", "shop", source=source) for number, source in enumerate(given)]
    repo = build(tmp_path, "-- README.md --\nHello.\n")
    base = repo.commit({"argocd/apps.yaml": "\n---\n".join(apps)} | sources.chart())
    head = repo.commit(sources.chart(expression="required `no level` .Values.level"))
    started = []
    run_tool = ToolRunner.run_tool
    monkeypatch.setattr(ToolRunner, "run_tool", lambda *given: started.append(given[1]) or run_tool(*given))

    def planned(cache):
        started.clear()
        plan = plan_of(repo, base, head, cache_dir=str(tmp_path / cache), no_validate=True, repo_urls=[REPO_URL])
        return plan, {path.name: path.read_bytes() for path in (tmp_path / cache).glob("entries/*")}, len(started)

    *together, fewer = planned("together")
    monkeypatch.setattr(renderer, "SMALLEST_BATCH", 100)
    *alone, more = planned("alone")
    assert together == alone
    assert "no level" in messages(alone[0]["errors"])
    assert (fewer, more) == (10, 20)


def test_each_pinned_helm_is_batched():
    pinned = {PINS["helm"].version, *(release.helm for release in RELEASES.values())}
    assert [version for version in pinned if merging.rules_of(version) is None] == []
