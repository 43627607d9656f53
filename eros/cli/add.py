"""`eros add`."""

import time
from contextlib import closing

from eros.cli.commands import command_of
from eros.cli.log import show_warnings
from eros.cli.starts import Pages, read_starts
from eros.cli.terminal import say
from eros.core import urls
from eros.core.errors import UsageError
from eros.core.text import counted
from eros.policy.scope import ScopeOption
from eros.store import links
from eros.store.location import Location


@command_of("add")
def command(given: Pages, location: Location, scope: ScopeOption = "prefix") -> None:
    """Gives a running or stopped robot more start URLs: typed, in files, or on the standard input."""
    starts = read_starts(given, scope)
    if any(urls.credentials(start.url) for start in starts if "@" in start.url):
        raise UsageError("a password is never stored: leave it out of the URL, and give the robot --auth")
    show_warnings()
    with closing(location.open(durable=True)) as db:
        added = links.add_starts(db, starts, time.time())
    known = f", and {len(starts) - added:,} known already" * (added < len(starts))
    say(f"Added {counted(added, 'URL')}{known}.")
