"""Notes become words, also when a plan file from anyone gives them."""

import json

import pytest

from argoplan.model.notes import Code, note
from argoplan.model.plan import Plan
from argoplan.model.risks import Deletion, When
from argoplan.report import wording
from argoplan.report.plan_file import plan_from_json, plan_to_json

WHY = (note(Code.LEAVES_PARENT, "root"), note(Code.NOT_AUTOMATED))
APP = Deletion("Application", "argocd", "db", "eu", "db", False, True, WHY, When.LATER, waits_for=note(Code.WAIT_PRUNE))
REASON = "it leaves root, and the app has no automated sync; waits for a manual sync with prune"


def test_every_code_has_words():
    assert [code for code in Code if not wording.phrase(note(code, "a"))] == []


def test_a_plan_file_has_both_the_notes_and_their_words():
    text = plan_to_json(Plan(deletions=(APP,)))
    assert json.loads(text)["deletions"][0]["reason"] == REASON
    assert plan_from_json(text.encode(), file="plan").deletions == (APP,)


@pytest.mark.parametrize(
    ("why", "reason"),
    [
        pytest.param([{"code": "of_a_later_release"}], REASON, id="an unknown code"),
        pytest.param([{"code": "verbatim", "args": ["{0.__class__}"]}], "{0.__class__}; waits", id="a pattern"),
        pytest.param([{"code": "set_policy"}], "ApplicationSet  has applicationsSync: ; waits", id="no arguments"),
    ],
)
def test_notes_that_we_did_not_write(why, reason):
    document = json.loads(plan_to_json(Plan(deletions=(APP,))))
    document["deletions"][0]["why"] = why
    (item,) = plan_from_json(json.dumps(document).encode(), file="plan").deletions
    assert wording.reason(item).startswith(reason)
