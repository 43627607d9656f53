"""HTTP/1.1 over a stream, one exchange at a time."""

from collections.abc import Iterable
from urllib.parse import quote

import h11

from eros.core.responses import Headers
from eros.fetch.errors import BadReply, FetchError
from eros.fetch.stream import Stream
from eros.fetch.tidy import HEAD_BYTES, Tidier

_VISIBLE = bytes(range(0x21, 0x7F))


class Connection:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self._h11 = h11.Connection(h11.CLIENT, max_incomplete_event_size=HEAD_BYTES)
        self._tidier = Tidier()

    @property
    def is_reusable(self) -> bool:
        """Bytes beyond the end of a reply would be taken for the start of the next."""
        done = self._h11.our_state is self._h11.their_state is h11.DONE
        return done and not self._h11.trailing_data[0] and self.stream.is_quiet

    async def ask(self, method: str, target: str, headers: Iterable[tuple[str, str]]) -> tuple[int, Headers]:
        """Sends a request, and returns the status and headers of the reply."""
        if self._h11.our_state is h11.DONE:
            self._h11.start_next_cycle()
            self._tidier = Tidier()
        try:
            fields = [(name.title().encode(), value.encode()) for name, value in headers]
            request = h11.Request(method=method, target=target, headers=fields)
        except (h11.LocalProtocolError, UnicodeError):
            raise FetchError("the request has a character that HTTP forbids") from None
        self.stream.write(self._h11.send(request) + self._h11.send(h11.EndOfMessage()))
        head = await self._next("the server closed the connection without a reply")
        assert isinstance(head, h11.Response)
        given = self._tidier.headers
        return head.status_code, tuple([(name.decode(), _text(name, value)) for name, value in given])

    async def read(self) -> bytes:
        """The next piece of the body; empty at its end."""
        event = await self._next("the body was cut off")
        return bytes(event.data) if isinstance(event, h11.Data) else b""

    async def _next(self, if_closed: str) -> object:
        try:
            while (event := self._h11.next_event()) is h11.NEED_DATA:
                data = await self.stream.read()
                if tidied := self._tidier.feed(data) if data else self._tidier.finish():
                    self._h11.receive_data(tidied)
                if not data:
                    self._h11.receive_data(b"")
        except h11.RemoteProtocolError:
            # What has been tidied is well formed, so it can only have ended early.
            raise BadReply(if_closed) from None
        return event


def _text(name: bytes, value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        # A redirect must lead to the very bytes that it named.
        return quote(value, _VISIBLE) if name == b"location" else value.decode("latin-1")
