"""Asking, when a page that we hold is missing, whether its whole site is."""

from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from twisted.internet.defer import DeferredLock

from eros.policy.outages import SAMPLED, Patience, Sighting, find_outage
from eros.policy.revisit import DAY
from eros.robot.site import ActiveSite
from eros.runtime.database import Database
from eros.runtime.tasks import Reactor
from eros.store import records

# A robot cannot stay until a front page is mended, so the other pages decide at once.
_PATIENCE = Patience(front_failed=0, front_vanished=0, all_vanished=7 * DAY)

Look = Callable[[str], Awaitable[Sighting]]


@dataclass(eq=False)
class OutageGuard:
    """For one visit. `last_served` is the page of ours that the site has last given again."""

    reactor: Reactor
    database: Database
    site: ActiveSite
    last_served: str | None = None
    _is_down: bool = False
    _checks: int = 0
    _sample: list[str] | None = None
    _checking: DeferredLock = field(default_factory=DeferredLock)

    def note_served(self, url: str) -> None:
        self.last_served, self._is_down, self.site.notes.vanished_at = url, False, None

    async def is_down(self, look: Look) -> bool:
        """A check speaks for all answers that came before it began, and an outage until a page is served."""
        earlier_checks = self._checks
        async with self._checking:
            if self._checks == earlier_checks and not self._is_down:
                self._checks += 1
                notes, now = self.site.notes, self.reactor.seconds()
                since = now if notes.vanished_at is None else notes.vanished_at
                front = await look(self.site.origin + "/")
                self._is_down = bool(await find_outage(front, self._others(look), now - since, _PATIENCE))
                if self._is_down:
                    notes.vanished_at = since
            return self._is_down

    async def witnesses(self) -> list[str]:
        """Some pages that we hold, the likeliest to be served first."""
        if self._sample is None:
            self._sample = await self.database.run(records.sample, self.site.lease.site, SAMPLED)
        return list(dict.fromkeys(filter(None, [self.last_served, *self._sample])))

    async def _others(self, look: Look) -> AsyncIterator[Sighting]:
        witnesses = await self.witnesses()
        if len(self._sample or ()) > 1:  # A site's only page has no other to speak for it.
            for url in witnesses:
                yield await look(url)
