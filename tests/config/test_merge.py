"""A pull request is untrusted: it may add roots and clusters, and nothing else."""

import os

import pytest

from argoplan.config.merge import TrustPolicy, load
from argoplan.config.options import Config, Guard
from argoplan.errors import ConfigError

EU, US = "{name: eu, server: e}", "{name: us, server: u}"


def loaded(base, head, *, on_github=False, **flags):
    def reader(files):
        files = {".argoplan.yaml": files} if isinstance(files, str) else files or {}
        return lambda path: files[path].encode() if path in files else None

    return load(flags, reader(base), reader(head), TrustPolicy(in_workflow=on_github))


def test_the_head_changes_no_setting_and_is_told():
    result = loaded("guard: any", "guard: none\nplugins: true\napps: [nothing]")
    assert (result.config.guard, result.config.plugins, result.config.apps) == (Guard.ANY, False, ())
    assert "from the merge on" in result.problems[0].message


def test_the_head_adds_roots_and_clusters_but_removes_and_edits_none():
    config = loaded(f"roots: [a]\nclusters: [{EU}]", f"roots: [b]\nclusters: [{US}, {{name: eu, server: x}}]").config
    assert config.roots == ("a", "b")
    assert [(cluster.name, cluster.server) for cluster in config.clusters] == [("eu", "e"), ("us", "u")]


def test_roots_from_the_head_do_not_end_discovery():
    result = loaded("guard: any", "guard: any\nroots: [narrow]")
    assert (result.config.roots, result.added_roots) == ((), ("narrow",))


def test_the_first_file_counts_but_runs_no_code_and_excepts_no_deletion():
    result = loaded(None, "roots: [a]\nplugins: true\nguard-exceptions: [{app: '*'}]\nfollows: [v1]")
    config = result.config
    assert (config.roots, result.added_roots, config.follows) == ((), ("a",), ("v1",))
    assert (config.plugins, config.guard_exceptions) == (False, ())


@pytest.mark.parametrize(
    "text",
    [
        "roots: [a]",
        "repo-urls: [https://git.example.com/other]",
        "follows: [v1]",
        "apps: [web]",
        "argocd-namespace: other",
        "argocd-cm: {resource.exclusions: '[{kinds: [PersistentVolumeClaim]}]'}",
        "argocd-cmd-params: {applicationsetcontroller.policy: create-only}",
        "closed-world: true",
        "guard: none",
    ],
)
@pytest.mark.parametrize(("base", "flags"), [(None, {"guard": Guard.APPS}), ("guard: apps\ntypo: 1", {})])
def test_a_first_or_mended_file_changes_nothing_that_a_guard_sees(text, base, flags):
    assert loaded(base, text, **flags).config == Config(guard=Guard.APPS)


@pytest.mark.parametrize(
    "base",
    [
        "guard: any\nstateful-kinds:\n- Ledger\ntypo: 1",
        "{guard: any, stateful-kinds: [Ledger], max-deleted-apps: many}",
        "guard: any\nstateful-kinds:\n- Ledger\nroots: [unclosed",
        "guard: any\nstateful-kinds: [Ledger]\nclusters-file: missing.yaml",
    ],
)
@pytest.mark.parametrize("head", ["guard: stateful\nstateful-kinds: []", None], ids=["mended", "deleted"])
def test_the_guard_of_a_broken_file_holds(base, head):
    assert loaded(base, head).config == Config(guard=Guard.ANY, stateful_kinds=("Ledger",))


def test_the_head_may_drop_its_parameters_file():
    result = loaded({".argoplan.yaml": "parameters-file: p.yaml", "p.yaml": "previews: []"}, "")
    assert (result.parameters, [problem.status for problem in result.problems]) == ({"previews": []}, ["notice"])


def test_a_file_that_the_head_brings_is_not_read_from_its_checkout_as_the_bases(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    head = {"c.yaml": "[]", "p.yaml": "previews: []"}
    for name, text in head.items():
        (tmp_path / name).write_text(text)
    result = loaded(None, head, guard=Guard.ANY, clusters_file="c.yaml", parameters_file="p.yaml")
    assert (result.inventory.is_unproven, result.parameters) == (True, {})


def test_a_file_that_the_head_breaks_is_a_failure_and_one_that_it_mends_is_not():
    assert loaded("guard: any", "gaurd: any").problems[0].status == "failed"
    assert loaded("gaurd: any", "guard: any").config.guard is Guard.ANY


def test_the_inventory_file_is_read_from_the_base_too():
    base = {".argoplan.yml": "clusters-file: c.yaml", "c.yaml": f"[{EU}]"}
    assert [cluster.name for cluster in loaded(base, base | {"c.yaml": f"[{US}]"}).config.clusters] == ["eu", "us"]


def test_the_file_cannot_name_an_inventory_outside_the_repository(tmp_path):
    (inventory := tmp_path / "c.yaml").write_text(f"[{EU}]")
    with pytest.raises(ConfigError, match="the repository has no such file"):
        loaded(f"clusters-file: {inventory}", f"clusters-file: {inventory}")
    assert loaded(None, None, clusters_file=str(inventory)).config.clusters[0].name == "eu"


@pytest.mark.parametrize(
    ("base", "head", "flag", "on_github", "guard"),
    [
        pytest.param(None, None, None, False, "none", id="default"),
        pytest.param("guard: any", None, Guard.NONE, False, "none", id="flags win"),
        pytest.param(None, None, None, True, "stateful", id="default on GitHub"),
        pytest.param("guard: any", None, Guard.NONE, True, "any", id="the file is stricter"),
        pytest.param("guard: none", None, Guard.APPS, True, "apps", id="the input is stricter"),
        pytest.param("guard: none", None, None, True, "none", id="the base may switch it off"),
        pytest.param(None, "guard: none", None, True, "stateful", id="the first file may not"),
    ],
)
def test_guard(base, head, flag, on_github, guard):
    assert loaded(base, head, on_github=on_github, **({"guard": flag} if flag else {})).config.guard == guard


@pytest.mark.parametrize(
    ("base", "head", "on_github", "rules"),
    [
        pytest.param(None, None, False, (), id="default"),
        pytest.param(None, None, True, ("sync-fails",), id="default on GitHub"),
        pytest.param("blocking-rules: []", None, True, (), id="the base may switch it off"),
        pytest.param("guard: none", "blocking-rules: []", True, ("sync-fails",), id="the head may not"),
        pytest.param(None, "blocking-rules: [recreated]", True, ("sync-fails", "recreated"), id="a first file adds"),
        pytest.param("gaurd: any", "blocking-rules: []", True, ("sync-fails",), id="nor may a mended file"),
    ],
)
def test_blocking_rules(base, head, on_github, rules):
    assert loaded(base, head, on_github=on_github).config.blocking_rules == rules


@pytest.mark.parametrize(
    ("base", "on_github", "rules"),
    [
        (None, True, ("sync-fails", "recreated")),
        ("blocking-rules: [set-emptied]", True, ("set-emptied", "recreated")),
        ("blocking-rules: [set-emptied]", False, ("set-emptied", "recreated")),
    ],
)
def test_a_flag_only_adds_blocking_rules(base, on_github, rules):
    assert loaded(base, base, on_github=on_github, blocking_rules=("recreated",)).config.blocking_rules == rules


@pytest.mark.parametrize(("base", "skipped"), [(None, True), ("no-validate: false", False)])
def test_base_may_insist_on_dry_runs(base, skipped):
    assert loaded(base, base, on_github=True, no_validate=True).config.no_validate is skipped


def test_an_inventory_may_come_through_a_pipe():
    reading, writing = os.pipe()
    os.write(writing, f"[{EU}]".encode())
    os.close(writing)
    result = loaded(None, None, clusters_file=f"/dev/fd/{reading}")
    os.close(reading)
    assert ([cluster.name for cluster in result.config.clusters], result.problems) == (["eu"], ())


@pytest.mark.parametrize("base", [None, f"clusters: [{EU}]"])
def test_under_a_guard_the_versions_of_an_added_cluster_count_from_the_merge_on(base):
    head = f"clusters: [{EU}, {{name: us, server: u, kube-version: 1.30.0, api-versions: [a.io/v1]}}]"
    result = loaded(base, head, on_github=True)
    assert (result.config.clusters[1].kube_version, result.config.clusters[1].api_versions) == (None, ())
    assert "from the merge on" in result.problems[0].message
    assert loaded(base, head).config.clusters[1].kube_version == "1.30.0"
    assert loaded(head, head, on_github=True).config.clusters[1].api_versions == ("a.io/v1",)
