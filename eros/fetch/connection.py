"""HTTP/1.1 over a stream, one exchange at a time, within limits on size and time."""

import re
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO

from twisted.internet.interfaces import IReactorTime

from eros.core.limits import KIB
from eros.core.responses import Headers
from eros.fetch.decoding import Decoder
from eros.fetch.errors import FetchError, TooLarge
from eros.fetch.parser import ReplyParser
from eros.fetch.stream import Stream
from eros.runtime.tasks import sleep

_TARGET = re.compile(r"[!-~]+")
_FIELD = re.compile(r"[\w!#$%&'*+.^`|~-]+: [^\0\n\v\f\r\ud800-\udfff]*", re.ASCII)

# A body earns a fresh deadline with each of these, so a slow link gets through and a drip does not.
PROGRESS_BYTES = 256 * KIB
_MOST_DEADLINES = 10

# Reading a short body that nobody wants is cheaper than a new connection.
_DRAIN_BYTES = 64 * KIB
_DRAIN_SECONDS = 1

_STEPS_PER_TURN = 16


class HttpConnection:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._reply = ReplyParser()
        self._unread = b""

    @property
    def is_reusable(self) -> bool:
        return self._reply.is_complete and self._reply.keeps_alive and self.stream.is_quiet

    async def ask(
        self, method: str, target: str, headers: Iterable[tuple[str, str]], body: bytes = b""
    ) -> tuple[int, Headers]:
        """Sends a request, and returns the status and headers of the reply."""
        fields = [f"{name.title()}: {value}" for name, value in headers]
        if not (_TARGET.fullmatch(target) and all(map(_FIELD.fullmatch, fields))):
            raise FetchError("the request has a character that HTTP forbids")
        self.stream.write("\r\n".join([f"{method} {target} HTTP/1.1", *fields, "\r\n"]).encode() + body)
        self._reply = reply = ReplyParser()
        while reply.headers is None:
            await self._receive()
        return reply.status, reply.headers

    async def read_body(self, clock: IReactorTime, decoder: Decoder, seconds: float, clip: bool) -> bytes:
        """Past the decoder's limit it raises TooLarge, or with `clip` returns that much."""
        if self._reply.length > decoder.limit and not clip:
            raise TooLarge(decoder.limit)
        body, progress, end = BytesIO(), 0, clock.seconds() + seconds * _MOST_DEADLINES
        if not self._reply.is_complete:
            self.stream.set_timeout(seconds, "reading the body")
        try:
            while True:
                data = await self.read()
                progress += len(data)
                if progress >= PROGRESS_BYTES:
                    progress = 0
                    self.stream.set_timeout(max(0, min(seconds, end - clock.seconds())), "reading the body")
                for step, piece in enumerate(decoder.feed(data) if data else decoder.finish(), 1):
                    body.write(piece)
                    if step % _STEPS_PER_TURN == 0:
                        await sleep(clock, 0)
                if not data:
                    return body.getvalue()
        except TooLarge:
            if not clip:
                raise
            return body.getvalue()[: decoder.limit]

    async def discard_body(self) -> None:
        if self._reply.length <= (room := _DRAIN_BYTES):
            self.stream.set_timeout(_DRAIN_SECONDS, "reading the body")
            with suppress(FetchError):
                while room >= 0 and (data := await self.read()):
                    room -= len(data)

    async def read(self) -> bytes:
        """The next piece of the body; empty at its end."""
        while not (self._unread or self._reply.is_complete):
            await self._receive()
        piece, self._unread = self._unread, b""
        return piece

    async def _receive(self) -> None:
        if data := await self.stream.read():
            self._unread = self._reply.feed(data)
        else:
            self._reply.finish()
