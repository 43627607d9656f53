"""Running one coroutine as a command's whole life."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import LogEvent, LogLevel, formatEvent, globalLogBeginner
from twisted.python.failure import Failure

from eros.cli.terminal import say
from eros.runtime.daemon import steady_reactor
from eros.runtime.tasks import Reactor

T = TypeVar("T")


def run(main: Callable[[Reactor], Coroutine[Deferred[Any], Any, T]]) -> T:
    """Ctrl-C or SIGTERM cancels it, lets it clean up, and is then raised as KeyboardInterrupt."""
    reactor = steady_reactor()
    globalLogBeginner.beginLoggingTo([_warn], redirectStandardIO=False)  # type: ignore[list-item]
    outcomes: list[T | Failure] = []
    stopping = False

    def ended(outcome: T | Failure) -> None:
        outcomes.append(outcome)
        if not stopping:
            reactor.stop()

    def interrupt(task: Deferred[None]) -> Deferred[None]:
        nonlocal stopping
        stopping = True
        task.cancel()
        return task

    def start() -> None:
        task = Deferred.fromCoroutine(main(reactor)).addBoth(ended)
        reactor.addSystemEventTrigger("before", "shutdown", interrupt, task)

    reactor.callWhenRunning(start)
    reactor.run()
    (outcome,) = outcomes
    if isinstance(outcome, Failure):
        if outcome.check(CancelledError):
            raise KeyboardInterrupt
        outcome.raiseException()
    return outcome


def _warn(event: LogEvent) -> None:
    if event.get("log_level") in (LogLevel.warn, LogLevel.error, LogLevel.critical):
        say(f"eros: {formatEvent(event)}")
        if failure := event.get("log_failure"):
            for line in failure.getTraceback().splitlines():
                say(line)
