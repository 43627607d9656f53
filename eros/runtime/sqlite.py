"""State files: SQLite in WAL mode, with a schema version."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from eros.runtime.connection import Connection, Row, Schema, StorageError, Work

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
_LOCK_WAIT = 60.0


def open_sqlite(path: Path, schema: Schema, *, read_only: bool = False, durable: bool = True) -> "SQLite":
    """Opens a state file; a writer creates or upgrades it. Raises StorageError.

    What is committed always survives a kill. It survives a power cut too if `durable`.
    """
    database = SQLite(path, read_only)
    try:
        with database.explaining():
            database.prepare(schema, durable)
    except BaseException:
        database.close()
        raise
    return database


class SQLite(Connection):
    def __init__(self, path: Path, read_only: bool) -> None:
        self.path = path
        self._read_only = read_only
        try:
            # Closing any descriptor of a file would drop the locks of this process's other connections.
            if not os.access(path, os.R_OK if read_only else os.R_OK | os.W_OK) or not path.is_file():
                os.close(os.open(path, os.O_RDONLY if read_only else os.O_RDWR | os.O_CREAT, 0o600))
        except OSError as error:
            raise StorageError(f"cannot open {path}: {error.strerror}") from None
        self._sqlite = sqlite3.connect(path, _LOCK_WAIT, isolation_level=None, check_same_thread=False)

    def prepare(self, schema: Schema, durable: bool) -> None:
        if self._read_only:
            self.execute("PRAGMA query_only = ON")
        with self.reading():
            version = self._version(schema)
        if scripts := schema.scripts_after(version, self.path):
            if self._read_only:
                raise StorageError(f"{self.path} is empty or of an older version: run its owner on it first")
            self._upgrade(schema, version, scripts)
        self.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")

    def _version(self, schema: Schema) -> int:
        if self.value("SELECT count(*) FROM sqlite_schema") == 0:
            return 0
        if self.value("PRAGMA application_id") != schema.application_id:
            raise StorageError(f"{self.path} is not an EROS {schema.name}")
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
        return self._sqlite.executemany(_translated(sql), rows).rowcount

    def each(self, sql: str, *values: object) -> Iterator[Row]:
        return self._cursor(sql, values)

    def all(self, sql: str, *values: object) -> list[Row]:
        return self._cursor(sql, values).fetchall()

    def _cursor(self, sql: str, values: Sequence[object]) -> sqlite3.Cursor:
        bound = [msgspec.json.encode(value).decode() if type(value) is list else value for value in values]
        return self._sqlite.execute(_translated(sql), bound)

    def writing(self) -> AbstractContextManager[None]:
        # A read that turns into a write fails at once if another has written since.
        return self._transaction("BEGIN IMMEDIATE")

    def reading(self) -> AbstractContextManager[None]:
        return self._transaction("BEGIN")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self.explaining():
            self._sqlite.execute(begin)
            try:
                yield
                self._sqlite.commit()
            finally:
                self._sqlite.rollback()

    def perform(self, works: Sequence[Work]) -> list[Any]:
        """One commit serves them all; if one fails, each is tried by itself."""
        try:
            with self.writing():
                return [work(self) for work in works]
        except Exception as error:
            return [error] if len(works) == 1 else [self.perform([work])[0] for work in works]

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", None)
            if (kind := code and code & 0xFF) in _OUR_FAULT:
                raise
            raise StorageError(f"{self.path}{' is damaged' * (kind in _DAMAGED)}: {error}") from None

    def close(self) -> None:
        self._sqlite.close()


@lru_cache(maxsize=512)
def _translated(sql: str) -> str:
    for theirs, ours in _FROM_POSTGRESQL.items():
        sql = re.sub(theirs, ours, sql)
    return sql
