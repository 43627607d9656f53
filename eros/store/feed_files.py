"""Which files of a feed the crawl holds. For a feed that is read as files, that is its cursor."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from msgspec import json

from eros.policy.fingerprints import Fingerprint
from eros.policy.states import Event
from eros.protocol.files import is_list
from eros.runtime.connection import Connection
from eros.store import urls
from eros.store.keys import key_of, url_key

_ONE = "FROM feed_files WHERE site = $1 AND scope = $2 AND name = $3"
_read_shard = json.Decoder(list[Fingerprint]).decode


class FileChanges(NamedTuple):
    """New `lists` with their bodies, new `shards` with their pages, and the names that are no more."""

    lists: Mapping[str, bytes]
    shards: Mapping[str, list[Fingerprint]]
    dropped: Collection[str] = ()


def held(db: Connection, prefix: str) -> dict[str, bytes]:
    """By name, with the bodies of lists."""
    query = """SELECT name, CASE WHEN name LIKE '%.json' THEN content END FROM feed_files
        WHERE site = $1 AND scope = $2"""
    return {name: bytes(body or b"") for name, body in db.all(query, *key_of(prefix))}


def fingerprints(db: Connection, prefix: str, shard: str) -> list[Fingerprint]:
    rows = db.all(f"SELECT content {_ONE}", *key_of(prefix), shard)
    return [page for (content,) in rows for page in _read_shard(content)]


def keep(db: Connection, prefix: str, changes: FileChanges, now: float) -> None:
    """A page of a dropped shard that no later shard has brought is asked for by name: it may be gone."""
    site, scope = key_of(prefix)
    shards = {name: json.encode(pages) for name, pages in changes.shards.items()}
    db.many(
        """INSERT INTO feed_files (site, scope, name, content, read_at) VALUES ($1, $2, $3, $4, $5)
        ON CONFLICT DO NOTHING""",
        [(site, scope, name, content, now) for name, content in {**changes.lists, **shards}.items()],
    )
    dropped = [(site, scope, name) for name in changes.dropped]
    found = db.gather(f"SELECT content, read_at {_ONE}", [row for row in dropped if not is_list(row[2])])
    pages = [
        (site, [url_key(page.url) for page in _read_shard(content)], read_at)
        for rows in found
        for content, read_at in rows
    ]
    urls.move_each(db, Event.FEED_LOST, "site = $1 AND id = ANY($2) AND fed = 1 AND checked_at <= $3", pages)
    db.many(f"DELETE {_ONE}", dropped)


def forget(db: Connection, prefix: str) -> None:
    """Also those of scopes that a wider one has replaced."""
    db.execute(
        """DELETE FROM feed_files
        WHERE site = $1 AND (scope = $2 OR scope NOT IN (SELECT id FROM scopes WHERE site = $1))""",
        *key_of(prefix),
    )
