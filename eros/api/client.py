"""`eros.Client`."""

import datetime
from collections.abc import Iterable, Mapping
from typing import Literal, Self

from twisted.internet.defer import Deferred

from eros.api.keywords import call, typed_urls
from eros.core.options import SummaryType
from eros.core.records import Record
from eros.core.urls import tidy
from eros.protocol.discovery import Offer
from eros.robot.asking import Session
from eros.robot.options import Patience, RobotOptions, checked_summary
from eros.runtime.tasks import Reactor


def _patience(patience: Patience = RobotOptions.patience) -> float:
    return patience


class Client:
    """Asks one EROS server for pages, on a Twisted program's own reactor. Raises ErosError.

    `server` is written as in robots.txt: `udp://HOST[:PORT][/KEY]`. A busy one is waited for, for `patience`
    seconds. Use the client in an `async with` statement, or call `close`.
    """

    def __init__(self, reactor: Reactor, server: str, *, patience: float | None = None) -> None:
        self._offer = Offer.parse(server)
        self._session = Session(reactor, call(_patience, {"patience": patience}))

    def ask(
        self,
        *urls: str | Iterable[str],
        type: SummaryType | None = None,
        keywords: int | None = None,
        words: int | Literal["all"] | None = None,
        parts: str | Iterable[str] | None = None,
        markdown: bool | None = None,
        select: str | None = None,
        drop: str | None = None,
        field: Mapping[str, str] | str | Iterable[str] | None = None,
        date: datetime.date | str | None = None,
    ) -> Deferred[list[Record]]:
        """A record for each URL, in their order, as `eros ask` prints them. It can be cancelled.

        Calls that overlap share their batches. The keywords are the options of `eros ask`.
        """
        return Deferred.fromCoroutine(self._ask(urls, locals()))

    def close(self) -> Deferred[None]:
        """Frees the socket. Whatever is still being asked fails with ErosError."""
        return Deferred.fromCoroutine(self._session.aclose())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _ask(self, urls: Iterable[str | Iterable[str]], given: Mapping[str, object]) -> list[Record]:
        wanted = call(checked_summary, given)
        return await self._session.records(self._offer, [*map(tidy, typed_urls(urls))], wanted)
