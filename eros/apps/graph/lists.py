"""Edge lists and score lists, as people save them: two columns, and names taken as written."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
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
_HEADINGS = re.compile(
    r"(source|src|from|origin)([ _]?(url|page|node|nodeid|id))? (target|dst|dest|destination|to)(?(2)\2)",
    re.IGNORECASE,
)
_NO_ROW = re.compile(r"[\s,;]*$|\s*#(\s|#|$)|sep=.$")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def read_edges(data: bytes, name: str) -> Graph:
    """Each line names a page and one that it links to. `name` stands for the file in errors."""
    graph = Graph()
    number, sources, targets = graph.number, graph.sources, graph.targets
    for _, source, target in _pairs(data, name, "two names"):
        if sources or not _HEADINGS.fullmatch(f"{source} {target}"):
            sources.append(number(source))
            targets.append(number(target))
    if not graph:
        raise UsageError(f"{name} has no edges")
    return graph


def read_scores(data: bytes, name: str) -> dict[str, float]:
    """Each line has a name and a number. The first may have their headings."""
    scores: dict[str, float] = {}
    for row, (line, page, written) in enumerate(_pairs(data, name, "a name and a score")):
        if row == 0 and written[0].isalpha() and written.lower() not in ("nan", "inf"):
            continue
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
    try:
        if isfinite(score := float(written.replace(",", ".").replace("\u2212", "-"))):
            return score
    except ValueError:
        pass
    raise ValueError(f"{written[:200]!r} is not a number")


def _pairs(data: bytes, name: str, expected: str) -> Iterator[tuple[int, str, str]]:
    text = decode_saved(data).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise UsageError(f"{name} is not a text file: save it as CSV or text, in UTF-8")
    lines = text.split("\n")
    del text
    sample = list(islice((line for line in lines if not _NO_ROW.match(line)), _SAMPLE))
    separator = max(_SEPARATORS, key=lambda each: sum(_suits(line, each) for line in sample))
    for number, line in enumerate(lines, 1):
        if _NO_ROW.match(line):
            continue
        if len(cells := _cells(line, separator)) == 2:
            yield number, cells[0], cells[1]
        elif not line.startswith("#"):
            raise UsageError(f"{name}, line {number}: expected {expected}, not {line[:200]!r}")


def _suits(line: str, separator: str | None) -> bool:
    cells = _cells(line, separator)
    return len(cells) == 2 and not cells[0].endswith((",", ";"))


def _cells(line: str, separator: str | None) -> list[str]:
    cells = line.split(separator)
    if separator:
        if '"' in line:
            with suppress(csv.Error):  # A quote may be part of a name.
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        cells = [cell for cell in map(str.strip, cells) if cell]
    return cells[:2] if len(cells) == 3 and cells[2] in _MARKS else cells
