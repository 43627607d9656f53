"""Many small pages by HTTP: CPU beside Scrapy, PostgreSQL's pace, and what a large crawl writes to disk."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.cpu import SPIDER
from benchmarks.figures import Figure
from benchmarks.lab import SUMMARIES, Lab, Run, one_core, same_job
from benchmarks.scale import made_up_site
from eros.core.text import amount
from eros.store.location import Location
from eros.store.reader import reading
from tests.support.daemons import PROGRAMS
from tests.support.parts import free_port
from tests.support.postgres import Postgres

SITES, PAGES_EACH = 200, 50
LARGE_SITE = 30_000
LISTS = 100_000, 1_000_000


def measure(lab: Lab) -> Iterator[Figure]:
    yield from _many_sites(lab)
    yield from _one_large_site(lab)


def _many_sites(lab: Lab) -> Iterator[Figure]:
    root, port, hosts = lab.folder(), free_port(), [f"127.0.1.{number + 1}" for number in range(SITES)]
    for host in hosts:
        (root / host).mkdir()
        made_up_site(root / host, PAGES_EACH, words=300, seed=host)
    sites, pages = [f"http://{host}:{port}/" for host in hosts], SITES * PAGES_EACH
    starts = [site + "index.html" for site in sites]
    spider = "runspider", SPIDER, "-a", f"site={' '.join(sites)}", "-s", "CONCURRENT_REQUESTS=64"
    with one_core():
        lab.web_server(root / "$host", "".join(f"listen {host}:{port};" for host in hosts))
        scrapy = lab.run(PROGRAMS / "scrapy", *spider, "-O", "items.jsonl")
        held = _crawl(lab, lab.folder(), *starts, *SUMMARIES)
    same_job("the robot", len(held.pages("http")), pages)
    same_job("Scrapy", (scrapy.folder / "items.jsonl").read_bytes().count(b"\n"), pages)
    local = _crawl(lab, lab.folder(), *starts, *SUMMARIES)
    same_job("the robot", len(local.pages("http")), pages)
    with closing(Postgres(fsync="on")) as server:
        database = server.new_database()
        shared = lab.run(
            PROGRAMS / "eros", "crawl", *starts, "--delay", 0, "--database", database, *SUMMARIES
        )
        with reading(Location(database=database)) as reader:
            same_job("the robot on PostgreSQL", reader.stats.totals().pages, pages)
    detail = f"{held.cpu:.1f} s against {scrapy.cpu:.1f} s; the robot on all cores, {local.cpu:.1f} s"
    yield Figure("Less CPU, robot on 200 sites against Scrapy", scrapy.cpu / held.cpu, 3.5, detail)
    detail = f"{pages / shared.seconds:.0f} pages a second against {pages / local.seconds:.0f}"
    yield Figure("Time on PostgreSQL against SQLite", shared.seconds / local.seconds, 2, detail, ceiling=True)


def _one_large_site(lab: Lab) -> Iterator[Figure]:
    site = lab.web_server(made_up_site(lab.folder(), LARGE_SITE, words=200)).url
    whole = lab.crawl(site)
    same_job("the robot", len(whole.pages("http")), LARGE_SITE)
    detail = f"for a store of {amount(sum(file.stat().st_size for file in whole.folder.iterdir()))}"
    yield Figure(f"Written for {LARGE_SITE:,} pages", whole.written / 1e6, 1000, detail, " MB", ceiling=True)

    runs = []
    for size in LISTS:
        listed, state = lab.folder() / "urls.txt", lab.folder()
        listed.write_text("".join(f"{site}index.html?{number}\n" for number in range(size)))
        runs.append([_crawl(lab, state, listed, "--max-pages", 20), _crawl(lab, state, "--max-pages", 40)])
    (few, few_again), (many, many_again) = runs
    for name, small, large, target, written in (
        ("CPU", few.cpu, many.cpu, 13, "{:.1f} s".format),
        ("writes", few.written, many.written, 20, amount),
        ("CPU to resume", few_again.cpu, many_again.cpu, 1.5, "{:.2f} s".format),
    ):
        detail = f"{written(large)} for {LISTS[1]:,} URLs, {written(small)} for {LISTS[0]:,}"
        yield Figure(f"Ten times the start URLs, {name}", large / small, target, detail, ceiling=True)


def _crawl(lab: Lab, state: Path, *arguments: object) -> Run:
    return lab.run(PROGRAMS / "eros", "crawl", *arguments, "--delay", 0, "--state", state, folder=state)
