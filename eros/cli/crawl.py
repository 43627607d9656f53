"""`eros crawl`."""

from collections.abc import Callable, Collection

import click

from eros.cli.commands import command_of
from eros.cli.progress import show_progress, summary
from eros.cli.running import run
from eros.cli.starts import read_starts
from eros.cli.terminal import is_live, say
from eros.policy.scope import Start
from eros.robot.options import CrawlOptions, DaemonOptions, RobotOptions
from eros.robot.service import Robot, run_robot
from eros.robot.success import require_success
from eros.store.location import Location


@command_of("crawl", others=lambda: [DaemonOptions])
def command(options: CrawlOptions) -> None:
    """Crawls from these URLs until nothing is left. Run it again, with or without them, to resume."""
    location, starts = options.location, read_starts(options.urls, options.scope)
    if not starts:
        location.open_to_read().close()
    try:
        robot = crawl(location, options.robot, starts, lambda robot: say(summary(robot)))
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to go on.")
        raise click.exceptions.Exit(130) from None
    require_success(location, starts, robot.tally)


def crawl(
    location: Location,
    options: RobotOptions,
    starts: Collection[Start],
    stopped: Callable[[Robot], object] = lambda robot: None,
) -> Robot:
    """Runs a robot to its end, with a progress line if someone is watching."""
    watch = show_progress if is_live() else None
    return run(lambda reactor: run_robot(reactor, location, options, starts, watch=watch, stopped=stopped))
