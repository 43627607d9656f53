"""The worker's side of a feed: entries of the catalog become shards."""

import time
from pathlib import Path

from msgspec import Struct

from eros.core.digest import ANY_ROBOT
from eros.core.records import AVOID, USE_HTTP, Record
from eros.core.robots import Robots
from eros.protocol.parcel import ParcelHead
from eros.protocol.requests import Request
from eros.server.catalog import packing
from eros.server.catalog.entries import SLICE_SECONDS, CatalogEntry
from eros.server.exposure import allows
from eros.server.files import folder


class Source(Struct, frozen=True):
    """What shards are made from, and where they go. `index_url` is where robots will find the feed."""

    state: Path
    out: Path
    robots_txt: bytes
    index_url: str


def readers(robots: Robots, index_url: str) -> list[str]:
    """The robots that robots.txt names and lets read the feed."""
    return [name for name in sorted(robots.named) if allows(robots, index_url, name)]


def denied_to(robots: Robots, names: list[str], url: str) -> str | None:
    """A file cannot tell who reads it, so it holds no page that one of its readers is denied."""
    return next((name for name in names if not allows(robots, url, name)), None)


def write(source: Source, head: ParcelHead, groups: list[list[CatalogEntry]]) -> list[tuple[str, int]]:
    """Writes the first group's shard, and as many more as a moment allows. Returns their names and sizes."""
    robots, request = packing.parsed_robots(source.robots_txt), Request(head.site, ANY_ROBOT, head.options)
    names, written, deadline = readers(robots, source.index_url), [], time.monotonic() + SLICE_SECONDS
    for group in groups:
        # A host may answer for a file that the build lacks, as with a redirect, so errors are left to it.
        items = [
            entry
            if (entry.status or 400) < 400 and not denied_to(robots, names, entry.url)
            else Record(entry.url, verdict=AVOID if entry.is_avoided else USE_HTTP)
            for entry in group
        ]
        data = packing.pack(source.state, request, source.robots_txt, head, items).data
        written.append((folder.add(source.out, data, "zst"), len(data)))
        if time.monotonic() > deadline:
            break
    return written
