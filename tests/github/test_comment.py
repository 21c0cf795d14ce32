"""One comment, kept current, whatever GitHub and other runs do."""

import re
import time

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from support.github.double import BOT, Fault
from support.github.project import BREAK, DOCS, EDIT, NUMBER
from support.repos import config_map

from argoplan.github import command

POST = f"POST /issues/{NUMBER}/comments"
REVERT = {"web/settings.yaml": config_map("settings", level="info")}


def bodies(github):
    return [comment["body"] for comment in github.comments]


@pytest.mark.parametrize("token", ["write", "app", "personal"])
def test_plan_that_becomes_empty_replaces_the_old_one(project, github, plan, token):
    plan(project.open(EDIT), token=token)
    assert "debug" in bodies(github)[0]
    plan(project.push(REVERT), token=token)
    (body,) = bodies(github)
    assert "No changes" in body
    assert "debug" not in body


@pytest.mark.parametrize("token", ["write", "personal"])
def test_author_is_known_without_graphql(project, github, plan, token):
    github.fail("POST graphql", 404, times=9)
    plan(project.open(EDIT), token=token)
    plan(project.push(DOCS), token=token)
    assert len(github.comments) == 1


def test_comment_is_found_by_marker_and_author_on_any_page(project, github, plan):
    event = project.open(EDIT)
    github.add_comment(NUMBER, "author", "<!-- argoplan -->\nmine")
    github.add_comment(NUMBER, BOT, "Another workflow quotes:\n<!-- argoplan -->\n")
    for _ in range(230):
        github.add_comment(NUMBER, "author", "words")
    others = bodies(github)
    plan(event)
    plan(project.push(REVERT))
    assert bodies(github)[:-1] == others
    assert "No changes" in bodies(github)[-1]


def test_several_workflows_keep_their_own(project, github, plan):
    project.open(EDIT)
    names = ["", "prod", "prod/eu -->"]
    jobs = [plan(project.pull_request(), flags={"comment_id": name}) for name in names * 2]
    assert len(github.comments) == 3
    assert len({check["name"] for check in github.check_runs}) == 3
    artifacts = {job.outputs["artifact-name"] for job in jobs}
    assert artifacts == {"argoplan", "argoplan-prod", "argoplan-prod%2Feu%20--%3E"}


@pytest.mark.parametrize("since", ["a push", "a newer run of the same head", "another base", "closing"])
def test_stale_run_posts_nothing(project, github, plan, since):
    stale = project.open(EDIT)
    if since == "a push":
        project.push(REVERT)
    elif since == "another base":
        project.pull["base"]["ref"] = "release"
    elif since == "closing":
        project.merge()
    else:
        plan(project.pull_request())
    before = bodies(github), len(github.check_runs)
    job = plan(stale, flags={"commit_status": True})
    assert (bodies(github), len(github.check_runs), github.statuses) == (*before, [])
    assert job.outcome == "changes"
    assert "out of date" in job.summary


def test_run_that_becomes_stale_while_it_waits_posts_nothing(project, github, plan):
    limited = (429, {"message": "slow down"}, {"Retry-After": "5"})
    event = project.open(EDIT)
    github.faults.append(Fault(POST, limited, then=lambda: project.push(REVERT)))
    plan(event)
    assert not github.comments


def test_failure_replaces_the_plan(project, github, plan):
    plan(project.open(EDIT))
    plan(project.push(BREAK))
    (body,) = bodies(github)
    assert "web/settings.yaml" in body
    assert "debug" not in body


def test_text_from_the_repository_stays_text(project, github, plan):
    text = "first\n```\n````\n</details>\n\n@maintainer <script>alert(1)</script>\n"
    plan(project.open({"web/settings.yaml": config_map("settings", level=text)}))
    page = cmarkgfm.github_flavored_markdown_to_html(bodies(github)[0], options=Options.CMARK_OPT_UNSAFE)
    prose = re.sub(r"(?s)<code[ >].*?</code>", "", page)
    assert "@maintainer &lt;script&gt;" in page
    assert "@maintainer" not in prose
    assert "script" not in prose


def test_failed_fetch_still_posts(project, github, plan):
    event = project.open(EDIT)
    github.git_dir = project.folder / "nowhere"
    assert plan(event, workspace=None).outcome == "failure"
    assert "cannot fetch" in bodies(github)[0]
    assert github.check_runs[0]["conclusion"] == "failure"


def test_crash_still_posts_without_its_text(project, github, plan, monkeypatch):
    value = "a value of a manifest ##[error]"  # On a line of its own, since a traceback quotes the one that fails.
    monkeypatch.setattr(command, "plan_change", lambda request: {}[value])
    job = plan(project.open(EDIT))
    assert job.outcome == job.outputs["outcome"] == "failure"
    assert "KeyError" in bodies(github)[0]
    assert "a value of a manifest" not in bodies(github)[0] + job.log
    assert "{}[value]" in job.log
    assert job.commands == []


def test_lost_reply_makes_no_second_comment(project, github, plan):
    github.faults.append(Fault(POST, lost=True))
    job = plan(project.open(EDIT))
    assert github.requests.count(POST) == 1
    assert [comment["html_url"] for comment in github.comments] == [job.outputs["comment-url"]]


def test_comment_that_is_deleted_meanwhile_is_made_again(project, github, plan):
    plan(project.open(EDIT))
    github.faults.append(Fault("PATCH .*", then=github.comments.clear))
    plan(project.push(DOCS))
    assert len(github.comments) == 1


def test_no_comment_is_made_when_ours_cannot_be_looked_for(project, github, plan):
    github.fail("GET .*/comments", 502, times=99)
    job = plan(project.open(EDIT))
    assert (job.outcome, github.comments, len(github.check_runs)) == ("changes", [], 1)
    assert job.commands == [f"::warning title=argoplan::No comment: GET /issues/{NUMBER}/comments: 502."]


@pytest.mark.parametrize(
    ("status", "message", "headers", "times", "expected", "posts"),
    [
        pytest.param(502, "", {}, 2, [1, 2], True, id="outage"),
        pytest.param(502, "", {}, 99, [1, 2, 4], False, id="long outage"),
        pytest.param(429, "", {"Retry-After": "7"}, 1, [7], True, id="retry-after"),
        pytest.param(403, "You have exceeded a secondary rate limit", {}, 1, [60], True, id="secondary limit"),
        pytest.param(429, "", {"Retry-After": "100"}, 99, [100], False, id="the bound is on all waits together"),
        pytest.param(429, "", {"Retry-After": "3000"}, 1, [], False, id="too long to wait"),
        pytest.param(403, "Unable to create comment because issue is locked.", {}, 1, [], False, id="refusal"),
    ],
)
def test_waits_are_bounded(project, github, plan, waits, status, message, headers, times, expected, posts):
    github.fail(POST, status, message, headers, times)
    assert plan(project.open(EDIT)).outcome == "changes"
    assert (waits, len(github.comments)) == (expected, int(posts))


def test_primary_rate_limit_is_waited_out_until_its_reset(project, github, plan, waits):
    event = project.open(EDIT)
    headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 150)}
    github.fail("GET .*/comments", 403, "API rate limit exceeded", headers)
    plan(event)
    assert len(github.comments) == 1
    assert waits == [pytest.approx(110, abs=42)]
