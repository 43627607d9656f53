"""Telling a crawl from another that has taken its place, even one of the same site."""

from eros.runtime.connection import Connection

# The keys of some URL, and the instant at which it was first read, which never changes.
Birthmark = tuple[int, int, float]


def birthmark(db: Connection) -> Birthmark | None:
    """None until the crawl has a record."""
    return db.one(  # A link check forgets its probes.
        "SELECT site, id, first_at FROM records JOIN urls USING (site, id) WHERE role <> 'probe' LIMIT 1"
    )


def bears(db: Connection, mark: Birthmark) -> bool:
    return bool(db.one("SELECT 1 FROM urls WHERE site = $1 AND id = $2 AND first_at = $3", *mark))
