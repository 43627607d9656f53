"""The file of `--since`: which change of each record an export saw, and whether it was a page then.

A page can become a duplicate, or stop being one, through another's change. So a number for each site would
not tell exactly what the receiver holds; a line for each record does. The lines are in the order of the
store's keys, and the two are read side by side.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from msgspec import DecodeError, json

from eros.core.errors import UsageError
from eros.core.records import Record
from eros.store.changes import ChangeLog, CrawlId, Version, WrongCursor

_FIRST_LINE = b"EROS export cursor 1"
_LINE_BYTES = 200
_START_OVER = "delete it to export everything again"

_read_version = json.Decoder(Version).decode


def write(file: BinaryIO, log: ChangeLog) -> None:
    file.write(b"%s\n%s\n" % (_FIRST_LINE, json.encode(log.end().crawl)))
    count = 0
    for version in log.versions():
        file.write(json.encode(version) + b"\n")
        count += 1
    file.write(b"end %d\n" % count)
    file.flush()


def has_begun(path: Path, log: ChangeLog) -> bool:
    """False if the file is missing or empty. Raises UsageError unless all of it is a cursor of this crawl."""
    if not path.exists() or (path.is_file() and not path.stat().st_size):
        return False
    with _reading(path) as (crawl, versions):
        log.check(log.cursor_at(crawl, versions))
    return True


def changes(path: Path, log: ChangeLog, *, everything: bool) -> Iterator[Record]:
    with _reading(path) as (_, versions):
        yield from log.differences(versions, everything=everything)


@contextmanager
def _reading(path: Path) -> Iterator[tuple[CrawlId | None, Iterator[Version]]]:
    try:
        with path.open("rb") as file:
            lines = iter(lambda: file.readline(_LINE_BYTES).strip(), b"")
            if next(lines, b"") != _FIRST_LINE:
                raise UsageError(f"{path} is not a cursor of `eros export`: give --since a file of its own")
            yield json.decode(next(lines, b""), type=CrawlId | None), _versions(lines)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (DecodeError, UnicodeError, EOFError):
        raise UsageError(f"{path} is damaged: {_START_OVER}") from None
    except WrongCursor as error:
        raise UsageError(f"{path} {error.fault}: {_START_OVER}") from None


def _versions(lines: Iterator[bytes]) -> Iterator[Version]:
    for count, line in enumerate(lines):
        if line == b"end %d" % count:
            return
        yield _read_version(line)
    raise EOFError
