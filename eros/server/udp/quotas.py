"""How much the server gives to one sender, and to all of them together.

A sender is a proven network (`core.addresses.network`), never a name, which anybody can claim.
"""

from collections import OrderedDict
from typing import Annotated

from msgspec import Struct

from eros.core.option_types import Option, whole

MB = 1_000_000

# Past this many senders the longest silent is forgotten; the limit for all together still holds it.
_REMEMBERED = 4096
_MINUTE = 60


def _limit(name: str, help: str) -> Option:
    return whole(help, 10**9, name=f"max_{name}")


class Limits(Struct, frozen=True):
    requests: Annotated[int, _limit("requests", "New requests a minute, in all.")] = 30_000
    sender_requests: Annotated[int, _limit("sender_requests", "New requests a minute, for one sender.")] = (
        6_000
    )
    megabytes: Annotated[int, _limit("megabytes", "Megabytes sent a minute, in all.")] = 1_000
    sender_megabytes: Annotated[
        int, _limit("sender_megabytes", "Megabytes sent a minute, for one sender.")
    ] = 300
    queue: Annotated[int, _limit("queue", "Requests that wait for an answer, in all.")] = 4_096
    sender_queue: Annotated[
        int, _limit("sender_queue", "Requests that wait for an answer, for one sender.")
    ] = 256
    outbox: Annotated[
        int, _limit("outbox", "Megabytes of answers that wait in memory to be pulled, in all.")
    ] = 32
    sender_outbox: Annotated[
        int, _limit("sender_outbox", "Megabytes of answers that wait in memory to be pulled, for one sender.")
    ] = 8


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
