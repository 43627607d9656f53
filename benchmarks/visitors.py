"""What five robots add to the 99th percentile of visitors' waits on a loaded dynamic site."""

import os
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

from benchmarks import dynamic_site
from benchmarks.figures import Figure, Unmeasurable
from benchmarks.lab import DIRECT, Lab, crawl_command, crawled_pages, one_core, same_job
from tests.support.daemons import listening
from tests.support.parts import free_port

ROBOTS = 5
LOAD = 0.5
_LONGEST_SECONDS = 300


def measure(lab: Lab) -> Iterator[Figure]:
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        raise Unmeasurable("the site needs a core that the robots do not use")
    lab.enter_context(one_core())  # The application, its EROS server and the visitors.
    port = free_port()
    site = f"http://127.0.0.1:{port}/"
    lab.start(sys.executable, dynamic_site.__file__, port).wait_for(lambda: listening(port, "tcp"))
    server = lab.twistd("eros-server", "--site", site, "--origin", site)  # With its own gate and priority.

    def beside_robots(via: str, *door: str) -> list[float]:
        elsewhere = "taskset", "--cpu-list", ",".join(map(str, cores - {min(cores)}))
        states = [lab.folder() for _ in range(ROBOTS)]
        robots = [lab.start(*elsewhere, *crawl_command(site, state, *door), env=DIRECT) for state in states]
        waits = _visit(port, lambda _: any(robot.process.poll() is None for robot in robots))
        for state in states:
            same_job("a robot", len(crawled_pages(state, via)), dynamic_site.PAGES)
        return waits

    by_http, by_eros = beside_robots("http", "--no-eros"), beside_robots("eros", "--eros", server.url)
    alone = _visit(port, lambda count: count < max(len(by_http), len(by_eros)))
    # The same visitors come each time, so each crawl is held against as many of them as it met.
    theirs, ours = (_p99(waits) - _p99(alone[: len(waits)]) for waits in (by_http, by_eros))
    detail = f"{ours:.0f} ms through EROS and {theirs:.0f} ms by HTTP, on top of {_p99(alone):.0f} ms"
    yield Figure(
        "Delay added to visitors' p99", 100 * ours / theirs, 10, detail, " % of HTTP's", ceiling=True
    )


def _visit(port: int, goes_on: Callable[[int], bool]) -> list[float]:
    """Visitors come at random, whether or not the last ones have been served. Gives each one's wait."""

    def wait(came: float) -> float:
        with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            connection.request("GET", "/index.html")
            connection.getresponse().read()
        return time.monotonic() - came

    chance, visits = random.Random(1), []
    began = comes = time.monotonic()
    with ThreadPoolExecutor(64) as visitors:
        while goes_on(len(visits)) and comes < began + _LONGEST_SECONDS:
            comes += chance.expovariate(LOAD / dynamic_site.PAGE_SECONDS)
            time.sleep(max(0, comes - time.monotonic()))
            visits.append(visitors.submit(wait, comes))
    return [visit.result() for visit in visits]


def _p99(waits: list[float]) -> float:
    return 1000 * statistics.quantiles(waits, n=100)[-1]
