"""Real robots, each a process, on one PostgreSQL."""

import signal
import sys
import time
from itertools import pairwise

import psutil
import psycopg
import pytest

from tests.support.daemons import PROGRAMS, until
from tests.support.postgres import PASSWORD
from tests.support.robot import crawl, eros
from tests.support.web import Site, links, page, text

# The product, with leases of a few seconds.
HASTY = """
from eros.store import robots
robots.LEASE_SECONDS = 4
robots.HEARD = robots.HEARD.replace(str(robots.SILENCE_SECONDS), "3")
from eros.runtime import postgres
postgres.FROZEN_SECONDS = 1.5
from eros.robot.options import RobotOptions
RobotOptions.__init__.__kwdefaults__["poll"] = 0.25
from eros.cli.main import main
main()
"""
PAUSE = 0.05


class Web:
    """Sites on hosts of their own, all linked from the first. They go on until `finish` is called."""

    def __init__(self, stack, count=3):
        self._last = 10_000
        rules = text(f"User-agent: *\nCrawl-delay: {PAUSE}")
        routes = {"*": self._page, "/robots.txt": rules}
        self.sites = [stack.enter_context(Site(routes, f"127.0.0.{n + 1}")) for n in range(count)]

    def _page(self, hit):
        if not hit.path[1:].isdigit():
            return None
        number = int(hit.path[1:])
        onward = [f"/{number + 1}"] * (number < self._last) + [site.url("/0") for site in self.sites]
        return page(hit.headers["Host"] + hit.path, links(*onward))

    def finish(self):
        """Returns the URLs of all its pages."""
        self._last = max(len(site.hits) for site in self.sites) + 3
        return sorted(site.url(f"/{number}") for site in self.sites for number in range(self._last + 1))

    def hits(self, robot):
        return [hit for site in self.sites for hit in site.hits if f"/{robot}" in hit.headers["User-Agent"]]

    def check(self, database, expected):
        assert [record["url"] for record in eros("export", "--database", database).json] == expected
        with psycopg.connect(database) as connection:
            counts = "SELECT (SELECT sum(pages) FROM eros.sites), (SELECT count(*) FROM eros.history)"
            assert connection.execute(counts).fetchone() == (len(expected), len(expected))
        for site in self.sites:
            hits = [hit for hit in site.hits if hit.path[1:].isdigit()]
            assert len(hits) - len({hit.path for hit in hits}) <= 4
            times = [hit.time for hit in hits]
            assert min(later - earlier for earlier, later in pairwise(times)) >= PAUSE


@pytest.fixture
def web(stack):
    return Web(stack)


@pytest.fixture
def robot(daemons, database, web):
    def start(name, *more):
        options = "--scope", "web", "--delay", 0, "--contact", f"http://127.0.0.1/{name}", *more
        started = daemons.start(
            sys.executable, "-c", HASTY, "crawl", web.sites[0].url("/0"), "--database", database, *options
        )
        started.wait_for(lambda: more or len(web.hits(name)) > 4)
        return started

    return start


def ends_well(robot):
    assert robot.process.wait(60) == 0, robot.log
    assert "Traceback" not in robot.log
    assert PASSWORD not in robot.log


def test_a_robot_that_joins_gets_hosts_and_finishes_a_killed_ones_share(robot, web, database):
    first, second = robot("first"), robot("second")
    first.kill()
    expected = web.finish()
    ends_well(second)
    web.check(database, expected)


def test_a_robot_that_wakes_without_its_leases_sends_nothing(robot, web, database):
    frozen, other = robot("frozen"), robot("other")
    process = psutil.Process(frozen.process.pid)
    until(lambda: process.status() == psutil.STATUS_SLEEPING)  # Not in the very act of sending.
    process.suspend()
    expected = web.finish()
    ends_well(other)
    woken = time.monotonic()
    frozen.process.send_signal(signal.SIGCONT)
    ends_well(frozen)
    assert [hit.path for hit in web.hits("frozen") if hit.time > woken] == []
    web.check(database, expected)


def test_the_crawl_outlasts_a_restart_of_the_database_and_a_crash(robot, web, database, postgres):
    both = {name: robot(name) for name in ("first", "second")}

    def restart(crash):
        warned = {each: each.log.count("waiting for it") for each in both.values()}
        postgres.stop(crash=crash)
        try:
            until(lambda: all(each.log.count("waiting for it") > before for each, before in warned.items()))
        finally:
            postgres.start()

    restart(crash=False)
    hits = {name: len(web.hits(name)) for name in both}
    until(lambda: all(len(web.hits(name)) > before + 4 for name, before in hits.items()))
    restart(crash=True)
    expected = web.finish()
    for each in both.values():
        ends_well(each)
    web.check(database, expected)


def test_max_pages_holds_for_all_robots_together(robot, database):
    for each in [robot(name, "--max-pages", 40) for name in ("first", "second")]:
        ends_well(each)
    assert eros("status", "--json", "--database", database).json[0]["pages"] == 40


@pytest.fixture
def offered(daemons, tmp_path):
    (root := tmp_path / "www").mkdir()
    (root / "index.html").write_text(page("Home", links("a.html", "b.html", "left-out.html")))
    for name in "a", "b", "left-out":
        (root / f"{name}.html").write_text(page(name))
    nginx = daemons.nginx(root)
    (root / "robots.txt").write_text(f"Eros: {daemons.server(nginx.url, '--root', root).url}\n")
    return nginx


@pytest.fixture
def destination(daemons, database, join):
    store = join("watcher")
    started = daemons.twistd("eros-robot", "--role", "destination", "--database", database)
    started.wait_for(lambda: store.db.value("SELECT 1 FROM robots"))
    started.store = store
    return started


async def test_a_destination_stores_parcels_by_the_crawlers_rules(
    reactor, tmp_path, database, offered, destination
):
    done = await crawl(reactor, tmp_path, offered.url, "--database", database, "--exclude", "left-*")
    assert (done.titles, done.tally["new"]) == (["Home", "a", "b"], 3)
    assert {record.via for record in done.pages.values()} == {"eros"}
    assert offered.hits() == ["/robots.txt"]
    destination.wait_for(lambda: "Stored " in destination.log)
    assert PASSWORD not in destination.log
    assert "1 destination" in eros("status", "--database", database).stdout


def test_a_request_is_asked_again_when_its_destination_dies(daemons, database, offered, destination):
    db = destination.store.db
    destination.kill()
    db.execute("UPDATE robots SET heard = heard + 600")
    robot = daemons.start(sys.executable, "-c", HASTY, "crawl", offered.url, "--database", database)
    robot.wait_for(lambda: db.value("SELECT destination FROM requests"))
    db.execute("UPDATE robots SET heard = heard - 1200 WHERE role = 'destination'")
    ends_well(robot)
    assert [record["via"] for record in eros("export", "--database", database).json] == ["eros"] * 4


def test_a_destination_needs_a_database(daemons):
    started = daemons.start(
        PROGRAMS / "twistd", "-n", "--pidfile=", "eros-robot", "--role", "destination", "--port", 0
    )
    assert started.process.wait(30) == 2
    assert "needs --database" in started.log
