"""Open EROS requests. A parcel is stored only while its request's row is here, and so only once."""

from msgspec import json

from eros.policy.states import Event
from eros.protocol.orders import Order
from eros.runtime.connection import Connection
from eros.store import scopes, urls
from eros.store.keys import url_key


def open_request(db: Connection, site: int, order: Order) -> None:
    text = json.encode(order).decode()
    db.execute('INSERT INTO requests (site, request, "order") VALUES ($1, $2, $3)', site, order.id, text)
    if prefix := order.request.prefix:
        scopes.begin(db, prefix)
    else:
        ids = list(map(url_key, order.request.urls))
        urls.move(db, Event.REQUESTED, "site = $1 AND id = ANY($2)", site, ids, order.id, sets="request = $3")


def close_request(db: Connection, site: int, order: Order) -> bool:
    """Its URLs return to pending. False if it was closed already."""
    urls.move(db, Event.RETURNED, "site = $1 AND request = $2", site, order.id)
    return bool(db.execute("DELETE FROM requests WHERE site = $1 AND request = $2", site, order.id))


def close_named(db: Connection) -> None:
    """For a refresh, to which a parcel made for an earlier run is too old. No robot may be at work."""
    in_hand = urls.sources(Event.RETURNED)
    db.execute(f"DELETE FROM requests WHERE request IN (SELECT request FROM urls WHERE {in_hand})")
    urls.move(db, Event.RETURNED, "TRUE")
