"""Pages a second on a web of slow loopback sites: against --connections, and with 1, 2 and 4 robots.

python -m benchmarks.cluster [--sites 300] [--latency 0.5] [--seconds 15]
"""

import argparse
import asyncio
import random
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from eros.store import sites
from eros.store.location import Location
from tests.support.daemons import PROGRAMS, Daemons, until
from tests.support.postgres import Postgres
from tests.support.robot import eros
from tests.support.web import prose

CONNECTIONS = 4, 16, 64, 256
ROBOTS = 1, 2, 4
# Few enough that four robots, their workers and PostgreSQL leave two cores room.
CONNECTIONS_EACH = 4
SETTLING = 6.0
PAGES_PER_SITE = 100_000


class SlowWeb:
    """Each site has an address of its own. A page has 300 words, 10 links within its site and 2 to others."""

    def __init__(self, count: int, latency: float) -> None:
        self._latency = latency
        self._words = prose("web", 5000).split()
        loop = asyncio.new_event_loop()
        self.origins: list[str] = []
        self._servers = []
        for number in range(count):
            host = f"127.1.{number // 250}.{number % 250 + 1}"
            server = loop.run_until_complete(asyncio.start_server(partial(self._serve, number), host, 0))
            self._servers.append(server)
            self.origins.append(f"http://{host}:{server.sockets[0].getsockname()[1]}")
        Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, site: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, asyncio.IncompleteReadError):
            while True:
                path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
                status, body = 404, b""
                if path == "/" or path[1:].isdigit():
                    await asyncio.sleep(self._latency)
                    status, body = 200, self._page(site, path).encode()
                head = f"HTTP/1.1 {status} \r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
                writer.write(head.encode() + body)

    def _page(self, site: int, path: str) -> str:
        chance = random.Random(f"{site}{path}")
        origins = [""] * 10 + chance.choices(self.origins, k=2)
        links = (f'<a href="{origin}/{chance.randrange(PAGES_PER_SITE)}">more</a>' for origin in origins)
        title, text = (" ".join(chance.choices(self._words, k=count)) for count in (4, 300))
        return f"<!doctype html><html lang=en><title>{title}</title><p>{text}<p>{' '.join(links)}"


def rate(server: Postgres, web: SlowWeb, robots: int, connections: int, seconds: float) -> float:
    """Pages stored each second, once the robots have shared out the hosts."""
    database = server.new_database()
    eros("add", *web.origins, "--scope", "site", "--database", database)
    arguments = "crawl", "--database", database, "--delay", 0, "--connections", connections
    with (
        TemporaryDirectory() as home,
        Daemons(Path(home)) as daemons,
        closing(Location(database=database).open_to_read()) as db,
    ):
        started = [daemons.start(PROGRAMS / "eros", *arguments) for _ in range(robots)]
        # Opening a site costs as much as several pages, and all are opened at the start.
        enough = 6 * robots * connections
        until(lambda: sites.total_pages(db) >= enough or started[0].process.poll() is not None, 300)
        time.sleep(SETTLING)
        began, before = time.monotonic(), sites.total_pages(db)
        time.sleep(seconds)
        assert all(robot.process.poll() is None for robot in started), [robot.log for robot in started]
        return (sites.total_pages(db) - before) / (time.monotonic() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=300)
    parser.add_argument("--latency", type=float, default=0.5, help="seconds that each page takes")
    parser.add_argument("--seconds", type=float, default=15, help="of each measurement")
    given = parser.parse_args()
    web = SlowWeb(given.sites, given.latency)
    print(f"{given.sites} sites, {given.latency:g} s a page")
    with closing(Postgres(fsync="on")) as server:
        print("\nconnections  pages/s  of what the latency allows")
        for connections in CONNECTIONS:
            pages = rate(server, web, 1, connections, given.seconds)
            print(f"{connections:11}  {pages:7.1f}  {pages * given.latency / connections:.0%}", flush=True)
        print(f"\nrobots  pages/s  against one ({CONNECTIONS_EACH} connections each)")
        rates = []
        for robots in ROBOTS:
            rates.append(rate(server, web, robots, CONNECTIONS_EACH, given.seconds))
            print(f"{robots:6}  {rates[-1]:7.1f}  {rates[-1] / rates[0]:.2f}", flush=True)


if __name__ == "__main__":
    main()
