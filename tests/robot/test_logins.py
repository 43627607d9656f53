"""Crawling with credentials: a login that expires, and links that would end it."""

import pytest

from eros.policy import logins
from tests.support.robot import eros, parsing_in_process
from tests.support.web import Reply, links, moved, page, text

__all__ = ["parsing_in_process"]

MEMBER = "--header", "Cookie: sid=1"
FORM = '<title>Acme</title><form method=post><input name=user><input type="password" name=word></form>'
WALLS = {
    "a form": moved("/enter", 302),
    "a form that robots.txt closes": moved("/login?next=/a", 302),
    "a permanent redirect": moved("/users/sign_in", 301),
    "another site's form": moved("http://127.0.0.2:9/start?return=%2Fa", 303),
    "a meta refresh": '<meta http-equiv="refresh" content="0; url=/wp-login.php">',
    "a form in its place": FORM,
    "a notice in its place": "<title>Acme</title><p>You must be logged in to read this.",
    "401": Reply("", 401),
    "403": Reply("", 403),
}


@pytest.mark.parametrize("wall", WALLS)
async def test_an_expired_login_keeps_the_page_and_the_next_run_reads_it(site, crawl, wall):
    web = site({"/a": page("A"), "/robots.txt": text("User-agent: *\nDisallow: /login")})
    before = await crawl(web.url(), *MEMBER)
    web.routes |= {"/a": WALLS[wall], "/enter": FORM}
    after = await crawl("--refresh", *MEMBER)
    assert after.pages == before.pages
    assert after.tally == {"unchanged": 1, "failed": 1, "locked out": 1}
    web.routes["/a"] = page("Edited")
    assert (await crawl(*MEMBER)).titles == ["Edited", "Home"]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [(moved("/"), "gone"), (moved("/", 302), "gone"), (Reply("", 404), "gone"), (page("B"), "changed")],
)
async def test_a_member_still_sees_pages_move_change_and_go(site, crawl, answer, outcome):
    web = site({"/a": page("A")})
    await crawl(web.url(), *MEMBER)
    web.routes["/a"] = answer
    assert (await crawl("--refresh", *MEMBER)).tally == {"unchanged": 1, outcome: 1}


async def test_a_refresh_that_forgets_the_credentials_keeps_the_pages_too(site, crawl):
    web = site({"/a": page("A")})
    before = await crawl(web.url(), *MEMBER)
    web.routes["/a"] = moved("/login", 302)
    after = await crawl("--refresh")
    assert (after.pages, after.tally["locked out"]) == (before.pages, 1)


async def test_a_page_that_was_public_and_goes_behind_a_login_is_gone(site, crawl):
    web = site({"/a": page("A"), "/login": FORM})
    await crawl(web.url())
    web.routes["/a"] = moved("/login", 302)
    assert (await crawl("--refresh")).tally["gone"] == 1


def test_an_expired_login_fails_the_command_and_deletes_nothing_from_an_export(site, state, tmp_path):
    web = site({"/a": page("A")})
    crawl, export = ("crawl", "--delay", 0, *MEMBER), ("export", "--since", tmp_path / "cursor")
    eros(*crawl, web.url(), "--state", state)
    eros(*export, "--state", state)
    web.routes["/a"] = moved("/login", 302)
    assert "1 page kept as before" in eros(*crawl, "--refresh", "--state", state, status=1).stderr
    assert eros(*export, "--state", state).json == []


async def test_only_a_crawl_with_credentials_stays_away_from_signing_out(site, crawl, reactor):
    exits = "/logout", "/index.php?title=Special:UserLogout", "/bye", "/via"
    home = page("Home", links(*exits[:2], "/via", "/how-to-log-out") + '<a href="/bye">Log out (ann)</a>')
    web = site({"/": home, "/via": moved("/users/sign_out", 302), "/how-to-log-out": page("How")})
    done = await crawl(web.url(), *MEMBER)
    await crawl("--refresh", *MEMBER)
    assert {*web.paths} == {"/robots.txt", "/", "/via", "/how-to-log-out"}
    assert {done.records[web.url(path)].skipped for path in exits[:3]} == {logins.SIGN_OUT}
    assert done.pages[web.url()].anchors is None
    anonymous = site({"/logout": page("Logout")})
    assert "Logout" in (await crawl(anonymous.url())).titles
