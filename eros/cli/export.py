"""`eros export`."""

from pathlib import Path
from typing import Annotated

from eros.apps.export.chunks import LEAST_SIZE, MOST_SIZE
from eros.apps.export.formats import FORMATS, export
from eros.cli.commands import command_of
from eros.cli.terminal import say
from eros.core.configuration import STANDARD_STREAM
from eros.core.option_types import choice, flag, path, whole
from eros.core.text import counted
from eros.store.location import Location

_ENDINGS = {".csv": "csv", ".warc": "warc"}
_OUT = path(
    "The file or folder to write, in place of the standard output. A name in .gz is compressed.", "PATH"
)
_SINCE = path(
    "Only what changed or vanished since the last export that named this file, which keeps the cursor."
)


@command_of("export")
def command(
    location: Location,
    format: Annotated[
        str, choice("The last three write a folder.", FORMATS, show=lambda _: "jsonl, or as --out ends")
    ] = "",
    out: Annotated[Path | None, _OUT] = None,
    everything: Annotated[
        bool, flag("Also every other URL, with why it has no content.", name="all")
    ] = False,
    since: Annotated[Path | None, _SINCE] = None,
    chunk_size: Annotated[
        int | None, whole("With --format chunks, the most characters in a chunk.", MOST_SIZE, LEAST_SIZE)
    ] = None,
) -> None:
    """Writes out a crawl's pages, also while it runs."""
    out = None if out == STANDARD_STREAM else out
    ending = Path(out.name.lower().removesuffix(".gz")).suffix if out else ""
    format = format or _ENDINGS.get(ending, "jsonl")
    if folder := export(location, format, out, everything=everything, since=since, chunk_size=chunk_size):
        say(f"{folder.root}: {counted(folder.written, 'file')} written, {folder.removed:,} removed.")
