"""The downloader middleware that the add-on installs."""

import logging
from functools import partial
from typing import Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DownloadCancelledError
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from eros.client import AskFailed
from eros.core import urls
from eros.core.addresses import Trust, passed_on
from eros.core.errors import UsageError
from eros.core.options import SummaryOptions
from eros.core.robots import ROBOTS_BYTES, Robots, is_unavailable
from eros.protocol import requests
from eros.protocol.discovery import Offer, usable_offers
from eros.robot.asking import Asker, Session
from eros.runtime.tasks import Reactor
from eros.scrapy.exchange import as_response, plain_url, robot_name, robots_origin
from eros.scrapy.site import Offers, ServerChooser

_DOCUMENT_ALONE = SummaryOptions("T", keywords=0, words=0, parts=())
# Our look at robots.txt must leave the spider's cookies, cache and retries as they were.
_ROBOTS_META = dict.fromkeys(("dont_obey_robotstxt", "dont_merge_cookies", "dont_cache", "dont_retry"), True)

_log = logging.getLogger("eros.scrapy")


class Middleware:
    def __init__(self, crawler: Crawler, reactor: Reactor) -> None:
        self._crawler, self._reactor, self._settings = crawler, reactor, crawler.settings
        self._patience = _patience(crawler.settings["EROS_PATIENCE"])
        self._sites: dict[str, ServerChooser] = {}
        self._session: Session | None = None
        self._is_closed = False
        crawler.signals.connect(self._notice_robots, signals.response_received)
        crawler.signals.connect(self._close_with_spider, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        from twisted.internet import reactor

        return cls(crawler, reactor)

    async def process_request(self, request: Request) -> Response | None:
        """None sends the request on to HTTP."""
        if self._is_closed or not (url := plain_url(request, self._settings)):
            return None
        began = self._reactor.seconds()
        record = await maybe_deferred_to_future(Deferred.fromCoroutine(self._site(urls.origin(url)).get(url)))
        if not record:
            return None
        response = as_response(record, request, self._settings)
        self._crawler.stats.inc_value("eros/response_count" if response else "eros/use_http_count")
        if response:
            self._check_size(request, len(response.body))
            request.meta["download_latency"] = self._reactor.seconds() - began
        return response

    def _check_size(self, request: Request, size: int) -> None:
        most, warn = (
            request.meta.get(name, self._settings.getint(name.upper()))
            for name in ("download_maxsize", "download_warnsize")
        )
        if most and size > most:
            message = f"{request} has {size} bytes, more than the download max size ({most})"
            _log.warning("%s", message)
            raise DownloadCancelledError(message)
        if warn and size > warn:
            _log.warning("%s has %d bytes, more than the download warn size (%d)", request, size, warn)

    def _site(self, origin: str) -> ServerChooser:
        if origin not in self._sites:
            read, connect = partial(self._read_robots, origin), partial(self._connect, origin)
            self._sites[origin] = ServerChooser(self._reactor, origin, read, connect)
        return self._sites[origin]

    def _notice_robots(self, response: Response, request: Request) -> None:
        """With ROBOTSTXT_OBEY, Scrapy has read it already."""
        if (origin := robots_origin(request)) and "cached" not in response.flags:
            self._site(origin).offers = offers_in(response, request, origin)

    async def _read_robots(self, origin: str) -> Offers | None:
        request = Request(origin + "/robots.txt", NO_CALLBACK, meta=_ROBOTS_META, priority=1000)
        try:
            await deferred_from_coro(self._crawler.engine.download_async(request))
        except Exception as error:  # Any download handler's. The spider's own request will meet it too.
            _log.debug("%s could not be read: %s", request.url, error)
        return self._site(origin).offers

    async def _connect(self, origin: str, offer: Offer, trust: Trust) -> Asker:
        if self._is_closed:
            raise AskFailed("the spider is closing")
        if not self._session:
            self._session = Session(self._reactor, self._patience)
        request = requests.Request(origin, robot_name(self._settings), _DOCUMENT_ALONE)
        return await self._session.asker(offer, trust, request)

    def _close_with_spider(self) -> None:
        """Scrapy waits for its requests before it sends any signal of closing, and ours may wait an hour.

        Every way of closing a spider goes through the engine's `close_spider_async`, so we wrap that.
        """
        engine = self._crawler.engine
        close_spider = engine.close_spider_async

        async def close_both(**arguments: str) -> None:
            # A turn later, so that the engine has stopped taking requests before ours are released.
            ours = deferLater(self._reactor, 0, lambda: Deferred.fromCoroutine(self._close()))
            await close_spider(**arguments)
            await maybe_deferred_to_future(ours)

        engine.close_spider_async = close_both  # type: ignore[method-assign]

    async def _close(self) -> None:
        self._is_closed = True
        for site in self._sites.values():
            site.close()
        session, self._session = self._session, None
        if session:
            await session.aclose()


def offers_in(response: Response, request: Request, origin: str) -> Offers | None:
    """What a robots.txt offers; None if the site could not say."""
    if is_unavailable(response.status):
        return None
    has_line = response.status < 300 and b"eros" in response.body[:ROBOTS_BYTES].lower()
    values = Robots.parse(response.body).offers if has_line else ()
    # The address that Scrapy connected to says whether the site is private; a second look-up could lie.
    final = urls.resolve(response.url, response.url)
    is_direct = final and urls.host(final) == urls.host(origin) and not request.meta.get("proxy")
    address = str(response.ip_address) if is_direct and response.ip_address else None
    return Offers(usable_offers(values, origin), passed_on(Trust.LOCAL, address))


def _patience(setting: object) -> float:
    try:
        if 0 <= (seconds := float(str(setting))) <= 10**9:
            return seconds
    except ValueError:
        pass
    raise UsageError(f"EROS_PATIENCE is a number of seconds, not {setting!r}")
