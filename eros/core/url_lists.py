"""Lists of URLs as people save them: one a line, or a column of a spreadsheet."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from eros.core import urls
from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.core.text import decode_saved, printable

# Room for a million long URLs.
LIST_BYTES = 128 * MIB
TOO_LARGE = f"is larger than the {LIST_BYTES // MIB} MiB allowed in a list of URLs"

# A spreadsheet's title, headings and first URL come within this many lines.
_OPENING_LINES = 50

# Without a scheme, only what is plainly a host will do: any stray word is a valid host name.
_ADDRESS = re.compile(
    r"""https?://.+
      | (//)? ( ([\w-]+\.)+[^\W\d_][\w-]+\.? | \d+(\.\d+){3} | \[[\da-f:.]+\] | localhost | [\w-]+(?=:\d) )
        (:\d+)? ([/?\#].*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_ANOTHER_URL = re.compile(r"[\s,;\"]https?://", re.IGNORECASE)
_HEADING_WORD = re.compile(
    r"(ur[li]|link|address|(web)?(site|page)|domain|host|loc|seed)(e?s)?", re.IGNORECASE
)
_WORDS = re.compile(r"[\w ()-]+:?")
_CELLS = re.compile(r'\t|[,;].*[ "]')
_REMARK = re.compile(r"\s#.*")
_BLANK = " \t\n\xa0\u200b\ufeff"
_QUOTES = {'"': '"', "'": "'", "<": ">", "“": "”", "‘": "’"}


class _Table(NamedTuple):
    """`start` counts the lines above the first row."""

    delimiter: str
    column: int
    start: int


def read_urls(file: BinaryIO, name: str, read: Callable[[str], str] = urls.typed) -> Iterator[str]:
    """The URLs of a list, in order, each as `read` gives it. `name` stands for the file in errors."""
    lines = _read_lines(file)
    try:
        opening = list(islice(lines, _OPENING_LINES))
        table, whole = _find_table(opening), chain(opening, lines)
        for number, written in _cells(whole, table) if table else _lines(whole, opening):
            if entry := _bare(written):
                yield _url(entry, number, read)
    except UsageError as error:
        raise UsageError(f"{printable(name)}{',' * str(error).startswith('line')} {error}") from None


def _read_lines(file: BinaryIO) -> Iterator[str]:
    """A block at a time, so that a long list takes little memory."""
    left = LIST_BYTES
    while block := file.read(MIB):
        # In UTF-16, which has NULs, a newline's byte may be half of another character.
        block += file.read(left) if b"\0" in block else file.readline(left)
        if (left := left - len(block)) < 0:
            raise UsageError(TOO_LARGE)
        text = decode_saved(block).replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:
            raise UsageError("is not a text file: save it as CSV or text, in UTF-8")
        yield from text.removesuffix("\n").split("\n")


def _url(entry: str, number: int, read: Callable[[str], str]) -> str:
    try:
        if _ANOTHER_URL.search(entry) or not _ADDRESS.fullmatch(entry):
            raise UsageError(f"{urls.without_credentials(entry)[:200]!r} is not one http or https URL")
        return read(entry)
    except UsageError as error:
        raise UsageError(f"line {number}: {error}") from None


def _bare(written: str) -> str:
    """A line or a cell without its quotes, its comment and any empty cells after it."""
    entry = written.strip(_BLANK)
    if "#" in entry:
        entry = _REMARK.sub("", entry)
    entry = entry.rstrip(_BLANK + ",;")
    if len(entry) > 1 and _QUOTES.get(entry[0]) == entry[-1]:
        entry = entry[1:-1].strip(_BLANK)
    return "" if entry.startswith("#") else entry


def _lines(lines: Iterable[str], opening: list[str]) -> Iterator[tuple[int, str]]:
    """The numbered lines of a plain list, below its heading if it has one."""
    start = 0
    for number, entry in enumerate(map(_bare, opening), 1):
        if "://" in entry or _ADDRESS.fullmatch(entry):
            break
        if _is_heading(entry):
            start = number
    return enumerate(islice(lines, start, None), start + 1)


def _cells(lines: Iterable[str], table: _Table) -> Iterator[tuple[int, str]]:
    for number, row in _rows(lines, table.delimiter):
        if number > table.start and table.column < len(row):
            yield number, row[table.column]


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows of a table, each with the number of its last line."""
    comment = re.compile(f" *#(?!{delimiter})")  # "#" alone heads a column of row numbers.
    uncommented = ("" if comment.match(line) else line + "\n" for line in lines)
    reader = csv.reader(uncommented, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if row:
                yield reader.line_num, row
    except csv.Error as error:
        raise UsageError(f"line {reader.line_num}: {error}") from None


def _find_table(opening: list[str]) -> _Table | None:
    return next(filter(None, (_table(opening, delimiter) for delimiter in "\t;,")), None)


def _table(opening: list[str], delimiter: str) -> _Table | None:
    """Where the URLs are, if these lines begin a table with this delimiter."""
    start, headings = 0, list[str]()
    for number, row in _rows(opening, delimiter):
        cells = list(map(_bare, row))
        if columns := [column for column, cell in enumerate(cells) if _ADDRESS.fullmatch(cell)]:
            if not (headings or _is_row(opening[number - 1])) or len(row) == 1:
                return None
            return _Table(delimiter, _column(cells, columns, headings, number), start)
        # Below the headings, a row without a URL is left for the reader to pass over or refuse.
        if len(cells) > 1 and any(cells) and _heading_worth(cells) > _heading_worth(headings):
            start, headings = number, cells
    # A table whose first URL, if it has any, lies further down.
    named = [column for column, heading in enumerate(headings) if _HEADING_WORD.fullmatch(heading)]
    return _Table(delimiter, named[0], start) if named else None


def _is_row(line: str) -> bool:
    """Commas and semicolons occur in URLs, so a line that is one as it stands is no row of a table."""
    entry = _bare(line)
    return not _ADDRESS.fullmatch(entry) or bool(_CELLS.search(entry))


def _column(cells: list[str], columns: list[int], headings: list[str], number: int) -> int:
    """Which of the columns that hold addresses is meant."""
    for column, heading in enumerate(headings):
        if heading.lower() == "url":
            return column
    whole = [column for column in columns if "://" in cells[column]] or columns
    named = [column for column in whole if column < len(headings) and _is_heading(headings[column])]
    if len(whole) > 1 and not named:
        raise UsageError(f"line {number}: several columns hold URLs; put the heading 'url' over one")
    return (named or whole)[0]


def _heading_worth(cells: list[str]) -> tuple[bool, int]:
    """Headings name the URLs, and fill more cells than a title above them does."""
    return any(map(_HEADING_WORD.fullmatch, cells)), sum(map(bool, cells))


def _is_heading(entry: str) -> bool:
    """As in "URL", "start_url" and "Pages to crawl"."""
    return bool(_WORDS.fullmatch(entry)) and any(
        map(_HEADING_WORD.fullmatch, re.findall(r"[^\W_]+", entry)[:2])
    )
