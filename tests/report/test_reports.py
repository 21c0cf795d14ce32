import re
from html.parser import HTMLParser
from itertools import product

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from support.notes import said
from support.sides import app, plan_of, thing

from argoplan.model.changes import Action, AppChange, ResourceChange, VersionChange
from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Context, Plan, Problem, Status
from argoplan.model.risks import Block, Deletion, Finding, When
from argoplan.report.html import render_html
from argoplan.report.markdown import render_markdown
from argoplan.report.terminal import render_terminal
from argoplan.report.verdict import verdict

OUR_TAGS = re.compile(r"h3|h4|p|code|pre|strong|em|b|br|sub|ul|li|table|thead|tbody|tr|th|td|details|summary")
BITS = ["@someone", "#1", "`", "```", "`" * 300, "\n", "\r", " ", "|", "\\", "<img src=x>", "</details>", "<!--"]
BITS += ["www.example.com", "~~a~~", "# ", "1. ", "日本", "\x1b[31m", "::warning::", "##[group]", "\ud800", "\0", "a"]
BITS += ["[a](b)"]
hostile = st.lists(st.sampled_from(BITS), max_size=5).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=HealthCheck)

CHANGED = Plan((AppChange("a", "a", "argocd", None, Action.CHANGED),))
BROKEN = Gap(Unknown.RESOURCES, Cause.BROKEN, "Application", "b", touched=True)
VOLUME = Deletion("PersistentVolumeClaim", "db", "data", "eu", "db", True, True, said("it is pruned"), When.MERGE)


def made_of(a, b, copies):
    diff = f"--- a\n+++ b\n@@ -1 +1 @@ {a}\n-{a}\n+{b}\n {b}\n"
    apps = [
        AppChange(
            a, f"{a}{n}", b, a, Action.CHANGED, (ResourceChange(a, b, a, b, Action.CHANGED, diff + str(n), hook=a),)
        )
        for n in range(copies)
    ]
    return Plan(
        tuple(replace(item, cluster=b, caused_by=(a, b), versions=(VersionChange(a, b, a, b),)) for item in apps),
        deletions=(Deletion(a, b, a, b, a, True, False, said(b), When.MERGE, keep_by=said(a)[0]),) * copies,
        gaps=tuple(
            Gap(unknown, cause, a, b, a, touched, file=a, caused_by=(b,))
            for unknown, cause, touched in product(Unknown, Cause, [True, False])
        ),
        findings=(Finding(a, b, said(a), b),),
        blocks=(Block(a, b, said(a), b),),
        assumptions=said(a, b),
        errors=(Problem("Run", a, b, a),),
        warnings=(Problem(a, b, a), Problem(b, a, b, status=Status.NOTICE)),
        context=Context(a, b, a, {a: b}, (a, b), a, f"javascript:{b}"),
    )


class Reader(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.open, self.prose = [], ""
        self.feed(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))

    def handle_starttag(self, tag, attrs):
        assert OUR_TAGS.fullmatch(tag)
        self.open += [tag] * (tag != "br")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.prose += "" if "code" in self.open else data


@seeded
@given(hostile, hostile, st.sampled_from([1, 12]), st.integers(0, 9000))
def test_the_comment_fits_and_hostile_text_stays_text(a, b, copies, limit):
    comment = render_markdown(made_of(a, b, copies), limit=limit)
    assert len(comment.encode()) <= limit
    read = Reader(comment + "\n\nThe end")
    assert not read.open
    assert read.prose.strip().endswith("The end")
    assert not re.search(r"[@#<`]", read.prose)


@seeded
@given(hostile, hostile)
def test_hostile_text_does_nothing_in_a_terminal(a, b):
    text = render_terminal(made_of(a, b, 1), color=False)
    assert all(line.isprintable() and not line.lstrip().startswith("::") for line in text.split("\n"))
    assert "##[" not in text


def test_a_huge_plan_fills_the_comment_and_keeps_what_matters():
    base, head = ([app(f"app{n}", thing(spec={"a": f"{side}-{n * 7}"})) for n in range(800)] for side in "xy")
    plan = replace(plan_of(base, head), deletions=(VOLUME,), gaps=(replace(BROKEN, name="pay", detail="nil pointer"),))
    comment = render_markdown(plan, full_plan_url="https://example.com/plan")
    assert 60_000 < len(comment.encode()) <= 65_535
    assert all(text in comment for text in ("db/data", "nil pointer", "Cut to fit", "(https://example.com/plan)"))


def test_a_shared_change_is_shown_once_after_the_odd_one():
    base, head = (
        [app(f"app{n}", thing(f"app{n}", spec={"host": f"app{n}.{zone}", "odd": n == 7 and zone})) for n in range(30)]
        for zone in ("old", "new")
    )
    comment = render_markdown(plan_of(base, head))
    assert re.findall(r"host: \S+new", comment) == ["host: app0.new"]
    assert (
        comment.index("odd: new") < comment.index("as in `app0`, each with its own names") < comment.index("app0.new")
    )
    assert "{" not in comment


@pytest.mark.parametrize(
    ("plan", "text"),
    [
        (Plan(), "No changes"),
        (Plan(gaps=(replace(BROKEN, cause=Cause.NOT_EVALUATED, touched=False),)), "No changes; 1 not evaluated"),
        (CHANGED, "1 app changes, nothing is deleted"),
        (replace(CHANGED, gaps=(replace(BROKEN, unknown=Unknown.DELETIONS),)), "1 app changes, deletions are unknown"),
        (
            Plan(deletions=(VOLUME,), blocks=(Block("", "", (), ""),)),
            "Blocked: merging deletes 1 resource (1 with data)",
        ),
        (
            replace(CHANGED, gaps=(BROKEN,)),
            "Incomplete: 1 app fails to render, 1 app changes",
        ),
    ],
)
def test_verdict(plan, text):
    assert verdict(plan) == text


@pytest.mark.parametrize("plan", [CHANGED, Plan(deletions=(VOLUME,), blocks=(Block("", "", (), ""),))])
def test_changes_and_blocks_are_never_worded_as_failure(plan):
    text = render_markdown(plan) + render_terminal(plan, color=True) + render_html(plan)
    assert not re.search("error|fail", text, re.IGNORECASE)


@pytest.mark.parametrize(("group", "counted"), [("argoproj.io", "1 app"), ("core.oam.dev", "1 resource")])
def test_only_argo_cd_s_applications_count_as_apps(group, counted):
    plan = Plan(deletions=(replace(VOLUME, group=group, kind="Application", stateful=False),))
    assert verdict(plan) == f"Merging deletes {counted}"
    assert f"Deleted on merge: {counted}" in render_markdown(plan)


def test_names_only_names_every_app():
    base = [app(f"old{n}", thing()) for n in range(150)] + [app("kept", thing(spec={"a": 1}))]
    plan = plan_of(base, [app("kept", thing(spec={"a": 2})), app("new", thing("other", "Gadget"))], names_only=True)
    plan = replace(plan, context=Context(names_only=True))
    for text in (render_terminal(plan, color=False), render_markdown(plan)):
        assert {*(f"- old{n}" for n in range(150)), "+ new", "~ kept"} <= set(text.splitlines())
