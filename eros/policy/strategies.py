"""The order of a crawl. The pending URL with the highest score goes first, and the shorter one in a tie."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eros.core.errors import UsageError
from eros.core.extras import require
from eros.core.records import Record
from eros.policy import rank
from eros.policy.graph import Graph
from eros.policy.topic import Topic
from eros.policy.traits import fingerprint

START_SCORE = 1.0
PENDING_COUNTED = 10_000

# A page that came with no cash, from a sitemap or under another strategy, still has a vote.
_PITTANCE = 1e-100


class Page(NamedTuple):
    """A page that has just been read. `score` is the one that it had while it waited."""

    record: Record
    depth: int
    score: float


class Site(NamedTuple):
    """`pending` is counted up to PENDING_COUNTED."""

    pages: int
    pending: int


class Strategy:
    """Override what you need. `parts` are those that `scores` reads, whether or not the crawl keeps them."""

    parts: tuple[str, ...] = ()

    def __init__(self, topic: str | None = None) -> None:
        if topic is not None:
            raise UsageError("--topic goes only with --strategy focused")

    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        """A score for each link. One that is left out is not followed from this page."""
        return dict.fromkeys(links, -1.0 - page.depth)

    def merge(self, old: float, new: float) -> float:
        """The score of a waiting URL when one more page links to it."""
        return max(old, new)

    def site_score(self, site: Site) -> float:
        """Decides among sites when there are too few connections, or too few pages left, for all."""
        return 0.0

    def rescore(self, graph: Graph) -> Sequence[float]:
        """A score for each name in the graph of all links seen so far. It is called in batches."""
        raise NotImplementedError

    @property
    def ranks_sites(self) -> bool:
        return type(self).site_score is not Strategy.site_score

    @property
    def has_batches(self) -> bool:
        return type(self).rescore is not Strategy.rescore


def next_batch(pages: int) -> int:
    """Each batch waits for the crawl to grow by a tenth, so that all of them cost a dozen times the last."""
    return pages + max(5, pages // 10)


class Breadth(Strategy):
    pass


class Depth(Strategy):
    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        return dict.fromkeys(links, page.score + 1)

    def merge(self, old: float, new: float) -> float:
        return old


class Random(Strategy):
    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        return {link: fingerprint([link]) / 2**63 for link in links}


class Backlinks(Strategy):
    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        return dict.fromkeys(links, 1.0)

    def merge(self, old: float, new: float) -> float:
        return old + new


class Opic(Backlinks):
    """Each page shares out its cash among its links."""

    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        return dict.fromkeys(links, max(page.score, _PITTANCE) / max(len(links), 1))


class PageRank(Opic):
    """Until the next batch, a new URL has the share that its best referrer gives it."""

    def __init__(self, topic: str | None = None) -> None:
        super().__init__(topic)
        require("graph", "numpy")

    merge = Strategy.merge

    def rescore(self, graph: Graph) -> list[float]:
        # Rounded, or the order in which the pages were numbered would decide between equals.
        ranks: list[float] = rank.pagerank(graph.sources, graph.targets, len(graph)).astype("f").tolist()
        return ranks


class LargerSites(Strategy):
    def site_score(self, site: Site) -> float:
        return site.pending


class NewSites(Strategy):
    def site_score(self, site: Site) -> float:
        return -site.pages


class Focused(Strategy):
    """Best first, as in Fish search. A score is a whole number whose last digit is the path's patience."""

    parts = ("title", "anchors")
    patience = 3  # irrelevant pages in a row
    width = 5  # links that an irrelevant page passes on

    def __init__(self, topic: str | None = None) -> None:
        self.topic = Topic(topic or "")

    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        relevance = self.topic.of_page(page.record)
        is_relevant = relevance > 0 or page.depth == 0
        patience = self.patience if is_relevant else min(int(page.score % 10), self.patience) - 1
        if patience <= 0:
            return {}
        promise = self.topic.of_links(page.record, links)
        if not is_relevant:
            links = sorted(links, key=lambda link: (-promise[link], len(link)))[: self.width]
        return {link: round(1000 * (2 * promise[link] + relevance)) * 10 + patience for link in links}

    def merge(self, old: float, new: float) -> float:
        return max(old // 10, new // 10) * 10 + max(old % 10, new % 10)


STRATEGIES: dict[str, type[Strategy]] = {
    "breadth": Breadth,
    "depth": Depth,
    "random": Random,
    "backlinks": Backlinks,
    "opic": Opic,
    "pagerank": PageRank,
    "larger-sites": LargerSites,
    "new-sites": NewSites,
    "focused": Focused,
}
