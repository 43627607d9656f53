"""The folders that a crawl covers, and how far each one's feed has been read."""

from collections.abc import Collection
from typing import NamedTuple

from eros.core import urls
from eros.policy.scope import folders_above
from eros.runtime.connection import Connection
from eros.store.keys import site_key, url_key
from eros.store.leases import Lease

_UNDER = "site = $1 AND substr(url, 1, length($2)) = $2"


class Feed(NamedTuple):
    prefix: str
    cursor: str | None


def covered(db: Connection, origin: str, candidates: Collection[str]) -> set[str]:
    """Those of a site's URLs that are in some scope."""
    site = site_key(origin)
    if not candidates or not db.value("SELECT 1 FROM scopes WHERE site = $1 LIMIT 1", site):
        return set()
    above = {folder: [*map(url_key, folders_above(folder))] for folder in set(map(urls.folder, candidates))}
    wanted = list({id for ids in above.values() for id in ids})
    found = {id for (id,) in db.all("SELECT id FROM scopes WHERE site = $1 AND id = ANY($2)", site, wanted)}
    return {url for url in candidates if not found.isdisjoint(above[urls.folder(url)])}


def admitted(db: Connection, origin: str, candidates: Collection[str]) -> set[str]:
    """`covered`, for a caller that will mark the others: no scope can open and miss them meanwhile."""
    found = covered(db, origin, candidates)
    if db.shared and not found.issuperset(candidates) and _lock(db, origin, "KEY SHARE"):
        return covered(db, origin, candidates)
    return found


def _lock(db: Connection, origin: str, strength: str) -> bool:
    return bool(db.value(f"SELECT 1 FROM sites WHERE site = $1 FOR {strength}", site_key(origin)))


def open_scope(db: Connection, prefix: str, now: float) -> None:
    """Links that other pages gave before it opened are taken up."""
    origin = urls.origin(prefix)
    if covered(db, origin, [prefix]):
        return
    site = site_key(origin)
    _lock(db, origin, "UPDATE")
    db.execute("DELETE FROM scopes WHERE site = $1 AND substr(prefix, 1, length($2)) = $2", site, prefix)
    db.execute(
        "INSERT INTO scopes (site, id, prefix, wanted_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        site,
        url_key(prefix),
        prefix,
        now,
    )
    db.execute(
        f"UPDATE urls SET state = 'pending', cause = NULL, reason = NULL WHERE {_UNDER} AND cause = 'scope'",
        site,
        prefix,
    )


def wanted_feed(db: Connection, lease: Lease) -> Feed | None:
    row = db.one(
        """SELECT prefix, cursor FROM scopes WHERE site = $1 AND wanted_at IS NOT NULL
        ORDER BY length(prefix) LIMIT 1""",
        lease.site,
    )
    return Feed(*row) if row else None


def want_revisits(db: Connection, lease: Lease, now: float) -> None:
    db.execute(
        """UPDATE scopes SET wanted_at = coalesce(wanted_at, $2), revisit_at = NULL
        WHERE site = $1 AND revisit_at <= $2""",
        lease.site,
        now,
    )


def reset(db: Connection, lease: Lease, prefix: str) -> None:
    """The feed starts over, so whatever it does not mention again will be asked for by name."""
    db.execute(f"UPDATE urls SET state = 'pending', fed = 0 WHERE {_UNDER} AND fed = 1", lease.site, prefix)


def begin(db: Connection, lease: Lease, prefix: str) -> None:
    db.execute(
        "UPDATE scopes SET begun_for = coalesce(begun_for, wanted_at) WHERE site = $1 AND id = $2",
        lease.site,
        url_key(prefix),
    )


def advance(db: Connection, lease: Lease, feed: Feed) -> None:
    db.execute(
        "UPDATE scopes SET cursor = $3 WHERE site = $1 AND id = $2",
        lease.site,
        url_key(feed.prefix),
        feed.cursor,
    )


def finish(db: Connection, lease: Lease, prefix: str, now: float, revisit_at: float) -> None:
    """The feed is read to its end, which vouches for the pages that it did not mention too.

    It tells of the site as it was when the reading began, so a refresh that came since is still wanted.
    """
    db.execute(
        """UPDATE scopes SET wanted_at = nullif(wanted_at, begun_for), begun_for = NULL, revisit_at = $3,
            read_at = $4
        WHERE site = $1 AND id = $2""",
        lease.site,
        url_key(prefix),
        revisit_at,
        now,
    )


def shelve(db: Connection, lease: Lease) -> None:
    """Leaves a site's feeds unread. The next run wants them again, as its robots.txt is unread too."""
    db.execute("UPDATE scopes SET wanted_at = NULL, revisit_at = NULL WHERE site = $1", lease.site)
    db.execute("UPDATE sites SET robots_failures = 0 WHERE site = $1", lease.site)


def pass_over(db: Connection, lease: Lease, prefix: str, revisit_at: float, again_at: float) -> None:
    """Does without the feed until `again_at`: the pages that it would have refreshed are asked for singly."""
    id = url_key(prefix)
    was_fed = db.value("SELECT cursor IS NOT NULL FROM scopes WHERE site = $1 AND id = $2", lease.site, id)
    if was_fed:
        db.execute(
            f"""UPDATE urls SET fed = 0, revisit_at = $4, state = CASE
                WHEN checked_at < (SELECT wanted_at FROM scopes WHERE site = $1 AND id = $3) THEN 'pending'
                ELSE state END
            WHERE {_UNDER} AND fed = 1""",
            lease.site,
            prefix,
            id,
            revisit_at,
        )
    db.execute(
        """UPDATE scopes SET wanted_at = NULL, begun_for = NULL, cursor = NULL, revisit_at = $3
        WHERE site = $1 AND id = $2""",
        lease.site,
        id,
        again_at,
    )
