"""What is known of a site as a whole. A site's row is the lock on all that the store has of it."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import astuple

from eros.core.addresses import Trust
from eros.core.urls import host
from eros.policy.admission import NewWork
from eros.policy.scope import Reach
from eros.policy.states import Event
from eros.runtime.connection import Connection
from eros.store import urls
from eros.store.keys import site_key

# When a site is due whose pending pages --max-pages holds back.
NEXT_RUN = 1e18


class SiteRow(Struct):
    trust: Trust
    reach: Reach
    due: float | None
    change: int
    pages: int


class SiteNotes(Struct):
    """What a visit learns of its site; the schema explains the columns."""

    not_before: float = 0.0
    robots_at: float | None = None
    robots_failures: int = 0
    door: str | None = None
    note: str | None = None
    eros_after: float = 0.0
    probe: str | None = None
    has_login: int = 0
    feeds: str | None = None
    mazes: str | None = None
    vanished_at: float | None = None


NOTES = ", ".join(SiteNotes.__struct_fields__)


def lock(db: Connection, origins: Iterable[str]) -> dict[str, SiteRow]:
    """Those that have a row. All robots lock in one order, so that their locks do not cross."""
    rows = db.all(
        """SELECT origin, trust, reach, due, change, pages FROM sites WHERE site = ANY($1)
        ORDER BY site FOR UPDATE""",
        list(map(site_key, origins)),
    )
    return {origin: SiteRow(Trust(trust), Reach(reach), *rest) for origin, trust, reach, *rest in rows}


def wake(db: Connection, work: Mapping[str, NewWork], locked: Mapping[str, SiteRow], now: float) -> bool:
    """Notes that sites have work, and returns whether that is news. A new site goes ahead of the others."""

    def is_known(row: SiteRow | None, trust: Trust) -> bool:
        return row is not None and row.due is not None and row.due <= now and row.trust >= trust

    woken = sorted(origin for origin, new in work.items() if not is_known(locked.get(origin), new.trust))
    hosts = sorted({(host(origin),) for origin in woken if origin not in locked})
    db.many("INSERT INTO hosts (host) VALUES ($1) ON CONFLICT DO NOTHING", hosts)
    db.many(
        """INSERT INTO sites (site, origin, host, trust, reach, due) VALUES ($1, $2, $3, $4, $5, 0)
        ON CONFLICT (site) DO UPDATE SET trust = greatest(sites.trust, excluded.trust),
            reach = greatest(sites.reach, excluded.reach),
            due = greatest(sites.not_before, least(coalesce(sites.due, $6), $6))""",
        [
            (site_key(each), each, host(each), int(work[each].trust), int(work[each].reach), now)
            for each in woken
        ],
    )
    # Links that went too far for a site's former reach are offered again.
    wider = [
        (site_key(each), int(new.reach))
        for each, new in work.items()
        if each in locked and new.reach > locked[each].reach
    ]
    db.many("UPDATE sites SET reach = $2 WHERE site = $1", wider)
    db.many(
        "UPDATE urls SET relink = 1 WHERE site = $1 AND checked_at IS NOT NULL", [each[:1] for each in wider]
    )
    return bool(woken)


def wake_where(db: Connection, condition: str, now: float) -> None:
    """`$1` in the condition is now."""
    db.execute(
        f"UPDATE sites SET due = greatest(not_before, least(coalesce(due, $1), $1)) WHERE {condition}", now
    )


def keep_notes(db: Connection, notes: Mapping[int, SiteNotes]) -> None:
    places = ", ".join(f"${place}" for place, _ in enumerate(SiteNotes.__struct_fields__, 2))
    rows = [(site, *astuple(each)) for site, each in notes.items()]
    db.many(f"UPDATE sites SET ({NOTES}) = ({places}) WHERE site = $1", rows)


def keep_robots(db: Connection, robots: Mapping[int, bytes]) -> None:
    """What other rules kept out is judged again."""
    is_news = "site = $1 AND $2 <> (SELECT robots FROM sites WHERE site = $1)"
    urls.move_each(db, Event.RULES_CHANGED, is_news, robots.items())
    db.many("UPDATE sites SET robots = $2 WHERE site = $1", robots.items())


def keep_addresses(db: Connection, addresses: Mapping[str, str], now: float) -> None:
    db.many(
        """INSERT INTO addresses (host, address, first_seen, last_seen) VALUES ($1, $2, $3, $3)
        ON CONFLICT (host, address) DO UPDATE SET last_seen = excluded.last_seen""",
        [(name, address, now) for name, address in addresses.items()],
    )


def robots_of(db: Connection, origin: str) -> bytes:
    return bytes(db.value("SELECT robots FROM sites WHERE site = $1", site_key(origin)) or b"")


def total_pages(db: Connection) -> int:
    return int(db.value("SELECT coalesce(sum(pages), 0) FROM sites WHERE change > 0"))
