import pytest
from playwright.sync_api import sync_playwright
from support.programs import require
from support.sides import app, plan_of, thing

from argoplan.report.html import render_html


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require("chromium"))


def show(browser, values):
    base = [app(name, thing(spec={"note": "keep old"})) for name in values]
    page = browser.new_page()
    page.set_content(render_html(plan_of(base, [app(name, thing(spec={"note": v})) for name, v in values.items()])))
    return page


def test_a_thousand_apps_can_be_searched_and_filtered(browser):
    page = show(browser, {f"app{n}": "keep needle" if n == 777 else "keep new" for n in range(1000)})
    assert (page.locator(".app").count(), page.locator(".diff").count()) == (1000, 1)
    page.fill("#search", "NEEDLE")
    assert page.locator(".app > summary > b").all_inner_texts() == ["app777"]
    assert page.locator("tr:has(.old):has(.new) mark").all_text_contents() == ["old", "needle"]
    page.uncheck("#split")
    assert page.locator("tr:has(.old):has(.new)").count() == 0


def test_markup_stays_text_and_the_theme_switches(browser):
    markup = "</script><img src=x>"
    page = show(browser, {markup: markup})
    assert page.locator("img").count() == 0
    assert markup in page.text_content(".new")
    colour = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(colour)
    page.click("#theme")
    assert page.evaluate(colour) != light
