"""Which files of a feed the crawl holds. For a feed that is read as files, that is its cursor."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import json

from eros.policy.states import Event
from eros.protocol.files import is_list
from eros.runtime.connection import Connection
from eros.store import urls
from eros.store.keys import key_of, url_key


class FileChanges(NamedTuple):
    """New `lists` with their bodies, new `shards` with their URLs, and the names that are no more."""

    lists: Mapping[str, bytes]
    shards: Mapping[str, Collection[str]]
    dropped: Collection[str] = ()


def held(db: Connection, prefix: str) -> dict[str, bytes]:
    """By name, with the bodies of lists."""
    query = """SELECT name, CASE WHEN name LIKE '%.json' THEN content END FROM feed_files
        WHERE site = $1 AND scope = $2"""
    return {name: bytes(body or b"") for name, body in db.all(query, *key_of(prefix))}


def keep(db: Connection, prefix: str, changes: FileChanges, now: float) -> None:
    """A page of a dropped shard that no later shard has brought is asked for by name: it may be gone."""
    site, scope = key_of(prefix)
    shards = {name: json.encode(list(map(url_key, named))) for name, named in changes.shards.items()}
    db.many(
        """INSERT INTO feed_files (site, scope, name, content, read_at) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT DO NOTHING""",
        [(site, scope, name, content, now) for name, content in {**changes.lists, **shards}.items()],
    )
    one = "FROM feed_files WHERE site = $1 AND scope = $2 AND name = $3"
    dropped = [(site, scope, name) for name in changes.dropped]
    found = db.gather(f"SELECT content, read_at {one}", [row for row in dropped if not is_list(row[2])])
    pages = [(site, json.decode(content), read_at) for rows in found for content, read_at in rows]
    urls.move_each(db, Event.FEED_LOST, "site = $1 AND id = ANY($2) AND fed = 1 AND checked_at <= $3", pages)
    db.many(f"DELETE {one}", dropped)


def forget(db: Connection, prefix: str) -> None:
    """Also those of scopes that a wider one has replaced."""
    db.execute(
        """DELETE FROM feed_files
        WHERE site = $1 AND (scope = $2 OR scope NOT IN (SELECT id FROM scopes WHERE site = $1))""",
        *key_of(prefix),
    )
