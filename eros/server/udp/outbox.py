"""Answers that wait to be pulled.

They are kept in memory alone: the request behind each is still on disk, so a restart just answers it again.
"""

from collections import OrderedDict
from dataclasses import dataclass
from math import inf

from eros.core.limits import KIB
from eros.server.udp.queue import Job
from eros.server.udp.quotas import MB, Limits

# A robot that still wants its parcel polls or pulls three times in this many seconds.
LIFETIME = 60
# A sender gets no more work done while this many of its parcels have never been pulled.
UNPULLED = 16
# Charged for each parcel, so that the limits on bytes bound their number too.
_OVERHEAD = 4 * KIB


@dataclass(eq=False, slots=True)
class WaitingParcel:
    job: Job
    tag: str
    data: bytes
    stands_for: int
    wanted_at: float
    pulled: bool = False

    @property
    def weight(self) -> int:
        return len(self.data) + _OVERHEAD


@dataclass(slots=True)
class _Share:
    """What one sender has in the outbox."""

    weight: int = 0
    unpulled: int = 0
    pulled_at: float = -inf


class Outbox:
    def __init__(self, limits: Limits) -> None:
        self.weight = 0
        self._limit = limits.outbox * MB
        self._sender_limit = limits.sender_outbox * MB
        self._parcels: OrderedDict[str, WaitingParcel] = OrderedDict()  # the least recently wanted first
        self._shares: dict[str, _Share] = {}

    def __len__(self) -> int:
        return len(self._parcels)

    def has_room(self, sender: str) -> bool:
        """Whether to make this sender another parcel. It may fill no more than it leaves to the others."""
        share = self._shares.get(sender)
        most = min(self._sender_limit, self._limit - self.weight)
        return not share or (share.weight < most and share.unpulled < UNPULLED)

    def put(self, parcel: WaitingParcel) -> None:
        self._parcels[parcel.job.id] = parcel
        self._count(parcel, +1)

    def want(self, id: str, now: float) -> WaitingParcel | None:
        """The parcel for this request, which now lasts for another lifetime."""
        if parcel := self._parcels.get(id):
            parcel.wanted_at = now
            self._parcels.move_to_end(id)
        return parcel

    def note_pull(self, parcel: WaitingParcel, now: float) -> bool:
        """Returns whether it is the parcel's first."""
        share, first = self._shares[parcel.job.sender], not parcel.pulled
        share.pulled_at = now
        share.unpulled -= first
        parcel.pulled = True
        return first

    def remove(self, id: str) -> None:
        if parcel := self._parcels.pop(id, None):
            self._count(parcel, -1)

    def evict(self, now: float) -> list[WaitingParcel]:
        """Removes the parcels that have expired or do not fit. One that is too large by itself may stay."""
        evicted = []
        while oldest := next(iter(self._parcels.values()), None):
            if self.weight <= self._limit or len(self) == 1:
                if now < oldest.wanted_at + LIFETIME:
                    break
                if not oldest.pulled and now < self._shares[oldest.job.sender].pulled_at + LIFETIME / 2:
                    self.want(oldest.job.id, now)  # Its robot is on a slow path, and busy with earlier ones.
                    continue
            self.remove(oldest.job.id)
            evicted.append(oldest)
        return evicted

    def _count(self, parcel: WaitingParcel, sign: int) -> None:
        share = self._shares.setdefault(parcel.job.sender, _Share())
        self.weight += sign * parcel.weight
        share.weight += sign * parcel.weight
        share.unpulled += sign * (not parcel.pulled)
        if not share.weight:
            del self._shares[parcel.job.sender]
