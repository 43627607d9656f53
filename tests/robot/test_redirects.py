import pytest

from tests.support.web import Reply, links, moved, page, text


async def test_robots_txt_is_asked_at_every_hop(site, crawl):
    other = site({"/robots.txt": text("User-agent: eros\nDisallow: /staff")}, "127.0.0.2")
    web = site({"/go": moved("/hop", 302)})
    web.routes["/hop"] = moved(other.url("/staff"))
    done = await crawl(web.url(), "--scope", "web")
    assert other.paths == ["/robots.txt"]
    assert done.records[other.url("/staff")].skipped == "disallowed by robots.txt"


async def test_an_endless_chain_ends(site, crawl):
    web = site({"/": page("Home", links("/1")), "*": lambda hit: moved(f"/{int(hit.path[1:]) + 1}")})
    done = await crawl(web.url())
    assert done.records[web.url("/22")].skipped == "more than 20 redirects in a row"
    assert "/22" not in web.paths


@pytest.mark.parametrize("headers", [{}, {"Set-Cookie": "a=1"}])
async def test_a_loop_ends_with_or_without_cookies(site, crawl, headers):
    web = site({"/ping": Reply("", 302, {"Location": "/pong"} | headers), "/pong": moved("/ping", 302)})
    done = await crawl(web.url())
    assert done.records[web.url("/ping")].location == web.url("/pong")
    assert len(web.hits) < 50


async def test_a_detour_for_a_cookie_loses_no_page(site, crawl):
    wanted = []

    def gated(hit):
        if "seen=1" in hit.headers.get("Cookie", ""):
            return page(hit.path)
        wanted.append(hit.path)
        return moved("/consent", 302)

    web = site({f"/m/{name}": gated for name in "abc"})
    web.routes["/consent"] = lambda hit: Reply(
        "", 302, {"Location": wanted[-1], "Set-Cookie": "seen=1; Path=/"}
    )
    assert (await crawl(web.url())).titles == ["/m/a", "/m/b", "/m/c", "Home"]


async def test_a_redirect_to_another_spelling_is_followed(site, crawl):
    web = site({"/a": moved("/a?PHPSESSID=1", 302)})
    web.routes["/a?PHPSESSID=1"] = page("A")
    assert (await crawl(web.url())).pages[web.url("/a")].title == "A"


async def test_secrets_stay_with_the_typed_origin(site, crawl):
    other = site({}, "127.0.0.2")
    web = site({"/away": moved(other.url())})
    typed = web.url().replace("//", "//ann:hunter2@")
    done = await crawl(
        typed, "--scope", "web", "--header", "X-Token: sesame", "--contact", "http://127.0.0.1/bot"
    )
    assert all(hit.headers["Authorization"] and hit.headers["X-Token"] == "sesame" for hit in web.hits)
    assert other.hits
    assert not any(hit.headers["Authorization"] or hit.headers["X-Token"] for hit in other.hits)
    assert all("+http://127.0.0.1/bot" in hit.headers["User-Agent"] for hit in other.hits)
    assert "hunter2" not in repr(done.records)


def behind(gate):
    """A route that sends whoever has no cookie to a gate."""
    return lambda hit: page(hit.path) if hit.headers["Cookie"] else moved(gate.format(hit.path), 302)


def admit(to):
    return Reply("", 302, {"Location": to, "Set-Cookie": "seen=1; Path=/"})


async def test_a_gate_outside_the_scope_is_passed_if_it_knows_the_way_back(site, crawl):
    web = site({"/docs/": page("Docs", links("a", "b")), "/consent?to=/docs/a": admit("/docs/a")})
    web.routes |= {"/docs/a": behind("/consent?to={}"), "/docs/b": moved("/blog", 302)}
    assert (await crawl(web.url("/docs/"))).titles == ["/docs/a", "Docs"]
    assert "/blog" not in web.paths


async def test_a_refresh_passes_a_gate_that_leads_to_the_front_page(site, crawl):
    web = site({"/a": page("/a")})
    await crawl(web.url())
    web.routes |= {"/a": behind("/consent"), "/consent": admit("/")}
    assert (await crawl("--refresh")).tally == {"unchanged": 2}


async def test_a_page_that_has_moved_for_now_gives_way_to_its_target(site, crawl):
    web = site({"/a": page("A")})
    await crawl(web.url())
    web.routes |= {"/a": moved("/b", 302), "/b": page("B")}
    assert (await crawl("--refresh")).titles == ["B", "Home"]


async def test_a_detour_may_go_by_meta_refresh(site, crawl):
    stub = '<meta http-equiv=refresh content="0; url={}">'.format
    web = site({"/a": lambda hit: page("A") if hit.headers["Cookie"] else stub("/set")})
    web.routes["/set"] = Reply(stub("/a"), headers={"Set-Cookie": "seen=1"})
    assert (await crawl(web.url())).titles == ["A", "Home"]
