"""What both daemons need of twistd."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar

import click
from twisted.application.service import IService, MultiService
from twisted.python import usage

from eros.cli.commands import Command
from eros.cli.errors import explain
from eros.core.errors import ErosError
from eros.runtime.daemon import die, notify, steady_reactor
from eros.runtime.tasks import Fatal, Reactor


class CommandOptions(usage.Options):
    """One of our commands stands in for twistd's parser. `parsed` is its frozen options."""

    command: ClassVar[Command]
    parsed: Any

    def parseOptions(self, options: Sequence[str] | None = None) -> None:
        name, words = f"twistd -n {self.command.name}", [*(options or ())]
        with one_line_errors():
            try:
                context = self.command.make_context(name, words, help_option_names=["-h", "--help"])
            except click.exceptions.Exit as helped:
                sys.exit(helped.exit_code)
            self.parsed = self.command.invoke(context)
        twistd: dict[str, object] = self.parent or {}
        if twistd.get("nodaemon") and not any(map(twistd.get, ("logger", "logfile", "syslog"))):
            twistd["logger"] = "eros.runtime.daemon.LineLog"


def daemon(given: CommandOptions, make: Callable[[Reactor, Fatal], IService]) -> IService:
    """The service that `make` gives, on a steady clock, known to systemd, and exiting with 1 if it fails."""
    reactor = steady_reactor()
    reactor.callWhenRunning(notify, "READY=1")
    service = partial(make, reactor, partial(die, reactor))
    if given.parent and not given.parent["nodaemon"]:
        return _AfterFork(service)
    with one_line_errors():
        return service()


class _AfterFork(MultiService):
    """Threads and SQLite's locks do not survive the fork with which twistd goes into the background."""

    def __init__(self, make: Callable[[], IService]) -> None:
        MultiService.__init__(self)
        self._make = make

    def startService(self) -> None:
        try:
            self.addService(self._make())  # type: ignore[no-untyped-call]
        except ErosError:
            sys.tracebacklimit = 0  # Only an exception reaches the terminal, and twistd logs it too.
            raise
        MultiService.startService(self)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """For `makeService` too: twistd would print its whole help, or a traceback."""
    try:
        yield
    except (ErosError, click.ClickException) as error:
        sys.exit(explain(error))
    except KeyboardInterrupt:
        sys.exit(130)
