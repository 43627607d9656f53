"""`twistd eros-robot`."""

from functools import partial

from twisted.application.service import IService

from eros.cli.robot_options import read_crawl_options, robot_command
from eros.cli.starts import read_starts
from eros.cli.store_options import read_location
from eros.robot.service import open_robot
from eros.taps.options import ClickOptions, daemon, one_line_errors


class Options(ClickOptions):
    command = robot_command


def makeService(given: Options) -> IService:
    with one_line_errors():
        make = partial(
            open_robot,
            location=read_location(given),
            options=read_crawl_options(given.context, stays=True),
            starts=read_starts(given["urls"], given["scope"]),
            port=given["port"],
            interface=given["interface"],
        )
    return daemon(given, lambda reactor, fatal: make(reactor, fatal=fatal))
