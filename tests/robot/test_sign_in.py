"""--login and --cookies."""

import json
from string import ascii_letters
from urllib.parse import parse_qsl

import pytest
from click import BadParameter

from eros.api.pages import check
from eros.core.errors import ErosError
from eros.core.responses import Response
from eros.robot import forms
from eros.robot.forms import Submission
from tests.support.parts import program
from tests.support.robot import eros, parse, parsing_in_process
from tests.support.web import Reply, links, moved, page, text

__all__ = ["parsing_in_process"]

PASSWORD = "p&ß w0rd"
FIELDS = '<input name=user><input type="password" name=word>'
TOKEN = "<input type=hidden name=token value=t0>"
FORM = f"<title>Sign in</title><form method=post action=/session>{TOKEN}{FIELDS}</form>"
PATHS = [f"/page/{number}" for number in range(12)]
WALLS = {"redirect": moved("/login", 302), "form": FORM, "401": Reply("", 401), "403": Reply("", 403)}


class Club:
    """A session lasts for so many pages."""

    def __init__(self, site, wall=WALLS["redirect"], pages=99, refusal=FORM):
        self.wall, self.pages, self.refusal, self.sessions = wall, pages, refusal, {}
        routes = dict.fromkeys(["/", *PATHS], self.page) | {"/login": FORM, "/session": self.sign_in}
        self.web = site(routes | {"/robots.txt": text("User-agent: *\nDisallow: /session")})

    @property
    def tries(self):
        return self.web.paths.count("/session")

    def arguments(self, password=PASSWORD):
        fields = "--login-field", "user=ana", "--login-field", f"word={password}"
        return self.web.url(), "--login", self.web.url("/login"), *fields

    def sign_in(self, hit):
        if dict(parse_qsl(hit.body.decode())) != {"token": "t0", "user": "ana", "word": PASSWORD}:
            return self.refusal
        self.sessions[cookie := f"sid=s3cr3t{len(self.sessions)}"] = self.pages
        return Reply("", 303, {"Location": "/welcome", "Set-Cookie": cookie})

    def page(self, hit):
        if not self.sessions.get(cookie := hit.headers["Cookie"]):
            return self.wall
        self.sessions[cookie] -= 1
        return page(hit.path, links(*PATHS))


@pytest.mark.parametrize("lanes", [1, 4])
@pytest.mark.parametrize("wall", WALLS)
async def test_it_signs_in_again_whenever_the_session_ends(site, crawl, state, wall, lanes):
    club = Club(site, WALLS[wall], pages=5)
    done = await crawl(*club.arguments(), "--per-site", lanes)
    assert (done.titles, done.tally) == (sorted(["/", *PATHS]), {"new": 13})
    assert club.tries <= 4
    assert (await crawl("--refresh", *club.arguments(), "--per-site", lanes)).tally == {"unchanged": 13}
    stored = b"".join(file.read_bytes() for file in state.rglob("*") if file.is_file())
    assert (b"w0rd" in stored, b"s3cr3t" in stored) == (False, False)


async def test_pages_for_staff_alone_cost_few_sign_ins(site, crawl):
    club, places, paths = Club(site), {}, [*PATHS, *(f"/more/{number}" for number in range(18))]

    def every_third(hit):
        """In the order of asking, since that of a crawl changes with the site's port."""
        return club.page(hit) if places.setdefault(hit.path, len(places)) % 3 else Reply("", 403)

    club.web.routes |= dict.fromkeys(paths, every_third)
    club.web.routes["/"] = page("/", links(*paths))
    club.web.routes["/login"] = lambda hit: moved("/", 302) if hit.headers["Cookie"] else FORM
    assert (await crawl(*club.arguments())).tally == {"new": 21, "failed": 10}
    assert club.tries == 4


@pytest.mark.parametrize(
    ("refusal", "reason"),
    [
        (FORM, "showed the form again"),
        (moved("/login", 302), "showed the form again"),
        (FORM + "<p class=error>No account has <b>hunter2</b>.", r'says "No account has \*\*\*."'),
        ("<p>Sorry.<p>Wrong password!", 'says "Wrong password!"'),
        (Reply("", 401), "HTTP 401"),
    ],
)
async def test_a_wrong_password_is_tried_once(site, crawl, refusal, reason):
    club = Club(site, refusal=refusal)
    with pytest.raises(ErosError, match=f"cannot sign in at .*{reason}"):
        await crawl(*club.arguments("hunter2"))
    assert (club.tries, "/" in club.web.paths) == (1, False)
    assert len((await crawl(*club.arguments())).pages) == 13


async def test_a_refusal_that_says_nothing_is_not_tried_again_either(site, crawl):
    club = Club(site, refusal="<p>Goodbye")
    assert (await crawl(*club.arguments("hunter2"))).tally["locked out"] == club.tries == 1


@pytest.mark.parametrize("route", ["/login", "/session"])
async def test_the_password_goes_to_no_other_site(site, crawl, route):
    club, other = Club(site), site({}, "127.0.0.2")
    away = {"/login": FORM.replace("/session", other.url()), "/session": moved(other.url(), 307)}
    club.web.routes[route] = away[route]
    with pytest.raises(ErosError, match=f"its form goes to {other.origin}"):
        await crawl(*club.arguments())
    assert not other.hits


async def test_a_scripts_form_is_filled_in_in_the_browser(site, crawl):
    program("chromium")
    club = Club(site, pages=8)
    club.web.routes[
        "/login"
    ] = f"""<div id=app></div><script>app.innerHTML = {json.dumps(f"<form>{FIELDS}</form>")};
        app.onsubmit = event => {{
            event.preventDefault();
            const body = new URLSearchParams([["token", "t0"], ...new FormData(event.target)]);
            fetch("/session", {{method: "POST", body}})
                .then(reply => reply.redirected && (app.innerHTML = "Hello"));
        }}</script>"""
    with pytest.raises(ErosError, match="add --render"):
        await crawl(*club.arguments())
    with pytest.raises(ErosError, match="showed the form again"):
        await crawl(*club.arguments("hunter2"), "--render", "auto")
    assert (len((await crawl(*club.arguments(), "--render", "auto")).pages), club.tries) == (13, 3)


def test_get_and_check_sign_in_too(site, monkeypatch):
    club = Club(site)
    monkeypatch.setenv("WORD", PASSWORD)
    assert eros("get", *club.arguments("env:WORD"), "--delay", 0).json[0]["title"] == "/"
    refused = eros("check", *club.arguments("hunter2"), "--delay", 0, status=1).stderr
    assert ("cannot sign in" in refused, "hunter2" in refused) == (True, False)
    login = {"login": club.web.url("/login"), "login_field": {"user": "ana", "word": PASSWORD}}
    assert check(club.web.url(), delay=0, **login) == []
    assert set(PATHS) < set(club.web.paths)


@pytest.mark.parametrize("by_file", [True, False])
async def test_a_given_cookie_is_replaced_or_deleted_and_goes_to_no_other_site(
    site, crawl, tmp_path, by_file
):
    other = site({}, "127.0.0.2")
    home = Reply(
        page("Home", links("/a", other.url())), headers={"Set-Cookie": ["sid=new", "old=; Max-Age=0"]}
    )
    web = site({"/": home, "/a": page("A")})
    saved = [("127.0.0.1", "sid"), ("127.0.0.1", "old"), ("127.0.0.1", "kept"), ("127.0.0.2", "bank")]
    (file := tmp_path / "cookies.txt").write_text(
        "".join(f"{host}\tFALSE\t/\tFALSE\t0\t{name}\t1\n" for host, name in saved)
    )
    given = ("--cookies", file) if by_file else ("--header", "Cookie: sid=1; old=1; kept=1")
    await crawl(web.url(), "--scope", "web", *given)
    sent = {hit.path: hit.headers["Cookie"] for hit in web.hits}
    assert (sent["/"], sent["/a"]) == ("sid=1; old=1; kept=1", "kept=1; sid=new")
    assert {hit.headers["Cookie"] for hit in other.hits} == {None}


def test_a_secret_comes_from_the_environment_or_a_file(tmp_path, monkeypatch):
    def read(value):
        return parse("--login", "example.org", "--login-field", f"word={value}").robot.fetch

    monkeypatch.setenv("FOLDER", str(tmp_path))
    (tmp_path / "word").write_text(" sésame\r\n", "utf-8-sig")
    values = "env:FOLDER", "file:$FOLDER/word", "text:env:FOLDER", "a=b"
    assert [read(value).login_fields[0][1] for value in values] == [
        str(tmp_path),
        " sésame",
        "env:FOLDER",
        "a=b",
    ]
    assert read("").login == "https://example.org/"
    with pytest.raises(BadParameter, match="NO_SUCH_WORD is not set"):
        read("env:NO_SUCH_WORD")


def test_the_sign_in_form_is_chosen_and_sent_as_a_browser_would():
    document = f"""<base href=/app/><form action=join method=post>{FIELDS}<input name=again></form>
        <form action=in method=post>{FIELDS}<input type=checkbox name=no>
        <input type=checkbox name=stay checked>
        <input type=hidden name=next><button name=go>Go</button><button name=cancel>Cancel</button></form>"""
    form = Response(
        "http://example.org/login", 200, (("content-type", "text/html; charset=latin1"),), document.encode()
    )
    sent = Submission("http://example.org/app/in", "POST", b"stay=on&next=&user=%E9&word=%26&go=")
    assert forms.fill_in(form, {"user": "é", "word": "&"}) == sent
    with pytest.raises(ErosError, match=r"has the fields .*user, word, not name"):
        forms.fill_in(form, {"name": "ana"})


@pytest.mark.parametrize("layout", ["<table>{form}<tr><td>{fields}", "<table><tr>{form}<td>{fields}"])
def test_a_form_between_the_tags_of_a_table_has_the_fields_that_follow_it(layout):
    document = layout.format(
        form=f"<FORM METHOD=Post ACTION=in>{TOKEN}", fields=f"{FIELDS}<INPUT TYPE=Submit NAME=go VALUE=Go>"
    )
    form = Response("http://example.org/login", 200, (), document.encode())
    sent = Submission("http://example.org/in", "POST", b"token=t0&user=ana&word=x&go=Go")
    assert forms.fill_in(form, {"user": "ana", "word": "x"}) == sent


def test_only_an_equals_sign_makes_a_password_or_a_header_name_a_source(monkeypatch):
    monkeypatch.setenv("WORD", "opal")
    plain = parse("--auth", "ana:env:WORD", "--header", "X-Tag: env:WORD").robot.fetch
    assert (plain.credentials, plain.headers) == (("ana", "env:WORD"), (("x-tag", "env:WORD"),))
    named = parse("--auth", "ana=env:WORD", "--header", "X-Tag=env:WORD").robot.fetch
    assert (named.credentials, named.headers) == (("ana", "opal"), (("x-tag", "opal"),))


async def test_a_script_can_echo_the_anti_forgery_cookie_and_cannot_read_the_session(site, crawl):
    program("chromium")
    echo = """<div id=app></div><script>fetch("/token")
        .then(() => fetch("/api", {headers: {"X-Seen": document.cookie}}))
        .then(() => app.append("Hello"))</script>"""
    other = site({"/": echo, "/token": text(""), "/api": text("")})
    home = echo.replace('append("Hello")', f"innerHTML = {json.dumps(links(other.url()))}")
    first = Reply(home, headers={"Set-Cookie": ["sid=s", "csrftoken=a", "xsrf-key=k; HttpOnly"]})
    token = Reply("", headers={"Set-Cookie": "XSRF-TOKEN=b"})
    web = site({"/": first, "/token": token, "/api": text("")})
    await crawl(web.url(), "--auth", "ana:word", "--render", "auto", "--scope", "web")
    assert [(hit.headers["X-Seen"], hit.headers["Cookie"]) for hit in other.hits if hit.path == "/api"] == [
        ("", None)
    ]
    (asked,) = (hit.headers for hit in web.hits if hit.path == "/api")
    assert asked["X-Seen"] == "csrftoken=a; XSRF-TOKEN=b"
    assert asked["Cookie"] == "sid=s; csrftoken=a; xsrf-key=k; XSRF-TOKEN=b"


@pytest.mark.parametrize(("refusal", "tries"), [("<p>Goodbye", 1), (moved("/", 302), 9)])
async def test_public_pages_do_not_prove_that_a_password_was_taken(site, crawl, refusal, tries):
    club = Club(site, refusal=refusal)
    paths = [f"/{name}{letter}" for letter in ascii_letters for name in ("open", "shut")]
    club.web.routes |= {path: page(path, links(*paths)) for path in ["/", *paths[::2]]}
    club.web.routes |= dict.fromkeys(paths[1::2], club.page)
    assert (await crawl(*club.arguments("hunter2"))).tally["locked out"]
    assert club.tries <= tries


async def test_given_cookies_serve_until_the_site_shows_its_form(site, crawl):
    club = Club(site)
    club.sessions["sid=given"] = 5
    club.web.routes["/login"] = lambda hit: (
        page("Account") if club.sessions.get(hit.headers["Cookie"]) else FORM
    )
    done = await crawl(*club.arguments(), "--header", "Cookie: sid=given")
    assert (done.tally, club.tries) == ({"new": 13}, 1)


def test_the_daemon_and_check_render_behind_a_login(site, daemons):
    program("chromium")
    club = Club(site)
    shell = f"<div id=app></div><script>app.innerHTML = {json.dumps(links('/missing'))}</script>"
    club.web.routes["/"] = lambda hit: shell if hit.headers["Cookie"] in club.sessions else club.wall
    arguments = *club.arguments(), "--render", "auto", "--delay", 0
    assert "/missing" in eros("check", *arguments, status=1).stdout
    club.web.hits.clear()
    robot = daemons.twistd("eros-robot", *arguments)
    robot.wait_for(lambda: "/missing" in club.web.paths)
    robot.stop()
    assert club.tries == 1
