"""Connections kept open between requests."""

from collections.abc import Hashable
from typing import NamedTuple

from twisted.internet.interfaces import IDelayedCall, IReactorTime

from eros.fetch.connection import Connection

# A quarter of the 1,024 descriptors that a process usually gets.
MOST_IDLE = 256
# Longer than the pause between a polite robot's requests, and shorter than a NAT's memory.
IDLE_SECONDS = 60


class _Idle(NamedTuple):
    route: Hashable
    expiry: IDelayedCall


class Pool:
    def __init__(self, clock: IReactorTime) -> None:
        self.closed = False
        self._clock = clock
        self._idle: dict[Connection, _Idle] = {}
        self._by_route: dict[Hashable, list[Connection]] = {}

    def take(self, route: Hashable) -> Connection | None:
        while route in self._by_route:
            connection = self._by_route[route][-1]
            self._remove(connection)
            if connection.is_reusable:
                return connection
            connection.stream.abort()
        return None

    def release(self, route: Hashable, connection: Connection) -> None:
        """Keeps the connection if it is fit for another request, and else closes it."""
        if self.closed or not connection.is_reusable:
            connection.stream.abort()
            return
        if len(self._idle) >= MOST_IDLE:
            self._close(next(iter(self._idle)))
        self._idle[connection] = _Idle(route, self._clock.callLater(IDLE_SECONDS, self._close, connection))
        self._by_route.setdefault(route, []).append(connection)

    def close(self) -> None:
        self.closed = True
        for connection in list(self._idle):
            self._close(connection)

    def _close(self, connection: Connection) -> None:
        self._remove(connection)
        connection.stream.abort()

    def _remove(self, connection: Connection) -> None:
        route, expiry = self._idle.pop(connection)
        if expiry.active():
            expiry.cancel()
        self._by_route[route].remove(connection)
        if not self._by_route[route]:
            del self._by_route[route]
