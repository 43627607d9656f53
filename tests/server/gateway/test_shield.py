"""What each kind of client gets when there is no copy for it, with the shield and without."""

import re
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from twisted.internet.threads import deferToThread

from eros.core import urls
from eros.policy.maze_options import MazeOptions
from tests.support.daemons import PROGRAMS
from tests.support.gateway import BROWSER, ROBOT, fetch, nginx_lines
from tests.support.parts import LOOPBACK_ONLY, program
from tests.support.web import Reply, links, moved, page, text

TO_SITE = 421
CRAWLER = {"User_Agent": ROBOT}
ASSISTANT = {"User_Agent": "Claude-User/1.0"}
PERSON = {"User_Agent": BROWSER, "Eros_Anybody": "1", "Accept": "text/html,*/*;q=0.8"}
RULES = "User-agent: *\nDisallow: /closed\nUser-agent: GPTBot\nDisallow: /\nUser-agent: Storebot\nAllow: /"
ROUTES = {
    "/a": page("A"),
    "/File:Map.png": page("Map"),
    "/private": Reply(page("P"), headers={"Cache-Control": "private", "Vary": "Cookie, User-Agent, Accept"}),
    "/login": page("Log in", "<input type='password'>"),
    "/old": moved("/a"),
}
SITE = ROUTES | {"/": page("Home", links(*ROUTES)), "/robots.txt": text(RULES), "/diff/1": page("Diff")}
MAZES = MazeOptions(("/diff/*",))


@pytest.fixture
def shielded(gateway):
    return lambda **options: gateway(SITE).start(**{"shield": True, "mazes": MAZES} | options).walked()


async def statuses(served, *targets, **headers):
    return [(await served.get(target, **headers)).status for target in targets]


async def test_a_crawler_gets_copies_and_is_refused_mazes_and_what_robots_txt_denies_it(shielded):
    served = await shielded()
    assert await statuses(served, "/a", "/private", "/File:Map.png", **CRAWLER, Cookie="a=b") == [200] * 3
    assert await statuses(served, "/a", **CRAWLER, Range="bytes=0-9") == [200]
    assert await statuses(served, "/diff/1", "/diff/a.js", "/closed", **CRAWLER) == [403] * 3
    assert await statuses(served, "/a", "/robots.txt", User_Agent="GPTBot/1.2") == [403, 200]
    assert await statuses(served, "/closed", User_Agent="Storebot-Image/1.0") == [TO_SITE]
    assert (served.tally.gateway["maze"], served.tally.gateway["disallowed"]) == (2, 2)


async def test_unknown_urls_pass_within_an_allowance_for_each_network(shielded):
    served = await shielded(allowance=2)
    assert await statuses(served, "/x", "/y", "/z", "/a", **CRAWLER) == [TO_SITE, TO_SITE, 429, 200]
    wait = int((await served.get("/z", **CRAWLER)).headers["Retry-After"])
    assert 0 < wait <= 30
    assert await statuses(served, "/z", **CRAWLER, Eros_Client="2001:db8::1") == [TO_SITE]
    served.reactor.ahead += wait
    assert await statuses(served, "/z", "/z", **CRAWLER) == [TO_SITE, 429]


async def test_many_addresses_share_one_limit_and_leave_people_theirs(shielded):
    served = await shielded(allowance=1)
    got = [(await served.get("/x", **CRAWLER, Eros_Client=f"192.0.2.{n}")).status for n in range(60)]
    assert 20 <= got.count(TO_SITE) < 30
    assert await statuses(served, "/x", **ASSISTANT, Eros_Client="192.0.2.1") == [TO_SITE]


async def test_an_agent_of_a_person_gets_the_allowance_in_place_of_a_refusal(shielded):
    served = await shielded(allowance=2)
    targets = "/a", "/diff/1", "/closed", "/diff/2"
    assert await statuses(served, *targets, **ASSISTANT) == [200, TO_SITE, TO_SITE, 429]


async def test_a_fetcher_that_is_signed_in_or_wants_data_gets_no_copy_of_another_variant(shielded):
    served = await shielded()
    assert await statuses(served, "/private", **ASSISTANT) == [200]
    for headers in {"Cookie": "session=1"}, {"Accept": "application/activity+json"}:
        assert await statuses(served, "/private", **ASSISTANT, **headers) == [TO_SITE]


async def test_a_copy_that_is_too_old_gets_a_crawler_503(shielded):
    served = await shielded(max_age=1000)
    served.set_busy()
    served.reactor.ahead = 1001
    for form in {}, {"Eros_Anybody": "1"}:
        assert await statuses(served, "/a", "/robots.txt", **CRAWLER, **form) == [503, TO_SITE]
    assert await statuses(served, "/a", **ASSISTANT) == [TO_SITE]


async def test_a_held_page_with_the_shape_of_a_maze_is_put_off_and_not_refused(shielded):
    served = await shielded(max_age=1000, start=("/diff/1",))
    assert await statuses(served, "/diff/1", **CRAWLER) == [200]
    served.set_busy()
    served.reactor.ahead = 1001
    assert await statuses(served, "/diff/1", "/diff/2", **CRAWLER) == [503, 403]


async def test_a_browser_is_reloaded_once_and_then_offered_a_link_within_the_allowance(shielded):
    served, target = await shielded(allowance=1), '/diff/1?a="><b>&c'
    assert await statuses(served, "/a", **PERSON) == [200]
    first, second, third = [await served.get(target, **PERSON) for _ in range(3)]
    assert [b"refresh" in each.body for each in (first, second)] == [True, False]
    assert b'href="/diff/1?a=&quot;&gt;&lt;b&gt;&amp;c"' in second.body
    assert third.status == TO_SITE
    assert await statuses(served, "/private", "/private", **PERSON) == [403, 403]
    spent = await served.get("/private", **PERSON)
    assert (spent.status, b"refresh" in spent.body) == (429, False)
    for reply in first, second, spent:
        assert (reply.headers["Cache-Control"], reply.headers["Set-Cookie"][:7]) == ("no-store", "eros=1;")
        assert b"<script" not in reply.body


@pytest.mark.parametrize("target", ["//other.example/", "/\\other.example/"])
async def test_the_link_never_leads_to_another_site(shielded, target):
    served = await shielded()
    found = re.findall(r'(?:href="|url=)([^"]*)', (await served.get(target, **PERSON)).body.decode())
    assert [urls.resolve(served.site.url(), each) for each in found] == [
        served.site.url("//other.example/")
    ] * 2


async def test_what_is_no_page_passes_and_so_do_other_clients(shielded):
    served = await shielded(allowance=1)
    for target, headers in [
        ("/logo.png", {}),
        ("/app.js?v=2", CRAWLER),
        ("/load.php", {"Accept": "text/css,*/*;q=0.1"}),
        ("/load.php", {"Accept": "*/*", "Sec_Fetch_Dest": "script"}),
        ("/load.php", {"Accept": "*/*", "Referer": served.site.url()}),
        ("/diff/feed", {"Accept": "application/atom+xml"}),
        ("/diff/info/refs", {"User_Agent": "git/2.39.5"}),
        ("/diff/feed", {"User_Agent": "Feedly/1.0"}),
        ("/.well-known/acme-challenge/x", {}),
        ("/diff/1", {"Cookie": "eros=1"}),
    ]:
        assert await statuses(served, *[target] * 3, **PERSON | headers) == [TO_SITE] * 3, (target, headers)
    assert await statuses(served, "/diff/a.js", **PERSON) == [403]
    assert await statuses(served, "/x", "/y", **PERSON | {"Accept": "*/*"}) == [TO_SITE, 403]


async def test_without_the_shield_nobody_is_refused(shielded):
    served = await shielded(shield=False, allowance=1)
    for client in CRAWLER, ASSISTANT, PERSON:
        assert await statuses(served, "/diff/1", "/closed", "/x", "/y", **client) == [TO_SITE] * 4


async def test_without_the_shield_only_a_crawler_that_calls_itself_one_is_put_off(gateway):
    served = gateway(SITE).start()
    served.set_busy()
    agents = {ROBOT: 503, "GoogleOther": TO_SITE, "Claude-User": TO_SITE, "Wget/1.21": TO_SITE}
    assert {agent: (await served.get("/", User_Agent=agent)).status for agent in agents} == agents


async def test_a_page_with_a_password_field_goes_to_nobody_who_might_fill_it_in(shielded):
    served = await shielded(shield=False)
    got = [(await served.get("/login", **client)).status for client in (PERSON, ASSISTANT, CRAWLER)]
    assert got == [TO_SITE, TO_SITE, 200]


async def test_campaign_tags_do_not_get_round_a_copy(shielded):
    served = await shielded(shield=False)
    served.site.hits.clear()
    for client in CRAWLER, PERSON:
        assert await statuses(served, "/a?utm_source=x&fbclid=1", "/?gclid=2", **client) == [200, 200]
    assert await statuses(served, "/old?utm_source=x", "/a?PHPSESSID=1", **CRAWLER) == [301, 200]
    assert await statuses(served, "/old?utm_source=x", "/a?PHPSESSID=1", **PERSON) == [TO_SITE] * 2
    assert served.site.paths == []


async def test_a_denied_network_gets_nothing_but_a_person_there_gets_the_cookie(shielded):
    served = await shielded(shield=False, denied=["192.0.2.0/24"])
    for address, status in ("192.0.2.7", 403), ("::ffff:192.0.2.7", 403), ("192.0.3.7", 200), ("unix:", 200):
        assert await statuses(served, "/a", **CRAWLER, Eros_Client=address) == [status]
    reply = await served.get("/a", **PERSON, Eros_Client="192.0.2.7")
    assert (reply.status, "Set-Cookie" in reply.headers) == (403, True)


@pytest.mark.parametrize("form", ["by-user-agent.conf", "anonymous.conf"])
async def test_nginx_passes_refusals_on_and_tells_the_true_address(shielded, daemons, tmp_path, form):
    served = await shielded(allowance=1, max_age=1000)
    nginx = daemons.nginx(tmp_path, nginx_lines(form, served.port, f"proxy_pass {served.site.origin};"))
    served.set_busy()
    served.reactor.ahead = 1001
    got = [
        (
            await deferToThread(
                fetch, nginx.port, target, **CRAWLER, Cookie="eros=1", Eros_Client=f"192.0.2.{number}"
            )
        ).status
        for number, target in enumerate(["/diff/1", "/x", "/y", "/a"])
    ]
    assert got == [403, 404, 429, 503]


def browse(url, clicks):
    """The URL that Chromium ends at, without scripts, and the statuses on the way."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"), args=LOOPBACK_ONLY)
        tab, statuses = browser.new_page(java_script_enabled=False, user_agent=BROWSER), []
        tab.on("response", lambda got: got.request.is_navigation_request() and statuses.append(got.status))
        tab.goto(url)
        if clicks:
            tab.get_by_text("has not kept it").wait_for()
            tab.get_by_role("link").click()
        expect(tab).to_have_title("Diff", timeout=30_000)
        return tab.url, statuses


@pytest.mark.parametrize(
    ("loses_cookie", "fragment", "seen"), [(False, "#line", [403, 200]), (True, "", [403, 403, 200])]
)
async def test_a_real_browser_gets_in(shielded, daemons, tmp_path, loses_cookie, fragment, seen):
    served = await shielded()
    lines = nginx_lines("anonymous.conf", served.port, f"proxy_pass {served.site.origin};")
    nginx = daemons.nginx(tmp_path, lines + "proxy_hide_header Set-Cookie;" * loses_cookie)
    url = f"{nginx.url}diff/1"
    assert await deferToThread(browse, url + fragment, loses_cookie) == (url, seen)


def test_the_shield_needs_the_gateway(tmp_path):
    options = "--site", "http://127.0.0.1", "--root", tmp_path, "--state", tmp_path / "state", "--shield"
    command = [PROGRAMS / "twistd", "-n", "--pidfile=", "eros-server", *options]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (refused.returncode, "give --gateway" in refused.stderr) == (2, True)
