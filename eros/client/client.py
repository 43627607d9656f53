"""Joins the protocol's connections to a socket, a clock and Deferreds."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from twisted.internet.defer import Deferred, DeferredLock, fail
from twisted.internet.interfaces import IDelayedCall
from twisted.python.failure import Failure

from eros.core.addresses import Address
from eros.protocol.connection import ClientConnection, OrderEvent
from eros.protocol.fields import Malformed
from eros.protocol.messages import Ask, Done, Pull, decode, encode
from eros.protocol.orders import AskFailed, Order, Progress
from eros.protocol.parcel import Parcel
from eros.runtime.tasks import Offload, Reactor, in_thread, settle
from eros.runtime.udp import Socket

Watch = Callable[[Progress], object]

# A timer that is this late was held up with the whole reactor, and what it waits for may be in the socket.
_LATE = 0.01


@dataclass
class Traffic:
    """Bytes of UDP payload."""

    sent: int = 0
    received: int = 0

    @property
    def total(self) -> int:
        return self.sent + self.received


@dataclass(eq=False)
class _Asking:
    order: Order
    result: Deferred[Parcel]
    watch: Watch | None


@dataclass(eq=False)
class _ServerState:
    address: Address
    connection: ClientConnection
    asking: dict[str, _Asking] = field(default_factory=dict)
    timer: IDelayedCall | None = None
    in_flight: int = 0


class UDPClient:
    """Asks any number of servers through one socket, whose `receiver` it takes.

    `offload(function)` reads a parcel away from the reactor; the default is the reactor's thread pool.
    `dropped` counts the parcels that were forged, damaged or over a limit.
    """

    def __init__(self, reactor: Reactor, socket: Socket, offload: Offload | None = None) -> None:
        self.traffic: defaultdict[Address, Traffic] = defaultdict(Traffic)
        self.dropped = 0
        self.port = socket.port
        self._reactor = reactor
        self._socket = socket
        self._offload: Offload = offload or partial(in_thread, reactor)
        self._reading = DeferredLock()  # One parcel at a time: it may unpack to many times its size.
        self._servers: dict[Address, _ServerState] = {}
        self._pulling: set[_ServerState] = set()
        self._in_flight = 0
        socket.receiver = self._receive

    def ask(
        self, order: Order, watch: Watch | None = None, destination: Address | None = None
    ) -> Deferred[Parcel]:
        """Waits for as long as the server says that it is busy, or fails with AskFailed.

        Cancelling leaves the request on the server, so that the same order can be asked again.
        `destination` is another machine to which the server may announce the parcel.
        """
        if order.server not in self._servers:
            self._servers[order.server] = _ServerState(order.server, ClientConnection(order.server))
        server = self._servers[order.server]
        if order.id in server.asking:
            raise ValueError(f"order {order.id} is being asked already")
        try:
            server.connection.ask(order, destination, self._reactor.seconds())
        except AskFailed:
            return fail()
        result: Deferred[Parcel] = Deferred(lambda _: self._forget(server, order.id))
        server.asking[order.id] = _Asking(order, result, watch)
        self._advance(server)
        return result

    def done(self, order: Order) -> None:
        """Lets the server forget the request and its parcel, which it would in time anyway."""
        if server := self._servers.get(order.server):
            server.connection.acknowledge(order.id)
            self._advance(server)

    def close(self) -> None:
        """Cancels all that is being asked. The socket stays open."""
        for asking in [asking for server in self._servers.values() for asking in server.asking.values()]:
            asking.result.cancel()

    def _receive(self, data: bytes, peer: Address, local: str | None) -> None:
        if not (server := self._servers.get(peer)):
            return
        self.traffic[peer].received += len(data)
        try:
            message = decode(data)
        except Malformed:
            return
        if not isinstance(message, Ask | Pull | Done):
            server.connection.receive(message, self._reactor.seconds())
            self._advance(server)

    def _advance(self, server: _ServerState) -> None:
        connection, now = server.connection, self._reactor.seconds()
        for message in connection.due(now, self._room(server)):
            data = encode(message)
            self.traffic[server.address].sent += len(data)
            self._socket.send(data, server.address)
        self._in_flight += connection.puller.in_flight - server.in_flight
        server.in_flight = connection.puller.in_flight
        (self._pulling.add if connection.puller.busy else self._pulling.discard)(server)
        self._set_timer(server, connection.deadline(), now)
        while connection.events:
            self._pass_on(server, connection.events.pop(0))

    def _room(self, server: _ServerState) -> int:
        """Its even share of the socket's buffer, as far as the others have left that free."""
        capacity = self._socket.capacity
        share = max(1, capacity // max(1, len(self._pulling)))
        return min(share, capacity - self._in_flight + server.in_flight)

    def _set_timer(self, server: _ServerState, deadline: float | None, now: float) -> None:
        """Every chunk puts the deadline off, so a timer is left to fire early rather than moved."""
        if server.timer and (deadline is None or deadline < server.timer.getTime() - _LATE):
            server.timer.cancel()
            server.timer = None
        if deadline is not None and not server.timer:
            server.timer = self._reactor.callLater(max(0.0, deadline - now), self._wake, server, deadline)

    def _wake(self, server: _ServerState, deadline: float | None) -> None:
        server.timer = None
        if deadline is not None and server.in_flight and self._reactor.seconds() > deadline + _LATE:
            server.timer = self._reactor.callLater(_LATE, self._wake, server, None)
        else:
            self._advance(server)

    def _pass_on(self, server: _ServerState, event: OrderEvent) -> None:
        if not (asking := server.asking.get(event.id)):
            return
        match event.outcome:
            case Progress() as progress if asking.watch:
                asking.watch(progress)
            case bytes(data):
                reading = self._reading.run(self._offload, partial(asking.order.read, data))
                reading.addBoth(self._finish, server, asking)
            case AskFailed() as error:
                self._finish(Failure(error), server, asking)

    def _finish(self, outcome: Parcel | Failure, server: _ServerState, asking: _Asking) -> None:
        id = asking.order.id
        if server.asking.get(id) is not asking:
            return
        if isinstance(outcome, Failure) and outcome.check(Malformed):
            self.dropped += 1
            server.connection.reject(id, outcome.getErrorMessage(), self._reactor.seconds())
            self._advance(server)
            return
        self._forget(server, id)
        settle(asking.result, outcome)  # Forgetting passed on other news, which may have cancelled it.

    def _forget(self, server: _ServerState, id: str) -> None:
        if server.asking.pop(id, None):
            server.connection.forget(id)
            self._advance(server)
