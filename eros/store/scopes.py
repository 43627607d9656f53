"""The folders that a crawl covers, and how far each one's feed has been read."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from eros.core.urls import folder, origin
from eros.policy.scope import folders_above
from eros.policy.states import Event
from eros.protocol.parcel import ParcelHead
from eros.runtime.connection import Connection
from eros.store import feed_files, urls
from eros.store.keys import by_site, key_of, site_key

_UNDER = "site = $1 AND substr(url, 1, length($2)) = $2"
# A server answers a cursor that it never gave with a reset, which accounts for every page that we hold.
_OUTDATED = "outdated"


class Feed(NamedTuple):
    prefix: str
    cursor: str | None


def covered(db: Connection, candidates: Iterable[str]) -> set[str]:
    """Those URLs that are in some scope."""
    folders = defaultdict[str, list[str]](list)
    for url in candidates:
        folders[folder(url)].append(url)
    above = {each: set(map(key_of, folders_above(each))) for each in folders}
    wanted = by_site(set().union(*above.values()))
    found = db.gather("SELECT site, id FROM scopes WHERE site = $1 AND id = ANY($2)", wanted)
    scopes = {row for rows in found for row in rows}
    return {url for each, within in folders.items() if not scopes.isdisjoint(above[each]) for url in within}


def open_scopes(db: Connection, prefixes: Collection[str], now: float) -> None:
    """Each takes the place of narrower ones. Links that pages gave before it opened are taken up."""
    new = set(prefixes) - covered(db, prefixes)
    widest = sorted(prefix for prefix in new if new.isdisjoint(folders_above(prefix)[:-1]))
    places = [(site_key(origin(prefix)), prefix) for prefix in widest]
    db.many("DELETE FROM scopes WHERE site = $1 AND substr(prefix, 1, length($2)) = $2", places)
    db.many(
        "INSERT INTO scopes (site, id, prefix, wanted_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        [(*key_of(prefix), prefix, now) for prefix in widest],
    )
    urls.move_each(db, Event.SCOPE_OPENED, _UNDER, places)


def begin(db: Connection, prefix: str) -> None:
    query = "UPDATE scopes SET begun_for = coalesce(begun_for, wanted_at) WHERE site = $1 AND id = $2"
    db.execute(query, *key_of(prefix))


def start_over(db: Connection) -> None:
    """Each feed is read whole the next time, whatever a request that is still open may bring before that."""
    db.execute("UPDATE scopes SET cursor = $1 WHERE cursor IS NOT NULL", _OUTDATED)


def reset(db: Connection, prefix: str) -> None:
    """The feed starts over, so whatever it does not mention again will be asked for by name."""
    urls.move(db, Event.FEED_LOST, f"{_UNDER} AND fed = 1", site_key(origin(prefix)), prefix)
    feed_files.forget(db, prefix)


def advance(db: Connection, prefix: str, head: ParcelHead, now: float, revisit_at: float) -> None:
    """A feed that is read to its end vouches for the pages that it did not mention too.

    It tells of the site as it was when the reading began, so a refresh that came since is still wanted.
    """
    may_move = "TRUE" if head.reset else f"coalesce(cursor, '') <> '{_OUTDATED}'"
    query = f"UPDATE scopes SET cursor = $3 WHERE site = $1 AND id = $2 AND {may_move}"
    db.execute(query, *key_of(prefix), head.cursor)
    if head.end != "more":
        db.execute(
            """UPDATE scopes SET wanted_at = nullif(wanted_at, begun_for), begun_for = NULL, revisit_at = $3,
                read_at = $4 WHERE site = $1 AND id = $2""",
            *key_of(prefix),
            revisit_at,
            now,
        )


def pass_over(db: Connection, feeds: Collection[tuple[Feed, float]], revisit_at: float) -> None:
    """Does without each feed until the time with it. The pages that it kept fresh are asked for singly."""
    for feed, _ in feeds:
        if feed.cursor:
            (site, id), fed = key_of(feed.prefix), f"{_UNDER} AND fed = 1"
            is_stale = "checked_at < (SELECT wanted_at FROM scopes WHERE site = $1 AND id = $3)"
            urls.move(db, Event.FEED_LOST, f"{fed} AND {is_stale}", site, feed.prefix, id)
            db.execute(f"UPDATE urls SET fed = 0, revisit_at = $3 WHERE {fed}", site, feed.prefix, revisit_at)
    db.many(
        """UPDATE scopes SET wanted_at = NULL, begun_for = NULL, cursor = NULL, revisit_at = $3
        WHERE site = $1 AND id = $2""",
        [(*key_of(feed.prefix), until) for feed, until in feeds],
    )
