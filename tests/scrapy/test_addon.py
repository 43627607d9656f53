"""Real Scrapy in a child process, against a real server that reads a scripted site."""

import json
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import pytest

from eros.protocol.messages import Queued, decode, encode
from tests.support.daemons import Daemons
from tests.support.web import Reply, Site, links, moved, page, text

ADDON = {"ADDONS": {"eros.scrapy.Addon": 0}}
PAGES = [f"/page/{number}" for number in range(40)]
BY_HTTP = ["/hidden", "/picture", "/lost", "/moved", "/login"]


class Run(NamedTuple):
    items: dict
    stats: dict
    paths: list  # what Scrapy asked of the web server
    log: str


def crawl(site, settings, *requests):
    site.hits.clear()
    requests = [{"url": site.url(each)} if isinstance(each, str) else each for each in requests]
    argv = [sys.executable, "-P", Path(__file__).with_name("spider.py"), json.dumps([settings, requests])]
    ran = subprocess.run(argv, capture_output=True, text=True, timeout=50)
    assert (ran.returncode, "Traceback" in ran.stderr) == (0, False), ran.stderr
    paths = [hit.path for hit in site.hits if not hit.headers["User-Agent"].startswith("eros")]
    return Run(*json.loads(ran.stdout), sorted(paths), ran.stderr)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    others = "/russian", "/notes.txt", "/page/0#top", "/large", "/private", "http://127.0.0.2:1/offsite"
    routes = {
        "/": page("Home", links(*PAGES, *BY_HTTP, *others)),
        "/russian": Reply(
            "<title>Морж</title>".encode("koi8-r"), 200, {"Content-Type": "text/html; charset=koi8-r"}
        ),
        "/notes.txt": text("Plain words"),
        "/large": page("Large", "word " * 4000),
        "/hidden": page("Hidden", head='<meta name="robots" content="noindex">'),
        "/picture": Reply(b"\x89PNG\r\n\x1a\n" + bytes(50), 200, {"Content-Type": "image/png"}),
        "/lost": Reply("Not here", 404),
        "/moved": moved("/arrived"),
        "/login": page("Login", "<input type=password>"),
        "/cookie": Reply(page("Cookie", links("/after-cookie")), 200, {"Set-Cookie": "a=b"}),
        "*": lambda hit: page(hit.path),
    }
    with Site(routes) as site, Daemons(tmp_path_factory.mktemp("daemons")) as daemons:
        site.server = daemons.server(site.origin, "--origin", site.origin, "--delay-factor", 0)
        offer = site.server.log.split("Eros: ")[1].split()[0].rpartition("/")[2]
        routes["/robots.txt"] = text(f"User-agent: *\nDisallow: /private\nEros: {site.server.url}/{offer}\n")
        yield site


@pytest.fixture
def busy():
    """A site whose server says QUEUED for ever."""
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        address = server.getsockname()

        def answer():
            while (received := server.recvfrom(1200))[0]:
                server.sendto(encode(Queued(decode(received[0]).id, 1)), received[1])

        (thread := threading.Thread(target=answer)).start()
        with Site({"/": page("Home"), "/robots.txt": text(f"Eros: udp://127.0.0.1:{address[1]}")}) as site:
            yield site
        server.sendto(b"", address)
        thread.join()


def test_an_unchanged_spider_gives_the_same_items(site):
    settings = {"ROBOTSTXT_OBEY": True, "DOWNLOAD_MAXSIZE": 10_000}
    plain, added = crawl(site, settings, "/"), crawl(site, settings | ADDON, "/")
    assert added.items == plain.items
    assert added.items[site.url("/large")] == "DownloadCancelledError"
    assert added.items[site.url("/arrived")][-1] == [site.url("/moved")]
    assert added.paths == sorted(["/robots.txt", *BY_HTTP])
    for name in "downloader/response_count", "offsite/filtered", "robotstxt/forbidden":
        assert added.stats[name] == plain.stats[name]
    assert added.stats["eros/use_http_count"] == len(BY_HTTP)
    assert added.stats["eros/response_count"] > len(PAGES)


@pytest.mark.parametrize("choice", [{}, {"TWISTED_REACTOR": "twisted.internet.epollreactor.EPollReactor"}])
def test_pages_sit_out_no_download_delay_and_are_found_without_obeying_robots_txt(site, choice):
    # Too long for all the pages, yet short: Scrapy counts the first delay from the machine's boot.
    settings = {"DOWNLOAD_DELAY": 10, "CONCURRENT_REQUESTS_PER_DOMAIN": 1, "AUTOTHROTTLE_ENABLED": True}
    run = crawl(site, settings | choice | ADDON, *PAGES)
    assert (len(run.items), run.paths, run.log) == (len(PAGES), ["/robots.txt"], "")


def test_what_is_not_an_anonymous_get_goes_by_http(site):
    special = {
        "/head": {"method": "HEAD"},
        "/header": {"headers": {"X-Mine": "1"}},
        "/credentials": {"meta": {"http_user": "me", "http_pass": "secret"}},
        "/cookie": {"meta": {"dont_use_eros": True}},
    }
    requests = [{"url": site.url(path), **details} for path, details in special.items()]
    proxied = {"url": site.url("/proxied"), "meta": {"proxy": site.origin}}
    posted = {"url": site.url("/posted"), "method": "POST"}
    run = crawl(site, ADDON, *requests, proxied, posted)
    assert run.paths == sorted([*special, "/after-cookie", "/posted", proxied["url"]])
    assert [hit.method for hit in site.hits if hit.path == "/posted"][-1] == "POST"


def test_sites_without_a_server_of_their_own_are_read_by_http(site):
    routes = {"/": page("Home", links("/a")), "/a": page("A")}
    offer = {"/robots.txt": moved("/rules"), "/rules": text(f"Eros: {site.server.url}")}
    with Site(routes) as without, Site(routes | offer) as refused:
        run = crawl(without, ADDON, "/", {"url": refused.url()})
    assert run.paths == ["/", "/a", "/robots.txt"]
    assert refused.paths == ["/robots.txt", "/rules", "/", "/a"]
    assert "refuses the request: unknown-site" in run.log


def test_a_queued_request_outlasts_the_download_timeout_but_not_patience(busy):
    run = crawl(busy, ADDON | {"DOWNLOAD_TIMEOUT": 0.5, "RETRY_ENABLED": False, "EROS_PATIENCE": 1}, "/")
    assert run.items[busy.url()][0] == 200
    assert "has been busy for 1 s" in run.log


@pytest.mark.parametrize("at_once", [16, 2])
def test_queued_requests_do_not_keep_a_spider_from_closing(busy, at_once):
    run = crawl(busy, ADDON | {"CLOSESPIDER_TIMEOUT": 0.5, "CONCURRENT_REQUESTS": at_once}, "/", "/a", "/b")
    assert (run.stats["finish_reason"], run.log) == ("closespider_timeout", "")
