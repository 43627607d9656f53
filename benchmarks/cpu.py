"""CPU time for summaries of the OpenJDK manual, beside Scrapy, nginx and wget2."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.corpora import manual
from benchmarks.figures import Figure
from benchmarks.lab import SUMMARIES, Lab, cpu, door, memory, one_core, same_job
from benchmarks.meters import by_http
from eros.core.limits import MIB
from tests.support.daemons import PROGRAMS

SPIDER = Path(__file__).with_name("spider.py")


def measure(lab: Lab) -> Iterator[Figure]:
    lab.enter_context(one_core())
    root = manual("openjdk")
    nginx = lab.web_server(root)
    server = lab.sidecar(nginx.url, root)
    lab.crawl(nginx.url, *door(server), *SUMMARIES)
    first = cpu(server)
    through_eros = lab.crawl(nginx.url, *door(server), *SUMMARIES)
    second = cpu(server) - first
    pages = through_eros.pages("eros")
    lab.crawl(nginx.url, *door(server))

    before = cpu(nginx)
    by_http(nginx.port, pages)
    sending = cpu(nginx) - before

    over_http = lab.crawl(nginx.url, "--no-eros", *SUMMARIES)
    same_job("the robot", len(over_http.pages("http")), len(pages))
    scrapy = lab.run(PROGRAMS / "scrapy", "runspider", SPIDER, "-a", f"site={nginx.url}", "-O", "items.jsonl")
    same_job("Scrapy", (scrapy.folder / "items.jsonl").read_bytes().count(b"\n"), len(pages))
    wget2 = lab.wget2(pages)

    peers = f"; wget2 takes {wget2.cpu:.1f} s only to download"
    yield _less("robot through EROS", through_eros.cpu, "Scrapy", scrapy.cpu, 25, peers)
    yield _less("robot over HTTP", over_http.cpu, "Scrapy", scrapy.cpu, 1.5)
    yield _less("server for a second robot", second, "the first", first, 15)
    yield _less("server for a second robot", second, "nginx", sending, 3)
    detail = f"{first:.1f} s against {sending:.1f} s"
    yield Figure(
        "CPU of the server for a first robot, against nginx", first / sending, 10, detail, ceiling=True
    )
    detail = "after three feeds, one of them of full text"
    yield Figure(
        "Server's memory at rest", memory(server.process.pid) / MIB, 60, detail, " MiB", ceiling=True
    )


def _less(we: str, ours: float, they: str, theirs: float, target: float, note: str = "") -> Figure:
    detail = f"{ours:.2f} s against {theirs:.1f} s{note}"
    return Figure(f"Less CPU, {we} against {they}", theirs / ours, target, detail)
