"""What a link check needs of the store: the pages that hold links, and what became of each link."""

from collections.abc import Iterator
from typing import NamedTuple

from eros.core.records import Record, read_record
from eros.runtime.connection import Connection
from eros.store.keys import keys

# A probe that a feed brought is a page of the site, and would not come again.
_PROBE = "role = 'probe' AND fed = 0"


class LastTry(NamedTuple):
    """`error` is why it gave no record; `record` may then be an earlier one's."""

    record: Record | None = None
    error: str | None = None
    status: int | None = None
    was_asked: bool = False


class CheckResults:
    def __init__(self, db: Connection) -> None:
        self._db = db

    def last_try(self, url: str) -> LastTry:
        """Empty for a URL that the robot was not meant to ask for, or has yet to."""
        row = self._db.one(
            """SELECT state, cause, reason, failed_status, record
            FROM urls LEFT JOIN records USING (site, id) WHERE site = $1 AND id = $2""",
            *keys(url),
        )
        if not row:
            return LastTry()
        state, cause, reason, status, data = row
        record = data and read_record(data)
        if state == "failed":
            return LastTry(record, reason, status, was_asked=True)
        return LastTry(record, reason if cause in ("rule", "limit") else None)

    def documents(self) -> Iterator[Record]:
        """Whatever the last run read for its links, duplicates and noindex pages too."""
        rows = self._db.each(
            """SELECT record FROM urls JOIN records USING (site, id)
            WHERE (role = 'page' OR fed = 1) AND state <> 'skipped'"""
        )
        return (read_record(data) for (data,) in rows)

    def stylesheets(self) -> Iterator[Record]:
        """Those that the pages load, and that load something in turn."""
        rows = self._db.each(
            """SELECT record FROM urls JOIN records USING (site, id)
            WHERE role IN ('probe', 'asset') AND state = 'received' AND content_key IS NULL"""
        )
        return (each for (data,) in rows if (each := read_record(data)).assets and each.links is None)


def forget_probes(db: Connection) -> None:
    """So that only those that are still linked, and not ignored, are asked for again."""
    db.execute(f"DELETE FROM records WHERE (site, id) IN (SELECT site, id FROM urls WHERE {_PROBE})")
    db.execute(f"DELETE FROM urls WHERE {_PROBE}")


def reconsider_links(db: Connection) -> None:
    """Every stored page offers its links again, and those that were not taken count as new."""
    db.execute("DELETE FROM urls WHERE cause IN ('scope', 'link') AND checked_at IS NULL")
    db.execute("UPDATE urls SET relink = 1 WHERE checked_at IS NOT NULL")
    db.execute("UPDATE sites SET due = not_before WHERE site IN (SELECT site FROM urls WHERE relink = 1)")
