"""How visits begin and end, for many sites at a time."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec import json

from eros.core.addresses import Trust
from eros.policy.states import Event
from eros.policy.strategies import Site
from eros.protocol.orders import Order
from eros.runtime.connection import Connection
from eros.store import frontier, leases, sites, urls
from eros.store.leases import Lease

# Open EROS requests keep their URLs.
_BY_HTTP = "site = $1 AND request IS NULL"


class LeasedSite(NamedTuple):
    """With `cut_short`, its last visitor died with URLs in hand, and so perhaps just after a request.

    `orders` are the EROS requests that earlier visits left open.
    """

    lease: Lease
    trust: Trust
    notes: sites.SiteNotes
    robots: bytes | None
    next_request: float
    cut_short: bool
    orders: list[Order]
    size: Site


class Ending(NamedTuple):
    """A visit is over. It may have given its site up for a `failure`, or have left it `unread`."""

    new_pages: bool = True
    failure: str | None = None
    unread: bool = False


def begin(db: Connection, taken: list[Lease], now: float, *, stays: bool, ranks: bool) -> list[LeasedSite]:
    """Takes back what earlier visits had in hand. Sizes are counted only if the strategy `ranks` sites."""
    lost = leases.lost(db, [(lease, 0.0) for lease in taken])
    ours = [lease for lease in taken if lease not in lost]
    sites.lock(db, (lease.origin for lease in ours))
    keys = [(lease.site,) for lease in ours]
    stored = db.gather(
        f"""SELECT trust, robots, (SELECT not_before FROM hosts WHERE hosts.host = sites.host),
            (SELECT 1 FROM urls WHERE {_BY_HTTP} AND {urls.sources(Event.RETURNED)} LIMIT 1),
            (SELECT count(*) FROM requests WHERE site = $1), {sites.NOTES}
        FROM sites WHERE site = $1""",
        keys,
    )
    db.execute("DELETE FROM reports WHERE site = ANY($1)", [lease.site for lease in ours])
    if stays:
        db.many(
            """UPDATE scopes SET wanted_at = coalesce(wanted_at, $2), revisit_at = NULL
            WHERE site = $1 AND revisit_at <= $2""",
            [(lease.site, now) for lease in ours],
        )
    leased, sizes = [], frontier.sizes(db, [lease.site for lease in ours if ranks])
    for lease, (row,) in zip(ours, stored, strict=True):
        trust, robots, next_request, cut_short, requests, *notes = row
        rows = db.all('SELECT "order" FROM requests WHERE site = $1', lease.site) if requests else []
        orders = [json.decode(order, type=Order) for (order,) in rows]
        known = sites.SiteNotes(*notes), robots, next_request, bool(cut_short), orders
        leased.append(LeasedSite(lease, Trust(trust), *known, sizes.get(lease.site, Site(0, 0))))
    urls.move_each(db, Event.RETURNED, _BY_HTTP, [(each.lease.site,) for each in leased if each.cut_short])
    return leased


def end(db: Connection, endings: Mapping[int, Ending], now: float, again_at: float) -> int:
    """Works out when each site next needs a visit. Returns how many URLs have failed with their sites."""
    failed = sum(
        _give_up(db, site, each.failure, now, again_at) for site, each in endings.items() if each.failure
    )
    # The next run wants these feeds again, as their sites' robots.txt is unread too.
    unread = [(site,) for site, each in endings.items() if each.unread]
    db.many("UPDATE scopes SET wanted_at = NULL, revisit_at = NULL WHERE site = $1", unread)
    keys = [(site,) for site in endings]
    urls.move_each(db, Event.RETURNED, _BY_HTTP, keys)
    found = db.gather(
        """SELECT not_before,
            (SELECT 1 FROM urls WHERE site = $1 AND state = 'pending' LIMIT 1),
            coalesce(nullif(robots_failures, 0),
                (SELECT 1 FROM urls WHERE site = $1 AND state = 'pending' AND checked_at IS NOT NULL LIMIT 1),
                (SELECT 1 FROM urls WHERE site = $1 AND relink = 1 LIMIT 1),
                (SELECT 1 FROM scopes WHERE site = $1 AND wanted_at IS NOT NULL LIMIT 1),
                (SELECT 1 FROM requests WHERE site = $1 LIMIT 1)),
            (SELECT min(retry_at) FROM urls WHERE site = $1 AND cause = 'retry'),
            (SELECT min(revisit_at) FROM urls WHERE site = $1 AND revisit_at IS NOT NULL),
            (SELECT min(revisit_at) FROM scopes WHERE site = $1)
        FROM sites WHERE site = $1""",
        keys,
    )
    times = []
    for (site, ending), (row,) in zip(endings.items(), found, strict=True):
        not_before, is_pending, has_other_work, retry_at, *revisits = row
        has_work = has_other_work or (is_pending and ending.new_pages)
        due = now if has_work else retry_at or (is_pending and sites.NEXT_RUN)
        times.append((site, due and max(due, not_before), min(filter(None, revisits), default=None)))
    db.many("UPDATE sites SET due = $2, revisit_at = $3 WHERE site = $1", times)
    return failed


def _give_up(db: Connection, site: int, reason: str, now: float, revisit_at: float) -> int:
    """Fails, for this run, all that a site has waiting. Returns how many URLs that is.

    A feed's pages do not wait one by one, so the start URLs that it has yet to bring again stand for it.
    """
    db.execute("DELETE FROM requests WHERE site = $1", site)
    db.execute("UPDATE urls SET relink = 0 WHERE site = $1 AND relink = 1", site)
    failed = urls.move(
        db,
        Event.FAILED_THIS_RUN,
        """site = $1 AND (state IN ('pending', 'selected', 'requested') OR cause = 'retry' OR revisit_at <= $3
            OR (start IS NOT NULL AND checked_at < (SELECT max(wanted_at) FROM scopes WHERE site = $1)))""",
        *(site, reason, now, revisit_at),
        sets="reason = $2, failed_status = NULL, tried_at = $3, revisit_at = $4",
    )
    db.execute(
        """UPDATE scopes SET wanted_at = NULL, revisit_at = $3
        WHERE site = $1 AND (wanted_at IS NOT NULL OR revisit_at <= $2)""",
        *(site, now, revisit_at),
    )
    return failed
