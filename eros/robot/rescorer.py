"""Scores the whole frontier anew, from time to time, for a strategy that needs the whole graph."""

from dataclasses import dataclass, field
from functools import partial

from twisted.internet.defer import DeferredLock

from eros.core.records import Record
from eros.policy.graph import Graph
from eros.policy.strategies import Strategy, next_batch
from eros.runtime.database import Database
from eros.runtime.tasks import Offload
from eros.store import graph as stored

# Rows in one transaction, so that pages in flight are stored and leases renewed meanwhile.
_SLICE = 500


@dataclass(eq=False)
class Rescorer:
    """A run's first batch comes before its first request, and so holds the ranks of the crawl before it."""

    strategy: Strategy
    database: Database
    offload: Offload
    _due: int = 0
    _lock: DeferredLock = field(default_factory=DeferredLock)

    async def keep_up(self, pages: int) -> None:
        """Nothing is selected during a batch, so the order does not depend on how long it takes."""
        if not self.strategy.has_batches or pages < self._due:
            return
        await self._lock.acquire()
        try:
            if pages >= self._due:
                await self._rescore()
                self._due = next_batch(pages)
        finally:
            self._lock.release()

    async def _rescore(self) -> None:
        graph, after = Graph(), None
        while records := await self.database.run(stored.records_after, after, _SLICE):
            await self.offload(partial(_link, graph, records))
            after = records[-1].url
        scores = await self.offload(partial(self.strategy.rescore, graph)) if graph else []
        for start in range(0, len(graph), _SLICE):
            part = slice(start, start + _SLICE)
            await self.database.run(stored.rescore, graph.names[part], scores[part])


def _link(graph: Graph, records: list[Record]) -> None:
    for record in records:
        stored.add_links(graph, record)
