"""Ways to a passing check for a pull request that deletes data, none of which edits the workflow."""

from dataclasses import replace

import pytest
from support.github.project import DELETE_ONE, DELETE_TWO, DOCS, NUMBER

from argoplan.github.approval import LABEL


@pytest.fixture
def harmless_run(project, plan):
    """The pull request passes against a branch that lacks the volume too, and is then aimed at main."""
    project.repo.git("update-ref", "refs/heads/scratch", project.commit(project.main, DELETE_ONE | DOCS))
    project.open(DELETE_ONE)
    project.retarget("scratch")
    event = project.pull_request()
    assert plan(event).outcome == "unchanged"
    project.retarget("main")
    return event


def test_rerun_plans_against_the_present_target(plan, harmless_run):
    assert plan(replace(harmless_run, attempt=2)).outcome == "blocked"


def test_rerun_plans_against_the_targets_present_tip(project, plan):
    project.push_main({"apps/db.yaml": None})
    event = project.open(DELETE_ONE)
    assert plan(event).outcome == "unchanged"
    project.push_main({"apps/db.yaml": project.application("db")})
    assert plan(replace(event, attempt=2), workspace=None).outcome == "blocked"


def test_rerun_that_cannot_learn_the_target_fails(github, plan, harmless_run):
    github.fail(f"GET /pulls/{NUMBER}", 502, times=99)
    assert plan(replace(harmless_run, attempt=2)).outcome == "failure"


@pytest.mark.parametrize("answers", [True, False])
def test_test_merge_with_a_former_target_is_not_believed(project, github, plan, harmless_run, answers):
    if not answers:
        github.fail("GET /compare/.*", 502, times=99)
    assert plan(replace(project.pull_request(), sha=harmless_run.sha), workspace=None).outcome == "blocked"


@pytest.mark.parametrize("way", ["workflow_dispatch", "push"])
def test_other_runs_on_the_head_do_not_answer_for_the_pull_request(project, github, plan, way):
    before = project.open(DELETE_ONE).payload["pull_request"]["head"]["sha"]
    assert plan(project.push(DOCS), flags={"commit_status": True}).outcome == "blocked"
    head = project.pull["head"]["sha"]
    pushed = project.pushed(before, head, "refs/heads/topic")
    event = pushed if way == "push" else project.dispatch({"base": head, "head": head})
    assert plan(event, flags={"commit_status": True}).outcome == "unchanged"
    assert [(status["sha"], status["context"], status["state"]) for status in github.statuses] == [
        (head, "argoplan status", "failure"),
        (head, f"argoplan status on {way}", "success"),
    ]
    assert [check["name"] for check in github.check_runs] == ["argoplan result", f"argoplan result on {way}"]


def test_merge_queue_answers_under_the_pull_requests_names(project, github, plan):
    plan(project.open(DOCS), flags={"commit_status": True})
    plan(project.merge_group(), flags={"commit_status": True})
    assert [status["context"] for status in github.statuses] == ["argoplan status"] * 2


@pytest.mark.parametrize("revisions", [{"base": "topic"}, {"head": "main"}])
def test_plan_of_other_revisions_is_not_posted_to_a_pull_request(project, github, plan, revisions):
    project.open(DELETE_ONE)
    job = plan(project.dispatch({"pull-request": NUMBER} | revisions), flags={"commit_status": True})
    assert job.outcome == "failure"
    assert "not both" in job.summary
    assert (github.comments, github.statuses) == ([], [])


def test_label_in_the_same_second_as_an_edit_does_not_cover_it(project, github, plan):
    plan(project.open(DELETE_ONE))
    plan(project.push(DELETE_TWO))
    github.label(NUMBER, LABEL, "maintainer")
    github.events[-1][1]["created_at"] = github.comments[0]["updated_at"]
    assert plan(project.pull_request()).outcome == "blocked"


@pytest.mark.parametrize(
    "settings",
    [
        "guard: none",
        "roots: [apps/web.yaml]",
        "argocd-cm: {resource.exclusions: \"[{apiGroups: ['*'], kinds: [PersistentVolumeClaim], clusters: ['*']}]\"}",
    ],
)
def test_first_settings_file_hides_no_deletion(project, plan, settings):
    job = plan(project.open(DELETE_ONE | {".argoplan.yaml": settings}))
    assert job.outcome == "blocked"
    assert "from the merge on" in job.summary
