"""Telling a page that was deleted from a site that is down, by looking at other pages.

The robot and the server's walk both go by this rule. They differ in how long they can wait.
"""

from collections.abc import AsyncIterable
from enum import Enum, auto
from typing import NamedTuple

# How many other pages speak for a site whose front page is not served.
SAMPLED = 5

SITE_MISSING = "the whole site answers that its pages are missing, which is taken for an outage"


class Presence(Enum):
    SERVED = auto()
    FAILED = auto()
    VANISHED = auto()
    UNTOLD = auto()  # It says nothing of the site, as it never was a page, or may not be asked for.


class Sighting(NamedTuple):
    """What a fresh request has shown of a page. `reason` is that of a failure."""

    url: str
    presence: Presence
    reason: str = ""


class Patience(NamedTuple):
    """For how many seconds each sign is taken for an outage."""

    front_failed: float
    front_vanished: float
    all_vanished: float


async def find_outage(
    front: Sighting, others: AsyncIterable[Sighting], waited: float, patience: Patience
) -> str | None:
    """Why a page's loss is not to be believed yet; None if it is. `others` are read only as far as needed."""
    if front.presence is Presence.SERVED:
        return None
    if front.presence is Presence.FAILED and waited < patience.front_failed:
        return f"cannot read {front.url}: {front.reason}"
    if front.presence is Presence.VANISHED and waited < patience.front_vanished:
        return f"the front page, {front.url}, has vanished"
    if waited >= patience.all_vanished:
        return None
    lost = []
    async for page in others:
        if page.presence in (Presence.SERVED, Presence.UNTOLD):
            return None
        lost.append(page.url)
    return f"the pages that were tried have all vanished, such as {lost[0]}" if lost else None
