"""A crawl in figures."""

from msgspec import Struct

from eros.runtime.connection import Connection
from eros.store import robots, runs

_STATES = ("pending", "selected", "requested", "received", "failed", "skipped")
_TOP_SITES = 100


class SiteFigures(Struct, frozen=True):
    """`eros_bytes` crossed the wire in the place of pages of `page_bytes`."""

    origin: str
    door: str | None
    note: str | None
    pages: int
    eros_bytes: int
    page_bytes: int


class Census(Struct, frozen=True, kw_only=True):
    """`pages` have content, duplicates included. `top_sites` are those with a note, then the largest."""

    pages: int
    urls: dict[str, int]
    sites: int
    robots: int
    destinations: int
    open_requests: int
    eros_bytes: int
    page_bytes: int
    dropped_parcels: int
    top_sites: list[SiteFigures]


def take(db: Connection) -> Census:
    ((sites, pages, moved, stands_for),) = db.all(
        "SELECT count(*), sum(pages), sum(eros_bytes), sum(eros_stands_for) FROM sites"
    )
    top = db.all(
        """SELECT origin, door, note, pages, eros_bytes, eros_stands_for FROM sites
        ORDER BY note IS NULL, pages DESC, origin LIMIT $1""",
        _TOP_SITES,
    )
    # GROUP BY would sort every URL, in a temporary file.
    counts = ", ".join(f"count(*) FILTER (WHERE state = '{state}')" for state in _STATES)
    (by_state,) = db.all(f"SELECT {counts} FROM urls")
    return Census(
        pages=int(pages or 0),
        urls=dict(zip(_STATES, by_state, strict=True)),
        sites=sites,
        robots=len(robots.present(db)),
        destinations=len(robots.present(db, "destination")),
        open_requests=db.value("SELECT count(*) FROM requests"),
        eros_bytes=int(moved or 0),
        page_bytes=int(stands_for or 0),
        dropped_parcels=runs.dropped_parcels(db),
        top_sites=[SiteFigures(*row) for row in top],
    )


def queue_length(db: Connection) -> int:
    return int(
        db.value(
            """SELECT (SELECT count(*) FROM urls WHERE state = 'pending')
                + (SELECT count(*) FROM urls WHERE state IN ('selected', 'requested'))"""
        )
    )


def start_urls(db: Connection, most: int) -> list[str]:
    return [url for (url,) in db.all("SELECT url FROM urls WHERE start IS NOT NULL LIMIT $1", most)]
