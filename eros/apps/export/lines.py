"""The formats with a line for each record: `jsonl` and `csv`."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

from eros.apps.export.output import text_stream
from eros.core.records import Record
from eros.core.text import printable
from eros.core.usage import as_statement

WHY_NO_CONTENT = ("skipped", "location", "duplicate_of")
_COLUMNS = (
    *("url", "status", "title", "description", "lang", "keywords", "word_count"),
    *("content_type", "size", "modified", "fetched_at", "via", "hash", *WHY_NO_CONTENT),
    *("headline", "author", "published", "usage"),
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


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        value = value.strftime("%Y-%m-%dT%H:%M:%SZ")
    elif isinstance(value, tuple):
        value = ", ".join(value)
    elif isinstance(value, dict):
        value = as_statement(value)
    text = "" if value is None else printable(str(value))[:_CELL_LENGTH]
    return "'" + text if _FORMULA.match(text) else text
