"""The formats, and the one way that an export goes: choose the records, write them, move the cursor."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from eros.apps.export import chunks, cursor, lines, mirror, texts, warc
from eros.apps.export.output import Folder, replacing
from eros.core.errors import UsageError
from eros.core.options import SummaryOptions
from eros.core.records import Record
from eros.runtime.state import STORE_FILE
from eros.store.location import Location
from eros.store.reader import Snapshot, reading

_FOLDERS: dict[str, Callable[[Iterable[Record], Folder, Snapshot], None]] = {
    "markdown": texts.write_markdown,
    "files": texts.write_files,
    "mirror": mirror.write_mirror,
}
# These take every response, duplicates and images too.
_ARCHIVES = frozenset({"warc", "mirror"})

FORMATS = ("jsonl", "csv", "chunks", "warc", *_FOLDERS)


def export(
    location: Location,
    format: str,
    out: Path | None,
    *,
    everything: bool = False,
    since: Path | None = None,
    chunk_size: int | None = None,
) -> Folder | None:
    """Without `out` it writes to the standard output. Returns the folder, if the format has one."""
    _check_paths(location, format, out, since)
    if chunk_size and format != "chunks":
        raise UsageError("--chunk-size needs --format chunks")
    everything |= format in _ARCHIVES
    folder = None
    with reading(location, duplicates=format not in _ARCHIVES) as reader, ExitStack() as last:
        _check_crawl(format, reader.record_options.summary)
        records = reader.everything() if everything else reader.pages()
        must_relink = False
        if since:
            if cursor.has_begun(since, reader.changes):
                records = cursor.changes(since, reader.changes, everything=everything)
                must_relink = format == "mirror" and any(
                    cursor.changes(since, reader.changes, everything=True)
                )
            # Written now, so that a cursor that cannot be kept stops us early; put in place last of all.
            cursor.write(last.enter_context(replacing(since)), reader.changes)
        if format == "jsonl":
            lines.write_jsonl(records, out)
        elif format == "csv":
            lines.write_csv(records, out, [field.name for field in reader.record_options.field])
        elif format == "chunks":
            chunks.write_chunks(records, out, chunk_size)
        elif format == "warc":
            warc.write_warc(records, out)
        elif out:
            _FOLDERS[format](records, folder := Folder(out), reader)
            if must_relink:
                mirror.relink(folder, reader)
            if since:
                os.sync()  # One wait for the disk, in place of one for each file.
    return folder


def _check_paths(location: Location, format: str, out: Path | None, since: Path | None) -> None:
    if format in _FOLDERS and not out:
        raise UsageError(f"--format {format} writes a folder: name it with --out")
    named = [os.path.realpath(path) for path in (out, since, location.state / STORE_FILE) if path]
    if len(set(named)) < len(named):
        raise UsageError("--out, --since and the crawl's store must be different files")


def _check_crawl(format: str, kept: SummaryOptions) -> None:
    if format in _ARCHIVES and kept.type != "T":
        raise UsageError(f"--format {format} needs the documents: crawl again with --type T --refresh")
    has_text = kept.type != "L" and kept.words != 0
    has_markdown = kept.type == "T" or (kept.type != "L" and kept.markdown)
    if not has_text and (format == "chunks" or (format == "markdown" and not has_markdown)):
        raise UsageError(f"--format {format} needs the text: crawl again with --type A --words all --refresh")
