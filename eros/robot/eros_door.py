"""Collecting a site's pages from its EROS server: by the feed, or by name."""

from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace
from twisted.internet.defer import Deferred, DeferredLock
from twisted.logger import Logger

from eros import summary
from eros.client import AskFailed, Order, Progress, UnknownKey, Unreachable
from eros.core.addresses import Address, Trust
from eros.core.errors import ErosError
from eros.core.robots import ROBOT
from eros.fetch import FetchError
from eros.policy.leads import Role
from eros.protocol.discovery import OFFERS_TRIED, TRY_AGAIN_AFTER, Offer, usable_offers
from eros.protocol.requests import Request, batches
from eros.robot.delivery import sort_out
from eros.robot.destination import Courier
from eros.robot.kit import Kit
from eros.robot.reading import asked_of_server
from eros.robot.site import ActiveSite
from eros.runtime.tasks import Tasks
from eros.store import frontier, pages, parcels, requests, sites
from eros.store.frontier import Entry
from eros.store.keys import url_key
from eros.store.scopes import Feed

# A feed is endless once it has brought this many records in one visit, or parcels in a row with nothing new.
_FEED_RECORDS = 5_000_000
_IDLE_PARCELS = 200

_log = Logger()


class ErosDoor:
    """`waiting_since` is when the server first said that it is busy, since its last parcel."""

    def __init__(
        self, kit: Kit, site: ActiveSite, tasks: Tasks, settled: Callable[[pages.Receipt], None]
    ) -> None:
        self.waiting_since: float | None = None
        self._choosing = False
        self._kit, self._site, self._tasks, self._settled = kit, site, tasks, settled
        self._courier = Courier(kit, site.lease, site.source)
        self._offer: Offer | None = None
        self._server: Address | None = None
        self._failed: set[Offer] = set()
        self._orders: dict[str, Order] = {}
        self._storing_feed = DeferredLock()  # So that parcels cannot pile up in front of a slow store.
        self._retry_at: float | None = None
        self._counted = 0
        self._summarizers = {summary.VERSION}
        self._fed = self._idle = 0
        self._seen: set[int] = set()
        self._request = Request(site.lease.origin, ROBOT, asked_of_server(kit.summary, kit.recipe.selectors))

    @property
    def is_open(self) -> bool:
        return self._server is not None

    @property
    def is_busy(self) -> bool:
        return bool(self._orders)

    @property
    def holds_up_others(self) -> bool:
        """Whether it is too early to say which pending URLs must be asked for, and at which door."""
        return self._choosing or any(order.request.prefix for order in self._orders.values())

    @property
    def in_hand(self) -> int:
        return sum(len(order.request.urls) for order in self._orders.values())

    @property
    def is_worth_retrying(self) -> bool:
        return self._retry_at is not None and self._retry_at <= self._kit.reactor.seconds()

    async def open(self) -> None:
        """Takes up the requests that an earlier visit left open, if they are what we would ask now."""
        kit, lease = self._kit, self._site.lease
        if self._site.stored.eros_after > kit.reactor.seconds():
            self._retry_at = self._site.stored.eros_after
        else:
            await self._choose()
        for order in await kit.database.run(requests.open_orders, lease):
            if self._suits(order):
                self._start(order)
            else:
                await kit.database.run(requests.close_request, lease, order)

    async def read_feed(self, feed: Feed) -> bool:
        """False if its prefix is too long to ask for."""
        request = replace(self._request, prefix=feed.prefix, cursor=feed.cursor)
        fits = replace(request, cursor="." * 128).room(sealed=self._key is not None) >= 0
        if fits:
            await self._place(request)
        return fits

    async def take(self, entries: list[Entry]) -> list[Entry]:
        """Returns those that must go by HTTP."""
        ours = {entry.url: entry for entry in entries if entry.role is Role.PAGE and not entry.by_http}
        groups, _ = batches(self._request, ours if self.is_open else (), sealed=self._key is not None)
        for group in groups:
            await self._place(replace(self._request, urls=group))
        asked = {url for group in groups for url in group}
        return [entry for entry in entries if entry.url not in asked]

    @property
    def _key(self) -> str | None:
        return self._offer.key if self._offer else None

    def _suits(self, order: Order) -> bool:
        request = order.request
        same = (order.server, order.key, request.options) == (self._server, self._key, self._request.options)
        return same and not (request.prefix and self._kit.options.is_bounded)

    async def _choose(self) -> None:
        kit, site = self._kit, self._site
        origin, typed = site.lease.origin, kit.options.eros
        if kit.options.no_eros or not kit.fetcher.is_plain(origin):
            return
        trust = site.source.trust
        offers = usable_offers(site.robots.offers, origin)[:OFFERS_TRIED]
        if typed and site.stored.trust is Trust.TYPED:
            offers, trust = usable_offers([str(typed)], origin), Trust.TYPED
            if not offers:
                _log.warn("{site} is crawled by HTTP: an https site needs a key in --eros", site=origin)
        for offer in (offer for offer in offers if offer not in self._failed):
            try:
                address = await kit.fetcher.locate(offer.host, trust)
            except FetchError as error:
                self._abandon(offer, error)
            else:
                self._offer, self._server = offer, Address(address or "", offer.port)
                self._counted = kit.client.traffic[self._server].total
                self._retry_at = None
                return

    def _abandon(self, offer: Offer, error: ErosError) -> None:
        self._failed.add(offer)
        self._retry_at = self._kit.reactor.seconds() + TRY_AGAIN_AFTER
        _log.warn(
            "{site} is crawled without {offer}: {error}",
            site=self._site.lease.origin,
            offer=offer,
            error=error,
        )

    async def _place(self, request: Request) -> None:
        lease, ids = self._site.lease, [*map(url_key, request.urls)]
        if self._server is None:  # It has failed while the batch before this one was placed.
            await self._kit.database.run(frontier.give_back, lease, ids)
            return
        order = Order.new(self._server, self._key, request)
        await self._kit.database.run(requests.open_request, lease, order, ids)
        self._start(order)

    def _start(self, order: Order) -> None:
        self._orders[order.id] = order
        self._tasks.start(self._collect(order))

    async def _collect(self, order: Order) -> None:
        kit, site = self._kit, self._site
        receipt = pages.Receipt()
        try:
            if report := await self._courier.send(order, self._watch):
                receipt = pages.Receipt(Counter(report.tally), report.pages, report.other_sites)
                self._note_parcel(order, report.outline)
            else:
                receipt = await self._pull(order)
        except AskFailed as error:
            await kit.database.run(requests.close_request, site.lease, order)
            if order.server == self._server and order.key == self._key:
                await self._fall_back(error)
        del self._orders[order.id]
        self._settled(receipt)

    async def _pull(self, order: Order) -> pages.Receipt:
        kit, site = self._kit, self._site
        parcel = await kit.client.ask(order, self._watch)
        self._note_parcel(order, parcels.Outline.of(parcel))
        if (theirs := parcel.head.summarizer) not in self._summarizers:
            self._summarizers.add(theirs)
            _log.warn(
                "{site} has summarizer {theirs} and we have {ours}: records may differ by door",
                site=site.lease.origin,
                theirs=theirs,
                ours=summary.VERSION,
            )
        before, self._counted = self._counted, kit.client.traffic[order.server].total
        delivery = await sort_out(kit, site.robots, order, parcel, max(self._counted - before, 0))
        if order.request.prefix and parcel.head.end == "more":
            receipt = await self._storing_feed.run(self._store_and_ask_on, delivery)
        else:
            receipt = await self._store(delivery)
        kit.client.done(order)
        return receipt

    def _store(self, delivery: parcels.Delivery) -> Deferred[pages.Receipt]:
        kit, site, now = self._kit, self._site, self._kit.reactor.seconds()
        return kit.database.run(parcels.store, site.lease, site.source, kit.intake, delivery, now)

    def _store_and_ask_on(self, delivery: parcels.Delivery) -> Deferred[pages.Receipt]:
        """The next parcel travels while this one is stored. Its request opens in the same transaction."""
        order = delivery.order
        onward = Order.new(order.server, order.key, replace(order.request, cursor=delivery.head.cursor))
        stored = self._store(delivery._replace(onward=onward))
        self._start(onward)
        return stored

    def _watch(self, progress: Progress) -> None:
        if progress is Progress.RECEIVING:
            self.waiting_since = None
        elif self.waiting_since is None:
            self.waiting_since = self._kit.reactor.seconds()

    def _note_parcel(self, order: Order, outline: parcels.Outline) -> None:
        self.waiting_since = None
        if not order.request.prefix:
            return
        # A sample of each parcel tells a feed that goes round, in little memory.
        self._idle = self._idle + 1 if outline.sample <= self._seen else 0
        self._seen |= outline.sample
        self._fed += max(outline.records, 100)
        if not outline.more:
            self._fed = self._idle = 0
            self._seen.clear()
        elif self._idle > _IDLE_PARCELS or self._fed > _FEED_RECORDS:
            self._kit.client.done(order)
            raise Unreachable("its feed does not end")

    async def _fall_back(self, error: AskFailed) -> None:
        """Turns to the next offer, or to HTTP."""
        offer = self._offer
        assert offer
        self._offer = self._server = self.waiting_since = None
        self._failed.add(offer)
        self._choosing = True
        try:
            if isinstance(error, UnknownKey):
                await self._site.read_robots()
            await self._choose()
        except FetchError:
            pass
        finally:
            self._choosing = False
        if not self.is_open:
            self._abandon(offer, error)
            await self._kit.database.run(sites.postpone_eros, self._site.lease, self._retry_at or 0.0)
