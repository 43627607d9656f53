"""The index file: keeping it up with the crawl, and reading it. These calls block.

One process at a time writes, under a lock of our own; any number may read meanwhile.
"""

import fcntl
import sqlite3
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from msgspec import Struct, json
from msgspec.structs import replace

from eros.apps.search.entries import compact, enter, key_of, update_anchors
from eros.apps.search.stems import SNOWBALL_VERSION
from eros.core.errors import ErosError
from eros.policy.rank import pagerank
from eros.runtime.connection import Connection, Unusable
from eros.runtime.schema import Schema
from eros.runtime.sqlite import open_sqlite
from eros.runtime.sqlite_files import is_writable
from eros.runtime.state import cache_folder, make_state
from eros.store.changes import ChangeCursor, CrawlId, WrongCursor
from eros.store.keys import number
from eros.store.location import Location
from eros.store.reader import Snapshot, reading

_SCHEMA = Schema("search index", 0x45524F49, Path(__file__).with_name("schema"))
# Raise the number with any change to the schema or to what is put in it.
# Words follow Unicode and Snowball.
FORMAT = f"4 {unicodedata.unidata_version} {SNOWBALL_VERSION}"

_BATCH = 250
# PageRank reads the whole crawl, so it waits until this share of the records has changed.
_RERANK_AFTER = 0.02


class NoIndex(ErosError):
    """There is none yet, or it was of no use and has been removed. `update` makes one."""


class _IndexState(Struct, frozen=True):
    format: str
    crawl: CrawlId | None
    cursor: dict[str, int] = {}
    unranked: int = 0  # changes that PageRank has not seen


def index_file(location: Location) -> Path:
    """It lies in the state directory, for a crawl in PostgreSQL too, unless this user cannot write there."""
    path = location.state / (f"search{number(str(location)):+x}.db" if location.database else "search.db")
    if is_writable(path):
        return path
    return cache_folder() / f"search{number(str(path.resolve())):+x}.db"


def update(location: Location, watch: Callable[[int], object] = lambda entered: None) -> None:
    """Brings the index up to date, or makes it anew. `watch` is told how many records have been entered."""
    location.open_to_read().close()  # Where there is no crawl, nothing is to be left behind.
    make_state((path := index_file(location)).parent)
    # The view is taken under the lock, so that it is never older than the index.
    with _locked(path), reading(location, with_links=True) as reader:
        try:
            _catch_up(path, reader, watch)
        except NoIndex:
            _remove(path)
            _catch_up(path, reader, watch)


@contextmanager
def reading_index(location: Location) -> Iterator[Connection]:
    """One steady view of the index as it is. Raises NoIndex."""
    path = index_file(location)
    try:
        with _opened(path, read_only=True) as db, db.reading():
            db.one("SELECT 1 FROM progress")  # The view begins here, so no later one of the store is older.
            yield db
    except NoIndex:
        if path.exists():
            # Whoever holds the lock may be making the file just now.
            with suppress(BlockingIOError), _locked(path, fcntl.LOCK_NB):
                _remove(path)
        raise


@contextmanager
def writing_index(location: Location) -> Iterator[Connection]:
    """One transaction. Raises NoIndex."""
    path = index_file(location)
    with _locked(path), _opened(path, read_only=False) as db, db.writing():
        yield db


def is_behind(db: Connection, reader: Snapshot) -> bool:
    """Raises NoIndex if the index is not this crawl's."""
    return _progress(db, reader).cursor != reader.changes.end().changes


def _catch_up(path: Path, reader: Snapshot, watch: Callable[[int], object]) -> None:
    """What is interrupted is not lost: the next time, records that were entered are passed over."""
    with _opened(path, read_only=False) as db:
        with db.writing():
            progress = _progress(db, reader)
        changes, entered = reader.changes.records(ChangeCursor(progress.crawl, progress.cursor)), 0
        for first in changes:
            with db.writing():
                news = enter(db, first) + sum(enter(db, record) for record in islice(changes, _BATCH - 1))
                progress = _keep(db, replace(progress, unranked=progress.unranked + news))
            watch(entered := entered + news)
        while db.one("SELECT 1 FROM relinked LIMIT 1"):
            with db.writing():
                update_anchors(db, _BATCH)
        with db.writing():
            if entered and not progress.cursor:
                compact(db)
            due = progress.unranked > _RERANK_AFTER * (db.value("SELECT max(id) FROM pages") or 0)
            if due and find_spec("numpy"):
                _rank(db, reader)
                progress = replace(progress, unranked=0)
            _keep(db, replace(progress, cursor=dict(reader.changes.end().changes)))


def _progress(db: Connection, reader: Snapshot) -> _IndexState:
    kept = db.value("SELECT json FROM progress")
    progress = json.decode(kept, type=_IndexState) if kept else _IndexState(FORMAT, None)
    if progress.format != FORMAT:
        raise NoIndex("the search index is outdated")
    try:
        reader.changes.check(ChangeCursor(progress.crawl, progress.cursor))
    except WrongCursor as error:
        raise NoIndex(f"the search index {error.fault}") from None
    return replace(progress, crawl=progress.crawl or reader.changes.end().crawl)


def _keep(db: Connection, progress: _IndexState) -> _IndexState:
    if (data := json.encode(progress)) != db.value("SELECT json FROM progress"):
        db.execute("REPLACE INTO progress (rowid, json) VALUES (1, $1)", data)
    return progress


def _rank(db: Connection, reader: Snapshot) -> None:
    graph = reader.graph.pages()
    ranks = pagerank(graph.sources, graph.targets, len(graph.names)).tolist()
    db.many("UPDATE pages SET rank = $2 WHERE key = $1", zip(map(key_of, graph.names), ranks, strict=True))


@contextmanager
def _opened(path: Path, *, read_only: bool) -> Iterator[Connection]:
    """Any fault of this file's, whenever it shows, is NoIndex."""
    if read_only and not path.exists():
        raise NoIndex("the search index has yet to be made")
    try:
        with closing(open_sqlite(path, _SCHEMA, read_only=read_only, durable=False)) as db:
            yield db
    except Unusable as error:
        if error.where != str(path):  # It is the store.
            raise
        raise NoIndex(str(error)) from None
    except sqlite3.DatabaseError as error:
        raise NoIndex(f"{path} is damaged: {error}") from None


@contextmanager
def _locked(path: Path, flags: int = 0) -> Iterator[None]:
    try:
        lock = path.with_suffix(".lock").open("ab")
    except OSError as error:
        raise ErosError(f"cannot keep a search index in {path.parent}: {error.strerror}") from None
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX | flags)
        yield


def _remove(path: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
