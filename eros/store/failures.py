"""URLs that could not be read. A failure never replaces a good record."""

from typing import NamedTuple

from eros.core.text import printable
from eros.runtime.connection import Connection
from eros.store import sites
from eros.store.leases import Lease, hold


class Failure(NamedTuple):
    """With `retry_at` it is tried again then. A `passing` one is also tried again by the next run."""

    reason: str
    status: int | None = None
    passing: bool = False
    retry_at: float | None = None
    site_paused_until: float = 0.0


def fail(db: Connection, lease: Lease, id: int, failure: Failure, now: float, revisit_at: float) -> None:
    hold(db, lease)
    sites.pause(db, lease, failure.site_paused_until)
    db.execute(
        """UPDATE urls SET state = 'failed', cause = $3, reason = $4, failed_status = $5, retry_at = $6,
            tried_at = $7, revisit_at = $8, attempts = attempts + 1, request = NULL, fed = 0
        WHERE site = $1 AND id = $2""",
        lease.site,
        id,
        "passing" if failure.passing else None,
        printable(failure.reason),
        failure.status,
        failure.retry_at,
        now,
        None if failure.retry_at else revisit_at,
    )


def await_site(db: Connection, lease: Lease, reason: str, failures: int, until: float) -> None:
    """Nothing is asked of a site until its robots.txt has been read."""
    hold(db, lease)
    sites.pause(db, lease, until)
    db.execute(
        "UPDATE sites SET robots_at = NULL, robots_failures = $2, note = $3 WHERE site = $1",
        lease.site,
        failures,
        f"waiting: {printable(reason)}",
    )


def fail_site(db: Connection, lease: Lease, reason: str, now: float, revisit_at: float) -> int:
    """Gives up, for this run, on all that a site has waiting. Returns how many URLs that is.

    A feed's pages do not wait one by one, so the start URLs that it has yet to bring again stand for it.
    """
    reason = printable(reason)
    hold(db, lease)
    db.execute("DELETE FROM requests WHERE site = $1", lease.site)
    db.execute(
        "UPDATE sites SET robots_at = NULL, robots_failures = 0, note = $2 WHERE site = $1",
        lease.site,
        reason,
    )
    db.execute("UPDATE urls SET relink = 0 WHERE site = $1 AND relink = 1", lease.site)
    failed = db.execute(
        """UPDATE urls SET state = 'failed', cause = 'passing', reason = $2, failed_status = NULL,
            tried_at = $3, revisit_at = $4, retry_at = NULL, request = NULL
        WHERE site = $1 AND (
            state IN ('pending', 'selected', 'requested') OR retry_at IS NOT NULL OR revisit_at <= $3
            OR (start IS NOT NULL AND checked_at < (SELECT max(wanted_at) FROM scopes WHERE site = $1)))""",
        lease.site,
        reason,
        now,
        revisit_at,
    )
    db.execute(
        """UPDATE scopes SET wanted_at = NULL, revisit_at = $3
        WHERE site = $1 AND (wanted_at IS NOT NULL OR revisit_at <= $2)""",
        lease.site,
        now,
        revisit_at,
    )
    return failed
