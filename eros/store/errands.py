"""Open requests that a crawler has handed to a destination, and what the destination reports back."""

from typing import NamedTuple

from msgspec import Struct, json

from eros.core.limits import DOCUMENT_BYTES
from eros.policy.revisit import Revisits
from eros.policy.rules import Rules
from eros.protocol.orders import Order
from eros.runtime.connection import Connection, Row
from eros.store import links, pages, parcels, robots, runs
from eros.store.leases import Lease, hold

_OURS = "site = $1 AND request = $2 AND destination = $3"


class Brief(Struct, frozen=True):
    """The crawler's choices, so that a parcel is stored as the crawler itself would store it."""

    source: links.Source
    strategy: str
    rules: Rules
    revisits: Revisits
    max_size: int = DOCUMENT_BYTES


class Errand(NamedTuple):
    site: int
    order: Order
    brief: Brief
    recipe: runs.Recipe
    robots_txt: bytes


class Report(Struct, frozen=True):
    """What a stored parcel brought."""

    outline: parcels.Outline
    tally: dict[str, int]
    pages: int
    other_sites: bool


class Standing(NamedTuple):
    """`in_hand`: a live destination has the request. `returned`: one had it, and could get no parcel."""

    report: Report | None = None
    in_hand: bool = False
    queued: bool = False
    returned: bool = False


def assign(db: Connection, lease: Lease, order: Order, brief: Brief) -> bool:
    """To the live destination that has the fewest. False if there is none."""
    hold(db, lease)
    row = _row(db, lease, order)
    if not row or row[2]:  # It has been stored already, or an earlier visit has handed it on.
        return True
    name = db.value(
        f"""SELECT name FROM robots WHERE role = 'destination' AND {robots.HEARD}
        ORDER BY (SELECT count(*) FROM requests WHERE destination = name), random() LIMIT 1"""
    )
    db.execute(
        "UPDATE requests SET destination = $3, brief = $4, queued = 0 WHERE site = $1 AND request = $2",
        lease.site,
        order.id,
        name,
        json.encode(brief).decode() if name else None,
    )
    return name is not None


def _row(db: Connection, lease: Lease, order: Order) -> Row | None:
    return db.one(
        f"""SELECT destination, queued, (SELECT 1 FROM robots WHERE name = destination AND {robots.HEARD})
        FROM requests WHERE site = $1 AND request = $2""",
        lease.site,
        order.id,
    )


def standing(db: Connection, lease: Lease, order: Order) -> Standing:
    """A report is given once."""
    if row := _row(db, lease, order):
        return Standing(None, bool(row[2]), bool(row[1]), row[0] is None)
    report = db.value(
        "DELETE FROM reports WHERE site = $1 AND request = $2 RETURNING report", lease.site, order.id
    )
    return Standing(json.decode(report, type=Report) if report else Report(parcels.Outline(), {}, 0, False))


def poll(db: Connection, destination: str, known: list[str]) -> tuple[set[str], list[Errand]]:
    """The ids of all of a destination's requests, and those among them that it does not know yet."""
    robots.renew(db, destination, "destination")
    rows = db.all("SELECT site, request FROM requests WHERE destination = $1", destination)
    new = (_errand(db, site, id) for site, id in rows if id not in known)
    return {id for _, id in rows}, [errand for errand in new if errand]


def _errand(db: Connection, site: int, id: str) -> Errand | None:
    row = db.one(
        """SELECT "order", brief, robots FROM requests JOIN sites USING (site)
        WHERE site = $1 AND request = $2 AND brief IS NOT NULL""",
        site,
        id,
    )
    if not row:
        return None
    order, brief = json.decode(row[0], type=Order), json.decode(row[1], type=Brief)
    return Errand(site, order, brief, runs.recipe(db), row[2] or b"")


def note_queued(db: Connection, destination: str, errand: Errand, queued: bool) -> None:
    db.execute(f"UPDATE requests SET queued = $4 WHERE {_OURS}", *_ours(destination, errand), int(queued))


def give_back(db: Connection, destination: str, errand: Errand) -> None:
    db.execute(f"UPDATE requests SET destination = NULL WHERE {_OURS}", *_ours(destination, errand))


def complete(
    db: Connection,
    destination: str,
    errand: Errand,
    intake: pages.Intake,
    delivery: parcels.Delivery,
    now: float,
) -> bool:
    """False if the request has gone to another. Its row is the destination's fence, whoever has the host."""
    ((origin, host, fence),) = db.all(
        "SELECT origin, host, fence FROM sites JOIN hosts USING (host) WHERE site = $1 FOR UPDATE OF hosts",
        errand.site,
    )
    if not db.value(f"SELECT 1 FROM requests WHERE {_OURS}", *_ours(destination, errand)):
        return False
    lease = Lease(errand.site, origin, host, fence)
    receipt = parcels.store(db, lease, errand.brief.source, intake, delivery, now)
    report = Report(delivery.outline, dict(receipt.tally), receipt.pages, receipt.other_sites)
    db.execute(
        "INSERT INTO reports (site, request, report) VALUES ($1, $2, $3)",
        errand.site,
        errand.order.id,
        json.encode(report).decode(),
    )
    return True


def _ours(destination: str, errand: Errand) -> tuple[int, str, str]:
    return errand.site, errand.order.id, destination
