"""A site while the robot holds its lease: its address, its rules, and the manners of every request to it."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from twisted.logger import Logger

from eros.core import urls
from eros.core.addresses import Trust, is_numeric, is_public, passed_on
from eros.core.responses import Headers, Response
from eros.core.robots import ROBOT, Robots
from eros.fetch import FetchError, RobotsUnavailable, read_robots
from eros.pages.pacer import Pace
from eros.policy import logins, scope
from eros.policy.leads import Role
from eros.policy.politeness import ATTEMPTS, LONGEST_WAIT, PAUSES_SITE, retry_after
from eros.policy.revisit import DAY
from eros.robot.kit import Kit
from eros.runtime.tasks import sleep
from eros.store import failures, sites
from eros.store.frontier import Entry
from eros.store.leases import Lease
from eros.store.links import Source

T = TypeVar("T")

_DISALLOWED = "disallowed by robots.txt"

# RFC 9309, 2.4.
_ROBOTS_LIFE = DAY
# A longer pause is waited out in the store, which leaves room for another site.
_LONG_PAUSE = 60.0
# Signs that the whole site is in trouble, not just one page.
_DISTRESS = PAUSES_SITE | {502, 504}
_TROUBLES_BORNE = 30

_log = Logger()


class ActiveSite:
    """`troubles` counts the signs of distress since its last good answer.

    `waiting` counts the requests whose turn has yet to come.
    """

    def __init__(self, kit: Kit, lease: Lease, stored: sites.Site) -> None:
        self.lease = lease
        self.stored = stored
        self.robots = Robots.OPEN
        self.address: str | None = None
        self.priority = 0.0
        self.troubles = self.waiting = 0
        self.last_trouble = ""
        self.not_before = stored.not_before
        self.next_request = stored.host_not_before
        self._kit = kit
        self._pace: Pace | None = None
        self._pause = 0.0
        self._robots_at = 0.0

    @property
    def source(self) -> Source:
        return Source(self.lease.origin, passed_on(self.stored.trust, self.address), self.stored.reach)

    @property
    def is_member(self) -> bool:
        return self._kit.fetcher.has_credentials(self.lease.origin)

    @property
    def seems_down(self) -> bool:
        return self.troubles >= _TROUBLES_BORNE

    @property
    def needs_a_break(self) -> bool:
        now: float = self._kit.reactor.seconds()
        return self.not_before > now + _LONG_PAUSE or self._robots_at < now - _ROBOTS_LIFE

    async def open(self, run_began: float) -> None:
        """Finds its address and its rules. Raises FetchError."""
        kit, stored, now = self._kit, self.stored, self._kit.reactor.seconds()
        self.address = await kit.fetcher.locate(self.lease.origin, stored.trust)
        self._pace = kit.pacer.join(self.address or self.lease.host)
        self._pace.not_before = max(self._pace.not_before, stored.host_not_before)
        is_stale = stored.robots_at is None or stored.robots_at < max(run_began, now - _ROBOTS_LIFE)
        if stored.cut_short or not is_stale:
            self.robots = await kit.offload(partial(Robots.parse, stored.robots or b""))
            self._robots_at = stored.robots_at or 0.0
        if stored.cut_short:
            self._rest(self._pace, 0.0)
            self._pace.not_before = max(self._pace.not_before, self.next_request)
        if self.address:
            await kit.database.run(sites.see_address, self.lease, self.address, now)
        if is_stale:
            await self.read_robots()

    def close(self) -> None:
        if self._pace:
            self._kit.pacer.leave(self._pace)

    async def read_robots(self) -> None:
        kit, stored = self._kit, self.stored
        read = partial(
            read_robots, kit.fetcher, self.lease.origin, stored.trust, attempt=stored.robots_failures
        )
        body = await self._politely(read)
        self.robots = await kit.offload(partial(Robots.parse, body))
        self._robots_at = kit.reactor.seconds()
        self._keep_crawl_delay()
        await kit.database.run(sites.keep_robots, self.lease, body, self._robots_at)
        self.stored = stored._replace(probe=None, robots_failures=0)

    async def unreachable(self, error: FetchError) -> int:
        """Arranges another try at the site, or gives up on it. Returns how many URLs that fails."""
        kit, count, now = self._kit, self.stored.robots_failures + 1, self._kit.reactor.seconds()
        if not error.passing or count >= ATTEMPTS:
            return await self.give_up(str(error))
        if count == 1 and self.stored.trust is Trust.TYPED:  # Whoever typed it may have made a slip.
            _log.warn("{site}: {reason}; trying again", site=self.lease.origin, reason=str(error))
        asked = retry_after(error.response, now) if isinstance(error, RobotsUnavailable) else None
        until = now + kit.options.politeness.backoff(count, asked)
        await kit.database.run(failures.await_site, self.lease, str(error), count, until)
        return 0

    async def give_up(self, reason: str) -> int:
        _log.warn("{site} cannot be crawled: {reason}", site=self.lease.origin, reason=reason)
        now = self._kit.reactor.seconds()
        again = now + self._kit.options.plan.revisits.shortest
        return await self._kit.database.run(failures.fail_site, self.lease, reason, now, again)

    def refusal(self, entry: Entry) -> str | None:
        """Why a URL is not to be fetched. What the user typed is held to robots.txt alone."""
        rules = self._kit.options.plan.rules
        if not self.robots.allows(entry.url, ROBOT):
            return _DISALLOWED
        if entry.is_start or entry.role is Role.SITEMAP:
            return None
        if self.is_member and logins.is_sign_out(entry.url):
            return logins.SIGN_OUT
        return (
            rules.refusal(entry.url, entry.depth) if entry.role is Role.PAGE else rules.exclusion(entry.url)
        )

    def sitemaps(self) -> list[str]:
        """A private copy of a site names its public self's sitemaps, which are of no use here."""
        is_copy = self.address is not None and not is_public(self.address)
        named = filter(None, (urls.resolve(self.lease.origin + "/", each) for each in self.robots.sitemaps))
        return [url for url in named if not is_copy or self._is_near(url)]

    async def get(
        self,
        url: str,
        *,
        headers: Headers = (),
        attempt: int = 0,
        limit: int,
        wanted: Callable[[Response], bool] | None,
    ) -> Response:
        """One request, in its turn. Raises FetchError."""

        async def request() -> Response:
            try:
                response = await self._kit.fetcher.get(
                    url, trust=self.stored.trust, headers=headers, attempt=attempt, limit=limit, wanted=wanted
                )
            except FetchError as error:
                if error.passing:
                    self._distress(None, str(error))
                raise
            if response.status in _DISTRESS:
                self._distress(response, f"HTTP {response.status}")
            else:
                self.troubles = 0
            return response

        return await self._politely(request)

    async def _politely(self, request: Callable[[], Awaitable[T]]) -> T:
        reactor, pace = self._kit.reactor, self._pace
        assert pace
        self.waiting += 1
        while True:
            # The site's own pause is waited out first, so as not to hold up others on its address.
            if (wait := self.not_before - reactor.seconds()) > 0:
                await sleep(reactor, wait)
            async with self._kit.pacer.turn(pace, self.priority):
                if self.not_before <= (began := reactor.seconds()):
                    self.waiting -= 1
                    self._keep_crawl_delay()
                    try:
                        return await request()
                    finally:
                        self._rest(pace, reactor.seconds() - began)

    def _rest(self, pace: Pace, response_time: float) -> None:
        politeness = self._kit.options.politeness
        self._pause = politeness.pause(response_time, failed=bool(self.troubles), previous=self._pause)
        pace.not_before = max(pace.not_before, self._kit.reactor.seconds() + self._pause)
        self.next_request = max(pace.not_before, self._keep_crawl_delay())

    def _keep_crawl_delay(self) -> float:
        until: float = self._kit.reactor.seconds() + min(self.robots.crawl_delay(ROBOT) or 0.0, LONGEST_WAIT)
        self.not_before = max(self.not_before, until)
        return until

    def _distress(self, response: Response | None, reason: str) -> None:
        self.troubles += 1
        self.last_trouble = reason
        if self.troubles >= 3 or (response and response.status in PAUSES_SITE):
            now = self._kit.reactor.seconds()
            asked = retry_after(response, now) if response else None
            pause = self._kit.options.politeness.backoff(min(self.troubles, 3), asked)
            self.not_before = max(self.not_before, now + pause)

    def _is_near(self, url: str) -> bool:
        host = urls.host(url)
        return not is_public(host) if is_numeric(host) else scope.same_domain(url, self.lease.origin)
