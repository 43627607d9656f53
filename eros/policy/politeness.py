"""How long to leave a site alone, and when to try a URL again."""

import re
from typing import Annotated

from msgspec import Struct

from eros.core.option_types import number, seconds
from eros.core.responses import Response, http_date

# Statuses that may be gone at the next attempt. 520 to 524 are a CDN's words for 502 and 504.
PASSING = frozenset({408, 425, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524})
_PAUSES_SITE = frozenset({429, 503})

# The first request for a URL, and its retries.
ATTEMPTS = 4

# One slow answer, such as a large download, must not stall a site for minutes.
LONGEST_MULTIPLE = 30.0

# The most that a site can ask for, by Crawl-delay or Retry-After. Past it a typing slip would end the crawl.
LONGEST_WAIT = 3600.0

_FIRST_BACKOFF = 5.0
_HURRIED_BACKOFF = 0.1
_SECONDS = re.compile(r"[0-9]+(\.[0-9]*)?")


class Politeness(Struct, frozen=True):
    """All times are in seconds."""

    delay: Annotated[float, seconds("The least pause between two requests to a site.", LONGEST_WAIT)] = 1.0
    factor: Annotated[
        float, number("Pause for this many times a site's response time.", 1000, name="delay_factor")
    ] = 10.0

    def pause(self, response_time: float, *, failed: bool = False, previous: float = 0.0) -> float:
        """The wait between an answer and the next request to its site.

        An error comes back quickly from a site in trouble, so it never shortens the `previous` pause.
        """
        multiple = min(self.factor * response_time, LONGEST_MULTIPLE) if self.delay else 0.0
        return max(self.delay, multiple, previous if failed else 0.0)

    def backoff(self, attempt: int, asked: float | None = None) -> float:
        """The wait before retry number `attempt`, from 1, and at least what Retry-After `asked`."""
        first = _FIRST_BACKOFF if self.delay else _HURRIED_BACKOFF
        growing = first * 3.0 ** min(attempt - 1, 16)
        return max(min(growing, LONGEST_WAIT), asked or 0.0)

    def is_distress(self, status: int) -> bool:
        """Whether a status is a sign that the whole site is in trouble, not just one page."""
        return status in _PAUSES_SITE or status in (502, 504)

    def hold_off(self, troubles: int, response: Response | None, now: float) -> float:
        """How long to leave a site alone after so many signs of distress in a row."""
        if troubles < 3 and not (response and response.status in _PAUSES_SITE):
            return 0.0
        return self.backoff(min(troubles, 3), retry_after(response, now) if response else None)


class OwnSitePoliteness(Politeness, frozen=True):
    """A server's, toward the site that it publishes. Robots wait while it does, so its waits are short."""

    delay: float = 0.001  # With none at all, the multiple of the response time would be dropped too.

    def is_distress(self, status: int) -> bool:
        return status >= 500 or status in PASSING

    def hold_off(self, troubles: int, response: Response | None, now: float) -> float:
        """One page that always says "in an hour" must not hold up the rest."""
        if not (response and response.status in _PAUSES_SITE):
            return 0.0
        return 1.0 if (asked := retry_after(response, now)) is None else min(asked, LONGEST_MULTIPLE)


def retry_after(response: Response, now: float) -> float | None:
    """The seconds that a response asks us to wait; None if it does not say."""
    written = (response.header("retry-after") or "").strip()
    if _SECONDS.fullmatch(written):
        return min(float(written), LONGEST_WAIT)
    if (until := http_date(written)) is None:
        return None
    # The site's own clock is the one that its date is right by.
    sent = http_date(response.header("date"))
    wait = until.timestamp() - (sent.timestamp() if sent else now)
    return min(max(wait, 0.0), LONGEST_WAIT)
