"""A UDP socket for both IP versions that knows which of our addresses each datagram was sent to."""

import socket
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address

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
        return Socket(reactor, _bind(port, interface or "0.0.0.0"))
    except OSError as error:
        raise ErosError(f"cannot listen on UDP port {port} of {interface}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"the interface {interface!r} is not an IP address") from None


def _bind(port: int, interface: str) -> socket.socket:
    address = ip_address(interface)
    with socket.socket(socket.AF_INET6 if address.version == 6 else socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.setblocking(False)
        linux.grow_buffers(udp, _BUFFER_BYTES)
        if address.is_unspecified:
            linux.ask_for_packet_info(udp)
            if address.version == 6:
                udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, False)
        udp.bind((interface, port))
        return udp.dup()  # The first is closed, also if binding has failed.


class Socket:
    """Set `receiver` to hear `(data, peer, local)`; pass `local` to `send` to reply from that address.

    The reactor watches it directly: Twisted's UDP port uses recvfrom, and so never learns the local address.
    """

    def __init__(self, reactor: Reactor, udp: socket.socket) -> None:
        self.receiver: Receiver = lambda data, peer, local: None
        self.port: int = udp.getsockname()[1]
        # How many datagrams may arrive at once.
        self.capacity = udp.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) // _BUFFER_PER_DATAGRAM
        self._reactor, self._udp, self._family = reactor, udp, udp.family
        reactor.addReader(self)

    def send(self, data: bytes, to: Address, local: str | None = None) -> None:
        """What cannot be sent is lost, like any datagram."""
        with suppress(OSError):
            source = [linux.packet_info(self._family, self._mapped(local))] if local else []
            self._udp.sendmsg([data], source, 0, (self._mapped(to.host), to.port))

    def close(self) -> None:
        self._reactor.removeReader(self)
        self._udp.close()

    def doRead(self) -> None:
        for _ in range(_READS_PER_TURN):
            try:
                data, extras, _flags, peer = self._udp.recvmsg(_READ_BYTES, 64)
            except OSError:
                return
            try:
                local = linux.local_address(extras[0][2]).removeprefix(_MAPPED) if extras else None
                self.receiver(data, Address(peer[0].removeprefix(_MAPPED), peer[1]), local)
            except Exception:  # Left to the reactor, it would close the port.
                _log.failure("A datagram could not be handled")

    def fileno(self) -> int:
        return self._udp.fileno()

    def logPrefix(self) -> str:
        return "UDP"

    def connectionLost(self, reason: object) -> None:
        self.close()

    def _mapped(self, host: str) -> str:
        return _MAPPED + host if self._family == socket.AF_INET6 and ":" not in host else host
