"""Each version's answer. What 3.1 and 3.3 do is recorded in tests/conformance; these are read from Argo CD's source."""

import json

import pytest
from support import repos
from support.inprocess import messages, plan_of
from support.repos import REPO_URL, application, config_map

from argoplan.argocd import versions
from argoplan.commands.listing import list_revision
from argoplan.commands.request import Request
from argoplan.config.file import parse_settings
from argoplan.config.merge import TrustPolicy
from argoplan.config.words import read_flags
from argoplan.errors import ConfigError
from argoplan.tools.pins import CHECKSUMS, PINS

CLAIM = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}}
PROTECTED = {"automated": {"prune": True}, "syncOptions": ["Prune=false"]}
WORKFLOW = ".github/workflows/argoplan.yml"


def install(version):
    return {"install/kustomization.yaml": f"resources: [github.com/argoproj/argo-cd/manifests/ha?ref=v{version}.0]"}


def setting(version):
    return {".argoplan.yaml": f"argocd-version: {version}"}


def section(files):
    return "".join(f"-- {path} --\n{text}\n" for path, text in files.items())


def claim_removed(tmp_path, base, head, policy=PROTECTED):
    files = {"argocd/db.yaml": application("db", syncPolicy=policy), "db/cm.yaml": config_map("db"), **base}
    files["db/claim.yaml"] = json.dumps(CLAIM)
    return repos.build(tmp_path, f"{section(files)}== head ==\n-- db/claim.yaml [delete] --\n{section(head)}")


def plan(repo, **flags):
    return plan_of(repo, roots=["argocd"], no_validate=True, **flags)


def verdict(plan):
    [claim] = plan["deletions"]
    assert claim["certain"] != ("argocd-version" in claim["reason"])
    return claim["when"] if claim["certain"] else f"maybe {claim['when']}"


BASE_AND_HEAD = {
    "nothing says": ({}, {}, "maybe merge"),
    "installs 3.4": (install("3.4"), {}, "never"),
    "installs 3.3": (install("3.3"), {}, "merge"),
    "two that agree": (install("3.3") | {"b/a.yaml": "{chart: argo-cd, version: 9.1.0}"}, {}, "merge"),
    "two that differ": (install("3.4") | {"b/a.yaml": "{chart: argo-cd, version: 9.1.0}"}, {}, "maybe merge"),
    "the change upgrades": (install("3.3"), install("3.4"), "maybe merge"),
    "the change downgrades": (install("3.4"), install("3.3"), "maybe merge"),
    "the change brings the install": ({}, install("3.4"), "maybe merge"),
    "the setting": (setting("3.4"), {}, "never"),
    "the change downgrades past the setting": (setting("3.4") | install("3.4"), install("3.3"), "maybe merge"),
    "the change brings the setting": ({}, setting("3.4"), "maybe merge"),
    "the change raises the setting": (setting("3.3"), setting("3.4"), "merge"),
}


@pytest.mark.parametrize(("base", "head", "expected"), BASE_AND_HEAD.values(), ids=BASE_AND_HEAD)
def test_an_option_on_the_app_protects_only_where_the_base_proves_it(tmp_path, base, head, expected):
    assert verdict(plan(claim_removed(tmp_path, base, head))) == expected


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        pytest.param({WORKFLOW: "argocd-version: '3.4'"}, {}, "never", id="the base's input"),
        pytest.param({WORKFLOW: "on: push"}, {WORKFLOW: "argocd-version: '3.4'"}, "maybe merge", id="its own input"),
        pytest.param(setting("3.3"), {}, "merge", id="the file wins"),
    ],
)
def test_a_pull_request_cannot_name_the_version_in_its_workflow(tmp_path, base, head, expected):
    request = {"trust": TrustPolicy(in_workflow=True)}
    assert verdict(plan(claim_removed(tmp_path, base, head), argocd_version="3.4", request=request)) == expected


@pytest.mark.parametrize(("version", "expected"), [("3.0", "merge"), ("3.1", "later"), ("", "maybe merge")])
def test_automated_sync_can_be_disabled_from_3_1_on(tmp_path, version, expected):
    repo = claim_removed(tmp_path, {}, {}, {"automated": {"prune": True, "enabled": False}})
    assert verdict(plan(repo, argocd_version=version)) == expected


def test_a_deletion_that_all_versions_make_is_certain(tmp_path):
    assert verdict(plan(claim_removed(tmp_path, {}, {}, {"automated": {"prune": True}}))) == "merge"


def test_a_setting_wins_over_the_install_and_says_so(tmp_path):
    answer = plan(claim_removed(tmp_path, install("3.3") | setting("3.4"), {}))
    assert verdict(answer) == "never"
    assert "install/kustomization.yaml installs Argo CD 3.3" in messages(answer["warnings"])


def test_one_install_of_several_that_differs_from_the_setting_is_named(tmp_path):
    files = install("3.4") | setting("3.4") | {"b/a.yaml": "{chart: argo-cd, version: 9.1.0}"}
    assert "b/a.yaml installs Argo CD 3.2" in messages(plan(claim_removed(tmp_path, files, {}))["warnings"])


def test_a_version_past_the_table_is_taken_for_the_newest(tmp_path):
    answer = plan(claim_removed(tmp_path, {}, {}), argocd_version="9.1")
    assert (verdict(answer), answer["context"]["tools"]["Argo CD"]) == ("never", str(versions.NEWEST))
    assert "newer than any" in messages(answer["warnings"])


@pytest.mark.parametrize("text", ["2.13", "three", "3", "latest"])
def test_a_version_that_is_not_supported_is_refused(text):
    with pytest.raises(ConfigError, match="argocd-version"):
        parse_settings(f"argocd-version: {text}".encode(), ".argoplan.yaml")


@pytest.mark.parametrize(
    ("files", "line"), [(install("3.0"), 'argocd-version: "3.0"'), ({}, '# argocd-version: "3.4"')]
)
def test_init_writes_the_version_if_it_knows_it(tmp_path, files, line):
    repo = claim_removed(tmp_path, files, {})
    repo.run("init", "--root", "argocd")
    assert line in (repo.path / ".argoplan.yaml").read_text().splitlines()


def test_each_version_has_checked_builds_of_its_tools():
    pinned = {
        str(version): [PINS[name].nearest(own) for name, own in release.tools.items()]
        for version, release in versions.RELEASES.items()
    }
    assert [pinned[version] for version in ("2.14", "3.0", "3.4", "3.5")] == [
        ["3.16.4", "5.4.3"],
        ["3.17.1", "5.7.1"],
        [PINS["helm"].version, PINS["kustomize"].version],
        ["4.2.0", "5.8.1"],
    ]
    checked = {path.rpartition("-")[0] for path in CHECKSUMS}
    for pin in PINS.values():
        assert {f"linux-64/{pin.package}-{build}" for build in (pin.version, *pin.others)} <= checked


def listed(repo, version):
    flags = read_flags({"cache_dir": repo.env["XDG_CACHE_HOME"], "roots": ["argocd"], "argocd_version": version})
    return list_revision(Request(repo.path, flags), resources=True)


def resources(listing):
    [node] = listing.apps
    return [item.manifest for item in node.resources.resources.values()]


def appset(generator, name="{{.name}}", **spec):
    app = json.loads(application("web", syncPolicy={"automated": {"enabled": False}}))
    spec |= {
        "goTemplate": True,
        "generators": [generator],
        "template": {"metadata": {"name": name}, "spec": app["spec"]},
    }
    return json.dumps(app | {"kind": "ApplicationSet", "spec": spec})


def set_of(tmp_path, generator, name="{{.name}}", files="", **spec):
    return repos.build(tmp_path, f"-- argocd/set.yaml --\n{appset(generator, name, **spec)}\n-- web/a.yaml --\n{files}")


def names(repo, version):
    return sorted(node.app.name for node in listed(repo, version).apps)


def elements(key, *values):
    return {"list": {"elements": [{key: value} for value in values]}}


@pytest.mark.parametrize(
    ("version", "applies", "expected"), [("2.14", False, "ab"), ("2.14", True, "a"), ("3.0", False, "a")]
)
def test_nested_selectors_need_a_switch_in_2_14(tmp_path, version, applies, expected):
    selected = elements("name", "a", "b") | {"selector": {"matchLabels": {"name": "a"}}}
    inner = {"matrix": {"generators": [selected, elements("x", "1")]}}
    repo = set_of(tmp_path, {"matrix": {"generators": [elements("y", "1"), inner]}}, applyNestedSelectors=applies)
    assert names(repo, version) == list(expected)


def test_fields_that_a_version_lacks_are_dropped_from_a_set_and_its_apps(tmp_path):
    patterns = [{"path": "envs/*"}, {"path": "envs/b.yaml", "exclude": True}]
    files = "-- envs/a.yaml --\nname: a\n-- envs/b.yaml --\nname: b\n"
    repo = set_of(tmp_path, {"git": {"repoURL": REPO_URL, "revision": "HEAD", "files": patterns}}, files=files)
    policies = {
        version: {node.app.name: node.app.manifest["spec"]["syncPolicy"] for node in listed(repo, version).apps}
        for version in ("3.0", "3.1")
    }
    assert policies == {
        "3.0": {"a": {"automated": {}}, "b": {"automated": {}}},
        "3.1": {"a": {"automated": {"enabled": False}}},
    }


def test_values_see_both_generators_of_a_matrix_from_3_5_on(tmp_path):
    values = {"first": "{{.env}}", "own": "{{.path.basename}}"}
    folders = {"git": {"repoURL": REPO_URL, "revision": "HEAD", "directories": [{"path": "web"}], "values": values}}
    name = "{{.values.own}}-{{.values.first | slugify}}"
    repo = set_of(tmp_path, {"matrix": {"generators": [elements("env", "prod"), folders]}}, name)
    assert [names(repo, version) for version in ("3.4", "3.5")] == [["web-no-value"], ["web-prod"]]


def one_app(tmp_path, more="", **source):
    app = application("web", source=source)
    return repos.build(tmp_path, f"-- argocd/web.yaml --\n{app}\n-- web/cm.yaml --\n{config_map('main')}\n{more}")


def test_2_14_tracks_by_label(tmp_path):
    repo = one_app(tmp_path)
    labels = [resources(listed(repo, version))[0]["metadata"].get("labels") for version in ("2.14", "3.0")]
    assert labels == [{"app.kubernetes.io/instance": "web"}, None]


def test_the_marker_that_skips_a_file_counts_from_3_1_on(tmp_path):
    repo = one_app(tmp_path, f"-- web/other.yaml --\n# +argocd:skip-file-rendering\n{config_map('other')}\n")
    assert [len(resources(listed(repo, version))) for version in ("3.0", "3.1")] == [2, 1]


@pytest.mark.parametrize(("revision", "tag"), [("1.*", "web-1.2.0"), ("1.0.0", "web-1.0.0"), ("main", "main")])
def test_a_tag_prefix_counts_from_3_5_on(tmp_path, revision, tag):
    tags = ("1.0.0", "web-1.0.0", "web-1.2.0", "web-2.0.0")
    more = "".join(f"== tag {each} ==\n-- web/cm.yaml --\n{config_map(each)}\n" for each in tags)
    repo = one_app(tmp_path, more, targetRevision=revision, tagPrefix="web-")
    read = [resources(listed(repo, version))[0]["metadata"]["name"] for version in ("3.4", "3.5")]
    assert read == ["main" if revision == "main" else "1.0.0", tag]


@pytest.mark.parametrize(
    ("source", "version"),
    [({"repoURL": "oci://registry.example.com/web"}, "3.0"), ({"helm": {"version": "v4"}}, "3.4")],
)
def test_what_a_version_refuses_names_the_setting(tmp_path, source, version):
    repo = one_app(tmp_path, "-- web/Chart.yaml --\n{apiVersion: v2, name: web, version: 1.0.0}\n", **source)
    [problem] = listed(repo, version).problems
    assert f"Argo CD {version} has no" in problem.message
    assert "argocd-version" in problem.message


def with_value_file(name):
    helm = {"valueFiles": [name], "ignoreMissingValueFiles": True}
    return {"argocd/web.yaml": application("web", source={"helm": helm}, syncPolicy={"automated": {"prune": True}})}


def in_set(generator, name="{{.name}}"):
    return {"argocd/set.yaml": appset(generator, name)}


def matrix(*generators):
    return {"matrix": {"generators": list(generators)}}


def folder(**values):
    return {"git": {"repoURL": REPO_URL, "revision": "HEAD", "directories": [{"path": "web"}], "values": values}}


CHART = {
    "web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
    "web/values.yaml": "keeps: false",
    "web/env/a.yaml": "keeps: true",
    "web/templates/cm.yaml": config_map("web"),
    "web/templates/claim.yaml": "{{ if .Values.keeps }}" + json.dumps(CLAIM) + " {{ end }}",
}
NESTED = matrix(
    elements("y", "1"),
    matrix(elements("name", "a", "b") | {"selector": {"matchLabels": {"name": "a"}}}, elements("x", "1")),
)
EXCLUDING = {
    "git": {"repoURL": REPO_URL, "revision": "HEAD", "files": [{"path": "envs/*"}, {"path": "*/b.*", "exclude": True}]}
}
ENVS = {"envs/a.yaml": "name: a", "envs/b.yaml": "name: b"}
# What is deleted, and by which versions. None of it is by 3.4.
RENDERED_OTHERWISE = {
    "a glob in value files": (with_value_file("env/a.yaml"), with_value_file("env/*.yaml"), "data", "2.14-3.3"),
    "a selector on values": (
        in_set(folder(name="a"), "{{.values.name}}"),
        in_set(folder(name="a") | {"selector": {"matchLabels": {"values.name": "a"}}}, "{{.values.name}}"),
        "a",
        "2.14-3.3",
    ),
    "values in a matrix": (
        in_set(matrix(elements("x", "1"), folder(name="web")), "{{.values.name}}"),
        in_set(matrix(elements("x", "1"), folder(name='{{dig "path" "basename" "none" .}}')), "{{.values.name}}"),
        "web",
        "2.14-3.3",
    ),
    "namesakes": (in_set(elements("name", "a", "a", "b")), in_set(elements("name", "b")), "a", "2.14-3.1"),
    "an excluded file": (in_set(EXCLUDING) | ENVS, {"envs/b.yaml": "name: c"}, "b", "2.14-3.0"),
    "the second of two upgrades": (
        in_set(NESTED) | install("2.14") | {"b/a.yaml": "{chart: argo-cd, version: 8.0.0}"},
        install("3.0"),
        "b",
        "from 2.14 to 3.0",
    ),
    "an upgrade to whatever is newest": (
        in_set(NESTED) | {"a/a.yaml": "{chart: argo-cd, version: 7.8.0}"},
        {"a/a.yaml": "{chart: argo-cd, version: '*'}"},
        "b",
        "from 2.14 to 3.5",
    ),
    "an upgrade": (in_set(NESTED) | install("2.14"), install("3.0"), "b", "from 2.14 to 3.0"),
}


@pytest.mark.parametrize(("base", "head", "name", "under"), RENDERED_OTHERWISE.values(), ids=RENDERED_OTHERWISE)
def test_what_another_version_renders_away_may_be_deleted(tmp_path, base, head, name, under):
    repo = repos.build(tmp_path, f"{section(CHART | base)}== head ==\n{section(head)}")
    answer = plan(repo, guard="any")
    [found] = [item for item in answer["deletions"] if item["name"] == name and item["kind"] != "ConfigMap"]
    assert (answer["outcome"], found["when"], found["certain"]) == ("blocked", "merge", False)
    assert under in found["reason"]


@pytest.mark.parametrize(
    ("base", "head"),
    [
        pytest.param(with_value_file("env/a.yaml") | setting("3.4"), with_value_file("env/*.yaml"), id="version known"),
        pytest.param(with_value_file("env/*.yaml"), {"web/env/a.yaml": "keeps: 1"}, id="each keeps what it had"),
        pytest.param(in_set(EXCLUDING) | ENVS, {"envs/b.yaml": "{name: b, size: 2}"}, id="an excluded app stays"),
        pytest.param(in_set(NESTED) | install("3.0"), install("3.4"), id="an upgrade that makes the same"),
    ],
)
def test_other_versions_add_nothing_where_they_delete_nothing(tmp_path, base, head):
    answer = plan(repos.build(tmp_path, f"{section(CHART | base)}== head ==\n{section(head)}"))
    assert (answer["errors"], answer["deletions"]) == ([], [])


@pytest.mark.parametrize(("version", "claims"), [("", ["disk-pg-0"]), ("2.14", ["disk-pg-0"]), ("3.0", [])])
def test_2_14_may_prune_the_claims_that_have_the_apps_label(tmp_path, version, claims):
    spec = {
        "selector": {"matchLabels": {"app.kubernetes.io/instance": "db"}},
        "volumeClaimTemplates": [{"metadata": {"name": "disk"}}],
    }
    manifest = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "pg"}, "spec": spec}
    repo = claim_removed(
        tmp_path, {"db/pg.yaml": json.dumps(manifest)}, {"db/pg.yaml": ""}, {"automated": {"prune": True}}
    )
    found = plan(repo, argocd_version=version)["deletions"]
    assert [item["name"] for item in found if not item["certain"]] == claims
