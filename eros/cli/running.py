"""Running one coroutine as a command's whole life."""

import signal
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.python.failure import Failure

from eros.cli.log import show_warnings
from eros.runtime import output
from eros.runtime.daemon import steady_reactor
from eros.runtime.tasks import Reactor, T


def run(main: Callable[[Reactor], Coroutine[Deferred[Any], Any, T]]) -> T:
    """Ctrl-C or SIGTERM cancels it, lets it clean up, and is then raised as KeyboardInterrupt."""
    reactor = steady_reactor()
    show_warnings()
    outcomes: list[T | Failure] = []
    stopping = False

    def ended(outcome: T | Failure) -> None:
        outcomes.append(outcome)
        if not stopping:
            reactor.stop()

    def interrupt(task: Deferred[None]) -> Deferred[None]:
        nonlocal stopping
        stopping = not outcomes
        task.cancel()
        return task

    def start() -> None:
        task = Deferred.fromCoroutine(main(reactor)).addBoth(ended)
        reactor.addSystemEventTrigger("before", "shutdown", interrupt, task)

    reactor.callWhenRunning(start)
    with _never_blocking(lambda: stopping):
        reactor.run()
    (outcome,) = outcomes
    if isinstance(outcome, Failure):
        if outcome.check(CancelledError):
            raise KeyboardInterrupt
        outcome.raiseException()
    return outcome


@contextmanager
def _never_blocking(is_interrupted: Callable[[], bool]) -> Iterator[None]:
    """What is printed meanwhile cannot hold up the reactor. Afterwards, signals end any wait for a reader."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    streams = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = queued = [*map(output.queued, streams)]
    try:
        yield
    finally:
        sys.stdout, sys.stderr = streams
        for number, handler in handlers.items():
            signal.signal(number, handler)
        try:
            (output.drain_or_drop if is_interrupted() else output.drain)(queued)
        except KeyboardInterrupt:
            output.drain_or_drop(queued)
            raise
