"""Reading a site's feed to its end, whatever carries it, and choosing among the servers that it offers."""

from collections.abc import Awaitable, Callable, Iterable

from msgspec.structs import replace
from twisted.internet.interfaces import IReactorTime

from eros.core.errors import ErosError
from eros.protocol.discovery import OFFERS_TRIED, TRY_AGAIN_AFTER, Offer
from eros.protocol.orders import Unreachable
from eros.protocol.parcel import End, Outline
from eros.protocol.requests import Request
from eros.runtime.tasks import T

# It gets the parcel that answers a request, does with it what its owner wants, and says how it ended.
Transport = Callable[[Request], Awaitable[Outline]]

# A feed is endless once it has brought this many records, or parcels in a row with nothing new.
_MOST_RECORDS = 5_000_000
_MOST_IDLE_PARCELS = 200


async def read_feed(transport: Transport, request: Request) -> End | None:
    """Follows the cursor from parcel to parcel. Raises AskFailed, and whatever the transport does."""
    records, idle, seen = 0, 0, set[str]()
    while (outline := await transport(request)).end == "more":
        # A sample of each parcel tells a feed that goes round, in little memory.
        idle = idle + 1 if seen.issuperset(outline.sample) else 0
        seen.update(outline.sample)
        records += max(outline.records, 100)
        if idle > _MOST_IDLE_PARCELS or records > _MOST_RECORDS:
            raise Unreachable("its feed does not end")
        request = replace(request, cursor=outline.cursor)
    return outline.end


class Failover:
    """Takes a site's offers in turn. When all have failed, the site is read by HTTP until `retry_at`."""

    def __init__(self, clock: IReactorTime, warn: Callable[[Offer, ErosError], None]) -> None:
        self.retry_at: float | None = None
        self._clock, self._warn = clock, warn
        self._failed: set[Offer] = set()

    async def choose(
        self, offers: Iterable[Offer], connect: Callable[[Offer], Awaitable[T]]
    ) -> tuple[Offer, T] | None:
        """The first offer that has not failed, and for which `connect` raises no ErosError."""
        self.retry_at = None
        for offer in offers:
            if offer not in self._failed and len(self._failed) < OFFERS_TRIED:
                try:
                    return offer, await connect(offer)
                except ErosError as error:
                    self.abandon(offer, error)
        if self._failed:
            self.retry_at = self._clock.seconds() + TRY_AGAIN_AFTER
            self._failed.clear()
        return None

    def abandon(self, offer: Offer, error: ErosError) -> None:
        self._failed.add(offer)
        self._warn(offer, error)
