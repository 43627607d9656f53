"""Takes one job at a time from the queue to the publisher, while the gate is open, and sends its answer."""

from collections.abc import Iterable

from twisted.internet.defer import CancelledError
from twisted.logger import Logger

from eros.core.addresses import Address
from eros.core.errors import ErosError
from eros.protocol import line
from eros.protocol.messages import RefusalReason, new_tag
from eros.protocol.requests import Request
from eros.protocol.seal import ServerKey, seal_parcel
from eros.runtime.database import Database
from eros.runtime.tasks import Fatal, Reactor, TaskService, sleep
from eros.runtime.udp import Socket
from eros.runtime.workers import Workers
from eros.server.catalog.packing import Answer
from eros.server.gate import Gate
from eros.server.log import ThrottledLog
from eros.server.publisher import NotYet, Publisher, Unavailable
from eros.server.status import Tally
from eros.server.udp.access import AccessRules
from eros.server.udp.listener import Listener
from eros.server.udp.outbox import Outbox, WaitingParcel
from eros.server.udp.prefetch import Prefetcher
from eros.server.udp.queue import Job, Queue, Refusal
from eros.server.udp.quotas import Limits, Quotas
from eros.server.udp.replies import Replies

# A job that fails waits 1, 2, 4... seconds, some four minutes in all, before its robot is told.
_RETRIES = 8
_UNAVAILABLE = Refusal(RefusalReason.UNAVAILABLE, retry_after=60)

# Nothing pulls a plain answer, and a receiver's buffer holds 92 datagrams unless it asks for more.
_BURST = 32
_BURST_SECONDS = 0.01

_log = Logger()


class UDPService(TaskService):
    """Its listener fills the queue. It opens and closes nothing. Its owner calls `expire` now and then."""

    def __init__(
        self,
        reactor: Reactor,
        *,
        publisher: Publisher,
        workers: Workers,
        gate: Gate,
        database: Database,
        stored: Iterable[Job],
        key: ServerKey,
        socket: Socket,
        access: AccessRules,
        limits: Limits,
        fatal: Fatal,
    ) -> None:
        super().__init__(fatal)
        self._reactor, self._publisher, self._workers = reactor, publisher, workers
        self._gate, self._access = gate, access
        queue = self.queue = Queue(reactor, database, stored, limits)
        outbox = self.outbox = Outbox(limits)
        self.tally = Tally()
        quotas = self._quotas = Quotas(limits)
        replies = self._replies = Replies(socket.send, self.tally)
        warn = self._warn = ThrottledLog(reactor)
        self._prefetcher = Prefetcher(reactor, publisher)
        socket.receiver = Listener(
            reactor, access, quotas, queue, outbox, gate, replies, warn, publisher.site, key, self.tasks
        ).receive

    async def run(self) -> None:
        """Safe to cancel at any await: a job stays on disk until its robot has the answer."""
        while True:
            await self._gate.opened()
            job = await self.queue.get(self.outbox.has_room)
            if self._gate.is_open:
                await self._attempt(job)
                await sleep(self._reactor, 0)  # A job may have had no need to wait for anything.

    def expire(self) -> None:
        self.queue.expire()
        self._prefetcher.expire()
        for parcel in (evicted := self.outbox.evict(self._reactor.seconds())):
            if not parcel.pulled:
                self.queue.abandon(parcel.job.sender, silent_since=parcel.wanted_at)
            self.queue.discard(parcel.job)
        if evicted:
            self.queue.wake()

    async def _attempt(self, job: Job) -> None:
        try:
            await self._work(job)
        except CancelledError:
            raise
        except Refusal as refusal:
            self._refuse(job, refusal)
        except Unavailable as error:
            self._warn("Refusing requests", error)
            self._refuse(job, _UNAVAILABLE)
        except (ErosError, OSError) as error:
            self._warn("Cannot answer a request", error)
            self._retry(job)
        except Exception:  # One request that meets a bug must not stop the rest, nor again at each start.
            _log.failure("Cannot answer a request")
            self._refuse(job, _UNAVAILABLE)

    async def _work(self, job: Job) -> None:
        request = job.request(self._publisher.site)
        trusted = self._access.trusts(job.peer.host)
        answer = self._prefetcher.take(request) or await self._publisher.answer(
            request, trusted=trusted, asked_at=job.asked_at
        )
        if isinstance(answer, NotYet):
            self.queue.postpone(job, answer.retry_in)
            return
        self.tally.count_pages(request.robot, answer.pages)
        if job.is_line and job.destination:
            await self._send_plain(job, job.destination, request, answer)
        elif job in self.queue:  # It may have expired, or been called off, meanwhile.
            self._hold(job, request, answer)
            if answer.onward and self._gate.is_open and not self.queue:
                await self._prefetcher.prepare(request, answer.onward)

    def _hold(self, job: Job, request: Request, answer: Answer) -> None:
        data = seal_parcel(answer.data, request.reply_key, job.id) if request.reply_key else answer.data
        parcel = WaitingParcel(job, new_tag(), data, answer.stands_for, self._reactor.seconds())
        self.queue.answered(job)
        self.outbox.put(parcel)
        self.expire()
        self._replies.announce(parcel, job.peer, job.destination, job.local)

    async def _send_plain(self, job: Job, destination: Address, request: Request, answer: Answer) -> None:
        datagrams = await self._workers.run(line.render_parcel, answer.data, request)
        for number, datagram in enumerate(datagrams, 1):
            self._replies.deliver(datagram, destination, job.local)
            if number % _BURST == 0:
                await sleep(self._reactor, _BURST_SECONDS)
        self._quotas.bytes.spend(job.sender, sum(map(len, datagrams)), self._reactor.seconds())
        self.tally.page_bytes += answer.stands_for
        self.queue.discard(job)

    def _retry(self, job: Job) -> None:
        if job.failures < _RETRIES:
            self.queue.postpone(job, 2**job.failures)
            job.failures += 1
        else:
            self._refuse(job, _UNAVAILABLE)

    def _refuse(self, job: Job, refusal: Refusal) -> None:
        self._replies.refuse_job(job, refusal)
        self.queue.discard(job)
