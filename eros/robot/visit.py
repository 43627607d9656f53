"""One stay at one site: from taking its lease until it has no more work for now, or must make room."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from math import inf

from eros.core.reasons import FailReason
from eros.fetch import FetchError
from eros.policy.links import Role
from eros.policy.outcomes import Move
from eros.policy.states import Event
from eros.robot.budget import Budget, Claim
from eros.robot.eros_door import ErosDoor
from eros.robot.http_door import HttpDoor
from eros.robot.options import RobotOptions
from eros.robot.site import ActiveSite
from eros.robot.writer import Writer
from eros.runtime.tasks import Fatal, Reactor, Signal, Tasks, sleep
from eros.store.batches import Update
from eros.store.frontier import Demand, Entry, Selection
from eros.store.leases import LeaseLost
from eros.store.visits import Ending

# URLs in hand at once. By HTTP, enough to keep fetching through two batches; by EROS, several datagrams.
_HTTP_WINDOWS = range(64, 4096)
_EROS_WINDOWS = range(4, 128)
# Past so many refusals in a row, no more URLs are selected at a time.
_MOST_SURPLUS = 512
# Every EROS request is queued for a moment; that is not worth a word.
_NOTICEABLE = 3.0
_BUSY = "waiting: site busy"


class Visit:
    """It hands the site's URLs to the doors, and their outcomes to the writer. The doors fire `changed`.

    `open_site` raises FetchError. `rescore` lets the strategy catch up with the crawl.
    """

    def __init__(
        self,
        reactor: Reactor,
        options: RobotOptions,
        site: ActiveSite,
        doors: tuple[HttpDoor, ErosDoor],
        writer: Writer,
        budget: Budget,
        open_site: Callable[[], Awaitable[None]],
        rescore: Callable[[], Awaitable[None]],
        changed: Signal,
        fatal: Fatal,
    ) -> None:
        self.lease, self.began = site.lease, reactor.seconds()
        self._clock, self._options, self._site, (self._http, self._eros) = reactor, options, site, doors
        self._writer, self._budget, self._open_site, self._rescore = writer, budget, open_site, rescore
        self._changed, self._wake, self._tasks = changed, changed.fire, Tasks(fatal)
        self._size = site.stored.size
        self._http_window = _HTTP_WINDOWS.start
        self._surplus = self._selecting = self._storing = 0
        self._is_open = self._is_writing = self._is_leaving = self._is_lost = self._revisit_next = False
        self._may_have_work = True
        self._claim()

    @property
    def door(self) -> str | None:
        return ("eros" if self._eros.is_open else "http") if self._is_open else None

    @property
    def waiting_since(self) -> float | None:
        return self._eros.waiting_since

    @property
    def note(self) -> str | None:
        since = self.waiting_since
        return _BUSY if since is not None and self._clock.seconds() - since >= _NOTICEABLE else None

    @property
    def only_waits(self) -> bool:
        """Whether all that it has in hand by HTTP is waiting its turn, so that a cancel loses nothing."""
        return self._site.polite.waiting >= max(self._http.in_hand, 1)

    def leave(self) -> None:
        """Finishes the HTTP requests that are under way. EROS requests stay open for the next visit."""
        self._is_leaving = True
        self._changed.fire()

    async def run(self) -> None:
        ending = Ending()
        try:
            with suppress(LeaseLost):
                ending = await self._stay()
            await sleep(self._clock, 0)  # The task that woke us cannot be cancelled while it is running.
        finally:
            self._site.polite.close()
            await self._tasks.cancel()
            await self._http.close()
            await self._eros.close()
            update = self._site.take_update()
            update.ending = ending._replace(new_pages=not self._budget.is_full)
            try:
                with suppress(LeaseLost):
                    await self._writer.write_now(update)
            finally:
                self._budget.claim(self._wake, None)

    async def _stay(self) -> Ending:
        site, http, eros = self._site, self._http, self._eros
        if site.stored.robots is None and not await self._is_wanted():
            site.notes.robots_failures = 0
            return Ending(unread=True)
        try:
            await self._open_site()
        except FetchError as error:
            return site.unreachable(error)
        http.open()
        await eros.open()
        self._is_open = True
        while not self._is_lost:
            self._claim()
            site.notes.door, site.notes.note = self.door, self.note
            self._may_have_work |= eros.has_news or bool(site.outcomes)
            must_go = self._must_go
            if must_go or site.polite.seems_down:
                http.give_back()
            # Unwritten pages may be what fills the backlog, so they are written before `is_up` needs a turn.
            if not (self._is_writing or http.in_hand or (site.polite.seems_down and site.outcomes)):
                if site.polite.seems_down and not await site.is_up():
                    return site.give_up(FailReason.SITE_DOWN(site.polite.last_trouble, site.polite.troubles))
                if must_go or not (self._may_have_work or eros.is_busy):
                    break
            if not self._is_writing and (site.has_news or eros.has_news or self._room()):
                self._is_writing = True
                self._tasks.start(self._exchange())
            if self._is_writing and (must_go or eros.is_open or http.is_starved):
                self._writer.hurry(0.0 if must_go or eros.is_open else site.polite.next_request)
            await self._changed.wait(_NOTICEABLE if self.waiting_since and not self.note else None)
        return Ending()

    @property
    def _must_go(self) -> bool:
        return self._is_leaving or self._site.needs_a_break or self._eros.is_worth_retrying

    async def _is_wanted(self) -> bool:
        """A site that is new to us is not even looked up unless the run's rules leave it some URL."""
        while True:
            update = self._site.take_update()
            update.demand = self._demand(1)._replace(feeds_first=False, in_order=False)
            entries = (await self._writer.write_now(update)).selections[self.lease.site].entries
            if not entries:
                return False
            if passed := await self._screened(entries, 1):
                self._site.outcomes.append(Move(passed[0].url, Event.RETURNED))
                return True

    def _room(self) -> int:
        """How many more URLs it can take. What is in hand cannot give way to a better URL."""
        options, http, eros = self._options, self._http, self._eros
        if not self._may_have_work or self._must_go or self._site.polite.seems_down or eros.holds_up_others:
            return 0
        in_hand = http.in_hand + eros.in_hand
        if eros.is_open:
            window = _within(_EROS_WINDOWS, self._budget.pages // 4 if options.is_selective else inf)
            room = window - in_hand if in_hand <= window // 2 else 0
        else:
            room = (options.per_site if self._is_in_order else self._http_window) - in_hand
        if options.is_selective and http.sitemaps_in_hand:
            room = 0
        room = max(room, http.is_on_a_detour)
        return room and int(min(room, self._budget.allowance(self._wake)))

    @property
    def _is_in_order(self) -> bool:
        """Whether URLs are taken one at a time: each may change which is next, or there is time to spare."""
        return self._options.is_selective or bool(self._options.politeness.delay)

    def _demand(self, room: int) -> Demand:
        options, most = self._options, room + self._surplus
        self._revisit_next = not self._revisit_next
        return Demand(
            most,
            Event.SELECTED if self._eros.is_open else Event.REQUESTED,
            (most + self._revisit_next) // 2 if options.stays else None,  # They have half of the requests.
            not self._budget.is_full,
            feeds_first=self._eros.is_open and not options.is_bounded,
            in_order=self._is_in_order,
        )

    def _next_update(self) -> Update:
        update = self._site.take_update()
        has_news = self._eros.has_news or bool(update.outcomes)
        self._may_have_work |= has_news
        # The budget and the strategy may have to hear of what was read before any more is taken.
        options = self._options
        is_uncounted = has_news and (
            options.is_selective or (self._is_in_order and options.plan.strategy.has_batches)
        )
        self._eros.has_news, self._storing = False, len(update.outcomes)
        least = max(2 * self._storing, self._http_window // 2, _HTTP_WINDOWS.start * self._options.per_site)
        self._http_window = _within(_HTTP_WINDOWS, least)
        self._selecting = 0 if is_uncounted else self._room()
        self._http.note_writing()
        if self._selecting:
            update.demand, self._may_have_work = self._demand(self._selecting), False
        self._claim()
        return update

    async def _exchange(self) -> None:
        """Gives the store what has been done, and takes more to do."""
        site = self._site
        try:
            await self._rescore()
            written = self._writer.write(self._next_update)
            self._changed.fire()
            result = await written
        except LeaseLost:
            self._is_lost = True
        else:
            site.storing = ()
            self._size = result.sizes.get(self.lease.site, self._size)
            entries, feeds, relinks = result.selections.get(self.lease.site) or Selection([], [], [])
            self._may_have_work |= bool(feeds) or (bool(entries) and len(entries) >= self._selecting)
            passed = await self._screened(entries, self._selecting)
            site.outcomes += relinks
            site.pass_over(self._eros.take_feeds(feeds))
            self._http.take(self._eros.take(passed))
        self._is_writing, self._selecting, self._storing = False, 0, 0
        self._changed.fire()

    async def _screened(self, entries: list[Entry], room: int) -> list[Entry]:
        """Those that may be fetched, as far as there is room. While none may, ever more are selected."""
        verdicts = list(zip(entries, await self._site.refusals(entries), strict=True))
        passed = [entry for entry, reason in verdicts if not reason]
        self._site.outcomes += (
            Move(entry.url, Event.REFUSED, reason) for entry, reason in verdicts if reason
        )
        if self._options.is_selective:  # One sitemap may list all the pages that are wanted.
            sitemaps = [at for at, entry in enumerate(passed) if entry.found.role is Role.SITEMAP]
            room = min([room, *sitemaps[1:]])
        self._site.outcomes += (Move(entry.url, Event.RETURNED) for entry in passed[room:])
        if entries:
            self._surplus = 0 if passed else min(2 * len(entries), _MOST_SURPLUS)
        return passed[:room]

    def _claim(self) -> None:
        unwritten = self._selecting + self._storing + len(self._site.outcomes)
        in_hand = unwritten + self._http.in_hand + self._eros.in_hand
        strategy, wanted = self._options.plan.strategy, 0
        if strategy.ranks_sites:
            self._site.polite.priority = strategy.site_score(self._size)
            if self.waiting_since is None:  # There is no telling where a site's first page will lead.
                wanted = self._size.pending if self._size.pages else self._budget.most or 0
        self._budget.claim(self._wake, Claim(in_hand, self._site.polite.priority, wanted))


def _within(bounds: range, size: float) -> int:
    return int(min(max(size, bounds.start), bounds.stop))
