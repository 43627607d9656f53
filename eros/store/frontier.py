"""A URL's way through the frontier: pending, selected, requested, and then received, failed or skipped."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec import json

from eros.core.records import read_record
from eros.core.responses import Headers
from eros.policy.leads import Place, Plan, Role, leads
from eros.policy.scope import OUT_OF_SCOPE
from eros.policy.strategies import PENDING_COUNTED, Site
from eros.runtime.connection import Connection, Row
from eros.store import links, scopes
from eros.store.leases import Lease, hold

# The work of one call is bounded, so that other sites' calls get their turn.
_RELINKS = 64
_JUDGED = 512

_IN_HAND = "state IN ('selected', 'requested')"
_ENTRY = """SELECT urls.id, urls.url, role, depth, start, attempts, by_http, conditions, twin, hops
    FROM urls LEFT JOIN records ON records.site = urls.site AND records.id = urls.id WHERE urls.site = $1"""


class Entry(NamedTuple):
    """A URL that has been selected. `conditions` ask for it only if it has changed.

    `twin` is the duplicate key of the content that we hold for it, if we hold any.
    """

    id: int
    url: str
    role: Role
    depth: int | None
    is_start: bool
    attempts: int
    by_http: bool
    conditions: Headers
    twin: int | None
    hops: int


class Demand(NamedTuple):
    """How many URLs a visit can take, and whether any may be new pages.

    Up to `revisits` are pages whose revisit is due, and more if nothing is pending; None is for no revisits.
    """

    most: int
    revisits: int | None = None
    new_pages: bool = True


class Selection(NamedTuple):
    """With `more`, the call stopped at its bound, and another may find entries that this one did not."""

    entries: list[Entry]
    more: bool


def begin(db: Connection, lease: Lease) -> None:
    """Takes back what a visit that was cut short had in hand. Open EROS requests keep theirs."""
    hold(db, lease)
    db.execute(
        f"UPDATE urls SET state = 'pending' WHERE site = $1 AND {_IN_HAND} AND request IS NULL", lease.site
    )


def end(db: Connection, lease: Lease, new_pages: bool, now: float) -> None:
    """Works out when the site next needs a visit."""
    begin(db, lease)
    # Locked first: whoever adds a URL meanwhile wakes the site after us.
    not_before, failures = db.all(
        "SELECT not_before, robots_failures FROM sites WHERE site = $1 FOR UPDATE", lease.site
    )[0]
    known = "" if new_pages else "AND checked_at IS NOT NULL"
    waiting = any(
        db.value(f"SELECT 1 FROM {rows} LIMIT 1", lease.site)
        for rows in (
            f"urls WHERE site = $1 AND state = 'pending' {known}",
            "urls WHERE site = $1 AND relink = 1",
            "scopes WHERE site = $1 AND wanted_at IS NOT NULL",
            "requests WHERE site = $1",
        )
    )
    retry = db.value("SELECT min(retry_at) FROM urls WHERE site = $1 AND retry_at IS NOT NULL", lease.site)
    due = now if waiting or failures else retry
    revisits = [
        db.value(
            f"SELECT min(revisit_at) FROM {table} WHERE site = $1 AND revisit_at IS NOT NULL", lease.site
        )
        for table in ("urls", "scopes")
    ]
    db.execute(
        "UPDATE sites SET due = $2, revisit_at = $3 WHERE site = $1",
        lease.site,
        None if due is None else max(due, not_before),
        min((moment for moment in revisits if moment is not None), default=None),
    )


def select(
    db: Connection,
    lease: Lease,
    source: links.Source,
    plan: Plan,
    demand: Demand,
    refusal: Callable[[Entry], str | None],
    now: float,
) -> Selection:
    """The best pending URLs. Those for which `refusal` has a reason are skipped on the way."""
    hold(db, lease)
    db.execute(
        """UPDATE urls SET state = 'pending', cause = NULL, retry_at = NULL
        WHERE site = $1 AND retry_at <= $2""",
        lease.site,
        now,
    )
    more = _relink(db, lease, source, plan, now)
    entries: list[Entry] = []
    judged = 0
    while len(entries) < demand.most and (rows := _best(db, lease, demand, len(entries), now)):
        verdicts = {entry: refusal(entry) for entry in map(_entry, rows)}
        skip(db, lease, {entry.id: reason for entry, reason in verdicts.items() if reason})
        passed = [entry for entry, reason in verdicts.items() if not reason]
        mark(db, lease, [entry.id for entry in passed], "selected")
        entries += passed
        if (judged := judged + len(rows)) >= _JUDGED:
            return Selection(entries, True)
    return Selection(entries, more)


def mark(db: Connection, lease: Lease, ids: Collection[int], state: str, request: str | None = None) -> None:
    db.execute(
        """UPDATE urls SET state = $3, request = $4, revisit_at = NULL, retry_at = NULL
        WHERE site = $1 AND id = ANY($2)""",
        lease.site,
        list(ids),
        state,
        request,
    )


def give_back(db: Connection, lease: Lease, ids: Collection[int]) -> None:
    hold(db, lease)
    mark(db, lease, ids, "pending")


def note_requests(db: Connection, lease: Lease, ids: list[int]) -> None:
    hold(db, lease)
    db.execute("UPDATE urls SET state = 'requested' WHERE site = $1 AND id = ANY($2)", lease.site, ids)


def skip(db: Connection, lease: Lease, reasons: dict[int, str]) -> None:
    db.many(
        """UPDATE urls SET state = 'skipped', cause = 'rule', reason = $3, request = NULL, revisit_at = NULL
        WHERE site = $1 AND id = $2""",
        [(lease.site, id, reason) for id, reason in reasons.items()],
    )


def use_as_page(db: Connection, lease: Lease, entry: Entry) -> None:
    """What was named as a sitemap is a web page, and is taken up as a link to it would be."""
    hold(db, lease)
    in_scope = scopes.admitted(db, lease.origin, [entry.url])
    db.execute(
        "UPDATE urls SET role = 'page', state = $3, cause = $4, reason = $5 WHERE site = $1 AND id = $2",
        lease.site,
        entry.id,
        *(("pending", None, None) if in_scope else ("skipped", "scope", OUT_OF_SCOPE)),
    )


def use_http(db: Connection, lease: Lease, ids: Collection[int]) -> None:
    """A record that came by HTTP before is as good as it was; one that came by the feed is now in doubt."""
    db.execute(
        f"""UPDATE urls SET by_http = 1, fed = 0, request = NULL,
            state = CASE WHEN fed = 1 OR {_IN_HAND} THEN 'pending' ELSE state END
        WHERE site = $1 AND id = ANY($2)""",
        lease.site,
        list(ids),
    )


def doubt(db: Connection, lease: Lease, ids: list[int]) -> None:
    """The feed has news of these pages that was not kept, and it will not tell that again."""
    db.execute(
        "UPDATE urls SET state = 'pending', fed = 0 WHERE site = $1 AND id = ANY($2) AND fed = 1",
        lease.site,
        ids,
    )


def size(db: Connection, lease: Lease) -> Site:
    ((pages, pending),) = db.all(
        """SELECT pages, (SELECT count(*) FROM
            (SELECT 1 FROM urls WHERE site = $1 AND state = 'pending' LIMIT $2) AS waiting)
        FROM sites WHERE site = $1""",
        lease.site,
        PENDING_COUNTED,
    )
    return Site(pages, pending)


def _best(db: Connection, lease: Lease, demand: Demand, taken: int, now: float) -> list[Row]:
    known = "" if demand.new_pages else "AND checked_at IS NOT NULL"
    pending = f"""{_ENTRY} AND state = 'pending' {known}
        ORDER BY urgent DESC, score DESC, length(urls.url), urls.id LIMIT $2"""
    overdue = f"{_ENTRY} AND revisit_at <= $3 ORDER BY revisit_at LIMIT $2"
    if demand.revisits is None:
        return db.all(pending, lease.site, demand.most - taken)
    return (
        db.all(overdue, lease.site, max(demand.revisits - taken, 0), now)
        or db.all(pending, lease.site, demand.most - taken)
        or db.all(overdue, lease.site, demand.most - taken, now)
    )


def _entry(row: Row) -> Entry:
    id, url, role, depth, start, attempts, by_http, conditions, twin, hops = row
    headers = json.decode(conditions, type=Headers) if conditions else ()
    return Entry(id, url, Role(role), depth, start is not None, attempts, bool(by_http), headers, twin, hops)


def _relink(db: Connection, lease: Lease, source: links.Source, plan: Plan, now: float) -> bool:
    """Keeps every depth at the fewest clicks, whatever the order of the crawl. True if it found work."""
    rows = db.all(
        """SELECT urls.id, role, depth, record
        FROM urls JOIN records ON records.site = urls.site AND records.id = urls.id
        WHERE urls.site = $1 AND relink = 1 ORDER BY depth LIMIT $2""",
        lease.site,
        _RELINKS,
    )
    if rows:
        ids = [id for id, *_ in rows]
        db.execute("UPDATE urls SET relink = 0 WHERE site = $1 AND id = ANY($2)", lease.site, ids)
        offered = (
            lead
            for _, role, depth, data in rows
            for lead in leads(read_record(data), Place(Role(role), depth), plan, repeats=None, cookies=False)
        )
        links.add(db, links.now_of(db, source), offered, plan, now, again=True)
    return bool(rows)
