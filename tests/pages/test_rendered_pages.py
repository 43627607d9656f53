"""What robot and server make of rendered pages. A function stands in for the browser."""

import sys

import pytest

from eros.core import urls
from eros.core.responses import RENDERED, Response
from eros.pages.browser import Browser
from eros.pages.tab import BrowserRequest
from eros.policy.rendering import RenderOptions
from tests.support.daemons import Daemons
from tests.support.gateway import BROWSER, ROBOT
from tests.support.publisher import write
from tests.support.robot import crawl, parsing_in_process
from tests.support.web import Reply, Site, links, page

__all__ = ["parsing_in_process"]

SHELL = '<title>App</title><div id="app"></div><script src="/app.js"></script>'
AUTO = "--render", "auto", "--browser", sys.executable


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
    served.start(rendering=RenderOptions(render="auto", browser=sys.executable))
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
