"""What a crawl has been doing lately, and what went wrong."""

from msgspec import Struct

from eros.runtime.connection import Connection


class Trouble(Struct, frozen=True):
    url: str
    reason: str
    at: float | None


_TROUBLES = """(
    SELECT url, reason, tried_at AS at FROM urls WHERE state = 'failed'
    UNION ALL
    SELECT urls.url, 'HTTP ' || status, checked_at FROM records JOIN urls USING (site, id)
    WHERE status >= 400 AND state <> 'failed'
) AS troubles"""


def last_read(db: Connection) -> float | None:
    latest: float | None = db.value("SELECT max(checked_at) FROM urls")
    return latest


def readings(db: Connection, until: float, steps: int, seconds: float) -> list[int]:
    """How many URLs were last read in each of so many steps of time, the latest last."""
    counts = [0] * steps
    for at, count in db.each(
        "SELECT checked_at, count(*) FROM urls WHERE checked_at > $1 AND checked_at <= $2 GROUP BY 1",
        until - steps * seconds,
        until,
    ):
        counts[max(0, steps - 1 - int((until - at) // seconds))] += count
    return counts


def troubles(db: Connection, most: int) -> tuple[int, list[Trouble]]:
    """How many URLs failed or answered with an error, and the latest of them."""
    rows = db.all(
        f"""SELECT count(*) OVER (), url, reason, at FROM {_TROUBLES}
        ORDER BY at DESC NULLS LAST, url LIMIT $1""",
        most,
    )
    return rows[0][0] if rows else 0, [Trouble(*row[1:]) for row in rows]
