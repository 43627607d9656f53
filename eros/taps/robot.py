"""`twistd eros-robot`."""

from functools import partial

from twisted.application.service import IService, MultiService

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
        if not given["web"]:
            return make_robot(reactor, fatal=fatal)
        from eros.apps.web.service import WebUI

        both = MultiService()
        # The UI comes first, so that a port in use leaves the store untouched.
        for service in WebUI(reactor, location, given["web"], fatal), make_robot(reactor, fatal=fatal):
            both.addService(service)
        return both

    return daemon(given, make)
