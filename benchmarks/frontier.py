"""What a large frontier costs: the time to claim work, rows and bytes for each page, and a robot's memory.

python -m benchmarks.frontier [claim] [size] [memory] [--pending 5000000] [--urls 1000000]
"""

import argparse
import statistics
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.corpora import manual
from eros.core.addresses import Trust
from eros.core.text import amount
from eros.policy.admission import NewWork
from eros.policy.links import Plan
from eros.policy.scope import Reach
from eros.runtime.connection import Connection
from eros.runtime.state import STORE_FILE
from eros.store import batches, leases, sites
from eros.store.batches import Update
from eros.store.frontier import Demand
from eros.store.keys import site_key
from eros.store.location import Location
from eros.store.visits import Ending
from tests.support.daemons import PROGRAMS, Daemons
from tests.support.postgres import Postgres
from tests.support.robot import eros
from tests.support.web import Site, page

FEW = 100_000
SITES = 1000
CLAIMS = 200
PAGES_WATCHED = 500


def fill(db: Connection, pending: int) -> None:
    """The rows are made by the database itself, which is quicker than adding URLs."""
    for number in range(SITES):
        origin = f"http://site{number}.example"
        with db.writing():
            sites.wake(db, {origin: NewWork(Trust.TYPED, Reach.NONE, False)}, {}, 0)
            db.execute(
                """WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $3)
                INSERT INTO urls (site, id, url, state, role, depth, referrer, score, hops)
                SELECT $1, n, $2 || '/articles/some-words-of-a-title-' || n, 'pending', 'page', 3,
                    $2 || '/articles/', (n * 7919) % 1009, 0 FROM numbers""",
                site_key(origin),
                origin,
                pending // SITES,
            )


def claim(db: Connection) -> float:
    """Seconds to lease a site, select its 16 best URLs, and let it go again."""
    began, now = time.perf_counter(), time.time()
    (lease,) = db.transact(leases.take_round, "robot", [], 1, now).leases
    written = db.transact(batches.write, [Update(lease, Trust.TYPED, demand=Demand(16))], Plan(), now)
    assert len(written.selections[lease.site].entries) == 16
    db.transact(batches.write, [Update(lease, Trust.TYPED, ending=Ending())], Plan(), now)
    return time.perf_counter() - began


def claiming(server: Postgres, home: Path, many: int) -> None:
    print(f"claiming work  {FEW:,} pending  {many:,} pending  ratio")
    for engine in "SQLite", "PostgreSQL":
        places = [
            Location(home / f"claim-{size}", None if engine == "SQLite" else server.new_database())
            for size in (FEW, many)
        ]
        with closing(places[0].open()) as small, closing(places[1].open()) as large:
            fill(small, FEW)
            fill(large, many)
            # In turns, so that whatever else the machine does weighs on both.
            times = [(claim(small), claim(large)) for _ in range(CLAIMS)]
        few, most = (1000 * statistics.median(column) for column in zip(*times, strict=True))
        print(f"{engine:13}  {few:12.2f} ms  {most:14.2f} ms  {most / few:.2f}", flush=True)


def sizing(server: Postgres, home: Path) -> None:
    database, state = server.new_database(), home / "size"
    with Daemons(home) as daemons:
        site = daemons.nginx(manual("postgresql")).url
        for where in ("--database", database), ("--state", state):
            eros("crawl", site, "--delay", 0, *where)
    with closing(Location(database=database).open_to_read()) as db:
        pages = sites.total_pages(db)
        tables = db.all(
            """SELECT tablename, pg_total_relation_size(tablename::text) FROM pg_tables
            WHERE schemaname = 'eros' AND tablename IN ('urls', 'records', 'history', 'bands')"""
        )
        print(f"\nthe PostgreSQL manual, {pages:,} pages\ntable    rows a page  bytes a page, with indexes")
        for table, size in tables:
            print(f"{table:8} {db.value(f'SELECT count(*) FROM {table}') / pages:11.2f}  {size / pages:,.0f}")
    in_all, in_sqlite = sum(size for _, size in tables), (state / STORE_FILE).stat().st_size
    print(f"in all: {amount(in_all / pages)} a page; in SQLite {amount(in_sqlite / pages)}", flush=True)


def peak(daemons: Daemons, site: Site, *arguments: object) -> int:
    """The most resident memory of a command and its workers, until it ends or has read some pages."""
    command, most, enough = daemons.start(PROGRAMS / "eros", *arguments), 0, len(site.hits) + PAGES_WATCHED
    process = psutil.Process(command.process.pid)
    while command.process.poll() is None and len(site.hits) < enough:
        with suppress(psutil.Error):
            most = max(most, sum(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.05)
    assert not command.process.poll(), command.log
    command.kill()
    return most


def remembering(home: Path, count: int) -> None:
    with Site({"*": lambda hit: page(hit.path)}) as site, Daemons(home) as daemons:
        peaks = {}
        for size in 1000, count:
            listed, added, given = (home / f"{name}-{size}" for name in ("list", "added", "given"))
            with listed.open("w") as file:
                file.writelines(
                    site.url(f"/articles/{n % 997}/some-words-of-a-title-{n}\n") for n in range(size)
                )
            peaks[size] = (
                peak(daemons, site, "add", listed, "--state", added),
                peak(daemons, site, "crawl", "--delay", 0, "--state", added),
                peak(daemons, site, "crawl", listed, "--delay", 0, "--state", given),
            )
    print(f"\npeak memory, with workers  1,000 URLs  {count:,} URLs  ratio")
    for name, few, many in zip(("add FILE", "crawl, after it", "crawl FILE"), *peaks.values(), strict=True):
        print(f"{name:25}  {amount(few):>10}  {amount(many):>14}  {many / few:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["claim", "size", "memory"])
    parser.add_argument("--pending", type=int, default=5_000_000)
    parser.add_argument("--urls", type=int, default=1_000_000)
    given = parser.parse_args()
    with TemporaryDirectory() as home, closing(Postgres(max_wal_size="4GB")) as server:
        if "claim" in given.parts:
            claiming(server, Path(home), given.pending)
        if "size" in given.parts:
            sizing(server, Path(home))
        if "memory" in given.parts:
            remembering(Path(home), given.urls)


if __name__ == "__main__":
    main()
