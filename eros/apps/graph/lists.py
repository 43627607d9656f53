"""Edge lists and score lists, as people save them: two columns, and names taken as written."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from math import isfinite

from eros.core.errors import UsageError
from eros.core.limits import MIB
from eros.core.text import decode_saved
from eros.policy.graph import Graph

# Room for two million edges between long URLs.
LIST_BYTES = 256 * MIB

# The separator is the one that suits most of so many opening lines; in a tie, the first. None is blank space.
_SAMPLE = 1000
_SEPARATORS = "\t", None, ";", ","
# What `export` writes after two names.
_MARKS = "internal", "external"
# Under these headings the two columns may stand in any order, and among others.
_EDGE_HEADINGS = "(source|src|from)([ _]?(url|page))?", "(target|dst|destination|to)([ _]?(url|page))?"
_SCORE_HEADINGS = "url|name|page", "score"
_NO_ROW = re.compile(r"[\s,;]*$|\s*#(\s|#|$)|sep=.$")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def read_edges(data: bytes, name: str) -> Graph:
    """Each line names a page and one that it links to. `name` stands for the file in errors."""
    graph = Graph()
    number, sources, targets = graph.number, graph.sources, graph.targets
    for _, source, target in _pairs(data, name, "two names", _EDGE_HEADINGS):
        sources.append(number(source))
        targets.append(number(target))
    if not graph:
        raise UsageError(f"{name} has no edges")
    return graph


def read_scores(data: bytes, name: str) -> dict[str, float]:
    """Each line has a name and a number."""
    scores: dict[str, float] = {}
    for line, page, written in _pairs(data, name, "a name and a score", _SCORE_HEADINGS):
        try:
            score = _score(written)
            if scores.setdefault(page, score) != score:
                raise ValueError(f"{page[:200]!r} has another score further up")
        except ValueError as error:
            raise UsageError(f"{name}, line {line}: {error}") from None
    if not scores:
        raise UsageError(f"{name} has no scores")
    return scores


def _score(written: str) -> float:
    if _THOUSANDS.fullmatch(written):
        raise ValueError(f"the comma in {written} may mean either thing: write a decimal point, or nothing")
    with suppress(ValueError):
        if isfinite(score := float(written.replace(",", ".").replace("\u2212", "-"))):
            return score
    raise ValueError(f"{written[:200]!r} is not a number")


def _pairs(
    data: bytes, name: str, expected: str, headings: tuple[str, str]
) -> Iterator[tuple[int, str, str]]:
    lines = decode_saved(data).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if any("\0" in line for line in lines):
        raise UsageError(f"{name} is not a text file: save it as CSV or text, in UTF-8")
    rows = ((number, line) for number, line in enumerate(lines, 1) if not _NO_ROW.match(line))
    sample = list(islice(rows, _SAMPLE))
    separator, columns = _layout([line for _, line in sample], headings)
    for number, line in chain(sample[bool(columns) :], rows):
        if pair := _pair(line, separator, columns):
            yield number, *pair
        elif not line.startswith("#"):
            raise UsageError(f"{name}, line {number}: expected {expected}, not {line[:200]!r}")


def _layout(sample: list[str], headings: tuple[str, str]) -> tuple[str | None, list[int]]:
    """The separator, and the two columns if the first line has their headings."""
    for separator in _SEPARATORS:
        cells = _cells(sample[0].lower(), separator) if sample else []
        found = [[at for at, cell in enumerate(cells) if re.fullmatch(heading, cell)] for heading in headings]
        if all(found):
            return separator, [matches[0] for matches in found]

    def fit(separator: str | None) -> int:
        pairs = filter(None, (_pair(line, separator, []) for line in sample))
        return sum(not first.endswith((",", ";")) for first, _ in pairs)

    return max(_SEPARATORS, key=fit), []


def _pair(line: str, separator: str | None, columns: list[int]) -> tuple[str, str] | None:
    cells = _cells(line, separator)
    if columns:
        cells = [cells[column] for column in columns if column < len(cells)]
    if "" in cells:
        cells = list(filter(None, cells))
    return (cells[0], cells[1]) if len(cells) == 2 or (len(cells) == 3 and cells[2] in _MARKS) else None


def _cells(line: str, separator: str | None) -> list[str]:
    cells = line.split(separator)
    if separator and '"' in line:
        with suppress(csv.Error):  # A quote may be part of a name.
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    return list(map(str.strip, cells)) if separator else cells
