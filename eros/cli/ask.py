"""`eros ask`."""

from functools import partial
from typing import Any

import click

from eros.cli.config import Parsed, number, option
from eros.cli.running import run
from eros.cli.starts import read_starts
from eros.cli.store_options import shared_config
from eros.cli.summary_options import date_option, given_summary, summary_options
from eros.cli.terminal import meanwhile, print_record
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.protocol.discovery import Offer
from eros.robot.asking import ask_for
from eros.robot.options import RobotOptions
from eros.store.runs import Recipe


@click.command("ask")
@click.argument("server", type=Parsed("udp://HOST:PORT", Offer.parse), metavar="udp://HOST:PORT[/KEY]")
@click.argument("pages", nargs=-1, required=True, metavar="URL|FILE|-...")
@shared_config
@summary_options
@date_option
@option(
    "--patience",
    "Stop if the server stays busy for this long.",
    type=number(10**9),
    metavar="SECONDS",
    default=f"{RobotOptions.patience:.0f}",
)
@click.pass_context
def command(context: click.Context, /, server: Offer, **params: Any) -> None:
    """Prints what this server says of these pages, an object a line. "Use HTTP" is printed, not followed."""
    named = [urls.tidy(start.url) for start in read_starts(params["pages"])]
    if not named:
        raise UsageError("the list holds no URL")
    recipe = Recipe().given(given_summary(context))
    with meanwhile("waiting for the server, which answers while its machine is idle"):
        records = run(partial(ask_for, offer=server, named=named, recipe=recipe, patience=params["patience"]))
    for record in records:
        print_record(record)
    if not any(record.status and record.status < 400 for record in records):
        raise ErosError("the server gave none of these pages")
