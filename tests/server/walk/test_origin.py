"""--origin, against a real web server on loopback."""

from itertools import pairwise
from time import sleep as block

import pytest
import pytest_twisted
from msgspec.structs import replace

from eros.core.options import SummaryOptions
from eros.protocol.parcel import unpack
from eros.protocol.requests import Request
from eros.runtime.tasks import sleep
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.publisher import NotYet, Publisher
from eros.server.walk import outages
from tests.support.applications import NAMES, wiki
from tests.support.inline import InlineWorkers
from tests.support.publisher import said
from tests.support.web import Reply, Site, in_turn, links, moved, page, text

SITE = "https://example.org"
SMALL = {"/": page("Home", links("/a", "/b")), "/a": page("A", links("/c")), "/b": page("B"), "/c": page("C")}
WHOLE = {"/": "Home", "/a": "A", "/b": "B", "/c": "C"}


class Served:
    def __init__(self, reactor, state, routes, options):
        self.site = options.pop("site", None) or Site(dict(routes))
        self.reactor, self.cursor, self.failures = reactor, None, []
        self.gate = Gate(0)
        options = PublisherOptions(
            SITE, origin=self.site.origin, **{"rescan": 0, "delay_factor": 0} | options
        )
        self.publisher = Publisher(
            reactor, options, state, InlineWorkers(), self.gate, fatal=self.failures.append
        )
        self.publisher.startService()

    async def ask(self, request, trusted=False):
        """The parcel; None as soon as the origin is found to be down."""
        asked_at = self.reactor.seconds()
        while isinstance(
            answer := await self.publisher.answer(request, trusted=trusted, asked_at=asked_at), NotYet
        ):
            assert not self.failures
            assert self.reactor.seconds() < asked_at + 30
            if self.publisher.trouble and not self.was_down:
                return None
            await sleep(self.reactor, 0.01)
        return unpack(answer.data, SITE)

    async def changes(self, **options):
        request, records = Request(SITE, options=SummaryOptions(**options), prefix=SITE + "/"), ()
        self.was_down = bool(self.publisher.trouble)
        while parcel := await self.ask(replace(request, cursor=self.cursor)):
            self.cursor, records = parcel.head.cursor, records + parcel.records
            if parcel.head.end != "more":
                return records
        return None

    async def named(self, path, trusted=True):
        [record] = (await self.ask(Request(SITE, urls=(SITE + path,)), trusted)).records
        return record


@pytest_twisted.async_yield_fixture()
async def serve(reactor, tmp_path):
    started = []

    def serve(routes, **options):
        started.append(Served(reactor, tmp_path, routes, options))
        return started[-1]

    yield serve
    for each in started:
        await each.publisher.stopService()
        each.site.stop()


async def test_ten_robots_cost_the_origin_one_fetch_a_page(serve):
    served = serve(SMALL, rescan=300)
    assert (await served.named("/b")).title == "B"
    for _ in range(10):
        served.cursor = None
        assert said(await served.changes()) == WHOLE
    assert sorted(path for path in served.site.paths if path in SMALL) == sorted(SMALL)


async def test_the_origin_is_asked_as_the_site_by_a_visitor_without_cookies(serve):
    served = serve(
        SMALL | {"/": Reply(SMALL["/"], headers={"Set-Cookie": "a=b", "Cache-Control": "no-store"})}
    )
    home, *_ = await served.changes(type="T")
    assert home.body == SMALL["/"].encode()
    assert "set-cookie" not in dict(home.headers)
    names = "Host", "Eros-Walk", "X-Forwarded-Proto", "Cookie"
    assert {tuple(map(hit.headers.get, names)) for hit in served.site.hits} == {
        ("example.org", "1", "https", None)
    }


async def test_a_page_is_asked_for_only_if_changed_and_its_links_still_count(serve):
    statuses = []

    def validated(hit):
        statuses.append(304 if hit.headers["If-None-Match"] == '"1"' else 200)
        return Reply(SMALL["/a"], statuses[-1], {"ETag": '"1"'})

    served = serve(SMALL | {"/a": validated})
    await served.changes()
    served.site.routes["/c"] = page("C2")
    assert said(await served.changes()) == {"/c": "C2"}
    assert statuses == [200, 304]


@pytest.mark.parametrize("kind", ["text/html", "image/png"])
async def test_noindex_in_a_304_reaches_the_feed(serve, kind):
    headers = {"ETag": '"1"', "Content-Type": kind}
    served = serve(
        SMALL | {"/a": lambda hit: Reply(SMALL["/a"], 304 if hit.headers["If-None-Match"] else 200, headers)}
    )
    await served.changes()
    headers["X-Robots-Tag"] = "noindex"
    [record] = await served.changes()
    assert (record.url, record.robots, record.has_content) == ("https://example.org/a", ("noindex",), False)
    assert not await served.changes()


async def test_a_304_that_drops_one_of_two_directives_reaches_the_feed(serve):
    headers = {"ETag": '"1"', "X-Robots-Tag": ["noindex", "noarchive"]}
    served = serve(
        SMALL | {"/b": lambda hit: Reply(SMALL["/b"], 304 if hit.headers["If-None-Match"] else 200, headers)}
    )
    await served.changes()
    headers["X-Robots-Tag"] = "noarchive"
    assert said(await served.changes()) == {"/b": "B"}


async def test_a_stranger_cannot_aim_the_server_at_a_page(serve):
    served = serve(SMALL | {"/admin": page("Admin")})
    assert (await served.named("/admin", trusted=False)).verdict == "http"
    assert "/admin" not in served.site.paths


async def test_what_is_disallowed_or_excluded_is_never_fetched(serve):
    served = serve(SMALL | {"/robots.txt": text("User-agent: *\nDisallow: /a")}, exclude=("b",))
    assert said(await served.changes()) == {"/": "Home", "/a": "http", "/b": "http"}
    assert (await served.named("//a")).verdict == "http"
    assert set(served.site.paths) == {"/robots.txt", "/sitemap.xml", "/"}


@pytest.mark.parametrize("refusal", [Reply("Secret", 401), Reply("Secret", 403), moved("/login", 302)])
async def test_a_page_that_goes_behind_a_login_loses_its_content(serve, refusal):
    served = serve(SMALL)
    await served.changes(type="T")
    served.site.routes |= {"/b": refusal, "/login": page("Log in", "<form><input type=password></form>")}
    [record] = [each for each in await served.changes(type="T") if each.url == SITE + "/b"]
    assert (record.status, record.has_content, bool(record.body)) == (refusal.status, False, False)


async def test_redirects_are_reported_unless_only_a_robot_of_its_own_can_follow_them(serve):
    served = serve({"/": page("Home", links("/inner", "/away", "/self", "/cookie")), "/b": page("B")})
    served.site.routes |= {
        "/inner": moved(f"http://example.org:{served.site.port}/inner/"),
        "/away": moved("https://elsewhere.example/"),
        "/self": moved("/self"),
        "/cookie": Reply(status=302, headers={"Location": "/b", "Set-Cookie": "a=b"}),
    }
    records = await served.changes()
    assert said(records) == {
        "/": "Home",
        "/away": 301,
        "/inner": 301,
        "/inner/": 404,
        "/self": "http",
        "/cookie": "http",
        "/b": "B",
    }
    assert {each.location for each in records} == {None, "https://elsewhere.example/", f"{SITE}/inner/"}


CHALLENGE = Reply("<title>Just a moment...</title>", 403, {"cf-mitigated": "challenge"})


@pytest.mark.parametrize(
    "failure", [Reply("Oops", 500), b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", CHALLENGE]
)
async def test_a_failed_read_keeps_the_page_and_its_links(serve, failure):
    served = serve(SMALL)
    await served.changes()
    served.site.routes["/a"] = failure
    assert await served.changes() == ()


async def test_a_page_that_fails_once_is_tried_again_and_one_never_read_is_left_to_http(serve):
    served = serve(SMALL | {"/a": in_turn(Reply(status=502), SMALL["/a"]), "/b": Reply(status=500)})
    assert said(await served.changes()) == WHOLE | {"/b": "http"}


@pytest.mark.parametrize(
    "outage",
    [
        {"*": Reply(status=502)},
        {},
        {"/robots.txt": Reply(status=500)},
        {"*": "<title>Down for maintenance</title>"},
        {"*": moved("/sorry", 302), "/sorry": Reply(status=503), "/robots.txt": Reply(status=404)},
    ],
)
async def test_an_origin_that_is_down_deletes_nothing(serve, outage):
    served = serve(SMALL)
    await served.changes()
    served.site.routes = outage
    assert await served.changes() is None
    served.site.routes = SMALL | {"/b": page("B2")}
    assert said(await served.changes()) == {"/b": "B2"}


@pytest.mark.parametrize("front", [Reply(status=404), moved("/a", 301)])
async def test_a_site_without_a_front_page_tells_an_outage_from_a_deletion(serve, front):
    served = serve(SMALL | {"/": front}, start=("/a", "/b"))
    await served.changes()
    served.site.routes = {"/": front}
    assert await served.changes() is None
    served.site.routes = SMALL | {"/": front, "/b": Reply(status=404)}
    assert said(await served.changes()) == {"/b": 404}


async def test_a_front_page_that_alone_stays_away_is_gone(serve, monkeypatch):
    monkeypatch.setattr(outages, "_GRACE_SECONDS", 0)
    served = serve(SMALL, start=("/a", "/b"))
    await served.changes()
    del served.site.routes["/"]
    assert said(await served.changes()) == {"/": 404}


async def test_a_site_that_moves_to_another_folder_is_not_down(serve):
    served = serve(SMALL | {"/": moved("/a", 302)})
    await served.changes()
    served.site.routes = {"/": moved("/new", 302), "/new": page("New")}
    assert said(await served.changes()) == {"/": 302, "/new": "New", "/a": 404, "/c": 404}


@pytest.mark.parametrize(("factor", "idle"), [(2, 1), (0.25, 0.5)])
async def test_the_walk_pauses_for_a_multiple_of_the_response_time(serve, factor, idle):
    served = serve({"*": lambda hit: block(0.02) or SMALL.get(hit.path)}, delay_factor=factor)
    served.gate.observe(idle)
    await served.changes()
    assert min(after.time - before.time for before, after in pairwise(served.site.hits[1:])) >= 0.06


async def test_retry_after_is_honoured(serve):
    served = serve(SMALL | {"/b": in_turn(Reply(status=429, headers={"Retry-After": "0.2"}), SMALL["/b"])})
    assert said(await served.changes()) == WHOLE
    first, second = (hit.time for hit in served.site.hits if hit.path == "/b")
    assert second - first >= 0.2


async def test_retry_after_is_capped_and_crawl_delay_is_for_others(serve, monkeypatch):
    monkeypatch.setattr("eros.policy.politeness.LONGEST_MULTIPLE", 0.1)
    robots = text("User-agent: *\nCrawl-delay: 60")
    served = serve(SMALL | {"/b": Reply(status=503, headers={"Retry-After": "3600"}), "/robots.txt": robots})
    assert said(await served.changes()) == WHOLE | {"/b": "http"}


async def test_a_soft_404_is_not_vouched_for(serve):
    served = serve({"/": SMALL["/"], "/b": SMALL["/b"], "*": "<title>Oops</title>That page was not found."})
    assert said(await served.changes()) == {"/": "Home", "/a": "http", "/b": "B"}


def calendar(hit):
    year = int(hit.path.rpartition("=")[2])
    return f"<title>Events in {year}</title><p>No events.</p>" + links(
        *(f"?year={year + n}" for n in range(1, 9))
    )


async def test_a_trap_is_bounded_and_the_same_at_each_pass(serve):
    served = serve({"/": page("Home", links("/events?year=2000")), "/sitemap.xml": None, "*": calendar})
    feed = said(await served.changes())
    assert 10 < len(feed) < 600
    assert "avoid" in feed.values()
    assert await served.changes() == ()


async def test_a_maze_is_remembered_after_a_restart_and_read_once_its_pages_are_real(
    reactor, tmp_path, serve
):
    routes, _ = wiki(views=["/w/{}?x=storia"])
    first = Served(reactor, tmp_path, routes, {})
    avoided = [path for path, word in said(await first.changes()).items() if word == "avoid"]
    await first.publisher.stopService()
    assert len(avoided) > len(NAMES) / 2

    served = serve(routes, site=first.site)
    assert served.publisher.is_in_maze(SITE + "/w/unheard-of?x=storia")
    assert not served.publisher.is_in_maze(SITE + "/w/unheard-of")
    assert (await served.named("/w/unheard-of?x=storia", trusted=False)).verdict == "avoid"
    assert set(avoided).isdisjoint(served.site.paths)

    served.site.routes |= {f"/w/{name}?x=storia": page(f"Story of {name}") for name in NAMES}
    feed = said(await served.changes())
    assert all(feed[path].startswith("Story") for path in avoided)
