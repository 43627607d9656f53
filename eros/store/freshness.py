"""How up to date the crawl's copies are likely to be, and what it remembers of hosts."""

from statistics import fmean

from msgspec import Struct

from eros.policy import revisit
from eros.runtime.connection import Connection
from eros.store.keys import keys

# Enough for a standard error below one per cent.
_SAMPLE = 5000

# A feed says nothing of a page that has not changed, so reading it to its end vouches for all its pages.
_HISTORY = """fed, visits, changes, first_at, checked_at, CASE WHEN fed = 1 THEN
    (SELECT max(read_at) FROM scopes
    WHERE scopes.site = urls.site AND substr(urls.url, 1, length(prefix)) = prefix) END"""


class Estimate(Struct, frozen=True):
    """The share of copies that are still right, and the mean time, in seconds, for which a copy is wrong."""

    freshness: float
    age: float


class Sighting(Struct, frozen=True):
    address: str
    first_seen: float
    last_seen: float


def estimate(db: Connection, pages: int, now: float) -> Estimate | None:
    """Over the `pages` with content; if they are many, over those with the lowest ids, which are hashes."""
    share = min(_SAMPLE / max(pages, 1), 1)
    rows = db.all(
        f"""SELECT {_HISTORY} FROM sites CROSS JOIN records CROSS JOIN urls
        WHERE sites.pages > 0 AND records.site = sites.site AND records.id <= $1 AND twin IS NOT NULL
            AND urls.site = records.site AND urls.id = records.id""",
        int(share * 2**64) - 2**63 - 1,
    )
    copies = [(rate, now - vouched_at) for rate, vouched_at in (_judge(*row) for row in rows)]
    if not copies:
        return None
    return Estimate(
        fmean(revisit.freshness(*each) for each in copies), fmean(revisit.age(*each) for each in copies)
    )


def change_rate(db: Connection, url: str) -> float | None:
    """In changes a second; None for a URL that has not been read."""
    row = db.one(
        f"SELECT {_HISTORY} FROM urls WHERE site = $1 AND id = $2 AND checked_at IS NOT NULL", *keys(url)
    )
    return _judge(*row)[0] if row else None


def addresses(db: Connection, host: str) -> list[Sighting]:
    """The latest first."""
    rows = db.all(
        """SELECT address, first_seen, last_seen FROM addresses WHERE host = $1
        ORDER BY last_seen DESC, address""",
        host,
    )
    return [Sighting(*row) for row in rows]


def _judge(
    fed: int, visits: int, changes: int, first_at: float, checked_at: float, read_at: float | None
) -> tuple[float, float]:
    """A page's change rate, and when our copy was last known to be right."""
    if not fed:
        return revisit.change_rate(visits, changes, checked_at - first_at), checked_at
    vouched_at = max(checked_at, read_at or 0.0)
    return revisit.feed_rate(changes, vouched_at - first_at), vouched_at
