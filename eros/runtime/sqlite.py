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

from eros.runtime.connection import UNDECODABLE, Connection, Row, Schema, StorageError, Unusable, Work
from eros.runtime.sqlite_files import is_cut, is_writable, log_size, require_access

_FROM_POSTGRESQL = {
    r"= ANY\((\$\d+)\)": r"IN (SELECT value FROM json_each(\1))",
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
    """Opens a state file; a writer creates or upgrades it. Raises StorageError.

    What is committed always survives a kill. It survives a power cut too if `durable`.
    """
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise StorageError(
            f"EROS needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or newer, and this Python has"
            f" {sqlite3.sqlite_version}: use a Python that brings its own, such as uv's or conda's"
        )
    require_access(path, read_only=read_only)
    # As a reader, since a writer would move the log into a file that it then had to refuse.
    with closing(SQLite(path, read_only=True)) as database:
        version = database.examine(schema)
    scripts = schema.scripts_after(version, str(path))
    if scripts and read_only:
        raise Unusable(str(path), "empty or of an older version: run its owner on it first")
    database = SQLite(path, read_only)
    try:
        if scripts:
            database._upgrade(schema, version, scripts)
        database.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
    except BaseException:
        database.close()
        raise
    return database


def _reading_mode(path: Path) -> str:
    """The URI parameters with which a reader changes no data, and leaves no file behind."""
    if log_size(path):
        return "mode=ro"
    # Only a connection that may write removes the empty log that it has made.
    return "mode=rw" if is_writable(path) else "mode=ro"


class SQLite(Connection):
    def __init__(self, path: Path, read_only: bool) -> None:
        self.path, self.name = path, str(path)
        self._read_only = read_only
        uri = f"{path.absolute().as_uri()}?{_reading_mode(path) if read_only else 'mode=rw'}"
        try:
            self._sqlite = sqlite3.connect(
                uri, _SHORT_WAIT, isolation_level=None, check_same_thread=False, uri=True
            )
        except sqlite3.Error as error:
            raise self._explained(error) from None
        self.execute(f"PRAGMA query_only = {read_only}")

    def examine(self, schema: Schema) -> int:
        """Returns the file's version, if it is whole and one of ours. It reads no table."""
        with self.reading():
            version = self._version(schema)
            if is_cut(self.path, self.value("PRAGMA page_size"), self.value("PRAGMA page_count")):
                raise self.damaged("its end is missing, as after a copy that did not finish")
        return version

    def _version(self, schema: Schema) -> int:
        if self.value("SELECT count(*) FROM sqlite_schema") == 0:
            return 0
        if self.value("PRAGMA application_id") != schema.application_id:
            raise Unusable(self.name, f"not an EROS {schema.name}")
        return int(self.value("PRAGMA user_version"))

    def _upgrade(self, schema: Schema, version: int, scripts: list[str]) -> None:
        self.execute("PRAGMA page_size = 8192")  # Of a new file. Most records then fit a page.
        self.value("PRAGMA journal_mode = WAL")
        steps = _translated(";\n".join(scripts))
        try:
            self._sqlite.executescript(
                f"""BEGIN IMMEDIATE; {steps};
                PRAGMA application_id = {schema.application_id};
                PRAGMA user_version = {schema.version}; COMMIT"""
            )
        except sqlite3.OperationalError:
            self._sqlite.rollback()
            if self._version(schema) == version:  # Otherwise another process has just done the same.
                raise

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

    def all(self, sql: str, *values: object) -> list[Row]:
        try:
            return self._cursor(sql, values).fetchall()
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def _cursor(self, sql: str, values: Sequence[object]) -> sqlite3.Cursor:
        bound = [msgspec.json.encode(value).decode() if type(value) is list else value for value in values]
        began = time.monotonic()
        while True:
            try:
                return self._sqlite.execute(_translated(sql), bound)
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
        finally:
            self._sqlite.rollback()

    def perform(self, works: Sequence[Work]) -> list[Any]:
        """One commit serves them all; if one fails, each is tried by itself."""
        try:
            with self.writing():
                return [work(self) for work in works]
        except Exception as error:
            return [error] if len(works) == 1 else [self.perform([work])[0] for work in works]

    def _explained(self, error: sqlite3.Error) -> Exception:
        if (code := _code(error)) is None and isinstance(error, sqlite3.OperationalError):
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
