"""The HTML page, in Chromium."""

import itertools
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import inprocess, repos
from support.programs import require
from support.repos import application, config_map
from support.sides import app, plan_of, thing

from argoplan.report.html import render_html
from argoplan.report.plan_file import plan_from_json

NAMES = ".app > summary > b"
CLAIM = json.dumps({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}})
CAUSE = "web/settings.yaml"


def on(cluster, name, **options):
    return application(name, destination={"server": f"https://{cluster}.example.com", "namespace": name}, **options)


def eventful_plan(folder):
    """Namesakes that are removed, a pruned claim, a rename and a failure, from a real repository."""
    repo = repos.build(folder, "about: The page.\n-- README.md --\nApps.\n")
    repo.commit(
        {
            **{f"roots/{name}.yaml": application(name) for name in ("prod", "staging")},
            "prod/db.yaml": on("prod", "db", finalizer=True),
            "staging/db.yaml": on("staging", "db"),
            "staging/api.yaml": on("staging", "api"),
            "prod/queue.yaml": on("prod", "queue"),
            "prod/web.yaml": on("prod", "web"),
            "prod/cache.yaml": on("prod", "cache", finalizer=True),
            **{f"{name}/claim.yaml": CLAIM for name in ("db", "queue", "cache")},
            **{f"{name}/settings.yaml": config_map("settings", level="info") for name in ("api", "queue", "web")},
        }
    )
    repo.git("checkout", "-q", "-b", "pr")
    repo.git("rm", "-q", "prod/db.yaml", "staging/db.yaml", "queue/claim.yaml")
    renamed = json.loads(on("prod", "cache", finalizer=True))
    renamed["metadata"]["name"] = "redis"
    edits = {f"{name}/settings.yaml": config_map("settings", level="debug") for name in ("api", "queue")}
    repo.commit(
        {"prod/cache.yaml": json.dumps(renamed), CAUSE: "{apiVersion: v1, kind: ConfigMap, metadata: [\n", **edits}
    )
    return inprocess.plan_of(repo, roots=["roots/prod.yaml", "roots/staging.yaml"], no_validate=True)


def html_of(document):
    return render_html(plan_from_json(json.dumps(document).encode(), file="plan.json"))


def edited(values, old="keep old"):
    base = [app(name, thing(spec={"note": old})) for name in values]
    return render_html(plan_of(base, [app(name, thing(spec={"note": value})) for name, value in values.items()]))


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    return html_of(eventful_plan(tmp_path_factory.mktemp("page")))


@pytest.fixture(scope="module")
def tenants():
    names = [f"tenant{n}" for n in range(300)]
    return edited(dict.fromkeys(names, "apiVersion") | {"tenant7": "needle", "tenant9": "tenant25", "web-api": "new"})


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=30_000)  # As long as any other wait, for a busy machine.
        yield playwright.chromium.launch(executable_path=require("chromium"))


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Load the page from a file, as its reader does."""
    numbers, faults = itertools.count(), []

    def note(fault):
        faults.append(fault)

    def load(html, width=1280):
        file = tmp_path / f"{next(numbers)}.html"
        file.write_text(html)
        tab.set_viewport_size({"width": width, "height": 700})
        tab.goto(file.as_uri())
        return tab

    tab.on("pageerror", note)
    yield load
    tab.remove_listener("pageerror", note)
    assert not faults


def node(page, name):
    return page.locator(f'.app[data-id$="{name}"]')


def namesake(page, cluster):
    return page.locator('.app[data-id*="/db"]').filter(has_text=f"{cluster}.example.com")


def claim_badges(where):
    return where.locator('.resource:has(> summary:has-text("PersistentVolumeClaim")) .badge').all_text_contents()


def view_of(page):
    """All that a reader has chosen."""
    return page.evaluate("""() => [
        [...document.querySelectorAll("#tools :is(input, select)")].map((each) => [each.value, each.checked]),
        [...document.querySelectorAll("details:not(details:not([open]) *)")]
            .map((each) => [each.firstChild.textContent, each.open]),
        getComputedStyle(document.body).backgroundColor,
    ]""")


def toggle(page, details):
    before = page.url
    details.locator("> summary").click()
    expect(page).not_to_have_url(before)


def test_namesakes_each_show_their_own_deletion(show, eventful):
    page = show(eventful)
    assert claim_badges(namesake(page, "prod")) == ["deleted on merge", "holds data"]
    assert claim_badges(namesake(page, "staging")) == ["left behind", "holds data"]


def test_namesakes_are_told_apart_in_a_plan_of_the_first_release(show, tmp_path):
    stored = json.loads((Path(__file__).parents[1] / "compatibility" / "1.0.0" / "plan.json").read_text())
    gone = next(item for item in stored["deletions"] if item["stateful"] and item["when"] == "merge")
    owner = next(item for item in stored["applications"] if item["name"] == gone["application"])
    stored["applications"].append(owner | {"id": "twin", "root": "elsewhere"})
    stored["deletions"].append(gone | {"root": "elsewhere", "when": "never"})
    page = show(html_of(stored))
    page.click("#all")
    assert "left behind" in claim_badges(page.locator('[data-id="twin"]'))
    assert "deleted on merge" not in claim_badges(page.locator('[data-id="twin"]'))
    assert "deleted on merge" in claim_badges(page.locator(f'[data-id="{owner["id"]}"]'))


def test_filters_look_at_resources(show, eventful):
    page = show(eventful)
    page.select_option("#action", "removed")
    assert node(page, "queue").locator(".resource > summary > b").all_text_contents() == ["PersistentVolumeClaim"]
    page.select_option("#action", "deleted")
    assert [len(claim_badges(namesake(page, cluster))) for cluster in ("prod", "staging")] == [2, 0]
    assert node(page, "queue").count() == 1
    page.select_option("#action", "fails")
    assert page.locator(NAMES).all_text_contents() == ["web"]


def test_claim_of_a_renamed_app_looks_unlike_a_kept_one(show, eventful):
    page = show(eventful)
    assert claim_badges(node(page, "cache")) == ["may be deleted on merge", "holds data"]
    assert "may delete data" in node(page, "cache").locator("> summary").text_content()
    colour = "(badge) => getComputedStyle(badge).backgroundColor"
    at_risk, kept = (
        where.locator(".resource .badge").last for where in (node(page, "cache"), namesake(page, "staging"))
    )
    assert at_risk.evaluate(colour) != kept.evaluate(colour)


def test_address_brings_back_the_view(show, eventful):
    page = show(eventful)
    untouched = view_of(page)
    page.fill("#search", "data")
    page.select_option("#kind", "PersistentVolumeClaim")
    page.uncheck("#split")
    page.click("#theme")
    toggle(page, node(page, "cache"))
    toggle(page, node(page, "queue").locator(".resource"))
    address, view = page.url, view_of(page)
    assert view != untouched
    page.goto("about:blank")
    page.go_back()
    assert view_of(page) == view
    page.goto("about:blank")
    page.goto(address)
    assert view_of(page) == view


def test_address_leads_to_the_app_that_was_opened(show, tenants):
    page = show(tenants)
    toggle(page, node(page, "tenant150"))
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    expect(node(page, "tenant150").locator(".diff")).to_be_in_viewport()


def test_summary_links_to_the_right_namesake_and_back_returns(show, eventful):
    page = show(eventful)
    page.fill("#search", "queue")
    view = view_of(page)
    page.locator('#summary tr:has-text("staging.example.com") a').last.click()
    expect(namesake(page, "staging").locator("> summary")).to_be_focused()
    expect(namesake(page, "staging")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#search")).to_have_value("queue")
    assert view_of(page) == view


def test_nothing_is_off_the_screen_of_a_phone(show, eventful):
    page = show(eventful, width=390)
    page.click("#all")
    outside = """() => [...document.querySelectorAll("body *")]
        .filter((each) => each.getBoundingClientRect().right > 390).map((each) => each.outerHTML)"""
    assert page.evaluate(outside) == []
    why = page.locator('#summary td:has(.label:text-is("Why"))').first
    assert why.bounding_box()["width"] > 300


@pytest.mark.parametrize("control", ["#split", "#noise"])
def test_switching_the_layout_keeps_rows_open_and_closed(show, tenants, control):
    page = show(tenants)
    for name in ("tenant0", "tenant10"):
        toggle(page, node(page, name))
    page.click(control)
    assert page.locator(".app[open] > summary > b").all_text_contents() == ["tenant10"]
    assert page.locator("tr:has(.old):has(.new)").count() == (control != "#split")


def test_search_puts_names_first_and_marks_its_hits(show, tenants):
    page = show(tenants)
    assert (page.locator(".app").count(), page.locator(".diff").count()) == (301, 1)
    for query, names in {"api": ["web-api"], "NEEDL": ["tenant7"], "tenant25": ["tenant25", "tenant9"]}.items():
        page.fill("#search", query)
        assert page.locator(NAMES).all_text_contents() == names
        assert {text.lower() for text in page.locator("mark").all_text_contents()} == {query.lower()}
    assert page.locator(".new mark").all_text_contents() == ["tenant25"]
    assert "inside a longer word: 10 apps" in page.text_content("#tree > p")
    page.click("text=Show them")
    assert (page.locator(NAMES).first.text_content(), page.locator(NAMES).count()) == ("tenant25", 12)


@pytest.mark.parametrize("query", ["web", CAUSE])
def test_failing_app_is_found_with_its_error(show, eventful, query):
    page = show(eventful)
    page.fill("#search", query)
    assert page.locator(NAMES).all_text_contents() == ["web"]
    assert CAUSE in node(page, "web").locator("pre").text_content()


@pytest.mark.parametrize("width", [390, 800])
def test_focus_never_hides_under_the_toolbar(show, width):
    page = show(edited({f"app{n}": "new" for n in range(40)}), width)
    page.locator(".app > summary").last.focus()
    is_seen = """() => {
        const { left, top } = document.activeElement.getBoundingClientRect();
        return document.activeElement.contains(document.elementFromPoint(left + 20, top + 4));
    }"""
    for _ in range(22):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_seen)


@pytest.mark.parametrize("split", [True, False])
@pytest.mark.parametrize(
    ("old", "new", "marks"),
    [
        pytest.param("timeout = 30", "retries = 5\ntimeout = 60", ["30", "60"], id="a line is added above"),
        pytest.param("debug on\nlisten on port 80", "listen on port 81", ["80", "81"], id="one is removed above"),
        pytest.param("a: 1\nb: 2", "new: 0\na: 3\nmore: 0\nb: 4", ["1", "2", "3", "4"], id="several"),
    ],
)
def test_lines_are_paired_by_likeness(show, old, new, marks, split):
    page = show(edited({"web": f"first\n{new}\nlast\n"}, f"first\n{old}\nlast\n"))
    page.set_checked("#split", split)
    assert sorted(page.locator(".edit").all_text_contents()) == marks
    assert page.locator("tr:has(.old .edit):has(.new .edit)").count() == split * len(marks) // 2


def test_counts_name_what_they_count_and_clear_undoes_a_search_that_finds_nothing(show, eventful):
    page = show(eventful)
    assert page.text_content("#count") == "7 apps, 7 resources"
    page.fill("#search", "queue")
    assert page.text_content("#count") == "1 of 7 apps, 2 of 7 resources"
    page.select_option("#action", "added")
    assert "Nothing matches" in page.text_content("#tree")
    page.click("#clear")
    assert (page.input_value("#search"), page.input_value("#action"), page.locator(".app").count()) == ("", "", 7)


def test_thousands_of_apps_can_be_opened_and_searched(show):
    page = show(edited({f"app{n}": "new" for n in range(2000)}))
    count = "(selector) => document.querySelectorAll(selector).length"  # Far quicker than a locator.
    page.click("#all")
    assert page.evaluate(count, ".app[open]") == 2000
    page.evaluate("document.querySelector('.app:last-child').scrollIntoView()")
    page.wait_for_selector(".app:last-child .diff", state="attached")
    assert page.evaluate(count, ".diff") < 300
    page.click("#all")
    assert page.evaluate(count, ".app[open]") == 0
    page.fill("#search", "app1999")
    expect(page.locator("#count")).to_have_text("1 of 2,000 apps, 1 of 2,000 resources")


def test_markup_stays_text_and_the_theme_switches(show):
    markup = "</script><img src=x>"
    page = show(edited({markup: markup}))
    page.fill("#search", markup)
    assert page.locator("img").count() == 0
    assert markup in page.text_content(".new")
    light = view_of(page)[-1]
    page.click("#theme")
    assert view_of(page)[-1] != light
