"""A click command stands in for twistd's options, so that each is defined once."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import ClassVar

import click
from twisted.application.service import IService, MultiService
from twisted.python import usage

from eros.cli.errors import explain
from eros.core.errors import ErosError
from eros.runtime.daemon import die, notify, steady_reactor
from eros.runtime.tasks import Fatal, Reactor


class ClickOptions(usage.Options):
    """After parsing, it is a dict of the command's parameters; `context` tells where each came from."""

    command: ClassVar[click.Command]

    def parseOptions(self, options: Sequence[str] | None = None) -> None:
        with one_line_errors():
            try:
                self.context = self.command.make_context(
                    f"twistd -n {self.command.name}", [*(options or ())], help_option_names=["-h", "--help"]
                )
            except click.exceptions.Exit as helped:
                sys.exit(helped.exit_code)
        self.update(self.context.params)
        twistd: dict[str, object] = self.parent or {}
        if twistd.get("nodaemon") and not any(map(twistd.get, ("logger", "logfile", "syslog"))):
            twistd["logger"] = "eros.runtime.daemon.LineLog"


def daemon(given: ClickOptions, make: Callable[[Reactor, Fatal], IService]) -> IService:
    """The service that `make` gives, on a steady clock, known to systemd, and exiting with 1 if it fails."""
    # The reactor loads pyOpenSSL wherever it is installed, at a cost of 13 MB; our TLS does without it.
    sys.modules.setdefault("OpenSSL", None)  # type: ignore[arg-type]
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
