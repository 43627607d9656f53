"""A crawl with no network and no store: the robot's strategies, over a frontier that is kept in memory."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from heapq import heappop, heappush
from itertools import count

from msgspec.structs import replace

from eros.apps.graph.sources import Web
from eros.policy.graph import Graph
from eros.policy.links import UNSCORED, Discovery, Plan
from eros.policy.strategies import PENDING_COUNTED, Site, Strategy, next_batch
from eros.store.keys import url_key

# As the store orders them: urgent, score, length, id. Then comes the name.
_Priority = tuple[bool, float, int, int, str]


def replay(web: Web, strategy: Strategy) -> Iterator[str]:
    """The pages with content, in the order in which a robot would fetch them, one at a time."""
    frontier, plan, seen = _Frontier(strategy, web.site), Plan(strategy=strategy), Graph()
    for name, found in web.seeds.items():
        frontier.offer(name, found)
    pages, due = 0, next_batch(0)
    while fetched := frontier.take():
        record = web.fetch(fetched)
        links = web.links(record, frontier.found[fetched], plan)
        nearer = deque(link.url for link in links if frontier.offer(link.url, link.found))
        _relink(web, frontier, plan, nearer)
        if web.page(fetched) is not None:
            pages += 1
            frontier.count_page(fetched)
            yield fetched
        if strategy.has_batches:
            web.add_links(seen, record)
            if pages >= due:
                scores, due = strategy.rescore(seen), next_batch(pages)
                for name in frontier.waiting:
                    if (number := seen.numbers.get(web.key(name))) is not None:
                        frontier.rescore(name, scores[number])


def _relink(web: Web, frontier: "_Frontier", plan: Plan, nearer: deque[str]) -> None:
    """A fetched page that turns out to be fewer clicks away brings its links nearer too."""
    while nearer:
        name = nearer.popleft()
        found = replace(frontier.found[name], score=UNSCORED)
        links = web.links(web.fetch(name), found, plan)
        nearer += [link.url for link in links if frontier.approach(link.url, link.found.depth)]


@dataclass
class _SiteQueue:
    queue: list[_Priority] = field(default_factory=list)
    pages: int = 0
    pending: int = 0
    served: int = 0


class _Frontier:
    """The heaps keep entries that are out of date; those are dropped when they come to the top."""

    def __init__(self, strategy: Strategy, site_of: Callable[[str], str]) -> None:
        self.found: dict[str, Discovery] = {}
        self.waiting: dict[str, _Priority] = {}
        self._strategy, self._site_of = strategy, site_of
        self._sites = defaultdict[str, _SiteQueue](_SiteQueue)
        self._site_order: list[tuple[float, int, str]] = []
        self._changed: set[str] = set()
        self._clock = count(1)

    def offer(self, name: str, found: Discovery) -> bool:
        """True if it has been fetched already, and is nearer than was thought."""
        urgent = bool(found.hops or found.start)
        if name not in self.found:
            self.found[name] = found
            self._sites[site := self._site_of(name)].pending += 1
            self._changed.add(site)
            self._queue((not urgent, -found.score, len(name), url_key(name), name))
            return False
        if priority := self.waiting.get(name):
            score = -priority[1]
            if found.score != UNSCORED:
                score = found.score if score == UNSCORED else self._strategy.merge(score, found.score)
            self._queue((priority[0] and not urgent, -score, *priority[2:]))
        return self.approach(name, found.depth)

    def approach(self, name: str, depth: int | None) -> bool:
        known = self.found.get(name)
        if not known or depth is None or (known.depth is not None and known.depth <= depth):
            return False
        self.found[name] = replace(known, depth=depth)
        return name not in self.waiting

    def rescore(self, name: str, score: float) -> None:
        priority = self.waiting[name]
        self._queue((priority[0], -score, *priority[2:]))

    def count_page(self, name: str) -> None:
        self._sites[self._site_of(name)].pages += 1

    def take(self) -> str | None:
        """From the site that the strategy prefers; among equals, from the one that has waited longest."""
        for origin in self._changed:
            heappush(self._site_order, self._site_priority(origin))
        self._changed.clear()
        while self._site_order:
            first = heappop(self._site_order)
            site = self._sites[origin := first[-1]]
            if site.pending and first == self._site_priority(origin):
                while self.waiting.get((priority := heappop(site.queue))[-1]) != priority:
                    pass
                del self.waiting[name := priority[-1]]
                self.found[name] = replace(self.found[name], score=-priority[1])
                site.pending, site.served = site.pending - 1, next(self._clock)
                self._changed.add(origin)
                return name
        return None

    def _site_priority(self, origin: str) -> tuple[float, int, str]:
        site = self._sites[origin]
        size = Site(site.pages, min(site.pending, PENDING_COUNTED))
        return -self._strategy.site_score(size), site.served, origin

    def _queue(self, priority: _Priority) -> None:
        if self.waiting.get(name := priority[-1]) != priority:
            self.waiting[name] = priority
            heappush(self._sites[self._site_of(name)].queue, priority)
