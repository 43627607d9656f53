"""Reads a reply's body within limits on size and time."""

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


async def read_body(
    clock: IReactorTime, connection: HttpConnection, decoder: Decoder, seconds: float, clip: bool
) -> bytes:
    """Past the decoder's limit it raises TooLarge, or with `clip` returns that much."""
    if connection.reply.length > decoder.limit and not clip:
        raise TooLarge(decoder.limit)
    body, progress, end = BytesIO(), 0, clock.seconds() + seconds * _MOST_DEADLINES
    connection.stream.set_timeout(seconds, "reading the body")
    try:
        while True:
            data = await connection.read()
            progress += len(data)
            if progress >= PROGRESS_BYTES:
                progress = 0
                connection.stream.set_timeout(max(0, min(seconds, end - clock.seconds())), "reading the body")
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


async def discard_body(connection: HttpConnection) -> None:
    if connection.reply.length <= (room := _DRAIN_BYTES):
        connection.stream.set_timeout(_DRAIN_SECONDS, "reading the body")
        with suppress(FetchError):
            while room >= 0 and (data := await connection.read()):
                room -= len(data)
