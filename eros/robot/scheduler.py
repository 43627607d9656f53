"""Takes the sites that have work from the store, and keeps a visit going at each."""

from collections import Counter
from math import inf
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from eros.core.errors import ErosError
from eros.policy.revisit import HOUR
from eros.robot.kit import Kit
from eros.robot.tenure import Tenure
from eros.robot.visit import Visit
from eros.runtime.tasks import Fatal, Signal, TaskService, settle
from eros.store import leases, robots, runs, sites
from eros.store.pages import Receipt

_BUSY = "waiting: site busy"

# A polite robot spends most of its time pausing, so it takes many sites to fill one connection.
_SITES_PER_CONNECTION = 16
_FEWEST_SITES = 256
# How long a visit lasts while other sites wait for room.
_TURN = 30.0
# Every request is queued for a moment; that is not worth a word.
_NOTICEABLE = 3.0

_log = Logger()


class Scheduler(TaskService):
    """`finished` fires when nothing is left, unless the robot stays. `tally` is of this run's pages."""

    def __init__(self, kit: Kit, fatal: Fatal) -> None:
        super().__init__(fatal)
        self.finished: Deferred[None] = Deferred()
        self.tally = Counter[str]()
        self.began: float = kit.reactor.seconds()
        self._kit, self._fatal = kit, fatal
        self._signal = Signal(kit.reactor)
        self._visits: dict[int, Visit] = {}
        self._stays: dict[Visit, Deferred[Any]] = {}
        self._tenure = Tenure(kit.reactor, self._drop_visits)
        self._noted: dict[Visit, tuple[str | None, str | None]] = {}
        self.pages = 0
        self._ceiling = kit.options.max_pages  # lower while other robots have a part of what is left
        self._admitting = False
        self._tidied_at = -inf
        self._dropped = 0

    @property
    def visits(self) -> list[Visit]:
        return list(self._visits.values())

    @property
    def is_full(self) -> bool:
        most = self._kit.options.max_pages
        return most is not None and self.pages >= most

    def allowance(self, visit: Visit) -> float:
        """How many more URLs a visit may take in hand without the crawl passing --max-pages."""
        if (most := self._ceiling) is None or self.is_full:
            return inf
        if self._admitting:
            return 0
        return most - self.pages - sum(other.claim(visit) for other in self._visits.values())

    def count(self, receipt: Receipt) -> None:
        self.tally += receipt.tally
        self.pages += receipt.pages
        if receipt.other_sites:
            self._admitting = True
            self._signal.fire()
        elif receipt.pages and self.pages == self._ceiling:
            self._signal.fire()
        self._share_out()

    def note(self, visit: Visit) -> str | None:
        since = visit.waiting_since
        return _BUSY if since is not None and self._kit.reactor.seconds() - since > _NOTICEABLE else None

    def stopService(self) -> Deferred[Any]:
        self._tenure.end()
        return super().stopService()

    async def run(self) -> None:
        kit, options = self._kit, self._kit.options
        most = max(_FEWEST_SITES, _SITES_PER_CONNECTION * options.connections)
        self.pages = await kit.database.run(sites.total_pages)
        while True:
            now = kit.reactor.seconds()
            next_revisit = (
                await kit.database.run_first(runs.wake_for_revisits, now) if options.stays else None
            )
            active = [visit.lease for visit in self._visits.values()]
            round = await kit.database.run_first(
                leases.take_round, kit.name, active, most, now, options.connections
            )
            self._keep_house(now)
            if kit.database.shared:
                await self._reserve_pages(bool(active or round.leases))
                if not self._tenure.renew(now):
                    continue
            if not (active or round.leases or options.stays) and round.next_due is None:
                break
            self._make_room(round, now)
            for lease in round.leases:
                self._visits[lease.site] = visit = Visit(kit, self, lease, self._fatal)
                self._stays[visit] = self.tasks.start(self._host(visit))
            self._admitting = False
            self._share_out()
            self._lose_patience(round, now)
            soon = [moment for moment in (round.next_due, next_revisit) if moment and moment > now]
            await self._signal.wait(min([now + options.poll, *soon]) - kit.reactor.seconds())
        self.pages = await kit.database.run(sites.total_pages)
        settle(self.finished, None)

    async def _host(self, visit: Visit) -> None:
        try:
            await visit.run()
        finally:
            del self._visits[visit.lease.site]
            self._stays.pop(visit, None)
            self._noted.pop(visit, None)
        if self.running:
            self._signal.fire()

    def _drop_visits(self) -> None:
        if self._stays:
            _log.warn("The leases could not be renewed in time; no site is visited until they are")
        while self._stays:
            self._stays.popitem()[1].cancel()

    async def _reserve_pages(self, wants_more: bool) -> None:
        kit = self._kit
        if (most := kit.options.max_pages) is not None:
            self._admitting = True
            in_hand = sum(visit.in_hand for visit in self.visits)
            self.pages, granted = await kit.database.run_first(
                robots.reserve, kit.name, most, in_hand, wants_more
            )
            self._ceiling = self.pages + granted

    def _share_out(self) -> None:
        if self._kit.options.max_pages is not None:
            for visit in self.visits:
                visit.poke()

    def _make_room(self, round: leases.Round, now: float) -> None:
        hosts = list(dict.fromkeys(visit.lease.host for visit in self.visits))
        surplus = set(hosts[::-1][: round.surplus])
        for visit in self.visits:
            if visit.lease.host in surplus or (round.crowded and now - visit.began > _TURN):
                visit.leave()
        # Behind all our other sites, its turn may be minutes away, and a peer has a connection free now.
        for visit in [visit for visit in self._stays if visit.lease.host in surplus]:
            if visit.only_waits and visit in self._stays:
                self._stays.pop(visit).cancel()

    def _lose_patience(self, round: leases.Round, now: float) -> None:
        options, visits = self._kit.options, self.visits
        tired = [
            v for v in visits if v.waiting_since is not None and now - v.waiting_since > options.patience
        ]
        if tired and len(tired) == len(visits) and not options.stays and (round.next_due or now) <= now:
            raise ErosError(
                f"{tired[0].lease.origin} has been busy for {options.patience:g} s (--patience):"
                " run the same command again to go on"
            )

    def _keep_house(self, now: float) -> None:
        """Nothing here is waited for, so that nothing here can hold up the next round."""
        kit = self._kit
        kit.pacer.sweep()
        for visit in self.visits:
            state = visit.door, self.note(visit)
            if visit.door and self._noted.setdefault(visit, state) != state:
                self._noted[visit] = state
                self.tasks.watch(kit.database.run(sites.describe, visit.lease, *state))
        if dropped := kit.client.dropped - self._dropped:
            self._dropped += dropped
            self.tasks.watch(kit.database.run(runs.count_dropped, dropped))
        if now - self._tidied_at > 24 * HOUR:
            self._tidied_at = now
            self.tasks.watch(kit.database.run(runs.forget_history, now - kit.options.history))
