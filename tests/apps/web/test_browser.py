"""The UI in Chromium, which is let reach no host but our own."""

from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.parts import LOOPBACK_ONLY, program
from tests.support.robot import eros
from tests.support.ui import UI
from tests.support.web import Site, links, page

# Playwright keeps an event loop running, which must not share a thread with the reactor.
aside = ThreadPoolExecutor(1)


def in_browser(test):
    return wraps(test)(lambda **fixtures: aside.submit(test, **fixtures).result())


@pytest.fixture(scope="module")
def chromium():
    path = program("chromium")
    driver = aside.submit(lambda: sync_playwright().start()).result()
    yield aside.submit(driver.chromium.launch, executable_path=path, args=LOOPBACK_ONLY).result()
    aside.submit(driver.stop).result()


@pytest.fixture
def tab(chromium):
    """Fails the test if a page logs an error, breaks its policy, opens a dialog or asks another host."""
    faults = []

    def opened():
        tab = chromium.new_page()
        tab.on("console", lambda message: "net::ERR_" in message.text or faults.append(message.text))
        tab.on("pageerror", faults.append)
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        return tab

    tab = aside.submit(opened).result()
    yield tab
    aside.submit(tab.close).result()
    assert not faults


def views(ui):
    pages = (
        f"page?{urlencode({'url': ui.site.url(path)})}" for path in ("/trick", "/lost", "/" + "long" * 60)
    )
    return [ui.url + view for view in ("", "?q=trick", "?q=porcelain", "?q=absent", "crawl", *pages)]


@in_browser
def test_the_keyboard_alone_leads_from_a_query_to_its_section(ui, tab):
    tab.goto(ui.url)
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.keyboard.type("porcelain\n")
    tab.wait_for_url("**/?q=porcelain")
    tab.keyboard.type("jjjk")
    expect(tab.locator("a.hit").nth(1)).to_be_focused()
    tab.keyboard.type("/steep\n")
    tab.wait_for_url("**/?q=steep")
    expect(tab.locator("mark")).to_have_text("Steep")
    tab.keyboard.type("j\n")
    tab.wait_for_url(ui.site.url("/tea#how"))
    assert tab.evaluate("document.referrer") == ""


@in_browser
def test_results_turn_their_pages(ui, tab):
    tab.goto(ui.url + "?q=porcelain")
    expect(tab.locator("a.hit")).to_have_count(10)
    tab.get_by_role("link", name="Next").click()
    expect(tab.locator("a.hit")).to_have_count(2)
    expect(tab.locator(".pager [aria-current]")).to_have_text("2")


@in_browser
def test_a_hit_leads_to_its_record_history_and_links(ui, tab):
    tab.goto(ui.url + "?q=steep")
    tab.get_by_role("link", name="Details of Green tea").click()
    expect(tab.locator("#record")).to_contain_text("text/html")
    expect(tab.locator("#history tbody tr")).to_have_count(2)
    expect(tab.locator("#links-in a")).to_have_count(2)
    tab.locator("#links-out").get_by_role("link", name="Cup 0").click()
    expect(tab.locator("h1")).to_have_text("Cup 0")
    tab.go_back()
    tab.locator("#links-out").get_by_role("link", name="/lost").click()
    expect(tab.locator("#record")).to_contain_text("HTTP 404")


@in_browser
def test_crawled_and_typed_markup_stays_text(ui, tab):
    markup = '"><img src=x onerror=alert(1)>'
    for view in {"q": markup}, {"url": ui.site.url("/trick")}:
        tab.goto(f"{ui.url}{'page' * ('url' in view)}?{urlencode(view)}")
        expect(tab.locator("main")).to_contain_text(markup)
        expect(tab.locator("[onerror], body script, [href^=javascript]")).to_have_count(0)


@in_browser
def test_every_view_fits_a_phone(ui, tab):
    tab.set_viewport_size({"width": 320, "height": 640})
    for url in views(ui):
        tab.goto(url)
        assert tab.evaluate("document.documentElement.scrollWidth") == 320, url


@in_browser
def test_colours_follow_the_system(ui, tab):
    tab.goto(ui.url)
    for scheme, is_lit in ("light", True), ("dark", False):
        tab.emulate_media(color_scheme=scheme)
        ground, ink = (
            int(tab.evaluate(f"getComputedStyle(document.body).{name}.match(/\\d+/)[0]"))
            for name in ("backgroundColor", "color")
        )
        assert (ground > 200, ink < 50) == (is_lit, is_lit)


@in_browser
def test_the_crawl_view_follows_a_running_robot_by_itself(daemons, tab):
    with Site({"/": page("Apple", links("/lost"))}) as site:
        ui = UI(daemons.twistd("eros-robot", "--delay", 0, "--web", 0))
        tab.goto(ui.url + "crawl")
        expect(tab.locator("#state")).to_have_text("Running")
        expect(tab.locator("#sites")).to_contain_text("None yet")
        eros("add", site.url("/"), "--state", ui.daemon.state)
        expect(tab.locator("#errors")).to_contain_text("HTTP 404", timeout=30_000)
        expect(tab.locator("#sites tbody td")).to_contain_text([site.origin, "HTTP", "1"])
        expect(tab.locator("#frontier")).to_contain_text("Received2")

        (link := tab.locator("#sites a")).focus()
        site.routes["/more"] = page("Pear")
        eros("add", site.url("/more"), "--state", ui.daemon.state)
        expect(tab.locator("#sites tbody td").nth(2)).to_have_text("2", timeout=30_000)
        expect(link).to_be_focused()
        for label in "Resume updates", "Pause updates":
            tab.locator("#pause").click()
            expect(tab.locator("#pause")).to_have_text(label)
        ui.daemon.kill()
        expect(tab.locator("#offline")).to_be_visible(timeout=30_000)
        expect(tab.locator("#state")).to_be_hidden()
    tab.goto("about:blank")


@in_browser
def test_back_shows_its_own_query_and_j_goes_on_from_a_details_link(ui, tab):
    tab.goto(ui.url + "?q=porcelain")
    tab.keyboard.type("/steep\n")
    tab.wait_for_url("**/?q=steep")
    tab.go_back()
    expect(tab.get_by_role("searchbox")).to_have_value("porcelain")
    tab.locator(".where a").nth(2).focus()
    tab.keyboard.type("j")
    expect(tab.locator("a.hit").nth(3)).to_be_focused()
