"""Connections kept open between requests."""

from collections.abc import Hashable

from eros.fetch.connection import HttpConnection

# A quarter of the 1,024 descriptors that a process usually gets.
MOST_IDLE = 256
# Longer than the pause between a polite robot's requests, and shorter than a NAT's memory.
IDLE_SECONDS = 60


class Pool:
    """Once it is `closed`, it takes no more connections."""

    def __init__(self) -> None:
        self.closed = False
        self._idle: dict[HttpConnection, Hashable] = {}
        self._by_route: dict[Hashable, list[HttpConnection]] = {}

    def take(self, route: Hashable) -> HttpConnection | None:
        while route in self._by_route:
            connection = self._remove(self._by_route[route][-1])
            if connection.is_reusable:
                return connection
            connection.stream.abort()
        return None

    def release(self, route: Hashable, connection: HttpConnection) -> None:
        """Keeps the connection if it is fit for another request, and else closes it."""
        if self.closed or not connection.is_reusable:
            connection.stream.abort()
            return
        if len(self._idle) >= MOST_IDLE:
            self._remove(next(iter(self._idle))).stream.abort()
        connection.stream.set_timeout(IDLE_SECONDS, "idling")
        self._idle[connection] = route
        self._by_route.setdefault(route, []).append(connection)

    def _remove(self, connection: HttpConnection) -> HttpConnection:
        route = self._idle.pop(connection)
        self._by_route[route].remove(connection)
        if not self._by_route[route]:
            del self._by_route[route]
        return connection
