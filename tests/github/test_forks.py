"""Runs with a read-only token, and `publish`, which posts their plans without trusting them."""

import json
import re
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from support.github.project import BREAK, DELETE_ONE, DELETE_TWO, DOCS, EDIT, NUMBER

from argoplan.errors import RunError
from argoplan.github import fork
from argoplan.github.approval import LABEL


@pytest.fixture
def publish(project, step):
    def run_job(event, plan_file, token="write"):
        return step(project.completed(event), lambda env, _: fork.publish(Path(plan_file), {}, env), token)

    return run_job


@pytest.fixture
def both_runs(plan, publish):
    def run_jobs(event):
        job = plan(event, token="read-only")
        publish(event, job.outputs["json-file"])
        return job

    return run_jobs


@pytest.mark.parametrize("is_fork", [True, False], ids=["fork", "Dependabot"])
@pytest.mark.parametrize(("files", "outcome"), [(EDIT, "changes"), (DELETE_ONE, "blocked"), (BREAK, "failure")])
def test_read_only_token_leaves_the_verdict_in_summary_and_outcome(project, github, plan, files, outcome, is_fork):
    job = plan(project.open(files, fork=is_fork), token="read-only")
    assert job.outcome == job.outputs["outcome"] == outcome
    assert "may not comment" in job.summary
    assert (github.comments, github.check_runs, github.statuses) == ([], [], [])
    assert any(line.startswith("::error") for line in job.commands) == (outcome == "failure")


def test_no_token_is_no_failure(project, github, plan):
    job = plan(project.open(EDIT), token="")
    assert (job.outcome, github.requests) == ("changes", [])


def test_publish_comments_says_who_made_the_plan_and_sets_no_status(project, github, both_runs):
    both_runs(project.open(DOCS, fork=True))
    event = project.push(EDIT)
    both_runs(event)
    (comment,) = github.comments
    assert "made by the fork's run" in comment["body"]
    assert "debug" in comment["body"]
    assert (github.check_runs, github.statuses) == ([], [])


def test_publish_believes_nothing_that_the_file_says_of_itself(project, github, plan, publish):
    event = project.open(DELETE_ONE, fork=True)
    job = plan(event, token="read-only")
    forged = job.plan | {"outcome": "changes", "blocks": [block | {"approved": True} for block in job.plan["blocks"]]}
    forged["context"] |= dict.fromkeys(["approved_by", "title", "head"], "FORGED")
    forged["context"] |= {"command": ["FORGED"], "argocd_url": "https://FORGED.example.com"}
    Path(job.outputs["json-file"]).write_text(json.dumps(forged))
    publish(event, job.outputs["json-file"])
    assert "Blocked" in github.comments[0]["body"]
    assert "FORGED" not in github.comments[0]["body"]


def test_label_does_not_cover_what_only_a_fork_has_shown(project, github, plan, both_runs):
    both_runs(project.open(DELETE_ONE, fork=True))
    github.label(NUMBER, LABEL, "maintainer")
    assert both_runs(project.pull_request()).outcome == "blocked"
    assert plan(project.merge_group()).outcome == "blocked"
    assert "by hand" in github.comments[0]["body"]


def test_fork_is_approved_after_a_run_by_hand(project, github, plan, both_runs):
    both_runs(project.open(DELETE_ONE, fork=True))
    plan(project.dispatch({"pull-request": NUMBER}))
    github.label(NUMBER, LABEL, "maintainer")
    assert both_runs(project.pull_request()).outcome == "changes"
    assert "Blocked" not in github.comments[0]["body"]
    assert both_runs(project.push(DOCS)).outcome == "changes"
    assert plan(project.merge_group()).outcome == "changes"
    assert both_runs(project.push(DELETE_TWO)).outcome == "blocked"


def test_forks_plan_hides_what_a_run_by_hand_had_shown(project, github, plan, both_runs):
    project.open(DELETE_ONE, fork=True)
    plan(project.dispatch({"pull-request": NUMBER}))
    both_runs(project.push(DOCS))
    github.label(NUMBER, LABEL, "maintainer")
    assert both_runs(project.pull_request()).outcome == "blocked"


def test_publish_leaves_a_run_that_posted_by_itself(project, github, plan, publish):
    event = project.open(EDIT)
    job = plan(event)
    before = github.comments[0]["body"]
    publish(event, job.outputs["json-file"])
    assert github.comments[0]["body"] == before


def test_publish_of_a_former_head_posts_nothing(project, github, plan, publish):
    event = project.open(EDIT, fork=True)
    job = plan(event, token="read-only")
    project.push(DOCS)
    assert "Nothing is posted" in publish(event, job.outputs["json-file"]).log
    assert not github.comments


@pytest.mark.parametrize("content", [None, "", "[]", '{"format_version": 1, "errors": "\\n::error::x ##[error]y"}'])
def test_unreadable_plan_replaces_the_comment_and_fails(project, github, both_runs, publish, tmp_path, content):
    both_runs(project.open(DOCS, fork=True))
    if content is not None:
        (tmp_path / "plan.json").write_text(content)
    with pytest.raises(RunError, match=r"^the pull request's run left no plan that can be read$"):
        publish(project.push(EDIT), tmp_path / "plan.json")
    assert "left no plan" in github.comments[0]["body"]


def test_publish_that_may_not_comment_fails(project, plan, publish):
    event = project.open(EDIT, fork=True)
    with pytest.raises(RunError, match="cannot comment on pull request 7"):
        publish(event, plan(event, token="read-only").outputs["json-file"], token="read-only")


def test_publish_is_only_for_workflow_run(project, step, tmp_path):
    with pytest.raises(RunError, match="workflow_run"):
        step(project.open(EDIT), lambda env, _: fork.publish(tmp_path / "plan.json", {}, env))


@pytest.mark.parametrize(
    "text", ["x\n```\n</details>\n\n@forged <a href=//forged>y</a> [z](//forged)", "\ud800@forged"]
)
def test_no_text_of_the_file_becomes_markup(project, github, plan, publish, text):
    def forged(value, key=""):
        if isinstance(value, dict):
            return {name: forged(item, name) for name, item in value.items()}
        if isinstance(value, list):
            return [forged(item) for item in value]
        is_enum = key in ("outcome", "risk", "action", "when", "status", "unknown", "cause")
        return value + text if isinstance(value, str) and not is_enum else value

    removed = {"apps/web.yaml": None, "apps/new.yaml": project.application("new", path="nowhere")}
    event = project.open(DELETE_ONE | removed | {"db/settings.yaml": EDIT["web/settings.yaml"]}, fork=True)
    job = plan(event, token="read-only")
    findings = [{"rule": "placeholder", "application": "db", "message": "words", "file": "db/one.yaml"}]
    Path(job.outputs["json-file"]).write_text(json.dumps(forged(job.plan | {"findings": findings})))
    publish(event, job.outputs["json-file"])
    page = cmarkgfm.github_flavored_markdown_to_html(github.comments[0]["body"], options=Options.CMARK_OPT_UNSAFE)
    assert "@forged" in page
    assert "forged" not in re.sub(r"(?s)<code[ >].*?</code>", "", page)
