"""Whose turn it is to make a request: at each address, and among the robot's connections."""

import heapq
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from itertools import count

from twisted.internet.defer import Deferred, DeferredSemaphore

from eros.core.limits import MIB
from eros.runtime.tasks import Reactor, sleep

# Fetching waits while this much is fetched and not yet stored.
_BACKLOG_BYTES = 64 * MIB
# It also waits while the store is this far behind, so that a robot that is killed loses little.
_BACKLOG_SECONDS = 1.0
# And for the same reason, while the workers have this many pages to read.
UNREAD_PAGES = 64


@dataclass(eq=False)
class Pace:
    """The budget of one address, which all sites on it share."""

    lanes: DeferredSemaphore
    not_before: float = 0.0
    users: int = 0


@dataclass(eq=False)
class Pacer:
    reactor: Reactor
    per_site: int
    connections: int
    _paces: dict[str, Pace] = field(default_factory=dict)
    _backlog: int = 0
    _unread: int = 0
    _storing: dict[int, float] = field(default_factory=dict)
    _waiting: list[tuple[float, int, Deferred[None]]] = field(default_factory=list)
    _order: "count[int]" = field(default_factory=count)

    def join(self, address: str) -> Pace:
        pace = self._paces.setdefault(address, Pace(DeferredSemaphore(self.per_site)))
        pace.users += 1
        return pace

    def leave(self, pace: Pace) -> None:
        pace.users -= 1

    def sweep(self) -> None:
        """Forgets the addresses that nobody uses or owes a pause."""
        now = self.reactor.seconds()
        self._paces = {key: pace for key, pace in self._paces.items() if pace.users or pace.not_before > now}

    @asynccontextmanager
    async def turn(self, pace: Pace, priority: float) -> AsyncIterator[None]:
        """Among equal priorities, first come is first served, so sites take turns."""
        await pace.lanes.acquire()
        try:
            while (wait := pace.not_before - self.reactor.seconds()) > 0:
                await sleep(self.reactor, wait)
            granted: Deferred[None] = Deferred()
            heapq.heappush(self._waiting, (-priority, next(self._order), granted))
            self._grant()
            await granted
            try:
                yield
            finally:
                self.connections += 1
                self._grant()
        finally:
            pace.lanes.release()

    def note_backlog(self, size: int) -> None:
        """`size` is negative once the bytes are stored."""
        self._backlog += size
        self._grant()

    @contextmanager
    def reading(self) -> Iterator[None]:
        self._unread += 1
        try:
            yield
        finally:
            self._unread -= 1
            self._grant()

    @contextmanager
    def storing(self) -> Iterator[None]:
        self._storing[key := next(self._order)] = self.reactor.seconds()
        try:
            yield
        finally:
            del self._storing[key]
            self._grant()

    @property
    def _has_room(self) -> bool:
        return self._backlog < _BACKLOG_BYTES and self._unread < UNREAD_PAGES

    def _grant(self) -> None:
        if self._storing and next(iter(self._storing.values())) < self.reactor.seconds() - _BACKLOG_SECONDS:
            return
        while self._waiting and self.connections and self._has_room:
            if not (granted := heapq.heappop(self._waiting)[2]).called:
                self.connections -= 1
                granted.callback(None)
