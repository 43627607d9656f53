"""Writing the updates of all visits to the store in batches.

A batch touches about the same pages of each index however large it is, and costs the same round trips. So an
update waits for others, for as long as that holds nobody up.
"""

from collections.abc import Callable
from functools import partial
from math import inf

from twisted.internet.defer import CancelledError, Deferred

from eros.pages.pacer import Load, Pacer
from eros.policy.links import Plan
from eros.policy.outcomes import Totals
from eros.runtime.database import Database
from eros.runtime.tasks import Fatal, Offload, Signal, TaskService, settle, sleep
from eros.store import batches
from eros.store.batches import Update, Written
from eros.store.leases import LeaseLost

# This bounds what a robot that is killed must fetch again.
_LONGEST_WAIT = 1.0
# A site that is pausing anyway waits this long for each other site, which may have something to add.
_WAIT_PER_SITE = 0.001


async def scored(database: Database, offload: Offload, plan: Plan, updates: list[Update]) -> list[Update]:
    if not any(update.outcomes for update in updates):
        return updates
    needs_context = any(update.arrivals and not update.is_feed for update in updates)
    context = await database.run(batches.context, updates) if needs_context else batches.Context()
    return await offload(partial(batches.scored, updates, context, plan))


class Writer(TaskService):
    """`count` hears what each batch has brought."""

    def __init__(
        self,
        database: Database,
        offload: Offload,
        pacer: Pacer,
        plan: Plan,
        count: Callable[[Totals], None],
        fatal: Fatal,
    ) -> None:
        super().__init__(fatal)
        self._database, self._offload, self._pacer, self._plan, self._count = (
            database,
            offload,
            pacer,
            plan,
            count,
        )
        self._reactor = pacer.reactor
        self._waiting: dict[Deferred[Written], Callable[[], Update]] = {}
        self._latest = self._needed_at = inf
        self._signal = Signal(self._reactor)
        pacer.on_change = self._signal.fire

    def write(self, update: Callable[[], Update]) -> Deferred[Written]:
        """Calls `update` when the next batch begins, and fires once that is committed."""
        written: Deferred[Written] = Deferred(self._withdraw)
        self._waiting[written] = update
        if self._latest == inf:
            self._latest = self._reactor.seconds() + _LONGEST_WAIT
            self._signal.fire()
        return written

    def write_now(self, update: Update) -> Deferred[Written]:
        written = self.write(lambda: update)
        self.hurry()
        return written

    def hurry(self, needed_at: float = 0.0) -> None:
        """From then on, a visit is held up. That counts only while the robot has nothing else to do."""
        soon = self._reactor.seconds() + _WAIT_PER_SITE * (self._pacer.addresses - 1)
        if self._waiting and min(needed_at, soon) < self._needed_at:
            self._needed_at = min(needed_at, soon)
            self._signal.fire()

    async def run(self) -> None:
        while True:
            while (wait := self._due - self._reactor.seconds()) > 0:
                await self._signal.wait(None if wait == inf else wait)
            await sleep(self._reactor, 0)  # Whatever else this turn of the reactor brings can come along.
            waiting, self._waiting = self._waiting, {}
            self._latest = self._needed_at = inf
            if waiting:
                await self._write({written: update() for written, update in waiting.items()})

    def _withdraw(self, written: Deferred[Written]) -> None:
        self._waiting.pop(written, None)

    @property
    def _due(self) -> float:
        if (load := self._pacer.load) is Load.FULL and self._waiting:
            return 0.0
        return self._latest if load is Load.BUSY else min(self._latest, self._needed_at)

    async def _write(self, batch: dict[Deferred[Written], Update]) -> None:
        try:
            with self._pacer.storing():
                updates = await scored(self._database, self._offload, self._plan, list(batch.values()))
                result = await self._database.run(batches.write, updates, self._plan, self._reactor.seconds())
        except CancelledError:
            raise
        except Exception as error:  # The visits that then end have last updates to write.
            for written in batch:
                settle(written, error)
            return
        self._count(result.totals)
        for written, update in batch.items():
            settle(written, LeaseLost(update.lease.host) if update.lease in result.lost else result)
