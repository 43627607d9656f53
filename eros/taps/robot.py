"""`twistd eros-robot`."""

from dataclasses import replace

from twisted.application.service import IService, MultiService

from eros.cli.commands import Command
from eros.cli.progress import ProgressLog
from eros.cli.starts import read_starts
from eros.robot.options import DaemonOptions
from eros.robot.service import open_robot
from eros.runtime.tasks import Fatal, Reactor
from eros.taps.options import CommandOptions, daemon, one_line_errors


class Options(CommandOptions):
    command = Command("eros-robot", DaemonOptions, others=tuple)


def makeService(given: Options) -> IService:
    options: DaemonOptions = given.parsed
    location, staying = options.location, replace(options.robot, stays=True)
    with one_line_errors():
        starts = read_starts(options.urls, options.scope)

    def make(reactor: Reactor, fatal: Fatal) -> IService:
        services = MultiService()
        if options.web:  # It comes first, so that a port in use leaves the store untouched.
            from eros.apps.web.service import WebUI

            services.addService(WebUI(reactor, location, options.web, fatal))
        robot = open_robot(
            reactor, location, staying, starts, fatal=fatal, port=options.port, interface=options.interface
        )
        opening = f"A {robot.options.role} is at work on {location}, at UDP port {robot.port}"
        for service in robot, ProgressLog(robot, opening, fatal):
            services.addService(service)
        return services

    return daemon(given, make)
