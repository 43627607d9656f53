"""`eros export`."""

from typing import Any

import click

from eros.cli.store_options import read_location, store_options
from eros.cli.terminal import print_record
from eros.store.reader import reading


@click.command("export")
@store_options
@click.option("--all", "everything", is_flag=True, help="Also every other URL, with why it has no content.")
def command(everything: bool, **params: Any) -> None:
    """Prints a crawl's pages, a JSON object a line."""
    with reading(read_location(params)) as reader:
        for record in reader.everything() if everything else reader.pages():
            print_record(record)
