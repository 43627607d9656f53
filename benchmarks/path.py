"""A network path that real TCP and UDP cross, in namespaces that last no longer than this process.

    site ── delay and loss ── router ── bottleneck ──▶ robot

The delay is a thread between two TUN devices, since many kernels lack netem. The bottleneck is not on the
sender's own interface, where Linux would hold TCP back before the queue had filled.
"""

import ctypes
import fcntl
import os
import random
import select
import struct
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Thread

from benchmarks.figures import Unmeasurable
from tests.support.parts import program

SITE = "10.77.1.1"

_CLONE_NEWNET = 0x40000000
_TUNSETIFF = 0x400454CA
_TUN_WITHOUT_PACKET_INFO = 0x1001
_OURS = "/proc/thread-self/ns/net"

_libc = ctypes.CDLL(None, use_errno=True)


class NetworkPath(ExitStack):
    """Sockets and processes that are made `with path.at(path.site)` belong there.

    `loss` applies each way. It and `round_trip`, in seconds, may be changed at any time.
    """

    def __init__(self) -> None:
        super().__init__()
        self.round_trip = self.loss = 0.0
        self._home = self._keep(os.open(_OURS, os.O_RDONLY))
        self.site, self._router, self.robot = (self._namespace() for _ in range(3))
        with self.at(self.site):
            near = self._tunnel(SITE)
        with self.at(self._router):
            far = self._tunnel("10.77.1.2")
            _run(f"ip link add name last type veth peer name first netns /proc/{os.getpid()}/fd/{self.robot}")
            _run("ip address add 10.77.2.2/24 dev last", "ip link set last up")
            _run("sysctl -q net.ipv4.ip_forward=1")
        with self.at(self.robot):
            _run("ip address add 10.77.2.1/24 dev first", "ip link set first up")
            _run("ip route add default via 10.77.2.2")
        self._is_open = True
        carrier = Thread(target=self._carry, args=({near: far, far: near},))
        carrier.start()
        self.callback(carrier.join)
        self.callback(setattr, self, "_is_open", False)

    @contextmanager
    def at(self, namespace: int) -> Iterator[None]:
        _check(_libc.setns(namespace, _CLONE_NEWNET))
        try:
            yield
        finally:
            _check(_libc.setns(self._home, _CLONE_NEWNET))

    def narrow(self, megabits: int, queue: float) -> None:
        """Towards the robot, with a queue of so many seconds."""
        with self.at(self._router):
            _run(f"tc qdisc replace dev last root tbf rate {megabits}mbit burst 4k latency {queue * 1000}ms")

    def _namespace(self) -> int:
        with self.at(self._home):
            _check(_libc.unshare(_CLONE_NEWNET))
            _run("ip link set lo up")
            return self._keep(os.open(_OURS, os.O_RDONLY))

    def _tunnel(self, address: str) -> int:
        device = self._keep(os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK))
        fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH22x", b"long", _TUN_WITHOUT_PACKET_INFO))
        _run(f"ip address add {address}/24 dev long", "ip link set long up txqueuelen 10000")
        _run("ip route add default dev long")
        return device

    def _keep(self, descriptor: int) -> int:
        self.callback(os.close, descriptor)
        return descriptor

    def _carry(self, opposite: dict[int, int]) -> None:
        chance = random.Random(1)
        travelling: deque[tuple[float, int, bytes]] = deque()
        while self._is_open:
            wait = max(0, travelling[0][0] - time.monotonic()) if travelling else 0.1
            for device in select.select(list(opposite), [], [], wait)[0]:
                arrival = time.monotonic() + self.round_trip / 2
                with suppress(BlockingIOError):
                    while packet := os.read(device, 2048):
                        if chance.random() >= self.loss:
                            travelling.append((arrival, opposite[device], packet))
            while travelling and travelling[0][0] <= time.monotonic():
                os.write(*travelling.popleft()[1:])


def _check(status: int) -> None:
    if status:
        raise Unmeasurable(f"network namespaces need root: {os.strerror(ctypes.get_errno())}")


def _run(*commands: str) -> None:
    for command in commands:
        name, *arguments = command.split()
        ended = subprocess.run([program(name), *arguments], capture_output=True, text=True)
        if ended.returncode:
            raise Unmeasurable(f"{command}: {ended.stderr.strip()}")
