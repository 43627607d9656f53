"""Collecting a site's pages from its EROS server or its published files: by the feed, or by name."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace
from twisted.internet.defer import Deferred, DeferredLock
from twisted.logger import Logger
from twisted.python import failure

from eros.client import AskFailed, Order, Progress, UnknownKey
from eros.client.feed import Failover, read_feed
from eros.core.addresses import Address, Trust
from eros.core.errors import ErosError
from eros.core.robots import ROBOT
from eros.fetch import Fetcher, FetchError
from eros.policy.links import Role
from eros.policy.outcomes import Totals
from eros.protocol.discovery import FilesOffer, Offer, usable_offers
from eros.protocol.messages import new_id
from eros.protocol.parcel import Outline
from eros.protocol.requests import Request, batches
from eros.robot.destination import Delegator
from eros.robot.files import FilesReader
from eros.robot.options import RobotOptions
from eros.robot.parcels import ParcelReader
from eros.robot.reading import asked_of_server
from eros.robot.site import ActiveSite
from eros.robot.writer import Writer
from eros.runtime.tasks import Fatal, Signal, Tasks
from eros.store.batches import Update, Written
from eros.store.frontier import Entry
from eros.store.leases import LeaseLost
from eros.store.scopes import Feed

_log = Logger()


class ErosDoor:
    """It writes its parcels itself. It sets `has_news` when a request has ended, and then fires `changed`.

    `waiting_since` is when the server first said that it is busy, since its last parcel. `count` hears what a
    destination has stored.
    """

    def __init__(
        self,
        site: ActiveSite,
        options: RobotOptions,
        fetcher: Fetcher,
        parcels: ParcelReader,
        files: FilesReader,
        delegator: Delegator,
        writer: Writer,
        count: Callable[[Totals], None],
        changed: Signal,
        fatal: Fatal,
    ) -> None:
        self.waiting_since: float | None = None
        self.has_news = False
        self._site, self._options, self._fetcher, self._parcels = site, options, fetcher, parcels
        self._files, self._delegator, self._writer, self._count = files, delegator, writer, count
        self._changed, self._fatal, self._clock = changed, fatal, parcels.reactor
        self._tasks = Tasks(self._failed)
        self._failover = Failover(self._clock, self._warn)
        self._chosen: tuple[Offer, Address] | None = None
        self._is_choosing = self._prefers_files = False
        self._requests: dict[str, Request] = {}
        wanted = asked_of_server(options.plan.summary, options.plan.records)
        self._request = Request(site.origin, ROBOT, wanted)

    @property
    def is_open(self) -> bool:
        return self._chosen is not None or bool(self._files.offers)

    @property
    def is_busy(self) -> bool:
        return bool(self._requests)

    @property
    def holds_up_others(self) -> bool:
        """Whether it is too early to say which pending URLs must be asked for, and at which door."""
        return self._is_choosing or any(request.prefix for request in self._requests.values())

    @property
    def in_hand(self) -> int:
        return sum(len(request.urls) for request in self._requests.values())

    @property
    def is_worth_retrying(self) -> bool:
        retry_at = self._failover.retry_at
        return retry_at is not None and retry_at <= self._clock.seconds()

    async def open(self) -> None:
        """Takes up the requests that an earlier visit left open, if they are what we would ask now."""
        if not self._options.no_eros and self._fetcher.is_anonymous(self._site.origin):
            self._files.open()
        udp_may_fail = self._files.is_in_use or self._parcels.udp_seems_blocked
        self._prefers_files = udp_may_fail and bool(self._files.offers)
        if not self._prefers_files:
            await self._turn_to_servers()
        for order in self._site.stored.orders:
            request = order.request
            is_same = self._is_current(order) and request.options == self._request.options
            if is_same and not (request.prefix and self._options.is_bounded):
                self._start(order)
            else:
                await self._writer.write_now(Update(self._site.lease, self._site.trust, abandoned=order))

    async def close(self) -> None:
        """Its requests stay open, for the next visit."""
        await self._tasks.cancel()

    def take_feeds(self, feeds: list[Feed]) -> list[Feed]:
        """Begins on the first, and returns those that must be done without."""
        if not (feeds and self.is_open) or self._options.is_bounded:
            return feeds
        request = replace(self._request, prefix=feeds[0].prefix, cursor=feeds[0].cursor)
        if not self._chosen:
            if offer := self._files.offer_for(feeds[0].prefix):
                self._read_files(offer, request)
            return feeds[:1] * (not offer)
        if replace(request, cursor="." * 128).room(sealed=bool(self._chosen[0].key)) < 0:
            return feeds[:1]
        self._ask(request)
        return []

    def take(self, entries: list[Entry]) -> list[Entry]:
        """Returns those that must go by HTTP."""
        if not self.is_open:
            return entries
        ours = [entry.url for entry in entries if entry.found.role is Role.PAGE and not entry.by_http]
        if self._chosen:
            groups, _ = batches(self._request, ours, sealed=bool(self._chosen[0].key))
            for group in groups:
                self._ask(replace(self._request, urls=group))
            asked = {url for group in groups for url in group}
        else:
            offers = {url: offer for url in ours if (offer := self._files.offer_for(url))}
            for offer in dict.fromkeys(offers.values()):
                named = tuple(url for url in offers if offers[url] == offer)
                self._read_files(offer, replace(self._request, urls=named))
            asked = set(offers)
        return [entry for entry in entries if entry.url not in asked]

    def _read_files(self, offer: FilesOffer, request: Request) -> None:
        self._requests[id := new_id()] = request

        async def collect() -> None:
            await self._files.collect(offer, request)
            if self._prefers_files and not self._files.offers:
                self._prefers_files, self._is_choosing = False, True
                await self._turn_to_servers()
                self._is_choosing = False
            self._requests.pop(id, None)
            self._tell()

        self._tasks.start(collect())

    async def _turn_to_servers(self) -> None:
        if (eros_after := self._site.notes.eros_after) > self._clock.seconds():
            self._failover.retry_at = eros_after
        else:
            await self._choose()

    def _is_current(self, order: Order) -> bool:
        return self._chosen is not None and (order.key, order.server) == (
            self._chosen[0].key,
            self._chosen[1],
        )

    async def _choose(self) -> None:
        site, typed = self._site, self._options.eros
        if self._options.no_eros or not self._fetcher.is_plain(site.origin):
            return
        offers, trust = usable_offers(site.robots.offers, site.origin), site.trust
        if typed and site.stored.trust is Trust.TYPED:
            offers, trust = usable_offers([str(typed)], site.origin), Trust.TYPED
            if not offers and isinstance(typed, Offer):
                _log.warn("{site} is crawled by HTTP: an https site needs a key in --eros", site=site.origin)

        async def locate(offer: Offer) -> Address:
            return Address(await self._fetcher.locate(offer.host, trust) or "", offer.port)

        self._chosen = await self._failover.choose(offers, locate)
        site.notes.eros_after = self._failover.retry_at or 0.0

    def _warn(self, offer: Offer, error: ErosError) -> None:
        _log.warn(
            "{site} is crawled without {offer}: {error}", site=self._site.origin, offer=offer, error=error
        )

    def _ask(self, request: Request) -> None:
        assert self._chosen
        offer, server = self._chosen
        self._start(Order.new(server, offer.key, request))

    def _start(self, order: Order) -> None:
        self._requests[order.id] = order.request
        self._tasks.start(self._collect(order))

    async def _collect(self, first: Order) -> None:
        async def transport(request: Request) -> Outline:
            order = first if request is first.request else Order.new(first.server, first.key, request)
            try:
                return await self._exchange(order, storing)
            except AskFailed:
                await self._writer.write_now(Update(self._site.lease, self._site.trust, abandoned=order))
                raise

        storing = DeferredLock()
        try:
            await read_feed(transport, first.request)
        except AskFailed as error:
            await self._fall_back(first, error)
        await storing.acquire()
        self._requests.pop(first.id, None)
        self._tell()

    async def _exchange(self, order: Order, storing: DeferredLock) -> Outline:
        """A feed's next parcel travels while the last is stored, but no more pile up before the store."""
        site = self._site
        if order not in site.stored.orders:
            opened = self._writer.write_now(Update(site.lease, site.trust, opened=order))
            if self._delegator.is_on:
                await opened
            else:  # The server may be asked at once, since the writer keeps the row ahead of the parcel.
                self._tasks.watch(opened)
        if report := await self._delegator.send(site.lease, site.trust, order, self._watch):
            self._count(Totals(Counter(report.tally), report.pages, report.woke_sites))
            outline = report.outline
        else:
            update, outline = await self._parcels.pull(
                site.lease, site.trust, site.robots, order, self._watch
            )
            await storing.acquire()
            self._tasks.start(self._store(order, self._writer.write_now(update), storing))
        self.waiting_since = None
        return outline

    async def _store(self, order: Order, written: Deferred[Written], storing: DeferredLock) -> None:
        await written
        self._parcels.client.done(order)
        storing.release()

    def _watch(self, progress: Progress) -> None:
        if progress is Progress.RECEIVING:
            self.waiting_since = None
        elif self.waiting_since is None:
            self.waiting_since = self._clock.seconds()
        self._changed.fire()

    async def _fall_back(self, order: Order, error: AskFailed) -> None:
        """Turns to the next offer, or to HTTP; unless another request's failure has done that."""
        if not (self._chosen and self._is_current(order)):
            return
        self._failover.abandon(self._chosen[0], error)
        self._chosen, self.waiting_since, self._is_choosing = None, None, True
        with suppress(FetchError):
            if isinstance(error, UnknownKey):
                await self._site.read_robots()
        await self._choose()
        self._is_choosing = False

    def _tell(self) -> None:
        self.has_news = True
        self._changed.fire()

    def _failed(self, error: failure.Failure) -> None:
        if error.check(LeaseLost):  # The visit finds that out for itself when it next writes.
            self._requests.clear()
            self._tell()
        else:
            self._fatal(error)
