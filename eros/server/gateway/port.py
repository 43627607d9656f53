"""The gateway's port: HTTP in and out, with bounds on connections, time and memory."""

from email.utils import formatdate
from io import BytesIO
from typing import Any

from twisted.internet.address import IPv4Address, IPv6Address
from twisted.internet.defer import CancelledError, Deferred, DeferredList, maybeDeferred
from twisted.internet.interfaces import IAddress, IPushProducer
from twisted.internet.protocol import Protocol, ServerFactory
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.http import HTTPChannel, Request
from zope.interface import implementer

from eros.core.addresses import Address, is_numeric, parse_ip
from eros.core.errors import ErosError
from eros.core.limits import KIB, MIB
from eros.runtime import endpoints
from eros.runtime.tasks import Reactor, Signal, Tasks
from eros.server.gateway import shield
from eros.server.gateway.agents import name_of
from eros.server.gateway.messages import ADMISSION, ADMITTED, GatewayReply, GatewayRequest, to_site
from eros.server.gateway.purge import PURGE, Purger
from eros.server.gateway.responder import Responder
from eros.server.log import ThrottledLog
from eros.server.status import Tally
from eros.server.udp.access import AccessRules

# Past either limit nginx asks the site. systemd allows 1,024 descriptors.
CONNECTIONS = 512
UNSENT_BYTES = 64 * MIB
# To send a request, and to take a reply.
REQUEST_SECONDS = 30
REPLY_SECONDS = 120

_PIECE = 64 * KIB
_OLD_FILES = "its files skip the site's access rules; replace them with those in etc/nginx, and reload it"

_log = Logger()


class GatewayPort(ServerFactory):
    """Making one takes its port, or raises ErosError."""

    noisy = False

    def __init__(
        self, reactor: Reactor, endpoint: str, responder: Responder, tally: Tally, access: AccessRules
    ) -> None:
        self.reactor, self._responder, self._tally = reactor, responder, tally
        self._access, self._purger = access, Purger(responder.publisher, access, tally)
        self.channels: set[_Channel] = set()
        self._unsent = 0
        self._warn = ThrottledLog(reactor)
        self._tasks = Tasks(_report_bug)
        self._port = endpoints.listen(reactor, endpoint, self, "the gateway")
        self.address = endpoint
        if isinstance(bound := self._port.getHost(), IPv4Address | IPv6Address):
            self.address = str(Address(bound.host, bound.port))
        self._tasks.start(responder.renderer.run())
        if responder.feed:
            self._tasks.start(responder.feed.run())

    def close(self) -> Deferred[Any]:
        for channel in list(self.channels):
            channel.abort()
        return DeferredList([maybeDeferred(self._port.stopListening), self._tasks.cancel()])

    def buildProtocol(self, addr: IAddress | None) -> Protocol | None:
        if len(self.channels) >= CONNECTIONS:
            self._warn("The gateway turns connections away", f"it has {CONNECTIONS}")
            return None
        return _Channel(self)

    def receive(self, request: "_IncomingRequest") -> None:
        lost = request.notifyFinish()
        task = self._tasks.start(self._respond(request))
        lost.addErrback(lambda _: task.cancel())

    async def _respond(self, request: "_IncomingRequest") -> None:
        deadline = self.reactor.callLater(REPLY_SECONDS, request.channel.abort)
        try:
            asked = request.as_value()
            reply = await self._answer(asked, getattr(request.client, "host", None))
            if reply is not ADMITTED and asked.method != PURGE:  # Neither is a robot's request for a page.
                self._count(asked, reply)
            await self._send(request, reply)
        finally:
            if deadline.active():
                deadline.cancel()

    async def _answer(self, request: GatewayRequest, peer: str | None) -> GatewayReply:
        """Whatever goes wrong here, the site can still answer."""
        if request.target == ADMISSION:
            return ADMITTED
        if request.skipped_access_rules:
            self._warn("The gateway serves nothing to nginx", _OLD_FILES)
            return to_site("old nginx files")
        if request.client and self._access.denies(request.client):
            return shield.denied(request)
        try:
            if request.method == PURGE:
                return await self._purger.answer(request, peer)
            reply = await self._responder.answer(request)
        except CancelledError:
            raise
        except (ErosError, OSError) as error:
            self._warn("The gateway cannot read the catalog", error)
            return to_site("gateway error")
        except Exception:
            _report_bug(Failure())
            return to_site("gateway error")
        return reply if self._unsent + len(reply.body) <= UNSENT_BYTES else to_site("gateway full")

    def _count(self, request: GatewayRequest, reply: GatewayReply) -> None:
        sent = len(reply.body) if reply.status == 200 and request.method != "HEAD" else 0
        self._tally.count_gateway(
            name_of(request.user_agent), reply.outcome, sent, reply.passed, saved=not reply.is_miss
        )

    async def _send(self, request: "_IncomingRequest", reply: GatewayReply) -> None:
        request.setResponseCode(reply.status, b"Misdirected Request" if reply.passed else None)
        headers = list(reply.headers)
        if reply.confirmed_at is None:
            headers.append(("date", formatdate(self.reactor.seconds(), usegmt=True)))
        if reply.status not in (204, 304):
            headers.append(("content-length", str(len(reply.body))))
        for name, value in headers:
            request.responseHeaders.addRawHeader(name, value)
        body = b"" if request.method == b"HEAD" else reply.body
        self._unsent += len(reply.body)
        try:
            await _BodyProducer(self.reactor).write(body, request)
        finally:
            self._unsent -= len(reply.body)
        request.finish()  # type: ignore[no-untyped-call]


@implementer(IPushProducer)
class _BodyProducer:
    """Writes no faster than the client reads, so that a body is held once, and counted until it has gone."""

    def __init__(self, reactor: Reactor) -> None:
        self._is_paused = False
        self._resumed = Signal(reactor)

    async def write(self, body: bytes, request: Request) -> None:
        request.registerProducer(self, True)
        for start in range(0, len(body), _PIECE):
            request.write(body[start : start + _PIECE])
            while self._is_paused:
                await self._resumed.wait()
        request.unregisterProducer()

    def pauseProducing(self) -> None:
        self._is_paused = True

    def resumeProducing(self) -> None:
        self._is_paused = False
        self._resumed.fire()

    def stopProducing(self) -> None:
        """The connection is lost, which cancels the task that writes."""


class _IncomingRequest(Request):
    """Its body is let go as it comes."""

    channel: "_Channel"

    def gotLength(self, length: int | None) -> None:
        self.content = BytesIO()

    def handleContentChunk(self, data: bytes) -> None:
        pass

    def process(self) -> None:
        self.channel.gateway.receive(self)

    def as_value(self) -> GatewayRequest:
        headers = {
            name.decode().lower(): b", ".join(values).decode("latin-1")
            for name, values in self.requestHeaders.getAllRawHeaders()
        }
        client = headers.get("eros-client", getattr(self.client, "host", ""))
        client = str(parse_ip(client)) if is_numeric(client) else ""
        return GatewayRequest(self.method.decode("latin-1"), self.uri.decode("latin-1"), headers, client)


class _Channel(HTTPChannel):
    requestFactory = _IncomingRequest
    totalHeadersSize = 64 * KIB  # More than nginx passes on: divert.conf could not hide a 400 from a visitor.

    def __init__(self, gateway: GatewayPort) -> None:
        HTTPChannel.__init__(self)
        self.gateway = gateway
        self.timeOut = REQUEST_SECONDS
        self.callLater = gateway.reactor.callLater  # type: ignore[method-assign]

    def connectionMade(self) -> None:
        self.gateway.channels.add(self)
        HTTPChannel.connectionMade(self)

    def connectionLost(self, reason: Failure | None = None) -> None:
        self.gateway.channels.discard(self)
        HTTPChannel.connectionLost(self, reason)

    def abort(self) -> None:
        self.forceAbortClient()  # type: ignore[no-untyped-call]

    def resetTimeout(self) -> None:
        """A request that trickles in gains no time by it."""


def _report_bug(failure: Failure) -> None:
    _log.failure("The gateway cannot answer a request", failure)
