"""Whose turn it is to make a request: at each address, and among the robot's connections."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import count
from math import inf

from twisted.internet.defer import Deferred, DeferredSemaphore

from eros.core.limits import MIB
from eros.runtime.tasks import Reactor, Timer, sleep

# Fetching waits while this much is fetched and not yet stored.
_BACKLOG_BYTES = 64 * MIB
# It also waits while the store is this far behind, so that a robot that is killed loses little.
_BACKLOG_SECONDS = 1.0
# And for the same reason, while the workers have this many pages to read, or a quarter as many each.
UNREAD_PAGES = 64


class Load(Enum):
    IDLE = auto()
    BUSY = auto()  # requests are waiting for a connection or a worker
    FULL = auto()  # nothing more is fetched until some has been stored


@dataclass(eq=False)
class Pace:
    """The budget of one address, which all sites on it share."""

    lanes: DeferredSemaphore
    not_before: float = 0.0
    users: int = 0


@dataclass(eq=False)
class Pacer:
    """`on_change` is called when `load` has changed."""

    reactor: Reactor
    per_site: int
    connections: int
    workers: int = 1
    load: Load = Load.IDLE
    on_change: Callable[[], None] = lambda: None
    _paces: dict[str, Pace] = field(default_factory=dict)
    _backlog: int = 0
    _unread: int = 0
    _storing_since: float = inf
    _waiting: list[tuple[float, int, Deferred[None]]] = field(default_factory=list)
    _order: "count[int]" = field(default_factory=count)

    def __post_init__(self) -> None:
        self._next_turn = Timer(self.reactor, 0, self._grant)

    @property
    def addresses(self) -> int:
        return len(self._paces)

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

    async def begin_turn(self, pace: Pace, priority: float) -> None:
        """`end_turn` must follow. Among equal priorities, first come is first served, so sites take turns."""
        await pace.lanes.acquire()
        try:
            while (wait := pace.not_before - self.reactor.seconds()) > 0:
                await sleep(self.reactor, wait)
            granted: Deferred[None] = Deferred()
            heapq.heappush(self._waiting, (-priority, next(self._order), granted))
            self._grant_soon()
            await granted
        except BaseException:
            pace.lanes.release()
            raise

    def end_turn(self, pace: Pace) -> None:
        self.connections += 1
        self._grant_soon()
        pace.lanes.release()

    def note_backlog(self, size: int) -> None:
        """`size` is negative once the bytes are stored.

        Whatever still waits for a request must not be counted, since a full backlog holds up every request.
        """
        self._backlog += size
        if size <= 0 or self._backlog >= _BACKLOG_BYTES:
            self._grant_soon()

    @contextmanager
    def reading(self, size: int) -> Iterator[None]:
        self._unread += 1
        self.note_backlog(size)
        try:
            yield
        finally:
            self._unread -= 1
            self.note_backlog(-size)

    @contextmanager
    def storing(self) -> Iterator[None]:
        self._storing_since = self.reactor.seconds()
        try:
            yield
        finally:
            self._storing_since = inf
            self._grant()

    @property
    def _has_room(self) -> bool:
        return self._backlog < _BACKLOG_BYTES and self._unread < UNREAD_PAGES * max(1, self.workers / 4)

    def _grant_soon(self) -> None:
        """Requests cost less when they are made one after another, than each between two replies."""
        if len(self._waiting) < 2:
            self._grant()
        else:
            self._next_turn.start()

    def _grant(self) -> None:
        is_behind = (
            self._storing_since < inf and self._storing_since < self.reactor.seconds() - _BACKLOG_SECONDS
        )
        while self._waiting and self.connections and self._has_room and not is_behind:
            if not (granted := heapq.heappop(self._waiting)[2]).called:
                self.connections -= 1
                granted.callback(None)
        load = Load.FULL if self._backlog >= _BACKLOG_BYTES else Load.BUSY if self._waiting else Load.IDLE
        if load is not self.load:
            self.load = load
            self.on_change()
