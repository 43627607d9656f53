"""The catalog: what is known of each URL of the site, with every change numbered.

Only the server's own process writes to it. It is a cache: losing it costs one pass, and each robot a reset.
"""

import secrets
from collections.abc import Iterable, Iterator
from itertools import starmap
from pathlib import Path

from msgspec import structs

from eros.runtime.connection import Connection
from eros.runtime.schema import Schema
from eros.runtime.sqlite import open_sqlite
from eros.server.catalog.documents import Document, dates_in, document_of, links_in
from eros.server.catalog.entries import (
    CatalogEntry,
    FeedEntry,
    Kept,
    Published,
    ReadResult,
    Withheld,
    updated,
)

FILE = "catalog.db"
SCHEMA = Schema("catalog", 0x45524F43, Path(__file__).with_name("schema"))

# A robot that has been away for longer than this, or for more restarts, gets a reset.
TOMBSTONE_SECONDS = 30 * 24 * 3600
_EPOCHS = 1000

# The kernel caches the file too, and gives that memory back when others need it.
_CACHE_KIB = 400

_COLUMNS = ", ".join(CatalogEntry.__struct_fields__)
_FEED_COLUMNS = ", ".join(FeedEntry.__struct_fields__)
_PLACES = ", ".join(f"${place}" for place, _ in enumerate(CatalogEntry.__struct_fields__, 1))
_ADD_ENTRY = f"INSERT INTO entries ({_COLUMNS}) VALUES ({_PLACES})"
_KEEP_DOCUMENT = f"""
    REPLACE INTO documents (id, {", ".join(Document._fields)}) VALUES ($1, $2, $3, $4, $5, $6, $7)
"""


def open_catalog(state: Path, *, read_only: bool = False) -> Connection:
    # Not durable: what a power cut takes is read again, and the epochs tell which cursors saw it.
    db = open_sqlite(state / FILE, SCHEMA, read_only=read_only, durable=False)
    db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    return db


def open_epoch(db: Connection, settings: str, now: float) -> str:
    """Notes a start of the server. A catalog that was made with other settings is emptied."""
    if db.value("SELECT settings FROM catalog") != settings:
        for table in ("catalog", "epochs", "passes", "frontier", "entries", "documents"):
            db.execute(f"DELETE FROM {table}")
        db.execute("INSERT INTO catalog (settings) VALUES ($1)", settings)
    if db.value("SELECT robots_read_at > $1 FROM catalog", now):
        # The clock has been set back, and what we read would look fresh until it caught up.
        db.execute("UPDATE catalog SET robots_read_at = NULL")
        db.execute("UPDATE passes SET started = 0, worked = 0, ended = 0")
        db.execute("UPDATE entries SET read_at = 0, confirmed_at = 0 WHERE read_at > $1", now)
    forget_unlisted(db, now - TOMBSTONE_SECONDS)
    db.execute("UPDATE epochs SET ended = (SELECT counter FROM catalog) WHERE ended IS NULL")
    db.execute("INSERT INTO epochs (name) VALUES ($1)", name := secrets.token_hex(6))
    db.execute("DELETE FROM epochs WHERE id <= (SELECT max(id) FROM epochs) - $1", _EPOCHS)
    return name


def robots(db: Connection) -> tuple[bytes, float | None]:
    """robots.txt, and when it was read."""
    [(body, read_at)] = db.all("SELECT robots, robots_read_at FROM catalog")
    return body, read_at


def last_change(db: Connection) -> int:
    return int(db.value("SELECT counter FROM catalog"))


def keep_robots(db: Connection, body: bytes, read_at: float) -> None:
    db.execute("UPDATE catalog SET robots = $1, robots_read_at = $2", body, read_at)


def entries(db: Connection, condition: str, *values: object) -> Iterator[CatalogEntry]:
    return starmap(CatalogEntry, db.each(f"SELECT {_COLUMNS} FROM entries WHERE {condition}", *values))


def feed_entries(db: Connection, condition: str, *values: object) -> Iterator[FeedEntry]:
    return starmap(FeedEntry, db.each(f"SELECT {_FEED_COLUMNS} FROM entries WHERE {condition}", *values))


def find(db: Connection, keys: list[str]) -> dict[str, CatalogEntry]:
    return {entry.key: entry for entry in entries(db, "key = ANY($1)", keys)}


def links(db: Connection, entry: CatalogEntry) -> list[str]:
    stored = db.value("SELECT links FROM documents WHERE id = $1", entry.id)
    return links_in(stored) if stored else []


def dates(db: Connection, entry: CatalogEntry) -> dict[str, str]:
    stored = db.value("SELECT dates FROM documents WHERE id = $1", entry.id)
    return dates_in(stored) if stored else {}


def stored_response(db: Connection, key: str) -> bytes | None:
    query = "SELECT response FROM documents WHERE id = (SELECT id FROM entries WHERE key = $1)"
    response: bytes | None = db.value(query, key)
    return response


def repeats(db: Connection, gist: int, key: str, seen: int, most: int) -> int:
    """How many other pages have this gist, of those that were confirmed by pass `seen` or later."""
    others = "SELECT 1 FROM entries WHERE gist = $1 AND key != $2 AND seen >= $3 LIMIT $4"
    return int(db.value(f"SELECT count(*) FROM ({others})", gist, key, seen, most))


def revised(
    db: Connection, old: CatalogEntry, outcome: ReadResult, now: float, seen: int, listed: bool
) -> CatalogEntry:
    """The entry after a read. Only a pass, which gives its number as `seen`, decides what is `listed`."""
    new = updated(old, outcome, now)
    return _numbered(db, old, structs.replace(new, seen=seen, listed=listed) if seen else new)


def store(db: Connection, old: CatalogEntry, new: CatalogEntry, outcome: ReadResult) -> CatalogEntry:
    """Keeps an entry that was `revised`, and any document that came with it."""
    # For a REPLACE, SQLite would copy a page of each index to a temporary file.
    db.execute("DELETE FROM entries WHERE key = $1", new.key)
    db.execute(_ADD_ENTRY, *structs.astuple(new))
    id = new.id or db.value("SELECT last_insert_rowid()")  # RETURNING would make a table each time.
    match outcome:
        case Withheld():
            db.execute(_KEEP_DOCUMENT, id, *document_of(outcome.links))
        case Published() if new.fingerprints != old.fingerprints:
            db.execute(_KEEP_DOCUMENT, id, *outcome.document)
        case Published(document=Document(response=response)) | Kept(response=bytes(response)):
            db.execute("UPDATE documents SET response = $1 WHERE id = $2", response, id)  # For its headers.
    return structs.replace(new, id=id)


def _numbered(db: Connection, old: CatalogEntry, new: CatalogEntry) -> CatalogEntry:
    """Gives the entry the next change number, if the feed now says something else of it."""
    (before, raw_before), (after, raw_after) = _in_feed(old), _in_feed(new)
    if (before, raw_before) == (after, raw_after) or not (new.listed or old.change):
        return new
    db.execute("UPDATE catalog SET counter = $1", number := last_change(db) + 1)
    return structs.replace(new, change=old.change if before == after else number, raw_change=number)


def _in_feed(entry: CatalogEntry) -> tuple[object, object]:
    if entry.listed:
        return ("listed", entry.fingerprint, entry.is_avoided), entry.raw_fingerprint
    return ("withdrawn", entry.is_gone, entry.is_avoided), None


def keep_markdown(db: Connection, made: list[tuple[CatalogEntry, bytes]]) -> None:
    """Passes over a page that has changed since its Markdown was made."""
    db.many(
        """UPDATE documents SET markdown = $1
           WHERE id = (SELECT id FROM entries WHERE id = $2 AND fingerprint = $3 AND raw_fingerprint = $4)""",
        [(markdown, entry.id, *entry.fingerprints) for entry, markdown in made],
    )


def lacking_markdown(db: Connection, wanted: Iterable[FeedEntry]) -> list[CatalogEntry]:
    query = "SELECT id FROM documents WHERE id = ANY($1) AND markdown IS NULL AND short_digest IS NOT NULL"
    ids = [id for (id,) in db.all(query, [entry.id for entry in wanted if entry.status == 200])]
    return list(entries(db, "id = ANY($1)", ids))


def forget_unlisted(db: Connection, before: float) -> None:
    """Drops tombstones, and pages that were only asked for by name, that were last read before this time."""
    stale = "FROM entries WHERE NOT listed AND read_at < $1"
    db.execute(
        f"UPDATE catalog SET horizon = max(horizon, (SELECT coalesce(max(change), 0) {stale}))", before
    )
    db.execute(f"DELETE FROM documents WHERE id IN (SELECT id {stale})", before)
    db.execute(f"DELETE {stale}", before)


def bytes_used(db: Connection) -> int:
    pages = db.value("PRAGMA page_count") - db.value("PRAGMA freelist_count")
    return int(pages * db.value("PRAGMA page_size"))
