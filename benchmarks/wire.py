"""Bytes of a first crawl, against the same pages by gzip HTTP."""

from collections.abc import Iterator
from contextlib import closing
from itertools import zip_longest

from benchmarks.corpora import manual
from benchmarks.figures import Figure
from benchmarks.lab import SUMMARIES, Lab, door
from benchmarks.meters import Relay, by_http
from eros.core.text import amount

KINDS = {
    "summaries": SUMMARIES,
    "full text": (),
    "type T": ("--type", "T"),
    "type T without text": ("--type", "T", "--words", "0"),
}
# For summaries, and for full text.
TARGETS = {"Python": (35, 2.5), "PostgreSQL": (14, 2.2), "OpenJDK": (19, 4.5)}


def measure(lab: Lab) -> Iterator[Figure]:
    for name, targets in TARGETS.items():
        root = manual(name.lower())
        nginx, peer = lab.web_server(root), lab.web_server(root)
        server = lab.sidecar(nginx.url, root)
        relay = lab.enter_context(closing(Relay(server, nginx)))
        for (kind, options), target in zip_longest(KINDS.items(), targets):
            pages = lab.crawl(nginx.url, *door(server, relay.url), *options).pages("eros")
            ours, theirs = relay.take_count(), by_http(peer.port, pages).size
            detail = f"{amount(ours)} against {amount(theirs)}, for {len(pages):,} pages"
            yield Figure(f"Fewer bytes, {name}, {kind}", theirs / ours, target, detail)
