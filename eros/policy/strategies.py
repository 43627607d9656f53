"""The order of a crawl. The pending URL with the highest score goes first, and the shorter one in a tie."""

from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

from eros.core.errors import UsageError
from eros.core.records import Record
from eros.policy.traits import fingerprint

START_SCORE = 1.0


class Page(NamedTuple):
    """A page that has just been read. `score` is the one that it had while it waited."""

    record: Record
    depth: int
    score: float


class Site(NamedTuple):
    """`pending` is counted up to ten thousand."""

    pages: int
    pending: int


class Strategy:
    """Override what you need. `parts` are those that `scores` reads, whether or not the crawl keeps them."""

    parts: tuple[str, ...] = ()

    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        """A score for each link. One that is left out is not followed from this page."""
        return dict.fromkeys(links, -1.0 - page.depth)

    def merge(self, old: float, new: float) -> float:
        """The score of a waiting URL when one more page links to it."""
        return max(old, new)

    def site_score(self, site: Site) -> float:
        """Decides among sites when there are too few connections, or too few pages left, for all."""
        return 0.0


class Breadth(Strategy):
    pass


class Depth(Strategy):
    def scores(self, page: Page, links: Sequence[str]) -> Mapping[str, float]:
        return dict.fromkeys(links, 1.0 + page.depth)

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
        return dict.fromkeys(links, page.score / max(len(links), 1))


class LargerSites(Strategy):
    def site_score(self, site: Site) -> float:
        return site.pending


class NewSites(Strategy):
    def site_score(self, site: Site) -> float:
        return -site.pages


STRATEGIES: dict[str, type[Strategy]] = {
    "breadth": Breadth,
    "depth": Depth,
    "random": Random,
    "backlinks": Backlinks,
    "opic": Opic,
    "larger-sites": LargerSites,
    "new-sites": NewSites,
}


def choose(name: str | None, topic: str | None = None) -> Strategy:
    """One of ours, or a subclass of Strategy by its dotted path."""
    name = name or "opic"
    if name in STRATEGIES:
        return STRATEGIES[name]()
    try:
        found = resolve_name(name) if "." in name or ":" in name else None
    except (ImportError, AttributeError, ValueError) as error:
        raise UsageError(f"cannot load the strategy {name}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, Strategy)):
        raise UsageError(f"{name!r} is no strategy (there are {', '.join(STRATEGIES)}, or a dotted path)")
    return found()
