"""A crawl's links, read as a graph."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from eros.core import urls
from eros.core.records import Record, read_record
from eros.policy.graph import Graph
from eros.policy.links import Discovery, Role, onward
from eros.policy.rules import REDIRECTS
from eros.policy.strategies import START_SCORE
from eros.runtime.connection import Connection
from eros.store.duplicates import Originals
from eros.store.keys import keys


class LinkGraph:
    def __init__(self, db: Connection, originals: Originals) -> None:
        self._db, self._originals = db, originals

    def pages(self, *, beyond: bool = False) -> Graph:
        """The pages with content that duplicate no other, and the links among them to follow, each once.

        A redirect or a duplicate counts as the page that it stands for, and no page links to itself.
        With `beyond`, the URLs that they link to and that are no such page are numbered after them.
        """
        others = (
            read_record(data)
            for (data,) in self._db.each("SELECT record FROM records WHERE content_key IS NULL")
        )
        moved = {urls.key(each.url): urls.tidy(each.location) for each in others if each.location}
        graph = Graph(sorted(set(self.originals.values())))

        @lru_cache(maxsize=1 << 16)
        def target(link: str) -> str | None:
            url = urls.tidy(link)
            for _ in range(REDIRECTS):
                if (location := moved.get(urls.key(url))) is None:
                    break
                url = location
            return self.originals.get(urls.key(url), url if beyond else None)

        shared = {page: set[str]() for key, page in self.originals.items() if key != urls.key(page)}
        for record, _ in self._pages():
            page = self.originals[urls.key(record.url)]
            linked = shared.get(page, set())
            fresh = sorted({*filter(None, map(target, record.followed()))} - linked - {page})
            linked.update(fresh)
            graph.link(page, fresh)
        return graph

    @cached_property
    def originals(self) -> dict[str, str]:
        """By `urls.key`, the original of each page, which is mostly itself."""
        return {urls.key(record.url): self._originals.of(record, key) for record, key in self._pages()}

    def seeds(self) -> dict[str, Discovery]:
        """Where the crawl began: its start URLs, and its sitemaps."""
        rows = self._db.all(
            "SELECT url, role FROM urls WHERE (depth = 0 AND referrer IS NULL) OR role = 'sitemap'"
        )
        start = Discovery(depth=0, score=START_SCORE, start="/")
        return {url: Discovery(Role.SITEMAP) if role == Role.SITEMAP else start for url, role in sorted(rows)}

    def fetched_urls(self) -> list[str]:
        return [url for (url,) in self._db.each("SELECT url FROM records")]

    def record(self, url: str) -> Record:
        return read_record(
            self._db.value("SELECT record FROM records WHERE site = $1 AND id = $2", *keys(url))
        )

    def _pages(self) -> Iterator[tuple[Record, int]]:
        for data, key in self._db.each(
            "SELECT record, content_key FROM records WHERE content_key IS NOT NULL"
        ):
            yield read_record(data), key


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
    graph.link(page, (key for link in onward(record) if (key := urls.key(urls.tidy(link))) != page))


def rescore(db: Connection, names: Sequence[str], scores: Sequence[float]) -> None:
    db.many(
        "UPDATE urls SET score = $3 WHERE site = $1 AND id = $2 AND state = 'pending'",
        sorted((*keys(name), score) for name, score in zip(names, scores, strict=True)),
    )
