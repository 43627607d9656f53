"""Open requests that a crawler has assigned to a destination, and what the destination reports back."""

from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct, json

from eros.core.addresses import Trust
from eros.core.options import RecordOptions
from eros.policy.links import Plan
from eros.policy.revisit import Revisits
from eros.policy.rules import Rules
from eros.protocol.orders import Order
from eros.protocol.parcel import Outline
from eros.runtime.connection import Connection, Row
from eros.store import batches, robots, runs
from eros.store.leases import Lease, LeaseLost, lost

_OURS = "site = $1 AND request = $2 AND destination = $3"


class CrawlerChoices(Struct, frozen=True):
    """What it takes to store a parcel as the crawler itself would."""

    trust: Trust
    strategy: str
    rules: Rules
    revisits: Revisits
    max_size: int


class Assignment(NamedTuple):
    lease: Lease
    order: Order
    choices: CrawlerChoices
    records: RecordOptions
    robots_txt: bytes


class ParcelReport(Struct, frozen=True):
    """What a stored parcel brought."""

    outline: Outline = Outline()
    tally: dict[str, int] = {}
    pages: int = 0
    woke_sites: bool = False


class AssignmentState(Enum):
    QUEUED = auto()  # the server is busy
    UNDER_WAY = auto()
    RETURNED = auto()  # the destination could get no parcel
    ORPHANED = auto()  # the destination has died


def assign(db: Connection, lease: Lease, order: Order, choices: CrawlerChoices) -> bool:
    """To the live destination that has the fewest. False if there is none."""
    if lost(db, [(lease, 0.0)]):
        raise LeaseLost(lease.host)
    row = _row(db, lease, order)
    if not row or row[2]:  # It has been stored already, or an earlier visit has handed it on.
        return True
    name = db.value(
        f"""SELECT name FROM robots WHERE role = 'destination' AND {robots.HEARD}
        ORDER BY (SELECT count(*) FROM requests WHERE destination = name), random() LIMIT 1"""
    )
    db.execute(
        "UPDATE requests SET destination = $3, choices = $4, queued = 0 WHERE site = $1 AND request = $2",
        *(lease.site, order.id, name, name and json.encode(choices).decode()),
    )
    return name is not None


def look(db: Connection, lease: Lease, order: Order) -> AssignmentState | ParcelReport:
    """A report is given once."""
    if row := _row(db, lease, order):
        destination, is_queued, is_alive = row
        if is_alive:
            return AssignmentState.QUEUED if is_queued else AssignmentState.UNDER_WAY
        return AssignmentState.ORPHANED if destination else AssignmentState.RETURNED
    report = db.value(
        "DELETE FROM reports WHERE site = $1 AND request = $2 RETURNING report", lease.site, order.id
    )
    return json.decode(report or "{}", type=ParcelReport)


def poll(db: Connection, destination: str, known: list[str]) -> tuple[set[str], list[Assignment]]:
    """The ids of all of a destination's requests, and those among them that it does not know yet."""
    robots.renew(db, destination, "destination")
    ids = {id for (id,) in db.all("SELECT request FROM requests WHERE destination = $1", destination)}
    new = db.all(
        """SELECT site, origin, host, "order", choices, robots FROM requests JOIN sites USING (site)
        WHERE destination = $1 AND request = ANY($2)""",
        destination,
        list(ids.difference(known)),
    )
    return ids, [
        Assignment(
            Lease(site, origin, host, 0),
            json.decode(order, type=Order),
            json.decode(choices, type=CrawlerChoices),
            runs.record_options(db),
            robots_txt or b"",
        )
        for site, origin, host, order, choices, robots_txt in new
    ]


def note_queued(db: Connection, destination: str, job: Assignment, queued: bool) -> None:
    db.execute(
        f"UPDATE requests SET queued = $4 WHERE {_OURS}",
        job.lease.site,
        job.order.id,
        destination,
        int(queued),
    )


def give_back(db: Connection, destination: str, job: Assignment) -> None:
    db.execute(
        f"UPDATE requests SET destination = NULL WHERE {_OURS}", job.lease.site, job.order.id, destination
    )


def complete(
    db: Connection, destination: str, update: batches.Update, outline: Outline, plan: Plan, now: float
) -> bool:
    """False if the request has gone to another. Its row is the destination's fence, whoever has the host."""
    order = update.delivery.order if update.delivery else None
    assert order
    lease, id = update.lease, order.id
    update.lease = lease._replace(
        fence=db.value("SELECT fence FROM hosts WHERE host = $1 FOR UPDATE", lease.host)
    )
    if not db.value(f"SELECT 1 FROM requests WHERE {_OURS}", lease.site, id, destination):
        return False
    totals = batches.write(db, [update], plan, now).totals
    report = json.encode(ParcelReport(outline, dict(totals.tally), totals.pages, totals.woke_sites)).decode()
    db.execute("INSERT INTO reports (site, request, report) VALUES ($1, $2, $3)", lease.site, id, report)
    return True


def _row(db: Connection, lease: Lease, order: Order) -> Row | None:
    return db.one(
        f"""SELECT destination, queued, (SELECT 1 FROM robots WHERE name = destination AND {robots.HEARD})
        FROM requests WHERE site = $1 AND request = $2""",
        lease.site,
        order.id,
    )
