"""Printing that never waits for the reader, who may have pressed Ctrl-S or be behind a stalled ssh.

A thread does the writing. O_NONBLOCK would not do, since the shell and other programs share that flag.
"""

import io
import os
import select
import stat
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from threading import Condition, Thread
from typing import Any, TextIO

from eros.core.limits import MIB
from eros.core.text import counted

BACKLOG_BYTES = MIB
_LAST_SECONDS = 0.5


def queued(stream: TextIO) -> TextIO:
    """A stand-in for a terminal, pipe or socket. A file, which waits for nobody, is returned as it is."""
    mode = os.fstat(stream.fileno()).st_mode if stream else 0
    if not (stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or (mode and stream.isatty())):
        return stream
    stream.flush()
    return io.TextIOWrapper(
        _QueuedOutput(stream.fileno()), stream.encoding, stream.errors, line_buffering=True
    )


def drain(streams: Iterable[TextIO]) -> None:
    """Waits until all has been written."""
    for queue in _queues(streams):
        queue.drain(None)


def drain_or_drop(streams: Iterable[TextIO]) -> None:
    """For a process that must end. A reader that is not ready in a moment gets nothing more from it."""
    for queue in _queues(streams):
        if not (queue.drain(_LAST_SECONDS) and select.select([], [queue], [], _LAST_SECONDS)[1]):
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), queue.fileno())


def _queues(streams: Iterable[TextIO]) -> Iterator["_QueuedOutput"]:
    for stream in streams:
        if isinstance(queue := getattr(stream, "buffer", None), _QueuedOutput):
            stream.flush()
            yield queue


class _QueuedOutput(io.RawIOBase):
    name = "<queued>"

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._changed = Condition()
        self._waiting: deque[bytes] = deque()
        self._unwritten = self._dropped = 0
        Thread(target=self._run, name="output", daemon=True).start()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def write(self, data: Any) -> int:
        text = bytes(data)
        with self._changed:
            if self._waiting and _is_redrawn(self._waiting[-1]) and text.startswith(b"\r"):
                self._unwritten -= len(self._waiting.pop())
            if self._dropped or self._unwritten >= BACKLOG_BYTES:
                self._dropped += text.count(b"\n")
            else:
                self._add(text)
        return len(text)

    def drain(self, seconds: float | None) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._unwritten, seconds)

    def _add(self, text: bytes) -> None:
        self._waiting.append(text)
        self._unwritten += len(text)
        self._changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                text = self._waiting.popleft()
            with suppress(OSError):  # The reader has left, which is no reason to stop our work.
                self._send(text)
            with self._changed:
                self._unwritten -= len(text)
                if self._dropped and not self._waiting:
                    self._add(f"eros: dropped {counted(self._dropped, 'line')} while nobody read\n".encode())
                    self._dropped = 0
                self._changed.notify_all()

    def _send(self, text: bytes) -> None:
        while text:
            try:
                text = text[os.write(self._descriptor, text) :]
            except BlockingIOError:  # Another program has set O_NONBLOCK.
                select.select([], [self._descriptor], [])


def _is_redrawn(text: bytes) -> bool:
    """A progress line, which the next one overwrites."""
    return text.startswith(b"\r") and b"\n" not in text
