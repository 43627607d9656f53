"""`eros preview`."""

import signal
from collections import Counter
from typing import Any

import click
from msgspec import json
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater
from twisted.python.failure import Failure

from eros.apps.preview import Line, Preview, preview
from eros.cli.config import config_option
from eros.cli.server_options import library_options, read_library_options, server_command
from eros.core.text import counted, printable
from eros.runtime.daemon import steady_reactor
from eros.server.library import LibraryOptions


@click.command("preview")
@config_option(lambda: server_command)
@library_options
@click.option("--robot", default="eros", metavar="NAME", help="The name to ask under.", show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print an object a line.")
def command(robot: str, as_json: bool, **params: Any) -> None:
    """List what a server would give robots, and why it would withhold the rest."""
    found = _run(read_library_options(params), robot)
    for line in found.lines:
        click.echo(json.encode(line) if as_json else printable(_describe(line)))
    kinds = Counter(map(_kind, found.lines))
    given, notices = counted(kinds["given"], "page"), counted(kinds["notice"], "notice")
    click.echo(f"{given} given, {notices}, {kinds['withheld']:,} withheld", err=True)
    if found.truncated:
        click.echo("The walk stopped at its bound: raise --max-pages or --max-catalog.", err=True)


def _kind(line: Line) -> str:
    return "withheld" if line.withheld else "notice" if line.notice else "given"


def _describe(line: Line) -> str:
    return f"{_kind(line):<8}  {line.url}  {line.withheld or line.notice or line.title or ''}".rstrip()


def _run(options: LibraryOptions, robot: str) -> Preview:
    reactor = steady_reactor()
    outcomes: list[Preview | Failure] = []
    task = deferLater(reactor, 0, lambda: Deferred.fromCoroutine(preview(reactor, options, robot)))
    task.addBoth(outcomes.append).addCallback(lambda _: reactor.stop())
    signal.signal(signal.SIGINT, lambda *_: reactor.callFromThread(task.cancel))  # It removes its state.
    reactor.run()
    if not outcomes or (isinstance(outcomes[0], Failure) and outcomes[0].check(CancelledError)):
        raise click.Abort
    if isinstance(outcomes[0], Failure):
        outcomes[0].raiseException()
    return outcomes[0]
