"""The robot, a real server and real nginx, on real sockets."""

import socket

import pytest
from msgspec.structs import replace

from eros.core.errors import UsageError
from tests.support import robot
from tests.support.daemons import until
from tests.support.parts import free_port
from tests.support.robot import eros
from tests.support.tls import Authority
from tests.support.web import Reply, links, page

FILES = {
    "index.html": page(
        "Home", links("a.html", "dir", "año.html", "lost.html", "private/b.html", "run.php", "n.txt")
    ),
    "a.html": page("A", "<nav>menu</nav><main><h1>Head</h1><p>Wanted <i>words</i><p class=ad>Buy</main>"),
    "año.html": page("Año", head='<meta charset="utf-8">'),
    "dir/index.html": page("Dir"),
    "private/b.html": page("Private"),
    "run.php": page("Script"),
    "n.txt": "Notes\n\nPlain text is a document too.",
}


@pytest.fixture
def root(tmp_path):
    for name, content in FILES.items():
        (tmp_path / "www" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "www" / name).write_text(content)
    return tmp_path / "www"


@pytest.fixture
def web(daemons, root):
    nginx = daemons.nginx(root)
    nginx.server = daemons.server(nginx.url, "--root", root, "--rescan", 0)
    offer(root, nginx.server.url)
    return nginx


def offer(root, url):
    (root / "robots.txt").write_text(f"User-agent: *\nDisallow: /private/\n\nEros: {url}\n")


def comparable(done):
    return {
        url: replace(each, via=None, fetched_at=None, modified=None) for url, each in done.records.items()
    }


@pytest.mark.parametrize(
    "options",
    [(), ("--type", "C", "--markdown"), ("--depth", 5, "--type", "L"), ("--select", "main", "--drop", ".ad")],
)
async def test_both_doors_give_the_same_records(reactor, tmp_path, web, crawl, options):
    by_eros = await crawl(web.url, *options)
    assert set(web.hits()) == {"/robots.txt", "/run.php"}
    by_http = await robot.crawl(reactor, tmp_path / "other", web.url, "--no-eros", *options)
    assert {record.via for record in by_http.pages.values()} == {"http"}
    assert comparable(by_eros) == comparable(by_http)


async def test_a_refresh_brings_edits_and_deletions_even_from_a_server_that_lost_its_state(
    daemons, root, web, crawl
):
    await crawl(web.url)
    (root / "a.html").write_text(page("Edited"))
    assert (await crawl("--refresh")).tally["changed"] == 1
    web.server.kill()
    (root / "index.html").write_text(page("Home", links("a.html", "dir/")))
    (root / "año.html").unlink()
    daemons.server(web.url, "--root", root, port=web.server.port)
    done = await crawl("--refresh")
    assert done.records[web.url + "a%C3%B1o.html"].status == 404
    assert done.titles == ["Dir", "Edited", "Home", "Notes", "Script"]


async def test_a_403_that_a_server_reports_means_gone_only_if_it_would_by_http(daemons, site, crawl):
    origin = site({"/a": page("A")})
    door = "--eros", daemons.server(origin.url(), "--origin", origin.origin, "--rescan", 0).url
    assert (await crawl(origin.url(), *door)).pages[origin.url("/a")].via == "eros"
    origin.routes["/a"] = Reply("Denied", 403)
    assert (await crawl("--refresh", *door)).titles == ["A", "Home"]
    origin.routes["*"] = origin.routes["/a"]
    assert (await crawl("--refresh", *door)).titles == ["Home"]


async def test_a_refresh_by_http_covers_what_the_feed_brought(root, web, crawl):
    await crawl(web.url)
    (root / "a.html").write_text(page("Edited"))
    assert "Edited" in (await crawl("--refresh", "--no-eros")).titles
    (root / "a.html").write_text(page("Again"))
    assert (await crawl("--refresh")).pages[web.url + "a.html"].title == "Again"


async def test_other_summary_options_need_a_refresh(web, crawl):
    await crawl(web.url, "--words", 3)
    assert not (await crawl("--keywords", 20)).tally
    with pytest.raises(UsageError, match=r"--words \(3\)"):
        await crawl("--words", 1)
    assert (await crawl("--words", 1, "--refresh")).pages[web.url + "a.html"].text == "Head"


async def test_a_custom_header_turns_eros_off(web, crawl):
    assert {record.via for record in (await crawl(web.url, "--header", "X: 1")).pages.values()} == {"http"}


async def test_a_server_that_refuses_the_site_sends_the_robot_to_http(daemons, root, crawl, logged):
    nginx = daemons.nginx(root)
    offer(root, daemons.server("http://127.0.0.1:9", "--root", root).url)
    assert (await crawl(nginx.url)).pages[nginx.url + "a.html"].via == "http"
    assert any("is crawled without" in event.get("log_format", "") for event in logged)


async def test_an_https_site_is_read_sealed_and_a_new_key_is_found(daemons, root, tmp_path, crawl):
    authority, port = Authority(tmp_path), free_port()
    certificate, key = authority.issue("127.0.0.1")
    daemons.nginx(
        root, f"listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};"
    )
    site, trusting = f"https://127.0.0.1:{port}/", ("--ca-file", authority.file)
    server = daemons.server(site, "--root", root)
    offer(root, server.url)
    assert (await crawl(site, *trusting, "--depth", 0)).pages[site].via == "http"
    (status,) = eros("status", "--state", server.state, "--json").json
    offer(root, f"{server.url}/{status['key']}")
    assert (await crawl(*trusting)).pages[site + "a.html"].via == "eros"


def test_the_daemon_takes_urls_while_it_runs_and_resumes_after_a_kill(daemons, web):
    def collected():
        return {record["url"]: record["via"] for record in eros("export", "--state", running.state).json}

    port = free_port(socket.SOCK_DGRAM)
    running = daemons.twistd("eros-robot", "--delay", 0, port=port)
    eros("add", web.url + "dir/", "--state", running.state)
    assert until(collected) == {web.url + "dir/": "eros"}
    assert f"{running.state}, at UDP port {port}" in running.log
    running.kill()
    eros("add", "-", "--state", running.state, input=f"URL\r\n{web.url}\r\n".encode("utf-16"))
    running = daemons.twistd("eros-robot", "--delay", 0, port=port, state=running.state)
    until(lambda: len(collected()) == 6)
    assert eros("status", "--state", running.state, "--json").json[0]["running"]
    assert running.stop() in (0, -15)
    assert "Traceback" not in running.log
