"""The requests that wait for an answer: rows on disk, and in memory the turns that senders take."""

from collections import OrderedDict
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from math import ceil, inf
from pathlib import Path

from twisted.python.failure import Failure

from eros.core.addresses import Address, network
from eros.protocol import line
from eros.protocol.messages import RefusalReason
from eros.protocol.requests import Request
from eros.runtime.connection import Connection, StorageError
from eros.runtime.database import Database
from eros.runtime.schema import Schema
from eros.runtime.sqlite import open_sqlite
from eros.runtime.tasks import Reactor, Signal
from eros.server.log import ThrottledLog
from eros.server.udp.quotas import Limits

# Counted from the last poll, or from the server's start: time that it was down is no sign of a robot's going.
LIFETIME = 3600

_FILE = "queue.db"
_SCHEMA = Schema("request queue", 0x45525351, Path(__file__).with_name("schema"))


class Refusal(Exception):
    """A request is turned away. With no `retry_after`, waiting will not help."""

    def __init__(self, reason: RefusalReason, retry_after: float | None = None) -> None:
        self.reason = reason
        self.retry_after = None if retry_after is None else ceil(retry_after)


@dataclass(eq=False, slots=True)
class Job:
    """A request that we have taken on. `body` stays as text, a tenth the size of what it parses to."""

    id: str
    body: bytes
    peer: Address
    local: str | None
    destination: Address | None
    asked_at: float
    failures: int = 0
    sender: str = field(init=False)

    def __post_init__(self) -> None:
        self.sender = network(self.peer.host)

    @property
    def is_line(self) -> bool:
        return line.is_line(self.body)

    def request(self, site: str) -> Request:
        """Raises Malformed, or Refusal."""
        request = line.parse(self.body, site) if self.is_line else Request.decode(self.body)
        if request.site != site:
            raise Refusal(RefusalReason.SITE)
        return request


class Queue:
    """A deferred queue that survives a crash.

    `get` only lends a job. It comes round again until it is `answered`, and after a restart until `discard`.
    """

    def __init__(self, reactor: Reactor, database: Database, stored: Iterable[Job], limits: Limits) -> None:
        self._reactor, self._database, self._limits = reactor, database, limits
        self._warn = ThrottledLog(reactor)
        self._changed = Signal(reactor)
        self._polled: OrderedDict[str, tuple[Job, float]] = OrderedDict()  # the longest silent first
        self._turns: dict[str, dict[Job, float]] = {}  # by sender, each job with the time that it is due
        for job in stored:
            self._add(job, due=0)

    def __len__(self) -> int:
        return len(self._polled)

    def __contains__(self, job: Job) -> bool:
        return job in self._turns.get(job.sender, ())

    def has_room(self, sender: str) -> bool:
        """A sender may fill no more than it leaves to the others."""
        return len(self._turns.get(sender, ())) < min(
            self._limits.sender_queue, self._limits.queue - len(self)
        )

    async def put(self, job: Job) -> None:
        """Returns once the job is safe on disk. Raises StorageError."""
        self._add(job, due=inf)
        try:
            await self._database.run(_insert, job)
        except StorageError:
            self.answered(job)
            raise
        if job in self:
            self._turns[job.sender][job] = 0
            self.wake()

    def is_stored(self, job: Job) -> bool:
        return job in self and self._turns[job.sender][job] != inf

    def poll(self, id: str) -> Job | None:
        """The waiting job with this id, which now lasts for another lifetime."""
        if id not in self._polled:
            return None
        job, _ = self._polled.pop(id)
        self._polled[id] = job, self._reactor.seconds()
        return job

    async def get(self, is_served: Callable[[str], bool]) -> Job:
        """The first job that is due, of the first sender in turn that `is_served`."""
        while True:
            now, soonest = self._reactor.seconds(), inf
            for sender in filter(is_served, self._turns):
                for job, due in self._turns[sender].items():
                    if due <= now:
                        return job
                    soonest = min(soonest, due)
            await self._changed.wait(None if soonest == inf else soonest - now)

    def wake(self) -> None:
        """Has `get` look again, since a sender that was passed over may now be served."""
        self._changed.fire()

    def postpone(self, job: Job, seconds: float) -> None:
        """Ends its sender's turn, and puts the job behind that sender's others."""
        if job in self:
            jobs = self._turns.pop(job.sender)
            del jobs[job]
            jobs[job] = self._reactor.seconds() + seconds
            self._turns[job.sender] = jobs

    def answered(self, job: Job) -> None:
        """Ends its sender's turn. The job waits no more, but stays on disk."""
        if job in self:
            jobs = self._turns.pop(job.sender)
            del jobs[job], self._polled[job.id]
            if jobs:
                self._turns[job.sender] = jobs

    def discard(self, job: Job) -> None:
        self.answered(job)
        self._database.run(_delete, job.id).addErrback(self._not_deleted)

    def expire(self) -> None:
        while self._polled:
            job, polled_at = next(iter(self._polled.values()))
            if self._reactor.seconds() < polled_at + LIFETIME:
                return
            self.discard(job)

    def abandon(self, sender: str, silent_since: float) -> None:
        """Discards the requests of a robot that has gone, lest they hold up the next at its address.

        If one of them is wanted after all, its next poll queues it again. A line has no poll, and stays.
        """
        for job in list(self._turns.get(sender, ())):
            if not job.is_line and self._polled[job.id][1] <= silent_since:
                self.discard(job)

    def _add(self, job: Job, due: float) -> None:
        self._polled[job.id] = job, self._reactor.seconds()
        self._turns.setdefault(job.sender, {})[job] = due

    def _not_deleted(self, failure: Failure) -> None:
        """The row costs one needless answer after the next start."""
        failure.trap(StorageError)
        self._warn("Cannot delete a finished request", failure.value)


def open_queue(state: Path) -> tuple[Connection, list[Job]]:
    """The queue's file, and the jobs in it. Raises StorageError."""
    connection = open_sqlite(state / _FILE, _SCHEMA)
    connection.execute("PRAGMA cache_size = 32")  # Pages. After this one read, rows only come and go.
    with connection.reading():
        rows = connection.all(
            "SELECT id, body, peer, local, destination, asked_at FROM requests ORDER BY rowid"
        )
    return connection, [
        Job(id, body, Address.parse(peer, 0), local, destination and Address.parse(destination, 0), asked_at)
        for id, body, peer, local, destination, asked_at in rows
    ]


def count_stored(state: Path) -> int:
    """For a process other than the server."""
    with closing(open_sqlite(state / _FILE, _SCHEMA, read_only=True)) as connection, connection.reading():
        return int(connection.value("SELECT count(*) FROM requests"))


def _insert(connection: Connection, job: Job) -> None:
    where = str(job.peer), job.local, job.destination and str(job.destination)
    insert = "INSERT OR REPLACE INTO requests VALUES ($1, $2, $3, $4, $5, $6)"
    connection.execute(insert, job.id, job.body, *where, job.asked_at)


def _delete(connection: Connection, id: str) -> None:
    connection.execute("DELETE FROM requests WHERE id = $1", id)
