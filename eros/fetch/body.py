"""Reads a reply's body within limits on size and time."""

from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO

from twisted.internet.interfaces import IReactorTime

from eros.core.limits import KIB
from eros.fetch.connection import HttpConnection
from eros.fetch.decoding import Decoder
from eros.fetch.errors import FetchError, TooLarge
from eros.runtime.tasks import sleep

# A body earns a fresh deadline with each of these, so a slow link gets through and a drip does not.
PROGRESS_BYTES = 256 * KIB
_MOST_DEADLINES = 10

# Reading a short body that nobody wants is cheaper than a new connection.
_DRAIN_BYTES = 64 * KIB
_DRAIN_SECONDS = 1

_STEPS_PER_TURN = 16


class BodyReader:
    """`length` is what the reply stated, or 0."""

    def __init__(
        self, clock: IReactorTime, connection: HttpConnection, codings: list[str], length: int
    ) -> None:
        self._clock = clock
        self._connection = connection
        self._codings = codings
        self._length = length
        self._output = BytesIO()

    async def read(self, limit: int, seconds: float, clip: bool) -> bytes:
        """Past `limit` it raises TooLarge, or with `clip` returns that much."""
        if self._length > limit and not clip:
            raise TooLarge(limit)
        try:
            await self._decode(Decoder(self._codings, limit), seconds)
        except TooLarge:
            if not clip:
                raise
            self._output.truncate(limit)
        return self._output.getvalue()

    async def discard(self) -> None:
        if self._length <= (room := _DRAIN_BYTES):
            self._connection.stream.set_timeout(_DRAIN_SECONDS, "reading the body")
            with suppress(FetchError):
                while room >= 0 and (data := await self._connection.read()):
                    room -= len(data)

    async def _decode(self, decoder: Decoder, seconds: float) -> None:
        stream, progress, end = self._connection.stream, 0, self._clock.seconds() + seconds * _MOST_DEADLINES
        stream.set_timeout(seconds, "reading the body")
        while data := await self._connection.read():
            progress += len(data)
            if progress >= PROGRESS_BYTES:
                progress = 0
                stream.set_timeout(max(0, min(seconds, end - self._clock.seconds())), "reading the body")
            await self._keep(decoder.feed(data))
        await self._keep(decoder.finish())

    async def _keep(self, pieces: Iterator[bytes]) -> None:
        for step, piece in enumerate(pieces, 1):
            self._output.write(piece)
            if step % _STEPS_PER_TURN == 0:
                await sleep(self._clock, 0)
