"""The robot of one `eros.crawl`, in a process of its own, since a reactor runs only once.

The parent sends a Job. The child answers None once the store is open, and later an Outcome. It lives until
the parent speaks again or dies, and then removes the temporary state, which only it is sure to outlive.
"""

import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from eros.api.keywords import parse_arguments
from eros.cli.crawl import command
from eros.cli.robot_options import read_crawl_options
from eros.cli.running import run
from eros.cli.store_options import read_location
from eros.core.errors import ErosError, UsageError
from eros.policy.scope import Start
from eros.robot.outcome import require_a_start
from eros.robot.service import Robot, run_robot
from eros.runtime.tasks import sleep

# Twisted would load pyOpenSSL wherever it is installed; our TLS is the standard library's.
_PROGRAM = "import sys; sys.modules['OpenSSL'] = None; from eros.api.child import main; main({}, {})"
_POLL_SECONDS = 0.1
_STOP_SECONDS = 10

_log = logging.getLogger("eros")


class Job(NamedTuple):
    """It goes by a pipe, since any user of the machine can read a command line."""

    starts: list[Start]
    arguments: list[str]
    temporary: str | None


class Outcome(NamedTuple):
    error: ErosError | None = None


class Child:
    """As the parent sees it. `outcome` is None while the robot runs."""

    def __init__(self, process: subprocess.Popen[bytes], channel: Connection, output: IO[bytes]) -> None:
        self.has_store = False
        self.outcome: Outcome | None = None
        self._process, self._channel, self._output = process, channel, output
        self._logged = 0

    def listen(self) -> None:
        """Waits a moment for news, and passes the robot's warnings on to `logging`."""
        try:
            if self._channel.poll(_POLL_SECONDS):
                self.outcome = self._channel.recv()
                self.has_store |= self.outcome is None
        except (EOFError, ConnectionError):
            status = self._process.wait()
            cause = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
            self.outcome = Outcome(ErosError(f"the robot {cause}"))
        descriptor = self._output.fileno()
        written = os.pread(descriptor, os.fstat(descriptor).st_size - self._logged, self._logged)
        for line in written[: written.rfind(b"\n") + 1].splitlines(keepends=True):
            self._logged += len(line)
            _log.warning("%s", line.decode(errors="replace").removeprefix("eros: ").rstrip())


@contextmanager
def running(job: Job) -> Iterator[Child]:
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
            yield Child(process, ours, output)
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
    job: Job = channel.recv()

    def is_wanted(seconds: float = 0) -> bool:
        """A fork of the parent would keep the channel open after its death."""
        return not channel.poll(seconds) and os.getppid() == parent

    async def watch(robot: Robot) -> None:
        channel.send(None)
        while is_wanted():
            await sleep(robot.kit.reactor, _POLL_SECONDS)
        robot.kit.reactor.stop()

    def crawl() -> Outcome:
        try:
            context = parse_arguments(command, job.arguments)
            location, options = read_location(context.params), read_crawl_options(context)
            robot = run(lambda reactor: run_robot(reactor, location, options, job.starts, watch=watch))
            require_a_start(location, job.starts, robot.scheduler.tally)
        except KeyboardInterrupt:
            return Outcome(ErosError("the robot was stopped"))
        except ErosError as error:
            return Outcome((UsageError if isinstance(error, UsageError) else ErosError)(str(error)))
        return Outcome()

    try:
        with suppress(ConnectionError):
            channel.send(crawl())
            while is_wanted(_POLL_SECONDS):
                pass
    finally:
        if job.temporary:
            shutil.rmtree(job.temporary, ignore_errors=True)
