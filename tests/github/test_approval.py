"""The label approves what the comment showed when it was added, and nothing in doubt."""

import json

import pytest
import yaml
from support.github.double import Fault
from support.github.project import BREAK, DELETE_ONE, DELETE_TWO, DOCS, NUMBER, volume
from support.notes import said
from support.repos import config_map

from argoplan.github import command
from argoplan.github.approval import LABEL
from argoplan.github.comment import MAX_DIGESTS
from argoplan.model.plan import Plan
from argoplan.model.risks import Block


@pytest.fixture
def approved(project, github, plan):
    assert plan(project.open(DELETE_ONE)).outcome == "blocked"
    github.label(NUMBER, LABEL, "maintainer")
    assert plan(project.pull_request()).outcome == "changes"


def body(github):
    (comment,) = github.comments
    return comment["body"]


def relabel(github, login="maintainer"):
    github.label(NUMBER, LABEL, login, "unlabeled")
    github.label(NUMBER, LABEL, login)


def test_blocked_comment_says_how_to_approve(project, github, plan):
    plan(project.open(DELETE_ONE))
    assert f"add the label `{LABEL}`" in body(github)


def test_label_approves(approved, github):
    assert [check["conclusion"] for check in github.check_runs] == ["action_required", "neutral"]
    assert "maintainer" in body(github)


@pytest.mark.parametrize("policy", [{"automated": {"prune": True}}, {}], ids=["on merge", "later"])
def test_failing_sync_blocks_until_the_label_approves_it(project, github, plan, policy):
    app = yaml.safe_load(project.application("web"))
    app["spec"]["syncPolicy"] = policy
    project.push_main({"apps/web.yaml": json.dumps(app)})
    options = {"argocd.argoproj.io/sync-options": "Force=true,ServerSideApply=true"}  # kubectl refuses the pair.
    forced = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "forced", "annotations": options}}
    job = plan(project.open({"web/forced.yaml": json.dumps(forced)}))
    assert job.outcome == "blocked"
    assert {block["reason"] for block in job.plan["blocks"]} == {"blocking-rules: sync-fails"}
    reproduced = project.repo.run(*job.plan["context"]["command"][1:], "--repo-url", project.url)
    assert reproduced.returncode == 3
    github.label(NUMBER, LABEL, "maintainer")
    assert plan(project.pull_request()).outcome == "changes"


def test_push_that_deletes_no_more_stays_approved(approved, project, plan):
    assert plan(project.push(DOCS)).outcome == "changes"


def test_push_that_deletes_more_blocks_until_the_label_is_added_again(approved, project, github, plan):
    assert plan(project.push(DELETE_TWO)).outcome == "blocked"
    assert "covers 1 of 2" in body(github)
    assert plan(project.pull_request()).outcome == "blocked"  # Though the comment shows both by now.
    relabel(github)
    assert plan(project.pull_request()).outcome == "changes"


def test_push_that_deletes_something_else_blocks(approved, project, plan):
    assert plan(project.push(DELETE_TWO | {"db/one.yaml": volume("one")})).outcome == "blocked"


def test_approval_outlasts_plans_that_do_not_show_the_deletion(approved, project, plan):
    assert plan(project.push(BREAK | {"db/one.yaml": volume("one")})).outcome == "failure"
    assert plan(project.push(DELETE_ONE | {"web/settings.yaml": config_map("settings")})).outcome == "changes"


def test_removing_the_label_blocks_whatever_the_payload_says(approved, project, github, plan):
    event = project.pull_request()
    github.label(NUMBER, LABEL, "maintainer", "unlabeled")
    assert plan(event).outcome == "blocked"


def test_label_is_read_from_the_api_on_any_page(project, github, plan):
    event = project.open(DELETE_ONE)
    plan(event)
    for _ in range(120):
        github.label(NUMBER, "other", "triager")
    github.label(NUMBER, LABEL.upper(), "maintainer")
    github.label(NUMBER, "other", "triager")
    assert plan(event).outcome == "changes"


def test_label_that_came_before_the_plan_covers_nothing(project, github, plan):
    event = project.open(DELETE_ONE)
    github.label(NUMBER, LABEL, "maintainer")
    assert [plan(event).outcome, plan(project.pull_request()).outcome] == ["blocked", "blocked"]
    assert "added before" in body(github)


def test_push_that_overtakes_the_labels_run_is_not_covered(project, github, plan):
    plan(project.open(DELETE_ONE))
    github.label(NUMBER, LABEL, "maintainer")
    assert plan(project.push(DELETE_TWO)).outcome == "blocked"
    assert "covers 1 of 2" in body(github)


@pytest.mark.parametrize(("files", "outcome"), [(DELETE_TWO, "blocked"), (DOCS, "changes")])
def test_label_that_is_added_just_before_an_edit_covers_only_what_was_there(project, github, plan, files, outcome):
    plan(project.open(DELETE_ONE))
    github.faults.append(Fault("PATCH .*", then=lambda: github.label(NUMBER, LABEL, "maintainer")))
    plan(project.push(files))
    assert plan(project.pull_request()).outcome == outcome


@pytest.mark.parametrize(
    ("actor", "flags", "objection"),
    [
        pytest.param("author", {}, None, id="the author, by default"),
        pytest.param("author", {"no_self_approval": True}, "is the author", id="the author, when forbidden"),
        pytest.param("maintainer", {"no_self_approval": True}, None, id="another, when the author may not"),
        pytest.param("triager", {}, "no write access", id="triage role"),
        pytest.param("labeler[bot]", {}, "no write access", id="no collaborator"),
        pytest.param(None, {}, "does not show who", id="deleted user"),
    ],
)
def test_who_may_approve(project, github, plan, actor, flags, objection):
    plan(project.open(DELETE_ONE))
    github.label(NUMBER, LABEL, actor)
    assert plan(project.pull_request(), flags=flags).outcome == ("blocked" if objection else "changes")
    assert (objection or "approved") in body(github)


def test_self_approval_is_forbidden_by_the_bases_settings(project, github, plan):
    project.push_main({".argoplan.yaml": "no-self-approval: true\n"})
    plan(project.open(DELETE_ONE | {".argoplan.yaml": "no-self-approval: false\n"}))
    github.label(NUMBER, LABEL, "author")
    assert plan(project.pull_request()).outcome == "blocked"


def test_the_latest_labelling_is_the_one_that_counts(approved, project, github, plan):
    relabel(github, "triager")
    assert plan(project.pull_request()).outcome == "blocked"


@pytest.mark.parametrize("unanswered", ["GET /pulls/7", "GET .*/events", "GET .*/permission", "GET .*/comments"])
def test_doubt_blocks_and_loses_no_approval(approved, project, github, plan, unanswered):
    github.fail(unanswered, 500, times=4)
    job = plan(project.pull_request())
    assert job.outcome == "blocked"
    assert "could not be checked" in job.summary
    assert plan(project.pull_request()).outcome == "changes"


@pytest.mark.parametrize("damage", ["deleted", "garbled", "copied by someone else"])
def test_only_our_own_intact_comment_holds_an_approval(approved, project, github, plan, damage):
    (comment,) = github.comments
    if damage == "deleted":
        github.comments.clear()
    elif damage == "garbled":
        comment["body"] = comment["body"].replace('"covered"', '"cove')
    else:
        comment["user"]["login"] = "author"
    assert plan(project.pull_request()).outcome == "blocked"


def test_approval_carries_into_the_merge_queue_and_onto_the_branch(approved, project, github, plan):
    before = body(github)
    assert plan(project.merge_group()).outcome == "changes"
    assert plan(project.merge()).outcome == "changes"
    assert body(github) == before


def test_merge_queue_blocks_what_the_label_does_not_cover(approved, project, plan):
    project.push(DELETE_TWO)
    assert plan(project.merge_group()).outcome == "blocked"


def test_merge_group_of_an_unknown_pull_request_blocks(approved, project, plan):
    assert plan(project.merge_group("renamed")).outcome == "blocked"


def test_direct_push_is_not_approved(approved, project, plan):
    assert plan(project.push_main(DELETE_ONE)).outcome == "blocked"


@pytest.mark.parametrize("size", [MAX_DIGESTS - 1, 20_000])
def test_digests_fit_however_many_there_are(project, github, plan, monkeypatch, size):
    def plan_blocking(count):
        blocks = tuple(
            Block(f"{n:016x}", "db", said(f"PersistentVolumeClaim db/é{n}"), "guard: any") for n in range(count)
        )
        monkeypatch.setattr(command, "plan_change", lambda request: Plan(blocks=blocks))
        return plan(project.pull_request())

    project.open(DOCS)
    plan_blocking(size)
    github.label(NUMBER, LABEL, "maintainer")
    assert plan_blocking(size).outcome != "blocked"
    job = plan_blocking(size + 1)
    assert job.outcome == "blocked"
    assert job.outputs["comment-url"]
