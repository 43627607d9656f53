"""How URLs enter the frontier, and what one more link does to a URL that is known."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.limits import URL_LENGTH
from eros.core.records import read_record
from eros.policy.leads import OFF_TOPIC, UNSCORED, Lead, Place, Plan, Role
from eros.policy.rules import REDIRECTS, SKIPPED_EXTENSIONS
from eros.policy.scope import OUT_OF_SCOPE, Reach, Start
from eros.policy.strategies import START_SCORE
from eros.runtime.connection import Connection, Contended, Row
from eros.store import schemes, scopes, sites
from eros.store.keys import site_key, url_key

_LONGEST_HOST = 253
_STARTS_AT_ONCE = 5000


class Source(NamedTuple):
    """The site whose pages give the links. `trust` is what it passes on to the sites that they name."""

    origin: str
    trust: Trust
    reach: Reach


class Added(NamedTuple):
    """How many URLs became pending, and whether that gave work to another site that had none."""

    pending: int
    woke_others: bool


class _Row(Struct, gc=False):
    state: str
    cause: str | None
    reason: str | None
    role: str
    depth: int | None
    referrer: str | None
    score: float
    hops: int
    start: str | None
    urgent: int
    relink: int

    def pend(self) -> None:
        self.state, self.cause, self.reason = "pending", None, None


_COLUMNS = ", ".join(_Row.__struct_fields__)
_INSERT = f"""INSERT INTO urls (site, id, url, {_COLUMNS})
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING"""
# What was read is compared, since another robot may have moved the URL on in the meantime.
_UPDATE = f"""UPDATE urls SET ({_COLUMNS}) = ($4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
    WHERE site = $1 AND id = $2 AND state = $3 AND coalesce(cause, '') = $15 AND coalesce(depth, -1) = $16"""


def now_of(db: Connection, source: Source) -> Source:
    """`eros add` may have widened a site's reach since its visit began."""
    reach = db.value("SELECT reach FROM sites WHERE site = $1 FOR UPDATE", site_key(source.origin))
    return source._replace(reach=Reach(reach))


def add_starts(db: Connection, starts: Iterable[Start], now: float) -> int:
    """Commits as it goes, so that a running robot is not kept waiting. Returns how many of them were news."""
    added, rest = 0, iter(starts)
    while batch := list(islice(rest, _STARTS_AT_ONCE)):
        added += db.transact(_add_starts, batch, now)
    return added


def _add_starts(db: Connection, starts: list[Start], now: float) -> int:
    leads, reaches = [], defaultdict[str, Reach](lambda: Reach.NONE)
    for start in starts:
        leads.append(Lead(urls.tidy(start.url), Place(depth=0, score=START_SCORE, start=start.path)))
        origin = urls.origin(start.url)
        reaches[origin] = max(reaches[origin], start.reach)
    added = add(db, Source("", Trust.TYPED, Reach.NONE), leads, Plan(), now).pending
    for origin, reach in reaches.items():
        sites.wake(db, origin, Trust.TYPED, now)
        sites.extend(db, origin, reach)
    schemes.note(db, starts)
    return added


def add(
    db: Connection, source: Source, leads: Iterable[Lead], plan: Plan, now: float, *, again: bool = False
) -> Added:
    """Links that are offered `again` pass on a smaller depth or a wider reach, and nothing else."""
    by_origin: defaultdict[str, list[Lead]] = defaultdict(list)
    for lead in leads:
        by_origin[urls.origin(lead.url)].append(lead)
    pending, woke_others = 0, False
    for origin in sorted(by_origin):  # One order for all robots, so that their locks do not cross.
        whole = origin != source.origin and source.reach.extends(source.origin, origin)
        count = _add_to_site(db, origin, by_origin[origin], plan, whole, again)
        if count and origin != source.origin:
            woke_others |= sites.wake(db, origin, source.trust, now)
            if whole:
                scopes.open_scope(db, origin + "/", now)
                sites.extend(db, origin, source.reach)
        pending += count
    return Added(pending, woke_others)


def _add_to_site(db: Connection, origin: str, leads: list[Lead], plan: Plan, whole: bool, again: bool) -> int:
    keys = {url: url_key(url) for url in {lead.url for lead in leads}}
    site = site_key(origin)
    found = db.all(
        f"SELECT id, {_COLUMNS} FROM urls WHERE site = $1 AND id = ANY($2)", site, [*keys.values()]
    )
    before = {values[0]: values[1:] for values in found}
    rows = {id: _Row(*values) for id, values in before.items()}
    # Only a URL that has yet to get in is held against the scopes.
    outside = [url for url, id in keys.items() if _is_outside(rows.get(id))]
    in_scope = set(outside) if whole else scopes.admitted(db, origin, outside)
    new: dict[int, str] = {}
    for lead in leads:
        if (row := rows.get(id := keys[lead.url])) is None:
            new[id] = lead.url
            rows[id] = row = _Row("skipped", "link", lead.bar, Role.PAGE, None, None, UNSCORED, 0, None, 0, 0)
        elif again and row.cause in ("link", "strategy"):
            continue
        if _is_outside(row):
            _admit(row, lead, lead.url in in_scope, plan)
        if lead.detour and row.state == "received" and _redirected(db, site, id):
            row.pend()
        if not lead.bar or id in new:
            _merge(row, lead, plan, again)
    written = db.many(_INSERT, [(site, id, url, *astuple(rows[id])) for id, url in new.items()])
    changed = {id: values for id, values in before.items() if astuple(rows[id]) != values}
    written += db.many(_UPDATE, [(site, id, *_compared(changed[id], rows[id])) for id in sorted(changed)])
    if written < len(new) + len(changed):
        raise Contended(origin)
    woken = [id for id, values in changed.items() if values[0] != "pending"]
    return sum(rows[id].state == "pending" or rows[id].relink for id in [*new, *woken])


def _compared(before: Row, row: _Row) -> Row:
    state, cause, _, _, depth, *_ = before
    return state, *astuple(row), cause or "", -1 if depth is None else depth


def _is_outside(row: _Row | None) -> bool:
    return row is None or row.cause in ("scope", "link", "strategy") or row.role == Role.PROBE


def _admit(row: _Row, lead: Lead, in_scope: bool, plan: Plan) -> None:
    role = lead.place.role
    welcome = in_scope or lead.place.start is not None or role is not Role.PAGE
    if len(lead.url) > URL_LENGTH or len(urls.host(lead.url)) > _LONGEST_HOST:
        row.cause, row.reason = "limit", f"longer than the {URL_LENGTH} characters allowed in a URL"
    elif welcome and not lead.bar and role is not Role.PROBE:
        row.role = role
        row.pend()
    elif row.role == Role.PROBE:
        return
    elif plan.probe and plan.probe(lead.url):
        row.role = Role.PROBE
        row.pend()
    elif lead.bar in (None, OFF_TOPIC):
        row.cause, row.reason = ("strategy", OFF_TOPIC) if welcome and lead.bar else ("scope", OUT_OF_SCOPE)


def _merge(row: _Row, lead: Lead, plan: Plan, again: bool) -> None:
    place = lead.place
    settled = row.state in ("received", "failed") or row.cause == "rule"
    if place.depth is not None and (row.depth is None or place.depth < row.depth):
        row.depth, row.referrer = place.depth, place.referrer
        row.relink |= row.state == "received"
        if row.cause == "rule":
            row.pend()
    elif row.depth != 0:
        row.referrer = row.referrer or place.referrer
    if place.role is Role.ASSET and row.role == Role.PAGE and urls.extension(lead.url) in SKIPPED_EXTENSIONS:
        row.role = Role.ASSET
        if settled:
            row.pend()
    if again:
        return
    if place.start not in (None, row.start):
        row.start = place.start
        if settled:  # Its scope opens when it is read.
            row.pend()
    if row.state in ("pending", "skipped"):
        if place.score != UNSCORED:
            row.score = place.score if row.score == UNSCORED else plan.strategy.merge(row.score, place.score)
        row.hops = max(row.hops, place.hops)
        row.urgent |= bool(place.hops or place.start)
        if row.hops > REDIRECTS and row.state == "pending":
            row.state, row.cause, row.reason = "skipped", "limit", f"more than {REDIRECTS} redirects in a row"


def _redirected(db: Connection, site: int, id: int) -> bool:
    data = db.value("SELECT record FROM records WHERE site = $1 AND id = $2 AND twin IS NULL", site, id)
    return bool(data and read_record(data).location)
