"""A robot that only pulls and stores parcels, and how a crawler hands it a request."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from twisted.internet.defer import Deferred
from twisted.logger import Logger

from eros.client import AskFailed, Order, Progress
from eros.core.addresses import Address
from eros.core.robots import Robots
from eros.core.text import counted
from eros.policy.leads import Plan
from eros.policy.strategies import STRATEGIES
from eros.robot.delivery import sort_out
from eros.robot.kit import Kit
from eros.runtime.tasks import Fatal, TaskService, sleep
from eros.store import errands
from eros.store.errands import Brief, Errand, Report
from eros.store.leases import Lease
from eros.store.links import Source

_POLL = 0.25
_LONGEST_POLL = 2.0

_log = Logger()


class Destination(TaskService):
    """Reads its work from the store's open requests. It holds no lease, and sends no HTTP request."""

    def __init__(self, kit: Kit, fatal: Fatal) -> None:
        super().__init__(fatal)
        self._kit = kit
        self._running: dict[str, Deferred[Any]] = {}
        self._counted = Counter[Address]()

    async def run(self) -> None:
        kit = self._kit
        while True:
            ours, new = await kit.database.run_first(errands.poll, kit.name, [*self._running])
            for id in self._running.keys() - ours:
                self._running.pop(id).cancel()
            for errand in new:
                self._running[errand.order.id] = self.tasks.start(self._collect(errand))
            await sleep(kit.reactor, _POLL)

    async def _collect(self, errand: Errand) -> None:
        kit, order = _briefed(self._kit, errand), errand.order

        def watch(progress: Progress) -> None:
            queued = progress is Progress.QUEUED
            self.tasks.watch(kit.database.run(errands.note_queued, kit.name, errand, queued))

        try:
            parcel = await kit.client.ask(order, watch)
        except AskFailed as error:
            _log.warn("{site} is left to its crawler: {error}", site=order.request.site, error=error)
            await kit.database.run(errands.give_back, kit.name, errand)
        else:
            moved = kit.client.traffic[order.server].total - self._counted[order.server]
            self._counted[order.server] += moved
            robots = await kit.offload(partial(Robots.parse, errand.robots_txt))
            delivery = await sort_out(kit, robots, order, parcel, moved)
            now = kit.reactor.seconds()
            if await kit.database.run(errands.complete, kit.name, errand, kit.intake, delivery, now):
                kit.client.done(order)
                _log.info(
                    "Stored {count} of {site}",
                    count=counted(len(delivery.arrivals), "record"),
                    site=order.request.site,
                )
        del self._running[order.id]


def _briefed(kit: Kit, errand: Errand) -> Kit:
    brief, recipe = errand.brief, errand.recipe
    strategy = STRATEGIES[brief.strategy]()
    plan = Plan(strategy=strategy, rules=brief.rules, revisits=brief.revisits, assets=recipe.assets)
    return replace(kit, options=replace(kit.options, plan=plan, max_size=brief.max_size), recipe=recipe)


class Courier:
    """A crawler's side, for one visit. Once a destination has failed to reach the server, none is tried."""

    def __init__(self, kit: Kit, lease: Lease, source: Source) -> None:
        self._kit, self._lease = kit, lease
        options, plan = kit.options, kit.options.plan
        # A user's own code cannot travel, and a crawl that weighs each page must see each at once.
        name = next((name for name, kind in STRATEGIES.items() if kind is type(plan.strategy)), None)
        stays_here = not kit.database.shared or options.is_selective or plan.probe
        self._brief = (
            Brief(source, name, plan.rules, plan.revisits, options.max_size)
            if name and not stays_here
            else None
        )

    async def send(self, order: Order, watch: Callable[[Progress], None]) -> Report | None:
        """Asks again, of another destination, whenever one dies. None if the crawler must pull it itself."""
        kit, lease, pause = self._kit, self._lease, _POLL / 2
        while self._brief:
            if not await kit.database.run(errands.assign, lease, order, self._brief):
                break
            while (standing := await kit.database.run(errands.standing, lease, order)).in_hand:
                watch(Progress.QUEUED if standing.queued else Progress.RECEIVING)
                await sleep(kit.reactor, pause := min(pause * 1.2, _LONGEST_POLL))
            if standing.report:
                return standing.report
            if standing.returned:
                self._brief = None
        return None
