"""`eros crawl`."""

from collections.abc import Callable, Collection
from typing import Any

import click

from eros.cli.config import config_option
from eros.cli.progress import show_progress, summary
from eros.cli.robot_options import crawl_options, read_crawl_options, robot_command
from eros.cli.running import run
from eros.cli.starts import read_starts
from eros.cli.store_options import location_options, read_location
from eros.cli.terminal import is_live, say
from eros.policy.scope import Start
from eros.robot.options import RobotOptions
from eros.robot.outcome import require_a_start
from eros.robot.service import Robot, run_robot
from eros.store.location import Location


@click.command("crawl")
@click.argument("urls", nargs=-1, metavar="[URL|FILE|-]...")
@config_option(lambda: robot_command)
@location_options
@crawl_options
@click.pass_context
def command(context: click.Context, /, **params: Any) -> None:
    """Crawls from these URLs until nothing is left. Run it again, with or without them, to resume."""
    location, starts = read_location(params), read_starts(params["urls"], params["scope"])
    options = read_crawl_options(context)
    if not starts:
        location.open_to_read().close()
    try:
        robot = crawl(location, options, starts, lambda robot: say(summary(robot)))
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to go on.")
        raise click.exceptions.Exit(130) from None
    require_a_start(location, starts, robot.scheduler.tally)


def crawl(
    location: Location,
    options: RobotOptions,
    starts: Collection[Start],
    stopped: Callable[[Robot], object] = lambda robot: None,
) -> Robot:
    """Runs a robot to its end, with a progress line if someone is watching."""
    watch = show_progress if is_live() else None
    return run(lambda reactor: run_robot(reactor, location, options, starts, watch=watch, stopped=stopped))
