"""How soon each order of crawling comes to the pages that matter."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from math import ceil

from msgspec import Struct

from eros.apps.graph.ranking import ranked
from eros.apps.graph.replay import replay
from eros.apps.graph.sources import Web
from eros.policy.strategies import Strategy

IDEALS = "ideal: PageRank", "ideal: authority"


class Run(Struct, frozen=True):
    """After each of the `pages`: the share of all PageRank, and of the top authorities, that is in hand."""

    strategy: str
    pages: list[str]
    pagerank: list[float]
    overlap: list[float]


def simulate(
    web: Web, strategies: Mapping[str, Strategy], top: float, damping: float, most: int | None = None
) -> Iterator[Run]:
    """Each strategy's run, then the two ideal ones. `top` is the share of pages that count as authorities."""
    by_rank = ranked(web.graph, damping)
    by_authority = sorted(by_rank, key=lambda row: -row.authority)
    ranks = {row.url: row.pagerank for row in by_rank}
    authorities = {row.url for row in by_authority[: max(ceil(round(top * len(by_rank), 6)), 1)]}

    def measure(label: str, order: Iterable[str]) -> Run:
        run, missing = Run(label, list(islice(order, most)), [], []), dict(ranks)
        gathered, found = 0.0, 0
        for page in map(web.page, run.pages):
            if page in missing:  # A duplicate costs a request and brings nothing.
                gathered += missing.pop(page)
                found += page in authorities
            run.pagerank.append(gathered)
            run.overlap.append(found / len(authorities))
        return run

    for name, strategy in strategies.items():
        yield measure(name, replay(web, strategy))
    for label, rows in zip(IDEALS, (by_rank, by_authority), strict=True):
        yield measure(label, (row.url for row in rows))


def after(curve: list[float], pages: int) -> float:
    """A run that ended sooner keeps what it had."""
    return curve[min(pages, len(curve)) - 1] if curve and pages else 0.0
