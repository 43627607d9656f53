"""`twistd eros-server`."""

import sys

from twisted.application.service import IService

from eros.cli.commands import Command
from eros.runtime.linux import IS_LINUX
from eros.server.options import ServerOptions
from eros.server.service import Server
from eros.taps.options import CommandOptions, daemon


class Options(CommandOptions):
    command = Command("eros-server", ServerOptions, others=tuple)


def makeService(given: Options) -> IService:
    if not IS_LINUX:
        sys.exit("eros: the server needs Linux, to tell when the machine is idle and to give way to its work")
    return daemon(given, lambda reactor, fatal: Server(reactor, given.parsed, fatal))
