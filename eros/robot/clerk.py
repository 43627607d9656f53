"""Storing a site's pages in groups. Neighbours share most of their links, so a group costs far less."""

from collections.abc import Callable

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall

from eros.robot.kit import Kit
from eros.robot.site import ActiveSite
from eros.runtime.connection import Connection
from eros.runtime.tasks import Tasks, settle
from eros.store import leases, pages

GROUP = 32
_LONGEST_WAIT = 0.2


class Clerk:
    """`in_hand` says how many pages are anywhere between being selected and being stored."""

    def __init__(self, kit: Kit, site: ActiveSite, tasks: Tasks, in_hand: Callable[[], int]) -> None:
        self._kit, self._site, self._tasks, self._in_hand = kit, site, tasks, in_hand
        self._waiting: dict[Deferred[pages.Receipt], pages.Arrival] = {}
        self._writing = 0
        self._timer: IDelayedCall | None = None

    def store(self, arrival: pages.Arrival) -> Deferred[pages.Receipt]:
        """One page of each group gets the receipt for all, and the others an empty one."""
        stored: Deferred[pages.Receipt] = Deferred(self._withdraw)
        self._waiting[stored] = arrival
        # A page waits only for those that are queued behind it; never for a lane, which may be pausing.
        expected = self._in_hand() - self._writing - self._kit.options.per_site + 1
        if arrival.record.location or len(self._waiting) >= min(GROUP, expected):
            self._flush()
        elif not self._timer:
            self._timer = self._kit.reactor.callLater(_LONGEST_WAIT, self._flush)
        return stored

    def _withdraw(self, stored: Deferred[pages.Receipt]) -> None:
        if self._waiting.pop(stored, None) and not self._waiting:
            self._stop_timer()

    def _stop_timer(self) -> None:
        if self._timer and self._timer.active():
            self._timer.cancel()
        self._timer = None

    def _flush(self) -> None:
        self._stop_timer()
        group, self._waiting = self._waiting, {}
        self._tasks.start(self._write(group))

    async def _write(self, group: dict[Deferred[pages.Receipt], pages.Arrival]) -> None:
        kit, site, arrivals = self._kit, self._site, list(group.values())
        source, next_request, now = site.source, site.next_request, kit.reactor.seconds()

        def write(db: Connection) -> pages.Receipt:
            leases.hold(db, site.lease, next_request)
            return pages.receive(db, site.lease, source, kit.intake, arrivals, now)

        self._writing += len(group)
        with kit.pacer.storing():
            receipt = await kit.database.run(write)
        for stored in group:
            self._writing -= 1
            settle(stored, receipt)
            receipt = pages.Receipt()
