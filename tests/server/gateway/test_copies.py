"""How old a copy may be, what it says of itself, whom it may go to, and what a 304 does to it."""

import sqlite3
from contextlib import closing

import pytest

from eros import summary
from eros.core.responses import http_date
from eros.server.catalog import catalog
from tests.support.gateway import BROWSER, RESCAN, ROBOT
from tests.support.publisher import write
from tests.support.web import Reply, links, moved, page

TO_SITE = 421
MONDAY, TUESDAY = "Mon, 02 Nov 2026 10:00:00 GMT", "Tue, 03 Nov 2026 10:00:00 GMT"
SITE = {"/": page("Home", links("/a", "/old")), "/a": page("A"), "/old": moved("/a")}
COPIES = "/a", "/old", "/robots.txt", "/sitemap.xml"


def raw(status, *headers, body=""):
    """A reply with no header but these: the scripted site would add a Date of its own."""
    head = [f"HTTP/1.1 {status} -", *headers, f"Content-Length: {len(body)}", "Connection: close"]
    return "\r\n".join([*head, "", body]).encode()


def revalidating(first, later):
    whole = raw(200, "Content-Type: text/html", 'ETag: "1"', *first, body=page("A"))
    return SITE | {"/a": lambda hit: raw(304, *later) if hit.headers["If-None-Match"] else whole}


@pytest.mark.parametrize(("max_age", "limit"), [(1000, 1000), (1, RESCAN)])
async def test_no_copy_is_served_past_its_limit_however_busy_the_machine(gateway, max_age, limit):
    served = await gateway(SITE).start(max_age=max_age).walked()
    served.set_busy()
    served.reactor.ahead = limit - 60
    for target in COPIES:
        headers = (await served.get(target)).headers
        assert limit - 60 <= int(headers["Age"]) < limit, target
        assert headers["Cache-Status"] == "EROS; hit"
    served.reactor.ahead = limit + 1
    for headers in {}, {"Eros_Anybody": "1"}, {"If_None_Match": "*"}, {"Accept": "text/markdown"}:
        assert [(await served.get(target, **headers)).status for target in COPIES] == [TO_SITE] * 4


async def test_a_read_that_fails_makes_a_copy_no_younger(gateway):
    served = await gateway(SITE).start(max_age=3 * RESCAN).walked()
    served.site.routes["/a"] = Reply("broken", 500)
    served.age()
    assert int((await served.get("/a")).headers["Age"]) >= 2 * RESCAN
    await served.walked()
    served.age()
    assert (await served.get("/a")).status == TO_SITE


async def test_a_file_that_is_unchanged_is_a_young_copy_again(gateway, tmp_path, monkeypatch):
    monkeypatch.setattr("eros.server.walk.files._TICK_SECONDS", -1)
    root = write(tmp_path / "www", {"index.html": page("Home")})
    served = await gateway({}).start(root=root, origin=None, max_age=RESCAN).walked()
    served.age()
    reply = await served.get("/")
    assert (reply.status, reply.headers["Cache-Status"]) == (200, "EROS; fwd=miss")
    assert abs(http_date(reply.headers["Date"]).timestamp() - served.reactor.seconds()) < 60


async def test_a_copy_keeps_the_origins_date_and_adds_to_its_age_and_status(gateway):
    routes = revalidating([f"Date: {MONDAY}", "Age: 5000", "Cache-Status: CDN; hit"], [])
    served = await gateway(routes).start().walked()
    served.reactor.ahead = 100
    for asking, status in ({}, 200), ({"If_None_Match": '"1"'}, 304):
        reply = await served.get("/a", **asking)
        assert (reply.status, reply.headers.get_all("Date")) == (status, [MONDAY])
        assert [5100 <= int(age) < 5160 for age in reply.headers.get_all("Age")] == [True]
        assert reply.headers.get_all("Cache-Status") == ["CDN; hit", "EROS; hit"]


@pytest.mark.parametrize(
    ("control", "is_shared"),
    [
        ("private", False),
        ("max-age=0, No-Store", False),
        (["max-age=0", 'private="x-user"'], False),
        ("no-cache; no-store", False),
        ("no-cache", False),
        ("s-maxage=0, must-revalidate, max-age=60", False),
        ("public, max-age=0", False),
        ({"Expires": "0"}, False),
        ({"Expires": MONDAY, "Date": MONDAY}, False),
        ({"Expires": "0", "Cache-Control": "max-age=60"}, True),
        ("max-age=0, s-maxage=600, must-revalidate", True),
        ("public, max-age=60", True),
    ],
)
async def test_a_private_answer_goes_to_robots_alone(gateway, control, is_shared):
    headers = control if isinstance(control, dict) else {"Cache-Control": control}
    routes = {"/a": Reply(page("A"), headers=headers), "/old": Reply("", 301, headers | {"Location": "/a"})}
    served = await gateway(SITE | routes).start().walked()

    async def statuses(**headers):
        return [(await served.get(target, **headers)).status for target in routes]

    for robot in {"User_Agent": ROBOT}, {"User_Agent": ROBOT, "Eros_Anybody": "1"}:
        assert await statuses(**robot) == [200, 301]
    for person in {"User_Agent": BROWSER}, {"User_Agent": "curl/8", "Eros_Anybody": "1"}:
        assert await statuses(**person) == ([200, 301] if is_shared else [TO_SITE] * 2)


async def test_the_headers_of_a_304_replace_the_copys_without_a_parse(gateway, monkeypatch):
    digest, parsed = summary.digesting, []
    first = [f"Date: {MONDAY}", "Age: 900", "Cache-Control: public", "X-Kept: yes", "X-Robots-Tag: noarchive"]
    later = [f"Date: {TUESDAY}", 'ETag: "2"', "Cache-Control: private", "Content-Type: text/plain"]
    served = await gateway(revalidating(first, [*later, "X-Robots-Tag: noarchive"])).start().walked()
    monkeypatch.setattr(summary, "digesting", lambda *given: parsed.append(given[0].url) or digest(*given))
    served.age()
    reply = await served.get("/a")
    assert (reply.body.decode(), int(reply.headers["Age"]) < 60) == (page("A"), True)
    names = "Date", "ETag", "Cache-Control", "Content-Type", "X-Kept"
    assert [reply.headers.get_all(name) for name in names] == [
        [TUESDAY], ['"2"'], ["private"], ["text/html"], ["yes"],
    ]  # fmt: skip
    assert (await served.get("/a", Eros_Anybody="1")).status == TO_SITE
    await served.walked()
    served.age()
    await served.get("/a")
    tags = [hit.headers["If-None-Match"] for hit in served.site.hits if hit.path == "/a"]
    assert tags == [None, '"1"', '"2"']
    assert {url.removeprefix(served.site.origin) for url in parsed} == {"/old"}


async def test_noindex_in_a_304_withdraws_the_copy_and_its_line_in_the_sitemap(gateway):
    served = await gateway(revalidating([], ["X-Robots-Tag: noindex"])).start().walked()
    assert b"/a<" in (await served.get("/sitemap.xml")).body
    served.age()
    assert (await served.get("/a")).status == TO_SITE
    assert b"/a<" not in (await served.get("/sitemap.xml")).body


def test_a_catalog_of_version_1_keeps_its_pages_and_their_ages(tmp_path):
    with closing(sqlite3.connect(tmp_path / catalog.FILE)) as old:
        old.executescript((catalog.SCHEMA.folder / "1.sql").read_text())
        old.executescript(f"""
            PRAGMA application_id = {catalog.SCHEMA.application_id}; PRAGMA user_version = 1;
            INSERT INTO entries (key, url, listed, seen, read_at, status, changed_at, raw_changed_at,
                                 text_changed_at, size, links_size, text_size, inventory_size)
            VALUES ('key', 'url', 1, 1, 1234, 200, 0, 0, 0, 0, 0, 0, 0)""")
    with closing(catalog.open_catalog(tmp_path)) as db:
        entry = catalog.find(db, ["key"])["key"]
    assert (entry.status, entry.read_at, entry.confirmed_at) == (200, 1234, 1234)
