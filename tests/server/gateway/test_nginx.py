"""The lines in etc/nginx, in a real nginx, with real crawlers."""

import json
import subprocess
import sys
from collections import Counter

import pytest
from twisted.internet.threads import deferToThread

from tests.support.daemons import PROGRAMS, until
from tests.support.gateway import BROWSER, ROBOT, fetch, nginx_lines
from tests.support.parts import free_port, program
from tests.support.publisher import write
from tests.support.web import Reply, links, page

BY_AGENT, ANONYMOUS = FORMS = "by-user-agent.conf", "anonymous.conf"

ITEMS = [f"/item?id={number}" for number in range(8)]
PAGES = {"/": page("Shop", links(*ITEMS))} | {
    item: page(f"Product {item[-1] * 3}", links("/", ITEMS[0])) for item in ITEMS
}
# As PHP answers, with a session.
DYNAMIC = {
    target: Reply(body, headers={"Set-Cookie": "session=1", "Cache-Control": "no-store"})
    for target, body in PAGES.items()
}

SPIDER = """
import sys, scrapy, scrapy.crawler

class Spider(scrapy.Spider):
    name, start_urls = "shop", [sys.argv[1]]

    def parse(self, response):
        print(response.css("title::text").get())
        yield from response.follow_all(css="a")

consoles = {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
process = scrapy.crawler.CrawlerProcess({"ROBOTSTXT_OBEY": True, "LOG_LEVEL": "ERROR", **consoles})
process.crawl(Spider)
process.start()
"""


def wget(url, folder, *options):
    """How many of the shop's pages it got whole."""
    run = [program("wget"), "--no-config", "-q", "-r", "-nd", "-t1", "-P", folder, *options, url]
    subprocess.run(run, check=True, timeout=120)
    return len({file.read_text() for file in folder.iterdir()} & set(PAGES.values()))


def scrapy(url):
    run = subprocess.run([sys.executable, "-c", SPIDER, url], capture_output=True, check=True, timeout=120)
    return len(set(run.stdout.splitlines()))


@pytest.fixture
def behind(gateway, daemons, tmp_path):
    """The walk goes through nginx too, as it does when --origin is the public address."""

    def behind(form, routes, extra=""):
        served = gateway(routes)
        lines = nginx_lines(form, served.port, f"proxy_pass {served.site.origin};")
        served.nginx = nginx = daemons.nginx(tmp_path, lines + extra)
        served.visit = lambda *given, **headers: deferToThread(fetch, nginx.port, *given, **headers)
        return served.start(site=nginx.url, origin=nginx.url)

    return behind


async def test_five_crawls_cost_one_fetch_a_page_and_none_while_the_machine_is_busy(behind, tmp_path):
    served = behind(BY_AGENT, DYNAMIC)
    url = served.nginx.url
    counts = [await deferToThread(scrapy, url)]
    counts += [await deferToThread(wget, url, tmp_path / f"idle-{number}") for number in range(4)]
    assert counts == [len(PAGES)] * 5
    assert Counter(served.site.paths) == dict.fromkeys([*PAGES, "/robots.txt", "/sitemap.xml"], 1)

    await served.walked()
    served.site.hits.clear()
    served.set_busy()
    served.age()
    counts = [await deferToThread(scrapy, url)]
    counts += [await deferToThread(wget, url, tmp_path / f"busy-{number}") for number in range(4)]
    assert (counts, served.site.paths) == ([len(PAGES)] * 5, [])


async def test_the_second_form_catches_crawlers_that_pose_as_browsers(behind, tmp_path):
    with_session = {
        target: Reply(body, headers={"Set-Cookie": "session=1"}) for target, body in PAGES.items()
    }
    served = await behind(ANONYMOUS, with_session).walked()
    for number in range(5):
        assert await deferToThread(wget, served.nginx.url, tmp_path / str(number), "-U", BROWSER) == len(
            PAGES
        )
    assert max(Counter(served.site.paths).values()) == 1


@pytest.mark.parametrize(("form", "status"), [(BY_AGENT, 503), (ANONYMOUS, 200)])
async def test_only_the_first_form_refuses_for_load(behind, form, status):
    served = behind(form, DYNAMIC | {"/robots.txt": "# rules"})
    served.set_busy()
    reply = await served.visit("/", User_Agent=ROBOT)
    assert (reply.status, "Retry-After" in reply.headers) == (status, status == 503)
    assert (await served.visit("/robots.txt", User_Agent=ROBOT)).body == b"# rules"


@pytest.mark.parametrize(("form", "person"), [(BY_AGENT, {}), (ANONYMOUS, {"Cookie": "session=1"})])
async def test_people_credentials_and_posts_go_straight_to_the_site(behind, form, person):
    served = await behind(form, DYNAMIC).walked()
    for headers in {"User_Agent": BROWSER} | person, {"User_Agent": ROBOT, "Authorization": "Basic eDp5"}:
        assert (await served.visit("/", **headers)).headers["Set-Cookie"] == "session=1"
    assert (await served.visit("/", "POST", b"a=b", User_Agent=ROBOT)).status == 200
    assert served.site.hits[-1].method == "POST"
    assert served.tally.gateway == {}  # Nor did the walk come here.


@pytest.mark.parametrize("form", FORMS)
async def test_other_urls_reach_the_site_as_they_were_written(behind, form):
    odd = "/a%2Fb//c?x=%20&y"
    served = await behind(form, DYNAMIC | {"/logo.png": Reply(b"PNG"), odd: "odd"}).walked()
    replies = [await served.visit(target, User_Agent=ROBOT) for target in ("/logo.png", odd, "/nothing")]
    assert [(reply.status, reply.body[:7]) for reply in replies] == [
        (200, b"PNG"), (200, b"odd"), (404, b"<title>"),
    ]  # fmt: skip
    assert served.tally.gateway == {"left to the site": 3}


@pytest.mark.parametrize("form", FORMS)
async def test_the_site_answers_when_the_gateway_is_down(behind, form):
    served = behind(form, DYNAMIC)
    await served.listener.close()
    reply = await served.visit("/", User_Agent=ROBOT)
    assert (reply.status, reply.headers["Set-Cookie"]) == (200, "session=1")


async def test_nginx_compresses_a_copy_and_its_tag_still_holds(behind):
    served = await behind(BY_AGENT, DYNAMIC).walked()
    reply = await served.visit("/", User_Agent=ROBOT, Accept_Encoding="gzip")
    assert reply.headers["Content-Encoding"] == "gzip"
    assert (await served.visit("/", User_Agent=ROBOT, If_None_Match=reply.headers["ETag"])).status == 304


@pytest.mark.parametrize("form", FORMS)
async def test_a_sites_own_indexes_error_pages_and_rules_still_work(gateway, daemons, tmp_path, form):
    files = {
        "index.html": page("Home"),
        "unlinked/index.html": "unlinked",
        "404.html": "sorry",
        "x/a": "secret",
    }
    root, served = write(tmp_path / "www", files), gateway({})
    own = "error_page 404 /404.html; location /static/ { } location /x/ { internal; }"
    nginx = daemons.nginx(root, nginx_lines(form, served.port, "try_files $uri $uri/ =404;") + own)
    await served.start(site=nginx.url, root=root, origin=None).walked()
    for agent in ROBOT, BROWSER:
        for target, answer in {
            "/": (200, page("Home")),
            "/unlinked/": (200, "unlinked"),
            "/nothing": (404, "sorry"),
            "/static/nothing": (404, "sorry"),
            "/x/a": (404, "sorry"),
        }.items():
            reply = await deferToThread(fetch, nginx.port, target, User_Agent=agent)
            assert (reply.status, reply.body.decode()) == answer, target
    visitors = 1 if form == BY_AGENT else 2
    assert served.tally.gateway == {"page": visitors, "left to the site": 2 * visitors}


def test_the_plugin_serves_a_root_on_loopback_and_counts_it(daemons, tmp_path):
    root, port = write(tmp_path / "www", {"index.html": page("Home", "<h1>Hello</h1>")}), free_port()
    server = daemons.server("http://127.0.0.1", "--root", root, "--gateway", port)
    server.wait_for(lambda: f"The gateway listens on 127.0.0.1:{port}" in server.log)
    until(lambda: fetch(port, "/", Accept="text/markdown").body.startswith(b"# Hello"), 120)
    assert fetch(port, "/unknown").status == 421

    second = ["-n", "--pidfile=", "eros-server", "--site", "http://127.0.0.1", "--root", root, "--port", "0"]
    second += ["--interface", "127.0.0.1", "--state", tmp_path / "second", "--gateway", f"tcp:{port}"]
    refused = subprocess.run([PROGRAMS / "twistd", *second], capture_output=True, text=True, timeout=120)
    line = f"eros: cannot serve the gateway on tcp:{port}: Address already in use\n"
    assert (refused.returncode, refused.stderr) == (1, line)

    server.stop()
    assert "Traceback" not in server.log
    status = [PROGRAMS / "eros", "status", "--state", server.state]
    assert json.loads(subprocess.check_output([*status, "--json"]))["gateway"]["markdown"] == 1
    assert "1 markdown" in subprocess.check_output(status, text=True)


def test_a_server_without_a_gateway_does_not_load_twisted_web():
    check = "import sys, eros.taps.server; sys.exit('twisted.web' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
