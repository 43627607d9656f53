"""How up to date the crawl's copies are likely to be."""

from statistics import fmean

from msgspec import Struct

from eros.policy import revisit
from eros.runtime.connection import Connection
from eros.store.keys import keys

# Enough for a standard error below one per cent.
_SAMPLE = 5000

# A feed says nothing of a page that has not changed, so reading it to its end confirms all its pages.
_HISTORY = """fed, visits, changes, first_at, checked_at, CASE WHEN fed = 1 THEN
    (SELECT max(read_at) FROM scopes
    WHERE scopes.site = urls.site AND substr(urls.url, 1, length(prefix)) = prefix) END"""


class Estimate(Struct, frozen=True):
    """The share of copies that are still right, and the mean time, in seconds, for which a copy is wrong."""

    freshness: float
    age: float


class Freshness:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def estimate(self, pages: int, now: float) -> Estimate | None:
        """Over the `pages` with content; of many, over those with the lowest ids, which are hashes."""
        share = min(_SAMPLE / max(pages, 1), 1)
        rows = self._db.all(
            f"""SELECT {_HISTORY} FROM sites CROSS JOIN records CROSS JOIN urls
            WHERE sites.pages > 0 AND records.site = sites.site AND records.id <= $1
                AND content_key IS NOT NULL AND urls.site = records.site AND urls.id = records.id""",
            int(share * 2**64) - 2**63 - 1,
        )
        copies = [(rate, now - confirmed_at) for rate, confirmed_at in (_rate_and_time(*row) for row in rows)]
        if not copies:
            return None
        return Estimate(
            fmean(revisit.freshness(*each) for each in copies), fmean(revisit.age(*each) for each in copies)
        )

    def change_rate(self, url: str) -> float | None:
        """In changes a second; None for a URL that has not been read."""
        row = self._db.one(
            f"SELECT {_HISTORY} FROM urls WHERE site = $1 AND id = $2 AND checked_at IS NOT NULL", *keys(url)
        )
        return _rate_and_time(*row)[0] if row else None


def _rate_and_time(
    fed: int, visits: int, changes: int, first_at: float, checked_at: float, read_at: float | None
) -> tuple[float, float]:
    """A page's change rate, and when our copy was last known to be right."""
    if not fed:
        return revisit.change_rate(visits, changes, checked_at - first_at), checked_at
    confirmed_at = max(checked_at, read_at or 0.0)
    return revisit.feed_rate(changes, confirmed_at - first_at), confirmed_at
