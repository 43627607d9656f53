"""What is known of a site as a whole."""

from typing import NamedTuple

from eros.core import urls
from eros.core.addresses import Trust
from eros.policy.scope import Reach
from eros.runtime.connection import Connection
from eros.store.keys import site_key
from eros.store.leases import Lease, hold


class Site(NamedTuple):
    """With `cut_short`, its last visitor died with URLs in hand, and so perhaps just after a request."""

    trust: Trust
    reach: Reach
    pages: int
    robots: bytes | None
    robots_at: float | None
    robots_failures: int
    probe: str | None
    eros_after: float
    not_before: float
    host_not_before: float
    cut_short: bool


def load(db: Connection, lease: Lease) -> Site:
    ((trust, reach, *rest, cut_short),) = db.all(
        """SELECT trust, reach, pages, robots, robots_at, robots_failures, probe, eros_after,
            sites.not_before, hosts.not_before, (SELECT 1 FROM urls
                WHERE site = $1 AND state IN ('selected', 'requested') AND request IS NULL LIMIT 1)
        FROM sites JOIN hosts ON hosts.host = sites.host WHERE site = $1""",
        lease.site,
    )
    values = Trust(trust), Reach(reach), *rest, bool(cut_short)
    return Site(*values)


def robots_of(db: Connection, origin: str) -> bytes:
    return bytes(db.value("SELECT robots FROM sites WHERE site = $1", site_key(origin)) or b"")


def wake(db: Connection, origin: str, trust: Trust, now: float) -> bool:
    """Notes that a site has work. One that is new goes ahead of those that have had a turn.

    False if that was known. Then nothing is written, and the site's own robot is not held up.
    """
    known = "SELECT 1 FROM sites WHERE site = $1 AND due <= $2 AND trust >= $3 FOR KEY SHARE"
    if db.value(known, site_key(origin), now, int(trust)):
        return False
    host = urls.host(origin)
    db.execute("INSERT INTO hosts (host) VALUES ($1) ON CONFLICT DO NOTHING", host)
    db.execute(
        """INSERT INTO sites (site, origin, host, trust, reach, due) VALUES ($1, $2, $3, $4, 0, 0)
        ON CONFLICT (site) DO UPDATE SET trust = greatest(sites.trust, excluded.trust),
            due = greatest(sites.not_before, least(coalesce(sites.due, $5), $5))""",
        site_key(origin),
        origin,
        host,
        int(trust),
        now,
    )
    return True


def extend(db: Connection, origin: str, reach: Reach) -> None:
    """Links that went too far for the site's former reach are offered again."""
    site = site_key(origin)
    if db.execute("UPDATE sites SET reach = $2 WHERE site = $1 AND reach < $2", site, int(reach)):
        db.execute("UPDATE urls SET relink = 1 WHERE site = $1 AND checked_at IS NOT NULL", site)


def keep_robots(db: Connection, lease: Lease, robots: bytes, now: float) -> None:
    """What the old rules kept out is judged again, and the site is probed again for soft 404s."""
    hold(db, lease)
    if db.value("SELECT robots FROM sites WHERE site = $1", lease.site) not in (None, robots):
        db.execute(
            """UPDATE urls SET state = 'pending', cause = NULL, reason = NULL
            WHERE site = $1 AND cause = 'rule'""",
            lease.site,
        )
    db.execute(
        "UPDATE sites SET robots = $2, robots_at = $3, robots_failures = 0, probe = NULL WHERE site = $1",
        lease.site,
        robots,
        now,
    )


def pause(db: Connection, lease: Lease, until: float) -> None:
    db.execute("UPDATE sites SET not_before = $2 WHERE site = $1 AND not_before < $2", lease.site, until)


def keep_probe(db: Connection, lease: Lease, probe: str) -> None:
    hold(db, lease)
    db.execute("UPDATE sites SET probe = $2 WHERE site = $1", lease.site, probe)


def describe(db: Connection, lease: Lease, door: str | None, note: str | None) -> None:
    db.execute(
        """UPDATE sites SET door = coalesce($2, door), note = $3
        WHERE site = $1 AND (SELECT fence FROM hosts WHERE hosts.host = sites.host) = $4""",
        lease.site,
        door,
        note,
        lease.fence,
    )


def postpone_eros(db: Connection, lease: Lease, until: float) -> None:
    hold(db, lease)
    db.execute("UPDATE sites SET eros_after = $2 WHERE site = $1", lease.site, until)


def count_parcel(db: Connection, lease: Lease, moved: int, stands_for: int) -> None:
    db.execute(
        """UPDATE sites SET eros_bytes = eros_bytes + $2, eros_stands_for = eros_stands_for + $3
        WHERE site = $1""",
        lease.site,
        moved,
        stands_for,
    )


def see_address(db: Connection, lease: Lease, address: str, now: float) -> None:
    hold(db, lease)
    db.execute(
        """INSERT INTO addresses (host, address, first_seen, last_seen) VALUES ($1, $2, $3, $3)
        ON CONFLICT (host, address) DO UPDATE SET last_seen = excluded.last_seen""",
        lease.host,
        address,
        now,
    )


def total_pages(db: Connection) -> int:
    return int(db.value("SELECT coalesce(sum(pages), 0) FROM sites"))
