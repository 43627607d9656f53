"""Ways in which a crawl could lose a page, or keep a wrong one, without a word."""

from contextlib import closing

import pytest
from msgspec.structs import replace
from twisted.logger import formatEvent

from eros.policy.politeness import Politeness
from eros.policy.scope import Start
from eros.protocol.parcel import ParcelHead
from eros.store import links as store_links
from tests.support.publisher import write
from tests.support.robot import eros, parsing_in_process
from tests.support.simulated import world
from tests.support.web import Reply, links, page

__all__ = ["parsing_in_process", "world"]

SITE = "http://site.test"
SHELL = '<!doctype html><title>App</title><div id="app"></div><script src="/app.js"></script>'
PICTURE = Reply(b"\x89PNG\r\n\x1a\n" + bytes(40), headers={"Content-Type": "image/png"})


def tagged(title, headers, tag='"1"'):
    """A page that says `headers` in a 304 alone."""

    def route(hit):
        if tag in hit.headers.get("If-None-Match", ""):
            return Reply("", 304, {"ETag": tag} | headers)
        return Reply(page(title), headers={"ETag": tag})

    return route


async def test_the_directives_of_a_304_take_effect_and_cost_one_more_request(site, crawl):
    headers = {}
    web = site({"/a": tagged("A", headers)})
    await crawl(web.url())
    headers["X-Robots-Tag"] = "noindex"
    assert (await crawl("--refresh")).titles == ["Home"]
    assert (await crawl("--refresh")).titles == ["Home"]
    assert web.paths.count("/a") == 4
    headers["X-Robots-Tag"] = "all"
    assert (await crawl("--refresh")).titles == ["A", "Home"]


async def test_the_tag_of_a_304_is_the_next_one_asked_with(site, crawl):
    web = site({"/a": tagged("A", {"ETag": '"2"'})})
    await crawl(web.url())
    await crawl("--refresh")
    await crawl("--refresh")
    assert [hit.headers["If-None-Match"] for hit in web.hits if hit.path == "/a"] == [None, '"1"', '"2"']


@pytest.mark.parametrize("coding", ["gzip", "br"])
async def test_a_tag_to_which_apache_added_a_coding_is_matched(site, crawl, coding):
    def apache(hit):
        if '"5f"' in hit.headers.get("If-None-Match", ""):
            return Reply("", 304)
        return Reply(page(next(titles)), headers={"ETag": f'"5f-{coding}"'})

    titles, web = iter(["First", "Second"]), site({"/": apache})
    await crawl(web.url())
    assert (await crawl("--refresh")).titles == ["First"]


async def test_assets_asked_for_on_a_refresh_come_from_every_page(site, crawl):
    web = site({"/a": page("A", '<img src="/1.png"><a href="/2.png"><img src="/2.png"></a>')})
    web.routes |= {"/1.png": PICTURE, "/2.png": PICTURE}
    await crawl(web.url(), "--type", "T", "--parts", "title,assets")
    done = await crawl("--assets", "--refresh")
    assert [done.records[web.url(path)].body for path in ("/1.png", "/2.png")] == [PICTURE.body] * 2


async def test_a_site_that_is_given_up_says_what_failed(site, crawl, monkeypatch):
    def last_words(hit):
        web.shutdown()
        web.socket.close()
        return Reply(page("Home", links(*map(str, range(100)))), headers={"Connection": "close"})

    monkeypatch.setattr(Politeness, "backoff", lambda self, attempt, asked=None: 0.0)
    web = site({"/": last_words})
    done = await crawl(web.url())
    reasons = {record.skipped for record in done.records.values() if not record.has_content}
    assert any("in a row" in reason for reason in reasons)
    assert all("refused" in reason.lower() for reason in reasons)


def test_a_scope_that_widens_during_a_visit_holds_for_the_pages_in_hand(world):
    def widening():
        with closing(world.location.open()) as db:
            store_links.add_starts(db, [Start(f"{SITE}/", "domain")], world.now)
        return page("A", links("http://shop.site.test/"))

    world.web.routes |= {f"{SITE}/": page("Home", links("/a")), f"{SITE}/a": widening}
    assert "http://shop.site.test/" in world.crawl(f"{SITE}/")


def test_a_site_that_is_built_by_javascript_fails_a_crawl_and_a_check(site, state):
    web = site({"/": SHELL, "/app.js": Reply("", headers={"Content-Type": "text/javascript"})})
    for command in ("crawl", "--state", state), ("crawl", "--state", state), ("check",):
        assert "JavaScript" in eros(*command, web.url(), "--delay", 0, status=1).stderr


def test_a_shell_among_pages_is_mentioned(site, state):
    web = site({"/app": SHELL})
    web.routes["/app.js"] = Reply("", headers={"Content-Type": "text/javascript"})
    for command in ("crawl", "--state", state), ("check",):
        assert "JavaScript" in eros(*command, web.url(), "--delay", 0).stderr


def served(world, files):
    world.serve(SITE, write(world.folder / "www", files))
    world.web.routes[f"{SITE}/"] = files["index.html"]


def records(world):
    with world.reading() as reader:
        return {record.url.removeprefix(SITE): record for record in reader.everything()}


@pytest.mark.parametrize("bound", [(), ("--depth", 3)])
def test_max_size_holds_through_eros(world, bound):
    served(world, {"index.html": page("Home", links("big.html")), "big.html": page("Big", " " * 2**20)})
    assert world.crawl(f"{SITE}/", "--max-size", 1, *bound) == []
    assert records(world)["/big.html"].skipped == "too large: over 1 MiB"
    world.crawl("--refresh", *bound)
    assert records(world)["/big.html"].title == "Big"


def test_a_server_that_honours_other_options_is_left_for_http(world, monkeypatch, logged):
    def head(options, **fields):
        return ParcelHead(options=replace(options, words=3), **fields)

    served(world, {"index.html": page("Home")})
    monkeypatch.setattr("eros.server.publisher.ParcelHead", head)
    world.crawl(f"{SITE}/")
    assert records(world)["/"].via == "http"
    assert any("does not honour the summary options" in formatEvent(event) for event in logged)


def test_another_summarizer_is_accepted_and_noted_once(world, monkeypatch, logged):
    served(world, {"index.html": page("Home", links("a.html")), "a.html": page("A")})
    monkeypatch.setattr(
        "eros.server.publisher.ParcelHead", lambda summarizer, **fields: ParcelHead(summarizer=99, **fields)
    )
    world.crawl(f"{SITE}/")
    assert {record.via for record in records(world).values()} == {"eros"}
    assert sum("summarizer 99" in formatEvent(event) for event in logged) == 1
