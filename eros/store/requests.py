"""Open EROS requests. A parcel is stored only while its request's row is here, and so only once."""

from collections.abc import Collection

from msgspec import json

from eros.protocol.orders import Order
from eros.runtime.connection import Connection
from eros.store import frontier, scopes
from eros.store.leases import Lease, hold


def open_request(db: Connection, lease: Lease, order: Order, ids: Collection[int] = ()) -> None:
    hold(db, lease)
    db.execute(
        'INSERT INTO requests (site, request, "order") VALUES ($1, $2, $3)',
        lease.site,
        order.id,
        json.encode(order).decode(),
    )
    frontier.mark(db, lease, ids, "requested", order.id)
    if order.request.prefix:
        scopes.begin(db, lease, order.request.prefix)


def open_orders(db: Connection, lease: Lease) -> list[Order]:
    """For a new visit, which has no use for reports on the requests of earlier ones."""
    db.execute("DELETE FROM reports WHERE site = $1", lease.site)
    rows = db.all('SELECT "order" FROM requests WHERE site = $1', lease.site)
    return [json.decode(order, type=Order) for (order,) in rows]


def close_request(db: Connection, lease: Lease, order: Order) -> bool:
    """Its URLs return to pending. False if it was closed already."""
    hold(db, lease)
    db.execute(
        """UPDATE urls SET state = 'pending', request = NULL
        WHERE site = $1 AND state IN ('selected', 'requested') AND request = $2""",
        lease.site,
        order.id,
    )
    return bool(db.execute("DELETE FROM requests WHERE site = $1 AND request = $2", lease.site, order.id))


def close_named(db: Connection) -> None:
    """For a refresh, to which a parcel made for an earlier run is too old. No robot may be at work."""
    in_hand = "state IN ('selected', 'requested')"
    db.execute(f"DELETE FROM requests WHERE request IN (SELECT request FROM urls WHERE {in_hand})")
    db.execute(f"UPDATE urls SET state = 'pending', request = NULL WHERE {in_hand}")
