"""A TCP connection that is read by awaiting."""

import os
import socket
import typing
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectError
from twisted.internet.protocol import ClientCreator, Protocol, connectionDone
from twisted.python.failure import Failure

from eros.fetch.errors import BadReply, FetchError
from eros.runtime.tasks import Reactor


class Stream(typing.Protocol):
    @property
    def is_quiet(self) -> bool:
        """Whether it is open, with nothing to read."""

    async def read(self) -> bytes:
        """Some bytes; none once the peer has closed. Raises BadReply if the connection broke instead."""

    def write(self, data: bytes) -> None: ...

    def abort(self) -> None: ...


class TCPStream(Protocol):
    """`closed` fires once the socket is gone. `count` hears of the bytes that pass either way."""

    transport: Any

    def __init__(self, count: Callable[[int], None]) -> None:
        self.closed: Deferred[None] = Deferred()
        self._count = count
        self._received: deque[bytes] = deque()
        self._reader: Deferred[None] | None = None
        self._paused = False
        self._ended: Failure | None = None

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
        if self._ended and self._ended.type is not connectionDone.type:
            raise BadReply("the connection was reset")
        return b""

    def write(self, data: bytes) -> None:
        self._count(len(data))
        self.transport.write(data)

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
        self._ended = reason
        if self._reader:
            self._reader.callback(None)
        self.closed.callback(None)


async def connect(reactor: Reactor, address: str, port: int, count: Callable[[int], None]) -> TCPStream:
    """Takes a numeric address, so that nothing is looked up after the guard has had its say."""
    try:
        # Not an endpoint: importing those loads pyOpenSSL.
        stream: TCPStream = await ClientCreator(reactor, TCPStream, count).connectTCP(address, port, None)
    except ConnectError as error:
        cause = os.strerror(error.osError).lower() if isinstance(error.osError, int) else "no route to host"
        raise FetchError(f"cannot connect: {cause}", passing=True) from None
    return stream
