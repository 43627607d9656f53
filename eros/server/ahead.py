"""Making a feed's next parcel while its robot pulls the last one, which on a long path takes as long."""

from contextlib import suppress

from msgspec.structs import replace

from eros.core.errors import ErosError
from eros.protocol.requests import Request
from eros.runtime.tasks import Reactor
from eros.server.library import Answer, Library

_KEPT_SECONDS = 60


class Ahead:
    """Holds one answer, until it is taken or has grown stale. So robots that leave waste little work."""

    def __init__(self, reactor: Reactor, library: Library) -> None:
        self._reactor, self._library = reactor, library
        self._made: dict[Request, Answer] = {}
        self._made_at = 0.0
        self._edition: int | None = None

    async def prepare(self, request: Request, cursor: str) -> None:
        """Whatever stands in the way is left for the real request to meet."""
        self.expire()
        if self._made or (edition := self._library.edition) is None:
            return
        onward, now = replace(request, cursor=cursor, reply_key=None), self._reactor.seconds()
        with suppress(ErosError, OSError):
            if isinstance(answer := await self._library.answer(onward, trusted=False, asked_at=now), Answer):
                self._made, self._made_at, self._edition = {onward: answer}, now, edition

    def take(self, request: Request) -> Answer | None:
        self.expire()
        return self._made.pop(replace(request, reply_key=None), None)

    def expire(self) -> None:
        if self._library.edition != self._edition or self._reactor.seconds() > self._made_at + _KEPT_SECONDS:
            self._made = {}
