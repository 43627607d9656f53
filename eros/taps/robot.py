"""`twistd eros-robot`."""

from functools import partial

from twisted.application.service import IService, MultiService

from eros.cli.progress import Journal
from eros.cli.robot_options import read_crawl_options, robot_command
from eros.cli.starts import read_starts
from eros.cli.store_options import read_location
from eros.robot.service import open_robot
from eros.runtime.tasks import Fatal, Reactor
from eros.taps.options import ClickOptions, daemon, one_line_errors


class Options(ClickOptions):
    command = robot_command


def makeService(given: Options) -> IService:
    with one_line_errors():
        location = read_location(given)
        make_robot = partial(
            open_robot,
            location=location,
            options=read_crawl_options(given.context, stays=True),
            starts=read_starts(given["urls"], given["scope"]),
            port=given["port"],
            interface=given["interface"],
        )

    def make(reactor: Reactor, fatal: Fatal) -> IService:
        services = MultiService()
        if given["web"]:  # It comes first, so that a port in use leaves the store untouched.
            from eros.apps.web.service import WebUI

            services.addService(WebUI(reactor, location, given["web"], fatal))
        robot = make_robot(reactor, fatal=fatal)
        opening = f"A {robot.kit.options.role} is at work on {location}, at UDP port {robot.kit.client.port}"
        for service in robot, Journal(robot, opening, fatal):
            services.addService(service)
        return services

    return daemon(given, make)
