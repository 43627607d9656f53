"""Lists of URLs as people save them: one a line, or a column of a spreadsheet."""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, MutableSequence
from copy import copy
from enum import Enum, auto
from functools import partial
from itertools import islice, tee
from typing import BinaryIO, NamedTuple

from eros.core import urls
from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.core.tables import Row, Rows
from eros.core.text import counted, decode_saved, printable, quoted

# Room for a million long URLs.
LIST_BYTES = 128 * MIB
TOO_LARGE = f"is larger than the {LIST_BYTES // MIB} MiB allowed in a list of URLs"

# A spreadsheet's title, headings and first URL come within this many rows.
_OPENING_ROWS = 50

_NO_URL = "passed over, since there is no URL in the column of URLs"
_EXTRA_CELLS = "more cells than headings: put quotes around a URL that has {!r}"

# Without a scheme, only what is plainly a host will do: any stray word is a valid host name.
_ADDRESS = re.compile(
    r"""https?://.+
      | (//)? ( ([\w-]+\.)+[^\W\d_][\w-]+\.? | \d+(\.\d+){3} | \[[\da-f:.]+\] | localhost | [\w-]+(?=:\d) )
        (:\d+)? ([/?\#].*)?""",
    re.IGNORECASE | re.VERBOSE,
)
_ANOTHER_URL = re.compile(r"\t|[\s,;\"]https?://", re.IGNORECASE)
_HEADING_WORD = re.compile(
    r"(ur[li]|link|address|(web)?(site|page)|domain|host|loc|seed)(e?s)?", re.IGNORECASE
)
_WORDS = re.compile(r"[\w ()-]+:?")
_CELLS = re.compile(r'.*\t|[^,;]*+[,;].*[ "]')
_PATH_PARAMETER = re.compile(r"[\w-]+=")
_COMMENT = re.compile(r"\s*#+( |$|https?://)", re.IGNORECASE)
# A formula's error, the row that sums a table up, and the fence around a list that was pasted from Markdown.
_FILLER = re.compile(r"#N/A|#[A-Z/0]+[!?]|(?i:(grand )?totals?:?)|```\w*")
_REMARK = re.compile(r"\s#.*")
_BLANK = " \t\n\xa0\u200b\ufeff"
_QUOTES = {'"': '"', "'": "'", "<": ">", "“": "”", "‘": "’"}


class _Layout(Enum):
    """How a URL stands on its line. Only a tight one is unlike the prose in a cell of several lines."""

    TIGHT = auto()
    SPACED = auto()  # A space follows the delimiter.
    ALONE = auto()


class _Table(NamedTuple):
    """`start` counts the lines above the first row, and `width` the headings, if there are any."""

    delimiter: str
    column: int
    start: int
    width: int


# The numbers of the lines that were passed over, or could have been meant otherwise, by cause.
_Warnings = Mapping[str, MutableSequence[int]]


class _BadLine(Exception):
    """Its arguments are the line's number and what is wrong with it."""


def read_urls(
    file: BinaryIO,
    name: str,
    read: Callable[[str], str] = urls.typed,
    warn: Callable[[str], object] = lambda _: None,
) -> Iterator[str]:
    """The URLs of a list, in order, each as `read` gives it. `name` stands for the file in messages."""
    name, is_csv = printable(name), name.lower().endswith(".csv")
    (lines,) = tee(_read_lines(file, name), 1)  # It can be copied, to read the opening more than once.
    warnings: _Warnings = defaultdict(partial(array, "I"))
    try:
        table = _find_table(lines, is_csv)
        for number, entry in _cells(lines, table, warnings) if table else _lines(lines, is_csv, warnings):
            yield _url(entry, number, read)
    except _BadLine as error:
        raise UsageError(f"{name}, line {error.args[0]}: {error.args[1]}") from None
    for cause, numbers in warnings.items():
        others = f" and {counted(len(numbers) - 1, 'other')}" if len(numbers) > 1 else ""
        warn(f"{name}, line {numbers[0]}{others}: {cause}")


def _read_lines(file: BinaryIO, name: str) -> Iterator[str]:
    """A block at a time, so that a long list takes little memory."""
    left = LIST_BYTES
    while block := file.read(MIB):
        # In UTF-16, which has NULs, a newline's byte may be half of another character.
        block += file.read(left) if b"\0" in block else file.readline(left)
        if (left := left - len(block)) < 0:
            raise UsageError(f"{name} {TOO_LARGE}")
        text = decode_saved(block).replace("\r\n", "\n").replace("\r", "\n")
        if "\0" in text:
            raise UsageError(f"{name} is not a text file: save it as CSV or text, in UTF-8")
        yield from text.removesuffix("\n").split("\n")


def _url(entry: str, number: int, read: Callable[[str], str]) -> str:
    if not _is_one_address(entry):
        raise _BadLine(number, f"{quoted(urls.without_credentials(entry))} is not one http or https URL")
    try:
        return read(entry)
    except UsageError as error:
        raise _BadLine(number, error) from None


def _bare(written: str) -> str:
    """A line or a cell without its quotes, its comment and any empty cells after it."""
    entry = written.strip(_BLANK)
    if "#" in entry:
        entry = _REMARK.sub("", entry)
    entry = entry.rstrip(_BLANK + ",;")
    if len(entry) > 1 and _QUOTES.get(entry[0]) == entry[-1]:
        entry = entry[1:-1].strip(_BLANK)
    elif entry.count('"') == 1:
        entry = entry.strip(_BLANK + '"')
    return "" if entry.startswith("#") or _FILLER.fullmatch(entry) else entry


def _lines(lines: Iterator[str], is_csv: bool, warnings: _Warnings) -> Iterator[tuple[int, str]]:
    """The numbered entries of a plain list, below its heading if it has one."""
    start = 0
    for number, entry in enumerate(map(_bare, islice(copy(lines), _OPENING_ROWS)), 1):
        if "://" in entry or _ADDRESS.fullmatch(entry):
            break
        if _is_heading(entry):
            start = number
    for number, line in enumerate(islice(lines, start, None), start + 1):
        if entry := _bare(line):
            if is_csv and "," in entry and '"' not in line:
                warnings["a comma was read as part of the URL, since the list has one column"].append(number)
            yield number, entry
        elif _FILLER.fullmatch(line.strip(_BLANK + '",;')):
            warnings[_NO_URL].append(number)


def _cells(lines: Iterator[str], table: _Table, warnings: _Warnings) -> Iterator[tuple[int, str]]:
    """The numbered entries in a table's column of URLs."""
    delimiter, column, start, width = table
    is_row = partial(_is_whole_row, column=column, layouts=_layouts(lines, table))
    for number, text, cells in Rows(lines, delimiter, is_row):
        if number <= start and (_COMMENT.match(text) or not _has_address(cells, column)):
            continue
        entry = _entry(cells, column)
        if "\n" in text:
            if any(_has_address(line.split(delimiter), column) for line in _quoted_lines(cells)):
                warnings["a URL within a cell of several lines was not read"].append(number)
        elif '"' in text and not _is_one_address(entry) and _has_address(text.split(delimiter), column):
            cells = text.split(delimiter)  # Two stray quotes on a line look like one quoted cell.
            entry = _entry(cells, column)
        if text.lstrip().startswith("#"):
            if not _ADDRESS.fullmatch(entry):
                entry = ""
            elif _COMMENT.match(text):
                warnings["read as a row and not as a comment, since it has a URL in that column"].append(
                    number
                )
        if entry:
            if width and delimiter != "\t" and any(map(str.strip, cells[width:])):
                warnings[_EXTRA_CELLS.format(delimiter)].append(number)
            yield number, entry
        elif not _COMMENT.match(text) and any(map(str.strip, cells)):
            warnings[_NO_URL].append(number)


def _entry(cells: list[str], column: int) -> str:
    return _bare(cells[column]) if column < len(cells) else ""


def _is_one_address(entry: str) -> bool:
    return bool(_ADDRESS.fullmatch(entry)) and not _ANOTHER_URL.search(entry)


def _has_address(cells: list[str], column: int) -> bool:
    return _is_one_address(_entry(cells, column))


def _quoted_lines(cells: list[str]) -> Iterator[str]:
    return (line for cell in cells if "\n" in cell for line in cell.split("\n"))


def _layout(cells: list[str], column: int) -> _Layout | None:
    if not _has_address(cells, column):
        return None
    if len(cells) == 1:
        return _Layout.ALONE
    is_spaced = any(cell.startswith(" ") for cell in cells[column : column + 2])
    return _Layout.SPACED if is_spaced else _Layout.TIGHT


def _layouts(lines: Iterator[str], table: _Table) -> set[_Layout]:
    """Those by which a line within quotes is known for a row: the ones that the table's first rows have."""
    rows = Rows(copy(lines), table.delimiter, partial(_is_whole_row, column=table.column))
    first_lines = (row.text.partition("\n")[0] for row in islice(rows, _OPENING_ROWS))
    found = (_layout(line.split(table.delimiter), table.column) for line in first_lines)
    return {_Layout.TIGHT, *filter(None, found)}


def _is_whole_row(
    cells: list[str], column: int | None = None, layouts: Container[_Layout] = (_Layout.TIGHT,)
) -> bool:
    """Whether a line is a row, and not prose. The column may be unknown."""
    columns = range(len(cells)) if column is None else [column]
    return any(_layout(cells, each) in layouts for each in columns)


def _find_table(lines: Iterator[str], is_csv: bool) -> _Table | None:
    """Of the delimiters that make a table, the one with headings, or else that parts the most rows."""
    found: dict[_Table, tuple[bool, int]] = {}
    for delimiter in "\t;,":
        opening = _without_comments(list(islice(Rows(copy(lines), delimiter, _is_whole_row), _OPENING_ROWS)))
        if table := _table(opening, delimiter, is_csv):
            found[table] = table.width > 0, sum(len(row.cells) > 1 for row in opening)
    return max(found, key=found.__getitem__, default=None)


def _without_comments(rows: list[Row]) -> list[Row]:
    """A line that begins with # helps to find the table only as its headings, or if no other has a URL."""
    marked = {row.number for row in rows if row.text.lstrip().startswith("#")}
    if not any(_address_columns(row) for row in rows if row.number not in marked):
        marked = {row.number for row in rows if _COMMENT.match(row.text)}
    return [row for row in rows if row.number not in marked or any(map(_HEADING_WORD.fullmatch, row.cells))]


def _address_columns(row: Row) -> list[int]:
    return [column for column, cell in enumerate(row.cells) if _ADDRESS.fullmatch(_bare(cell))]


def _table(opening: list[Row], delimiter: str, is_csv: bool) -> _Table | None:
    """Where the URLs are, if these rows begin a table with this delimiter."""
    start, headings = 0, list[str]()
    for row in opening:
        cells = list(map(_bare, row.cells))
        if columns := _address_columns(row):
            if len(cells) == 1 and any(headings[1:]) and _is_heading(headings[0]):
                return _Table(delimiter, 0, start, len(headings))  # The row leaves out its other cells.
            is_plainly_row = len(cells) > 1 and (headings or _is_row(row.text))
            if not (is_plainly_row or _are_rows(opening, delimiter, is_csv)):
                return None
            if len(cells) > 1:
                return _Table(delimiter, _column(cells, columns, headings, row.number), start, len(headings))
        elif len(cells) == 1 and _is_heading(cells[0]):
            start, is_csv = start if headings else row.number, False  # The table may have but one column.
        # Below the headings, a row without a URL is left for the reader to pass over or refuse.
        if len(cells) > 1 and any(cells) and _heading_worth(cells) > _heading_worth(headings):
            start, headings = row.number, cells
    # A table whose first URL, if it has any, lies further down.
    named = [column for column, heading in enumerate(headings) if _HEADING_WORD.fullmatch(heading)]
    return _Table(delimiter, named[0], start, len(headings)) if named else None


def _is_row(line: str) -> bool:
    """Commas and semicolons occur in URLs, so a line that is one as it stands is no row of a table."""
    entry = _bare(line)
    return not _ADDRESS.fullmatch(entry) or bool(_CELLS.match(entry))


def _are_rows(opening: list[Row], delimiter: str, is_csv: bool) -> bool:
    """Whether most lines with a URL have cells, as the file's name or any one of those lines shows."""
    rows = [row for row in opening if _address_columns(row)]
    parted = [row for row in rows if row.cells[1:] and not _PATH_PARAMETER.match(row.cells[1])]
    is_shown = (is_csv and delimiter != "\t") or any(_is_row(row.text) for row in parted)
    return is_shown and 2 * len(parted) > len(rows)


def _column(cells: list[str], columns: list[int], headings: list[str], number: int) -> int:
    """Which of the columns that hold addresses is meant."""
    for column, heading in enumerate(headings):
        if heading.lower() == "url":
            return column
    whole = [column for column in columns if "://" in cells[column]] or columns
    named = [column for column in whole if column < len(headings) and _is_heading(headings[column])]
    if len(whole) > 1 and not named:
        raise _BadLine(number, "several columns hold URLs; put the heading 'url' over one")
    return (named or whole)[0]


def _heading_worth(cells: list[str]) -> tuple[bool, int]:
    """Headings name the URLs, and fill more cells than a title above them does."""
    return any(map(_HEADING_WORD.fullmatch, cells)), sum(map(bool, cells))


def _is_heading(entry: str) -> bool:
    """As in "URL", "start_url" and "Pages to crawl"."""
    return bool(_WORDS.fullmatch(entry)) and any(
        map(_HEADING_WORD.fullmatch, re.findall(r"[^\W_]+", entry)[:2])
    )
