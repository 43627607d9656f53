"""`eros crawl`."""

from functools import partial

import click

from eros.cli.commands import command_of
from eros.cli.progress import show_progress, summary
from eros.cli.running import run
from eros.cli.starts import read_starts
from eros.cli.terminal import say
from eros.robot.options import CrawlOptions, DaemonOptions
from eros.robot.service import run_robot
from eros.robot.success import require_success
from eros.runtime.linux import reuse_memory


@command_of("crawl", others=lambda: [DaemonOptions])
def command(options: CrawlOptions) -> None:
    """Crawls from these URLs until nothing is left. Run it again, with or without them, to resume."""
    location, starts = options.location, read_starts(options.urls, options.scope)
    if not starts:
        location.open_to_read().close()
    reuse_memory()
    crawl = partial(run_robot, watch=show_progress, stopped=lambda robot: say(summary(robot)))
    try:
        robot = run(lambda reactor: crawl(reactor, location, options.robot, starts))
    except KeyboardInterrupt:
        say("Stopped. Run the same command again to go on.")
        raise click.exceptions.Exit(130) from None
    require_success(location, starts, robot.tally)
