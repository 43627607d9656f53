"""What the UI says of a crawl, on both databases."""

import re
from html import unescape

import pytest

from eros.apps.search.index import update
from eros.apps.web.replies import as_page
from eros.apps.web.views import UiRequest, answer
from eros.server.status import read_status
from eros.store.location import Location
from tests.support.daemons import PROGRAMS, until
from tests.support.postgres import database, location
from tests.support.publisher import write
from tests.support.robot import crawl, parsing_in_process
from tests.support.ui import UI
from tests.support.web import Reply, Site, links, page

__all__ = ["database", "location", "parsing_in_process"]

ARABIC = "/%D8%A3%D8%AE%D8%A8%D8%A7%D8%B1"


def words(html):
    return " ".join(
        unescape(re.sub(r"</?(span|a|code)\b[^>]*>|(<[^>]*>)", lambda tag: " " * bool(tag[2]), html)).split()
    )


@pytest.fixture
def site():
    routes = {
        "/a": page("A", "<p>It costs 3."),
        "/twin": page("A", "<p>It costs 3."),
        ARABIC: page("gpj\u202e.exe"),
    }
    routes |= {"/b": page("B" * 500), "/refused": Reply(status=403)}
    with Site({"/": page("Home", links(*routes, "/lost"))} | routes) as made:
        yield made


@pytest.fixture
def run(reactor, site, location):
    where = ["--database", location.database] if location.database else []
    return lambda *options: crawl(reactor, location.state, site.url(), *where, *options)


@pytest.fixture
def shown(location):
    return lambda path, **parameters: answer(UiRequest(location, 0, path, parameters, 0, None)).body.decode()


async def test_the_crawl_view_explains_its_counts_and_how_the_run_ended(run, shown):
    await run("--max-pages", 2)
    assert "Crawl Stopped eros crawl goes on from here." in words(shown("/crawl"))
    await run()
    said = words(shown("/crawl"))
    assert "Crawl Finished" in said
    assert "Pages 5 from 1 site, with 1 duplicate that exports leave out" in said
    assert "Errors 2 1 failed, 1 received with a status such as 404" in said


async def test_the_history_says_what_changed_and_a_deleted_page_keeps_its_title(run, site, shown):
    await run()
    site.routes["/a"] = page("A", "<p>It costs 4.")
    await run("--refresh")
    assert "<del>It costs 3.</del>" in (html := shown("/page", url=site.url("/a")))
    assert "<ins>It costs 4.</ins>" in html
    site.routes["/a"] = None
    await run("--refresh")
    said = words(shown("/page", url=site.url("/a")))
    assert "Crawl A Gone" in said
    assert "State gone: the site answers 404" in said


async def test_a_page_that_may_no_longer_be_kept_leaves_no_text_in_the_history(run, site, shown):
    for body, head in (
        ("It costs 3.", ""),
        ("It costs 4.", ""),
        ("", '<meta name="robots" content="noindex">'),
    ):
        site.routes["/a"] = page("A", f"<p>{body}", head)
        await run("--refresh")
    assert "It costs" not in shown("/api/page", url=site.url("/a"))


async def test_titles_and_addresses_can_be_read(run, site, shown, location):
    await run()
    html = shown("/page", url=site.url(ARABIC))
    assert ("\u202e" in html, site.url("/أخبار") in words(html)) == (False, True)
    assert f'<span class="host">127.0.0.1:{site.port}</span>' in html
    assert re.search('dir="ltr">.*/أخبار<', shown("/page", url=site.url("/")))
    assert "B" * 200 not in shown("/page", url=site.url("/b"))


async def test_results_count_hits_and_no_page_is_a_dead_end(run, site, shown, location):
    await run()
    assert "The index is catching up" in shown("/", q="costs")
    update(location)
    every = {"q": f"site:{site.origin}", "limit": "3"}
    assert "Hits 4 to 4 of 4" in words(shown("/", **every, page="2"))
    assert "The hits end before this page. Go to the last page." in words(shown("/", **every, page="9"))
    assert 'action="../" role="search"' in shown("/no/such")


def test_a_robots_own_ui_shows_pages_of_a_feed_on_postgresql(daemons, database, tmp_path):
    root = write(tmp_path / "www", {"index.html": page("Home", links("a.html")), "a.html": page("Walrus")})
    nginx = daemons.nginx(root)
    write(root, {"robots.txt": read_status(daemons.server(nginx.url, "--root", root).state).robots_line})
    ui = UI(daemons.twistd("eros-robot", nginx.url, "--database", database, "--delay", 0, "--web", 0))
    until(lambda: ui.api("search", q="walrus").get("hits"))
    assert "by EROS" in words(ui.ask("/page", url=nginx.url + "a.html").text)
    assert "Crawl Running" in words(ui.ask("/crawl").text)


def test_a_killed_robot_is_told_from_a_finished_one(daemons, site, tmp_path):
    site.routes["/a"] = site.stall()
    robot = daemons.start(PROGRAMS / "eros", "crawl", site.url(), "--delay", 0, "--state", tmp_path)
    until(lambda: "/a" in site.paths)
    robot.kill()
    said = words(answer(UiRequest(Location(tmp_path), 0, "/crawl", {}, 0, None)).body.decode())
    assert "Crawl Killed" in said
    assert re.search("Pending [1-9] Selected 0 Requested 0", said)


def test_an_error_that_starts_with_an_address_keeps_its_spelling():
    asked = UiRequest(None, 0, "/", {}, 0, None)
    for message, told in ("no such page", "No such page"), ("postgresql://db: refused", "postgresql://db"):
        assert told in as_page(503, "error.html", asked=asked, message=message).body.decode()
