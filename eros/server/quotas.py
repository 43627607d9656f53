"""How much the server gives to one sender, and to all of them together.

A sender is a proven network (`core.addresses.network`), never a name, which anybody can claim.
"""

from collections import OrderedDict

from msgspec import Struct

MB = 1_000_000

# Past this many senders the longest silent is forgotten; the limit for all together still holds it.
_REMEMBERED = 4096
_MINUTE = 60


class Limits(Struct, frozen=True):
    """`requests` and `megabytes` are rates, per minute; `queue` counts requests, and `outbox` megabytes."""

    requests: int = 30_000
    sender_requests: int = 6_000
    megabytes: int = 1_000
    sender_megabytes: int = 300
    queue: int = 4_096
    sender_queue: int = 256
    outbox: int = 32
    sender_outbox: int = 8


class Allowance:
    """So much a minute for each sender and for all, of which a minute's worth may be used at once.

    An account is one number: the time until which its allowance is spent.
    """

    def __init__(self, each: float, overall: float) -> None:
        self._each_cost = _MINUTE / each
        self._overall_cost = _MINUTE / overall
        self._senders: OrderedDict[str, float] = OrderedDict()
        self._overall = 0.0

    def wait(self, sender: str, now: float) -> float:
        """The seconds until this sender may have any more; 0 if it may now."""
        spent_until = max(
            self._senders.get(sender, 0.0) + self._each_cost, self._overall + self._overall_cost
        )
        return max(0.0, spent_until - now - _MINUTE)

    def spend(self, sender: str, amount: float, now: float) -> None:
        self._overall = max(self._overall, now) + amount * self._overall_cost
        self._senders[sender] = max(self._senders.pop(sender, 0.0), now) + amount * self._each_cost
        if len(self._senders) > _REMEMBERED:
            self._senders.popitem(last=False)


class Quotas:
    def __init__(self, limits: Limits) -> None:
        self.requests = Allowance(limits.sender_requests, limits.requests)
        self.bytes = Allowance(limits.sender_megabytes * MB, limits.megabytes * MB)
