"""A worker that is a copy of this process, and so need not start Python and import everything again."""

import os
import signal
import socket

from twisted.internet.error import ProcessExitedAlready, ProcessTerminated
from twisted.internet.protocol import Factory, ProcessProtocol, Protocol, connectionDone
from twisted.python.failure import Failure

from eros.runtime import worker
from eros.runtime.tasks import Reactor


class SpareWorker(Protocol):
    """Make it before any thread, since the copy would inherit that thread's locks. `Workers` adopts it.

    It stands in for the transport that `spawnProcess` returns. It ends when this process does.
    """

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self.pid: int | None = os.fork()
        if not self.pid:
            try:
                self._socket.close()
                for descriptor in worker.JOBS_DESCRIPTOR, worker.RESULTS_DESCRIPTOR:
                    os.dup2(theirs.fileno(), descriptor)
                os.dup2(2, 1)
                worker.main(worker.JOB_MEMORY)
            finally:
                os._exit(0)
        theirs.close()

    def connect(self, reactor: Reactor, listener: ProcessProtocol) -> "SpareWorker":
        self._listener = listener
        with self._socket as ours:
            ours.setblocking(False)
            factory = Factory.forProtocol(lambda: self)
            stream = reactor.adoptStreamConnection(ours.fileno(), ours.family, factory)
        self.pipes = {worker.RESULTS_DESCRIPTOR: stream}
        return self

    def write(self, data: bytes) -> None:
        assert self.transport
        self.transport.write(data)

    def signalProcess(self, number: int) -> None:
        if not self.pid:
            raise ProcessExitedAlready
        os.kill(self.pid, number)

    def dataReceived(self, data: bytes) -> None:
        self._listener.childDataReceived(worker.RESULTS_DESCRIPTOR, data)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        assert self.pid
        os.kill(self.pid, signal.SIGKILL)  # It is dying already, unless the reactor is closing all sockets.
        status, self.pid = os.waitpid(self.pid, 0)[1], None
        killer = os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
        self._listener.processEnded(Failure(ProcessTerminated(signal=killer, status=status)))
