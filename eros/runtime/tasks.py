"""Coroutines on a reactor: sleeping, waking, and owning them."""

from collections.abc import Callable, Coroutine
from typing import Any, Protocol, TypeAlias, TypeVar, TypeVarTuple

from twisted.application.service import Service
from twisted.internet.defer import CancelledError, Deferred, DeferredList
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.task import deferLater
from twisted.internet.threads import deferToThreadPool
from twisted.python.failure import Failure

# A reactor provides a dozen interfaces, and a type cannot name their intersection.
Reactor: TypeAlias = Any
Fatal = Callable[[Failure], object]
Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


class Offload(Protocol):
    """Calls a function away from the reactor."""

    def __call__(self, function: Callable[[], T], /) -> Deferred[T]: ...


def sleep(reactor: Reactor, seconds: float) -> Deferred[None]:
    return deferLater(reactor, max(seconds, 0), lambda: None)


def in_thread(reactor: Reactor, function: Callable[[*Arguments], T], *arguments: *Arguments) -> Deferred[T]:
    return deferToThreadPool(reactor, reactor.getThreadPool(), function, *arguments)


def settle(result: Deferred[Any], outcome: object) -> None:
    """Fires with a value or an exception, unless whoever waited has cancelled."""
    if result.called:
        return
    if isinstance(outcome, BaseException):
        result.errback(outcome)
    else:
        result.callback(outcome)


class Signal:
    """Wakes the one coroutine that waits on it. A signal that comes before the wait is not lost."""

    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._raised = False
        self._waiter: Deferred[None] = Deferred()

    def fire(self) -> None:
        self._raised = True
        settle(self._waiter, None)

    async def wait(self, seconds: float | None = None) -> None:
        if not self._raised:
            self._waiter = Deferred()
            if seconds is not None:
                self._waiter.addTimeout(max(seconds, 0), self._reactor, onTimeoutCancel=lambda *_: None)
            await self._waiter
        self._raised = False


class Timer:
    """Calls a function some seconds after `start`: once, however often it is started meanwhile."""

    def __init__(self, reactor: Reactor, seconds: float, function: Callable[[], object]) -> None:
        self._reactor, self._seconds, self._function = reactor, seconds, function
        self._call: IDelayedCall | None = None

    def start(self) -> None:
        if not (self._call and self._call.active()):
            self._call = self._reactor.callLater(self._seconds, self._function)

    def cancel(self) -> None:
        if self._call and self._call.active():
            self._call.cancel()


class Broadcast:
    """Wakes all who are waiting when it fires, in the order in which they came."""

    def __init__(self) -> None:
        self._waiting: list[Deferred[None]] = []

    def wait(self) -> Deferred[None]:
        self._waiting.append(Deferred(self._waiting.remove))
        return self._waiting[-1]

    def fire(self) -> None:
        waiting, self._waiting = self._waiting, []
        for each in list(waiting):  # One who wakes may cancel another.
            settle(each, None)


class Tasks:
    """Owns running coroutines: whatever they raise goes to `fatal`, and `cancel` ends them all."""

    def __init__(self, fatal: Fatal) -> None:
        self._fatal = fatal
        self._running: set[Deferred[Any]] = set()

    def __len__(self) -> int:
        return len(self._running)

    def start(self, coroutine: Coroutine[Deferred[Any], Any, object]) -> Deferred[Any]:
        return self.watch(Deferred.fromCoroutine(coroutine))

    def watch(self, task: Deferred[Any]) -> Deferred[Any]:
        self._running.add(task)
        return task.addBoth(self._ended, task)

    def _ended(self, outcome: object, task: Deferred[Any]) -> None:
        self._running.discard(task)
        if isinstance(outcome, Failure) and not outcome.check(CancelledError):
            self._fatal(outcome)

    def cancel(self) -> Deferred[Any]:
        """Fires when all have ended."""
        running = list(self._running)
        for task in running:
            task.cancel()
        return DeferredList(running)


class TaskService(Service):
    """A service that is one coroutine, `run`, which must be safe to cancel at any await."""

    def __init__(self, fatal: Fatal) -> None:
        self.tasks = Tasks(fatal)

    async def run(self) -> None:
        raise NotImplementedError

    def startService(self) -> None:
        self.running = 1
        self.tasks.start(self.run())

    def stopService(self) -> Deferred[Any]:
        self.running = 0
        return self.tasks.cancel()
