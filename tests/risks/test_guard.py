"""Which deletions and findings the guard stops, and what an approval covers."""

from pathlib import Path

import pytest
from msgspec.structs import replace
from support.notes import said

from argoplan.config.options import Config, Guard, Match
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Outcome, Plan
from argoplan.model.risks import Deletion, Finding, Risks, When
from argoplan.plan.guard import approve, blocks
from argoplan.report.plan_file import plan_from_json
from argoplan.report.wording import words


def deletion(kind, name, when=When.MERGE, application="shop", **more):
    group = "argoproj.io" if kind == "Application" else ""
    return Deletion(kind, "ns", name, "prod", application, kind == "Claim", True, said("why"), when, group, **more)


CLAIM = deletion("Claim", "data")
RISKS = Risks(
    deletions=(
        CLAIM,
        deletion("Claim", "waiting", When.LATER),
        deletion("Claim", "kept", When.NEVER),
        deletion("Application", "shop"),
        deletion("Application", "preview-1", application="preview-1"),
        deletion("ConfigMap", "plain"),
        deletion("ConfigMap", "hashed", superseded=True),
    )
)


@pytest.mark.parametrize(
    ("settings", "stopped"),
    [
        pytest.param({}, "", id="no guard"),
        pytest.param({"guard": Guard.STATEFUL}, "data waiting", id="stateful counts later but not never"),
        pytest.param({"guard": Guard.APPS}, "data waiting shop preview-1", id="apps"),
        pytest.param({"guard": Guard.ANY}, "data waiting shop preview-1 plain", id="any but the superseded"),
        pytest.param({"max_deleted_apps": 2}, "", id="at the limit"),
        pytest.param({"max_deleted_apps": 1}, "shop preview-1", id="past the limit"),
        pytest.param({"max_deleted_apps": 1, "guard_exceptions": (Match(app="preview-*"),)}, "", id="excepted app"),
        pytest.param(
            {"guard": Guard.STATEFUL, "guard_exceptions": (Match(kind="Claim", name="w*"),)},
            "data",
            id="all globs hold",
        ),
    ],
)
def test_deletions(settings, stopped):
    assert [words(block.what).rpartition("/")[2] for block in blocks(RISKS, Config(**settings))] == stopped.split()


@pytest.mark.parametrize(
    ("marks", "settings", "count"),
    [
        pytest.param({"cascades": True}, {"guard": Guard.STATEFUL}, 1, id="a cascade blocks"),
        pytest.param({}, {"guard": Guard.STATEFUL}, 1, id="so does a fixed app with no baseline"),
        pytest.param({"unplanned": True}, {"guard": Guard.ANY}, 0, id="an unplanned app that stays does not"),
        pytest.param({"unplanned": True, "cascades": True}, {"guard": Guard.ANY}, 1, id="but its cascade does"),
        pytest.param({"cascades": True}, {}, 0, id="no guard"),
        pytest.param(
            {"cascades": True}, {"guard": Guard.ANY, "guard_exceptions": (Match(app="db"),)}, 0, id="excepted app"
        ),
        pytest.param(
            {"cascades": True}, {"guard": Guard.ANY, "guard_exceptions": (Match(kind="Job"),)}, 1, id="excepted kind"
        ),
    ],
)
def test_unknown_deletions(marks, settings, count):
    risks = Risks(gaps=(Gap(Unknown.DELETIONS, Cause.ALREADY_BROKEN, "Application", "db", touched=True, **marks),))
    assert len(blocks(risks, Config(**settings))) == count


def test_a_blocking_rule_stops_its_findings():
    risks = Risks(
        findings=tuple(Finding(rule, "shop", said(rule)) for rule in ("sync-fails", "later-sync-fails", "recreated"))
    )
    stopped = blocks(risks, Config(blocking_rules=("sync-fails",)))
    assert [words(block.what) for block in stopped] == ["sync-fails", "later-sync-fails"]


@pytest.mark.parametrize(
    ("pushed", "outcome"),
    [
        pytest.param([replace(CLAIM, why=said("other"), line=9)], Outcome.CHANGES, id="the same thing"),
        pytest.param([CLAIM, deletion("Claim", "more")], Outcome.BLOCKED, id="one more"),
        pytest.param([replace(CLAIM, cluster="other")], Outcome.BLOCKED, id="on another cluster"),
        pytest.param([CLAIM, replace(CLAIM, root="us")], Outcome.BLOCKED, id="in another installation"),
    ],
)
def test_an_approval_covers_what_was_shown(pushed, outcome):
    config = Config(guard=Guard.STATEFUL)
    shown = [block.digest for block in blocks(Risks(deletions=(CLAIM,)), config)]
    plan = Plan(deletions=tuple(pushed), blocks=blocks(Risks(deletions=tuple(pushed)), config))
    assert plan.outcome is Outcome.BLOCKED
    assert approve(plan, shown, "reviewer").outcome is outcome


def test_an_approval_that_the_first_release_stored_still_covers_its_deletion():
    stored = plan_from_json((Path(__file__).parents[1] / "compatibility/1.0.0/plan.json").read_bytes(), file="plan")
    (block,) = blocks(Risks(deletions=stored.deletions), Config(guard=Guard.STATEFUL))
    assert block.digest == stored.blocks[0].digest == "35b6fd30afa36bae"
