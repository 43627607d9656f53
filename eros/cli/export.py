"""`eros export`."""

from pathlib import Path
from typing import Any

import click

from eros.apps.export import FORMATS, export
from eros.cli.config import STANDARD_STREAM, option
from eros.cli.store_options import read_location, store_options
from eros.cli.terminal import say
from eros.core.text import counted

_ENDINGS = {".csv": "csv", ".warc": "warc"}


@click.command("export")
@store_options
@option(
    "--format",
    "The last three write a folder.  [default: jsonl, or as --out ends]",
    type=click.Choice(FORMATS),
)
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
def command(
    format: str | None, out: Path | None, everything: bool, since: Path | None, **params: Any
) -> None:
    """Writes out a crawl's pages, also while it runs."""
    out = None if out == STANDARD_STREAM else out
    format = format or _ENDINGS.get(_ending(out), "jsonl")
    if folder := export(read_location(params), format, out, everything=everything, since=since):
        say(f"{folder.root}: {counted(folder.written, 'file')} written, {folder.removed:,} removed.")


def _ending(out: Path | None) -> str:
    return Path(out.name.lower().removesuffix(".gz")).suffix if out else ""
