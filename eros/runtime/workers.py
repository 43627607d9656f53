"""A pool of worker processes, so that no document can stall or crash a daemon."""

import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, TypeVarTuple

from twisted.internet.defer import Deferred, DeferredList
from twisted.internet.error import ProcessExitedAlready
from twisted.internet.interfaces import IDelayedCall, IProcessTransport
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from eros.core.limits import MIB
from eros.runtime.tasks import Reactor, settle
from eros.runtime.worker import LENGTH, RESULTS_DESCRIPTOR, WorkerDied, frame

__all__ = ["WorkerDied", "Workers"]

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")

JOB_SECONDS = 120.0
# Time is capped as CPU time, since a busy machine may starve a worker. This is for one that hangs.
_WALL_TIMES = 10
# Dense markup takes some 40 times its size to parse.
JOB_MEMORY = 2048 * MIB


class _Job(NamedTuple):
    data: bytes
    seconds: float
    result: Deferred[Any]

    def overdue(self) -> WorkerDied:
        return WorkerDied(f"took more than {self.seconds:g} s to read")


class Workers:
    """Starts up to `size` workers as jobs come, and lets each go after `linger` seconds without one.

    `humble` workers run at the lowest priority.
    """

    def __init__(
        self,
        reactor: Reactor,
        size: int = 1,
        *,
        humble: bool = False,
        linger: float = 10.0,
        memory: int = JOB_MEMORY,
    ) -> None:
        self.reactor = reactor
        self.linger = linger
        self._size = size
        self._program = f"from eros.runtime.worker import main; main({memory}, {humble})"
        self._waiting: deque[_Job] = deque()
        self._workers: list[_Worker] = []

    @property
    def pids(self) -> list[int]:
        return [pid for worker in self._workers if (pid := worker.process.pid)]

    def run(
        self, function: Callable[[*Arguments], T], *arguments: *Arguments, seconds: float = JOB_SECONDS
    ) -> Deferred[T]:
        """Calls a module-level function in a worker. Raises its ErosError, or else WorkerDied."""
        job = _Job(frame((function, arguments, seconds)), seconds, Deferred())
        self._waiting.append(job)
        self.dispatch()
        return job.result

    def close(self) -> Deferred[Any]:
        """Cancels all jobs, and fires when the workers have gone."""
        while self._waiting:
            self._waiting.pop().result.cancel()
        return DeferredList([worker.dismiss() for worker in list(self._workers)])

    def dispatch(self) -> None:
        while self._waiting and (worker := self._free_worker()):
            if not (job := self._waiting.popleft()).result.called:
                worker.take(job)

    def forget(self, worker: "_Worker") -> None:
        self._workers.remove(worker)
        self.dispatch()

    def _free_worker(self) -> "_Worker | None":
        free = next((worker for worker in self._workers if worker.is_free), None)
        if not free and len(self._workers) < self._size:
            self._workers.append(free := _Worker(self, self._program))
        return free


class _Worker(ProcessProtocol):
    def __init__(self, pool: Workers, program: str) -> None:
        self._pool = pool
        self._job: _Job | None = None
        self._leaving = False
        self._received = bytearray()
        self._ended: Deferred[None] = Deferred()
        self.process: IProcessTransport = pool.reactor.spawnProcess(
            self,
            sys.executable,
            [sys.executable, "-P", "-c", program],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            childFDs={0: "w", 1: 2, 2: 2, RESULTS_DESCRIPTOR: "r"},
        )
        self._timer: IDelayedCall = pool.reactor.callLater(pool.linger, self._time_is_up)

    @property
    def is_free(self) -> bool:
        return not (self._job or self._leaving)

    def take(self, job: _Job) -> None:
        self._job = job._replace(data=b"")
        self._timer.reset(_WALL_TIMES * job.seconds)
        self.process.write(job.data)

    def dismiss(self) -> Deferred[None]:
        self._leaving = True
        with suppress(ProcessExitedAlready):
            self.process.signalProcess("KILL")
        if job := self._job:
            self._job = None
            job.result.cancel()
        return self._ended

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        received = self._received
        received += data
        if len(received) >= LENGTH.size and len(received) == LENGTH.size + LENGTH.unpack_from(received)[0]:
            self._received = bytearray()
            if not self._leaving:
                self._timer.reset(self._pool.linger)
                self._finish(pickle.loads(memoryview(received)[LENGTH.size :]))

    def processEnded(self, reason: Failure) -> None:
        self._leaving = True
        if self._timer.active():
            self._timer.cancel()
        self._pool.forget(self)
        if self._job and getattr(reason.value, "signal", None) == signal.SIGPROF:
            self._finish(self._job.overdue())
        self._finish(WorkerDied("crashed the process that read it"))
        self._ended.callback(None)

    def _time_is_up(self) -> None:
        job, self._job = self._job, None
        self.dismiss()
        if job:
            settle(job.result, job.overdue())

    def _finish(self, outcome: object) -> None:
        if job := self._job:
            self._job = None
            self._pool.dispatch()  # The next job starts while this result is handled.
            settle(job.result, outcome)
