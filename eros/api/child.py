"""The robot of one `eros.crawl`, in a process of its own, since a reactor runs only once.

The parent sends a CrawlJob. The child answers None once the store is open, and later a CrawlResult. It lives
until the parent speaks again or dies, and then removes the temporary state, which only it is sure to outlive.
"""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from eros.cli.running import run
from eros.core.configuration import Choices, build
from eros.core.errors import ErosError, UsageError
from eros.policy.scope import Start
from eros.robot.options import CrawlOptions
from eros.robot.service import Robot, run_robot
from eros.robot.success import require_success
from eros.runtime.tasks import sleep
from eros.store.location import Location

_PROGRAM = "from eros.api.child import main; main({}, {})"
_POLL_SECONDS = 0.1
_STOP_SECONDS = 10

_log = logging.getLogger("eros")


class CrawlJob(NamedTuple):
    """It goes by a pipe, since any user of the machine can read a command line."""

    starts: Collection[Start]
    choices: Choices
    location: Location
    is_temporary: bool


class CrawlResult(NamedTuple):
    error: ErosError | None = None


class RobotProcess:
    """As the parent sees it. `result` is None while the robot runs."""

    def __init__(self, process: subprocess.Popen[bytes], channel: Connection, output: IO[bytes]) -> None:
        self.has_store = False
        self.result: CrawlResult | None = None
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
            self.result = CrawlResult(ErosError(f"the robot {cause}"))
        descriptor = self._output.fileno()
        written = os.pread(descriptor, os.fstat(descriptor).st_size - self._logged, self._logged)
        for line in written[: written.rfind(b"\n") + 1].splitlines(keepends=True):
            self._logged += len(line)
            _log.warning("%s", line.decode(errors="replace").removeprefix("eros: ").rstrip())


@contextmanager
def running(job: CrawlJob) -> Iterator[RobotProcess]:
    ours, theirs = Pipe()
    with ours, TemporaryFile() as output:
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM.format(theirs.fileno(), os.getpid())],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is the caller's to handle.
            )
        try:
            with suppress(ConnectionError):  # `listen` will tell how it died.
                ours.send(job)
            yield RobotProcess(process, ours, output)
        finally:
            try:
                with suppress(ConnectionError):
                    ours.send(None)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
            finally:
                process.kill()
                process.wait()


def main(descriptor: int, parent: int) -> None:
    channel = Connection(descriptor)
    job: CrawlJob = channel.recv()

    def is_wanted(seconds: float = 0) -> bool:
        """A fork of the parent would keep the channel open after its death."""
        return not channel.poll(seconds) and os.getppid() == parent

    async def watch(robot: Robot) -> None:
        channel.send(None)
        while is_wanted():
            await sleep(robot.reactor, _POLL_SECONDS)
        robot.reactor.stop()

    def crawl() -> CrawlResult:
        try:
            location, starts, options = job.location, job.starts, build(CrawlOptions, job.choices).robot
            robot = run(lambda reactor: run_robot(reactor, location, options, starts, watch=watch))
            require_success(location, starts, robot.tally)
        except KeyboardInterrupt:
            return CrawlResult(ErosError("the robot was stopped"))
        except ErosError as error:
            return CrawlResult((UsageError if isinstance(error, UsageError) else ErosError)(str(error)))
        return CrawlResult()

    try:
        with suppress(ConnectionError):
            channel.send(crawl())
            while is_wanted(_POLL_SECONDS):
                pass
    finally:
        if job.is_temporary:
            shutil.rmtree(job.location.state, ignore_errors=True)
