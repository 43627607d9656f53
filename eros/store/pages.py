"""Receiving pages. A record, its place in the change log and the links that it adds are written together."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct, json
from msgspec.structs import replace

from eros.core import urls
from eros.core.records import NOT_MODIFIED, Record, read_record
from eros.core.responses import GONE, Headers
from eros.policy import logins, scope, traps
from eros.policy.leads import UNSCORED, Lead, Place, Plan, Role, feed_leads, glimpse, leads, unscored
from eros.runtime.connection import Connection
from eros.store import links, scopes, sites, twins
from eros.store.keys import keys, number, url_key
from eros.store.leases import Lease


class Arrival(Struct, frozen=True, gc=False):
    """`record.url` is tidy. Only a page fetched by HTTP has more than its record."""

    record: Record
    gist: int | None = None
    conditions: Headers = ()
    sitemaps: tuple[str, ...] = ()
    cookies: bool = False
    sign_outs: tuple[str, ...] = ()


@dataclass
class Receipt:
    """`tally` counts pages that are new, changed, unchanged and gone, and URLs that failed."""

    tally: Counter[str] = field(default_factory=Counter)
    pages: int = 0  # how many more have content than before
    other_sites: bool = False  # whether any that had no work got some


class Intake(NamedTuple):
    """How pages are taken in. `whole_text` says that near twins can be told."""

    plan: Plan
    whole_text: bool = True
    unwanted: tuple[str, ...] = ()  # fields that were asked for only for the strategy's sake


class _Known(NamedTuple):
    """What the store had for a URL."""

    place: Place = Place()
    first_at: float | None = None
    visits: int = 0
    changes: int = 0
    twin: int | None = None
    record: Record | None = None


def receive(
    db: Connection,
    lease: Lease,
    source: links.Source,
    intake: Intake,
    arrivals: list[Arrival],
    now: float,
    *,
    fed: bool = False,
) -> Receipt:
    """The caller holds the lease. `fed` pages came by a feed, which keeps them fresh."""
    arrived = {url_key(arrival.record.url): arrival for arrival in arrivals}
    known = _known(db, lease, list(arrived))
    change, source = (
        db.value("SELECT change FROM sites WHERE site = $1", lease.site),
        links.now_of(db, source),
    )
    receipt, writes = Receipt(), _Writes(lease.site, intake, now, fed)
    offered: list[Lead] = []
    news: list[Record] = []
    for id, arrival in arrived.items():
        before = known.get(id) or _Known()
        if fed and before.place.role in (Role.ASSET, Role.SITEMAP):
            continue  # A feed has no body for the one, and does not say what the other lists.
        if before.place.role is Role.PROBE and not fed:
            arrival = Arrival(glimpse(arrival.record), cookies=arrival.cookies)
        record = before.record if arrival.record.verdict == NOT_MODIFIED and before.record else arrival.record
        kept = replace(record, **dict.fromkeys(intake.unwanted)) if intake.unwanted else record
        differs = before.record is None or _essence(kept) != _essence(before.record)
        if differs:
            change += 1
            writes.record(id, change, kept, arrival, before)
            receipt.pages += record.has_content - (before.twin is not None)
        elif arrival.conditions:
            writes.conditions(id, arrival.conditions)
        writes.url(id, record, before)
        receipt.tally.update(_outcome(record, before, differs))
        if before.place.start is not None:
            _open_scope(db, source, before.place.start, record, now)
        if fed:
            news += [record] * differs
        elif differs or record.location or before.place.start is not None:
            offered += _leads(db, lease, intake.plan, record, arrival, before.place)
    writes.commit(db)
    db.execute(
        "UPDATE sites SET change = $2, pages = pages + $3 WHERE site = $1", lease.site, change, receipt.pages
    )
    if news:
        offered += _to_unreceived(db, lease, list(feed_leads(news, intake.plan)))
    added = links.add(db, source, offered, intake.plan, now)
    db.many(
        """UPDATE urls SET state = 'skipped', cause = 'limit', reason = $3
        WHERE site = $1 AND id = $2 AND start IS NULL AND state IN ('pending', 'skipped')""",
        [(*keys(url), logins.SIGN_OUT) for url in {url for each in arrivals for url in each.sign_outs}],
    )
    twins.pair(db, writes.titles)  # Last, since other robots may have to wait for it.
    receipt.other_sites = added.woke_others
    return receipt


def _known(db: Connection, lease: Lease, ids: list[int]) -> dict[int, _Known]:
    rows = db.all(
        """SELECT urls.id, role, depth, referrer, score, hops, start, first_at, visits, changes, twin, record
        FROM urls LEFT JOIN records ON records.site = urls.site AND records.id = urls.id
        WHERE urls.site = $1 AND urls.id = ANY($2) FOR UPDATE OF urls""",
        lease.site,
        ids,
    )
    return {
        id: _Known(
            Place(Role(role), depth, referrer, score, hops, start),
            first_at,
            visits,
            changes,
            twin,
            data and read_record(data),
        )
        for id, role, depth, referrer, score, hops, start, first_at, visits, changes, twin, data in rows
    }


def _to_unreceived(db: Connection, lease: Lease, offered: list[Lead]) -> list[Lead]:
    """Most of a feed's links are to pages that it has brought. Having no depth, they add nothing to those."""
    ids = [url_key(lead.url) for lead in offered]
    rows = db.all(
        "SELECT id FROM urls WHERE site = $1 AND id = ANY($2) AND state = 'received' AND role = 'page'",
        lease.site,
        ids,
    )
    received = {id for (id,) in rows}
    return [
        lead
        for id, lead in zip(ids, offered, strict=True)
        if id not in received or lead.place.role is not Role.PAGE
    ]


def _essence(record: Record) -> Record:
    """A record is not written again for another door, date or size."""
    return replace(record, url="", via=None, fetched_at=None, size=None, modified=None, headers=None)


def _content(record: Record | None) -> str | None:
    """A change is a change of content: not of the links or the bytes around it."""
    return record.hash if record and record.has_content else None


def _outcome(record: Record, before: _Known, differs: bool) -> Iterator[str]:
    if record.has_content:
        yield "new" if before.twin is None else "changed" if differs else "unchanged"
    elif before.twin is not None:
        yield "gone"
    elif (record.status or 0) >= 400 and (differs or record.status not in GONE):
        yield "failed"


def _open_scope(db: Connection, source: links.Source, start: str, record: Record, now: float) -> None:
    if not record.location:
        scopes.open_scope(db, scope.prefix(start, record.url), now)
    elif source.reach and scope.same_domain(record.location, record.url):
        moved_to = urls.origin(record.location)
        sites.wake(db, moved_to, source.trust, now)
        sites.extend(db, moved_to, source.reach)


def _leads(
    db: Connection, lease: Lease, plan: Plan, record: Record, arrival: Arrival, place: Place
) -> Iterator[Lead]:
    repeats = None
    if arrival.gist is not None:
        repeats = db.value(
            """SELECT count(*) FROM
                (SELECT 1 FROM records WHERE site = $1 AND gist = $2 AND id <> $3 LIMIT $4) AS repeats""",
            lease.site,
            arrival.gist,
            url_key(record.url),
            traps.MOST_REPEATS,
        )
    yield from leads(record, place, plan, repeats=repeats, cookies=arrival.cookies)
    yield from unscored(arrival.sitemaps, record.url, Role.SITEMAP)


class _Writes:
    """The rows of one batch, gathered so that each statement runs once."""

    def __init__(self, site: int, intake: Intake, now: float, fed: bool) -> None:
        self._site, self._intake, self._now, self._fed = site, intake, now, fed
        self._urls: list[tuple[object, ...]] = []
        self._records: list[tuple[object, ...]] = []
        self._conditions: list[tuple[object, ...]] = []
        self._history: list[tuple[object, ...]] = []
        self._replaced: list[int] = []
        self._partings: list[tuple[object, ...]] = []
        self.titles: set[int] = set()

    def url(self, id: int, record: Record, before: _Known) -> None:
        first_at = self._now if before.first_at is None else before.first_at
        visits = before.visits + (before.record is not None)
        changes = before.changes + (before.record is not None and _content(record) != _content(before.record))
        interval = self._intake.plan.revisits.interval(visits, changes, self._now - first_at)
        revisit_at = None if self._fed else self._now + interval
        by_eros = int(record.via == "eros")
        row = record.url, self._now, first_at, visits, changes, revisit_at, int(self._fed), by_eros
        self._urls.append((self._site, id, *row))

    def record(self, id: int, change: int, record: Record, arrival: Arrival, before: _Known) -> None:
        twin = number(record.hash) if record.hash and record.has_content else None
        titled = number(record.title or "") if twin and record.text and self._intake.whole_text else None
        canonical = keys(record.canonical)[1] if record.canonical else None
        found_by = twin, canonical, arrival.gist, titled
        data = _conditions(arrival.conditions), json.encode(record)
        self._records.append((self._site, id, record.url, change, record.status, *found_by, *data))
        if titled:
            self.titles.add(titled)
        if before.twin is not None:
            self._replaced.append(id)
            self._partings.append((self._site, id, before.twin, change))
        if _content(record) != _content(before.record):
            self._history.append((self._site, id, change, self._now, _content(record)))

    def conditions(self, id: int, conditions: Headers) -> None:
        self._conditions.append((self._site, id, _conditions(conditions)))

    def commit(self, db: Connection) -> None:
        db.many(
            f"""INSERT INTO urls (site, id, url, state, role, score, hops, checked_at, first_at, visits,
                changes, revisit_at, fed)
            VALUES ($1, $2, $3, 'received', 'page', {UNSCORED}, 0, $4, $5, $6, $7, $8, $9)
            ON CONFLICT (site, id) DO UPDATE SET state = 'received', cause = NULL, reason = NULL,
                failed_status = NULL, hops = 0, urgent = 0, request = NULL, attempts = 0, retry_at = NULL,
                url = $3, checked_at = $4, first_at = $5, visits = $6, changes = $7, revisit_at = $8,
                fed = $9, by_http = CASE WHEN $10 = 1 THEN 0 ELSE urls.by_http END""",
            self._urls,
        )
        db.many(
            """INSERT INTO records (site, id, url, change, status, twin, canonical, gist, titled, conditions,
                record)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
            ON CONFLICT (site, id) DO UPDATE SET url = $3, change = $4, status = $5, twin = $6,
                canonical = $7, gist = $8, titled = $9, conditions = $10, record = $11,
                sketched = 0, sketch = NULL""",
            self._records,
        )
        db.many(
            """INSERT INTO partings (site, twin, change) SELECT $1, $3, $4
            WHERE EXISTS (SELECT 1 FROM records WHERE twin = $3 AND id <> $2)
            ON CONFLICT (site, twin) DO UPDATE SET change = $4""",
            self._partings,
        )
        db.many("UPDATE records SET conditions = $3 WHERE site = $1 AND id = $2", self._conditions)
        db.many("INSERT INTO history (site, id, change, at, hash) VALUES ($1, $2, $3, $4, $5)", self._history)
        if self._replaced:
            db.execute("DELETE FROM bands WHERE site = $1 AND id = ANY($2)", self._site, self._replaced)


def _conditions(conditions: Headers) -> str | None:
    return json.encode(conditions).decode() if conditions else None
