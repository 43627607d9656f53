"""`twistd eros-server`."""

from twisted.application.service import IService

from eros.cli.commands import Command
from eros.server.options import ServerOptions
from eros.server.service import Server
from eros.taps.options import CommandOptions, daemon


class Options(CommandOptions):
    command = Command("eros-server", ServerOptions, others=tuple)


def makeService(given: Options) -> IService:
    return daemon(given, lambda reactor, fatal: Server(reactor, given.parsed, fatal))
