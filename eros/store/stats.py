"""A crawl in figures: how much it holds, what it has been doing lately, and what went wrong."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, json

from eros.policy.maze_options import MAZE
from eros.runtime.connection import Connection
from eros.runtime.state import is_claimed
from eros.store import robots, runs
from eros.store.location import Location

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


class CrawlTotals(Struct, frozen=True, kw_only=True):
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

    def is_running(self, location: Location) -> bool:
        return bool(self.robots) if location.database else is_claimed(location.state)


class PageFacts(Struct, frozen=True, gc=False):
    """The part of a record that is worth decoding here."""

    url: str
    content_type: str | None = None
    size: int | None = None
    lang: str | None = None


class UrlError(Struct, frozen=True):
    url: str
    reason: str
    at: float | None


class HostAddress(Struct, frozen=True):
    address: str
    first_seen: float
    last_seen: float


class Statistics:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def totals(self) -> CrawlTotals:
        ((sites, pages, moved, stands_for),) = self._db.all(
            "SELECT count(*), sum(pages), sum(eros_bytes), sum(eros_stands_for) FROM sites"
        )
        top = self._db.all(
            """SELECT origin, door, note, pages, eros_bytes, eros_stands_for FROM sites
            ORDER BY note IS NULL, pages DESC, origin LIMIT $1""",
            _TOP_SITES,
        )
        # GROUP BY would sort every URL, in a temporary file.
        counts = ", ".join(f"count(*) FILTER (WHERE state = '{state}')" for state in _STATES)
        (by_state,) = self._db.all(f"SELECT {counts} FROM urls")
        return CrawlTotals(
            pages=int(pages or 0),
            urls=dict(zip(_STATES, by_state, strict=True)),
            sites=sites,
            robots=len(robots.present(self._db)),
            destinations=len(robots.present(self._db, "destination")),
            open_requests=self._db.value("SELECT count(*) FROM requests"),
            eros_bytes=int(moved or 0),
            page_bytes=int(stands_for or 0),
            dropped_parcels=runs.dropped_parcels(self._db),
            top_sites=[SiteFigures(*row) for row in top],
        )

    def pages(self) -> Iterator[tuple[PageFacts, int | None]]:
        """Each page with content, and its depth."""
        rows = self._db.each(
            "SELECT record, depth FROM records JOIN urls USING (site, id) WHERE content_key IS NOT NULL"
        )
        return ((json.decode(data, type=PageFacts), depth) for data, depth in rows)

    def statuses(self) -> dict[int | None, int]:
        """Of the last answer for each URL that was asked for; None where none came."""
        rows = self._db.all(
            """SELECT CASE WHEN state = 'failed' THEN failed_status ELSE status END, count(*)
            FROM urls LEFT JOIN records USING (site, id)
            WHERE state = 'failed' OR checked_at IS NOT NULL GROUP BY 1"""
        )
        return dict(rows)

    def mazes(self) -> dict[str, int]:
        """How many URLs each maze keeps out, by the reason that they are given."""
        query = "SELECT reason, count(*) FROM urls WHERE cause = 'rule' AND reason LIKE $1 GROUP BY 1"
        return dict(self._db.all(query, MAZE + "%"))

    def ending(self) -> Literal["finished", "stopped", "killed"]:
        """How the last run ended, if no robot runs now. One that stops as it should gives up its row."""
        if self._db.value("SELECT 1 FROM robots WHERE role = 'crawler' LIMIT 1"):
            return "killed"
        return (
            "stopped" if self._db.value("SELECT 1 FROM sites WHERE due IS NOT NULL LIMIT 1") else "finished"
        )

    def last_read(self) -> float | None:
        latest: float | None = self._db.value("SELECT max(checked_at) FROM urls")
        return latest

    def readings(self, until: float, steps: int, seconds: float) -> list[int]:
        """How many URLs were last read in each of so many steps of time, the latest last."""
        counts = [0] * steps
        for at, count in self._db.each(
            "SELECT checked_at, count(*) FROM urls WHERE checked_at > $1 AND checked_at <= $2 GROUP BY 1",
            until - steps * seconds,
            until,
        ):
            counts[max(0, steps - 1 - int((until - at) // seconds))] += count
        return counts

    def errors(self, most: int) -> tuple[int, list[UrlError]]:
        """How many URLs failed or answered with an error, and the latest of them."""
        rows = self._db.all(
            """SELECT count(*) OVER (), url, reason, at FROM (
                SELECT url, reason, tried_at AS at FROM urls WHERE state = 'failed'
                UNION ALL
                SELECT urls.url, 'HTTP ' || status, checked_at FROM records JOIN urls USING (site, id)
                WHERE status >= 400 AND state <> 'failed'
            ) AS errors ORDER BY at DESC NULLS LAST, url LIMIT $1""",
            most,
        )
        return rows[0][0] if rows else 0, [UrlError(*row[1:]) for row in rows]

    def addresses(self, host: str) -> list[HostAddress]:
        """The latest first."""
        query = "SELECT address, first_seen, last_seen FROM addresses WHERE host = $1 ORDER BY 3 DESC, 1"
        return [HostAddress(*row) for row in self._db.all(query, host)]


def queue_length(db: Connection) -> int:
    return int(
        db.value(
            """SELECT (SELECT count(*) FROM urls WHERE state = 'pending')
                + (SELECT count(*) FROM urls WHERE state IN ('selected', 'requested'))"""
        )
    )
