"""When to look at a page again, and how stale our copy is meanwhile.

A page's changes are taken for a Poisson process. Times are in seconds, and rates in changes a second.
"""

import math
from typing import Annotated, Literal, get_args

from msgspec import Struct

from eros.core.option_types import choice, seconds

HOUR = 3600.0
DAY = 24 * HOUR

# What is assumed of a page that has been seen only once.
_UNKNOWN_RATE = 1 / (7 * DAY)

RevisitPolicy = Literal["uniform", "proportional"]


class Revisits(Struct, frozen=True):
    policy: Annotated[
        RevisitPolicy,
        choice("How pages are revisited by a robot that runs on.", get_args(RevisitPolicy), name="revisit"),
    ] = "proportional"
    shortest: Annotated[
        float, seconds("The shortest interval, and that of an EROS feed.", least=1, name="revisit_min")
    ] = HOUR
    longest: Annotated[float, seconds("The longest interval.", least=1, name="revisit_max")] = 30 * DAY
    every: Annotated[
        float, seconds("The uniform interval, and the first proportional one.", least=1, name="revisit_every")
    ] = DAY

    def interval(self, visits: int, changes: int, observed: float) -> float:
        """The time until a page's next visit, given its history as `change_rate` takes it."""
        wanted = self.every
        if self.policy == "proportional" and visits and observed > 0:
            # Two visits for each expected change: with fewer, most changes hide behind one another.
            wanted = 0.5 / _observed_rate(visits, changes, observed)
            if not changes:
                wanted = max(wanted, self.every)
        return min(max(wanted, self.shortest), self.longest)


def change_rate(visits: int, changes: int, observed: float) -> float:
    """The rate of a page that had changed at `changes` of the `visits` in the time since its first fetch."""
    if not visits or observed <= 0:
        return _UNKNOWN_RATE
    rate = _observed_rate(visits, changes, observed)
    # A short watch with no change proves little, but it is no sign of a busy page.
    return rate if changes else min(rate, _UNKNOWN_RATE)


def feed_rate(changes: int, observed: float) -> float:
    """The rate of a page whose every change is reported, as a feed does: that of ever more visits."""
    if observed <= 0:
        return _UNKNOWN_RATE
    rate = (changes + 0.5) / observed
    return rate if changes else min(rate, _UNKNOWN_RATE)


def _observed_rate(visits: int, changes: int, observed: float) -> float:
    """A visit sees at most one change, so the rate comes from the share of visits that saw none.

    Half a visit of doubt on either side keeps it finite for a page that always changed, and above zero
    for one that never did.
    """
    unchanged = (max(visits - changes, 0) + 0.5) / (visits + 1)
    return -math.log(unchanged) * visits / observed


def freshness(rate: float, since: float) -> float:
    """The chance that a copy is still right, this long after it was checked."""
    return math.exp(-rate * max(since, 0.0))


def age(rate: float, since: float) -> float:
    """How long that copy is expected to have been wrong."""
    if rate <= 0 or since <= 0:
        return 0.0
    return max(since + math.expm1(-rate * since) / rate, 0.0)
