"""`eros export`."""

from pathlib import Path
from typing import Any

import click

from eros.apps.export import FORMATS, export
from eros.cli.config import option
from eros.cli.store_options import read_location, store_options
from eros.cli.terminal import say
from eros.core.text import counted


@click.command("export")
@store_options
@option("--format", "The last three write a folder.", type=click.Choice(FORMATS), default="jsonl")
@option(
    "--out",
    "The file or folder to write, in place of the standard output. A name in .gz is compressed.",
    type=click.Path(path_type=Path, readable=False),
    metavar="PATH",
)
@click.option("--all", "everything", is_flag=True, help="Also every other URL, with why it has no content.")
@option(
    "--since",
    "Only what changed or vanished since the last export that named this file, which keeps the cursor.",
    type=click.Path(path_type=Path, dir_okay=False),
    metavar="FILE",
)
def command(format: str, out: Path | None, everything: bool, since: Path | None, **params: Any) -> None:
    """Writes out a crawl's pages, also while it runs."""
    out = None if out == Path("-") else out
    if folder := export(read_location(params), format, out, everything=everything, since=since):
        say(f"{folder.root}: {counted(folder.written, 'file')} written, {folder.removed:,} removed.")
