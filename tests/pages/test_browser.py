"""Rendering in the real Chromium. It is dear to start, so each test asks much of one."""

import json
import subprocess
import time
from functools import partial

import psutil
import pytest

from eros.core.addresses import Trust
from eros.core.responses import Response
from eros.fetch import Fetcher
from eros.pages.browser import Browser
from eros.pages.devtools import BrowserError
from eros.pages.loader import Loader, PageRights
from eros.policy.rendering import RenderOptions
from tests.support.daemons import PROGRAMS
from tests.support.parts import program
from tests.support.robot import crawl, eros
from tests.support.web import Reply, Site, links, page, prose, text


@pytest.fixture(autouse=True)
def _chromium():
    program("chromium")


def shell(script):
    return f'<title>App</title><div id="app">Loading...</div><script>{script}</script>'


def shows(title, more=""):
    return f"document.title = '{title}'; app.innerHTML = {json.dumps(f'<p>{prose(title)}</p>{more}')};"


async def test_a_crawl_gets_what_a_visitor_would_see_and_asks_for_nothing_forbidden(reactor, tmp_path):
    (secret := tmp_path / "secret.js").write_text("document.title = 'Leaked'")
    stray = f"""fetch("/private/a"); fetch("/gone", {{method: "DELETE"}});
        new WebSocket(`ws://${{location.host}}/ws`);
        document.head.appendChild(document.createElement("script")).src = "{secret.as_uri()}";"""
    home = shows("Home", links("#/route", "/more", "/moves", "/plain") + '<img src="/photo.png">')
    route = shows("Route", '<div id="host"></div><p style="margin-top: 6000px" id="end">.</p>')
    route += """host.attachShadow({mode: "open"}).innerHTML = "<p>In the shadow</p>";
        new IntersectionObserver(([seen]) => seen.isIntersecting && end.append("Far down")).observe(end);"""
    more = shows("More", '<button class="more">+</button><button onclick="fetch(\'/buy\')">Buy</button>')
    more += """let left = 2; document.querySelector(".more").onclick = async ({target}) => {
        app.append(await (await fetch("/api", {method: "POST"})).text()); if (!--left) target.remove() }"""
    routes = {
        "/robots.txt": text("User-agent: *\nDisallow: /private"),
        "/": shell(f"if (location.hash) {{ {route} }} else {{ {stray} alert(1); {home} }}"),
        "/more": shell(more),
        "/api": text(" batch "),
        "/moves": shell("location.href = '/plain'"),
        "/plain": page("Plain", '<script src="/needless.js"></script>'),
    }
    with Site(routes) as site:
        done = await crawl(reactor, tmp_path / "state", site.url(), "--render", "auto", "--click", ".more")
    assert done.titles == ["Home", "More", "Plain", "Route"]
    assert [url for url, each in done.pages.items() if not each.rendered] == [site.url("/plain")]
    assert "In the shadow" in (said := done.pages[site.url("/#/route")].text)
    assert "Far down" in said
    assert done.pages[site.url("/more")].text.count("batch") == 2
    assert done.records[site.url("/moves")].location == site.url("/plain")
    assert set(site.paths) == set(routes)


async def test_a_page_that_does_harm_fails_alone_and_says_why(reactor):
    async def load(request):
        return Response(request.url, 404)

    async def render(script, seconds=60):
        browser.options = RenderOptions(render="auto", render_timeout=seconds)
        html = (("content-type", "text/html"),)
        return await browser.render(Response("http://a.test/", 200, html, shell(script).encode()), load)

    browser = Browser(reactor, RenderOptions(render="auto"))
    try:
        with pytest.raises(BrowserError, match="busy for 1 s"):
            await render("while (true) {}", 1)
        assert prose("Next").encode() in (await render(shows("Next"))).body
        with pytest.raises(BrowserError, match="dialogs"):
            await render("while (true) alert(1)")
        with pytest.raises(BrowserError, match="memory"):
            await render("kept = [1, 2, 3].map(() => new Uint8Array(4e8).fill(1)); while (true) {}")
    finally:
        await browser.close()


async def test_a_form_is_filled_in_and_its_cookie_is_the_fetchers(reactor):
    form = '<form method="post" action="/session"><input name="user"><button>Sign in</button></form>'
    routes = {
        "/login": shell(f"app.innerHTML = '{form}'"),
        "/session": Reply("", 303, {"Location": "/home", "Set-Cookie": "sid=1"}),
        "/home": lambda hit: page(hit.headers["Cookie"]),
    }
    browser, fetcher = Browser(reactor, RenderOptions(render="auto")), Fetcher(reactor)
    with Site(routes) as site:
        rights = PageRights(site.origin, bool, partial(fetcher.get, trust=Trust.TYPED), Trust.PUBLIC)
        try:
            end = await browser.submit(
                site.url("/login"), {"user": "a"}, partial(Loader(reactor, fetcher).load, rights)
            )
        finally:
            await browser.close()
            await fetcher.close()
    assert end.url == site.url("/home")
    assert b"<title>sid=1" in end.body


def test_no_browser_outlives_a_killed_robot():
    with Site({"/": shell("fetch('/running'); setTimeout(() => { while (true) {} }, 100)")}) as site:
        robot = psutil.Popen(
            [PROGRAMS / "eros", "get", site.url(), "--render", "auto"], stderr=subprocess.DEVNULL
        )
        while "/running" not in site.paths and robot.poll() is None:
            time.sleep(0.2)
        children = robot.children(recursive=True)
        robot.kill()
        robot.wait()
    assert len(children) > 3
    _, alive = psutil.wait_procs(children, 30)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


def test_without_a_browser_it_says_how_to_get_one():
    done = eros("get", "http://a.invalid/", "--render", "auto", "--browser", "/no/chromium", status=1)
    assert "apt install chromium" in done.stderr
