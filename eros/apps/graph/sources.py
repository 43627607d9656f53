"""What a simulated robot crawls: a store's records, or an edge list."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from eros.core import urls
from eros.core.errors import UsageError
from eros.core.records import Record
from eros.core.text import quoted
from eros.policy.graph import Graph
from eros.policy.links import Discovery, FoundLink, Plan, links_of
from eros.policy.strategies import START_SCORE, Page
from eros.store import graph as stored
from eros.store.reader import Snapshot

_START = Discovery(depth=0, score=START_SCORE, start="/")


class StoredWeb:
    """A URL that the crawl never fetched, for whatever reason, is not fetched here either."""

    site = staticmethod(urls.origin)
    key = staticmethod(urls.key)
    add_links = staticmethod(stored.add_links)

    def __init__(self, reader: Snapshot, starts: Sequence[str] = ()) -> None:
        self.fetch = reader.graph.record
        self._fetched = {urls.key(url): url for url in reader.graph.fetched_urls()}
        self._originals = reader.graph.originals
        self.graph = reader.graph.pages()
        typed = [urls.tidy(urls.typed(start)) for start in starts]
        if unknown := [url for url in typed if urls.key(url) not in self._fetched]:
            raise UsageError(f"this crawl has not fetched {unknown[0]}")
        seeds = dict.fromkeys(typed, _START) or reader.graph.seeds()
        self.seeds = {
            name: found for url, found in seeds.items() if (name := self._fetched.get(urls.key(url)))
        }

    def page(self, name: str) -> str | None:
        """Its name in the graph, which for a duplicate is another; None if it has no content."""
        return self._originals.get(urls.key(name))

    def links(self, record: Record, found: Discovery, plan: Plan) -> Iterator[FoundLink]:
        for link in links_of(record, found, plan, repeats=0, cookies=False):
            if not link.refusal and (name := self._fetched.get(urls.key(link.url))):
                yield link if name == link.url else FoundLink(name, link.found)


class ListedWeb:
    """Every name is a page with nothing but links. A crawl starts from the first, unless told otherwise."""

    def __init__(self, graph: Graph, starts: Sequence[str] = ()) -> None:
        if unknown := [name for name in starts if name not in graph.numbers]:
            raise UsageError(f"no edge names {quoted(unknown[0])}")
        self.graph = graph
        self.seeds = dict.fromkeys(starts or graph.names[:1], _START)
        self._links = defaultdict[str, list[str]](list)
        for source, target in graph.edges():
            if source != target:
                self._links[graph.names[source]].append(graph.names[target])

    def fetch(self, name: str) -> Record:
        return Record(name, 200, links=tuple(dict.fromkeys(self._links.get(name, ()))))

    def page(self, name: str) -> str:
        return name

    def site(self, name: str) -> str:
        return "/".join(name.split("/", 3)[:3]) if "://" in name else ""

    def links(self, record: Record, found: Discovery, plan: Plan) -> Iterator[FoundLink]:
        depth, links = found.depth or 0, record.links or ()
        scores = plan.strategy.scores(Page(record, depth, found.score), links)
        return (
            FoundLink(link, Discovery(depth=depth + 1, score=scores[link]))
            for link in links
            if link in scores
        )

    def add_links(self, graph: Graph, record: Record) -> None:
        graph.link(record.url, record.links or ())

    def key(self, name: str) -> str:
        return name


# Each has a `graph` of the pages that are to be found, and the `seeds` from which a crawl sets out.
Web = StoredWeb | ListedWeb
