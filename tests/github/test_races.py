"""Two runs at once, which each find no comment and make one."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.github.double import BOT, Fault
from support.github.project import DELETE_ONE, DOCS, NUMBER
from support.notes import said

from argoplan.config.options import Config
from argoplan.github.api import Api
from argoplan.github.approval import LABEL
from argoplan.github.event import parse_pull_request, read_event
from argoplan.github.review import Author, Review
from argoplan.model.plan import Context, Plan
from argoplan.model.risks import Block

POST = f"POST /issues/{NUMBER}/comments"
LIST = f"GET /issues/{NUMBER}/comments"
BLOCK = Block("0123", "db", said("PersistentVolumeClaim db/one"), "guard: stateful")


@pytest.fixture
def post(project, tmp_path):
    """Post a blocked plan as the run of that number, whose title names it."""
    event = read_event(project.environment(project.open(DOCS), tmp_path) | {"GITHUB_TOKEN": "write"})

    def as_run(number, caveat=""):
        plan = Plan(blocks=(BLOCK,), context=Context(title=f"run{number}"))
        author = Author((number, 1), "", caveat)
        return Review(Api(event), plan, parse_pull_request(project.pull), Config(), author).post()

    return as_run


@pytest.mark.parametrize("caveat", ["", "Made by a fork."])
@pytest.mark.parametrize(("slow", "quick"), [(1, 2), (2, 1)])
def test_run_that_is_overtaken_keeps_the_first_comment_with_the_newest_plan(github, post, slow, quick, caveat):
    first = []
    github.faults.append(Fault(POST, then=lambda: first.append(post(quick, caveat).comment_url)))
    post(slow, caveat)
    (comment,) = github.comments
    assert github.requests.count(POST) == 2
    assert [comment["html_url"]] == first
    assert "run2" in comment["body"]


@pytest.mark.parametrize("order", [(1, 2), (2, 1), (1, 3, 2)])
def test_runs_that_all_see_every_comment_keep_the_same_one(github, post, order):
    together = threading.Barrier(len(order), timeout=60)
    github.faults.append(Fault(POST, then=together.wait, times=len(order)))
    github.faults.append(Fault(LIST, times=len(order)))
    github.faults.append(Fault(LIST, then=together.wait, times=len(order)))
    with ThreadPoolExecutor(len(order)) as pool:
        results = dict(zip(order, pool.map(post, order), strict=True))
    (comment,) = github.comments
    assert f"run{max(order)}" in comment["body"]
    assert results[max(order)].comment_url == comment["html_url"]
    assert not any(result.trouble for result in results.values())


@pytest.mark.parametrize(("slow", "label_has_run"), [(1, True), (4, True), (4, False)])
def test_approval_that_is_given_meanwhile_is_kept(github, post, slow, label_has_run):
    def meanwhile():
        post(2)
        github.label(NUMBER, LABEL, "maintainer")
        if label_has_run:
            post(3)

    github.faults.append(Fault(POST, then=meanwhile))
    assert post(slow).plan.outcome != "blocked"
    (comment,) = github.comments
    assert "Approved" in comment["body"]
    assert post(5).plan.outcome != "blocked"


def test_approval_in_a_later_copy_is_kept(github, post):
    post(1)
    unapproved = github.comments[0]["body"]
    github.label(NUMBER, LABEL, "maintainer")
    post(2)
    approved = github.comments.pop()["body"]
    for body in (unapproved, approved):
        github.add_comment(NUMBER, BOT, body)
    assert [post(number).plan.outcome != "blocked" for number in (3, 4)] == [True, True]
    assert len(github.comments) == 1


def test_copy_that_cannot_be_deleted_goes_with_the_next_run(project, github, plan):
    plan(project.open(DELETE_ONE))
    github.add_comment(NUMBER, BOT, github.comments[0]["body"])
    github.fail("DELETE .*", 502, times=4)
    assert plan(project.pull_request()).commands == []
    assert len(github.comments) == 2
    plan(project.pull_request())
    assert len(github.comments) == 1
