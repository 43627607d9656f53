"""What commands print: records on the standard output, and words for people on the standard error."""

import os
import sys
from collections.abc import Mapping

from msgspec import json

from eros.core.records import Record
from eros.core.text import counted, printable

_CLEAR_LINE = "\r\x1b[K"


def is_live() -> bool:
    """Whether someone is watching, on a terminal that can redraw a line."""
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def say(text: str) -> None:
    print(_CLEAR_LINE * is_live() + printable(text) + "\n", end="", file=sys.stderr, flush=True)


def redraw(text: str) -> None:
    """Replaces the last line that was drawn, if someone is watching."""
    if is_live():
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        print(_CLEAR_LINE + printable(text)[: width - 1], end="", file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    sys.stdout.buffer.write(json.encode(value) + b"\n")


def print_record(record: Record) -> None:
    sys.stdout.buffer.write(record.as_line())


def table(rows: Mapping[str, str | None]) -> str:
    """A label and a value a line, leaving out the empty ones."""
    width = max(map(len, rows)) + 2
    return "\n".join(f"{label:<{width}}{printable(text)}" for label, text in rows.items() if text)


def duration(seconds: float) -> str:
    for unit, length in ("days", 86400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return counted(round(seconds), "second")
