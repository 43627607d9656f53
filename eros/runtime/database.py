"""A database as the reactor sees it: work goes to one thread, which commits all that has gathered."""

from collections.abc import Callable
from itertools import count
from queue import PriorityQueue
from threading import Thread
from typing import Any, Concatenate

from twisted.internet.defer import Deferred

from eros.runtime.connection import Connection, P, T, Work
from eros.runtime.tasks import Reactor, settle

# Over a network each piece of work takes many round trips, and urgent work waits for the batch to end.
_SHARED_BATCH = 32


class Database:
    def __init__(self, reactor: Reactor, connection: Connection) -> None:
        self._reactor = reactor
        self._connection = connection
        self.shared = connection.shared
        self._waiting: PriorityQueue[tuple[bool, int, Work | None, Deferred[Any]]] = PriorityQueue()
        self._order = count()
        Thread(target=self._serve, name="database", daemon=True).start()

    def run(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **keywords: P.kwargs
    ) -> Deferred[T]:
        """Calls `function(connection, ...)` in a transaction, in order, and fires once that is committed.

        It may be called again if its transaction was undone, so it must change nothing but the database.
        Cancelling stops the wait, not the work.
        """
        return self._submit(lambda connection: function(connection, *args, **keywords))

    def run_first(
        self, function: Callable[Concatenate[Connection, P], T], *args: P.args, **keywords: P.kwargs
    ) -> Deferred[T]:
        """Like `run`; but on a shared database, where leases run out, it goes ahead of all that waits."""
        return self._submit(lambda connection: function(connection, *args, **keywords), urgent=self.shared)

    def stop_waiting(self) -> None:
        """For a process that is stopping: an absent database must not hold it up."""
        self._connection.stop_waiting()

    def close(self) -> Deferred[None]:
        """Finishes what was submitted."""
        return self._submit(None)

    def _submit(self, work: Work | None, *, urgent: bool = False) -> Deferred[Any]:
        result: Deferred[Any] = Deferred()
        self._waiting.put((not urgent, next(self._order), work, result))
        return result

    def _serve(self) -> None:
        closing: list[Deferred[None]] = []
        while not closing:
            batch = [self._waiting.get()[2:]]
            more = min(self._waiting.qsize(), _SHARED_BATCH) if self.shared else self._waiting.qsize()
            batch += [self._waiting.get()[2:] for _ in range(more)]
            closing = [result for work, result in batch if not work]
            outcomes = self._connection.perform([work for work, _ in batch if work])
            self._reactor.callFromThread(_deliver, [result for work, result in batch if work], outcomes)
            del batch, outcomes  # A parcel's records must not outlive their commit.
        self._connection.close()
        self._reactor.callFromThread(_deliver, closing, [None] * len(closing))


def _deliver(results: list[Deferred[Any]], outcomes: list[Any]) -> None:
    for result, outcome in zip(results, outcomes, strict=True):
        settle(result, outcome)
