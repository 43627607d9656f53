"""A robot that only pulls and stores parcels, and how a crawler hands it a request."""

from dataclasses import replace
from functools import partial
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from eros.client import AskFailed, Order, Progress
from eros.client.client import Watch
from eros.core.addresses import Trust
from eros.core.robots import Robots
from eros.core.text import counted
from eros.policy.links import Plan
from eros.policy.strategies import STRATEGIES
from eros.robot.options import RobotOptions
from eros.robot.parcels import ParcelReader
from eros.robot.writer import scored
from eros.runtime.database import Database
from eros.runtime.tasks import Fatal, Reactor, TaskService, sleep
from eros.store import assignments
from eros.store.assignments import Assignment, AssignmentState, CrawlerChoices, ParcelReport
from eros.store.leases import Lease

_POLL = 0.25
_LONGEST_POLL = 2.0

_log = Logger()


class Destination(TaskService):
    """Reads its work from the store's open requests. It holds no lease, and sends no HTTP request."""

    def __init__(self, name: str, database: Database, parcels: ParcelReader, fatal: Fatal) -> None:
        super().__init__(fatal)
        self._name, self._database, self._parcels = name, database, parcels
        self._running: dict[str, Deferred[Any]] = {}

    async def run(self) -> None:
        while True:
            ours, new = await self._database.run_first(assignments.poll, self._name, [*self._running])
            for id in self._running.keys() - ours:
                self._running.pop(id).cancel()
            for job in new:
                self._running[job.order.id] = self.tasks.start(self._collect(job))
            await sleep(self._parcels.reactor, _POLL)

    async def _collect(self, job: Assignment) -> None:
        run, choices, site = self._database.run, job.choices, job.lease.origin
        plan = Plan(
            strategy=STRATEGIES[choices.strategy](),
            rules=choices.rules,
            revisits=choices.revisits,
            records=job.records,
        )
        parcels = replace(self._parcels, plan=plan, max_size=choices.max_size)

        def watch(progress: Progress) -> None:
            self.tasks.watch(run(assignments.note_queued, self._name, job, progress is Progress.QUEUED))

        try:
            robots = await parcels.offload(partial(Robots.parse, job.robots_txt))
            update, outline = await parcels.pull(job.lease, choices.trust, robots, job.order, watch)
        except AskFailed as error:
            _log.warn("{site} is left to its crawler: {error}", site=site, error=error)
            await run(assignments.give_back, self._name, job)
        else:
            (update,) = await scored(self._database, parcels.offload, plan, [update])
            if await run(assignments.complete, self._name, update, outline, plan, parcels.reactor.seconds()):
                parcels.client.done(job.order)
                _log.info(
                    "Stored {count} of {site}", count=counted(len(update.arrivals), "record"), site=site
                )
        del self._running[job.order.id]


class Delegator:
    """A crawler's side, for one visit. Once a destination has failed to reach the server, none is tried."""

    def __init__(self, reactor: Reactor, database: Database, options: RobotOptions) -> None:
        self._reactor, self._database, self._options = reactor, database, options
        # A user's own code cannot travel, and a crawl that weighs each page must see each at once.
        self._strategy = next(
            (name for name, kind in STRATEGIES.items() if kind is type(options.plan.strategy)), ""
        )
        self.is_on = bool(
            self._strategy and database.shared and not (options.is_selective or options.plan.probe)
        )

    async def send(self, lease: Lease, trust: Trust, order: Order, watch: Watch) -> ParcelReport | None:
        """Asks again, of another destination, whenever one dies. None if the crawler must pull it itself."""
        run, plan, pause = self._database.run, self._options.plan, _POLL / 2
        choices = CrawlerChoices(trust, self._strategy, plan.rules, plan.revisits, self._options.max_size)
        while self.is_on and await run(assignments.assign, lease, order, choices):
            while (state := await run(assignments.look, lease, order)) is not AssignmentState.ORPHANED:
                if isinstance(state, ParcelReport):
                    return state
                if state is AssignmentState.RETURNED:
                    self.is_on = False
                    break
                watch(Progress.QUEUED if state is AssignmentState.QUEUED else Progress.RECEIVING)
                await sleep(self._reactor, pause := min(pause * 1.2, _LONGEST_POLL))
        return None
