"""A database that many machines share: PostgreSQL, through deadlocks, failovers and frozen peers."""

import logging
import os
import random
import socket
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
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
from eros.runtime.connection import UNDECODABLE, Connection, Contended, Locked, Row, StorageError, Work
from eros.runtime.postgres_upgrade import stored_version, upgrade
from eros.runtime.schema import Schema, with_views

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
_SETTINGS = {"search_path": "eros", "jit": "off", "statement_timeout": 0}
_WRITER_SETTINGS = {
    # Each of a writer's statements has an index, but a young table's statistics do not yet show its worth.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_sort": "off",
    "lock_timeout": 0,
}
_WRITING, _READING = "READ COMMITTED", "REPEATABLE READ READ ONLY"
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
# It would print what it meets while it tidies up after an error, which we report ourselves.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


def open_postgres(url: str, name: str, schema: Schema, *, read_only: bool = False) -> "PostgreSQL":
    """A writer creates or upgrades the tables. `name` stands for the URL in errors. Raises ErosError."""
    database = PostgreSQL(url, name, schema, read_only)
    try:
        database.prepare()
    except BaseException:
        database.close()
        raise
    return database


class PostgreSQL(Connection):
    shared = True

    def __init__(self, url: str, name: str, schema: Schema, read_only: bool) -> None:
        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):  # Its message would quote the password.
            raise UsageError(f"{name} has an unknown parameter, or a % that is no escape") from None
        # Of the URL's hosts, a writer takes whichever is the primary.
        primary = {} if read_only else {"target_session_attrs": "read-write"}
        self._parameters: dict[str, Any] = _NETWORK | primary | given | {"client_encoding": "UTF8"}
        self._parameters["application_name"] = "eros reader" if read_only else _WRITER
        self._settings = _SETTINGS | (
            {} if read_only else _WRITER_SETTINGS | {"eros.version": schema.version}
        )
        self.name, self._schema, self._read_only = name, schema, read_only
        self._version, self._views = 0, ""
        self._writer, self._serial, self._acknowledged = token_hex(8), 0, 0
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
        # A pooler, such as PgBouncer, greets us with a process id of its own making. It may give each
        # transaction to another session, so nothing of ours may outlast one: no setting, cursor or plan.
        self._is_pooled = self._run("SELECT pg_backend_pid()").fetchone() != (self._server.info.backend_pid,)
        scope = "LOCAL" if self._is_pooled else "SESSION"
        settings = "".join(f"SET {scope} {name} = {value}; " for name, value in self._settings.items())
        self._local_settings = settings if self._is_pooled else ""
        if self._is_pooled:
            self._server.prepare_threshold = None
        else:
            self._run(settings)

    def prepare(self) -> None:
        if (encoding := self._server.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise StorageError(
                f"{self.name} is encoded in {encoding}: make one with createdb --encoding UTF8"
            )
        with self._alone(_WRITING):
            version = stored_version(self, self._schema)
        if not self._read_only and version < self._schema.version:
            self._schema.upgrade_when_unused(self.name, lambda: upgrade(self, self._schema))
        elif version:
            self._read_as(version)
        else:
            raise StorageError(f"there is no crawl in {self.name}")

    def _read_as(self, version: int) -> None:
        if version != self._version:
            self._schema.refuse_newer(version, self.name)
            self._version, self._views = version, self._schema.views(version, "eros")

    def execute(self, sql: str, *values: object) -> int:
        with self._statement():
            return self._run(sql, values, prepare=None).rowcount

    def many(self, sql: str, rows: Iterable[Sequence[object]]) -> int:
        if len(listed := list(rows)) < 2:  # A pipeline is not worth setting up.
            return sum(self.execute(sql, *row) for row in listed)
        return self._pipelined(sql, listed, returning=False).rowcount

    def gather(self, sql: str, values: Iterable[Sequence[object]]) -> list[list[Row]]:
        if not (listed := list(values)):
            return []
        results = self._pipelined(with_views(self._views, sql), listed, returning=True).results()
        return [each.fetchall() if each.description else [] for each in results]

    def _pipelined(self, sql: str, values: list[Sequence[object]], returning: bool) -> psycopg.Cursor[Row]:
        with self._statement():
            try:
                self._cursor.executemany(sql, values, returning=returning)
            finally:
                if self._server.pgconn.pipeline_status:  # The server has gone, and libpq has yet to notice.
                    self._server.close()
        return self._cursor

    def each(self, sql: str, *values: object) -> Iterator[Row]:
        # Outside a transaction, a cursor must be told to outlive the statement that declares it.
        if (alone := self._status == TransactionStatus.IDLE) and self._is_pooled:
            yield from self.all(sql, *values)
            return
        name = f"rows{next(self._cursors)}"
        with self._statement(), psycopg.RawServerCursor(self._server, name, withhold=alone) as cursor:
            cursor.itersize = _ROWS_AT_ONCE
            yield from cursor.execute(with_views(self._views, sql), values)

    def all(self, sql: str, *values: object) -> list[Row]:
        with self._statement():
            return self._run(with_views(self._views, sql), values, prepare=None).fetchall()

    def script(self, sql: str) -> None:
        with self._statement():
            self._run(sql)

    def _statement(self) -> AbstractContextManager[None]:
        if self._is_pooled and self._status == TransactionStatus.IDLE:
            return self._transaction(_WRITING)
        # A writer's errors are for `perform` to judge. A reader's caller may be outside `reading`.
        return self._explaining() if self._read_only else nullcontext()

    def _run(
        self, sql: str, values: Sequence[object] = (), prepare: bool | None = False
    ) -> psycopg.Cursor[Row]:
        self._statements += 1
        return self._cursor.execute(sql, values, prepare=prepare)

    def exclude(self, subject: str, keys: Iterable[int] = (0,)) -> None:
        if locks := sorted({key % _LOCKS for key in keys}):
            self.execute(
                "SELECT pg_advisory_xact_lock(hashtext($1), lock) FROM unnest($2::integer[]) AS lock",
                subject,
                locks,
            )

    def writing(self) -> AbstractContextManager[None]:
        return self._alone(_WRITING)

    @contextmanager
    def reading(self) -> Iterator[None]:
        # The lock comes before the snapshot, so an upgrade is either wholly seen or has to wait.
        with self._alone(_READING, "LOCK TABLE version IN ACCESS SHARE MODE; SELECT version FROM version"):
            [(version,)] = self._cursor.set_result(-1)
            self._read_as(version)
            yield

    @contextmanager
    def _alone(self, isolation: str, opening: str = "") -> Iterator[None]:
        """A transaction outside `perform`, which must do its own reconnecting to learn what was lost."""
        with self._explaining():
            if self._server.closed:
                self._connect()
            with self._transaction(isolation, opening):
                yield

    @contextmanager
    def _transaction(self, isolation: str, opening: str = "") -> Iterator[None]:
        try:
            self._run(self._begin(isolation) + opening)
            yield
            self._server.commit()
        finally:
            self._roll_back()

    def _begin(self, isolation: str) -> str:
        return f"BEGIN ISOLATION LEVEL {isolation}; {self._local_settings}"

    def _roll_back(self) -> None:
        with suppress(psycopg.Error):
            self._server.rollback()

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
                self._commit_the_rest(works, first, outcomes)
                return outcomes
            except psycopg.Error as error:
                failure = self._explained(error)
                if isinstance(error, errors.ReadOnlySqlTransaction):  # It is no longer the primary.
                    self._server.close()
                if not self._server.closed:
                    return [failure] * len(works)
                if deadline is None and not self._impatient.is_set():
                    _log.warn("{failure}; waiting for it", failure=failure)
                deadline = deadline or time.monotonic() + OUTAGE_SECONDS
                if time.monotonic() > deadline:
                    self.stop_waiting()
                if self._impatient.wait(0.25):
                    return [failure] * len(works)

    def _commit_the_rest(self, works: Sequence[Work], first: int, outcomes: list[Any]) -> None:
        """An outcome is noted before its commit, whose answer may never come."""
        try:
            self._evict_the_frozen()
            for place in range(len(outcomes), len(works)):
                outcomes.append(self._outcome(works[place], first + place))
            if self._status == TransactionStatus.IDLE:  # No commit is left that would wait for the disk.
                self.execute("UPDATE commits SET at = now() WHERE writer = $1", self._writer)
            else:
                self._server.commit()
                self._acknowledged = self._serial
        finally:
            self._roll_back()

    def _outcome(self, work: Work, serial: int) -> Any:
        """Leaves the transaction open if the work succeeds: one round trip ends it and begins the next."""
        attempts = count()
        while True:
            # The server takes a whole second to notice a deadlock. Whoever tires first gives way sooner.
            patience = round(random.uniform(50, 100) * 2 ** min(next(attempts), 4))
            self._run(
                "COMMIT; " * (self._status != TransactionStatus.IDLE)
                + self._begin(_WRITING)
                + "SET LOCAL synchronous_commit = off; " * (serial < self._serial)
                + f"""INSERT INTO commits VALUES ('{self._writer}', {serial}, now())
                ON CONFLICT (writer) DO UPDATE SET serial = {serial}, at = now();
                SET LOCAL lock_timeout = {1 if self._is_out_of_patience else patience}"""
            )
            try:
                return work(self)
            except Exception as error:
                self._roll_back()
                if isinstance(error, psycopg.Error) and self._server.closed:
                    raise
                if not isinstance(error, _CONFLICTS) or self._is_out_of_patience:
                    return self._explained(error) if isinstance(error, _NOT_OUR_FAULT + _CONFLICTS) else error
            self._evict_the_frozen()

    def _last_committed(self) -> int:
        # The write waits for the old connection's transaction, if the server has yet to end it.
        while True:
            self._evict_the_frozen()
            with suppress(*_CONFLICTS), self._transaction(_WRITING, "SET LOCAL lock_timeout = 1000"):
                serial: int = self.value(
                    """INSERT INTO commits VALUES ($1, 0, now())
                    ON CONFLICT (writer) DO UPDATE SET at = now() RETURNING serial""",
                    self._writer,
                )
                break
            if self._is_out_of_patience:
                self._server.close()  # The next statement then fails.
        if serial < self._acknowledged:
            self._acknowledged = serial
            _log.warn(
                "{name} has come back without its last commits: that work is done again", name=self.name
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
            with suppress(psycopg.Error), self._transaction(_WRITING, "SET LOCAL lock_timeout = 100"):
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
        if isinstance(error, (Contended, errors.LockNotAvailable, errors.DeadlockDetected)):
            return Locked(f"{self.name}: another program holds a lock")
        return StorageError(f"{self.name}: {' '.join(str(error).partition(chr(10))[0].split())}")


class _NumberLoader(Loader):
    """Sums and averages come as SQLite gives them, not as Decimals."""

    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return float(text) if b"." in text else int(text)
