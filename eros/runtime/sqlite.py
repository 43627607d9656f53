"""State files: SQLite in WAL mode, with a schema version."""

import re
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from eros.runtime.connection import UNDECODABLE, Connection, Locked, Row, StorageError, Unusable, Work
from eros.runtime.schema import Schema, with_views
from eros.runtime.sqlite_files import Access, back_up, is_cut, last_change, reading_access, require_access

_FROM_POSTGRESQL = {
    r"= ANY\((\$\d+)\)": r"IN (SELECT value FROM json_each(\1))",
    r"unnest\((\$\d+)::bigint\[\]\) AS (\w+) \(value\)": r"json_each(\1) AS \2",
    r"\$(\d+)": r"?\1",
    r"\bgreatest\(": "max(",
    r"\bleast\(": "min(",
    r"extract\(epoch FROM clock_timestamp\(\)\)": "CAST(strftime('%s') AS REAL)",
    r' COLLATE "C"': "",
    r"ALTER TABLE \w+ ALTER \w+ SET STATISTICS 0;": "",
    r"FOR (UPDATE|KEY SHARE)( OF \w+)?( SKIP LOCKED)?": "",  # There is one writer at a time.
}
_DAMAGED = frozenset({sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB})
_OUR_FAULT = frozenset({None, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH})
_BUSY = frozenset({sqlite3.SQLITE_BUSY, sqlite3.SQLITE_BUSY_RECOVERY})
# SQLite hears no signal while it waits for a lock, so the wait is made of short ones.
_LOCK_WAIT, _SHORT_WAIT = 60.0, 0.25
_OLDEST_SQLITE = 3, 35  # for RETURNING


def open_sqlite(path: Path, schema: Schema, *, read_only: bool = False, durable: bool = True) -> "SQLite":
    """A writer creates or upgrades the file, and a reader takes it as it is. Raises StorageError.

    What is committed always survives a kill. It survives a power cut too if `durable`.
    """
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StorageError(
            f"EROS needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or newer, and this Python has"
            f" {sqlite3.sqlite_version}: use a Python that brings its own, such as uv's or conda's"
        )
    require_access(path, read_only=read_only)
    if not read_only:
        schema.upgrade_when_unused(str(path), lambda: _upgrade(path, schema))
    database = SQLite(path, read_only)
    try:
        if not read_only:
            database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        if not database.examine(schema):
            raise Unusable(str(path), "empty")
    except BaseException:
        database.close()
        raise
    return database


def _upgrade(path: Path, schema: Schema) -> None:
    while True:
        # As a reader, since a writer would move the log into a file that it then had to refuse.
        with closing(SQLite(path, read_only=True)) as database:
            if (version := database.examine(schema)) == schema.version:
                return
        with closing(SQLite(path, read_only=False)) as database:
            database.upgrade(schema, version)


class SQLite(Connection):
    def __init__(self, path: Path, read_only: bool) -> None:
        self.path, self.name = path, str(path)
        self._read_only, self._views = read_only, ""
        self._opened_as = last_change(path)
        access = reading_access(path) if read_only else Access.WRITE
        self._is_unlocked = access in (Access.FILE_UNLOCKED, Access.FILE_AND_LOG_UNLOCKED)
        uri = f"{path.absolute().as_uri()}?{access}"
        try:
            self._sqlite = sqlite3.connect(
                uri, _SHORT_WAIT, isolation_level=None, check_same_thread=False, uri=True
            )
        except sqlite3.Error as error:
            raise self._explained(error) from None
        self.execute(f"PRAGMA query_only = {read_only}")
        if access is Access.FILE_AND_LOG_UNLOCKED:
            self.execute("PRAGMA locking_mode = EXCLUSIVE")  # The log's index is then kept in memory.

    def examine(self, schema: Schema) -> int:
        """Returns the file's version, if it is whole and one of ours. It reads no table.

        The version holds while this connection is open, since an upgrade needs the file to itself.
        """
        with self.reading():
            version = self._version(schema)
            if is_cut(self.path, self.value("PRAGMA page_size"), self.value("PRAGMA page_count")):
                raise self.damaged("its end is missing, as after a copy that did not finish")
        schema.refuse_newer(version, self.name)
        self._views = schema.views(version, "main")
        return version

    def _version(self, schema: Schema) -> int:
        if self.value("SELECT count(*) FROM sqlite_schema") == 0:
            return 0
        if self.value("PRAGMA application_id") != schema.application_id:
            raise Unusable(self.name, f"not an EROS {schema.name}")
        return int(self.value("PRAGMA user_version"))

    def upgrade(self, schema: Schema, version: int) -> None:
        """Does nothing if the file is no longer of that version. Raises Locked while others have it open."""
        if version:
            # Every open connection holds a shared lock, even an idle one. Ours lasts until we close.
            self._waits_until = 0
            self.execute("PRAGMA locking_mode = EXCLUSIVE")
            with self.writing():
                if self._version(schema) != version:
                    return
            backup = self.path.with_name(f"{self.path.name}.v{version}.backup")
            schema.announce(self.name, version, str(backup))
            back_up(self._sqlite, backup)
        self.execute("PRAGMA page_size = 8192")  # Of a new file. Most records then fit a page.
        self.value("PRAGMA journal_mode = WAL")
        with self.writing():
            if self._version(schema) == version:
                schema.apply(self, version, schema.version)
                self.execute(f"PRAGMA application_id = {schema.application_id}")
                self.execute(f"PRAGMA user_version = {schema.version}")

    def script(self, sql: str) -> None:
        """Python's `executescript` would first commit the transaction."""
        statement = ""
        for piece in re.split("(?<=;)", sql):
            if sqlite3.complete_statement(statement := statement + piece):
                self.execute(statement)
                statement = ""
        self.execute(statement)

    def execute(self, sql: str, *values: object) -> int:
        return self._cursor(sql, values).rowcount

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        try:
            return self._sqlite.executemany(_translated(sql), rows).rowcount
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def each(self, sql: str, *values: object) -> Iterator[Row]:
        try:
            # With `yield from`, dropping this iterator would close a cursor whose connection may have gone.
            for row in self._cursor(sql, values):  # noqa: UP028
                yield row
        except sqlite3.Error as error:
            raise self._explained(error) from None
        self._require_unchanged()

    def all(self, sql: str, *values: object) -> list[Row]:
        try:
            rows = self._cursor(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from None
        self._require_unchanged()
        return rows

    def _require_unchanged(self) -> None:
        """A writer cannot see a reader that holds no lock, and may change pages under it."""
        if self._is_unlocked and last_change(self.path) != self._opened_as:
            raise StorageError(f"{self.path} was written to while it was being read: try again")

    def _cursor(self, sql: str, values: Sequence[object]) -> sqlite3.Cursor:
        bound = [msgspec.json.encode(value).decode() if type(value) is list else value for value in values]
        began = time.monotonic()
        while True:
            try:
                return self._sqlite.execute(_translated(with_views(self._views, sql)), bound)
            except sqlite3.Error as error:
                if _code(error) not in _BUSY or time.monotonic() > began + _LOCK_WAIT:
                    raise self._explained(error) from None
                if self._is_out_of_patience:
                    self._sqlite.execute("PRAGMA busy_timeout = 0")
                    raise self._explained(error) from None

    @contextmanager
    def writing(self) -> Iterator[None]:
        # A read that turns into a write fails at once if another has written since.
        with self._transaction("BEGIN IMMEDIATE"):
            yield
            self.execute("COMMIT")

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self.execute(begin)
        try:
            yield
        except UNDECODABLE as error:
            raise self.damaged(error) from None
        except (AttributeError, TypeError):
            # A damaged row may come with values of the wrong kind. The check is slow, but this is rare.
            if (verdict := self.value("PRAGMA quick_check(1)")) != "ok":
                raise self.damaged(verdict.splitlines()[-1]) from None
            raise
        finally:
            self._sqlite.rollback()

    def perform(self, works: Sequence[Work]) -> list[Any]:
        """One commit serves them all; if one fails, each is tried by itself."""
        try:
            with self.writing():
                return [work(self) for work in works]
        except Exception as error:
            return [error] if len(works) == 1 else [self.perform([work])[0] for work in works]

    def damaged(self, evidence: object) -> Unusable:
        self._require_unchanged()
        return super().damaged(evidence)

    def _explained(self, error: sqlite3.Error) -> Exception:
        if (code := _code(error)) in _BUSY:
            return Locked(f"{self.path}: {error}")
        if code is None and isinstance(error, sqlite3.OperationalError):
            return self.damaged("it holds text that is not UTF-8")
        if (kind := code and code & 0xFF) in _DAMAGED:
            return self.damaged(error)
        return error if kind in _OUR_FAULT else StorageError(f"{self.path}: {error}")

    def close(self) -> None:
        if not self._read_only:
            # SQLite leaves this to the last connection, which may be a reader's.
            with suppress(sqlite3.Error):
                self._sqlite.execute("PRAGMA wal_checkpoint(PASSIVE)")
        self._sqlite.close()


def _code(error: sqlite3.Error) -> int | None:
    """None for the errors of Python's module."""
    return getattr(error, "sqlite_errorcode", None)


@lru_cache(maxsize=512)
def _translated(sql: str) -> str:
    for theirs, ours in _FROM_POSTGRESQL.items():
        sql = re.sub(theirs, ours, sql)
    return sql
