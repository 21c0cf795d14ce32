"""Which commits each event compares, and where its answer goes."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from support.conformance.case import git
from support.github.project import BREAK, DELETE_ONE, DOCS, EDIT, NULL, NUMBER
from support.programs import require
from support.repos import config_map

from argoplan.commands.request import Request
from argoplan.errors import RunError
from argoplan.github import command, runner
from argoplan.github.command import run

OTHERS = {"db/settings.yaml": config_map("settings", level="theirs")}


@pytest.fixture
def checkout():
    return None


@pytest.fixture
def requests(monkeypatch):
    """What `plan_change` is asked."""
    seen, plan_change = [], command.plan_change
    monkeypatch.setattr(command, "plan_change", lambda request: seen.append(request) or plan_change(request))
    return seen


@pytest.mark.parametrize(
    ("files", "outcome", "conclusion"),
    [
        (DOCS, "unchanged", "success"),
        (EDIT, "changes", "neutral"),
        (DELETE_ONE, "blocked", "action_required"),
        (BREAK, "failure", "failure"),
    ],
)
def test_pull_request_gets_comment_check_summary_and_outputs(project, github, plan, files, outcome, conclusion):
    job = plan(project.open(files))
    (comment,), (check,) = github.comments, github.check_runs
    assert job.outcome == job.outputs["outcome"] == job.plan["outcome"] == outcome
    assert (check["head_sha"], check["conclusion"]) == (project.pull["head"]["sha"], conclusion)
    assert check["output"]["title"] in comment["body"]
    assert check["output"]["title"] in job.summary
    assert job.outputs["comment-url"] == comment["html_url"]
    assert not github.statuses


def test_outputs_count_the_plan(project, plan):
    added = {"apps/new.yaml": project.application("new", path="web")}
    outputs = plan(project.open(EDIT | DELETE_ONE | added)).outputs
    counts = {name: outputs[name] for name in ("added-apps", "changed-apps", "removed-apps", "deletions", "errors")}
    assert counts == {"added-apps": "1", "changed-apps": "2", "removed-apps": "0", "deletions": "1", "errors": "0"}


@pytest.mark.parametrize(
    ("change", "fork", "risk"),
    [("docs", False, "none"), ("bump", False, "routine"), ("both", False, "review"), ("bump", True, "review")],
)
def test_risk_for_merge_bots(project, plan, change, fork, risk):
    def pod(tag):
        spec = {"containers": [{"name": "web", "image": f"web:{tag}"}]}
        return {
            "web/pod.json": json.dumps({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec})
        }

    project.push_main(pod("1.0.0"))
    files = {"docs": DOCS, "bump": pod("1.0.1"), "both": pod("1.0.1") | EDIT}[change]
    job = plan(project.open(files, fork=fork))
    assert job.outputs["risk"] == job.plan["risk"] == risk


@pytest.mark.parametrize("project", [{"enterprise": True}], indirect=True)
def test_enterprise_server(project, github, plan):
    plan(project.open(EDIT), token="app")
    job = plan(project.push(DOCS), token="app")
    assert job.apps == {"web": "changed"}
    assert len(github.comments) == 1
    assert "POST graphql" in github.requests
    assert github.check_runs[-1]["details_url"].startswith(f"{project.url}/actions/runs/")


@pytest.mark.parametrize(
    ("checked_out", "options", "fetches"),
    [
        pytest.param(None, (), 1, id="no checkout"),
        pytest.param("merge", ("--depth=1",), 1, id="depth 1"),
        pytest.param("merge", ("--depth=2",), 0, id="depth 2"),
        pytest.param("merge", (), 0, id="whole history"),
        pytest.param("merge", ("--depth=2", "--filter=blob:none"), 1, id="partial clone"),
        pytest.param("head", ("--depth=1",), 1, id="the head in place of the merge"),
    ],
)
def test_only_the_pull_requests_own_change_shows(project, github, plan, tmp_path, checked_out, options, fetches):
    project.open(EDIT)
    project.push_main(OTHERS)  # The payload's base.sha now lags.
    event = project.pull_request()
    commit = event.sha if checked_out == "merge" else project.pull["head"]["sha"]
    workspace = checked_out and project.check_out(commit, tmp_path / "workspace", *options)
    before = workspace and sorted((path, path.stat().st_mtime_ns) for path in workspace.rglob("*"))

    job = plan(event, workspace=workspace)

    assert job.apps == {"web": "changed"}
    assert (job.plan["context"]["base"], job.plan["context"]["head"]) == (project.main, project.pull["head"]["sha"])
    assert github.fetches == fetches
    assert before == (workspace and sorted((path, path.stat().st_mtime_ns) for path in workspace.rglob("*")))


@pytest.mark.parametrize("trouble", ["is gone", "is another head's", "is with the former base"])
def test_merges_by_itself_when_the_test_merge(project, plan, trouble):
    first = project.open(DOCS)
    project.push(EDIT)
    former = project.pull_request()
    project.push_main(OTHERS)
    event = project.pull_request()
    event.sha = {"is gone": "1" * 40, "is another head's": first.sha, "is with the former base": former.sha}[trouble]
    if trouble == "is with the former base":
        event.payload["changes"] = {"base": {"ref": {"from": "old"}}}
    job = plan(event)
    assert job.apps == {"web": "changed"}
    assert job.plan["context"]["base"] == project.main


@pytest.mark.parametrize("action", ["labeled", "edited"])
@pytest.mark.parametrize("stack", [None, {"number": 1}])
def test_stale_test_merge_is_merged_again(project, plan, action, stack):
    """No app reads the volume at the old tip, so only a merge with the new one shows that it is deleted."""
    project.push_main({"apps/db.yaml": None})
    event = project.open(DELETE_ONE)
    event.payload["action"], event.payload["pull_request"]["stack"] = action, stack
    project.push_main({"apps/db.yaml": project.application("db")})
    job = plan(event)
    assert (job.outcome, job.plan["context"]["base"]) == ("blocked", project.main)


def test_layer_of_a_stack_shows_only_its_own_change(project, plan):
    project.repo.git("update-ref", "refs/heads/below", project.commit(project.main, OTHERS))
    project.open(EDIT)
    project.retarget("below")
    merge = project.pull_request().sha
    project.retarget("main")
    project.pull["stack"] = {"number": 1}
    assert plan(replace(project.pull_request(), sha=merge)).apps == {"web": "changed"}


def test_docker_action_gives_paths_that_later_steps_can_open(project, step, tmp_path, monkeypatch):
    machine, mount = tmp_path / "work", tmp_path / "runner_temp"
    (machine / "_temp").mkdir(parents=True)
    mount.symlink_to(machine / "_temp")
    monkeypatch.setattr(runner, "CONTAINER_TEMP", str(mount))
    container = {"RUNNER_TEMP": str(mount), "RUNNER_WORKSPACE": str(machine / "gitops")}
    flags = {"cache_dir": str(tmp_path / "cache"), "no_validate": True}
    job = step(project.open(EDIT), lambda env, folder: run(Request(folder, flags), env | container))
    mount.unlink()  # The container is gone.
    assert job.apps == {"web": "changed"}
    assert all("debug" in Path(job.outputs[name]).read_text() for name in ("html-file", "markdown-file"))


def test_pinned_revision_is_fetched_with_the_token(project, plan):
    project.repo.git("tag", "v1", project.main)
    project.repo.git("tag", "v2", project.commit(project.main, EDIT))
    project.push_main({"apps/web.yaml": project.application("web", targetRevision="v1")})
    job = plan(project.open({"apps/web.yaml": project.application("web", targetRevision="v2")}))
    assert job.outcome == "changes"
    assert "debug" in job.plan["applications"][0]["resources"][0]["diff"]


def test_merge_group_gets_a_check_and_leaves_the_comment(project, github, plan):
    project.open(EDIT)
    event = project.merge_group()
    assert plan(event).apps == {"web": "changed"}
    assert [check["head_sha"] for check in github.check_runs] == [event.sha]
    assert not github.comments


def test_push_compares_before_with_after_and_warms_the_cache(project, github, plan):
    job = plan(project.push_main(EDIT))
    assert job.apps == {"web": "changed"}
    assert job.plan["stats"]["rendered"] == 2
    assert [check["head_sha"] for check in github.check_runs] == [project.main]


def test_pull_request_finds_its_base_rendered_by_the_push(project, plan):
    require("kustomize")
    entries = project.folder / "cache" / "entries"
    project.push_main({"web/kustomization.yaml": "resources: [settings.yaml]\n"})
    plan(project.push_main(DOCS))
    assert len(list(entries.iterdir())) == 1
    assert plan(project.open(EDIT)).apps == {"web": "changed"}
    assert len(list(entries.iterdir())) == 2


def test_rerun_without_a_token_that_may_ask_is_no_failure(project, github, plan):
    github.fail(f"GET /pulls/{NUMBER}", 403, "Resource not accessible by integration", times=9)
    assert plan(replace(project.open(EDIT), attempt=2)).outcome == "changes"


def test_rerun_after_the_merge_still_shows_the_change(project, plan):
    event = project.open(EDIT)
    project.merge()
    assert plan(replace(event, attempt=2)).apps == {"web": "changed"}


def test_force_push_shows_what_it_takes_back(project, plan):
    assert plan(project.pushed(project.commit(project.main, EDIT), project.main)).apps == {"web": "changed"}


def test_first_push_adds_everything(project, plan):
    assert plan(project.pushed(NULL, project.main)).apps == {"web": "added", "db": "added"}


def test_new_branch_is_compared_with_the_default_branch(project, plan):
    project.open(EDIT)
    project.push_main(OTHERS)
    job = plan(project.pushed(NULL, project.pull["head"]["sha"], "refs/heads/topic"))
    assert job.apps == {"web": "changed"}
    assert job.plan["stats"]["rendered"] == 1


def test_deleted_branch_has_no_plan(project, github, plan):
    job = plan(project.pushed(project.main, NULL, "refs/heads/topic"))
    assert (job.outcome, job.outputs, github.requests) == ("unchanged", {}, [])


def test_push_whose_former_commit_is_gone_fails(project, github, plan):
    assert plan(project.pushed("1" * 40, project.main)).outcome == "failure"
    assert "cannot fetch" in github.check_runs[0]["output"]["summary"]


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        pytest.param({}, {"base": "main", "head": "topic"}, id="options"),
        pytest.param({"base": "origin/main", "head": "refs/heads/topic", "pull-request": ""}, {}, id="inputs"),
        pytest.param({}, {"head": "topic"}, id="the base is the default branch"),
        pytest.param({}, {"base": "HEAD", "head": f"pull/{NUMBER}/head"}, id="other spellings"),
    ],
)
def test_dispatch_with_revisions(project, github, plan, inputs, options):
    project.open(EDIT)
    assert plan(project.dispatch(inputs), **options).apps == {"web": "changed"}
    assert [check["head_sha"] for check in github.check_runs] == [project.pull["head"]["sha"]]
    assert not github.comments


def test_whole_checkout_is_used_for_named_revisions(project, github, plan, tmp_path):
    project.open(EDIT)
    workspace = project.check_out(project.main, tmp_path / "workspace")
    git(workspace, "branch", "topic", project.main)  # Older than the server's.
    assert plan(project.dispatch(), workspace=workspace, base="main", head="topic").apps == {"web": "changed"}
    assert github.fetches == 0


@pytest.mark.parametrize(("inputs", "options"), [({"pull-request": "#7"}, {}), ({}, {"pull_request": NUMBER})])
def test_dispatch_with_a_pull_request(project, github, plan, inputs, options):
    project.open(EDIT)
    project.push_main(OTHERS)
    assert plan(project.dispatch(inputs), **options).apps == {"web": "changed"}
    assert len(github.comments) == 1


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ({"head": "nowhere"}, "no revision 'nowhere'"),
        ({"head": "--upload-pack=x"}, "no revision '--upload-pack=x'"),
        ({"pull-request": "seven"}, "must be a number"),
        ({"pull-request": "8"}, "404"),
        ({"pull-request": "7"}, "is closed"),
    ],
)
def test_dispatch_with_a_wrong_input_fails(project, plan, inputs, cause):
    project.open(EDIT)
    project.merge()
    job = plan(project.dispatch(inputs))
    assert job.outcome == "failure"
    assert cause in job.plan["errors"][0]["message"]


@pytest.mark.parametrize("fork", [False, True])
@pytest.mark.parametrize("way", ["pull_request", "target", "queue", "number", "revision", "comment", "workflow_run"])
def test_a_forks_head_is_foreign_under_any_event_but_pull_request(project, plan, requests, way, fork):
    opened = project.open(EDIT, fork=fork)
    event = {
        "pull_request": lambda: opened,
        "target": lambda: project.pull_request("pull_request_target"),
        "queue": project.merge_group,
        "number": lambda: project.dispatch({"pull-request": NUMBER}),
        "revision": lambda: project.dispatch({"head": project.pull["head"]["sha"]}),
        "comment": lambda: project.event("issue_comment", {"issue": {"number": NUMBER, "pull_request": {}}}),
        "workflow_run": lambda: project.completed(opened),
    }[way]()
    assert plan(event).apps == {"web": "changed"}
    assert [request.trust.from_fork for request in requests] == [fork and way != "pull_request"]


def test_shard_posts_nothing(project, github, plan):
    kustomized = {"web/kustomization.yaml": "resources: [settings.yaml]\n"}
    job = plan(project.open(kustomized), flags={"shard": "1/1", "kustomize": require("kustomize")})
    assert (job.outcome, job.outputs, job.summary) == ("unchanged", {}, "")
    assert all(request.startswith("GET ") for request in github.requests)
    assert any((project.folder / "cache" / "entries").iterdir())


def test_outside_actions_it_says_so(tmp_path):
    with pytest.raises(RunError, match="GITHUB_REPOSITORY is not set"):
        run(Request(tmp_path), {})
