"""Storing a parcel: its records, their links and its cursor go in together, or not at all."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from eros.core.limits import DOCUMENT_BYTES
from eros.policy.leads import Lead, Place
from eros.protocol.orders import Order
from eros.protocol.parcel import Parcel
from eros.protocol.parcel import ParcelHead as Head
from eros.runtime.connection import Connection
from eros.store import failures, frontier, links, pages, requests, scopes, sites
from eros.store.keys import number, url_key
from eros.store.leases import Lease


class Outline(NamedTuple):
    """Enough of a parcel to tell a feed that never ends. `sample` has hashes of its first and last URL."""

    records: int = 0
    sample: frozenset[int] = frozenset()
    more: bool = False

    @classmethod
    def of(cls, parcel: Parcel) -> "Outline":
        ends = parcel.records[:1] + parcel.records[-1:]
        return cls(
            len(parcel.records), frozenset(number(each.url) for each in ends), parcel.head.end == "more"
        )


class Delivery(NamedTuple):
    """A parcel, sorted out. `moved` is what it cost on the wire. `onward` asks for the feed's next one."""

    order: Order
    head: Head
    arrivals: list[pages.Arrival]
    use_http: list[str]
    left_out: Sequence[str] = ()  # of a feed, by this run's rules
    moved: int = 0
    outline: Outline = Outline()
    onward: Order | None = None
    failed: Mapping[str, str] = {}


def store(
    db: Connection, lease: Lease, source: links.Source, intake: pages.Intake, delivery: Delivery, now: float
) -> pages.Receipt:
    order, head, arrivals, use_http, left_out, moved, _, onward, failed = delivery
    if not requests.close_request(db, lease, order):
        return pages.Receipt()
    prefix = order.request.prefix
    if prefix and head.reset:
        scopes.reset(db, lease, prefix)
    receipt = pages.receive(db, lease, source, intake, arrivals, now, fed=bool(prefix))
    links.add(db, source, [Lead(url, Place()) for url in (*use_http, *left_out, *failed)], intake.plan, now)
    frontier.doubt(db, lease, [*map(url_key, left_out)])
    frontier.use_http(db, lease, [*map(url_key, use_http)])
    for url, reason in failed.items():
        failures.fail(
            db, lease, url_key(url), failures.Failure(reason), now, now + intake.plan.revisits.every
        )
        receipt.tally["failed"] += 1
    sizes = (min(each.record.size or 0, DOCUMENT_BYTES) for each in arrivals if each.record.hash)
    sites.count_parcel(db, lease, moved, sum(sizes))
    if prefix:
        scopes.advance(db, lease, scopes.Feed(prefix, head.cursor))
        if head.end != "more":
            scopes.finish(db, lease, prefix, now, now + intake.plan.revisits.shortest)
    if onward:
        requests.open_request(db, lease, onward)
    return receipt
