"""`twistd eros-server`."""

from twisted.application.service import IService

from eros.cli.server_options import read_server_options, server_command
from eros.server.service import Server
from eros.taps.options import ClickOptions, daemon


class Options(ClickOptions):
    command = server_command


def makeService(given: Options) -> IService:
    options = read_server_options(given)
    return daemon(given, lambda reactor, fatal: Server(reactor, options, fatal))
