"""Rows of delimited text. The csv module lets one stray quote swallow every row below it."""

import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from itertools import islice, tee
from typing import NamedTuple

# A quote that is still open after this many lines is a stray one.
_CELL_LINES = 100_000
_QUOTED = r'[^"]*+(?:""[^"]*+)*+'
_UP_TO_A_QUOTE = re.compile(_QUOTED)


class Row(NamedTuple):
    """`number` is that of its first line."""

    number: int
    text: str
    cells: list[str]


class Rows(Iterator[Row]):
    """A quoted cell may span lines if it ends where a cell can, and none of its lines `is_row` itself."""

    def __init__(self, lines: Iterable[str], delimiter: str, is_row: Callable[[list[str]], bool]) -> None:
        (self._lines,) = tee(lines, 1)  # It can be copied, to look ahead.
        self._delimiter, self._is_row = delimiter, is_row
        self._count = 0
        self._cell = re.compile(rf' *+(?:"({_QUOTED})")?([^{delimiter}]*+){delimiter}')
        whole_cells = rf'(?: *+(?:"{_QUOTED}"|(?!"))[^{delimiter}]*+{delimiter})*+'
        self._left_open = re.compile(rf'{whole_cells} *+"{_QUOTED}')
        self._cell_end = re.compile(rf'"( *(?:{delimiter}|$))')

    def __next__(self) -> Row:
        text = next(self._lines)
        self._count = number = self._count + 1
        if '"' not in text:
            return Row(number, text, text.split(self._delimiter))
        lines, rest = [text], text
        while self._left_open.fullmatch(rest) and (ending := self._cell_ending(rest, len(lines) == 1)):
            count, rest = ending
            lines += islice(self._lines, count)
            self._count += count
        text = "\n".join(lines)
        cells = self._cell.findall(text + self._delimiter)
        return Row(number, text, [quoted.replace('""', '"') + bare for quoted, bare in cells])

    def _cell_ending(self, opening: str, begins_row: bool) -> tuple[int, str] | None:
        """How many more lines the open cell takes, and what follows it. None if its quote is stray."""
        before, _, within = opening.rpartition('"')
        # Only what the quote would hide counts: a row's own URL may stand before a cell of many lines.
        if begins_row and self._is_row([""] * before.count(self._delimiter) + within.split(self._delimiter)):
            return None
        for count, line in enumerate(islice(copy(self._lines), _CELL_LINES), 1):
            end = quoted.end() if (quoted := _UP_TO_A_QUOTE.match(line)) else 0
            if self._is_row(line[:end].split(self._delimiter)):
                return None
            if end < len(line):
                return (count, line[end + 1 :]) if self._cell_end.match(line, end) else None
        return None
