"""The formats that are lines of text: `jsonl`, `csv` and `chunks`."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from pathlib import Path

from msgspec import json

from eros.apps.export.output import text_stream
from eros.core.records import Record
from eros.core.sections import sections
from eros.core.text import printable

_WHY_NO_CONTENT = ("skipped", "location", "duplicate_of")
_COLUMNS = (
    *("url", "status", "title", "description", "lang", "keywords", "word_count"),
    *("content_type", "size", "modified", "fetched_at", "via", "hash", *_WHY_NO_CONTENT),
)
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]")
# The most that a spreadsheet's cell holds is 32,767.
_CELL_LENGTH = 32_000


def write_jsonl(records: Iterable[Record], out: Path | None) -> None:
    with text_stream(out) as file:
        file.writelines(record.as_line() for record in records)


def write_csv(records: Iterable[Record], out: Path | None, fields: Sequence[str] = ()) -> None:
    """Each of the `fields` is one more column. No name of a field has a colon, so no heading comes twice."""
    with text_stream(out) as file:
        if out:
            file.write(codecs.BOM_UTF8)  # Without it, spreadsheets guess another encoding.
        table = csv.writer(codecs.getwriter("utf-8")(file))
        table.writerow([*_COLUMNS, *(f"field:{name}" if name in _COLUMNS else name for name in fields)])
        for record in records:
            values = *(getattr(record, name) for name in _COLUMNS), *map((record.fields or {}).get, fields)
            table.writerow(map(_cell, values))


def write_chunks(records: Iterable[Record], out: Path | None) -> None:
    with text_stream(out) as file:
        file.writelines(json.encode(chunk) + b"\n" for record in records for chunk in _chunks(record))


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        value = value.strftime("%Y-%m-%dT%H:%M:%SZ")
    elif isinstance(value, tuple):
        value = ", ".join(value)
    text = "" if value is None else printable(str(value))[:_CELL_LENGTH]
    return "'" + text if _FORMULA.match(text) else text


def _chunks(record: Record) -> Iterator[dict[str, object]]:
    """A URL without text has a line too, since its receiver may hold chunks that are to go."""
    page = {"page": record.url, "status": record.status}
    found = list(sections(record))
    for position, section in enumerate(found):
        said = record.title, section.path, section.text
        yield {
            "url": section.url,
            **page,
            "position": position,
            "title": record.title,
            "path": section.path,
            "lang": record.lang,
            "text": section.text,
            "hash": sha256(json.encode(said)).hexdigest()[:16],
        }
    if not found:
        why = {name: reason for name in _WHY_NO_CONTENT if (reason := getattr(record, name))}
        yield {"url": record.url, **page, **why, "text": ""}
