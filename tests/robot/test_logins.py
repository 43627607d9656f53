"""Crawling with credentials: a login that expires, and links that would end it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from eros.policy import logins
from eros.store.location import Location
from tests.formats import dumps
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
    "a permanent redirect to a form": moved("/enter?next=/a", 301),
    "a form that asks for an address first": moved("/auth?next=/a", 302),
    "a closed page that names the way back": moved("/my-account/?redirect_to=/a", 302),
    "a script": '<script>location.href="/login"</script>',
    "a form in its place": FORM,
    "a notice in its place": "<title>Acme</title><p>You must be logged in to read this.",
    "401": Reply("", 401),
    "403": Reply("", 403),
}
EMAIL_FORM = "<title>Acme</title><form method=post><input type=email name=user></form>"
# One such answer could be a page's own.
QUIET_WALLS = {
    "a long page with a form": page("Welcome", FORM),
    "a redirect to a long page with a form": moved("/welcome", 302),
    "a redirect to a closed page": moved("/my-account/", 302),
}
FORMS = {
    "/enter": FORM,
    "/enter?next=/a": FORM,
    "/auth?next=/a": EMAIL_FORM,
    "/welcome": page("Welcome", FORM),
    "/robots.txt": text("User-agent: *\nDisallow: /login\nDisallow: /my-account/"),
}
PATHS = [f"/{letter}" for letter in "abcdef"]
MEMBERS = {path: page(path) for path in PATHS}
HOME = {"/": page("Home", links(*PATHS))}


def sql(state, statement):
    with closing(sqlite3.connect(state / "robot.db")) as db, db:
        return db.execute(statement).fetchall()


@pytest.mark.parametrize("wall", WALLS)
async def test_an_expired_login_keeps_the_page_and_the_next_run_reads_it(site, crawl, wall):
    web = site({"/": page("Home", links("/a")), "/a": page("A")} | FORMS)
    before = await crawl(web.url(), *MEMBER)
    web.routes["/a"] = WALLS[wall]
    after = await crawl("--refresh", *MEMBER)
    assert after.pages == before.pages
    assert after.tally == {"unchanged": 1, "failed": 1, "locked out": 1}
    web.routes["/a"] = page("Edited")
    assert (await crawl(*MEMBER)).titles == ["Edited", "Home"]


@pytest.mark.parametrize("wall", QUIET_WALLS)
async def test_pages_that_now_all_give_one_answer_are_kept(site, crawl, wall):
    web = site(HOME | MEMBERS | FORMS)
    before = await crawl(web.url(), *MEMBER)
    web.routes |= dict.fromkeys(PATHS, QUIET_WALLS[wall])
    after = await crawl("--refresh", *MEMBER)
    assert (after.pages, after.tally["locked out"]) == (before.pages, len(PATHS))


@pytest.mark.parametrize("lasts", [0, 3, 6])
@pytest.mark.parametrize("wall", [moved("/enter", 302), Reply("", 401), FORM], ids=["302", "401", "form"])
async def test_a_login_that_expires_during_the_first_crawl_loses_nothing(site, crawl, wall, lasts):
    left = [lasts]

    def guarded(content):
        def answer(request):
            left[0] -= 1
            return content if left[0] >= 0 else wall

        return answer

    web = site({path: guarded(content) for path, content in (HOME | MEMBERS).items()} | FORMS)
    first = await crawl(web.url(), *MEMBER)
    assert first.tally.get("locked out") or not first.pages
    left[0] = 100
    assert (await crawl(*MEMBER)).titles == [*PATHS, "Home"]


@pytest.mark.parametrize("wall", [moved("/enter", 302), FORM, page("Hi", FORM)], ids=["302", "form", "long"])
async def test_a_dead_login_is_noticed_behind_a_public_front_page(site, crawl, wall):
    web = site(HOME | dict.fromkeys(PATHS, wall) | FORMS)
    tally = (await crawl(web.url(), *MEMBER)).tally
    assert tally["locked out"] + tally.get("turned away", 0) == len(PATHS)
    web.routes |= MEMBERS
    assert (await crawl(*MEMBER)).titles == [*PATHS, "Home"]


@pytest.mark.parametrize(
    "answers",
    [{"/a": moved("/enter", 302), "/b": Reply("", 401)}, dict.fromkeys(PATHS[:5], Reply("", 403))],
    ids=["sign-in", "403"],
)
async def test_pages_for_staff_alone_do_not_fail_the_run_and_are_tried_again(site, crawl, answers):
    web = site(HOME | MEMBERS | FORMS | answers)
    tally = (await crawl(web.url(), *MEMBER)).tally
    assert (tally["failed"], tally.get("locked out")) == (len(answers), None)
    web.routes |= MEMBERS
    assert (await crawl(*MEMBER)).titles == [*PATHS, "Home"]


@pytest.mark.parametrize(
    "now",
    [
        lambda path: {path: page(f"New {path}", FORM)},
        lambda path: {path: moved(f"/new{path}", 302), f"/new{path}": page(path, FORM)},
        lambda path: {path: moved(f"/view?was={path}", 302), f"/view?was={path}": page(path)},
        lambda path: {path: moved("/welcome", 301)},
        lambda path: {path: moved("/", 302)},
        lambda path: {path: moved("/docs/oauth", 301), "/docs/oauth": page("OAuth")},
    ],
    ids=["forms", "moved to forms", "named way back", "merged", "to the front page", "to an article"],
)
async def test_members_pages_that_move_or_have_a_form_raise_no_alarm(site, crawl, now):
    web = site(HOME | MEMBERS | FORMS)
    await crawl(web.url(), *MEMBER)
    for path in PATHS:
        web.routes |= now(path)
    assert "failed" not in (await crawl("--refresh", *MEMBER)).tally


async def test_a_first_crawl_reads_pages_that_have_a_form(site, crawl):
    web = site({"/": page("Home", FORM + links(*PATHS))} | {path: page(path, FORM) for path in PATHS})
    assert (await crawl(web.url(), *MEMBER)).tally == {"new": 7}


async def test_a_crawl_without_credentials_is_never_locked_out(site, crawl):
    web = site(HOME | dict.fromkeys(PATHS, moved("/enter", 302)) | FORMS)
    assert "failed" not in (await crawl(web.url())).tally


def test_an_upgrade_allows_for_credentials_and_for_a_killed_worker(state):
    dumps.load_sqlite((Path(dumps.__file__).parent / "1/robot.sql").read_text("utf-8"), state / "robot.db")
    killed = "state = 'failed', reason = 'crashed the process that read it'"
    sql(state, f"UPDATE urls SET {killed} WHERE url LIKE '%/twin'")
    Location(state=state).open().close()
    assert sql(state, "SELECT cause FROM urls WHERE url LIKE '%/twin'") == [("passing",)]
    assert dict(sql(state, "SELECT door, has_login FROM sites WHERE pages > 0")) == {"http": -1, "eros": 0}


@pytest.mark.parametrize(("closed", "outcome"), [(PATHS, "locked out"), (PATHS[:1], "gone")])
async def test_an_upgraded_crawl_keeps_pages_that_all_lead_to_a_form(site, crawl, state, closed, outcome):
    web = site(HOME | MEMBERS | FORMS)
    await crawl(web.url())
    sql(state, "UPDATE sites SET has_login = -1")
    web.routes |= dict.fromkeys(closed, moved("/enter", 302))
    assert (await crawl("--refresh")).tally[outcome] == len(closed)


async def test_a_way_out_that_the_crawl_has_taken_before_is_not_taken_as_a_member(site, crawl):
    web = site({"/": page("Home", '<a href="/exit">Log out</a>'), "/exit": moved("/", 302)})
    await crawl(web.url())
    for _ in range(2):
        await crawl("--refresh", "--per-site", 4, *MEMBER)
    assert web.paths.count("/exit") == 1


@pytest.mark.parametrize(
    ("path", "label", "is_followed"),
    [
        ("/logout_user", "x", False),
        ("/logout-confirm", "x", False),
        ("/q", "Log out alice", False),
        ("/q", "Sign out of Acme", False),
        ("/log-output", "Log output", True),
        ("/help/sign-out-of-acme", "Sign out of Acme", True),
        ("/q", "Log out users who have been idle for an hour", True),
    ],
)
async def test_a_way_out_is_told_from_an_article(site, crawl, path, label, is_followed):
    web = site({"/": page("Home", f'<a href="{path}">{label}</a>')})
    await crawl(web.url(), *MEMBER)
    assert (path in web.paths) == is_followed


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
