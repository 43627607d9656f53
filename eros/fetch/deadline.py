"""A limit on how long a step may take."""

from collections.abc import Coroutine
from typing import Any, TypeVar

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IDelayedCall, IReactorTime

from eros.fetch.errors import FetchError

T = TypeVar("T")


class Deadline:
    """Gives a step `seconds`, and as much again from each `renew`, up to `most` in all."""

    _timer: IDelayedCall

    def __init__(self, clock: IReactorTime, seconds: float, doing: str, most: float = 0) -> None:
        self._clock = clock
        self._seconds = seconds
        self._doing = doing
        self._end = clock.seconds() + max(seconds, most)

    async def run(self, step: Coroutine[Any, Any, T]) -> T:
        self._timer = self._clock.callLater(self._seconds, lambda: task.cancel())
        task = Deferred.fromCoroutine(step)
        try:
            return await task
        except CancelledError:
            if self._timer.active():
                raise
            raise FetchError(f"timed out {self._doing}", passing=True) from None
        finally:
            if self._timer.active():
                self._timer.cancel()

    def renew(self) -> None:
        self._timer.reset(max(0, min(self._seconds, self._end - self._clock.seconds())))
