"""Writing what visits have done, for many sites in one transaction.

A record, the links that it adds and the cursor that it advances go in together, or not at all.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from msgspec import structs

from eros.core.addresses import Trust
from eros.core.limits import DOCUMENT_BYTES
from eros.core.urls import origin
from eros.policy import outcomes
from eros.policy.admission import Referral
from eros.policy.links import Discovery, FoundLink, Plan, Role, links_of_feed
from eros.policy.outcomes import Arrival, Failure, Move, Outcome, Relink, Totals
from eros.policy.states import Event
from eros.policy.strategies import Site
from eros.protocol.orders import Order
from eros.protocol.parcel import ParcelHead
from eros.runtime.connection import Connection
from eros.store import duplicates, frontier, leases, links, records, requests, scopes, sites, urls, visits
from eros.store.frontier import Demand, Selection
from eros.store.keys import url_key
from eros.store.leases import Lease
from eros.store.sites import SiteNotes, SiteRow
from eros.store.urls import UrlRows


class Delivery(NamedTuple):
    """What a parcel has beside its records. `moved` is what it cost on the wire."""

    order: Order
    head: ParcelHead
    use_http: Sequence[str] = ()
    left_out: Sequence[str] = ()  # of a feed, by this run's rules
    moved: int = 0


class Ending(NamedTuple):
    """A visit is over. It may have given its site up for a `failure`, or have left it `unread`."""

    new_pages: bool = True
    failure: str | None = None
    unread: bool = False


@dataclass(eq=False)
class Update:
    """What a visit has for the store, and wants of it. `trust` is what its site passes on to others.

    `passed_over` are feeds to do without, each until a time. `opened` and `abandoned` are EROS requests.
    """

    lease: Lease
    trust: Trust
    next_request: float = 0.0
    outcomes: Sequence[Outcome] = ()
    links: Sequence[FoundLink] = ()
    notes: SiteNotes | None = None
    robots: bytes | None = None
    address: str | None = None
    passed_over: Sequence[tuple[scopes.Feed, float]] = ()
    opened: Order | None = None
    abandoned: Order | None = None
    delivery: Delivery | None = None
    demand: Demand | None = None
    ending: Ending | None = None

    @property
    def arrivals(self) -> list[Arrival]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Arrival)]

    @property
    def is_feed(self) -> bool:
        return bool(self.delivery and self.delivery.order.request.prefix)


class Context(NamedTuple):
    """What it takes to score the links of a batch. `found` has the pages that EROS was asked for by name."""

    repeats: Mapping[tuple[int, int], int] = {}
    found: Mapping[str, Discovery] = {}


@dataclass
class Written:
    """`lost` are the leases that have run out, whose updates were not written. The mappings are by site."""

    totals: Totals = field(default_factory=Totals)
    lost: set[Lease] = field(default_factory=set)
    selections: Mapping[int, Selection] = field(default_factory=dict)
    sizes: Mapping[int, Site] = field(default_factory=dict)


def context(db: Connection, updates: Collection[Update]) -> Context:
    arrivals = [arrival for update in updates if not update.is_feed for arrival in update.arrivals]
    named = UrlRows(db, [arrival.url for arrival in arrivals if not arrival.found]).by_url
    return Context(records.repeats(db, arrivals), {url: row.found for url, row in named.items()})


def scored(updates: Collection[Update], known: Context, plan: Plan) -> list[Update]:
    """With the links of each page. A user's strategy may be slow, so this comes before the transaction."""
    repeats = Counter(known.repeats)

    def with_links(site: int, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Arrival):
            return outcomes.with_links(outcome, None, plan)
        if outcome.gist is None:
            return outcomes.with_links(
                structs.replace(outcome, found=outcome.found or known.found[outcome.url]), None, plan
            )
        repeats[site, outcome.gist] += 1
        return outcomes.with_links(outcome, repeats[site, outcome.gist] - 1, plan)

    return [
        replace(
            update, links=[*links_of_feed([each.record for each in update.arrivals], plan), *update.links]
        )
        if update.is_feed
        else replace(update, outcomes=[with_links(update.lease.site, each) for each in update.outcomes])
        for update in updates
    ]


def write(db: Connection, batch: Sequence[Update], plan: Plan, now: float) -> Written:
    """Takes updates that are `scored`."""
    held = leases.held(db, [(update.lease, update.next_request) for update in batch])
    written = Written(lost={update.lease for update, is_held in zip(batch, held, strict=True) if not is_held})
    updates = [update for update in batch if update.lease not in written.lost]
    locked = sites.lock(db, {site for update in updates for site in _sites_named(update)})
    for update in updates:
        if update.opened:
            requests.open_request(db, update.lease.site, update.opened)
        if update.abandoned:
            requests.close_request(db, update.lease.site, update.abandoned)
    updates = [update for update in updates if _is_awaited(db, update)]

    referrals, titles = _write_outcomes(db, updates, locked, plan, written.totals, now)
    for update in updates:
        found = links.unreceived(db, update.links) if update.is_feed else update.links
        referrals.append(
            Referral(update.lease.origin, update.trust, locked[update.lease.origin].reach, found)
        )
    written.totals.woke_sites = links.add(db, referrals, locked, plan, now).woke_sites
    for update in updates:
        _finish_parcel(db, update, plan, now)

    sites.keep_notes(db, {update.lease.site: update.notes for update in updates if update.notes})
    sites.keep_robots(
        db, {update.lease.site: update.robots for update in updates if update.robots is not None}
    )
    sites.keep_addresses(db, {update.lease.host: update.address for update in updates if update.address}, now)
    scopes.pass_over(
        db, [each for update in updates for each in update.passed_over], now + plan.revisits.every
    )
    written.selections = frontier.select(
        db, {each.lease.site: each.demand for each in updates if each.demand}, now
    )
    if plan.strategy.ranks_sites:
        written.sizes = frontier.sizes(db, {update.lease.site for update in updates})

    endings = {update.lease.site: update.ending for update in updates if update.ending}
    for site, ending in endings.items():
        if ending.failure:
            written.totals.tally["failed"] += visits.give_up(
                db, site, ending.failure, now, now + plan.revisits.shortest
            )
    visits.leave_unread(db, [site for site, ending in endings.items() if ending.unread])
    visits.end(db, {site: ending.new_pages for site, ending in endings.items()}, now)
    duplicates.pair(db, titles)  # Last, since other robots may have to wait for it.
    return written


def _sites_named(update: Update) -> set[str]:
    own = update.lease.origin + "/"
    lists = [update.links, *(each.links for each in update.outcomes if isinstance(each, Arrival | Relink))]
    return {
        update.lease.origin,
        *(origin(link.url) for each in lists for link in each if not link.url.startswith(own)),
    }


def _is_awaited(db: Connection, update: Update) -> bool:
    """False for a parcel that has been stored already."""
    if not (delivery := update.delivery):
        return True
    if not requests.close_request(db, update.lease.site, delivery.order):
        return False
    if delivery.head.reset and (prefix := delivery.order.request.prefix):
        scopes.reset(db, prefix)
    return True


def _write_outcomes(
    db: Connection,
    updates: list[Update],
    locked: Mapping[str, SiteRow],
    plan: Plan,
    totals: Totals,
    now: float,
) -> tuple[list[Referral], set[int]]:
    """Returns the links that are to be added, and the titles of the new records."""
    rows = UrlRows(db, (outcome.url for update in updates for outcome in update.outcomes))
    known = {
        rows.keys[each.url]
        for update in updates
        for each in update.arrivals
        if rows.by_url[each.url].checked_at
    }
    stored = records.RecordRows(db, known, whole_text=plan.records.summary.words is None)
    referrals, opened, counters = list[Referral](), set[str](), {}
    for update in updates:
        site, offered, again = locked[update.lease.origin], list[FoundLink](), list[FoundLink]()
        change_before, pages_before = site.change, site.pages
        for outcome in update.outcomes:
            row, key = rows.by_url[outcome.url], rows.keys[outcome.url]
            match outcome:
                # A feed has no body for an asset, and does not say what a sitemap lists.
                case Arrival() if outcome.found or row.role not in (Role.ASSET, Role.SITEMAP):
                    change = outcomes.receive(row, stored.held(key), outcome, plan, now)
                    stored.keep(key, site, outcome, change, now)
                    totals.tally.update(change.counts_as)
                    opened.update(change.scopes)
                    offered += outcome.links if change.offers_links else ()
                case Failure():
                    totals.tally.update(outcomes.fail(row, outcome, plan, now))
                case Move():
                    row.move(outcome.event, outcome.reason)
                    if outcome.event is Event.WAS_NO_SITEMAP:  # It is taken up as a link to it would be.
                        offered.append(FoundLink(outcome.url, Discovery()))
                case Relink():
                    row.relink = int(row.depth != outcome.found.depth)
                    again += outcome.links
        source = update.lease.origin, update.trust, site.reach
        referrals += Referral(*source, offered), Referral(*source, again, again=True)
        totals.pages += site.pages - pages_before
        if site.change != change_before:
            counters[update.lease.site] = update.lease.site, site.change, site.pages
    rows.save()
    stored.save()
    db.many("UPDATE sites SET change = $2, pages = $3 WHERE site = $1", counters.values())
    scopes.open_scopes(db, opened, now)
    return referrals, stored.titles


def _finish_parcel(db: Connection, update: Update, plan: Plan, now: float) -> None:
    if not update.delivery:
        return
    (order, head, use_http, left_out, moved), site = update.delivery, update.lease.site
    named, by_http = "site = $1 AND id = ANY($2)", list(map(url_key, use_http))
    # The feed has news of these pages that was not kept, and it will not tell that again.
    urls.move(db, Event.FEED_LOST, f"{named} AND fed = 1", site, [*by_http, *map(url_key, left_out)])
    db.execute(f"UPDATE urls SET by_http = 1 WHERE {named}", site, by_http)
    stands_for = sum(
        min(each.record.size or 0, DOCUMENT_BYTES) for each in update.arrivals if each.record.hash
    )
    db.execute(
        """UPDATE sites SET eros_bytes = eros_bytes + $2, eros_stands_for = eros_stands_for + $3
        WHERE site = $1""",
        *(site, moved, stands_for),
    )
    if prefix := order.request.prefix:
        scopes.advance(db, prefix, head, now, now + plan.revisits.shortest)
