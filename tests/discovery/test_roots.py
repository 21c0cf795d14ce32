"""Which roots are found, by what the real command line makes of a repository. A file given as None is deleted."""

import json

import pytest
from support import repos
from support.repos import REPO_URL, application, changes, config_map

CHART = "{apiVersion: v2, name: apps, version: 1.0.0}"
TEMPLATE = "{{ range .Values.apps }}\n---\n" + application("{{ . }}", "web") + "\n{{ end }}"
WEB = {"web/all.yaml": config_map("web")}
APPS_CHART = {"apps/Chart.yaml": CHART, "apps/templates/all.yaml": TEMPLATE}
ENVIRONMENTS = APPS_CHART | {"apps/values-prod.yaml": "apps: [prod]", "apps/dev-values.yaml": "apps: [dev]"}


def app(name):
    return application(name, "web")


def listing(*resources, more=""):
    return f"resources: [{', '.join(resources)}]\n{more}"


def appset(generator, name, path):
    template = {"metadata": {"name": name}, "spec": json.loads(application("x", path))["spec"]}
    spec = {"generators": [generator], "template": template}
    header = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "set"}}
    return json.dumps(header | {"spec": spec})


def repository(folder, base, head=None):
    def section(files):
        return "".join(
            f"-- {path} [delete] --\n" if text is None else f"-- {path} --\n{text}\n" for path, text in files.items()
        )

    return repos.build(folder, section(WEB | base) + (f"== head ==\n{section(head)}" if head else ""))


def names(rendered):
    return " ".join(sorted(each["name"] for each in rendered["applications"]))


CLUSTER = {
    "apiVersion": "v1",
    "kind": "Secret",
    "metadata": {"name": "eu", "namespace": "argocd", "labels": {"argocd.argoproj.io/secret-type": "cluster"}},
    "stringData": {"name": "eu", "server": "https://eu.example.com"},
}
WRAPPED = {"apiVersion": "example.com/v1", "kind": "Wrapper", "metadata": {"name": "w"}, "spec": json.loads(app("no"))}
DISCOVERED = {
    "children are no roots": (
        {"root.yaml": application("root", "a"), "a/mid.yaml": application("mid", "b"), "b/x.yaml": app("x")},
        "mid root x",
    ),
    "a root may manage itself": ({"a/root.yaml": application("root", "a"), "a/x.yaml": app("x")}, "root x"),
    "a parent has the same app from two files, and another through a link": (
        {
            "root.yaml": application("root", "a"),
            "a/x.yaml": app("x"),
            "a/x-again.yaml": app("x"),
            "a/y.yaml [symlink]": "../common/y.yaml",
            "common/y.yaml": app("y"),
        },
        "root x y",
    ),
    "one of a cycle stays": ({"a/a.yaml": application("a", "b"), "b/b.yaml": application("b", "a")}, "a b"),
    "only overlays are built": (
        {
            "base/kustomization.yaml": listing("x.yaml"),
            "base/x.yaml": app("x"),
            "base/eu/kustomization.yaml": "",
            "prod/kustomization.yaml": listing("../base", more="nameSuffix: -prod"),
            "dev/kustomization.yaml": listing("../base/", more="nameSuffix: -dev"),
        },
        "x-dev x-prod",
    ),
    "a file that a kustomization leaves out is inactive": (
        {
            "a/kustomization.yaml": "resources:\n- x.yaml\n# - sub/off.yaml",
            "a/x.yaml": app("x"),
            "a/unlisted.yaml": app("unlisted"),
            "a/sub/off.yaml": app("off"),
            "a/old/kustomization.yaml": listing("old.yaml"),
            "a/old/old.yaml": app("old"),
        },
        "x",
    ),
    "an unlisted file that makes Applications is the root": (
        {"a/kustomization.yaml": listing("x.yaml"), "a/x.yaml": app("x"), "a/root.yaml": application("root", "a")},
        "root x",
    ),
    "an Application beside what it deploys is a root": (
        {"web/kustomization.yaml": listing("all.yaml"), "web/app.yaml": app("web"), "x.yaml": app("x")},
        "web x",
    ),
    "tests and examples are inactive, but not an environment or what a root reaches": (
        {
            "root.yaml": application("root", "hack"),
            "hack/reached.yaml": app("reached"),
            "examples/x.yaml": app("example"),
            "tests/data/x.yaml": app("fixture"),
            "envs/test/x.yaml": app("test"),
            "envs/prod/x.yaml": app("prod"),
        },
        "prod reached root test",
    ),
    "examples count if there is nothing else": ({"examples/x.yaml": app("x")}, "x"),
    "templates, fragments and wrapped Applications are no roots": (
        {
            "x.yaml": app("x"),
            "ansible/app.yaml": "{% if a %}\napiVersion: argoproj.io/v1alpha1\nkind: Application\n{% endif %}",
            "ansible/tasks.yaml": f"- k8s: {{definition: {app('task')}}}",
            "skeleton/app.yaml": app("${{ values.name }}"),
            "patch.yaml": "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: x}, spec: {}}",
            "k/kustomization.yaml": listing("wrapped.yaml", "absent.yaml"),
            "k/wrapped.yaml": json.dumps(WRAPPED),
        },
        "x",
    ),
    "a chart has a root for each environment": (ENVIRONMENTS, "dev prod"),
    "an environment may be called base": (
        APPS_CHART
        | {
            "apps/values.yaml": "apps: []",
            "apps/values-base.yaml": "{site: {name: base}, apps: [telescope]}",
            "apps/values-summit.yaml": "{site: {name: summit}}",
            "apps/values-lab.yaml": "{site: {name: lab}}",
            "apps/templates/all.yaml": TEMPLATE.replace("{{ . }}", "{{ . }}-{{ $.Values.site.name }}"),
        },
        "telescope-base",
    ),
    "common values are no environment, and lie under each": (
        APPS_CHART
        | {
            "apps/values-common.yaml": "apps: [all]",
            "apps/values-prod.yaml": "apps: [prod]",
            "apps/values-dev.yaml": "",
        },
        "all prod",
    ),
    "values for tests alone do not hide the defaults": (
        APPS_CHART | {"apps/values.yaml": "apps: [x]", "apps/test-values.yaml": "", "apps/values-example.yaml": ""},
        "x",
    ),
    "a parent's values win": (
        ENVIRONMENTS
        | {"root.yaml": application("root", "apps", source={"helm": {"valueFiles": ["values-prod.yaml"]}})},
        "prod root",
    ),
    "a chart gets its Applications from a library": (
        {
            "lib/Chart.yaml": "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
            "lib/templates/_app.tpl": '{{ define "app" }}' + app("x") + "{{ end }}",
            "apps/Chart.yaml": CHART[:-1]
            + ", dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]}",
            "apps/templates/all.yaml": '{{ include "app" . }}',
        },
        "x",
    ),
    "a set sees a cluster Secret in a file of its own": (
        {
            "sets/set.yaml": appset({"clusters": {}}, "on-{{name}}", "web"),
            "clusters/eu.json": json.dumps(CLUSTER),
            ".argoplan.yaml": "closed-world: true",
        },
        "on-eu on-in-cluster",
    ),
}


@pytest.mark.parametrize(("files", "expected"), DISCOVERED.values(), ids=DISCOVERED)
def test_discovery(tmp_path, files, expected):
    rendered = repository(tmp_path, files).render()
    assert (names(rendered), rendered["errors"]) == (expected, [])


def test_a_kustomization_that_cannot_be_built_gives_its_local_parts(tmp_path):
    files = {
        "root/kustomization.yaml": listing("../install", "../apps", "y.yaml"),
        "root/y.yaml": app("y"),
        "install/kustomization.yaml": listing("absent.yaml"),
        "apps/kustomization.yaml": listing("x.yaml", more="namePrefix: built-"),
        "apps/x.yaml": app("x"),
    }
    rendered = repository(tmp_path, files).render()
    [error] = rendered["errors"]
    assert (names(rendered), error["name"]) == ("built-x y", "root")
    assert "partial" in error["message"]


def test_a_fork_is_known_by_its_paths(tmp_path):
    fork = application("web", source={"repoURL": "http://127.0.0.1:1/upstream/gitops"})
    repo = repository(tmp_path, {"app.yaml": fork}, {"web/all.yaml": config_map("web", level="debug")})
    assert changes(repo.plan()) == {"web": "changed ~ConfigMap/web"}


PARENT = {"root.yaml": application("root", "a"), "a/x.yaml": app("x"), "other.yaml": app("other")}
LISTED = {"k/kustomization.yaml": listing("../x/x.yaml", "y.yaml"), "x/x.yaml": app("x"), "k/y.yaml": app("y")}
EDIT = {"web/all.yaml": config_map("web", level="debug")}
ADDED, REMOVED, CHANGED = (f"{word}ConfigMap/web" for word in ("added +", "removed -", "changed ~"))
CHANGES = {
    "dropped from a kustomization": (LISTED, {"k/kustomization.yaml": listing("y.yaml")}, {"x": REMOVED}),
    "its parent is removed": (PARENT, {"root.yaml": None}, {"root": "removed -Application/x", "x": REMOVED}),
    "an unlisted file gets listed": (
        LISTED | {"k/z.yaml": app("z")},
        {"k/kustomization.yaml": listing("../x/x.yaml", "y.yaml", "z.yaml")},
        {"z": ADDED},
    ),
    "a new parent adopts a root": (
        {"a/x.yaml": app("x")},
        {"root.yaml": application("root", "a")},
        {"root": "added +Application/x"},
    ),
    "a new kustomization adopts a root": ({"a/x.yaml": app("x")}, {"a/kustomization.yaml": listing("x.yaml")}, {}),
    "a root moves into the chart that it deploys": (
        {"root.yaml": application("root", "a"), "a/Chart.yaml": CHART, "a/templates/x.yaml": app("x")},
        {"root.yaml": None, "a/templates/root.yaml": application("root", "a")} | EDIT,
        {"root": "changed +Application/root", "x": CHANGED},
    ),
    "a root moves into the kustomization that it deploys": (
        {"root.yaml": application("root", "k"), "k/kustomization.yaml": listing("y.yaml"), "k/y.yaml": app("y")},
        {
            "root.yaml": None,
            "k/root.yaml": application("root", "k"),
            "k/kustomization.yaml": listing("y.yaml", "root.yaml"),
        },
        {"root": "changed +Application/root"},
    ),
    "a root's app moves to the folder of its child": (
        {"root.yaml": application("root", "a"), "a/x.yaml": application("x", "b"), "b/y.yaml": app("y")},
        {"root.yaml": None, "b/root.yaml": application("root", "a")},
        {"x": "changed +Application/root"},
    ),
    "a root's app moves to a file that it deploys": (
        PARENT,
        {"root.yaml": None, "a/x.yaml": f"{app('x')}\n---\n{application('root', 'a')}"},
        {"root": "changed +Application/root"},
    ),
    "a new environment": (ENVIRONMENTS, {"apps/values-qa.yaml": "apps: [qa]"}, {"qa": ADDED}),
    "another example, where there is nothing else": (
        {"examples/x.yaml": app("x")},
        {"examples/y.yaml": app("y")},
        {"y": ADDED},
    ),
    "below a parent that cannot be evaluated": (
        {"root.yaml": application("root", "a", source={"plugin": {"name": "unknown"}}), "a/x.yaml": app("x")},
        {"a/x.yaml": application("x", "web", revisionHistoryLimit=1)},
        {"x": "changed"},
    ),
    "below a set whose clusters are unknown": (
        {
            "k/kustomization.yaml": listing("set.yaml"),
            "k/set.yaml": appset({"clusters": {"selector": {"matchLabels": {"a": "b"}}}}, "{{name}}", "k/on/{{name}}"),
            "k/on/eu/kustomization.yaml": listing("x.yaml"),
            "k/on/eu/x.yaml": app("x"),
        },
        EDIT,
        {"x": CHANGED},
    ),
}


@pytest.mark.parametrize(("base", "head", "expected"), CHANGES.values(), ids=CHANGES)
def test_two_sides(tmp_path, base, head, expected):
    assert changes(repository(tmp_path, base, head).plan()) == expected


def test_a_file_in_a_pinned_parents_folder_waits_for_the_pin(tmp_path):
    own = {"name": "in-cluster", "namespace": "argocd"}
    pinned = application("root", "a", source={"targetRevision": "v1"}, destination=own)
    repo = repository(tmp_path, PARENT | {"root.yaml": pinned}, {"a/new.yaml": app("new")})
    repo.git("tag", "v1", "main")
    assert repo.plan()["outcome"] == "unchanged"


FAILURES = {
    "a root no longer parses": (PARENT, {"other.yaml": "{"}, "Root/other.yaml"),
    "a root loses its apiVersion": (PARENT, {"other.yaml": app("other").replace("apiV", "apiv")}, "Root/other.yaml"),
    "a new file does not parse": (PARENT, {"b/new.yaml": app("new")[:-1]}, "Root/b/new.yaml"),
    "a new child does not parse": (
        PARENT,
        {"a/new.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: ["},
        "Application/root",
    ),
    "a parent no longer parses": (PARENT, {"root.yaml": "kind: ["}, "Root/root.yaml"),
    "a kustomization no longer parses": (LISTED, {"k/kustomization.yaml": "resources: [y.yaml"}, "Root/k"),
    "a listed file no longer parses": (LISTED, {"x/x.yaml": "{"}, "Root/k"),
    "a chart's template is broken": (
        APPS_CHART | {"apps/values.yaml": "apps: [x]"},
        {"apps/templates/all.yaml": "{{"},
        "Root/apps",
    ),
}


@pytest.mark.parametrize(("base", "head", "failing"), FAILURES.values(), ids=FAILURES)
def test_a_fault_is_a_failure_and_removes_nothing(tmp_path, base, head, failing):
    plan = repository(tmp_path, base, head).plan()
    assert [f"{error['kind']}/{error['name']}" for error in plan["errors"]] == [failing]
    assert (changes(plan), plan["deletions"]) == ({}, [])


def test_guesses_and_leftovers_are_said(tmp_path):
    plan = repository(tmp_path, ENVIRONMENTS | {"examples/x.yaml": app("x")}, EDIT).plan()
    guess, inactive = sorted(plan["warnings"], key=lambda warning: warning["name"])
    assert "--root apps:dev-values.yaml" in guess["message"]
    assert "examples/x.yaml" in inactive["message"]


def test_values_for_a_chart_from_elsewhere_are_pointed_out(tmp_path):
    values = {"values-hub.yaml": f"applications: {{web: {{repoURL: '{REPO_URL}'}}}}"}
    done = repository(tmp_path, values, EDIT).diff()
    assert done.returncode == 2
    assert "values-hub.yaml" in done.stdout + done.stderr


FOLDER = {
    "argocd/x.yaml": app("x"),
    "argocd/values.yaml": "replicas: 2",
    "argocd/notes.txt": app("no"),
    "argocd/examples/y.json": app("y"),
    "argocd/k/kustomization.yaml": listing("z.yaml", more="nameSuffix: -built"),
    "argocd/k/z.yaml": app("z"),
    "elsewhere.yaml": app("elsewhere"),
}


@pytest.mark.parametrize(
    ("files", "roots", "expected"),
    [
        pytest.param(FOLDER, ["./argocd/"], "x y z-built", id="a folder"),
        pytest.param(
            FOLDER, ["argocd/k/kustomization.yaml", "argocd/x.yaml", "./argocd/x.yaml"], "x z-built", id="files"
        ),
        pytest.param(ENVIRONMENTS, ["apps/:dev-values.yaml,./values-prod.yaml"], "prod", id="a chart with values"),
    ],
)
def test_given_roots(tmp_path, files, roots, expected):
    rendered = repository(tmp_path, files).render(*(f"--root={root}" for root in roots))
    assert (names(rendered), rendered["errors"]) == (expected, [])


def test_a_given_folder_has_its_other_manifests_but_not_what_its_apps_deploy(tmp_path):
    base = {"x.yaml": app("x"), "extra/cm.yaml": config_map("extra")}
    plan = repository(tmp_path, base, EDIT | {"extra/cm.yaml": config_map("extra", a="b")}).plan("--root", ".")
    assert (changes(plan), [root["path"] for root in plan["roots"]]) == ({"x": CHANGED}, ["extra/cm.yaml"])


def test_a_given_root_may_be_new(tmp_path):
    plan = repository(tmp_path, ENVIRONMENTS, {"apps/qa.yaml": "apps: [qa]"}).plan("--root", "apps:qa.yaml")
    assert (changes(plan), plan["errors"]) == ({"qa": ADDED}, [])


@pytest.mark.parametrize(
    ("root", "advice"),
    [
        ("aps", "did you mean apps?"),
        ("../apps", "outside the repository"),
        ("apps:/etc/values.yaml", "outside the repository"),
        ("apps:apps/values-prod.yaml", "values count from the chart"),
        ("web:values.yaml", "has no Chart.yaml"),
    ],
)
def test_a_wrong_root_gets_advice(tmp_path, root, advice):
    done = repository(tmp_path, ENVIRONMENTS).run("list", "--root", root)
    assert done.returncode == 2
    assert advice in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("base", "head", "outcome", "advised"),
    [
        pytest.param("stage:", None, "changes", True, id="it always did"),
        pytest.param("stage: prod", "stage:", "failure", False, id="the change breaks it"),
    ],
)
def test_a_chart_that_fails_on_its_defaults_may_lack_values(tmp_path, base, head, outcome, advised):
    files = {
        "x.yaml": app("x"),
        "boot/Chart.yaml": CHART,
        "boot/values.yaml": base,
        "boot/templates/app.yaml": application("{{ required `no stage` .Values.stage }}", "web"),
    }
    plan = repository(tmp_path, files, EDIT | ({"boot/values.yaml": head} if head else {})).plan()
    assert plan["outcome"] == outcome
    assert any("--root boot:VALUES.yaml" in warning["message"] for warning in plan["warnings"]) == advised
