"""A crawl's links, read as a graph."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from eros.core import urls
from eros.core.records import Record, read_record
from eros.policy.graph import Graph
from eros.policy.leads import Place, Role, onward
from eros.policy.rules import REDIRECTS
from eros.policy.strategies import START_SCORE
from eros.runtime.connection import Connection
from eros.store.keys import keys
from eros.store.reader import Reader
from eros.store.twins import Originals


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
            if (location := moved.get(urls.key(url))) is None:
                break
            url = location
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
        read_record(data) for (data,) in reader.db.each("SELECT record FROM records WHERE twin IS NULL")
    )
    return stands_for, {urls.key(each.url): urls.tidy(each.location) for each in others if each.location}


def seeds(db: Connection) -> dict[str, Place]:
    """Where the crawl began: its start URLs, and its sitemaps."""
    rows = db.all("SELECT url, role FROM urls WHERE (depth = 0 AND referrer IS NULL) OR role = 'sitemap'")
    start = Place(depth=0, score=START_SCORE, start="/")
    return {url: Place(Role.SITEMAP) if role == Role.SITEMAP else start for url, role in sorted(rows)}


def fetched_urls(db: Connection) -> list[str]:
    return [url for (url,) in db.each("SELECT url FROM records")]


def stored_record(db: Connection, url: str) -> Record:
    return read_record(db.value("SELECT record FROM records WHERE site = $1 AND id = $2", *keys(url)))


def records_after(db: Connection, url: str | None, most: int) -> list[Record]:
    """The next few in the store's own order, with nothing but where they lead."""
    after = keys(url) if url else (-(2**63), -(2**63))
    rows = db.each(
        "SELECT record FROM records WHERE (site, id) > ($1, $2) ORDER BY site, id LIMIT $3", *after, most
    )
    records = (read_record(data) for (data,) in rows)
    return [Record(record.url, links=tuple(onward(record))) for record in records]


def add_links(graph: Graph, record: Record) -> None:
    """As the frontier sees them: whether or not they have been fetched, and a redirect as one more link."""
    page = urls.key(record.url)
    graph.link(page, (link for link in map(_name, onward(record)) if link != page))


def rescore(db: Connection, names: Sequence[str], scores: Sequence[float]) -> None:
    db.many(
        "UPDATE urls SET score = $3 WHERE site = $1 AND id = $2 AND state = 'pending'",
        sorted((*keys(name), score) for name, score in zip(names, scores, strict=True)),
    )


def _name(link: str) -> str:
    return urls.key(urls.tidy(link))


def _pages(reader: Reader) -> Iterator[tuple[Record, int]]:
    for data, twin in reader.db.each("SELECT record, twin FROM records WHERE twin IS NOT NULL"):
        yield read_record(data), twin
