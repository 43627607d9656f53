"""With this folder on PYTHONPATH, every Python process lacks what macOS lacks, and refuses what it refuses.

Each one adds its program to the file that PYTHON_PROGRAMS_LOG names.
"""

import errno
import fcntl
import os
import resource
import select
import socket
import sys
import time

_LACKING = {
    fcntl: ("F_OFD_",),
    os: ("sched_", "SCHED_", "pidfd_", "memfd_", "eventfd", "pipe2", "fdatasync", "posix_f", "O_PATH"),
    resource: ("prlimit",),
    select: ("epoll", "EPOLL", "poll"),
    socket: ("SOCK_NONBLOCK", "SOCK_CLOEXEC", "IP_PKTINFO", "IPV6_PKTINFO", "IPV6_RECVPKTINFO"),
    time: ("CLOCK_BOOTTIME",),
}
_setrlimit, _setsockopt = resource.setrlimit, socket.socket.setsockopt


def _hide_files(event, arguments):
    if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith(("/proc", "/sys/")):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), arguments[0])


def setrlimit(kind, limits):
    if kind == resource.RLIMIT_AS:
        raise ValueError("current limit exceeds maximum limit")
    _setrlimit(kind, limits)


def setsockopt(self, level, name, value):
    if level == socket.SOL_SOCKET and name in (socket.SO_RCVBUF, socket.SO_SNDBUF) and value > 2**20:
        raise OSError(errno.ENOBUFS, os.strerror(errno.ENOBUFS))
    _setsockopt(self, level, name, value)


for module, prefixes in _LACKING.items():
    for name in [name for name in dir(module) if name.startswith(prefixes)]:
        delattr(module, name)
resource.setrlimit, socket.socket.setsockopt = setrlimit, setsockopt
_setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
sys.addaudithook(_hide_files)

# Libraries that believed this would look for macOS's own modules, so only ours is told.
sys.platform = "darwin"
__import__("eros.runtime.linux")
sys.platform = "linux"

with open(os.environ["PYTHON_PROGRAMS_LOG"], "a") as log:
    print(*sys.orig_argv, file=log)
