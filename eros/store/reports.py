"""All that the store knows of how one URL was treated."""

from msgspec import Struct

from eros.policy.edits import Edit
from eros.runtime.connection import Connection
from eros.store.keys import keys
from eros.store.records import read_edit


class UrlReport(Struct, frozen=True):
    """`history` has the time and the hash of each change, the latest last, and `edits` what each was."""

    url: str
    state: str
    reason: str | None
    role: str
    depth: int | None
    referrer: str | None
    is_start: bool
    fed: bool
    by_http: bool
    attempts: int
    tried_at: float | None
    retry_at: float | None
    checked_at: float | None
    revisit_at: float | None
    visits: int
    changes: int
    history: list[tuple[float, str | None]]
    edits: list[Edit | None]


def url_report(db: Connection, url: str) -> UrlReport | None:
    row = db.one(
        """SELECT url, state, reason, role, depth, referrer, start, fed, by_http, attempts,
            tried_at, retry_at, checked_at, revisit_at, visits, changes
        FROM urls WHERE site = $1 AND id = $2""",
        *keys(url),
    )
    if not row:
        return None
    changes = db.all(
        "SELECT at, hash, edit FROM history WHERE site = $1 AND id = $2 ORDER BY change", *keys(url)
    )
    history = [(at, hash) for at, hash, _ in changes]
    values = (
        *row[:6],
        row[6] is not None,
        bool(row[7]),
        bool(row[8]),
        *row[9:],
        history,
        [read_edit(edit) for *_, edit in changes],
    )
    return UrlReport(*values)
