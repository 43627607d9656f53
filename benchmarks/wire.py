"""Bytes of a first crawl, against the same pages by gzip HTTP."""

from collections.abc import Iterator
from contextlib import closing

from benchmarks.corpora import manual
from benchmarks.figures import Figure
from benchmarks.lab import SUMMARIES, Lab, door
from benchmarks.meters import Relay, by_http
from eros.core.text import amount

# For summaries, and for full text.
TARGETS = {"Python": (35, 2.5), "PostgreSQL": (14, 2.2), "OpenJDK": (19, 4.5)}


def measure(lab: Lab) -> Iterator[Figure]:
    for name, targets in TARGETS.items():
        root = manual(name.lower())
        nginx = lab.web_server(root)
        server = lab.sidecar(nginx.url, root)
        relay = lab.enter_context(closing(Relay(server.port)))
        costs = {}
        for kind, options in ("summaries", SUMMARIES), ("full text", ()):
            pages = lab.crawl(nginx.url, *door(server, relay.url), *options).pages("eros")
            costs[kind] = relay.take_count()
        # What the robot itself asked of the web server, which is robots.txt, is on its bill.
        asked = dict.fromkeys(nginx.url + target[1:] for target in nginx.hits())
        besides, plain = by_http(nginx.port, asked).size, by_http(nginx.port, pages).size
        for (kind, cost), target in zip(costs.items(), targets, strict=True):
            detail = f"{amount(cost + besides)} against {amount(plain)}, for {len(pages):,} pages"
            yield Figure(f"Fewer bytes, {name}, {kind}", plain / (cost + besides), target, detail)
