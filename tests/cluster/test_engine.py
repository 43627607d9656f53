"""What only a database with several writers, and a life of its own, can do to us."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import psycopg
import pytest

from eros.core.errors import UsageError
from eros.runtime import postgres as engine
from eros.runtime.connection import Contended, StorageError
from eros.store import runs
from eros.store.frontier import Demand
from eros.store.location import Location
from eros.store.visits import Ending
from tests.support.daemons import until
from tests.support.store import A, B, record
from tests.support.web import prose


@pytest.fixture
def pool(stack):
    return stack.enter_context(ThreadPoolExecutor(6))


def count(db, name="n"):
    return db.value(
        """INSERT INTO hosts (host, fence) VALUES ($1, 1)
        ON CONFLICT (host) DO UPDATE SET fence = hosts.fence + 1 RETURNING fence""",
        name,
    )


def overlap(pool, one, first, other, second):
    """`second` runs while `first` is uncommitted, until it ends or has to wait."""
    with one.db.writing():
        first(one.db)
        later = pool.submit(other.run, second)
        until(lambda: later.done() or one.db.value("SELECT 1 FROM pg_locks WHERE NOT granted"))
    later.result(30)


def test_several_that_start_at_once_make_the_tables_once(database, pool):
    together = Barrier(6)

    def start(_):
        together.wait()
        db = Location(database=database).open()
        try:
            return db.value("SELECT count(*) FROM version")
        finally:
            db.close()

    assert list(pool.map(start, range(6))) == [1] * 6


def test_a_newer_store_is_refused(join):
    (store := join("one")).db.execute("UPDATE version SET version = 99")
    with pytest.raises(StorageError, match=r"version 99.*upgrade EROS"):
        store.location.open()


def test_a_database_that_cannot_hold_all_text_is_refused(postgres):
    with psycopg.connect(postgres.url(), autocommit=True) as connection:
        connection.execute("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(StorageError, match=r"LATIN1.*--encoding UTF8"):
        Location(database=postgres.url("latin")).open()


def test_both_sides_of_a_deadlock_commit_once(join, pool):
    crossed, met = Barrier(2), set()

    def work(db, mine, theirs):
        count(db, mine)
        if mine not in met:
            met.add(mine)
            crossed.wait()
        count(db, theirs)

    one, two = join("one"), join("two")
    for each in [pool.submit(one.run, work, "a", "b"), pool.submit(two.run, work, "b", "a")]:
        each.result(30)
    assert one.db.all("SELECT fence FROM hosts") == [(2,), (2,)]


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("which", [1, 2, 3])
def test_a_commit_that_gets_no_answer_takes_effect_once(join, monkeypatch, which, arrives):
    db, commits = join("one").db, []

    def cutting(send, is_commit):
        def cut(self, *arguments, **options):
            if is_commit(*arguments):
                commits.append(self)
                if len(commits) == which:
                    if arrives:
                        send(self, *arguments, **options)
                    db._server.close()
                    raise psycopg.OperationalError("the connection is lost")
            return send(self, *arguments, **options)

        return cut

    execute = cutting(psycopg.RawCursor.execute, lambda sql, values: sql.startswith("COMMIT"))
    monkeypatch.setattr(psycopg.RawCursor, "execute", execute)
    monkeypatch.setattr(psycopg.Connection, "commit", cutting(psycopg.Connection.commit, lambda: True))
    assert db.perform([count] * 3) == [1, 2, 3]
    assert len(commits) > which
    assert count(db) == 4


@pytest.mark.parametrize("place", [0, 1, 2])
def test_work_that_fails_is_undone_alone(join, place):
    def spoil(db):
        count(db)
        raise KeyError

    works = [count, count]
    works.insert(place, spoil)
    outcomes = join("one").db.perform(works)
    assert isinstance(outcomes.pop(place), KeyError)
    assert (outcomes, count(join("two").db)) == ([1, 2], 3)


def test_a_batch_costs_one_round_trip_for_each_transaction_and_one_more(join, tmp_path):
    db = join("one").db
    db._evicted_at = float("inf")
    with (tmp_path / "trace").open("w") as trace:
        db._server.pgconn.trace(trace.fileno())
        assert db.perform([lambda db: 0] * 5) == [0] * 5
        db._server.pgconn.untrace()
    assert (tmp_path / "trace").read_text().count("ReadyForQuery") == 6


@pytest.mark.parametrize("while_giving_way", [False, True])
def test_a_crash_in_mid_batch_loses_no_work_and_repeats_none(join, postgres, while_giving_way):
    db, crashes = join("one").db, [True]

    def crash(db):
        if crashes and crashes.pop():
            postgres.stop(crash=True)
            postgres.start()
            if while_giving_way:
                db._evicted_at = time.monotonic()  # Or that statement might notice the crash.
                raise Contended
        return count(db)

    assert db.perform([count]) + db.perform([count, count, crash, count]) == [1, 2, 3, 4, 5]
    assert count(db) == 6


def test_a_connection_that_is_ended_at_any_point_of_a_pipeline_is_made_again(join, pool):
    db, other = join("one").db, join("two").db

    def work(db):
        for _ in range(10):
            db.gather("SELECT $1::integer", [(1,), (2,)])
        return count(db)

    def end_it():
        for _ in range(100):
            other.value("SELECT pg_terminate_backend($1), pg_sleep(0.02)", pids[-1])

    pids, counts = [0], []
    ending = pool.submit(end_it)
    while not ending.done():
        counts += db.perform([lambda db: pids.append(db._server.info.backend_pid) or work(db)])
    assert counts == list(range(1, len(counts) + 1))
    assert len(set(pids)) > 3


def test_a_database_that_stays_away_is_an_error_in_the_end(join, postgres, monkeypatch):
    monkeypatch.setattr(engine, "OUTAGE_SECONDS", 0.1)
    store = join("one")
    postgres.stop(crash=True)
    try:
        with pytest.raises(StorageError, match=f"127.0.0.1:{postgres.port}"):
            store.run(count)
    finally:
        postgres.start()


@pytest.mark.parametrize("in_a_batch", [False, True])
def test_a_frozen_writer_cannot_keep_its_locks(join, monkeypatch, in_a_batch):
    monkeypatch.setattr(engine, "FROZEN_SECONDS", 0.3)
    frozen, other, seen = join("frozen"), join("other"), []

    def work(db):
        count(db)
        if not seen:
            if in_a_batch:  # The server has had a statement of a pipeline, and waits for the rest.
                wire = db._server.pgconn
                wire.enter_pipeline_mode()
                wire.send_query_params(b"SELECT 1", None)
                wire.send_flush_request()
                wire.flush()
            seen.append(other.run(count))
            if in_a_batch:
                db._server.close()

    frozen.run(work)
    assert (seen, count(other.db)) == ([1], 3)


def test_rows_come_from_the_server_as_they_are_wanted(join):
    with (db := join("one").db).reading():
        rows = db.each("SELECT 1 / (5000 - n) FROM generate_series(1, 5000) AS n")
        assert next(rows) == (0,)
        rows.close()


def test_a_link_is_followed_though_another_robot_is_just_marking_it_nofollow(join, pool):
    (one := join("one")).start(A + "/", scope="web")
    (two := join("two")).start(B + "/", scope="web")
    url = "http://c.example/"
    barring, following = record(A + "/", url, nofollow=(url,)), record(B + "/", url)
    overlap(pool, one, one.receiving(barring), two, two.receiving(following))
    assert one.about(url).state == "pending"


def test_a_scope_that_opens_takes_up_a_link_that_is_just_being_added(join, pool):
    (one := join("one")).start(A + "/")
    (two := join("two")).start(B + "/")
    overlap(pool, one, one.receiving(record(A + "/", B + "/x")), two, two.receiving(record(B + "/")))
    assert one.about(B + "/x").state == "pending"


@pytest.fixture
def linked(join):
    """Two robots in mid-visit. The second has nothing left to do at B."""
    (one := join("one")).start(A + "/", scope="web")
    (two := join("two")).start(B + "/", scope="web")
    two.receive(B + "/")
    return one, two


def test_a_link_to_a_site_waits_for_its_robots_batch_and_undoes_none_of_it(linked, pool):
    one, two = linked
    storing, linking = record(B + "/other"), record(A + "/", B + "/other", B + "/x")
    overlap(pool, two, two.receiving(storing), one, one.receiving(linking))
    assert two.select(origin=B) == [B + "/x"]


def test_robots_whose_pages_link_to_no_site_of_the_crawl_do_not_wait_for_each_other(join):
    (one := join("one")).start(A + "/")
    (two := join("two")).start(B + "/")
    first, second = (
        each.receiving(record(site + "/", f"http://c.example/{each.name}"))
        for each, site in ((one, A), (two, B))
    )
    with one.db.writing(), two.db.writing():
        two.db.execute("SET LOCAL lock_timeout = 1000")
        first(one.db)
        second(two.db)
    assert one.pages() == [A + "/", B + "/"]


@pytest.mark.parametrize("link_comes_first", [True, False])
def test_a_link_wakes_a_site_whose_visit_is_just_ending(linked, pool, link_comes_first):
    one, two = linked
    steps = (one, one.receiving(record(A + "/", B + "/x"))), (two, two.ending(B))
    overlap(pool, *steps[not link_comes_first], *steps[link_comes_first])
    assert [each.origin for each in two.round().leases] == [B]


def test_near_twins_that_two_robots_store_at_once_are_paired(join, pool):
    (one := join("one")).start(A + "/")
    (two := join("two")).start(B + "/")
    first, second = (record(site + "/", title="T", text=f"{prose(1, 600)} {site[7]}") for site in (A, B))
    overlap(pool, one, one.receiving(first), two, two.receiving(second))
    assert one.pages() == [A + "/"]


def test_the_round_trips_of_a_batch_do_not_grow_with_its_pages_or_sites(join, tmp_path):
    store = join("one")

    def round_trips(sites, pages):
        origins = [f"http://{sites}-{number}.example" for number in range(sites)]
        store.start(*(f"{origin}/{number}" for origin in origins for number in range(pages)))
        updates = [
            store.arrival(record(f"{origin}/{number}", f"new/{number}", "http://c.example/"))
            for origin in origins
            for number in range(pages)
        ]
        work = store.writing(*updates, *(store.update(origin, demand=Demand(5)) for origin in origins))
        with (trace := tmp_path / f"trace-{sites}").open("w") as file:
            store.db._server.pgconn.trace(file.fileno())
            assert store.run(work).totals.pages == sites * pages
            store.db._server.pgconn.untrace()
        return trace.read_text().count("ReadyForQuery")

    assert round_trips(20, 5) <= round_trips(2, 2) + 2 <= 32


def test_a_robot_that_joins_undoes_nothing(join):
    (one := join("one")).run(runs.enter, "one", {"keywords": 5}, "rules", True, one.now)
    one.start(A + "/", A + "/x")
    one.receive(A + "/")
    one.write(ending=Ending(failure="down"))
    (two := join("two")).run(runs.enter, "two", {}, "other rules", True, two.now)
    two.start(A + "/")
    assert [one.about(url).state for url in (A + "/", A + "/x")] == ["received", "failed"]
    assert not two.leases
    with pytest.raises(UsageError, match=r"other robots .* --keywords \(5\)"):
        two.run(runs.enter, "two", {"keywords": 6}, "rules", True, two.now)
