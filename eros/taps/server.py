"""`twistd eros-server`."""

import sys
from collections.abc import Callable
from functools import partial

from twisted.application.service import IService, MultiService

from eros.cli.server_options import read_server_options, server_command
from eros.core import urls
from eros.runtime.daemon import die, notify, steady_reactor
from eros.server.service import Server
from eros.taps.options import ClickOptions, one_line_errors


class Options(ClickOptions):
    command = server_command


def makeService(given: Options) -> IService:
    options = read_server_options(given)
    if not urls.is_secure(options.library.origin or ""):
        # The reactor loads pyOpenSSL wherever it is installed, at a cost of 13 MB.
        sys.modules.setdefault("OpenSSL", None)  # type: ignore[arg-type]
    reactor = steady_reactor()
    reactor.callWhenRunning(notify, "READY=1")
    make = partial(Server, reactor, options, partial(die, reactor))
    if given.parent and not given.parent["nodaemon"]:
        return _AfterFork(make)
    with one_line_errors():
        return make()


class _AfterFork(MultiService):
    """Threads and SQLite's locks do not survive the fork with which twistd goes into the background."""

    def __init__(self, make: Callable[[], Server]) -> None:
        MultiService.__init__(self)
        self._make = make

    def startService(self) -> None:
        self.addService(self._make())  # type: ignore[no-untyped-call]
        MultiService.startService(self)
