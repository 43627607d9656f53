"""The server as one service: its parts put together, started and stopped."""

from msgspec.structs import asdict
from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.internet.task import LoopingCall
from twisted.logger import Logger

from eros.core import urls
from eros.protocol.discovery import Offer
from eros.runtime.database import Database
from eros.runtime.linux import return_memory
from eros.runtime.state import STORE_FILE, claim, refuse_to_share
from eros.runtime.tasks import Fatal, Reactor
from eros.runtime.udp import listen
from eros.runtime.workers import Workers
from eros.server.gate import SAMPLE_SECONDS, Gate, Idleness
from eros.server.notices import NoticeService
from eros.server.options import ServerOptions
from eros.server.publisher import Publisher
from eros.server.status import Status, StatusFile
from eros.server.udp.keys import load_key
from eros.server.udp.queue import open_queue
from eros.server.udp.service import UDPService

_log = Logger()


class Server(Service):
    """Making one takes its state directory and its ports. If that raises ErosError, the process must end."""

    def __init__(self, reactor: Reactor, options: ServerOptions, fatal: Fatal) -> None:
        self._reactor, self._options = reactor, options
        self._fatal = fatal
        self._gate = Gate(options.idle)
        self._workers = Workers(reactor, low_priority=options.priority == "lowest")
        self._activity = 0
        self._trouble: str | None = None
        self._gate_open_at: float = reactor.seconds()
        self._ticker = LoopingCall(self._tick)
        self._ticker.clock = reactor

        refuse_to_share(options.state, STORE_FILE)
        self._lock = claim(options.state)
        key = load_key(options.state)
        connection, stored = open_queue(options.state)
        self._socket = listen(reactor, options.port, options.interface)
        self._publisher = Publisher(
            reactor, options.publisher, options.state, self._workers, self._gate, fatal=fatal
        )
        self._idleness = Idleness(self._own_processes) if options.idle else None
        self.offer = Offer(urls.host(self._publisher.site), self._socket.port, key.public)

        self._database = Database(reactor, connection)
        self._udp = UDPService(
            reactor,
            publisher=self._publisher,
            workers=self._workers,
            gate=self._gate,
            database=self._database,
            stored=stored,
            key=key,
            socket=self._socket,
            access=options.access,
            limits=options.limits,
            fatal=fatal,
        )
        self._notices = NoticeService(
            reactor, options.state, self._publisher.walk.notify, self._udp.tally, fatal
        )
        self._gateway = None
        self._robots_line = f"Eros: {self.offer}"
        if options.gateway is not None:  # twisted.web is large, and only the gateway needs it.
            from eros.server.gateway.feed import GatewayFeed
            from eros.server.gateway.port import GatewayPort
            from eros.server.gateway.responder import Responder

            self._publisher.has_gateway = True
            feed = None
            if options.feed_files:
                feed = GatewayFeed(reactor, self._publisher, self._workers, self._gate, options.state)
                self._robots_line = f"# Eros: {feed.index_url}"
            responder = Responder(
                reactor, self._publisher, self._gate, options.state, options.shielding, feed
            )
            self._gateway = GatewayPort(reactor, options.gateway, responder, self._udp.tally, options.access)
        self._status = StatusFile(reactor, options.state)
        self._status.write_now(self._snapshot())

    def startService(self) -> None:
        self.running = 1
        self._notices.startService()
        self._publisher.startService()
        self._udp.startService()
        self._ticker.start(SAMPLE_SECONDS, now=False).addErrback(self._fatal)
        _log.info("Serving {site} on UDP port {port}", site=self._publisher.site, port=self.offer.port)
        _log.info("Put this line in robots.txt: {line}", line=self._robots_line)
        if self._gateway:
            _log.info("The gateway listens on {address}", address=self._gateway.address)
        root, state = self._options.publisher.root, self._options.state
        if root and state.resolve().is_relative_to(root.resolve()):
            _log.warn("{state} holds the secret key, and is inside the web root: move it", state=str(state))

    def stopService(self) -> Deferred[None]:
        self.running = 0
        return Deferred.fromCoroutine(self._stop())

    async def _stop(self) -> None:
        if self._ticker.running:
            self._ticker.stop()
        self._socket.close()
        if self._gateway:
            await self._gateway.close()
        await self._notices.stopService()
        await self._udp.stopService()
        await self._publisher.stopService()
        await self._workers.close()
        await self._database.close()
        await self._status.write(self._snapshot())
        self._lock.close()

    def _tick(self) -> None:
        if self._idleness:
            self._gate.observe(self._idleness())
        if self._gate.is_open:
            self._gate_open_at = self._reactor.seconds()
        self._udp.expire()
        self._report_trouble()
        if not self._status.is_writing:
            self._status.write(self._snapshot())
        before, self._activity = self._activity, len(self._workers.pids) + len(self._udp.outbox)
        if self._activity < before and not self._workers.pids:
            return_memory()

    def _own_processes(self) -> list[int]:
        browser = self._publisher.browser
        return self._workers.pids + (browser.pids if browser else [])

    def _report_trouble(self) -> None:
        before, self._trouble = self._trouble, self._publisher.trouble
        if self._trouble and self._trouble != before:
            _log.warn("Robots must wait: {reason}", reason=self._trouble)
        elif before and not self._trouble:
            _log.info("The site's documents can be read again")

    def _snapshot(self) -> Status:
        return Status(
            site=self._publisher.site,
            key=str(self.offer.key),
            robots_line=self._robots_line,
            gate_open=self._gate.is_open,
            queued=len(self._udp.queue),
            parcels=len(self._udp.outbox),
            source="root" if self._options.publisher.root else "origin",
            fault=self._publisher.fault,
            origin_requests=self._publisher.walk.requests,
            gate_closed_at=None if self._gate.is_open else self._gate_open_at,
            **asdict(self._udp.tally),
        )
