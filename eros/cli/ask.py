"""`eros ask`."""

from collections import Counter
from contextlib import aclosing
from typing import Annotated

from eros.cli.commands import command_of
from eros.cli.running import run
from eros.cli.starts import Pages, read_starts
from eros.cli.terminal import print_record, redraw, say
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.core.option_types import argument
from eros.core.records import Record
from eros.policy import unmatched
from eros.protocol.discovery import Offer
from eros.robot.asking import Session
from eros.robot.options import AskOptions, Patience, RobotOptions
from eros.runtime.tasks import Reactor


@command_of("ask")
def command(
    server: Annotated[Offer, argument("udp://HOST:PORT[/KEY]", Offer.parse)],
    pages: Pages,
    wanted: AskOptions,
    patience: Patience = RobotOptions.patience,
) -> None:
    """Prints what this server says of these pages, an object a line. "Use HTTP" is printed, not followed."""
    named = [urls.tidy(start.url) for start in read_starts(pages)]
    if not named:
        raise UsageError("the list holds no URL")

    async def ask(reactor: Reactor) -> list[Record]:
        async with aclosing(Session(reactor, patience)) as session:
            return await session.records(server, named, wanted)

    redraw("waiting for the server, which answers while its machine is idle")
    try:
        records = run(ask)
    finally:
        redraw("")
    for record in records:
        print_record(record)
    tally = Counter(miss for record in records for miss in unmatched.misses(record, wanted))
    for warning in unmatched.warnings(tally, wanted):
        say(f"eros: {warning}")
    if not any(record.status and record.status < 400 for record in records):
        raise ErosError("the server gave none of these pages")
