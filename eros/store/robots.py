"""The robots that work on a store. Each renews its row every second; the database's clock judges them."""

from typing import Literal

from eros.policy.shares import Member
from eros.runtime.connection import Connection

RobotRole = Literal["crawler", "destination"]

# How long a robot that has fallen silent keeps its hosts.
LEASE_SECONDS = 30
# After this long, no more work is set aside for it.
SILENCE_SECONDS = 10

_CLOCK = "extract(epoch FROM clock_timestamp())"
HEARD = f"heard > {_CLOCK} - {SILENCE_SECONDS}"


def renew(db: Connection, robot: str, role: RobotRole = "crawler") -> None:
    db.execute(
        f"""INSERT INTO robots (name, role, heard) VALUES ($1, $2, {_CLOCK})
        ON CONFLICT (name) DO UPDATE SET heard = excluded.heard""",
        robot,
        role,
    )


def resign(db: Connection, robot: str) -> None:
    """The fences move on, so that nothing that it still had under way can be written."""
    db.execute("DELETE FROM robots WHERE name = $1", robot)
    db.execute("UPDATE hosts SET owner = NULL, fence = fence + 1 WHERE owner = $1", robot)


def dismiss_expired(db: Connection) -> None:
    """The row's lock decides between this and a renewal that comes at the last moment."""
    for (robot,) in db.all(
        f"SELECT name FROM robots WHERE heard < {_CLOCK} - {LEASE_SECONDS} FOR UPDATE SKIP LOCKED"
    ):
        resign(db, robot)


def dismiss_all(db: Connection) -> None:
    """For a robot that has the store to itself: it need not wait for the leases of one that was killed."""
    for (robot,) in db.all("SELECT name FROM robots"):
        resign(db, robot)


def present(db: Connection, role: RobotRole = "crawler") -> list[str]:
    return [name for (name,) in db.all(f"SELECT name FROM robots WHERE role = $1 AND {HEARD}", role)]


def peers(db: Connection, robot: str) -> list[Member]:
    rows = db.all(
        f"SELECT connections, room, hosts FROM robots WHERE role = 'crawler' AND name <> $1 AND {HEARD}",
        robot,
    )
    return [Member(*row) for row in rows]


def describe(db: Connection, robot: str, member: Member) -> None:
    db.execute("UPDATE robots SET connections = $2, room = $3, hosts = $4 WHERE name = $1", robot, *member)


def reserve(db: Connection, robot: str, most: int, in_hand: int, wants_more: bool) -> tuple[int, int]:
    """Shares out --max-pages. Returns the crawl's pages, and how many this robot may add to them."""
    db.exclude("pages")
    ((pages, promised),) = db.all(
        """SELECT (SELECT coalesce(sum(pages), 0) FROM sites WHERE change > 0),
            (SELECT coalesce(sum(reserved), 0) FROM robots WHERE name <> $1)""",
        robot,
    )
    left = most - pages - promised
    more = -(-max(left - in_hand, 0) // max(len(present(db)), 1)) if wants_more else 0
    db.execute("UPDATE robots SET reserved = $2 WHERE name = $1", robot, in_hand + more)
    return pages, min(in_hand + more, left)


def clock(db: Connection) -> float:
    return float(db.value(f"SELECT {_CLOCK}"))
