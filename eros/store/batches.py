"""Writing what visits have done, for many sites in one transaction.

A record, the links that it adds and the cursor that it advances go in together, or not at all.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from eros.core.addresses import Trust
from eros.core.limits import DOCUMENT_BYTES
from eros.core.urls import origin
from eros.policy import outcomes
from eros.policy.admission import Referral
from eros.policy.links import Discovery, FoundLink, Plan, links_of_feed
from eros.policy.outcomes import Arrival, Outcome, Relink, Totals
from eros.policy.states import Event
from eros.policy.strategies import Site
from eros.protocol.orders import Order
from eros.protocol.parcel import ParcelHead
from eros.protocol.requests import Request
from eros.runtime.connection import Connection
from eros.store import (
    duplicates,
    feed_files,
    frontier,
    leases,
    links,
    mazes,
    records,
    requests,
    runs,
    scopes,
    sites,
    urls,
    visits,
)
from eros.store.feed_files import FileChanges
from eros.store.frontier import Demand, Selection
from eros.store.keys import url_key
from eros.store.leases import Lease
from eros.store.sites import SiteNotes, SiteRow
from eros.store.urls import UrlRows
from eros.store.visits import Ending


class Delivery(NamedTuple):
    """What a parcel has beside its records. `moved` is what it cost on the wire.

    One from a server has the `order` that asked for it. One of a published feed has the `files` it came from.
    """

    request: Request
    head: ParcelHead
    use_http: Sequence[str] = ()
    left_out: Sequence[str] = ()  # of a feed, by this run's rules
    moved: int = 0
    order: Order | None = None
    files: FileChanges | None = None
    avoided: Sequence[str] = ()  # of those in `use_http`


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
    has_new_terms: bool = False
    address: str | None = None
    passed_over: Sequence[tuple[scopes.Feed, float]] = ()
    opened: Order | None = None
    abandoned: Order | None = None
    delivery: Delivery | None = None
    demand: Demand | None = None
    ending: Ending | None = None
    reopens_mazes: bool = False

    @property
    def site(self) -> int:
        return self.lease.site

    @property
    def arrivals(self) -> list[Arrival]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Arrival)]

    @property
    def is_feed(self) -> bool:
        return bool(self.delivery and self.delivery.request.prefix)


class Context(NamedTuple):
    """What it takes to score the links of a batch. `found` has the pages that EROS was asked for by name."""

    repeats: Mapping[tuple[int, int], int] = {}
    found: Mapping[str, Discovery] = {}


class Written(NamedTuple):
    """`lost` are the leases that have run out, whose updates were not written. The mappings are by site."""

    totals: Totals
    lost: set[Lease]
    selections: Mapping[int, Selection]
    sizes: Mapping[int, Site]


def context(db: Connection, updates: Collection[Update]) -> Context:
    arrivals = [arrival for update in updates if not update.is_feed for arrival in update.arrivals]
    named = UrlRows(db, [arrival.url for arrival in arrivals if not arrival.found]).by_url
    return Context(records.repeats(db, arrivals), {url: row.found for url, row in named.items()})


def scored(updates: Collection[Update], known: Context, plan: Plan) -> list[Update]:
    """With the links of each page. A user's strategy may be slow, so this comes before the transaction."""
    seen = Counter(known.repeats)

    def with_links(site: int, outcome: Outcome) -> Outcome:
        repeats = None
        if isinstance(outcome, Arrival) and not outcome.found:
            outcome = structs.replace(outcome, found=known.found[outcome.url])
        elif isinstance(outcome, Arrival) and outcome.gist is not None:
            repeats = seen[site, outcome.gist]
            seen[site, outcome.gist] += 1
        return outcomes.with_links(outcome, repeats, plan)

    def score(update: Update) -> Update:
        if update.is_feed:
            found = links_of_feed([each.record for each in update.arrivals], plan)
            return replace(update, links=[*found, *update.links])
        return replace(update, outcomes=[with_links(update.site, each) for each in update.outcomes])

    return list(map(score, updates))


def write(db: Connection, batch: Sequence[Update], plan: Plan, now: float) -> Written:
    """Takes updates that are `scored`."""
    lost = leases.lost(db, [(update.lease, update.next_request) for update in batch])
    updates, totals = [update for update in batch if update.lease not in lost], Totals()
    locked = sites.lock(db, {site for update in updates for site in _sites_named(update)})
    updates = [update for update in updates if _write_request(db, update)]
    referrals, titles = _write_outcomes(db, updates, locked, plan, totals, now)
    totals.woke_sites = links.add(db, referrals, locked, plan, now).woke_sites
    for update in updates:
        _finish_parcel(db, update, plan, now)

    mazes.reopen(db, [each.site for each in updates if each.reopens_mazes])
    sites.keep_notes(db, {each.site: each.notes for each in updates if each.notes})
    sites.keep_robots(db, {each.site: each.robots for each in updates if each.robots is not None})
    runs.read_again(db, [each.site for each in updates if each.has_new_terms], now)
    sites.keep_addresses(db, {each.lease.host: each.address for each in updates if each.address}, now)
    scopes.pass_over(db, [feed for each in updates for feed in each.passed_over], now + plan.revisits.every)
    selections = frontier.select(db, {each.site: each.demand for each in updates if each.demand}, now)
    sizes = frontier.sizes(db, {each.site for each in updates if plan.strategy.ranks_sites})
    endings = {each.site: each.ending for each in updates if each.ending}
    totals.tally += Counter(failed=visits.end(db, endings, now, now + plan.revisits.shortest))
    duplicates.pair(db, titles)  # Last, since other robots may have to wait for it.
    return Written(totals, lost, selections, sizes)


def _sites_named(update: Update) -> set[str]:
    own = update.lease.origin
    lists = [update.links, *(each.links for each in update.outcomes if isinstance(each, Arrival | Relink))]
    within = own + "/"
    return {
        own,
        *map(origin, {link.url for each in lists for link in each if not link.url.startswith(within)}),
    }


def _write_request(db: Connection, update: Update) -> bool:
    """False for a parcel whose request is closed, as it has been stored already."""
    if update.opened:
        requests.open_request(db, update.site, update.opened)
    if update.abandoned:
        requests.close_request(db, update.site, update.abandoned)
    if delivery := update.delivery:
        if delivery.order and not requests.close_request(db, update.site, delivery.order):
            return False
        if delivery.head.reset and (prefix := delivery.request.prefix):
            scopes.reset(db, prefix)
    return True


def _write_outcomes(
    db: Connection, updates: list[Update], locked: dict[str, SiteRow], plan: Plan, totals: Totals, now: float
) -> tuple[list[Referral], set[int]]:
    """Returns the links that are to be added, and the titles of the new records."""
    rows = UrlRows(db, [outcome.url for update in updates for outcome in update.outcomes])
    arrived = [arrival.url for update in updates for arrival in update.arrivals]
    known = {rows.keys[url] for url in arrived if rows.by_url[url].checked_at is not None}
    stored = records.RecordRows(db, known, whole_text=plan.records.summary.words is None)
    offered, opened = [(update, list[FoundLink](), list[FoundLink]()) for update in updates], set[str]()
    counted = list[str]()
    for update, found, found_again in offered:
        site = locked[update.lease.origin]
        for outcome in update.outcomes:
            key = rows.keys[url := outcome.url]
            change = outcomes.apply(outcome, rows.by_url[url], stored.held(key), plan, now)
            if isinstance(outcome, Arrival):
                totals.pages += stored.keep(key, site, outcome, change, now)
            counted += change.counts_as
            opened.update(change.scopes)
            found += change.links
            found_again += change.links_again
    totals.tally.update(counted)
    rows.save()
    stored.save()
    scopes.open_scopes(db, opened, now)
    referrals = list[Referral]()
    for update, found, found_again in offered:
        found += links.unmet(db, update.links, rows.by_url) if update.is_feed else update.links
        source = update.lease.origin, update.trust, locked[update.lease.origin].reach
        referrals += Referral(*source, found), Referral(*source, found_again, again=True)
    return referrals, stored.titles


def _finish_parcel(db: Connection, update: Update, plan: Plan, now: float) -> None:
    if not update.delivery:
        return
    (request, head, use_http, left_out, moved, _, files, avoided), site = update.delivery, update.site
    named, by_http = "site = $1 AND id = ANY($2)", list(map(url_key, use_http))
    # The feed has news of these pages that was not kept, and it will not tell that again.
    urls.move(db, Event.FEED_LOST, f"{named} AND fed = 1", site, [*by_http, *map(url_key, left_out)])
    db.execute(f"UPDATE urls SET by_http = 1 WHERE {named}", site, by_http)
    mazes.heed(db, site, use_http, avoided)
    sizes = (min(each.record.size or 0, DOCUMENT_BYTES) for each in update.arrivals if each.record.hash)
    db.execute(
        """UPDATE sites SET eros_bytes = eros_bytes + $2, eros_stands_for = eros_stands_for + $3
        WHERE site = $1""",
        *(site, moved, sum(sizes)),
    )
    if prefix := request.prefix:
        if files:
            scopes.begin(db, prefix)
            feed_files.keep(db, prefix, files, now)
        scopes.advance(db, prefix, head, now, now + plan.revisits.shortest)
