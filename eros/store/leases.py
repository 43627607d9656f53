"""Which robot may visit which host. That is all that politeness needs, on one machine or fifty."""

from collections.abc import Sequence
from typing import NamedTuple

from eros.policy.shares import Member, share
from eros.runtime.connection import Connection
from eros.store import robots, sites


class LeaseLost(Exception):
    """Another robot may have the host now. Nothing was written."""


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


def take_round(
    db: Connection,
    robot: str,
    active: list[Lease],
    most: int,
    now: float,
    connections: int = 1,
    new_pages: bool = True,
) -> Round:
    """Keeps the hosts of the `active` sites, lets the others go, and takes sites up to `most` in all.

    Without `new_pages`, a site that has no record yet has no work.
    """
    wanted = "" if new_pages else "AND change > 0"
    robots.renew(db, robot)
    robots.dismiss_expired(db)
    hosts = {lease.host for lease in active}
    db.execute("UPDATE hosts SET owner = NULL WHERE owner = $1 AND NOT (host = ANY($2))", robot, [*hosts])
    room = most - len(active)
    waiting = db.all(
        f"""SELECT site, origin, hosts.host, fence, owner FROM sites JOIN hosts ON hosts.host = sites.host
        WHERE due <= $2 {wanted} AND NOT (site = ANY($3)) AND (owner IS NULL OR owner = $1)
        ORDER BY due LIMIT $4 FOR UPDATE OF hosts SKIP LOCKED""",
        robot,
        now,
        [lease.site for lease in active],
        room + 1,
    )
    crowded, peers = len(waiting) > room, robots.peers(db, robot)
    unclaimed = len({host for _, _, host, _, _ in waiting} - hosts)
    fair = most if crowded or not peers else share(Member(connections, most, len(hosts)), peers, unclaimed)
    leases = []
    for site, origin, host, fence, owner in waiting[:room]:
        if len(hosts) + (host not in hosts) <= fair:
            hosts.add(host)
            leases.append(Lease(site, origin, host, fence if owner == robot else fence + 1))
    db.many(
        "UPDATE hosts SET owner = $1, fence = $2 WHERE host = $3",
        [(robot, lease.fence, lease.host) for lease in leases],
    )
    # Where a host has several sites, fewer hosts fill the robot.
    robots.describe(db, robot, Member(connections, len(hosts) + room - len(leases), len(hosts)))
    # One statement, so that a site cannot slip from the one kind to the other unseen.
    ((soonest, first),) = db.all(
        f"""SELECT (SELECT min(due) FROM sites WHERE due > $1 AND due < $2 {wanted}),
            (SELECT min(due) FROM sites WHERE due <= $1 {wanted})""",
        now,
        sites.NEXT_RUN,
    )
    return Round(leases, max(len(hosts) - fair, 0), crowded, soonest or (None if first is None else now))


def lost(db: Connection, leases: Sequence[tuple[Lease, float]]) -> set[Lease]:
    """Every write for a site begins here. The time with each lease is handed on to the host's next owner."""
    held = db.gather(
        "UPDATE hosts SET not_before = greatest(not_before, $3) WHERE host = $1 AND fence = $2 RETURNING 1",
        [(lease.host, lease.fence, not_before) for lease, not_before in leases],
    )
    return {lease for (lease, _), is_held in zip(leases, held, strict=True) if not is_held}
