"""PostgreSQL as it is run in earnest: with a standby, or behind PgBouncer."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from eros.runtime.connection import StorageError
from eros.store.location import Location
from tests.cluster.test_engine import count
from tests.support.daemons import PROGRAMS, listening, until
from tests.support.parts import free_port, program
from tests.support.postgres import PASSWORD, Postgres
from tests.support.robot import eros
from tests.support.web import Site, links, page

PAGES = 40


@pytest.fixture
def site(stack):
    chain = {f"/{n}": page(f"Page {n}", links(f"/{min(n + 1, PAGES - 1)}")) for n in range(PAGES)}
    return stack.enter_context(Site(chain))


def titles(url):
    return sorted(each["title"] for each in eros("export", "--database", url).json)


ALL_TITLES = sorted(f"Page {n}" for n in range(PAGES))


@pytest.fixture
def pair(stack):
    """A primary, its standby, and a URL that names the standby first."""
    primary = stack.enter_context(closing(Postgres()))
    standby = stack.enter_context(closing(Postgres(primary)))
    return primary, standby, standby.url().replace("/postgres", f",127.0.0.1:{primary.port}/postgres")


def test_a_failover_is_waited_out_and_what_it_lost_is_fetched_again(pair, daemons, site):
    primary, standby, url = pair
    robot = daemons.start(PROGRAMS / "eros", "crawl", site.url("/0"), "--delay", 0.1, "--database", url)
    robot.wait_for(lambda: "/8" in site.paths)
    assert "Page 0" in until(lambda: titles(standby.url()))
    with psycopg.connect(standby.url(), autocommit=True) as connection:  # It falls behind.
        connection.execute("ALTER SYSTEM SET primary_conninfo = ''")
        connection.execute("SELECT pg_reload_conf()")
    seen = len(site.paths)
    robot.wait_for(lambda: len(site.paths) > seen + 4)
    primary.stop(crash=True)
    robot.wait_for(lambda: "waiting for it" in robot.log)
    standby.promote()
    assert robot.process.wait(60) == 0, robot.log
    assert "has come back without its last commits" in robot.log
    assert titles(url) == ALL_TITLES


def test_a_server_that_turns_read_only_is_waited_for(database, join, postgres):
    db = join("one").db
    with psycopg.connect(postgres.url(), autocommit=True) as admin, ThreadPoolExecutor(1) as pool:
        change = f"ALTER DATABASE {database.rpartition('/')[2]} SET default_transaction_read_only = "
        admin.execute(change + "on")
        db.script("SET default_transaction_read_only = on")
        outcome = pool.submit(db.transact, count)
        until(lambda: db._server.closed or outcome.done())
        admin.execute(change + "off")
        assert outcome.result(30) == 1


@pytest.fixture
def pgbouncer(daemons, postgres, database, tmp_path):
    """Starts one with a single session, which all its clients therefore share. Returns its URL."""

    def start(mode):
        port = free_port()
        (tmp_path / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=eros password={PASSWORD}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = any\npool_mode = {mode}\ndefault_pool_size = 1\n"
        )
        user = () if os.geteuid() else ("--user", "postgres")  # It refuses to run as root.
        daemon = daemons.start(program("pgbouncer"), *user, tmp_path / "pgbouncer.ini")
        daemon.wait_for(lambda: listening(port, "tcp"))
        return database.replace(f":{postgres.port}/", f":{port}/")

    return start


@pytest.mark.parametrize("mode", ["transaction", "session"])
def test_a_crawl_through_pgbouncer_leaves_nothing_to_its_next_client(pgbouncer, site, mode):
    url = pgbouncer(mode)
    eros("crawl", site.url("/0"), "--delay", 0, "--database", url)
    assert titles(url) == ALL_TITLES
    with psycopg.connect(url) as next_client:
        left = next_client.execute(
            """SELECT name FROM pg_settings
            WHERE source = 'session' AND name NOT IN ('application_name', 'client_encoding')
            UNION ALL SELECT name FROM pg_prepared_statements UNION ALL SELECT name FROM pg_cursors"""
        )
        assert left.fetchall() == []


def test_nothing_is_expected_of_a_pooled_session(pgbouncer, stack):
    url = pgbouncer("transaction")
    one, two = (stack.enter_context(closing(Location(database=url).open())) for _ in range(2))
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as stranger:
        for turn in range(8):
            assert [*one.perform([count, count]), count(two)] == [3 * turn + n for n in (1, 2, 3)]
            stranger.execute("DISCARD ALL")
    assert list(one.each("SELECT fence FROM hosts")) == [(24,)]


def test_pgbouncers_statement_mode_is_refused_by_name(pgbouncer):
    with pytest.raises(StorageError, match="statement pooling mode"):
        Location(database=pgbouncer("statement")).open()
