"""A robot in a process of its own, for programs that go on after it: a reactor runs only once.

The parent sends a RobotJob. The child answers None once the store is open, and later a JobResult. It lives
until the parent speaks again or dies, and then removes the temporary state, which only it is sure to outlive.
"""

import asyncio
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import IO, Any, NamedTuple, TypeVar, cast

from twisted.internet.defer import Deferred

from eros.cli.running import run
from eros.core.errors import ErosError, UsageError
from eros.robot.service import Robot, RobotWatch
from eros.runtime import environment
from eros.runtime.tasks import Reactor, sleep
from eros.store.location import Location

T = TypeVar("T")
# It is pickled, so it is a module's own function, or a `partial` of one.
RobotWork = Callable[[Reactor, Location, RobotWatch], Coroutine[Deferred[Any], Any, T]]

_PROGRAM = "from eros.cli.child import main; main({}, {})"
_POLL_SECONDS = 0.1
_STOP_SECONDS = 10

_log = logging.getLogger("eros")


class RobotJob(NamedTuple):
    """It goes by a pipe, since any user of the machine can read a command line."""

    work: RobotWork[object]
    location: Location
    is_temporary: bool


class JobResult(NamedTuple):
    value: Any = None
    error: ErosError | None = None


class RobotProcess:
    """As the parent sees it. `result` is None while the robot runs."""

    def __init__(
        self, location: Location, process: subprocess.Popen[bytes], channel: Connection, output: IO[bytes]
    ) -> None:
        self.location = location
        self.has_store = False
        self.result: JobResult | None = None
        self._process, self._channel, self._output = process, channel, output
        self._logged = 0

    def listen(self) -> None:
        """Waits a moment for news, and passes the robot's warnings on to `logging`."""
        try:
            if self._channel.poll(_POLL_SECONDS):
                self.result = self._channel.recv()
                self.has_store |= self.result is None
        except (EOFError, ConnectionError):
            status = self._process.wait()
            cause = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            self.result = JobResult(error=ErosError(f"the robot {cause}"))
        descriptor = self._output.fileno()
        written = os.pread(descriptor, os.fstat(descriptor).st_size - self._logged, self._logged)
        for line in written[: written.rfind(b"\n") + 1].splitlines(keepends=True):
            self._logged += len(line)
            _log.warning("%s", line.decode(errors="replace").removeprefix("eros: ").rstrip())


@contextmanager
def running(work: RobotWork[object], location: Location | None) -> Iterator[RobotProcess]:
    """Without a location, the state is temporary."""
    ours, theirs = Pipe()
    with ours, TemporaryFile() as output, ExitStack() as stack:
        job = RobotJob(work, location or Location(Path(mkdtemp(prefix="eros-"))), not location)
        if job.is_temporary:
            stack.callback(shutil.rmtree, job.location.state, ignore_errors=True)
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM.format(theirs.fileno(), os.getpid())],
                env=environment.for_python(sys.path),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the caller's to handle.
            )
        try:
            with suppress(ConnectionError):  # `listen` will tell how it died.
                ours.send(os.environ.copy())
                ours.send(job)
            yield RobotProcess(job.location, process, ours, output)
        finally:
            try:
                with suppress(ConnectionError):
                    ours.send(None)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
            finally:
                process.kill()
                process.wait()


def steps(work: RobotWork[T], location: Location | None = None) -> Generator[T | None, None, None]:
    """Yields None each moment while the robot runs, and at last the work's value. Raises its ErosError."""
    with running(work, location) as robot:
        while not robot.result:
            robot.listen()
            yield None
        if robot.result.error:
            raise robot.result.error
    yield robot.result.value


def result_of(work: RobotWork[T], location: Location | None = None) -> T:
    (value,) = (step for step in steps(work, location) if step is not None)
    return value


async def without_blocking(steps: Generator[T | None, None, None]) -> AsyncGenerator[T, None]:
    """For asyncio: the steps that are not None. When it is cancelled or left, the robot is stopped.

    One thread takes them all, since an SQLite connection belongs to the thread that opened it.
    """
    thread, end = ThreadPoolExecutor(1, "eros"), object()
    try:
        while (step := await asyncio.wrap_future(thread.submit(next, steps, end))) is not end:
            if step is not None:
                yield cast(T, step)
    finally:
        closing = thread.submit(steps.close)
        thread.shutdown(wait=False)
        await asyncio.shield(asyncio.wrap_future(closing))


def main(descriptor: int, parent: int) -> None:
    channel = Connection(descriptor)
    os.environ.update(channel.recv())  # First, since the job may import the user's modules.
    job: RobotJob = channel.recv()

    def is_wanted(seconds: float = 0) -> bool:
        """A fork of the parent would keep the channel open after its death."""
        return not channel.poll(seconds) and os.getppid() == parent

    async def watch(robot: Robot) -> None:
        channel.send(None)
        while is_wanted():
            await sleep(robot.reactor, _POLL_SECONDS)
        robot.reactor.stop()

    def work() -> JobResult:
        try:
            return JobResult(run(lambda reactor: job.work(reactor, job.location, watch)))
        except KeyboardInterrupt:
            return JobResult(error=ErosError("the robot was stopped"))
        except ErosError as error:
            return JobResult(error=(UsageError if isinstance(error, UsageError) else ErosError)(str(error)))

    try:
        with suppress(ConnectionError):
            channel.send(work())
            while is_wanted(_POLL_SECONDS):
                pass
    finally:
        if job.is_temporary:
            shutil.rmtree(job.location.state, ignore_errors=True)
