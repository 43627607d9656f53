"""Documents from the real web server, asked as an anonymous visitor would: one at a time, with pauses."""

from collections.abc import Awaitable, Callable
from math import inf

from msgspec import structs

from eros import summary
from eros.core import urls
from eros.core.addresses import Trust
from eros.core.digest import ANY_ROBOT
from eros.core.responses import Response
from eros.core.robots import Robots
from eros.fetch import Fetcher, FetchError, FetchOptions, RobotsUnavailable, read_robots
from eros.policy import politeness, soft404
from eros.policy.traits import Traits
from eros.runtime.tasks import Reactor, sleep
from eros.runtime.workers import Workers
from eros.server.catalog.results import SETS_COOKIE, Kept, Parsed, ReadResult, Target, Withheld
from eros.server.exposure import allows
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.walk.parsing import WALK_HEADER, SourceDown, on_site, parse
from eros.server.walk.revalidation import conditions_in, revalidate, stamp_of

# With no delay at all, Politeness would drop the multiple of the response time too.
_LEAST_PAUSE = 0.001
_PROBE_HOPS = 5


class Origin:
    """`stored` gives the response that the catalog holds under a key."""

    batch = 1
    patience = inf  # A proxy that has lost its application may answer 404 to everything, for hours.

    def __init__(
        self,
        reactor: Reactor,
        address: str,
        options: PublisherOptions,
        workers: Workers,
        gate: Gate,
        stored: Callable[[str], Awaitable[bytes | None]],
    ) -> None:
        self._stored = stored
        self._reactor = reactor
        self._address = address
        self._options = options
        self._workers = workers
        self._gate = gate
        # An application behind a TLS proxy would otherwise redirect us to the very URL that we asked for.
        self._headers = (WALK_HEADER, ("x-forwarded-proto", options.site.partition(":")[0]))
        self._fetcher = Fetcher(
            reactor,
            FetchOptions(ca_file=options.ca_file, headers=self._headers, environment={}, cookies=False),
        )
        self._fetcher.authorize(options.site)
        self._politeness = politeness.Politeness(_LEAST_PAUSE, options.delay_factor)
        self._pause = self._ready_at = 0.0
        self._probes: dict[str, Traits | None] = {}

    async def robots(self) -> bytes:
        self._probes.clear()
        try:
            return await read_robots(self._fetcher, self._options.site, Trust.TYPED, connect_to=self._address)
        except FetchError as error:
            if isinstance(error, RobotsUnavailable):
                self._hold_off(error.response)
            raise SourceDown(f"cannot read robots.txt from {self._address}: {error}") from None

    async def read(self, targets: list[Target], robots: Robots) -> list[ReadResult]:
        outcome = await self._read(targets[0])
        if (
            isinstance(outcome, Parsed)
            and outcome.traits
            and await self._is_missing(targets[0], outcome.traits, robots)
        ):
            return [Withheld(soft404.MISSING, missing=True)]
        return [outcome]

    async def rest(self) -> None:
        if (left := self._ready_at - self._reactor.seconds()) > 0:
            await sleep(self._reactor, left)

    async def close(self) -> None:
        await self._fetcher.close()

    async def _read(self, target: Target) -> ReadResult:
        cookies = self._fetcher.cookies_offered
        try:
            response = await self._get_twice(target)
        except FetchError as error:
            return Kept(str(error)) if error.passing else Withheld(str(error))
        if _is_failure(response):
            return Kept(f"HTTP {response.status}")
        if (location := response.location) and not target.is_sitemap:
            links = tuple(on_site(self._options.site, [location]))
            if self._fetcher.cookies_offered > cookies:
                return Withheld("it redirects with a cookie, which a robot must get for itself", links)
            if urls.key(urls.tidy(location)) == target.key:
                return Withheld("it redirects to itself")
        if self._fetcher.cookies_offered > cookies:
            response = structs.replace(response, headers=(*response.headers, SETS_COOKIE))
        if response.status == 304:
            return await self._revalidate(target, response)
        selectors = self._options.selectors
        return await self._workers.run(parse, target, response, selectors, stamp_of(response), True)

    async def _revalidate(self, target: Target, not_modified: Response) -> ReadResult:
        if not target.stamp:
            return Kept("HTTP 304 to a request that set no condition")
        if stored := await self._stored(target.key):
            return await self._workers.run(revalidate, target, stored, not_modified, self._options.selectors)
        if not_modified.directives and not target.is_sitemap:
            # The catalog keeps no response of a file that is no document, so there is none to update.
            return await self._read(structs.replace(target, stamp=None))
        return Kept()

    async def _get_twice(self, target: Target) -> Response:
        try:
            if not _is_failure(response := await self._get(target, 0)):
                return response
        except FetchError as error:
            if not error.passing:
                raise
        return await self._get(target, 1)

    async def _get(self, target: Target, attempt: int) -> Response:
        await self.rest()
        await self._gate.opened()  # One step of the walk may take several requests.
        began = self._reactor.seconds()
        response = None
        try:
            response = await self._fetcher.get(
                target.url,
                trust=Trust.TYPED,
                headers=conditions_in(target.stamp),
                attempt=attempt,
                limit=target.limit,
                wanted=None if target.is_sitemap else summary.wanted,
                connect_to=self._address,
            )
            return self._as_visitors_see(response)
        finally:
            now, failed = self._reactor.seconds(), not response or _is_failure(response)
            self._pause = self._politeness.pause(now - began, failed=failed, previous=self._pause)
            self._ready_at = now + self._pause
            if response and response.status in politeness.PAUSES_SITE:
                self._hold_off(response)

    def _hold_off(self, response: Response) -> None:
        """The wait is capped: one page that always says "in an hour" must not hold up the rest."""
        now = self._reactor.seconds()
        asked = politeness.retry_after(response, now)
        self._ready_at = max(
            self._ready_at, now + min(1 if asked is None else asked, politeness.LONGEST_MULTIPLE)
        )

    def _as_visitors_see(self, response: Response) -> Response:
        """A web server writes its own scheme and port into a redirect, which its proxy would mend."""
        site, location = self._options.site, response.location
        inner = self._address, self._address.replace(urls.host(self._address), urls.host(site), 1)
        if not location or urls.origin(location) not in inner:
            return response
        headers = tuple(header for header in response.headers if header[0] != "location")
        return structs.replace(response, headers=(*headers, ("location", site + urls.target(location))))

    async def _is_missing(self, target: Target, traits: Traits, robots: Robots) -> bool:
        for made_up in soft404.probe_urls(target.url, traits):
            if made_up not in self._probes and len(self._probes) < soft404.MOST_PROBES:
                self._probes[made_up] = await self._ask_for_nothing(made_up, robots)
            if (probe := self._probes.get(made_up)) and soft404.is_missing(target.url, traits, probe):
                return True
        return False

    async def _ask_for_nothing(self, made_up: str, robots: Robots) -> Traits | None:
        """The traits of the page that the site gives for a made-up URL, if it gives one."""
        site, url = self._options.site, made_up
        for _ in range(_PROBE_HOPS):
            if not (url.startswith(site + "/") and allows(robots, url, ANY_ROBOT)):
                break
            try:
                response = await self._get(Target(url, url), 0)
            except FetchError:
                break
            if not response.location:
                page = await self._workers.run(
                    parse,
                    Target(made_up, made_up),
                    structs.replace(response, url=made_up),
                    self._options.selectors,
                    None,
                    True,
                )
                return page.traits if isinstance(page, Parsed) else None
            url = response.location
        return None


def _is_failure(response: Response) -> bool:
    return response.status >= 500 or response.status in politeness.PASSING
