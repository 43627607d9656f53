"""`eros preview`."""

from collections import Counter
from typing import Annotated

import click
from msgspec import json

from eros.apps.preview import Line, preview
from eros.cli.commands import AsJson, command_of
from eros.cli.running import run
from eros.core.option_types import Group, Option
from eros.core.robots import ROBOT
from eros.core.text import counted, printable
from eros.server.options import ServerOptions
from eros.server.publication import PublisherOptions


@command_of("preview", others=lambda: [ServerOptions])
def command(
    options: Annotated[
        PublisherOptions, Group(PublisherOptions, without=["rescan", "rescan_max", "max_age"])
    ],
    robot: Annotated[str, Option("The name to ask under.", "NAME")] = ROBOT,
    as_json: AsJson = False,
) -> None:
    """Lists what a server would give robots, and why it would withhold the rest."""
    lines = run(lambda reactor: preview(reactor, options, robot))
    for line in lines:
        click.echo(json.encode(line) if as_json else printable(_describe(line)))
    kinds = Counter(map(_kind, lines))
    given, notices = counted(kinds["given"], "page"), counted(kinds["notice"], "notice")
    click.echo(f"{given} given, {notices}, {kinds['withheld']:,} withheld", err=True)
    for name, count in Counter(name for line in lines for name in line.unmatched or ()).items():
        click.echo(f"--{name} matches nothing on {counted(count, 'page')}", err=True)


def _kind(line: Line) -> str:
    return "withheld" if line.withheld else "notice" if line.notice else "given"


def _describe(line: Line) -> str:
    return f"{_kind(line):<8}  {line.url}  {line.withheld or line.notice or line.title or ''}".rstrip()
