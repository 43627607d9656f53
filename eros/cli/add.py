"""`eros add`."""

import time
from contextlib import closing
from typing import Any

import click

from eros.cli.starts import read_starts, scope_option
from eros.cli.store_options import read_location, store_options
from eros.cli.terminal import say
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.text import counted
from eros.store import links


@click.command("add")
@click.argument("given", nargs=-1, required=True, metavar="URL|FILE|-...")
@store_options
@scope_option
def command(**params: Any) -> None:
    """Gives a running or stopped robot more start URLs: typed, in files, or on the standard input."""
    starts = read_starts(params["given"], params["scope"])
    if any(urls.credentials(start.url) for start in starts if "@" in start.url):
        raise UsageError("a password is never stored: leave it out of the URL, and give the robot --auth")
    with closing(read_location(params).open(durable=True)) as db:
        added = links.add_starts(db, starts, time.time())
    say(
        f"Added {counted(added, 'URL')}"
        + f", and {len(starts) - added:,} known already" * (added < len(starts))
        + "."
    )
