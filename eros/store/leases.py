"""Which robot may visit which host. That is all that politeness needs, on one machine or fifty."""

from math import ceil
from typing import NamedTuple

from eros.runtime.connection import Connection

# How long a robot that has fallen silent keeps its hosts.
LEASE_SECONDS = 30

_CLOCK = "extract(epoch FROM clock_timestamp())"
_LIVE = f"SELECT name FROM robots WHERE expires > {_CLOCK}"


class LeaseLost(Exception):
    """Another robot has the host now. Nothing was written."""


class Lease(NamedTuple):
    site: int
    origin: str
    host: str
    fence: int


class Round(NamedTuple):
    """`surplus` is how many hosts to give up to other robots. `crowded` says that sites wait for room.

    `next_due` is None when no site has work, here or with any other robot.
    """

    leases: list[Lease]
    surplus: int
    crowded: bool
    next_due: float | None


def renew(db: Connection, robot: str, role: str = "crawler") -> None:
    db.execute(
        f"""INSERT INTO robots (name, role, expires) VALUES ($1, $2, {_CLOCK} + {LEASE_SECONDS})
        ON CONFLICT (name) DO UPDATE SET expires = excluded.expires""",
        robot,
        role,
    )


def resign(db: Connection, robot: str) -> None:
    db.execute("UPDATE hosts SET owner = NULL WHERE owner = $1", robot)
    db.execute("DELETE FROM robots WHERE name = $1", robot)


def dismiss_all(db: Connection) -> None:
    """For a robot that has the store to itself: it need not wait for the leases of one that was killed."""
    db.execute("DELETE FROM robots")


def take_round(db: Connection, robot: str, active: list[Lease], most: int, now: float) -> Round:
    """Keeps the hosts of the `active` sites, lets the others go, and takes sites up to `most` in all."""
    renew(db, robot)
    hosts = {lease.host for lease in active}
    db.execute("UPDATE hosts SET owner = NULL WHERE owner = $1 AND NOT (host = ANY($2))", robot, [*hosts])
    share = _fair_share(db, most, now)
    room = most - len(active)
    waiting = db.all(
        f"""SELECT site, origin, hosts.host, fence, owner FROM sites JOIN hosts ON hosts.host = sites.host
        WHERE due <= $2 AND NOT (site = ANY($3)) AND (owner IS NULL OR owner = $1 OR owner NOT IN ({_LIVE}))
        ORDER BY due LIMIT $4 FOR UPDATE OF hosts SKIP LOCKED""",
        robot,
        now,
        [lease.site for lease in active],
        room + 1,
    )
    leases = []
    for site, origin, host, fence, owner in waiting[:room]:
        if host in hosts or len(hosts) < share:
            hosts.add(host)
            leases.append(Lease(site, origin, host, fence if owner == robot else fence + 1))
    db.many(
        "UPDATE hosts SET owner = $1, fence = $2 WHERE host = $3",
        [(robot, lease.fence, lease.host) for lease in leases],
    )
    soonest = db.value("SELECT min(due) FROM sites WHERE due > $1", now)
    working = db.value("SELECT 1 FROM sites WHERE due <= $1 LIMIT 1", now)
    next_due = soonest or (now if working else None)
    return Round(leases, max(len(hosts) - share, 0), len(waiting) > room, next_due)


def hold(db: Connection, lease: Lease, not_before: float = 0.0) -> None:
    """Every write for a site begins here. `not_before` is handed on to the host's next owner."""
    if not db.execute(
        "UPDATE hosts SET not_before = greatest(not_before, $3) WHERE host = $1 AND fence = $2",
        lease.host,
        lease.fence,
        not_before,
    ):
        raise LeaseLost(lease.host)


def live_robots(db: Connection) -> int:
    return int(db.value(f"SELECT count(*) FROM ({_LIVE} AND role = 'crawler') AS live"))


def _fair_share(db: Connection, most: int, now: float) -> int:
    robots = live_robots(db)
    if robots <= 1:
        return most
    busy: int = db.value(
        "SELECT count(DISTINCT host) FROM (SELECT host FROM sites WHERE due <= $1 LIMIT $2) AS busy",
        now,
        most * robots,
    )
    return ceil(busy / robots)
