"""Every request to one site waits for its turn, and longer when the site is in trouble."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from eros.core import urls
from eros.core.addresses import Trust, is_loopback, passed_on
from eros.core.reasons import FailReason
from eros.core.responses import Response
from eros.fetch import Fetcher, FetchError, read_robots
from eros.pages.pacer import Pace, Pacer
from eros.policy.politeness import LONGEST_WAIT, Politeness
from eros.runtime.tasks import sleep

T = TypeVar("T")

_TROUBLES_BORNE = 30


class PoliteSite:
    """`not_before` is the pause that the site has asked for, and `next_request` includes our own.

    `troubles` counts the signs of distress since its last good answer, and `waiting` the requests whose
    turn has yet to come. `connect_to` is as `Fetcher.get` takes it.
    """

    def __init__(
        self,
        fetcher: Fetcher,
        pacer: Pacer,
        politeness: Politeness,
        origin: str,
        trust: Trust,
        connect_to: str | None = None,
    ) -> None:
        self.origin = origin
        self.crawl_delay = self.not_before = self.next_request = self.priority = 0.0
        self.troubles = self.waiting = 0
        self.last_trouble = ""
        self._fetcher, self._pacer, self.politeness = fetcher, pacer, politeness
        self._trust, self._connect_to = trust, connect_to
        self._reactor = pacer.reactor
        self._pace: Pace | None = None
        self._pause = 0.0

    @property
    def seems_down(self) -> bool:
        return self.troubles >= _TROUBLES_BORNE

    def open(self, address: str) -> None:
        """Comes before any request. Sites with one address share their turns."""
        self._pace = self._pacer.join(address)
        self._pace.not_before = max(self._pace.not_before, self.next_request)

    def close(self) -> None:
        if self._pace:
            self._pacer.leave(self._pace)

    async def robots(self, attempt: int = 0) -> bytes:
        """Raises FetchError."""
        where = self._fetcher, self.origin, self._trust
        return await self._in_turn(partial(read_robots, *where, attempt=attempt, connect_to=self._connect_to))

    async def get(self, url: str, **how: Any) -> Response:
        """Takes the keywords of `Fetcher.get`. Raises FetchError."""
        return await self._in_turn(partial(self._get, url, how))

    async def in_one_turn(self, work: Callable[[Callable[..., Awaitable[Response]]], Awaitable[T]]) -> T:
        """For what a page loads. `work` is given a `get` that does not wait, and the site rests after it."""
        get = partial(self._fetcher.get, trust=self._trust, connect_to=self._connect_to)
        return await self._in_turn(partial(work, get), is_timed=False)

    async def trust_passed_on(self) -> Trust:
        """To the sites that its pages name. A stand-in's address says nothing of where the site is."""
        if self._connect_to:
            return Trust.LOCAL if is_loopback(urls.host(self.origin)) else Trust.PUBLIC
        return passed_on(self._trust, await self._fetcher.locate(self.origin, self._trust))

    def rest(self, response_time: float = 0.0) -> None:
        """Begins the pause that follows a request."""
        assert self._pace
        self._pause = self.politeness.pause(response_time, failed=bool(self.troubles), previous=self._pause)
        self._pace.not_before = max(self._pace.not_before, self._reactor.seconds() + self._pause)
        self.next_request = max(self._pace.not_before, self.keep_crawl_delay())

    def keep_crawl_delay(self) -> float:
        """Returns when the next request may be made, as far as Crawl-delay goes."""
        if not self.crawl_delay:
            return 0.0
        until: float = self._reactor.seconds() + min(self.crawl_delay, LONGEST_WAIT)
        self.not_before = max(self.not_before, until)
        return until

    def back_off(self, response: Response | None, reason: str) -> None:
        """Notes a sign of distress."""
        self.troubles += 1
        self.last_trouble = reason
        now = self._reactor.seconds()
        if wait := self.politeness.hold_off(self.troubles, response, now):
            self.not_before = max(self.not_before, now + wait)

    async def _get(self, url: str, how: dict[str, Any]) -> Response:
        try:
            response = await self._fetcher.get(
                url, connect_to=self._connect_to, **{"trust": self._trust} | how
            )
        except FetchError as error:
            if error.passing:
                self.back_off(None, str(error))
            raise
        if self.politeness.is_distress(response.status):
            self.back_off(response, FailReason.HTTP(response.status))
        else:
            self.troubles = 0
        return response

    async def _in_turn(self, request: Callable[[], Awaitable[T]], *, is_timed: bool = True) -> T:
        reactor, pace = self._reactor, self._pace
        assert pace
        self.waiting += 1
        while True:
            # The site's own pause is waited out first, so as not to hold up others on its address.
            if (wait := self.not_before - reactor.seconds()) > 0:
                await sleep(reactor, wait)
            await self._pacer.begin_turn(pace, self.priority)
            try:
                if self.not_before <= (began := reactor.seconds()):
                    self.waiting -= 1
                    self.keep_crawl_delay()
                    try:
                        return await request()
                    finally:
                        self.rest((reactor.seconds() - began) * is_timed)
            finally:
                self._pacer.end_turn(pace)
