"""From the UDP port to the library: listener, queue, dispatcher and outbox, joined."""

from collections.abc import Iterable

from eros.protocol.seal import ServerKey
from eros.runtime.database import Database
from eros.runtime.tasks import Fatal, Reactor, TaskService
from eros.runtime.udp import Socket
from eros.runtime.workers import Workers
from eros.server.access import Access
from eros.server.ahead import Ahead
from eros.server.complaints import Complaints
from eros.server.dispatcher import Dispatcher
from eros.server.gate import Gate
from eros.server.jobs import Job
from eros.server.library import Library
from eros.server.listener import Listener
from eros.server.outbox import Outbox
from eros.server.queue import Queue
from eros.server.quotas import Limits, Quotas
from eros.server.replies import Replies
from eros.server.status import Tally


class Front(TaskService):
    """It opens and closes nothing. Its owner calls `expire` now and then."""

    def __init__(
        self,
        reactor: Reactor,
        *,
        library: Library,
        workers: Workers,
        gate: Gate,
        database: Database,
        stored: Iterable[Job],
        key: ServerKey,
        socket: Socket,
        access: Access,
        limits: Limits,
        fatal: Fatal,
    ) -> None:
        super().__init__(fatal)
        queue = self.queue = Queue(reactor, database, stored, limits)
        outbox = self.outbox = Outbox(limits)
        self.tally = Tally()
        quotas, replies, complain = Quotas(limits), Replies(socket.send, self.tally), Complaints(reactor)
        self._dispatcher = Dispatcher(
            reactor,
            access,
            quotas,
            queue,
            outbox,
            gate,
            replies,
            complain,
            library,
            Ahead(reactor, library),
            workers,
        )
        listener = Listener(
            reactor, access, quotas, queue, outbox, gate, replies, complain, library.site, key, self.tasks
        )
        socket.receiver = listener.receive

    async def run(self) -> None:
        await self._dispatcher.run()

    def expire(self) -> None:
        self._dispatcher.expire()
