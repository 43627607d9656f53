"""Ctrl-C and SIGTERM end a robot promptly, whatever its database is doing."""

import signal
import sqlite3
from contextlib import closing
from functools import partial

import psutil
import psycopg
import pytest

from eros.store.location import Location
from tests.support.daemons import PROGRAMS, until
from tests.support.robot import eros
from tests.support.web import Site, links, page

PROMPTLY = 20  # seconds, on a busy machine
BOTH_SIGNALS = pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])


@pytest.fixture
def site(stack):
    def endless(hit):
        return page(hit.path, links(f"/{int(hit.path[1:]) + 1}")) if hit.path[1:].isdigit() else None

    return stack.enter_context(Site({"*": endless}))


@pytest.fixture
def crawl(daemons, site):
    def start(*where):
        # A shell's background job ignores SIGINT, and so would its children.
        heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        return daemons.start(
            PROGRAMS / "eros", "crawl", site.url("/0"), "--delay", 0.05, *where, preexec_fn=heeding
        )

    return start


@pytest.fixture
def other(database):
    Location(database=database).open().close()
    with closing(psycopg.connect(database)) as connection:
        yield connection


def is_awaited(other):
    return other.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone()


def stops(robot, stop):
    robot.process.send_signal(stop)
    assert robot.process.wait(PROMPTLY) == 130, robot.log
    assert "Stopped. Run the same command again" in robot.log
    assert "Traceback" not in robot.log


@BOTH_SIGNALS
@pytest.mark.parametrize("table", ["version", "robots"])
def test_while_it_waits_for_a_lock_at_its_start(crawl, database, other, table, stop):
    other.execute(f"LOCK TABLE eros.{table}")
    (robot := crawl("--database", database)).wait_for(lambda: is_awaited(other))
    stops(robot, stop)


@BOTH_SIGNALS
def test_while_it_waits_for_a_lock_in_mid_crawl(crawl, database, other, site, stop):
    (robot := crawl("--database", database)).wait_for(lambda: "/3" in site.paths)
    other.execute("LOCK TABLE eros.records")
    until(lambda: is_awaited(other))
    stops(robot, stop)
    assert other.execute("SELECT count(owner) FROM eros.hosts").fetchone() == (0,)


def test_while_the_server_does_not_answer(crawl, database, other, site):
    (robot := crawl("--database", database)).wait_for(lambda: "/3" in site.paths)
    [(pid,)] = other.execute(
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
        " AND application_name = 'eros writer'"
    )
    (backend := psutil.Process(pid)).suspend()
    try:
        stops(robot, signal.SIGINT)
    finally:
        backend.resume()


@pytest.mark.parametrize("in_mid_crawl", [False, True])
def test_while_another_program_has_locked_its_file(crawl, site, tmp_path, in_mid_crawl):
    eros("add", site.url("/0"), "--state", tmp_path)
    with closing(sqlite3.connect(tmp_path / "robot.db", 30)) as other:
        if not in_mid_crawl:
            other.execute("BEGIN IMMEDIATE")
        (robot := crawl("--state", tmp_path)).wait_for((tmp_path / "lock").exists)
        if in_mid_crawl:
            robot.wait_for(lambda: "/3" in site.paths)
            other.execute("BEGIN IMMEDIATE")
        stops(robot, signal.SIGINT)
