"""A pool of worker processes, so that no document can stall or crash a daemon."""

import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import ceil, inf
from typing import Any, NamedTuple, overload

from twisted.internet.defer import Deferred, DeferredList
from twisted.internet.error import ProcessExitedAlready
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.process import Process
from twisted.internet.protocol import ProcessProtocol
from twisted.logger import Logger
from twisted.python.failure import Failure

from eros.core.limits import MIB
from eros.core.steps import TOGETHER, Steps
from eros.runtime import environment
from eros.runtime.spare import SpareWorker
from eros.runtime.tasks import Arguments, Reactor, T, Timer, settle
from eros.runtime.worker import JOB_MEMORY, JOBS_DESCRIPTOR, LENGTH, RESULTS_DESCRIPTOR, WorkerDied, frame

__all__ = ["WorkerDied", "Workers"]

_JOB_SECONDS = 120.0
# Time is capped as CPU time, since a busy machine may starve a worker. This is for one that hangs.
_WALL_TIMES = 10
# A whole batch of ordinary pages takes a tenth of this.
_HELD_UP_SECONDS = 1.0
_LOWER_PRIORITY = "from eros.runtime.linux import lower_priority; lower_priority(); "

_log = Logger()


class _WorkerJob(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    seconds: float
    result: Deferred[Any]
    is_retry: bool = False


class Workers:
    """Starts up to `size` workers as jobs come, and lets each go after `linger` seconds without one.

    With a `reserve`, one more takes the jobs that come while another is held up by a slow batch.
    """

    def __init__(
        self,
        reactor: Reactor,
        size: int = 1,
        *,
        low_priority: bool = False,
        linger: float = 10.0,
        memory: int = JOB_MEMORY,
        reserve: bool = False,
    ) -> None:
        self.reactor = reactor
        self.linger = linger
        self.size = size
        self.low_priority = low_priority
        self._program = (
            _LOWER_PRIORITY * low_priority + f"from eros.runtime.worker import main; main({memory})"
        )
        self._waiting: deque[_WorkerJob] = deque()
        self._suspects = deque[_WorkerJob]()  # One of them has killed a worker, so each now goes alone.
        self._workers: list[_Worker] = []
        self._has_reserve = reserve
        self._start_has_failed = False
        self._next_turn = Timer(reactor, 0, self.dispatch)
        self._next_try = Timer(reactor, _HELD_UP_SECONDS, self.dispatch)

    @property
    def pids(self) -> list[int]:
        return [pid for worker in self._workers if (pid := worker.process.pid)]

    @overload
    def run(
        self, function: Callable[[*Arguments], Steps[T]], *arguments: *Arguments, seconds: float = ...
    ) -> Deferred[T]: ...

    @overload
    def run(
        self, function: Callable[[*Arguments], T], *arguments: *Arguments, seconds: float = ...
    ) -> Deferred[T]: ...

    def run(
        self, function: Callable[[*Arguments], Any], *arguments: *Arguments, seconds: float = _JOB_SECONDS
    ) -> Deferred[Any]:
        """Calls a module-level function in a worker, and takes any `Steps` that it returns.

        Raises its ErosError, or else WorkerDied. The system may kill a worker for no fault of its job's,
        so a job fails only if it kills twice.
        """
        job = _WorkerJob(function, arguments, seconds, Deferred())
        self._waiting.append(job)
        if len(self._waiting) == 1:  # Any that follow go with it.
            self._next_turn.start()
        return job.result

    def adopt(self, spare: SpareWorker) -> None:
        self._workers.append(_Worker(self, partial(spare.connect, self.reactor)))

    def close(self) -> Deferred[Any]:
        """Cancels all jobs, and fires when the workers have gone."""
        self._next_turn.cancel()
        self._next_try.cancel()
        while jobs := self._waiting or self._suspects:
            jobs.pop().result.cancel()
        return DeferredList([worker.stop() for worker in list(self._workers)])

    def dispatch(self) -> None:
        """Jobs that are waiting anyway travel together, which spares both sides most of a trip's cost."""
        if self._suspects or self._waiting:
            self._next_try.start()  # By then a worker may be held up, or the system may allow a new one.
        while (jobs := self._suspects or self._waiting) and (worker := self._free_worker()):
            share = 1 if self._suspects else min(ceil(len(jobs) / self.size), TOGETHER)
            taken = [jobs.popleft() for _ in range(share)]
            if batch := [job for job in taken if not job.result.called]:
                worker.take(batch)

    def forget(self, worker: "_Worker", unfinished: list[_WorkerJob]) -> None:
        self._workers.remove(worker)
        if len(unfinished) > 1:
            self._suspects += unfinished
        elif unfinished and not unfinished[0].result.called:
            retry = unfinished[0]._replace(is_retry=True)
            # In a new worker, since whatever killed this one may have killed the idle ones too.
            if new := self._start_worker():
                new.take([retry])
            else:
                self._suspects.append(retry)
        self.dispatch()

    def _free_worker(self) -> "_Worker | None":
        busy = [worker for worker in self._workers if not worker.is_free]
        if len(busy) >= self.size + (self._has_reserve and any(worker.is_held_up for worker in busy)):
            return None
        return next((worker for worker in self._workers if worker.is_free), None) or self._start_worker()

    def _start_worker(self) -> "_Worker | None":
        try:
            self._workers.append(worker := _Worker(self, self._spawn))
        except OSError as error:
            if not self._start_has_failed:
                _log.warn("A worker cannot be started: {cause}; trying until one can", cause=error.strerror)
            self._start_has_failed = True
            return None
        self._start_has_failed = False
        return worker

    def _spawn(self, worker: ProcessProtocol) -> Any:
        return self.reactor.spawnProcess(
            worker,
            sys.executable,
            [sys.executable, "-P", "-c", self._program],
            env=environment.for_python(filter(None, sys.path)),
            childFDs={JOBS_DESCRIPTOR: "w", 1: 2, 2: 2, RESULTS_DESCRIPTOR: "r"},
        )


class _Worker(ProcessProtocol):
    def __init__(self, pool: Workers, start: Callable[[ProcessProtocol], Any]) -> None:
        self._pool = pool
        self._batch: list[_WorkerJob] = []
        self._began = inf
        self._leaving = self._overdue = False
        self._received = bytearray()
        self._ended: Deferred[None] = Deferred()
        self.process: Process = start(self)
        self.process.write(frame(os.environ.copy()))
        self._timer: IDelayedCall = pool.reactor.callLater(pool.linger, self._time_is_up)

    @property
    def is_free(self) -> bool:
        return not (self._batch or self._leaving)

    @property
    def is_held_up(self) -> bool:
        return bool(self._pool.reactor.seconds() >= self._began + _HELD_UP_SECONDS)

    def take(self, batch: list[_WorkerJob]) -> None:
        self._batch, self._began = batch, self._pool.reactor.seconds()
        self._timer.reset(_WALL_TIMES * max(job.seconds for job in batch))
        self.process.write(frame([(job.function, job.arguments, job.seconds) for job in batch]))

    def stop(self) -> Deferred[None]:
        self._kill()
        while self._batch:
            self._batch.pop().result.cancel()
        return self._ended

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        received = self._received
        received += data
        if len(received) < LENGTH.size:
            return
        if missing := (size := LENGTH.size + LENGTH.unpack_from(received)[0]) - len(received):
            with suppress(BlockingIOError):  # Twisted would read 8 KiB in each turn of the reactor.
                received += os.read(self.process.pipes[childFD].fileno(), min(missing, MIB))
        if len(received) == size:
            self._received = bytearray()
            if not self._leaving:
                self._timer.reset(self._pool.linger)
                self._finish(pickle.loads(memoryview(received)[LENGTH.size :]))

    def processEnded(self, reason: Failure) -> None:
        self._leaving = True
        if self._timer.active():
            self._timer.cancel()
        batch, self._batch = self._batch, []
        # A job that has used up its own CPU time would only do so again.
        spent = getattr(reason.value, "signal", None) == signal.SIGPROF
        at_fault = len(batch) == 1 and (spent or batch[0].is_retry)
        self._pool.forget(self, [] if at_fault else batch)
        if at_fault:
            overdue = self._overdue or spent
            slow = f"took more than {batch[0].seconds:g} s to read"
            settle(batch[0].result, WorkerDied(slow if overdue else "crashed the process that read it"))
        self._ended.callback(None)

    def _time_is_up(self) -> None:
        self._overdue = True
        self._kill()

    def _kill(self) -> None:
        self._leaving = True
        with suppress(ProcessExitedAlready):
            self.process.signalProcess(signal.SIGKILL)

    def _finish(self, outcomes: list[object]) -> None:
        batch, self._batch = self._batch, []
        self._pool.dispatch()  # The next jobs start while these results are handled.
        for job, outcome in zip(batch, outcomes, strict=True):
            settle(job.result, outcome)
