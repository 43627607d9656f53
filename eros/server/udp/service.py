"""From the UDP port to the publisher: listener, queue, dispatcher and outbox, joined."""

from collections.abc import Iterable

from eros.protocol.seal import ServerKey
from eros.runtime.database import Database
from eros.runtime.tasks import Fatal, Reactor, TaskService
from eros.runtime.udp import Socket
from eros.runtime.workers import Workers
from eros.server.gate import Gate
from eros.server.log import ThrottledLog
from eros.server.publisher import Publisher
from eros.server.status import Tally
from eros.server.udp.access import AccessRules
from eros.server.udp.dispatcher import Dispatcher
from eros.server.udp.jobs import Job
from eros.server.udp.listener import Listener
from eros.server.udp.outbox import Outbox
from eros.server.udp.prefetch import Prefetcher
from eros.server.udp.queue import Queue
from eros.server.udp.quotas import Limits, Quotas
from eros.server.udp.replies import Replies


class UDPService(TaskService):
    """It opens and closes nothing. Its owner calls `expire` now and then."""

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
        queue = self.queue = Queue(reactor, database, stored, limits)
        outbox = self.outbox = Outbox(limits)
        self.tally = Tally()
        quotas, replies, warn = Quotas(limits), Replies(socket.send, self.tally), ThrottledLog(reactor)
        prefetcher = Prefetcher(reactor, publisher)
        self._dispatcher = Dispatcher(
            reactor, access, quotas, queue, outbox, gate, replies, warn, publisher, prefetcher, workers
        )
        listener = Listener(
            reactor, access, quotas, queue, outbox, gate, replies, warn, publisher.site, key, self.tasks
        )
        socket.receiver = listener.receive

    async def run(self) -> None:
        await self._dispatcher.run()

    def expire(self) -> None:
        self._dispatcher.expire()
