"""A TCP connection that is read by awaiting."""

import os
import socket
import typing
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from twisted.internet import defer
from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectError
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.protocol import ClientCreator, Protocol, connectionDone
from twisted.python.failure import Failure

from eros.core.addresses import Address
from eros.fetch.errors import BadReply, FetchError, TimedOut
from eros.runtime.tasks import Reactor


class Stream(typing.Protocol):
    @property
    def is_quiet(self) -> bool:
        """Whether it is open, with nothing to read."""

    async def read(self) -> bytes:
        """Some bytes; none once the peer has closed. Raises BadReply if the connection broke instead."""

    def write(self, data: bytes) -> None: ...

    def set_timeout(self, seconds: float, doing: str) -> None:
        """Replaces the last timeout. When it passes, the stream closes and `read` raises TimedOut."""

    def abort(self) -> None: ...


class TCPStream(Protocol):
    """`closed` fires with the stream once its socket is gone. `count` is told of all bytes moved."""

    transport: Any

    def __init__(self, reactor: Reactor, count: Callable[[int], None]) -> None:
        self.closed: Deferred[TCPStream] = Deferred()
        self._reactor = reactor
        self._count = count
        self._received: deque[bytes] = deque()
        self._reader: Deferred[None] | None = None
        self._paused = self._ended = False
        self._error: FetchError | None = None
        self._timer: IDelayedCall | None = None
        self._doing = ""

    @property
    def is_quiet(self) -> bool:
        return not (self._received or self._ended)

    async def read(self) -> bytes:
        if self.is_quiet:
            if self._paused:
                self._paused = False
                self.transport.resumeProducing()
            self._reader = Deferred()
            try:
                await self._reader
            finally:
                self._reader = None
        if self._received:
            return self._received.popleft()
        if self._error:
            raise self._error
        return b""

    def write(self, data: bytes) -> None:
        self._count(len(data))
        self.transport.write(data)  # It leaves after this turn's timers, on which `LeaseWatchdog` relies.

    def set_timeout(self, seconds: float, doing: str) -> None:
        self._doing = doing
        if self._timer:  # Putting a timer off costs far less than making one.
            self._timer.reset(seconds)
        elif not self._ended:
            self._timer = self._reactor.callLater(seconds, self._time_out)

    def abort(self) -> None:
        if not self._ended:
            # Twisted's gentle close can wait for ever, and a bare reset shows in the site's error log.
            with suppress(OSError):
                self.transport.getHandle().shutdown(socket.SHUT_WR)
            self.transport.abortConnection()

    def dataReceived(self, data: bytes) -> None:
        self._count(len(data))
        self._received.append(data)
        if self._reader:
            self._reader.callback(None)
        else:
            self._paused = True
            self.transport.pauseProducing()

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._end(None if reason.type is connectionDone.type else BadReply("the connection was reset"))
        self.closed.callback(self)

    def _time_out(self) -> None:
        self._timer = None
        self.abort()
        self._end(TimedOut(self._doing))

    def _end(self, error: FetchError | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._ended, self._error, self._timer = True, self._error or error, None
        if self._reader:
            self._reader.callback(None)


async def connect(reactor: Reactor, to: Address, seconds: float, count: Callable[[int], None]) -> TCPStream:
    """Takes a numeric address, so that nothing is looked up after the guard has had its say."""
    try:
        # Not an endpoint: importing those loads pyOpenSSL.
        creator = ClientCreator(reactor, TCPStream, reactor, count)
        stream: TCPStream = await creator.connectTCP(to.host, to.port, None).addTimeout(seconds, reactor)
    except defer.TimeoutError:
        raise TimedOut("connecting") from None
    except ConnectError as error:
        cause = os.strerror(error.osError).lower() if isinstance(error.osError, int) else "no route to host"
        raise FetchError(f"cannot connect: {cause}", passing=True) from None
    return stream
