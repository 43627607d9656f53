"""Documents from the real web server, asked as an anonymous visitor would: one at a time, with pauses."""

from collections.abc import Awaitable, Callable
from functools import partial
from math import inf
from typing import Any

from msgspec import json, structs

from eros import summary
from eros.core import urls
from eros.core.addresses import Trust
from eros.core.digest import ANY_ROBOT
from eros.core.responses import Headers, Response, updated
from eros.core.robots import Robots
from eros.fetch import Fetcher, FetchError, FetchOptions, RobotsUnavailable
from eros.pages.browser import Browser
from eros.pages.loader import Loader, render_step
from eros.pages.pacer import Pacer
from eros.pages.reader import PageReader, Unchanged, validators
from eros.pages.site import PoliteSite
from eros.policy import soft404
from eros.policy.judge import Failed, Retry
from eros.policy.politeness import OwnSitePoliteness
from eros.runtime.tasks import Reactor, sleep
from eros.runtime.workers import Workers
from eros.server.catalog import documents
from eros.server.catalog.entries import SETS_COOKIE, CatalogEntry, Kept, Published, ReadResult, Withheld
from eros.server.exposure import allows
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.walk.parsing import WALK_HEADER, SourceDown, on_site, parse


class Origin:
    """`stored` gives the response that the catalog holds under a key."""

    batch = 1
    patience = inf  # A proxy that has lost its application may answer 404 to everything, for hours.

    def __init__(
        self,
        reactor: Reactor,
        options: PublisherOptions,
        workers: Workers,
        gate: Gate,
        stored: Callable[[str], Awaitable[bytes | None]],
        browser: Browser | None = None,
    ) -> None:
        assert options.origin
        self._reactor, self._options, self._address = reactor, options, options.origin
        self._workers, self._gate, self._stored = workers, gate, stored
        # An application behind a TLS proxy would otherwise redirect us to the very URL that we asked for.
        headers = WALK_HEADER, ("x-forwarded-proto", options.site.partition(":")[0])
        self._fetcher = Fetcher(
            reactor, FetchOptions(ca_file=options.ca_file, headers=headers, environment={}, cookies=False)
        )
        self._fetcher.authorize(options.site)
        pacer, politeness = Pacer(reactor, 1, 1), OwnSitePoliteness(factor=options.delay_factor)
        self._site = PoliteSite(self._fetcher, pacer, politeness, options.site, Trust.TYPED, self._address)
        self._site.open(self._address)
        self._robots = Robots.parse(b"")
        self.requests = 0
        self._loader = Loader(reactor, self._fetcher)
        step = render_step(browser, self._loader, self._site, self._allows) if browser else None
        self._reader = PageReader(self._get, self._allows, self._parse_probe, respellings=0, rendering=step)

    async def robots(self) -> bytes:
        self._reader.probes.clear()
        self._loader.forget()
        self.requests += 1
        try:
            return await self._site.robots()
        except FetchError as error:
            if isinstance(error, RobotsUnavailable):
                self._site.back_off(error.response, str(error))
            raise SourceDown(f"cannot read robots.txt from {self._address}: {error}") from None

    async def read(self, targets: list[CatalogEntry], robots: Robots) -> list[ReadResult]:
        target, self._robots = targets[0], robots
        result = await self._read(target, 0)
        is_starved = self._reader.rendering and not self._gate.is_open  # The browser may have had no CPU.
        if isinstance(result, Failed) and (
            result.retry is Retry.SOON or (result.status or 0) >= 500 or is_starved
        ):
            result = await self._read(target, 1)
        if isinstance(result, Published) and await self._reader.is_missing(target.url, result.traits):
            return [Withheld(soft404.MISSING, missing=True)]
        return [result]

    async def rest(self) -> None:
        if (left := max(self._site.next_request, self._site.not_before) - self._reactor.seconds()) > 0:
            await sleep(self._reactor, left)

    async def close(self) -> None:
        await self._fetcher.close()

    async def _read(self, target: CatalogEntry, attempt: int) -> ReadResult:
        held, cookies = json.decode(target.stamp or "[]", type=Headers), self._fetcher.cookies_offered
        wanted = None if target.is_sitemap else summary.wanted
        got = await self._reader.fetch(target.url, held, attempt=attempt, limit=target.limit, wanted=wanted)
        if isinstance(got, Failed):
            return Withheld(got.reason) if got.retry is Retry.NEVER else got
        response = got.response if isinstance(got, Unchanged) else got
        if has_cookie := self._fetcher.cookies_offered > cookies:
            response = structs.replace(response, headers=(*response.headers, SETS_COOKIE))
        if isinstance(got, Unchanged):
            stored = await self._stored(target.key)
            renewed = stored and await self._workers.run(documents.revalidated, stored, response)
            return Kept(stamp=_stamp(got.validators), response=renewed)
        if response.status == 304:
            return Failed("HTTP 304 to a request that set no condition")
        if (location := response.location) and not target.is_sitemap:
            if has_cookie:
                links = tuple(on_site(self._options.site, [location]))
                return Withheld("it redirects with a cookie, which a robot must get for itself", links)
            if urls.key(urls.tidy(location)) == target.key:
                return Withheld("it redirects to itself")
        parse_it = partial(self._parse, target)
        return await (parse_it(response) if target.is_sitemap else self._reader.parse(response, parse_it))

    async def _parse(self, target: CatalogEntry, response: Response) -> ReadResult:
        stamp = _stamp(validators(response))
        selectors, ignore_nofollow = self._options.selectors, self._options.ignore_nofollow
        return await self._workers.run(parse, target, response, selectors, stamp, ignore_nofollow, True)

    async def _parse_probe(self, response: Response) -> Published | Failed:
        result = await self._parse(CatalogEntry(None, response.url, response.url), response)
        return result if isinstance(result, Published) else Failed("it is no page")

    def _allows(self, url: str) -> bool:
        return url.startswith(self._options.site + "/") and allows(self._robots, url, ANY_ROBOT)

    async def _get(self, url: str, **how: Any) -> Response:
        await self.rest()
        await self._gate.opened()  # One step of the walk may take several requests.
        self.requests += 1
        self._site.politeness = OwnSitePoliteness(factor=self._options.delay_factor * self._gate.slowdown)
        return self._as_visitors_see(await self._site.get(url, **how))

    def _as_visitors_see(self, response: Response) -> Response:
        """A web server writes its own scheme and port into a redirect, which its proxy would mend."""
        site, location = self._options.site, response.location
        inner = self._address, self._address.replace(urls.host(self._address), urls.host(site), 1)
        if not location or urls.origin(location) not in inner:
            return response
        public = (("location", site + urls.target(location)),)
        return structs.replace(response, headers=updated(response.headers, public))


def _stamp(held: Headers) -> str | None:
    return json.encode(held).decode() if held else None
