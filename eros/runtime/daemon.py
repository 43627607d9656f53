"""Living as a process of our own: the clock, the log, systemd, and dying."""

import atexit
import os
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from twisted.internet.error import ReactorNotRunning
from twisted.logger import ILogObserver, LogEvent, Logger, LogLevel, formatEvent, formatTime
from twisted.python.failure import Failure
from zope.interface import implementer

from eros.core.errors import ErosError
from eros.core.text import printable
from eros.runtime import output
from eros.runtime.linux import allow_descriptors, seconds_since_boot
from eros.runtime.tasks import Reactor

_SYSLOG_LEVELS = {LogLevel.info: 6, LogLevel.warn: 4, LogLevel.error: 3, LogLevel.critical: 2}

_log = Logger()


def steady_reactor() -> Reactor:
    """The global reactor, on a clock that starts at the wall time and that no step of the system's moves.

    It may be stopped twice, as it is by a second Ctrl-C.
    """
    # The reactor and twisted.web load pyOpenSSL wherever it is installed, at a cost of 13 MB. Our TLS is the
    # standard library's.
    sys.modules.setdefault("OpenSSL", None)  # type: ignore[arg-type]
    from twisted.internet import reactor

    allow_descriptors()
    offset = time.time() - seconds_since_boot()
    steady: Reactor = reactor

    def stop() -> None:
        with suppress(ReactorNotRunning):
            type(steady).stop(steady)

    steady.seconds, steady.stop = lambda: offset + seconds_since_boot(), stop
    return steady


@contextmanager
def interruptible() -> Iterator[None]:
    """For a start-up step that blocks the reactor, whose own handlers would only ask it to stop later.

    Meanwhile Ctrl-C and SIGTERM raise KeyboardInterrupt.
    """
    with ExitStack() as undo:
        for number in signal.SIGINT, signal.SIGTERM:
            if callable(handler := signal.getsignal(number)):
                undo.callback(signal.signal, number, handler)
                signal.signal(number, signal.default_int_handler)
        yield


def notify(message: str) -> None:
    """Tells systemd, if it is listening."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)


def die(reactor: Reactor, failure: Failure) -> None:
    """Stops every service, and exits with status 1."""
    if isinstance(failure.value, ErosError):
        _log.critical("{cause}", cause=str(failure.value))
    else:
        _log.failure("Stopping on an unexpected error", failure)
    reactor.addSystemEventTrigger("after", "shutdown", os._exit, 1)
    reactor.stop()


@implementer(ILogObserver)
class LineLog:
    """A line an event. journald gets a level in place of the time, which it keeps itself."""

    def __init__(self) -> None:
        from twisted.internet import reactor

        running: Reactor = reactor
        # twistd sends sys.stdout into the log.
        self._stream = output.queued(sys.__stdout__ or sys.stderr)
        atexit.register(output.drain_or_drop, [self._stream])
        # After a signal or a fatal error, the process ends without calling those.
        running.addSystemEventTrigger("after", "shutdown", output.drain_or_drop, [self._stream])

    def __call__(self, event: LogEvent) -> None:
        level = _SYSLOG_LEVELS.get(event.get("log_level"), 7)
        ours = str(event.get("log_namespace")).startswith("eros")
        if level > (6 if ours else 4):
            return
        lines = [formatEvent(event)]
        if failure := event.get("log_failure"):
            lines += failure.getTraceback().splitlines()
        prefix = f"<{level}>" if "JOURNAL_STREAM" in os.environ else f"{formatTime(event['log_time'])} "
        with suppress(OSError):  # A full disk must not stop us for the sake of its log.
            self._stream.write("".join(f"{prefix}{printable(line)}\n" for line in lines))
            self._stream.flush()
