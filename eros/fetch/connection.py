"""HTTP/1.1 over a stream, one exchange at a time."""

import re
from collections.abc import Iterable

from eros.core.responses import Headers
from eros.fetch.errors import FetchError
from eros.fetch.parser import ReplyParser
from eros.fetch.stream import Stream

_TARGET = re.compile(r"[!-~]+")
_FIELD = re.compile(r"[\w!#$%&'*+.^`|~-]+: [^\0\n\v\f\r\ud800-\udfff]*", re.ASCII)


class HttpConnection:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.reply = ReplyParser()
        self._unread = b""

    @property
    def is_reusable(self) -> bool:
        return self.reply.is_complete and self.reply.keeps_alive and self.stream.is_quiet

    async def ask(self, method: str, target: str, headers: Iterable[tuple[str, str]]) -> tuple[int, Headers]:
        """Sends a request, and returns the status and headers of the reply."""
        fields = [f"{name.title()}: {value}" for name, value in headers]
        if not (_TARGET.fullmatch(target) and all(map(_FIELD.fullmatch, fields))):
            raise FetchError("the request has a character that HTTP forbids")
        self.stream.write("\r\n".join([f"{method} {target} HTTP/1.1", *fields, "\r\n"]).encode())
        self.reply = reply = ReplyParser()
        while reply.headers is None:
            await self._receive()
        return reply.status, reply.headers

    async def read(self) -> bytes:
        """The next piece of the body; empty at its end."""
        while not (self._unread or self.reply.is_complete):
            await self._receive()
        piece, self._unread = self._unread, b""
        return piece

    async def _receive(self) -> None:
        if data := await self.stream.read():
            self._unread = self.reply.feed(data)
        else:
            self.reply.finish()
