"""One site of a Scrapy crawl: which of its EROS servers to ask, if any."""

import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from eros.client import AskFailed, UnknownKey
from eros.client.feed import Failover
from eros.core.addresses import Trust
from eros.core.errors import ErosError
from eros.core.records import Record
from eros.core.text import printable
from eros.policy.revisit import DAY
from eros.protocol.discovery import TRY_AGAIN_AFTER, Offer
from eros.robot.asking import Asker
from eros.runtime.tasks import Broadcast, Reactor

_log = logging.getLogger("eros.scrapy")


class Offers(NamedTuple):
    """What a robots.txt offers, and the trust that its site passes on."""

    usable: list[Offer]
    trust: Trust


class ServerChooser:
    """`read` fetches its robots.txt, and gives None if it cannot. `connect` raises ErosError.

    `offers` may be set by whoever sees its robots.txt go by, which saves reading it.
    """

    def __init__(
        self,
        reactor: Reactor,
        origin: str,
        read: Callable[[], Awaitable[Offers | None]],
        connect: Callable[[Offer, Trust], Awaitable[Asker]],
    ) -> None:
        self.offers: Offers | None = None
        self._reactor, self._origin, self._read, self._connect = reactor, origin, read, connect
        self._chosen: tuple[Offer, Asker] | None = None
        self._failover = Failover(reactor, self._on_abandoned)
        self._closed_until = 0.0
        self._is_choosing = False
        self._chose = Broadcast()

    async def get(self, url: str) -> Record | None:
        """None if the site is read by HTTP for now."""
        while chosen := await self._server():
            offer, asker = chosen
            try:
                return await asker.get(url)
            except AskFailed as error:
                if chosen is self._chosen:
                    self._failover.abandon(offer, error)
        return None

    def close(self) -> None:
        self._chosen, self._closed_until = None, float("inf")

    async def _server(self) -> tuple[Offer, Asker] | None:
        """The first request to find no server chooses one, and the others wait for that."""
        if self._is_choosing:
            await self._chose.wait()
        elif not self._chosen and self._closed_until <= self._reactor.seconds():
            self._is_choosing = True
            try:
                await self._choose()
            finally:
                self._is_choosing = False
                self._chose.fire()
        return self._chosen

    async def _choose(self) -> None:
        offers = self.offers = self.offers or await self._read()
        usable, trust = offers or ([], Trust.PUBLIC)
        self._chosen = await self._failover.choose(usable, lambda offer: self._connect(offer, trust))
        if not self._chosen:
            until = self._failover.retry_at or self._reactor.seconds() + (DAY if offers else TRY_AGAIN_AFTER)
            self._closed_until = max(self._closed_until, until)
            self.offers = None

    def _on_abandoned(self, offer: Offer, error: ErosError) -> None:
        _log.warning("%s is crawled without %s: %s", self._origin, offer, printable(str(error)))
        self._chosen = None
        if isinstance(error, UnknownKey):
            self.offers = None
