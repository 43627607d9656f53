"""Errors, outages and pages that are not what they seem."""

import pytest

from eros.policy import traps
from eros.policy.politeness import ATTEMPTS, Politeness
from tests.support.web import Reply, in_turn, links, moved, page, prose, text

CHALLENGE = """<title>Just a moment...</title><p>Enable JavaScript and cookies to continue
    <script src="/cdn-cgi/challenge-platform/h/b/orchestrate/chl_page/v1"></script>"""
NOTICE = "<title>Acme</title><h1>Down for maintenance</h1><p>We will be back shortly."


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(Politeness, "backoff", lambda self, attempt, asked=None: 0.0)


@pytest.mark.parametrize(
    ("status", "requests"),
    [(401, 1), (403, 1), (404, 1), (410, 1), (501, 1), (429, ATTEMPTS), (500, ATTEMPTS)],
)
async def test_only_passing_errors_are_retried_and_none_is_content(site, crawl, status, requests):
    web = site({"/bad": Reply(page("Error"), status)})
    done = await crawl(web.url())
    assert web.paths.count("/bad") == requests
    assert done.records[web.url("/bad")].status == status
    assert (done.titles, done.tally) == (["Home"], {"new": 1, "failed": 1})


async def test_a_dropped_or_cut_off_reply_is_asked_for_again(site, crawl):
    cut = b"HTTP/1.1 200 OK\r\nContent-Length: 999\r\n\r\n<title>Half"
    web = site({"/a": in_turn(b"", b"", cut, page("Whole"))})
    assert (await crawl(web.url())).titles == ["Home", "Whole"]


async def test_nothing_is_fetched_while_robots_txt_fails_and_the_next_run_tries_again(site, crawl):
    web = site({"/robots.txt": text("", 503)})
    done = await crawl(web.url())
    assert web.paths == ["/robots.txt"] * ATTEMPTS
    assert done.records[web.url()].skipped == "robots.txt answered HTTP 503"
    del web.routes["/robots.txt"]
    assert (await crawl()).titles == ["Home"]


async def test_a_site_that_has_gone_down_is_left_for_the_next_run(site, crawl):
    web = site({f"/{number}": Reply("", 503) for number in range(200)})
    web.routes["/"] = in_turn(web.routes["/"], Reply("", 503))
    assert (await crawl(web.url())).tally["failed"] == 200
    assert len(web.hits) < 60
    web.routes |= {f"/{number}": page(number) for number in range(200)}
    assert (await crawl()).tally == {"new": 200}


async def test_many_broken_pages_do_not_cost_the_sound_ones(site, crawl):
    web = site({f"/{number}": Reply("", 503) for number in range(35)} | {"/a-long-name": page("Sound")})
    assert (await crawl(web.url())).titles == ["Home", "Sound"]


@pytest.mark.parametrize(
    "trouble",
    [
        *(Reply("", status) for status in (200, 204, 304, 401, 403, 406, 500)),
        *(Reply(CHALLENGE, status) for status in (200, 401, 503)),
        *(moved(target, 302) for target in ("/closed", "/notice", "/challenge")),
        b"",
        NOTICE,
    ],
)
async def test_an_outage_or_a_challenge_never_replaces_a_good_record(site, crawl, trouble):
    web = site({"/a": in_turn(page("A"), trouble)})
    web.routes |= {"/closed": Reply("", 503), "/notice": NOTICE, "/challenge": CHALLENGE}
    before = await crawl(web.url())
    after = await crawl("--refresh")
    assert after.pages == before.pages
    assert after.tally == {"unchanged": 1, "failed": 1}


async def test_a_refresh_asks_conditionally_for_every_known_page_linked_or_not(site, crawl):
    def tagged(hit):
        return Reply(page("Same"), 304 if hit.headers["If-None-Match"] == '"1"' else 200, {"ETag": '"1"'})

    web = site({"/same": tagged, "/edited": page("First"), "/gone": page("Gone"), "/moved": page("Moved")})
    await crawl(web.url())
    web.routes |= {"/": page("Bare"), "/edited": page("Second", links("/new")), "/new": page("New")}
    web.routes |= {"/gone": Reply("", 410), "/moved": moved("/new")}
    done = await crawl("--refresh")
    assert done.titles == ["Bare", "New", "Same", "Second"]
    assert done.tally == {"unchanged": 1, "changed": 2, "new": 1, "gone": 2}
    assert done.records[web.url("/gone")].status == 410


async def test_what_a_proxy_kept_from_us_is_asked_for_in_the_next_run(site, crawl):
    web = site({"/robots.txt": Reply("", 407), "/a": Reply("", 407)})
    assert "the proxy asks for a login" in (await crawl(web.url())).records[web.url()].skipped
    assert web.paths == ["/robots.txt"]
    del web.routes["/robots.txt"]
    assert (await crawl()).titles == ["Home"]
    web.routes["/a"] = page("A")
    assert (await crawl()).titles == ["A", "Home"]


def denied(hit):
    body = (
        f"<Error><Code>AccessDenied</Code><Key>{hit.path[1:]}</Key><RequestId>{id(hit)}</RequestId></Error>"
    )
    return Reply(body, 403, {"Content-Type": "application/xml"})


@pytest.mark.parametrize(
    ("refused", "answer", "is_gone"),
    [
        (lambda path: path not in ("/d/", "/d/b"), denied, True),
        (lambda path: path.startswith("/d/") and path not in ("/d/", "/d/b"), denied, True),
        (lambda path: path != "/d/b", denied, True),
        (lambda path: True, denied, False),
        (lambda path: path.startswith("/d/old/"), denied, False),
        (
            lambda path: path not in ("/d/", "/d/b"),
            Reply("Held", 403, {"Content-Type": "application/xml"}),
            False,
        ),
    ],
    ids=["bucket", "bucket in a folder", "start page too", "ban", "closed folder", "another answer"],
)
async def test_a_403_means_gone_if_a_made_up_url_gets_the_same(site, crawl, refused, answer, is_gone):
    pages = {"/d/": page("D", links("old/a", "b")), "/d/old/a": page("A"), "/d/b": page("B")}
    web = site(pages)
    await crawl(web.url("/d/"))
    web.routes.clear()
    web.routes["/d/old/a"] = answer
    web.routes["*"] = lambda hit: denied(hit) if refused(hit.path) else pages.get(hit.path, Reply("", 404))
    titles = (await crawl("--refresh")).titles
    assert ("A" not in titles, "B" in titles) == (is_gone, True)


async def test_a_page_past_the_size_limit_fails_alone(site, crawl):
    web = site({"/big": page("Big", "x " * 2**20), "/a": page("A")})
    done = await crawl(web.url(), "--max-size", 1)
    assert done.titles == ["A", "Home"]
    assert "1 MiB" in done.records[web.url("/big")].skipped


async def test_the_size_limit_can_be_raised(site, crawl):
    web = site({"/big": page("Big", f"<!--{'x' * 33 * 2**20}-->")})
    assert (await crawl(web.url(), "--max-size", 34)).titles == ["Big", "Home"]


async def test_soft_404s_are_told_by_one_probe(site, crawl):
    def apology(hit):
        return f"<title>Page not found</title><p>Sorry, we could not find {hit.path}."

    web = site({"/": page("Home", links("/x", "/y", "/a")), "/a": page("A"), "*": apology})
    done = await crawl(web.url())
    assert done.titles == ["A", "Home"]
    assert done.records[web.url("/y")].skipped.startswith("soft 404")
    assert len(web.hits) == 6


async def test_an_endless_calendar_runs_dry(site, crawl):
    def month(hit):
        number = int(hit.path.partition("=")[2].replace("-", "")[:4]) * 12 + int(hit.path[-2:]) - 1
        near = (f"?month={each // 12}-{each % 12 + 1:02}" for each in (number - 1, number + 1))
        return f"<title>Events</title><p>Nothing is planned in {hit.path[-7:]}.{links(*near)}"

    web = site({"/": page("Home", links("/calendar?month=2026-01")), "*": month})
    done = await crawl(web.url())
    assert len(web.hits) < 1000
    assert sum("trap" in (record.skipped or "") for record in done.records.values()) == 2


async def test_twins_give_way_to_the_canonical_page_or_else_the_shortest_url(site, crawl):
    def canonical(target):
        return f'<link rel="canonical" href="{target}">'

    article = f"<p>{prose(1, 300)}"
    web = site(
        {
            "/a/": page("A"),
            "/a/index.html": page("A"),
            "/b": page("B", article + " Printed on Monday", canonical("/b/proper")),
            "/b/proper": page("B", article),
            "/ring1": page("Ring", prose(2), canonical("/ring2")),
            "/ring2": page("Ring", prose(3), canonical("/ring1")),
            "/misled": page("Misled", head=canonical("/")),
            "/b/other": f"<title>B</title>{canonical('/b/proper')}<p>{prose(4, 300)}",
            "/b/sorted": page("B", f"<p>{prose(5, 100)}" + article, canonical("/b/proper")),
        }
    )
    done = await crawl(web.url())
    twins = {url: record.duplicate_of for url, record in done.records.items() if record.duplicate_of}
    assert twins == {
        web.url("/a/index.html"): web.url("/a/"),
        web.url("/b"): web.url("/b/proper"),
        web.url("/b/sorted"): web.url("/b/proper"),
    }


@pytest.mark.parametrize(("path", "name"), [("/part?id={}", "<b>Bolt {}</b>"), ("/m{}", "<h1>Bolt {}</h1>")])
async def test_items_that_differ_in_a_few_words_are_kept_and_a_copy_of_one_is_not(site, crawl, path, name):
    routes = {path.format(size): page("Parts", name.format(size) + prose(1, 200)) for size in range(5)}
    web = site(routes | {"/printer-copy": routes[path.format(3)] + "Printed today"})
    assert set((await crawl(web.url())).pages) == {web.url(), *map(web.url, routes)}


async def test_soft_404s_of_one_folder_or_script_are_told_where_the_rest_of_the_site_is_honest(site, crawl):
    def apology(hit):
        is_shop = hit.path.startswith(("/shop/", "/item.php"))
        return "<title>Not found</title><p>That product does not exist." if is_shop else None

    real = {"/shop/kettle": page("Kettle", "Sorry, sold out."), "/item.php?id=1": page("One")}
    web = site({"/shop/old/pot": apology, "/item.php?id=7": apology, "*": apology} | real)
    assert (await crawl(web.url())).titles == ["Home", "Kettle", "One"]


async def test_a_page_that_was_a_notice_all_along_is_unchanged(site, crawl):
    await crawl(site({"/status": NOTICE}).url())
    assert (await crawl("--refresh")).tally == {"unchanged": 2}


async def test_a_rate_limit_worded_like_a_challenge_is_waited_out(site, crawl):
    web = site({"/a": in_turn(Reply(CHALLENGE, 429), page("A"))})
    assert (await crawl(web.url())).titles == ["A", "Home"]


@pytest.mark.parametrize("status", [401, 403])
async def test_a_start_that_was_refused_is_tried_by_the_next_run(site, crawl, status):
    web = site({"/": lambda hit: page("Home") if hit.headers["Authorization"] else Reply("", status)})
    assert not (await crawl(web.url())).pages
    assert (await crawl(web.url(), "--auth", "ann:hunter2")).titles == ["Home"]


@pytest.mark.parametrize(
    "room",
    [
        '<nav><a href="/{}">On</a></nav><div id=root></div><script src=app.js></script>',
        '<meta http-equiv=refresh content="30; url=/{}"><title>Slide</title>Wait for the next.',
    ],
    ids=["shells", "timed refreshes"],
)
async def test_a_trap_runs_dry_without_text_or_without_links(site, crawl, monkeypatch, room):
    monkeypatch.setattr(traps, "_ALLOWANCE", 5)
    web = site({"/": page("Home", links("/1000")), "*": lambda hit: room.format(int(hit.path[1:]) + 1000)})
    done = await crawl(web.url(), "--depth", 30)
    assert [record.url for record in done.records.values() if record.skipped == traps.BARREN] == [
        web.url("/7000")
    ]


async def test_a_page_that_fills_the_backlog_can_still_be_held_against_a_probe(site, crawl, monkeypatch):
    monkeypatch.setattr("eros.pages.pacer._BACKLOG_BYTES", 1)
    web = site({"/": page("Home", links("/x", "/y")), "*": "<title>Page not found</title><p>Sorry."})
    done = await crawl(web.url())
    assert [done.records[web.url(path)].skipped[:8] for path in ("/x", "/y")] == ["soft 404"] * 2


async def test_error_pages_that_fill_the_backlog_do_not_hold_up_the_last_look_at_a_site(
    site, crawl, monkeypatch
):
    monkeypatch.setattr("eros.pages.pacer._BACKLOG_BYTES", 1)
    monkeypatch.setattr("eros.pages.site._TROUBLES_BORNE", 1)
    web = site({"/broken": Reply(page("Error"), 502), "/a-longer-name": page("Sound")})
    assert (await crawl(web.url())).titles == ["Home", "Sound"]
