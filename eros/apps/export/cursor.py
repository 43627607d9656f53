"""The file of `--since`: which change of each record an export saw, and whether it was a page then.

A page can become a duplicate, or stop being one, through another's change. So a number for each site would
not tell exactly what the receiver holds; a line for each record does. The lines are in the order of the
store's keys, and the two are read side by side.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import DecodeError, json

from eros.core.errors import UsageError
from eros.core.records import Record
from eros.store import exports
from eros.store.birthmark import Birthmark, bears, birthmark
from eros.store.reader import Reader

_FIRST_LINE = b"EROS export cursor 1"
_LINE_BYTES = 200
_START_OVER = "delete it to export everything again"


class _Seen(NamedTuple):
    key: tuple[int, int]
    change: int
    was_page: bool


_read_seen = json.Decoder(_Seen).decode


def write(file: BinaryIO, reader: Reader) -> None:
    file.write(b"%s\n%s\n" % (_FIRST_LINE, json.encode(birthmark(reader.db))))
    count = 0
    for standing in exports.standings(reader.db):
        file.write(json.encode(_Seen(standing.key, standing.change, _is_page(standing, reader))) + b"\n")
        count += 1
    file.write(b"end %d\n" % count)
    file.flush()


def has_begun(path: Path, reader: Reader) -> bool:
    """False if the file is missing or empty. Raises UsageError unless all of it is a cursor of this crawl."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    for standing, seen in _side_by_side(path, reader):
        if seen and seen.change > standing.change:
            raise UsageError(f"{path} is ahead of this crawl: {_START_OVER}")
    return True


def news(path: Path, reader: Reader, *, everything: bool) -> Iterator[Record]:
    """The pages that are new or changed, and the records of those that are pages no longer."""
    for standing, seen in _side_by_side(path, reader):
        changed = not seen or seen.change != standing.change
        is_page, was_page = _is_page(standing, reader), bool(seen and seen.was_page)
        if is_page != was_page or (changed and (is_page or everything)):
            yield from filter(None, [reader.get(standing.url)])


def _is_page(standing: exports.Standing, reader: Reader) -> bool:
    if not standing.has_content or not standing.may_be_copy:
        return standing.has_content
    record = reader.get(standing.url)
    return record is not None and record.has_content


def _side_by_side(path: Path, reader: Reader) -> Iterator[tuple[exports.Standing, _Seen | None]]:
    entries = _read(path, reader)
    seen = next(entries, None)
    for standing in exports.standings(reader.db):
        while seen and seen.key < standing.key:
            seen = next(entries, None)
        yield standing, seen if seen and seen.key == standing.key else None
    for _ in entries:  # Its end must be sound too.
        pass


def _read(path: Path, reader: Reader) -> Iterator[_Seen]:
    try:
        with path.open("rb") as file:
            lines = iter(lambda: file.readline(_LINE_BYTES).strip(), b"")
            if next(lines, b"") != _FIRST_LINE:
                raise UsageError(f"{path} is not a cursor of `eros export`: give --since a file of its own")
            mark = json.decode(next(lines, b""), type=Birthmark | None)
            if mark and not bears(reader.db, mark):
                raise UsageError(f"{path} is the cursor of another crawl: {_START_OVER}")
            for count, line in enumerate(lines):
                if line == b"end %d" % count:
                    return
                yield _read_seen(line)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (DecodeError, UnicodeError):
        pass
    raise UsageError(f"{path} is damaged: {_START_OVER}")
