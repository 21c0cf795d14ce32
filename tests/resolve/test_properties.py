"""Laws that hold for any edit, tried on seeded random edits of a repository with every kind of source."""

import json
import random
import shutil
from pathlib import Path

import pytest
from support.inprocess import plan_of
from support.repos import application, build, config_map

EXAMPLE = Path(__file__).parents[2] / "examples" / "gitops"
TOP = "examples/gitops"
VOLUME = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: files}}\n"
OPTIONAL = {"helm": {"ignoreMissingValueFiles": True, "valueFiles": [f"/{TOP}/extra/*.yaml"]}}
MORE = {
    "apps/plain.yaml": application("plain", f"{TOP}/plain", finalizer=True),
    "apps/globbed.yaml": application("globbed", f"{TOP}/charts/service", source=OPTIONAL),
    "plain/cm.yaml": config_map("plain", level="info"),
    "plain/volume.yaml": VOLUME,
    "common/cm.yaml": config_map("shared", level="info"),
    "components/owner/kustomization.yaml": "kind: Component\ncommonAnnotations: {owner: a}\n",
    "addons/cache/kustomization.yaml": "resources: [volume.yaml]\ncomponents: [../../components/owner]\n",
    "addons/cache/volume.yaml": VOLUME,
}
# A file's new text, or None to remove it. Each leaves the repository whole.
EDITS = [
    ("services/checkout/values.yaml", "tag: 2.0.0\n"),
    ("services/search/values.yaml", "tag: 0.1.0\n"),
    ("services/catalog", None),
    ("envs/prod/values.yaml", "replicas: 5\n"),
    ("envs/staging/env.yaml", "env: qa\ncluster: staging\n"),
    ("charts/service/values.yaml", "replicas: 2\ntag: stable\n"),
    ("charts/service/templates/cm.yaml", config_map("{{ .Release.Name }}")),
    ("extra/more.yaml", "replicas: 9\n"),
    ("components/owner/kustomization.yaml", "kind: Component\ncommonAnnotations: {owner: b}\n"),
    ("addons/reports-db", None),
    ("addons/cache/.argocd-source.yaml", "kustomize: {namePrefix: x-}\n"),
    ("plain/volume.yaml", None),
    ("plain/new.json", config_map("new")),
    ("common/cm.yaml", config_map("shared", level="debug")),
    ("apps/plain.yaml", None),
    ("NOTES.md", "Hello.\n"),
]
BREAKAGES = [("charts/service/templates/bad.yaml", "{{ fail `no` }}"), ("envs/prod/env.yaml", "evn: prod\n")]


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    repo = build(tmp_path_factory.mktemp("laws"), "")
    shutil.copytree(EXAMPLE, repo.path / TOP)
    repo.write({f"{TOP}/{path}": text for path, text in MORE.items()})
    (repo.path / TOP / "plain/link.yaml").symlink_to("../common/cm.yaml")
    repo.commit({})
    return repo


def edited(repo, seed, choices=EDITS):
    chance = random.Random(seed)
    repo.git("checkout", "-q", "--detach", "main")
    for path, text in chance.sample(choices, chance.randint(1, 4)):
        if text is None:
            repo.git("rm", "-rq", f"{TOP}/{path}")
        else:
            repo.write({f"{TOP}/{path}": text})
    return repo.commit({})


def essence(plan):
    return {key: plan[key] for key in ("outcome", "applications", "roots", "deletions", "findings", "errors")}


@pytest.mark.parametrize("seed", range(12))
def test_fingerprints_and_the_cache_change_no_answer(repo, seed):
    head = edited(repo, seed, EDITS + BREAKAGES)
    thorough = essence(plan_of(repo, head=head, all=True, no_cache=True))
    assert essence(plan_of(repo, head=head)) == thorough
    assert essence(plan_of(repo, head=head)) == thorough


@pytest.mark.parametrize("seed", range(30, 34))
def test_the_apps_that_change_are_those_whose_separate_renders_differ(repo, seed):
    """Even `--all` renders one fingerprint once for both sides, so only a run for each side can show a wrong one."""
    head = edited(repo, seed)
    old, new = (
        {app["name"]: app for app in repo.render("--revision", side, "--no-cache")["applications"]}
        for side in ("main", head)
    )
    differing = {name for name in old | new if old.get(name) != new.get(name)}
    assert {app["name"] for app in plan_of(repo, head=head)["applications"]} == differing


@pytest.mark.parametrize("seed", range(3))
def test_a_revision_against_itself_is_unchanged(repo, seed):
    head = edited(repo, seed)
    assert plan_of(repo, head, head, all=True)["outcome"] == "unchanged"


@pytest.mark.parametrize("seed", range(20, 28))
def test_a_revert_swaps_added_and_removed(repo, seed):
    def actions(plan, swap):
        found = {(app["name"], "", swap.get(app["action"], app["action"])) for app in plan["applications"]}
        for app in plan["applications"]:
            found |= {(app["name"], r["kind"], swap.get(r["action"], r["action"])) for r in app["resources"]}
        return found

    head = edited(repo, seed, EDITS[:-1])
    forward, back = plan_of(repo, "main", head), plan_of(repo, head, "main")
    assert forward["outcome"] == back["outcome"] == "changes"
    assert actions(forward, {}) == actions(back, {"added": "removed", "removed": "added"})


@pytest.mark.parametrize("seed", range(2))
def test_the_number_of_jobs_changes_no_output(repo, seed):
    head = edited(repo, seed, EDITS[:8] + BREAKAGES)
    words = ("diff", "--base", "main", "--head", head, "--no-cache", "-o", "json")
    one, many = (repo.run(*words, "--jobs", jobs, env={"PYTHONHASHSEED": jobs}).stdout for jobs in ("1", "8"))
    assert json.loads(one)["outcome"] != "unchanged"
    assert one == many
