"""A database that many machines share: PostgreSQL, through deadlocks, restarts and frozen peers."""

import os
import random
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from secrets import token_hex
from threading import Event, Thread
from typing import Any

import psycopg
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from twisted.logger import Logger

from eros.core.errors import UsageError
from eros.runtime.connection import (
    UNDECODABLE,
    Connection,
    Contended,
    Row,
    Schema,
    StorageError,
    Unusable,
    Work,
)

# How long a writer waits for a server that has gone away.
OUTAGE_SECONDS = 600.0
# A transaction that has been silent for this long is ended, well before its robot's leases are.
FROZEN_SECONDS = 10.0
# A process that is stopping hangs up on a server that has answered nothing for this long.
_SILENT_SECONDS = 5.0

_WRITER = "eros writer"
_ROWS_AT_ONCE = 200
# The server's table of locks is small, so keys share this many.
_LOCKS = 128
# A server whose machine has vanished is noticed in half a minute. The URL may say otherwise.
_NETWORK = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
_SETTINGS = "SET search_path = eros; SET jit = off; SET client_encoding = 'UTF8'; SET statement_timeout = 0"
# Each of a writer's statements has an index, but a young table's statistics do not yet show its worth.
_WRITER_SETTINGS = """SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off;
    SET default_transaction_isolation = 'read committed'"""
_OUR_TABLES = """CREATE TABLE version (application_id BIGINT NOT NULL, version INTEGER NOT NULL);
    CREATE TABLE commits (writer TEXT PRIMARY KEY, serial BIGINT NOT NULL, at TIMESTAMPTZ NOT NULL)"""
_CONFLICTS = Contended, errors.LockNotAvailable, errors.DeadlockDetected, errors.SerializationFailure
_NOT_OUR_FAULT = (
    psycopg.OperationalError,
    psycopg.InternalError,
    errors.InsufficientPrivilege,
    errors.DuplicateTable,
    errors.UndefinedTable,
    *UNDECODABLE,
)

_log = Logger()


def open_postgres(url: str, name: str, schema: Schema, *, read_only: bool = False) -> "PostgreSQL":
    """A writer creates or upgrades the tables. `name` stands for the URL in errors. Raises ErosError."""
    database = PostgreSQL(url, name, read_only)
    try:
        database.prepare(schema)
    except BaseException:
        database.close()
        raise
    return database


class PostgreSQL(Connection):
    shared = True

    def __init__(self, url: str, name: str, read_only: bool) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # Its message would quote the password.
            raise UsageError(f"{name} has an unknown parameter, or a % that is no escape") from None
        self._parameters: dict[str, Any] = _NETWORK | given
        self._parameters["application_name"] = "eros reader" if read_only else _WRITER
        self.name, self._read_only = name, read_only
        self._writer, self._serial = token_hex(8), 0
        self._cursors = count()
        self._impatient, self._closed = Event(), Event()
        self._statements = 0
        self._evicted_at = 0.0
        with self._explaining():
            self._connect()

    def _connect(self) -> None:
        self._server = psycopg.connect(autocommit=True, cursor_factory=psycopg.RawCursor, **self._parameters)
        self._server.adapters.register_loader("numeric", _NumberLoader)
        self._cursor = self._server.cursor()
        self._script(_SETTINGS if self._read_only else f"{_SETTINGS}; {_WRITER_SETTINGS}")

    def prepare(self, schema: Schema) -> None:
        if (encoding := self._server.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise StorageError(
                f"{self.name} is encoded in {encoding}: make one with createdb --encoding UTF8"
            )
        with self.reading():
            if not schema.scripts_after(self._version(schema), self.name):
                return
        if self._read_only:
            raise StorageError(f"there is no crawl in {self.name}, or it is of an older version")
        with self.writing():
            # Of several that start at once, one does the work and the others find it done.
            self.exclude("schema")
            if not self.value("SELECT 1 FROM pg_namespace WHERE nspname = 'eros'"):
                self._script("CREATE SCHEMA eros")
            if not (version := self._version(schema)):
                self._script(_OUR_TABLES)
            for script in schema.scripts_after(version, self.name):
                self._script(script)
            self.execute("DELETE FROM version")
            self.execute("INSERT INTO version VALUES ($1, $2)", schema.application_id, schema.version)

    def _version(self, schema: Schema) -> int:
        if not self.value("SELECT 1 FROM pg_tables WHERE schemaname = 'eros' AND tablename = 'version'"):
            return 0
        version = self.value("SELECT version FROM version WHERE application_id = $1", schema.application_id)
        if version is None:
            raise Unusable(self.name, f"not an EROS {schema.name}")
        return int(version)

    def execute(self, sql: str, *values: object) -> int:
        return self._run(sql, values).rowcount

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        if len(listed := list(rows)) < 2:  # A pipeline is not worth setting up.
            return sum(self.execute(sql, *row) for row in listed)
        self._cursor.executemany(sql, listed)
        return self._cursor.rowcount

    def each(self, sql: str, *values: object) -> Iterator[Row]:
        # Outside a transaction, a cursor must be told to outlive the statement that declares it.
        alone = self._status == TransactionStatus.IDLE
        with psycopg.RawServerCursor(self._server, f"rows{next(self._cursors)}", withhold=alone) as cursor:
            cursor.itersize = _ROWS_AT_ONCE
            yield from cursor.execute(sql, values)

    def all(self, sql: str, *values: object) -> list[Row]:
        return self._run(sql, values).fetchall()

    def _run(self, sql: str, values: Sequence[object], prepare: bool | None = None) -> psycopg.Cursor[Row]:
        self._statements += 1
        return self._cursor.execute(sql, values, prepare=prepare)

    def exclude(self, subject: str, keys: Iterable[int] = (0,)) -> None:
        if locks := sorted({key % _LOCKS for key in keys}):
            self.execute(
                "SELECT pg_advisory_xact_lock(hashtext($1), lock) FROM unnest($2::integer[]) AS lock",
                subject,
                locks,
            )

    def _script(self, sql: str) -> None:
        self._run(sql, (), prepare=False)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._alone("BEGIN"):
            yield

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._alone("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"):
            yield

    @contextmanager
    def _alone(self, begin: str) -> Iterator[None]:
        """A transaction outside `perform`, which must do its own reconnecting to learn what was lost."""
        with self._explaining():
            if self._server.closed:
                self._connect()
            with self._transaction(begin):
                yield

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        try:
            self._script(begin)
            yield
            self._server.commit()
        except BaseException:
            with suppress(psycopg.Error):
                self._server.rollback()
            raise

    def perform(self, works: Sequence[Work]) -> list[Any]:
        """Each has its own transaction, so that locks are brief; one flush to disk serves them all.

        Each also writes its serial number, which tells after a lost connection how many were committed.
        """
        first, outcomes, deadline = self._serial + 1, list[Any](), None
        self._serial += len(works)
        while True:
            try:
                if self._server.closed:
                    if self._is_out_of_patience:
                        return [StorageError(f"{self.name}: the connection is lost")] * len(works)
                    self._connect()
                    del outcomes[max(self._last_committed() + 1 - first, 0) :]
                while len(outcomes) < len(works):
                    self._commit(works[len(outcomes)], first + len(outcomes), outcomes)
                self.execute("UPDATE commits SET at = now() WHERE writer = $1", self._writer)
                return outcomes
            except psycopg.Error as error:
                failure = self._explained(error)
                if not self._server.closed:
                    return [failure] * len(works)
                if deadline is None and not self._impatient.is_set():
                    _log.warn("{failure}; waiting for it", failure=failure)
                deadline = deadline or time.monotonic() + OUTAGE_SECONDS
                if time.monotonic() > deadline:
                    self.stop_waiting()
                if self._impatient.wait(0.25):
                    return [failure] * len(works)

    def _commit(self, work: Work, serial: int, outcomes: list[Any]) -> None:
        """Its outcome is noted before the commit, whose answer may never come."""
        place = len(outcomes)
        for attempt in count():
            self._evict_the_frozen()
            # The server takes a whole second to notice a deadlock. Whoever tires first gives way sooner.
            patience = round(random.uniform(50, 100) * 2 ** min(attempt, 4))
            patience = 1 if self._is_out_of_patience else patience
            try:
                with self._transaction(
                    f"""BEGIN; SET LOCAL synchronous_commit = off; SET LOCAL lock_timeout = {patience};
                    INSERT INTO commits VALUES ('{self._writer}', {serial}, now())
                    ON CONFLICT (writer) DO UPDATE SET serial = {serial}"""
                ):
                    outcomes[place:] = [work(self)]
            except _CONFLICTS:
                if not self._is_out_of_patience:
                    continue
                outcomes[place:] = [StorageError(f"{self.name}: another writer holds a lock")]
            except Exception as error:
                if isinstance(error, psycopg.Error) and self._server.closed:
                    raise
                outcomes[place:] = [self._explained(error) if isinstance(error, _NOT_OUR_FAULT) else error]
            return

    def _last_committed(self) -> int:
        # The write waits for the old connection's transaction, if the server has yet to end it.
        while True:
            self._evict_the_frozen()
            with suppress(*_CONFLICTS), self._transaction("BEGIN; SET LOCAL lock_timeout = 1000"):
                serial: int = self.value(
                    """INSERT INTO commits VALUES ($1, 0, now())
                    ON CONFLICT (writer) DO UPDATE SET at = now() RETURNING serial""",
                    self._writer,
                )
                return serial

    def _evict_the_frozen(self) -> None:
        """The server's own timeouts miss a writer that froze while it sent a batch, or received rows."""
        if (now := time.monotonic()) > self._evicted_at + FROZEN_SECONDS / 5:
            self._evicted_at = now
            with suppress(errors.InsufficientPrivilege):
                self.execute(
                    """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                    WHERE datname = current_database() AND application_name = $1 AND backend_xid IS NOT NULL
                        AND wait_event_type = 'Client' AND state_change < now() - $2 * interval '1 s'""",
                    _WRITER,
                    FROZEN_SECONDS,
                )

    def stop_waiting(self) -> None:
        super().stop_waiting()
        if not self._impatient.is_set():
            self._impatient.set()
            Thread(target=self._hang_up_on_silence, name="database watchdog", daemon=True).start()

    def _hang_up_on_silence(self) -> None:
        """Nothing else ends a statement that a frozen server never answers."""
        seen = self._statements
        while not self._closed.wait(_SILENT_SECONDS):
            with suppress(psycopg.Error, OSError):
                if seen == self._statements and self._status == TransactionStatus.ACTIVE:
                    with socket.socket(fileno=os.dup(self._server.fileno())) as connection:
                        connection.shutdown(socket.SHUT_RDWR)
            seen = self._statements

    @property
    def _status(self) -> int:
        return self._server.pgconn.transaction_status

    def close(self) -> None:
        if self._serial:
            with suppress(psycopg.Error):
                self.execute(
                    """DELETE FROM commits WHERE writer IN (SELECT writer FROM commits
                    WHERE writer = $1 OR at < now() - interval '30 days' FOR UPDATE SKIP LOCKED)""",
                    self._writer,
                )
        self._closed.set()
        self._server.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except _NOT_OUR_FAULT as error:
            raise self._explained(error) from None

    def _explained(self, error: Exception) -> StorageError:
        if isinstance(error, UNDECODABLE):
            return self.damaged(error)
        return StorageError(f"{self.name}: {' '.join(str(error).partition(chr(10))[0].split())}")


class _NumberLoader(Loader):
    """Sums and averages come as SQLite gives them, not as Decimals."""

    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return float(text) if b"." in text else int(text)
