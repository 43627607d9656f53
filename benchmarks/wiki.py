"""What robots that ignore robots.txt cost MediaWiki, behind nginx's own cache and behind the gateway."""

import random
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urljoin

from lxml import html

from benchmarks import mediawiki
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import Lab
from tests.support.daemons import Daemon, until
from tests.support.gateway import BROWSER, ROBOT
from tests.support.parts import free_port
from tests.support.php import example_lines

ROBOTS = 3
REQUESTS = 400

_WALK_SECONDS = 900
_ARTICLES = {f"/wiki/{title}" for title in mediawiki.TITLES}
# The cache at its best: it keeps every answer, whatever MediaWiki says of it.
_CACHE = """fastcgi_cache wiki; fastcgi_cache_key $request_uri; fastcgi_cache_valid any 1h;
    fastcgi_ignore_headers Cache-Control Expires Set-Cookie Vary;"""


class _Reply(NamedTuple):
    status: int
    location: str | None
    body: bytes


def measure(lab: Lab) -> Iterator[Figure]:
    php = mediawiki.start(lab)

    def front(form: str, gateway: int, extra: str = "", http: str = "") -> Daemon:
        return lab.nginx(mediawiki.CODE, example_lines(form, gateway, php) + extra, http)

    # Nothing is diverted for a browser's name, so this is the wiki as it comes.
    bare = front("by-user-agent.conf", free_port())
    crawls = [_crawl(bare, random.Random(number)) for number in range(ROBOTS)]

    def replay(name: str, nginx: Daemon, agent: str, walk: int = 0, target: float | None = None) -> Figure:
        """Each robot comes from an address of its own. Then the first comes again."""
        reached, asked, given = [], 0, 0
        for number, crawl in enumerate([*crawls, crawls[0]]):
            hits = len(php.hits())
            statuses = {each: _get(nginx, each, agent, number % ROBOTS).status for each in crawl}
            reached.append(len(php.hits()) - hits)
            asked += len(_ARTICLES & set(crawl))
            given += sum(statuses.get(each) == 200 for each in _ARTICLES)
        detail = (
            f"{', '.join(map(str, reached[:-1]))} of each robot's {REQUESTS}, and {reached[-1]} on a repeat;"
            f" {walk} for the walk; {given} of {asked} articles were given"
        )
        return Figure(name, 100 * sum(reached[:-1]) / (ROBOTS * REQUESTS), target, detail, " %", ceiling=True)

    zone = f"fastcgi_cache_path {lab.folder()} keys_zone=wiki:1m;"
    yield replay(
        "Reach PHP through nginx's cache", front("by-user-agent.conf", free_port(), _CACHE, zone), BROWSER
    )
    for name, form, agent, options, target in [
        ("the gateway", "by-user-agent.conf", ROBOT, (), None),
        ("the shield", "by-user-agent.conf", ROBOT, ("--shield",), 5),
        ("the shield, posing as browsers", "anonymous.conf", BROWSER, ("--shield",), 5),
    ]:
        before, nginx = len(php.hits()), front(form, port := free_port())
        once = "--delay-factor", 0, "--rescan", 3600
        server = lab.server(nginx.url, "--origin", nginx.url, "--gateway", port, *once, *options)
        _get(nginx, "/robots.txt", ROBOT, 0)  # Any request starts the walk.
        until(lambda server=server: "A pass read" in server.log, _WALK_SECONDS)
        yield replay(f"Reach PHP through {name}", nginx, agent, len(php.hits()) - before, target)
        server.stop()


def _crawl(nginx: Daemon, chance: random.Random) -> list[str]:
    """The targets of a robot that goes breadth first, and takes each page's links in an order of its own."""
    targets = ["/"]
    for number, target in enumerate(targets):
        if number == REQUESTS:
            return targets[:REQUESTS]
        reply = _get(nginx, target, BROWSER, 0)
        if reply.status >= 500:
            raise Unmeasurable(f"MediaWiki answers {reply.status} to {target}")
        links = [reply.location] if reply.location else html.fromstring(reply.body or b"-").xpath("//a/@href")
        urls = {urljoin(nginx.url + target[1:], link).partition("#")[0] for link in links}
        found = sorted(
            {url[len(nginx.url) - 1 :] for url in urls if url.startswith(nginx.url)} - set(targets)
        )
        targets += chance.sample(found, len(found))
    raise Unmeasurable(f"the wiki has only {len(targets)} URLs")


def _get(nginx: Daemon, target: str, agent: str, robot: int) -> _Reply:
    source = f"127.0.0.{2 + robot}", 0
    with closing(HTTPConnection("127.0.0.1", nginx.port, timeout=60, source_address=source)) as connection:
        connection.request("GET", target, headers={"User-Agent": agent, "Accept": "text/html,*/*;q=0.8"})
        response = connection.getresponse()
        return _Reply(response.status, response.headers["Location"], response.read())
