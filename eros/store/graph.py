"""A crawl's links, read as a graph. These calls block."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import json

from eros.core import urls
from eros.core.records import Record
from eros.policy.graph import Graph
from eros.policy.rules import REDIRECTS
from eros.store.reader import Reader
from eros.store.twins import Originals

_read_record = json.Decoder(Record).decode


def link_graph(reader: Reader, *, beyond: bool = False) -> Graph:
    """The pages that `reader.pages` gives, and the links among them that may be followed, each once.

    A redirect or a duplicate counts as the page that it stands for, and no page links to itself.
    With `beyond`, the URLs that they link to and that are no such page are numbered after them.
    """
    stands_for, moved = aliases(reader)
    graph = Graph(sorted(set(stands_for.values())))

    @lru_cache(maxsize=1 << 16)
    def target(link: str) -> str | None:
        url = urls.tidy(link)
        for _ in range(REDIRECTS):
            if (onward := moved.get(urls.key(url))) is None:
                break
            url = onward
        return stands_for.get(urls.key(url), url if beyond else None)

    shared = {page: set[str]() for key, page in stands_for.items() if key != urls.key(page)}
    for record, _ in _pages(reader):
        page = stands_for[urls.key(record.url)]
        linked = shared.get(page, set())
        fresh = sorted({*filter(None, map(target, record.followed()))} - linked - {page})
        linked.update(fresh)
        graph.link(page, fresh)
    return graph


def aliases(reader: Reader) -> tuple[dict[str, str], dict[str, str]]:
    """By `urls.key`: the original of each page, which is mostly itself, and where each redirect leads."""
    originals = Originals(reader.db)
    stands_for = {urls.key(record.url): originals.of(record, twin) for record, twin in _pages(reader)}
    others = (
        _read_record(data) for (data,) in reader.db.each("SELECT record FROM records WHERE twin IS NULL")
    )
    return stands_for, {urls.key(each.url): urls.tidy(each.location) for each in others if each.location}


def _pages(reader: Reader) -> Iterator[tuple[Record, int]]:
    for data, twin in reader.db.each("SELECT record, twin FROM records WHERE twin IS NOT NULL"):
        yield _read_record(data), twin
