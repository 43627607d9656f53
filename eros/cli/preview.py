"""`eros preview`."""

from collections import Counter
from typing import Any

import click
from msgspec import json

from eros.apps.preview import Line, preview
from eros.cli.config import config_option
from eros.cli.running import run
from eros.cli.server_options import library_options, read_library_options, server_command
from eros.cli.store_options import json_option
from eros.core.robots import ROBOT
from eros.core.text import counted, printable


@click.command("preview")
@config_option(lambda: server_command)
@library_options
@click.option("--robot", default=ROBOT, metavar="NAME", help="The name to ask under.", show_default=True)
@json_option
def command(robot: str, as_json: bool, **params: Any) -> None:
    """Lists what a server would give robots, and why it would withhold the rest."""
    lines = run(lambda reactor: preview(reactor, read_library_options(params), robot))
    for line in lines:
        click.echo(json.encode(line) if as_json else printable(_describe(line)))
    kinds = Counter(map(_kind, lines))
    given, notices = counted(kinds["given"], "page"), counted(kinds["notice"], "notice")
    click.echo(f"{given} given, {notices}, {kinds['withheld']:,} withheld", err=True)


def _kind(line: Line) -> str:
    return "withheld" if line.withheld else "notice" if line.notice else "given"


def _describe(line: Line) -> str:
    return f"{_kind(line):<8}  {line.url}  {line.withheld or line.notice or line.title or ''}".rstrip()
