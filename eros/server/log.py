"""Warnings that strangers can provoke, and so must not be able to fill the log with."""

from twisted.logger import Logger

from eros.runtime.tasks import Reactor

_QUIET_SECONDS = 60

_log = Logger()


class ThrottledLog:
    """Logs each subject at most once a minute. Subjects are constants; what varies goes in `cause`."""

    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._quiet_until: dict[str, float] = {}

    def __call__(self, subject: str, cause: object) -> None:
        now = self._reactor.seconds()
        if now >= self._quiet_until.get(subject, now):
            self._quiet_until[subject] = now + _QUIET_SECONDS
            _log.warn("{subject}: {cause}", subject=subject, cause=str(cause))
