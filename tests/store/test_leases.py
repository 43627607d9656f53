import pytest

from eros.core.addresses import Trust
from eros.store import batches, leases, robots, runs, sites, visits
from eros.store.batches import Update
from eros.store.frontier import Demand
from eros.store.keys import site_key
from eros.store.visits import Ending
from tests.support.store import A, B, record


def hosts(count):
    return [f"http://site{number}.example/" for number in range(count)]


def even_out(stores, connections):
    """Rounds in which each robot gives up its surplus, as its scheduler would."""
    for _ in range(6):
        for store, count in zip(stores, connections, strict=True):
            for _ in range(store.round(connections=count).surplus):
                store.end(next(iter(store.leases)))
    return [len(store.leases) for store in stores]


def test_a_host_with_all_its_sites_has_one_robot(store, join):
    store.start(A + "/")
    (other := join("other")).start(A + ":8080/")
    assert not other.leases
    assert other.round().next_due == other.now
    assert [lease.origin for lease in store.round().leases] == [A + ":8080"]


def test_a_silent_robot_loses_its_host_and_can_write_no_more(store, join):
    store.start(A + "/")
    store.select()
    store.fall_silent(robots.LEASE_SECONDS - 5)
    other = join("other")
    assert not other.round().leases
    store.fall_silent(7)
    other.round()
    assert other.begin().cut_short
    assert store.run(store.receiving(record(A + "/"))).lost == {store.leases[A]}
    assert store.write(notes=sites.SiteNotes(note="stale")).lost == {store.leases[A]}
    assert (store.pages(), store.totals().top_sites[0].note) == ([], None)


def test_a_lease_that_has_run_out_is_void_even_if_nobody_takes_the_host(store, join):
    store.start(A + "/")
    store.fall_silent(robots.LEASE_SECONDS + 2)
    join("other").round(most=0)
    store.round()
    assert store.run(store.receiving(record(A + "/"))).lost == {store.leases[A]}


def test_a_lost_lease_spoils_no_other_update_of_its_batch(store):
    store.start(A + "/", B + "/")
    store.db.execute("UPDATE hosts SET fence = fence + 1 WHERE host = 'a.example'")
    store.run(store.writing(store.arrival(record(A + "/")), store.arrival(record(B + "/"))))
    assert store.pages() == [B + "/"]


def test_a_robot_that_leaves_hands_on_its_hosts_and_their_pauses(store, join):
    store.start(A + "/")
    store.write(next_request=1234.5)
    store.run(robots.resign, store.name)
    (other := join("other")).round()
    assert other.begin().next_request == 1234.5


@pytest.mark.parametrize(
    ("count", "connections", "shares"),
    [(12, [1, 1, 1], [4, 4, 4]), (4, [1, 1, 1], [1, 1, 2]), (1, [1, 1], [0, 1]), (8, [2, 6], [2, 6])],
)
def test_hosts_even_out_by_connections(join, count, connections, shares):
    stores = [join(f"robot{number}") for number in range(len(connections))]
    stores[0].start(*hosts(count))
    assert sorted(even_out(stores, connections)) == shares


def test_nothing_is_set_aside_for_a_robot_that_is_full_or_silent(store, join):
    (small := join("small")).round(most=1)
    (silent := join("silent")).round()
    silent.fall_silent(robots.SILENCE_SECONDS + 2)
    store.start(*hosts(9))
    small.round(most=1)
    store.round()
    assert (len(store.leases), len(small.leases)) == (8, 1)


def test_robots_are_never_promised_more_pages_than_are_left(store, join):
    store.start(A + "/")
    store.receive(A + "/")
    (other := join("other")).round()
    assert store.run(robots.reserve, store.name, 11, 0, True) == (1, 5)
    assert other.run(robots.reserve, other.name, 11, 5, True) == (1, 5)
    assert store.run(robots.reserve, store.name, 11, 0, False) == (1, 0)
    assert other.run(robots.reserve, other.name, 11, 5, True) == (1, 8)


def effort(db, work):
    """What the engine counts of its own work: SQLite's steps, or the rows that PostgreSQL reads."""
    if db.shared:
        rows_read = "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables"
        before = db.value(rows_read)
        work(db)
        return db.value(rows_read) - before
    steps = []
    db._sqlite.set_progress_handler(lambda: steps.append(1), 1)
    work(db)
    db._sqlite.set_progress_handler(None, 1)
    return len(steps)


def test_beginning_a_run_and_claiming_work_take_no_more_effort_in_a_large_frontier(store):
    """One site is large, and the average one tiny: a plan that suits the average would read it whole."""

    def grow(db, count):
        db.execute(
            """WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $3)
            INSERT INTO urls (site, id, url, state, role, score, hops)
            SELECT CASE WHEN n % 2 = 0 THEN $1 ELSE n END, n * 7919 % 20011, $2 || '/' || n,
                'pending', 'page', 0, 0 FROM numbers""",
            site_key(A),
            A,
            count,
        )

    def claim(db):
        runs.begin(db, "rules", store.now)
        (lease,) = leases.take_round(db, store.name, [], 1, store.now).leases
        visits.begin(db, [lease], store.now, stays=False, ranks=False)
        for demand, count in (Demand(16), 16), (Demand(16, new_pages=False), 0):
            update = Update(lease, Trust.TYPED, demand=demand, ending=Ending(demand.new_pages))
            assert (
                len(batches.write(db, [update], store.plan, store.now).selections[lease.site].entries)
                == count
            )

    store.start(*(f"{A}/start/{number}" for number in range(20)))
    small = store.run(effort, claim)
    store.run(grow, 20_000)
    if store.db.shared:  # As it comes to by itself.
        store.db.execute("ANALYZE urls")
    assert 0 < max(store.run(effort, claim) for _ in range(15)) < 2 * small
