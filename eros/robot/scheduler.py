"""Takes the sites that have work from the store, and keeps a visit going at each."""

from collections.abc import Callable
from math import inf
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from eros.core.errors import ErosError
from eros.policy.revisit import DAY
from eros.robot.budget import Budget
from eros.robot.options import RobotOptions
from eros.robot.visit import Visit
from eros.robot.watchdog import LeaseWatchdog
from eros.runtime.database import Database
from eros.runtime.tasks import Fatal, Reactor, Signal, TaskService, settle
from eros.store import leases, robots, runs, sites, visits

# A polite robot spends most of its time pausing, so it takes many sites to fill one connection.
_SITES_PER_CONNECTION = 16
_FEWEST_SITES = 256
# How long a visit lasts while other sites wait for room.
_TURN = 30.0

_log = Logger()


class Scheduler(TaskService):
    """`finished` fires when nothing is left, unless the robot stays. `on_round` is called now and then."""

    def __init__(
        self,
        reactor: Reactor,
        name: str,
        options: RobotOptions,
        database: Database,
        budget: Budget,
        new_visit: Callable[[visits.LeasedSite], Visit],
        on_round: Callable[[], None],
        fatal: Fatal,
    ) -> None:
        super().__init__(fatal)
        self.finished: Deferred[None] = Deferred()
        self.visits: list[Visit] = []
        self._clock, self._name, self._options, self._database = reactor, name, options, database
        self._budget, self._new_visit, self._on_round = budget, new_visit, on_round
        self._signal = Signal(reactor)
        self._running: dict[Visit, Deferred[Any]] = {}
        self._watchdog = LeaseWatchdog(reactor, self._drop_visits)
        self._tidied_at = -inf

    def wake(self) -> None:
        """The store may have work that it had not."""
        self._signal.fire()

    def stopService(self) -> Deferred[Any]:
        self._watchdog.end()
        return super().stopService()

    async def run(self) -> None:
        options, budget, run = self._options, self._budget, self._database.run_first
        most = max(_FEWEST_SITES, _SITES_PER_CONNECTION * options.connections)
        budget.pages = await run(sites.total_pages)
        while True:
            now, active = self._clock.seconds(), [visit.lease for visit in self.visits]
            next_revisit = await run(runs.wake_for_revisits, now) if options.stays else None
            round = await run(
                leases.take_round, self._name, active, most, now, options.connections, not budget.is_full
            )
            self._tidy(now)
            if self._database.shared:
                if budget.most is not None:
                    budget.freeze()
                    wants_more = bool(active or round.leases)
                    budget.grant(
                        *await run(robots.reserve, self._name, budget.most, budget.in_hand, wants_more)
                    )
                if not self._watchdog.renew(now):
                    continue
            if not (active or round.leases or options.stays) and round.next_due is None:
                break
            self._make_room(round, now)
            if round.leases:
                leased = await run(
                    visits.begin,
                    round.leases,
                    now,
                    stays=options.stays,
                    ranks=options.plan.strategy.ranks_sites,
                )
                self.visits += (new := list(map(self._new_visit, leased)))
                for visit in new:
                    self._running[visit] = self.tasks.start(self._run_visit(visit))
            budget.thaw()
            self._lose_patience(round, now)
            soon = [moment for moment in (round.next_due, next_revisit) if moment and moment > now]
            await self._signal.wait(min([now + options.poll, *soon]) - self._clock.seconds())
        budget.pages = await run(sites.total_pages)
        settle(self.finished, None)

    async def _run_visit(self, visit: Visit) -> None:
        try:
            await visit.run()
        finally:
            self.visits.remove(visit)
            self._running.pop(visit, None)
        if self.running:
            self._signal.fire()

    def _drop_visits(self) -> None:
        if self._running:
            _log.warn("The leases could not be renewed in time; no site is visited until they are")
        while self._running:
            self._running.popitem()[1].cancel()

    def _make_room(self, round: leases.Round, now: float) -> None:
        hosts = list(dict.fromkeys(visit.lease.host for visit in self.visits))
        surplus = set(hosts[::-1][: round.surplus])
        for visit in list(self.visits):
            if visit.lease.host in surplus or (round.crowded and now - visit.began > _TURN):
                visit.leave()
        # Behind all our other sites, its turn may be minutes away, and a peer has a connection free now.
        for visit in [visit for visit in self._running if visit.lease.host in surplus]:
            if visit.only_waits and visit in self._running:
                self._running.pop(visit).cancel()

    def _lose_patience(self, round: leases.Round, now: float) -> None:
        options = self._options
        tired = [
            each for each in self.visits if each.waiting_since and now - each.waiting_since > options.patience
        ]
        if tired and len(tired) == len(self.visits) and not options.stays and (round.next_due or now) <= now:
            raise ErosError(
                f"{tired[0].lease.origin} has been busy for {options.patience:g} s (--patience):"
                " run the same command again to go on"
            )

    def _tidy(self, now: float) -> None:
        """Nothing here is waited for, so that nothing here can hold up the next round."""
        self._on_round()
        if now - self._tidied_at > DAY:
            self._tidied_at = now
            self.tasks.watch(self._database.run(runs.forget_history, now - self._options.history))
