"""`eros get`."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from eros.cli.crawl import crawl
from eros.cli.robot_options import read_request_options, request_options
from eros.cli.starts import read_starts
from eros.cli.store_options import shared_config
from eros.cli.summary_options import date_option, summary_options
from eros.cli.terminal import print_record
from eros.core.errors import UsageError
from eros.policy.leads import Plan
from eros.policy.rules import Rules
from eros.robot.outcome import require_a_start
from eros.store.location import Location
from eros.store.reader import reading


@click.command("get")
@click.argument("pages", nargs=-1, required=True, metavar="URL|FILE|-...")
@shared_config
@summary_options
@date_option
@request_options
@click.pass_context
def command(context: click.Context, /, **params: Any) -> None:
    """Prints the records of these pages, and of the redirects on the way to them, an object a line."""
    if not (starts := list(read_starts(params["pages"]))):
        raise UsageError("the list holds no URL")
    # A redirect may lead anywhere; no link is followed.
    starts = [start._replace(scope="web") for start in starts]
    options = read_request_options(context, plan=Plan(rules=Rules(depth=0, extensions=())))
    with TemporaryDirectory(prefix="eros-") as state:
        location = Location(Path(state))
        robot = crawl(location, options, starts)
        with reading(location, duplicates=False) as reader:
            for start in starts:
                for record in reader.follow(start.url):
                    print_record(record)
        require_a_start(location, starts, robot.scheduler.tally)
