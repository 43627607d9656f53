"""What robot and server make of rendered pages. A function stands in for the browser."""

import sys

import pytest
from twisted.logger import formatEvent

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.responses import RENDERED, Response
from eros.pages.browser import Browser
from eros.pages.tab import BrowserRequest
from eros.policy.rendering import UNRENDERED, RenderOptions
from tests.support.daemons import Daemons
from tests.support.gateway import BROWSER, ROBOT
from tests.support.hosts import Host
from tests.support.publisher import write
from tests.support.robot import crawl, eros, parsing_in_process
from tests.support.web import Reply, Site, links, page

__all__ = ["parsing_in_process"]

SHELL = '<title>App</title><div id="app"></div><script src="/app.js"></script>'
AUTO = "--render", "auto", "--browser", sys.executable
RENDERING = RenderOptions(render="auto", browser=sys.executable)


@pytest.fixture(autouse=True)
def rendered(monkeypatch):
    """The URLs that were rendered. Each shows the file /data.txt as its title, and links to a route."""
    done = []

    async def render(self, response, load):
        done.append(response.url)
        data = await load(BrowserRequest(urls.resolve(response.url, "/data.txt")))
        html = page(data.body.decode() + urls.route(response.url), links("#/two"))
        return Response(response.url, 200, (("content-type", "text/html"), RENDERED), html.encode())

    monkeypatch.setattr(Browser, "render", render)
    return done


async def test_no_304_hides_new_data_and_a_run_without_a_browser_loses_nothing(reactor, tmp_path):
    def shell(hit):
        return Reply(status=304) if hit.headers["If-None-Match"] else Reply(SHELL, headers={"ETag": '"1"'})

    with Site({"/": shell, "/data.txt": "Old"}) as site:

        async def titles(*options):
            return (await crawl(reactor, tmp_path, site.url(), "--refresh", *options)).titles

        assert await titles() == []
        assert await titles(*AUTO) == ["Old", "Old#/two"]
        site.routes["/data.txt"] = "New"
        assert await titles(*AUTO) == ["New", "New#/two"]
        assert await titles() == ["New", "New#/two"]


async def test_a_robot_renders_what_a_server_has_not(reactor, tmp_path):
    with Site({"/": SHELL, "/data.txt": "Shop"}) as site, Daemons(tmp_path) as daemons:
        server = daemons.server(site.origin, "--origin", site.origin)
        done = await crawl(reactor, tmp_path / "robot", site.url(), "--eros", server.url, *AUTO)
    assert done.titles == ["Shop", "Shop#/two"]


async def test_a_folder_is_rendered_once_for_robots_and_never_for_people(
    gateway, rendered, tmp_path, monkeypatch
):
    monkeypatch.setattr("eros.server.walk.files._TICK_SECONDS", 0)
    root = write(tmp_path / "www", {"index.html": SHELL, "data.txt": "Old"})
    served = gateway({}, origin=None, root=root)
    served.start(rendering=RENDERING)
    await served.walked()
    assert b"<title>Old" in (await served.get("/", User_Agent=ROBOT)).body
    assert (await served.get("/", User_Agent=BROWSER)).status == 421

    rendered.clear()
    served.age()
    await served.walked()
    assert rendered == []

    write(root, {"data.txt": "New"})
    served.age()
    await served.walked()
    assert b"<title>New" in (await served.get("/", User_Agent=ROBOT)).body


async def test_a_published_folder_leaves_out_the_routes_that_show_not_found(reactor, tmp_path, monkeypatch):
    views = {"": page("Home", links("#/two", "#/lost", "#/help")), "#/two": page("Two")}
    views["#/help"] = page("Help", "<p>If you see 404 Page not found, write to us.</p>")

    async def render(self, response, load):
        html = views.get(urls.route(response.url), "<title>Not found</title><h1>404 Page not found</h1>")
        return Response(response.url, 200, (("content-type", "text/html"), RENDERED), html.encode())

    monkeypatch.setattr(Browser, "render", render)
    with Host(tmp_path / "www", {"index.html": SHELL}) as host:
        host.offer()
        await host.publish(reactor, rendering=RENDERING)
        assert (await crawl(reactor, tmp_path / "robot", host.url())).titles == ["Help", "Home", "Two"]


async def test_publishing_names_the_shells_that_it_has_not_rendered(reactor, tmp_path):
    with Host(tmp_path, {"index.html": SHELL}) as host:
        with pytest.raises(ErosError, match="add --render auto"):
            await host.publish(reactor)
        write(host.top, {"index.html": page("Home", links("app.html")), "app.html": SHELL})
        [(reason, named)] = (await host.publish(reactor)).withheld.items()
        assert (reason.endswith("add --render auto"), named) == (True, [host.url("/app.html")])


@pytest.mark.parametrize(
    ("rendering", "options", "is_warned"),
    [(RENDERING, [], False), (RENDERING, ["--no-eros"], True), (RenderOptions(), [], True)],
)
async def test_a_shell_that_links_to_a_feed_brings_a_warning_unless_that_has_it_rendered(
    reactor, tmp_path, logged, rendering, options, is_warned
):
    front = '<link rel="eros" href="eros/index.json"><link rel="next" href="a.html">' + SHELL
    with Host(tmp_path / "www", {"index.html": front, "a.html": page("A"), "data.txt": "Shop"}) as host:
        await host.publish(reactor, rendering=rendering)
        done = await crawl(reactor, tmp_path / "robot", host.url(), *options)
    assert ("Shop" in done.titles) != is_warned
    assert sum(UNRENDERED in formatEvent(event) for event in logged) == is_warned


@pytest.mark.parametrize(
    ("index", "options"),
    [("eros/lost.json", []), ("far/away/eros/index.json", []), ("eros/index.json", ["--markdown"])],
)
async def test_a_shell_brings_a_warning_if_its_feed_is_of_no_use(reactor, tmp_path, logged, index, options):
    front = f'<link rel="eros" href="{index}"><link rel="next" href="a.html">' + SHELL
    with Host(tmp_path / "www", {"index.html": front, "a.html": page("A"), "data.txt": "Shop"}) as host:
        await host.publish(reactor, rendering=RENDERING)
        assert (await crawl(reactor, tmp_path / "robot", host.url(), *options)).titles == ["A"]
    assert sum(UNRENDERED in formatEvent(event) for event in logged) == 1


def test_a_crawl_that_holds_only_a_shell_says_how_to_render_it(tmp_path):
    with Site({"/": SHELL}) as site:
        command = "crawl", site.url(), "--state", tmp_path, "--delay", 0
        eros(*command, status=1)
        assert UNRENDERED in eros(*command, *AUTO, status=1).stderr
