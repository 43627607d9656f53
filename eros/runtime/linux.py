"""All that needs Linux, with what other systems get in its place.

A worker imports this before it lowers its priority, so it must stay light.
"""

import fcntl
import os
import resource
import socket
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from math import ceil
from pathlib import Path
from typing import BinaryIO

IS_LINUX = sys.platform == "linux"

# On macOS it is the monotonic clock that goes on while the machine sleeps.
_CLOCK: int = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)
_TICK = 1 / os.sysconf("SC_CLK_TCK")
_WHOLE_FILE = struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 0, 0, 0)  # Other systems order the fields otherwise.
_IP_PKTINFO = 8  # Python 3.11 lacks the name.
_M_MXFAST, _M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = 1, -1, -3


# It counts the time asleep, and ignores steps of the wall clock.
seconds_since_boot = partial(time.clock_gettime, _CLOCK)


def try_lock(file: BinaryIO) -> bool:
    """Locks a file until it is closed, unless another has. Linux keeps the two kinds of lock apart."""
    try:
        if IS_LINUX and hasattr(fcntl, "F_OFD_SETLK"):
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, _WHOLE_FILE)
            return True
        while not is_locked(file):  # Whoever is in our way may only be looking.
            with suppress(BlockingIOError):
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
    except OSError:
        pass
    return False


def is_locked(file: BinaryIO) -> bool:
    """Never makes a `try_lock` fail."""
    if IS_LINUX and hasattr(fcntl, "F_OFD_GETLK"):
        (holder,) = struct.unpack_from("h", fcntl.fcntl(file, fcntl.F_OFD_GETLK, _WHOLE_FILE))
        return bool(holder != fcntl.F_UNLCK)
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    fcntl.flock(file, fcntl.LOCK_UN)
    return False


def cores(root: Path = Path("/")) -> int:
    """How many cores this process is given, by its affinity and by any cgroup's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *(ceil(quota) for _, quota in cgroup_quotas(root))])


def cgroup_quotas(root: Path) -> Iterator[tuple[Path, float]]:
    """Each version 2 cgroup around this process that has a CPU quota, with the cores that it allows."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    ours = Path(next((line[3:] for line in memberships if line.startswith("0::")), "/"))
    for each in (ours, *ours.parents):
        group = root / "sys/fs/cgroup" / each.relative_to("/")
        with suppress(OSError):
            quota, period = (group / "cpu.max").read_text().split()
            if quota != "max":
                yield group, int(quota) / int(period)


def cgroup_cpu(group: Path) -> float:
    """The CPU seconds that it has used."""
    figures = dict(line.split() for line in (group / "cpu.stat").read_text().splitlines())
    return int(figures["usage_usec"]) / 1e6


def host_cpu(root: Path) -> tuple[float, float]:
    """The CPU seconds that the machine has offered, and those that were used."""
    with open(f"{root}/proc/stat", "rb") as stat:
        # The fields after the eighth repeat part of the first two.
        ticks = [int(field) for field in stat.readline().split()[1:9]]
    idle, waiting_for_disk = ticks[3:5]
    return sum(ticks) * _TICK, (sum(ticks) - idle - waiting_for_disk) * _TICK


def process_cpu(root: Path, process: int | str) -> float:
    """Includes the children that have ended, so a worker's time stays counted when it exits."""
    try:
        with open(f"{root}/proc/{process}/stat", "rb") as stat:
            fields = stat.read().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return 0.0
    return sum(map(int, fields[11:15])) * _TICK


def lower_priority() -> None:
    """Gives way to every other process. A sandbox may refuse any one of the steps; the others still help."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        with suppress(OSError):
            # SCHED_IDLE ranks us only within our scheduling group, so we make one and rank that too.
            os.setsid()
            Path("/proc/self/autogroup").write_text("19")
        import psutil

        with suppress(OSError, psutil.Error):
            psutil.Process().ionice(psutil.IOPRIO_CLASS_IDLE)


def limit_memory(size: int) -> None:
    with suppress(ValueError):  # A lower limit is in force already, or this is macOS, which takes none.
        resource.setrlimit(resource.RLIMIT_AS, (size, size))


def allow_descriptors() -> None:
    """macOS starts with 256, too few for a crawl. Twisted uses `select` there, which takes at most 1,024."""
    if not IS_LINUX:
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


def return_memory() -> None:
    """glibc keeps freed memory unless it is asked."""
    _call_glibc("malloc_trim", 0)


def reuse_memory() -> None:
    """For a busy process that will soon end. glibc would give large blocks back, and fault each in again.

    A tree is freed all at once, and its fast bins would only put off the work of joining the pieces.
    """
    for option, value in (_M_MMAP_THRESHOLD, 16 << 20), (_M_TRIM_THRESHOLD, 32 << 20), (_M_MXFAST, 0):
        _call_glibc("mallopt", option, value)


def _call_glibc(name: str, *arguments: int) -> None:
    """Other C libraries have no such call, or need."""
    import ctypes

    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)


def grow_buffers(udp: socket.socket, size: int) -> None:
    """Linux gives as much as it allows. macOS refuses too much, so we ask for half until it agrees."""
    for buffer in socket.SO_RCVBUF, socket.SO_SNDBUF:
        for halvings in range(6):
            with suppress(OSError):
                udp.setsockopt(socket.SOL_SOCKET, buffer, size >> halvings)
                break


def grow_pipe(descriptor: int, size: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):  # Each user has a budget.
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, size)


def ask_for_packet_info(udp: socket.socket) -> None:
    """Has each datagram say which address it came to. Without that, the routing table picks a reply's."""
    if IS_LINUX and udp.family == socket.AF_INET6:
        udp.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, True)
    elif IS_LINUX:
        udp.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, True)


@lru_cache(maxsize=64)
def local_address(packet_info: bytes) -> str:
    if len(packet_info) == 12:
        return socket.inet_ntop(socket.AF_INET, packet_info[4:8])
    return socket.inet_ntop(socket.AF_INET6, packet_info[:16])


@lru_cache(maxsize=64)
def packet_info(family: int, source: str) -> tuple[int, int, bytes]:
    """Names a source address, and leaves the choice of interface to the routing table."""
    address = socket.inet_pton(family, source)
    if family == socket.AF_INET6:
        return socket.IPPROTO_IPV6, socket.IPV6_PKTINFO, address + bytes(4)
    return socket.IPPROTO_IP, _IP_PKTINFO, bytes(4) + address + bytes(4)
