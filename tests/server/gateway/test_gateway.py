"""The gateway, asked directly."""

import gzip
import re
from threading import Event

import pytest
from twisted.internet.defer import gatherResults
from twisted.internet.threads import deferToThread

from eros.core.errors import ErosError
from eros.runtime.tasks import sleep
from eros.server.gateway import copies, port, responder, sitemap
from eros.server.gateway.messages import BUSY, GatewayRequest
from tests.support.publisher import write
from tests.support.web import Reply, links, moved, page, text

TO_SITE = 421
SMALL = {"/": page("Home", links("/a", "/b")), "/a": page("A", "<h1>Alpha</h1>"), "/b": page("B")}
MONDAY = "Mon, 02 Nov 2026 10:00:00 GMT"


def linked(routes):
    return {"/": page("Home", links(*routes))} | routes


def with_headers(body=SMALL["/a"], **headers):
    return linked({"/a": Reply(body, headers={name.replace("_", "-"): v for name, v in headers.items()})})


async def statuses(served, *targets, **headers):
    return [(await served.get(target, **headers)).status for target in targets]


async def test_a_cold_catalog_is_filled_as_it_is_asked_and_each_page_is_read_once(gateway):
    served = gateway(SMALL).start()
    for target in ["/", "/b", "/a"] * 2:
        assert (await served.get(target)).body.decode() == SMALL[target]
    await served.walked()
    assert sorted(served.site.paths) == ["/", "/a", "/b", "/robots.txt", "/sitemap.xml"]


async def test_a_page_that_is_asked_for_goes_to_the_head_of_the_pass(gateway):
    release = Event()
    pages = {f"/{letter}": page(letter) for letter in "bcdz"}
    served = gateway(linked({"/a": lambda hit: release.wait(30) and page("A")} | pages)).start()
    await served.get("/")
    await served.until(lambda: "/a" in served.site.paths)
    asking = served.get("/z")
    await served.until(lambda: served.publisher.walk._stepped._waiting)
    release.set()
    assert (await asking).status == 200
    await served.walked()
    assert served.site.paths[-5:] == ["/a", "/z", "/b", "/c", "/d"]


async def test_the_origins_headers_are_repeated_but_not_those_of_one_exchange(gateway):
    body = SMALL["/a"].encode()
    routes = with_headers(
        gzip.compress(body),
        Content_Encoding="gzip",
        Content_Security_Policy="default-src 'self'",
        Link=["</a.css>; rel=preload", "</b.css>; rel=preload"],
        Set_Cookie="session=secret",
        Connection="X-Hop",
        X_Hop="1",
        Accept_Ranges="bytes",
    )
    served = await gateway(routes).start().walked()
    reply = await served.get("/a", Accept_Encoding="gzip")
    assert (reply.body, reply.headers["Content-Length"]) == (body, str(len(body)))
    assert reply.headers["Content-Type"] == "text/html; charset=utf-8"
    assert reply.headers["Content-Security-Policy"] == "default-src 'self'"
    assert len(reply.headers.get_all("Link")) == 2
    assert not {"Content-Encoding", "Set-Cookie", "X-Hop", "Accept-Ranges"} & set(reply.headers)


async def test_a_header_that_changes_alone_is_kept_up_to_date(gateway):
    served = await gateway(with_headers(X_Frame_Options="SAMEORIGIN")).start().walked()
    served.site.routes |= with_headers(X_Frame_Options="DENY")
    served.age()
    assert (await served.get("/a")).headers["X-Frame-Options"] == "DENY"


async def test_a_line_break_in_an_origins_header_makes_no_new_header(gateway):
    raw = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nX-A: b\r\n Set-Cookie: c=d\r\n\r\n<title>A</title>"
    served = await gateway(linked({"/a": raw})).start().walked()
    reply = await served.get("/a")
    assert (reply.status, reply.headers["Set-Cookie"]) == (200, None)


async def test_head_has_the_headers_of_get_and_no_body(gateway):
    served = await gateway(SMALL).start().walked()
    with served.connect(b"HEAD /a HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n") as connection:
        head, _, body = (await deferToThread(connection.makefile("rb").read)).partition(b"\r\n\r\n")
    assert (f"Content-Length: {len(SMALL['/a'])}".encode() in head, body) == (True, b"")


@pytest.mark.parametrize("tag", [None, 'W/"weak"', "unquoted", '"strong"'])
async def test_every_page_has_a_tag_that_holds_until_it_changes(gateway, tag):
    served = await gateway(with_headers(ETag=tag)).start().walked()
    first = (await served.get("/a")).headers
    assert (first["ETag"] == tag) == (tag == '"strong"')
    unchanged = await served.get("/a", If_None_Match=f'"other", W/{first["ETag"]}')
    assert (unchanged.status, unchanged.headers["ETag"], unchanged.body) == (304, first["ETag"], b"")
    assert await statuses(served, "/a", If_None_Match=f'{first["ETag"][:-1]}-gzip", {first["ETag"]}') == [304]
    assert await statuses(served, "/a", If_None_Match='"x", "y"') == [200]

    served.site.routes |= with_headers(page("New"), ETag=tag and tag.replace("strong", "stronger"))
    served.age()
    assert await statuses(served, "/a", If_None_Match=first["ETag"]) == [200]


async def test_the_origins_last_modified_is_kept(gateway):
    served = await gateway(with_headers(Last_Modified=MONDAY)).start().walked()
    assert (await served.get("/a")).headers.get_all("Last-Modified") == [MONDAY]
    assert await statuses(served, "/a", If_Modified_Since=MONDAY) == [304]
    assert await statuses(served, "/a", If_Modified_Since=MONDAY, If_None_Match='"x"') == [200]
    assert await statuses(served, "/a", If_Modified_Since="soon") == [200]


async def test_no_last_modified_is_invented(gateway):
    served = await gateway(SMALL).start().walked()
    for accept in "text/html", "text/markdown":
        reply = await served.get("/a", Accept=accept, If_Modified_Since="Fri, 01 Jan 2100 00:00:00 GMT")
        assert (reply.status, reply.headers["Last-Modified"]) == (200, None)


async def test_a_stale_page_is_read_at_once_and_not_again_by_the_pass(gateway):
    served = await gateway(SMALL).start().walked()
    served.site.routes["/b"] = page("New")
    served.age()
    replies = await gatherResults([served.get("/b") for _ in range(5)])
    assert {reply.body.decode() for reply in replies} == {page("New")}
    await served.walked()
    assert served.site.paths.count("/b") == 2


async def test_while_busy_a_stale_page_is_served_and_read_when_the_machine_is_idle(gateway):
    served = await gateway(SMALL).start().walked()
    served.site.routes["/b"] = page("New")
    served.site.hits.clear()
    served.age()
    served.set_busy()
    assert (await served.get("/b")).body.decode() == SMALL["/b"]
    assert await statuses(served, "/robots.txt", "/sitemap.xml") == [200, 200]
    assert served.site.paths == []
    served.set_busy(False)
    await served.until(lambda: "/b" in served.site.paths)


async def test_only_a_page_that_is_found_and_unread_is_refused_while_busy(gateway):
    def turn_busy(hit):
        served.gate.is_open = False
        return page("Home", links("/a", "/photo.jpg", "/private"))

    served = gateway(SMALL | {"/": turn_busy, "/robots.txt": text("User-agent: *\nDisallow: /private")})
    served.set_busy()
    served.start()
    assert await statuses(served, "/", "/a", "/robots.txt") == [503, TO_SITE, TO_SITE]
    served.set_busy(False)
    await served.until(lambda: not served.gate.is_open)
    while not (await served.publisher.database.run(copies.look_up, served.site.url("/a"), 0)).upcoming:
        await sleep(served.reactor, 0.01)
    refusal = await served.get("/a")
    assert (refusal.status, refusal.headers["Retry-After"]) == (503, "60")
    assert await statuses(served, "/", "/robots.txt") == [200, 200]
    assert await statuses(served, "/b", "/photo.jpg", "/private") == [TO_SITE] * 3
    assert await statuses(served, "/a", Eros_Anybody="1") == [TO_SITE]


async def test_when_the_origin_is_slow_a_robot_gets_the_stale_copy_and_a_person_the_site(
    gateway, monkeypatch
):
    monkeypatch.setattr(responder, "_ROBOT_SECONDS", 0.05)
    monkeypatch.setattr(responder, "_PERSON_SECONDS", 0.05)
    served = await gateway(SMALL).start().walked()
    served.site.routes["/a"] = served.site.stall()
    served.age()
    assert await statuses(served, "/a") == [200]
    assert await statuses(served, "/a", Eros_Anybody="1") == [TO_SITE]


async def test_copies_are_served_while_the_origin_is_down(gateway):
    served = await gateway(SMALL).start().walked()
    served.site.stop()
    served.age()
    assert await statuses(served, "/a", "/robots.txt") == [200, 200]
    assert await statuses(served, "/b", Eros_Anybody="1") == [200]


async def test_no_visitor_can_aim_the_server_at_an_unlinked_page(gateway):
    served = await gateway(SMALL | {"/admin": page("Admin"), "*": page("Any")}).start().walked()
    served.publisher.walk.want_urls([served.site.url("/admin")], served.reactor.seconds())  # A trusted robot.
    await served.until(lambda: not served.publisher.walk.backlog)
    served.age()
    odd = [
        "/admin",
        "/a?x=1",
        "/a?",
        "/a?utm_source=x&y=1",
        "//a",
        "/./a",
        "/b/../a",
        "/A",
        "/a%00",
        "/a#b",
        "*",
    ]
    odd += [served.site.url("/admin"), "/a;jsessionid=1", "/" + "x" * 9000]
    served.site.hits.clear()
    assert await statuses(served, *odd) == [TO_SITE] * len(odd)
    await served.walked()
    assert set(served.site.paths) == {*SMALL, "/robots.txt", "/sitemap.xml"}


async def test_queries_and_other_escapes_of_a_linked_page_find_it(gateway):
    routes = linked({"/a%C3%B1o?id=1": page("One"), "/a%C3%B1o?id=2": page("Two")})
    served = await gateway(routes).start().walked()
    assert (await served.get("/%61%c3%b1o?id=2")).body.decode() == page("Two")


async def test_what_no_copy_can_answer_is_left_to_the_site(gateway):
    served = await gateway(SMALL).start().walked()
    for headers in (
        {"Host": "other.example"},
        {"X_Forwarded_Proto": "https"},
        {"Eros_Scheme": "https"},
        {"Authorization": "Basic eDp5"},
        {"Range": "bytes=0-9"},
        {"Eros_Walk": "1"},
        {"Eros_Anybody": "1", "Cookie": "a=b"},
    ):
        assert await statuses(served, "/a", **headers) == [TO_SITE], headers
    for method in "POST", "PUT", "DELETE", "OPTIONS":
        assert (await served.get("/a", method, b"x" * 200_000)).status == TO_SITE
    assert await statuses(served, "/a", Host="127.0.0.1", Cookie="a=b", X_Forwarded_Proto="http") == [200]


async def test_what_is_withheld_or_no_page_is_left_to_the_site(gateway):
    routes = {
        "/noindex": page("N", head='<meta name="robots" content="noindex">'),
        "/not-for-one": Reply(page("O"), headers={"X-Robots-Tag": "googlebot: noindex"}),
        "/disallowed": page("D"),
        "/excluded": page("E"),
        "/login": Reply("no", 401),
        "/missing": Reply("no", 404),
        "/picture": Reply(b"\x89PNG", headers={"Content-Type": "image/png"}),
        "/download": Reply(headers={"X-Accel-Redirect": "/files/1"}),
    }
    rules = text("User-agent: *\nDisallow: /disallowed\nUser-agent: GPTBot\nDisallow: /")
    served = await gateway(linked(routes) | {"/robots.txt": rules}).start(exclude=("excluded",)).walked()
    assert await statuses(served, *routes) == [TO_SITE] * len(routes)
    assert await statuses(served, "/", User_Agent="Mozilla/5.0 (compatible; GPTBot/1.2)") == [TO_SITE]
    assert await statuses(served, "/", User_Agent="Mozilla/5.0 (compatible; bingbot/2.0)") == [200]
    assert (await served.get("/robots.txt")).body.decode() == rules.body


async def test_a_page_that_is_withdrawn_is_no_longer_served(gateway):
    served = await gateway(SMALL).start().walked()
    served.site.routes["/a"] = Reply("members only", 403)
    served.age()
    assert await statuses(served, "/a") == [TO_SITE]


async def test_a_redirect_is_repeated(gateway):
    served = await gateway(SMALL | {"/a": moved("https://other.example/", 308)}).start().walked()
    reply = await served.get("/a", If_None_Match="*")
    assert (reply.status, reply.headers["Location"], reply.headers["Content-Length"]) == (
        308,
        "https://other.example/",
        "0",
    )


@pytest.mark.parametrize(
    ("vary", "headers", "status"),
    [
        ("Accept-Encoding, Cookie", {"Accept_Encoding": "br"}, 200),
        ("Cookie", {"Cookie": "a=b"}, TO_SITE),
        ("accept-language", {"Accept_Language": "de"}, TO_SITE),
        ("Accept", {"Accept": "text/html,*/*;q=0.8"}, 200),
        ("Accept", {"Accept": "application/json,*/*;q=0.8"}, TO_SITE),
        ("*", {}, TO_SITE),
    ],
)
async def test_a_page_that_varies_goes_only_to_visitors_like_the_walk(gateway, vary, headers, status):
    served = await gateway(with_headers(Vary=vary)).start().walked()
    assert await statuses(served, "/a", **headers) == [status]


async def test_a_crawler_that_has_logged_in_is_not_sent_to_log_in_as_the_walk_was(gateway):
    routes = {"/members": moved("/login", 302), "/old": moved("/", 301)}
    served = await gateway(linked(routes)).start().walked()
    assert await statuses(served, *routes) == [302, 301]
    assert await statuses(served, *routes, Cookie="session=1") == [TO_SITE, 301]


async def test_a_person_gets_a_form_and_its_cookie_from_the_site(gateway):
    form, cookie = page("Log in", '<form METHOD="POST"></form>'), {"Set-Cookie": "session=1"}
    routes = {"/login": Reply(form, headers=cookie), "/contact": form, "/a": Reply(page("A"), headers=cookie)}
    served = await gateway(linked(routes)).start().walked()
    assert await statuses(served, *routes, Eros_Anybody="1") == [TO_SITE, 200, 200]
    assert await statuses(served, "/login") == [200]


async def test_markdown_is_another_version_with_its_own_tag(gateway):
    served = await gateway(with_headers(Vary="Cookie", ETag='"1"')).start().walked()
    html, markdown = await served.get("/a"), await served.get("/a", Accept="text/markdown")
    assert markdown.body.startswith(b"# Alpha")
    assert markdown.headers.get_all("Content-Type") == ["text/markdown; charset=utf-8"]
    assert html.headers["Vary"] == markdown.headers["Vary"] == "Cookie, Accept"
    assert await statuses(served, "/a", Accept="text/markdown", If_None_Match=html.headers["ETag"]) == [200]
    again = await served.get("/a", Accept="text/markdown", If_None_Match=markdown.headers["ETag"])
    assert (again.status, again.headers["Vary"]) == (304, "Cookie, Accept")


async def test_markdown_is_not_made_while_the_machine_is_busy(gateway):
    served = await gateway(SMALL).start().walked()
    served.set_busy()
    assert (await served.get("/a", Accept="text/markdown")).body.decode() == SMALL["/a"]
    steps = served.publisher.walk.steps
    served.set_busy(False)
    await served.until(lambda: served.publisher.walk.steps > steps)
    served.set_busy()
    assert (await served.get("/a", Accept="text/markdown")).body.startswith(b"# Alpha")


@pytest.mark.parametrize(
    ("accept", "is_markdown"),
    [
        ("text/markdown", True),
        ("Text/Markdown; charset=utf-8, text/html", True),
        ("*/*, text/markdown", True),
        ("text/html;q=0.5, text/markdown;q=0.6", True),
        ("text/html, text/markdown", False),
        ("text/markdown;q=0.5, */*", False),
        ("text/markdown;q=0", False),
        ("text/*", False),
        (",;;q=,", False),
    ],
)
def test_accept_is_weighed(accept, is_markdown):
    assert GatewayRequest("GET", "/", {"accept": accept}).prefers_markdown(to="text/html") == is_markdown


async def listing(served, target="/sitemap.xml"):
    found = re.findall(r"<loc>(.*?)</loc><lastmod>(.*?)<", (await served.get(target)).body.decode())
    return {url.removeprefix(served.site.origin): lastmod for url, lastmod in found}


async def test_the_sitemap_lists_the_pages_that_may_be_indexed(gateway):
    routes = {
        "/a?x=1&y=2": page("A"),
        "/copy": page("A", head='<link rel="canonical" href="/">'),
        "/noindex": page("N", head='<meta name="robots" content="noindex">'),
        "/moved": moved("/"),
        "/missing": None,
    }
    assert set(await listing(gateway(linked(routes)).start())) == {"/", "/a?x=1&amp;y=2"}


async def test_lastmod_moves_only_with_the_content(gateway):
    served = gateway(SMALL).start()
    before = await listing(served)
    head = '<meta name="token" content="2"><script src="/app.js?v=2"></script>'
    served.site.routes |= {"/a": page("A", "<h1>Alpha</h1><footer>Today</footer>", head), "/b": page("New")}
    served.age()
    after = await listing(served)
    assert [target for target in before if after[target] != before[target]] == ["/b"]


@pytest.mark.parametrize(
    "own", [{"/sitemap.xml": text("http://127.0.0.1/")}, {"/robots.txt": text("Sitemap: /map.xml")}]
)
async def test_a_site_with_a_sitemap_keeps_it(gateway, own):
    assert await statuses(gateway(SMALL | own).start(), "/sitemap.xml") == [TO_SITE]


async def test_a_web_page_in_the_sitemaps_place_is_no_sitemap(gateway):
    served = gateway(SMALL | {"/sitemap.xml": page("Nothing here", links("/"))}).start()
    assert set(await listing(served)) == set(SMALL)


async def test_robots_txt_may_announce_the_gateways_sitemap(gateway):
    served = gateway(SMALL | {"/robots.txt": text("Sitemap: /sitemap.xml")}).start()
    assert set(await listing(served)) == set(SMALL)


async def test_a_root_without_robots_txt_leaves_that_to_the_web_server(gateway, tmp_path):
    root = write(tmp_path / "www", {"index.html": page("Home")})
    served = await gateway({}).start(root=root, origin=None).walked()
    assert await statuses(served, "/robots.txt", "/sitemap.xml") == [TO_SITE, 200]


async def test_visitors_who_hang_up_cannot_have_many_sitemaps_made_at_once(gateway, monkeypatch):
    served, release, making = await gateway(SMALL).start().walked(), Event(), []
    monkeypatch.setattr(sitemap, "make", lambda *given: making.append(given) or (release.wait(30) and BUSY))
    for part in 1, 2, 3:
        with served.connect(b"GET /sitemap.xml?part=%d HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" % part):
            await served.until(lambda: making)
            await served.get("/a")
        await served.until(lambda: not served.listener.channels)
    release.set()
    assert len(making) == 1
    await served.get("/sitemap.xml")


def add_pages(db, site, count, padding):
    db.execute(
        """WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < $2)
           INSERT INTO entries (key, url, listed, seen, read_at, changed_at, raw_changed_at, text_hash,
                                text_changed_at, size, links_size, text_size, inventory_size)
           SELECT $1 || i, $1 || i, 1, 1, 0, 0, 0, 'h', 0, 0, 0, 0, 0 FROM n""",
        f"{site}/{padding}",
        count,
    )


async def test_the_sitemap_is_split_past_50000_urls(gateway):
    served = await gateway(SMALL).start().walked()
    await served.publisher.database.run(add_pages, served.site.origin, 49_998, "")
    assert list(await listing(served)) == ["/sitemap.xml?part=1", "/sitemap.xml?part=2"]
    assert [len(await listing(served, f"/sitemap.xml?part={part}")) for part in (1, 2)] == [50_000, 1]
    assert await statuses(served, "/sitemap.xml?part=3") == [TO_SITE]


async def test_long_urls_split_the_sitemap_sooner(gateway, monkeypatch):
    monkeypatch.setattr(sitemap, "PART_URLS", 10)
    served = await gateway(SMALL).start().walked()
    await served.publisher.database.run(add_pages, served.site.origin, 7, "&" * 300)
    assert len(await listing(served)) == 2


async def test_a_slow_reader_holds_its_share_of_memory_only_until_it_goes(gateway, monkeypatch):
    large = page("Large", f"<!--{'x' * 12_000_000}-->")
    monkeypatch.setattr(port, "UNSENT_BYTES", 20_000_000)
    served = await gateway(SMALL | {"/a": large}).start().walked()
    with served.connect(b"GET /a HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"):
        await served.until(lambda: served.tally.gateway)
        assert await statuses(served, "/a", "/b") == [TO_SITE, 200]
    await served.until(lambda: not served.listener.channels)
    assert (await served.get("/a")).body.decode() == large


async def test_a_client_that_stalls_is_cut_off(gateway, monkeypatch):
    served = await gateway(SMALL | {"/a": page("Large", f"<!--{'x' * 12_000_000}-->")}).start().walked()
    monkeypatch.setattr(port, "REQUEST_SECONDS", 0.2)
    monkeypatch.setattr(port, "REPLY_SECONDS", 0.2)
    for data in b"GET /a HT", b"GET /a HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n":
        with served.connect(data):
            await served.until(lambda: served.listener.channels)
            await served.until(lambda: not served.listener.channels)


async def test_connections_past_the_limit_are_closed(gateway, monkeypatch):
    monkeypatch.setattr(port, "CONNECTIONS", 2)
    served = await gateway(SMALL).start().walked()
    with served.connect(), served.connect(), served.connect() as third:
        assert await deferToThread(third.recv, 1) == b""
    await served.until(lambda: not served.listener.channels)
    assert await statuses(served, "/a") == [200]


async def test_a_catalog_that_cannot_be_read_leaves_visitors_to_the_site(gateway, monkeypatch):
    def fail(*_):
        raise ErosError("disk I/O error")

    served = await gateway(SMALL).start().walked()
    monkeypatch.setattr(copies, "copy_for", fail)
    assert await statuses(served, "/a") == [TO_SITE]
