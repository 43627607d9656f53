"""A limit on how long a step may take before there is a stream, which keeps its own time."""

from collections.abc import Coroutine
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IReactorTime

from eros.fetch.errors import TimedOut
from eros.runtime.tasks import T


async def within(clock: IReactorTime, seconds: float, doing: str, step: Coroutine[Any, Any, T]) -> T:
    task = Deferred.fromCoroutine(step)
    timer = clock.callLater(seconds, task.cancel)
    try:
        return await task
    except CancelledError:
        if timer.active():
            raise
        raise TimedOut(doing) from None
    finally:
        if timer.active():
            timer.cancel()
