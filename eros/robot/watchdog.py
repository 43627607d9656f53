"""How long a robot may trust its leases without hearing from the store."""

from collections.abc import Callable

from twisted.internet.interfaces import IDelayedCall

from eros.runtime.tasks import Reactor
from eros.store.robots import LEASE_SECONDS

# What is left of the lease lets a request that has just been sent end before another robot begins.
TRUSTED_SECONDS = LEASE_SECONDS * 2 / 3


class LeaseWatchdog:
    """Calls `lapse` unless it is renewed in time.

    A reactor runs its timers before it writes to any socket. So when a frozen robot wakes, `lapse` can
    abort every request before a byte of it has left, but for one that it froze in the act of sending.
    """

    def __init__(self, reactor: Reactor, lapse: Callable[[], None]) -> None:
        self._reactor, self._lapse = reactor, lapse
        self._timer: IDelayedCall | None = None

    def renew(self, asked_at: float) -> bool:
        """False if the store's answer, asked for at that time, has come too late to be of use."""
        if (left := asked_at + TRUSTED_SECONDS - self._reactor.seconds()) <= 0:
            return False
        self.end()
        self._timer = self._reactor.callLater(left, self._lapse)
        return True

    def end(self) -> None:
        if self._timer and self._timer.active():
            self._timer.cancel()
