"""Takes one job at a time from the queue to the publisher, while the gate is open, and sends its answer."""

from dataclasses import dataclass

from twisted.internet.defer import CancelledError
from twisted.logger import Logger

from eros.core.addresses import Address
from eros.core.errors import ErosError
from eros.protocol.messages import RefusalReason, new_tag
from eros.protocol.requests import Request
from eros.protocol.seal import seal_parcel
from eros.runtime.tasks import Reactor, sleep
from eros.runtime.workers import Workers
from eros.server.catalog.packing import Answer
from eros.server.gate import Gate
from eros.server.log import ThrottledLog
from eros.server.publisher import NotYet, Publisher, Unavailable
from eros.server.udp import plain
from eros.server.udp.access import AccessRules
from eros.server.udp.jobs import Job, Refusal
from eros.server.udp.outbox import Outbox, WaitingParcel
from eros.server.udp.prefetch import Prefetcher
from eros.server.udp.queue import Queue
from eros.server.udp.quotas import Quotas
from eros.server.udp.replies import Replies

# A job that fails waits 1, 2, 4... seconds, some four minutes in all, before its robot is told.
_RETRIES = 8
_AFTER_FAILURE = 60

# Nothing pulls a plain answer, and a receiver's buffer holds 92 datagrams unless it asks for more.
_BURST = 32
_BURST_SECONDS = 0.01

_log = Logger()


@dataclass(eq=False)
class Dispatcher:
    reactor: Reactor
    access: AccessRules
    quotas: Quotas
    queue: Queue
    outbox: Outbox
    gate: Gate
    replies: Replies
    warn: ThrottledLog
    publisher: Publisher
    prefetcher: Prefetcher
    workers: Workers

    async def run(self) -> None:
        """Safe to cancel at any await: a job stays on disk until its robot has the answer."""
        while True:
            await self.gate.opened()
            job = await self.queue.get(self.outbox.has_room)
            if self.gate.is_open:
                await self._attempt(job)
                await sleep(self.reactor, 0)  # A job may have had no need to wait for anything.

    def expire(self) -> None:
        self.queue.expire()
        self.prefetcher.expire()
        for parcel in (evicted := self.outbox.evict(self.reactor.seconds())):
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
            self.warn("Refusing requests", error)
            self._refuse(job, Refusal(RefusalReason.UNAVAILABLE, _AFTER_FAILURE))
        except (ErosError, OSError) as error:
            self.warn("Cannot answer a request", error)
            self._retry(job)
        except Exception:  # One request that meets a bug must not stop the rest, nor again at each start.
            _log.failure("Cannot answer a request")
            self._refuse(job, Refusal(RefusalReason.UNAVAILABLE, _AFTER_FAILURE))

    async def _work(self, job: Job) -> None:
        request = job.request(self.publisher.site)
        trusted = self.access.trusts(job.peer.host)
        answer = self.prefetcher.take(request) or await self.publisher.answer(
            request, trusted=trusted, asked_at=job.asked_at
        )
        if isinstance(answer, NotYet):
            self.queue.postpone(job, answer.retry_in)
        elif job.is_line and job.destination:
            await self._send_plain(job, job.destination, request, answer)
        elif job in self.queue:  # It may have expired, or been called off, meanwhile.
            self._hold(job, request, answer)
            if answer.onward and self.gate.is_open and not self.queue:
                await self.prefetcher.prepare(request, answer.onward)

    def _hold(self, job: Job, request: Request, answer: Answer) -> None:
        data = seal_parcel(answer.data, request.reply_key, job.id) if request.reply_key else answer.data
        parcel = WaitingParcel(job, new_tag(), data, answer.stands_for, self.reactor.seconds())
        self.queue.answered(job)
        self.outbox.put(parcel)
        self.expire()
        self.replies.announce(parcel, job.peer, job.destination, job.local)

    async def _send_plain(self, job: Job, destination: Address, request: Request, answer: Answer) -> None:
        datagrams = await self.workers.run(plain.render, answer.data, request)
        for number, datagram in enumerate(datagrams, 1):
            self.replies.deliver(datagram, destination, job.local)
            if number % _BURST == 0:
                await sleep(self.reactor, _BURST_SECONDS)
        self.quotas.bytes.spend(job.sender, sum(map(len, datagrams)), self.reactor.seconds())
        self.replies.tally.page_bytes += answer.stands_for
        self.queue.discard(job)

    def _retry(self, job: Job) -> None:
        if job.failures < _RETRIES:
            self.queue.postpone(job, 2**job.failures)
            job.failures += 1
        else:
            self._refuse(job, Refusal(RefusalReason.UNAVAILABLE, _AFTER_FAILURE))

    def _refuse(self, job: Job, refusal: Refusal) -> None:
        self.replies.refuse_job(job, refusal)
        self.queue.discard(job)
