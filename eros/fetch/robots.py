"""Fetches a site's robots.txt, as RFC 9309 says to."""

from eros.core import urls
from eros.core.addresses import Trust, passed_on
from eros.core.reasons import FailReason
from eros.core.responses import Response
from eros.core.robots import ROBOTS_BYTES, is_unavailable
from eros.fetch.errors import FetchError
from eros.fetch.fetcher import Fetcher

_MOST_REDIRECTS = 5


class RobotsUnavailable(FetchError):
    """The site answered, but not with its rules. `response` may have a Retry-After."""

    def __init__(self, response: Response) -> None:
        super().__init__(FailReason.ROBOTS_UNAVAILABLE(response.status), passing=True)
        self.response = response


async def read_robots(
    fetcher: Fetcher, origin: str, trust: Trust, *, attempt: int = 0, connect_to: str | None = None
) -> bytes:
    """Empty if the site has none. Raises FetchError if we cannot tell, in which case nothing is allowed."""
    url, hop_trust = origin + "/robots.txt", trust
    for _ in range(_MOST_REDIRECTS + 1):
        stand_in = connect_to if urls.origin(url) == origin else None
        response = await fetcher.get(
            url,
            trust=trust if stand_in else hop_trust,
            attempt=attempt,
            limit=ROBOTS_BYTES,
            clip=True,
            wanted=lambda head: head.status < 300,
            connect_to=stand_in,
        )
        if is_unavailable(response.status):
            raise RobotsUnavailable(response)
        if not (location := response.location):
            return response.body
        if connect_to:
            hop_trust = Trust.PUBLIC  # The stand-in's address says nothing of where the site is.
        elif urls.host(location) != urls.host(url):
            hop_trust = passed_on(hop_trust, await fetcher.locate(url, hop_trust))
        url = urls.without_credentials(location)
    return b""
