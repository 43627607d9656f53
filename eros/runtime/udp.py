"""A UDP socket for both IP versions that knows which of our addresses each datagram was sent to."""

import socket
from collections.abc import Callable
from contextlib import suppress

from twisted.internet import udp
from twisted.internet.defer import Deferred, maybeDeferred
from twisted.internet.error import CannotListenError
from twisted.internet.protocol import DatagramProtocol
from twisted.logger import Logger

from eros.core.addresses import Address
from eros.core.errors import ErosError, UsageError
from eros.core.limits import MIB
from eros.runtime import linux
from eros.runtime.tasks import Reactor

Receiver = Callable[[bytes, Address, str | None], object]

_READ_BYTES = 1201  # One more than the protocol allows, so that a longer datagram can be told and refused.
_READS_PER_TURN = 256  # A flood must leave the timers their turn.
_BUFFER_BYTES = 4 * MIB  # The default holds 92 datagrams, less than one window.
_BUFFER_PER_DATAGRAM = 2304  # What Linux charges for a full one.
_MAPPED = "::ffff:"

_log = Logger()


def listen(reactor: Reactor, port: int, interface: str | None = None) -> "Socket":
    """Binds at once. With no interface, that is to every address, of IPv6 too where the machine has it."""
    if interface is None:
        interface = "::" if socket.has_dualstack_ipv6() else "0.0.0.0"
    try:
        return Socket(reactor, port, interface)
    except CannotListenError as error:
        cause = error.socketError.strerror
        raise ErosError(f"cannot listen on UDP port {port} of {interface}: {cause}") from None
    except ValueError:
        raise UsageError(f"the interface {interface!r} is not an IP address") from None


class Socket(DatagramProtocol):
    """Set `receiver` to hear `(data, peer, local)`; pass `local` to `send` to reply from that address."""

    noisy = False

    def __init__(self, reactor: Reactor, port: int, interface: str) -> None:
        self.receiver: Receiver = lambda data, peer, local: None
        self._port = _Port(port, self, interface, reactor=reactor)  # type: ignore[no-untyped-call]
        self._port.startListening()  # type: ignore[no-untyped-call]
        self.port: int = self._port.socket.getsockname()[1]
        buffer = self._port.socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
        self.capacity: int = buffer // _BUFFER_PER_DATAGRAM  # Datagrams that may arrive at once.

    def datagramReceived(self, datagram: bytes, addr: tuple[str, int], local: str | None = None) -> None:
        self.receiver(datagram, Address(addr[0].removeprefix(_MAPPED), addr[1]), local)

    def send(self, data: bytes, to: Address, local: str | None = None) -> None:
        """What cannot be sent is lost, like any datagram."""
        family = self._port.addressFamily
        with suppress(OSError):
            source = [linux.packet_info(family, _spelt(family, local))] if local else []
            self._port.socket.sendmsg([data], source, 0, (_spelt(family, to.host), to.port))

    def close(self) -> Deferred[None]:
        return maybeDeferred(self._port.stopListening)


class _Port(udp.Port):
    """Twisted's own reads with recvfrom, and so never learns the local address."""

    protocol: Socket

    def createInternetSocket(self) -> socket.socket:
        made = socket.socket(self.addressFamily, socket.SOCK_DGRAM)
        made.setblocking(False)
        linux.grow_buffers(made, _BUFFER_BYTES)
        if self.interface == "::":
            made.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        if self.interface in ("::", "", "0.0.0.0"):
            linux.ask_for_packet_info(made)
        return made

    def doRead(self) -> None:
        for _ in range(_READS_PER_TURN):
            try:
                data, extras, _flags, peer = self.socket.recvmsg(_READ_BYTES, 64)
            except OSError:
                return
            try:
                local = linux.local_address(extras[0][2]).removeprefix(_MAPPED) if extras else None
                self.protocol.datagramReceived(data, peer, local)
            except Exception:  # Left to the reactor, it would close the port.
                _log.failure("A datagram could not be handled")


def _spelt(family: int, host: str) -> str:
    return _MAPPED + host if family == socket.AF_INET6 and ":" not in host else host
