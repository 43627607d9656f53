"""One stay at one site: from taking its lease until it has no more work for now, or must make room."""

from contextlib import suppress
from math import inf
from typing import Protocol

from twisted.python.failure import Failure

from eros.core.limits import KIB
from eros.core.robots import ROBOT
from eros.fetch import FetchError
from eros.policy.leads import Role, unscored
from eros.policy.strategies import Site
from eros.robot.clerk import GROUP
from eros.robot.eros_door import ErosDoor
from eros.robot.http_door import HttpDoor
from eros.robot.kit import Kit
from eros.robot.site import ActiveSite
from eros.runtime.connection import Connection
from eros.runtime.tasks import Fatal, Signal, Tasks
from eros.store import frontier, links, scopes, sites
from eros.store.frontier import Demand, Entry
from eros.store.leases import Lease, LeaseLost, hold
from eros.store.pages import Receipt

# URLs in hand at once. By HTTP, enough to keep fetching while workers parse; by EROS, several datagrams.
_HTTP_WINDOW = 2 * GROUP
_EROS_WINDOW = 128
_FIRST_EROS_WINDOW = 4


class Crawl(Protocol):
    """What a visit needs of the robot as a whole."""

    began: float
    pages: int

    @property
    def is_full(self) -> bool: ...

    def allowance(self, visit: "Visit") -> float: ...

    def count(self, receipt: Receipt) -> None: ...


class Visit:
    def __init__(self, kit: Kit, crawl: Crawl, lease: Lease, fatal: Fatal) -> None:
        self.lease = lease
        self.began: float = kit.reactor.seconds()
        self._kit, self._crawl, self._fatal = kit, crawl, fatal
        self._ranks_sites = kit.options.plan.strategy.ranks_sites
        self._priority = inf if self._ranks_sites else 0.0
        self._size = Site(pages=0, pending=0)
        self._has_grown = False
        self._tasks = Tasks(self._failed)
        self._signal = Signal(kit.reactor)
        self._doors: tuple[HttpDoor, ErosDoor] | None = None
        self._site: ActiveSite | None = None
        self._selecting = 0
        self._leaving = self._lost = False
        self._revisit_next = False

    @property
    def in_hand(self) -> int:
        return self._selecting + sum(door.in_hand for door in self._doors or ())

    @property
    def door(self) -> str | None:
        return self._doors and ("eros" if self._doors[1].is_open else "http")

    @property
    def waiting_since(self) -> float | None:
        return self._doors[1].waiting_since if self._doors else None

    def claim(self, rival: "Visit") -> int:
        """How much of --max-pages a rival must leave for this site."""
        if self._priority <= rival._priority or self.waiting_since is not None:
            return self.in_hand
        # There is no telling where a site's first page will lead.
        return self.in_hand + (self._size.pending if self._size.pages else self._kit.options.max_pages or 0)

    @property
    def only_waits(self) -> bool:
        """Whether all that it has in hand by HTTP is waiting its turn, so that a cancel loses nothing."""
        in_hand = self._doors[0].in_hand if self._doors else 0
        return self._site is not None and self._site.waiting >= max(in_hand, 1)

    def poke(self) -> None:
        self._signal.fire()

    def leave(self) -> None:
        """Finishes the HTTP requests that are under way. EROS requests stay open for the next visit."""
        self._leaving = True
        self.poke()

    async def run(self) -> None:
        kit = self._kit
        with suppress(LeaseLost):
            site = ActiveSite(kit, self.lease, await kit.database.run(self._begin, kit.reactor.seconds()))
            self._site = site
            try:
                await self._stay(site)
            finally:
                site.close()
                await self._tasks.cancel()
                await kit.database.run(self._end, site, kit.reactor.seconds())

    def _begin(self, db: Connection, now: float) -> sites.Site:
        stored = sites.load(db, self.lease)
        frontier.begin(db, self.lease)
        if self._kit.options.stays:
            scopes.want_revisits(db, self.lease, now)
        return stored

    def _end(self, db: Connection, site: ActiveSite, now: float) -> None:
        hold(db, self.lease, site.next_request)
        sites.pause(db, self.lease, site.not_before)
        frontier.end(db, self.lease, not self._crawl.is_full, now)

    async def _stay(self, site: ActiveSite) -> None:
        kit = self._kit
        await kit.authorize(self.lease.origin)
        await self._rank(site)
        if site.stored.robots is None and not await self._is_wanted(site):
            await kit.database.run(scopes.shelve, self.lease)
            return
        try:
            await site.open(self._crawl.began)
        except FetchError as error:
            self._count_failed(await site.unreachable(error))
            return
        http = HttpDoor(kit, site, self._tasks, self._settled, lambda: self._select_one(site))
        eros = ErosDoor(kit, site, self._tasks, self._settled)
        await eros.open()
        self._doors = http, eros
        await kit.database.run(sites.describe, self.lease, self.door, None)
        while not self._lost:
            if site.seems_down:
                http.give_back()
                if not http.in_hand and not await self._is_up(site):
                    reason = f"{site.last_trouble} ({site.troubles} requests in a row have failed)"
                    self._count_failed(await site.give_up(reason))
                    return
            if self._leaving or site.needs_a_break or eros.is_worth_retrying:
                http.give_back()
                if not http.in_hand:
                    return
            elif not site.seems_down and not eros.holds_up_others:
                was_idle = not http.in_hand and not eros.is_busy
                found = await self._find_work(site, http, eros)
                if found:
                    continue
                if was_idle and found is not None:
                    return
            await self._signal.wait()

    async def _is_wanted(self, site: ActiveSite) -> bool:
        """A site that is new to us is not even looked up unless the run's rules leave it some URL."""
        kit = self._kit
        demand = Demand(1, 1 if kit.options.stays else None, not self._crawl.is_full)
        arguments = self.lease, site.source, kit.options.plan, demand, site.refusal
        while True:
            entries, more = await kit.database.run(frontier.select, *arguments, kit.reactor.seconds())
            if entries or not more:
                await kit.database.run(frontier.begin, self.lease)  # Gives back what was selected.
                return bool(entries)

    async def _find_work(self, site: ActiveSite, http: HttpDoor, eros: ErosDoor) -> bool | None:
        """None if there is no room to look for any."""
        options = self._kit.options
        if self._has_grown:
            await self._rank(site)
        window = self._window(eros)
        room = int(min(window - self.in_hand, self._crawl.allowance(self)))
        if room <= 0 or self.in_hand > window // 2:
            return None
        self._selecting += room
        try:
            if feed := await self._kit.database.run(scopes.wanted_feed, self.lease):
                if options.is_bounded or not eros.is_open or not await eros.read_feed(feed):
                    await self._kit.database.run(self._do_without, feed, site, self._kit.reactor.seconds())
                return True
            entries, more = await self._select(site, room)
            http.take(await eros.take(entries))
        finally:
            self._selecting -= room
        return bool(entries or more)

    def _window(self, eros: ErosDoor) -> int:
        """What is in hand cannot give way to a better URL, so a selective crawl takes little at a time."""
        options = self._kit.options
        if not eros.is_open:
            return options.per_site * (
                1 if options.is_selective or options.politeness.delay else _HTTP_WINDOW
            )
        if options.is_selective:
            return min(max(self._crawl.pages // 4, _FIRST_EROS_WINDOW), _EROS_WINDOW)
        return _EROS_WINDOW

    async def _select(self, site: ActiveSite, most: int) -> frontier.Selection:
        kit, revisits = self._kit, None
        await kit.batches.keep_up(self._crawl.pages)
        if kit.options.stays:  # New pages and revisits have half of the requests each.
            self._revisit_next = not self._revisit_next
            revisits = (most + self._revisit_next) // 2
        demand = Demand(most, revisits, not self._crawl.is_full)
        arguments = self.lease, site.source, kit.options.plan, demand, site.refusal, kit.reactor.seconds()
        selection = await kit.database.run(frontier.select, *arguments)
        await self._rank(site)
        return selection

    async def _select_one(self, site: ActiveSite) -> list[Entry]:
        return (await self._select(site, 1)).entries if self._crawl.allowance(self) > 0 else []

    async def _rank(self, site: ActiveSite) -> None:
        self._has_grown = False
        if self._ranks_sites:
            size = await self._kit.database.run(frontier.size, self.lease)
            site.priority = self._kit.options.plan.strategy.site_score(size)
            if (self._priority, self._size) != (site.priority, size):
                self._priority, self._size = site.priority, size
                self._crawl.count(Receipt())  # Others may have been waiting for this site to fall behind.

    def _do_without(self, db: Connection, feed: scopes.Feed, site: ActiveSite, now: float) -> None:
        """In the feed's place come the sitemaps, but not under --depth or --topic, which go by paths."""
        options, plan = self._kit.options, self._kit.options.plan
        hold(db, self.lease)
        # A server that has failed us, or whose key robots.txt lacks, may be back by the feed's next turn.
        pause = plan.revisits.shortest if site.robots.offers or options.eros else plan.revisits.every
        scopes.pass_over(db, self.lease, feed.prefix, now + plan.revisits.every, now + pause)
        if plan.rules.depth is None and options.topic is None:
            named = unscored(site.sitemaps(), self.lease.origin + "/robots.txt", Role.SITEMAP)
            links.add(db, site.source, named, plan, now)

    async def _is_up(self, site: ActiveSite) -> bool:
        """Many pages in a row have failed. The front page tells whether that is all of them."""
        if site.robots.allows(front := self.lease.origin + "/", ROBOT):
            with suppress(FetchError):
                await site.get(front, limit=KIB, wanted=lambda head: False)
        return not site.troubles

    def _settled(self, receipt: Receipt) -> None:
        self._has_grown = True
        self._crawl.count(receipt)
        self.poke()

    def _count_failed(self, count: int) -> None:
        receipt = Receipt()
        receipt.tally["failed"] = count
        self._crawl.count(receipt)

    def _failed(self, failure: Failure) -> None:
        if failure.check(LeaseLost):
            self._lost = True
            self.poke()
        else:
            self._fatal(failure)
