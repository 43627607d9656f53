"""Making a feed's next parcel while its robot pulls the last one, which on a long path takes as long."""

from contextlib import suppress

from msgspec.structs import replace

from eros.core.errors import ErosError
from eros.protocol.requests import Request
from eros.runtime.tasks import Reactor
from eros.server.catalog.packing import Answer
from eros.server.publisher import Publisher

_KEPT_SECONDS = 60


class Prefetcher:
    """Holds one answer, until it is taken or has grown stale. So robots that leave waste little work."""

    def __init__(self, reactor: Reactor, publisher: Publisher) -> None:
        self._reactor, self._publisher = reactor, publisher
        self._made: dict[Request, Answer] = {}
        self._made_at = 0.0
        self._revision: int | None = None

    async def prepare(self, request: Request, cursor: str) -> None:
        """Whatever stands in the way is left for the real request to meet."""
        self.expire()
        if self._made or (revision := self._publisher.revision) is None:
            return
        onward, now = replace(request, cursor=cursor, reply_key=None), self._reactor.seconds()
        with suppress(ErosError, OSError):
            answer = await self._publisher.answer(onward, trusted=False, asked_at=now)
            if isinstance(answer, Answer):
                self._made, self._made_at, self._revision = {onward: answer}, now, revision

    def take(self, request: Request) -> Answer | None:
        self.expire()
        return self._made.pop(replace(request, reply_key=None), None)

    def expire(self) -> None:
        is_old = self._reactor.seconds() > self._made_at + _KEPT_SECONDS
        if is_old or self._publisher.revision != self._revision:
            self._made = {}
