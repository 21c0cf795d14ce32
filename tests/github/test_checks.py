"""Commit statuses, annotations, and text from the repository in the job's log."""

import pytest
from support.github.project import BREAK, DELETE_ONE, DOCS, EDIT
from support.notes import said
from support.repos import config_map

from argoplan.github import command
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Plan
from argoplan.model.risks import Finding

LINES = [f"line {number}\n" for number in range(1, 41)]


def places(github):
    annotations = github.check_runs[-1]["output"]["annotations"]
    return [(item["path"], item["start_line"], item["annotation_level"]) for item in annotations]


@pytest.fixture
def planned(monkeypatch):
    return lambda **parts: monkeypatch.setattr(command, "plan_change", lambda request: Plan(**parts))


@pytest.mark.parametrize(
    ("files", "state"), [(DOCS, "success"), (EDIT, "success"), (DELETE_ONE, "failure"), (BREAK, "error")]
)
def test_status_on_request(project, github, plan, files, state):
    plan(project.open(files), flags={"commit_status": True})
    assert [(status["sha"], status["state"]) for status in github.statuses] == [(project.pull["head"]["sha"], state)]
    assert len(github.check_runs) == 1


def test_status_and_workflow_commands_where_a_check_run_is_refused(project, github, plan):
    job = plan(project.open(BREAK), token="personal")
    assert [status["state"] for status in github.statuses] == ["error"]
    assert job.commands[-1].startswith("::error file=web/settings.yaml,line=1,")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        pytest.param(EDIT, [], id="a plain change has none"),
        pytest.param(BREAK, [("web/settings.yaml", 1, "failure")], id="error"),
        pytest.param(DELETE_ONE, [("db/one.yaml", 1, "warning")], id="deletion"),
    ],
)
def test_annotations_of_a_real_plan(project, github, plan, files, expected):
    job = plan(project.open(files))
    assert places(github) == expected
    assert job.commands == []


@pytest.mark.parametrize("path", ["notes.txt", '-a dir/"é", *: b\t.txt'])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        pytest.param(11, 11, id="on an edited line"),
        pytest.param(2, 10, id="before the edits"),
        pytest.param(40, 29, id="near a removal"),
        pytest.param(None, 10, id="no line"),
    ],
)
def test_annotation_goes_to_the_nearest_edited_line(project, github, plan, planned, path, line, expected):
    project.push_main({path: "".join(LINES)})
    edited = [*LINES[:9], "new\r\n", "@@ -1 +1 @@\n", "--- a\x0c\n", *LINES[12:29], *LINES[30:]]
    planned(findings=(Finding("sync-fails", "web", said("words"), path, line),))
    plan(project.open({path: "".join(edited)}))
    assert places(github) == [(path, expected, "warning")]


def test_annotation_counts_lines_as_the_head_does_not_as_the_merge(project, github, plan, planned):
    project.push_main({"notes.txt": "".join(LINES)})
    project.open({"notes.txt": "".join([*LINES[:19], "ours\n", *LINES[20:]])})
    project.push_main({"notes.txt": "theirs\n" * 5 + "".join(LINES), "theirs.txt": "x"})
    planned(
        findings=(
            Finding("a", "web", said("words"), "notes.txt", 25),
            Finding("b", "web", said("words"), "theirs.txt", 1),
        )
    )
    plan(project.pull_request())
    assert places(github) == [("notes.txt", 20, "warning")]


def test_annotation_says_once_what_several_apps_share(project, github, plan, planned):
    words = {"web-eu": "too large", "web-us": "too large", "db": "immutable"}
    planned(findings=tuple(Finding("sync-fails", app, said(text), "notes.txt", 1) for app, text in words.items()))
    plan(project.open({"notes.txt": "x"}))
    [annotation] = github.check_runs[-1]["output"]["annotations"]
    assert annotation["message"] == "too large\nimmutable"


def test_error_in_an_untouched_file_goes_to_the_file_that_caused_it(project, github, plan, planned):
    planned(
        gaps=(
            Gap(
                Unknown.RESOURCES,
                Cause.BROKEN,
                "Application",
                "db",
                "words",
                True,
                "",
                "db/one.yaml",
                9,
                ("README.md",),
            ),
        )
    )
    plan(project.open(DOCS))
    assert places(github) == [("README.md", 1, "failure")]


def test_many_annotations_are_merged_and_capped(project, github, plan, planned):
    files = {f"notes/{number}.txt": "x\n" for number in range(60)}
    planned(findings=tuple(Finding("a", "web", said(f"{n}words" * 999), path) for path in files for n in range(12)))
    plan(project.open(files))
    annotations = github.check_runs[0]["output"]["annotations"]
    assert len(annotations) == 50
    assert all(item["message"].endswith("and 2 more") and len(item["message"]) < 4096 for item in annotations)


def test_manifests_cannot_act_as_workflow_commands(project, plan):
    text = "first\n::add-mask::one\n ::error::two ##[warning]three\n"
    job = plan(project.open({"web/settings.yaml": config_map("settings", level=text)}))
    assert "::add-mask::one" in job.log
    assert job.commands == []


def test_names_and_messages_stay_inside_their_annotation(project, plan, planned):
    path = "a,line=9::b\n::error::c.txt"
    planned(findings=(Finding("rule", "web", said("100%\r\n::error::d"), path, 1),))
    job = plan(project.open({path: "x\n"}), token="read-only")
    assert [line for line in job.commands if not line.startswith("::notice title=argoplan::")] == [
        "::warning file=a%2Cline=9%3A%3Ab%0A%3A%3Aerror%3A%3Ac.txt,line=1,title=rule::100%25%0D%0A::error::d"
    ]


def test_token_is_in_nothing_that_is_written(project, github, plan):
    event = project.open(EDIT)
    github.git_dir = project.folder / "nowhere"
    job = plan(event, token="personal", workspace=None)
    for text in (job.log, job.summary, github.comments[0]["body"], str(job.plan)):
        assert "personal" not in text
        assert "eC1hY2Nlc3MtdG9rZW46" not in text  # x-access-token: in base64.
