"""The files of an SQLite database: how they may be opened, whether they are whole, and copying them."""

import os
import sqlite3
from contextlib import closing, suppress
from enum import StrEnum
from pathlib import Path

from eros.runtime.connection import StorageError

# From https://www.sqlite.org/fileformat.html: the log's headers, and the page that is never written.
_LOG_HEADER, _FRAME_HEADER = 32, 24
_LOCK_BYTE = 2**30
_PAGES_AT_ONCE = 1024


class Access(StrEnum):
    """The parameters of a `file:` URI."""

    WRITE = "mode=rw"
    READ = "mode=ro"
    # SQLite keeps its locks in a file beside the database. These two are for a reader that cannot make it.
    FILE_UNLOCKED = "immutable=1"
    FILE_AND_LOG_UNLOCKED = "mode=ro&vfs=unix-none"


def reading_access(path: Path) -> Access:
    """How a reader can open the file without moving its log into it, or leaving another file behind."""
    log, locks = (Path(f"{path.resolve()}-{suffix}") for suffix in ("wal", "shm"))
    try:
        logged = log.stat().st_size
    except OSError:
        logged = None
    if is_writable(path):
        # Only a connection that may write removes the empty log that it has made.
        return Access.READ if logged else Access.WRITE
    if logged is not None and locks.exists():
        return Access.READ
    return Access.FILE_AND_LOG_UNLOCKED if logged else Access.FILE_UNLOCKED


def is_writable(path: Path) -> bool:
    """Writing to a database takes making files beside it, and its folder if that is missing."""
    folder = next(filter(os.path.exists, path.resolve().parents))
    return os.access(folder, os.W_OK) and (os.access(path, os.W_OK) or not os.path.exists(path))


def require_access(path: Path, *, read_only: bool) -> None:
    """Makes a writer's file, for its owner alone. Unlike SQLite, it says why a file cannot be opened."""
    try:
        # Closing any descriptor of a file would drop the locks of this process's other connections.
        if not os.access(path, os.R_OK if read_only else os.R_OK | os.W_OK) or not path.is_file():
            os.close(os.open(path, os.O_RDONLY if read_only else os.O_RDWR | os.O_CREAT, 0o600))
    except OSError as error:
        raise StorageError(f"cannot open {path}: {error.strerror}") from None


def last_change(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        status = path.stat()
        return status.st_mtime_ns, status.st_size
    return None


def is_cut(path: Path, page_size: int, pages: int) -> bool:
    """Whether a page is neither whole in the file nor in its log. SQLite would read it as zeros.

    The caller has a read transaction open, so no page that it counts can leave the log meanwhile.
    """
    absent = range(path.stat().st_size // page_size + 1, pages + 1)
    accounted = {_LOCK_BYTE // page_size + 1}
    if absent:
        with suppress(FileNotFoundError), open(f"{path.resolve()}-wal", "rb", buffering=0) as log:
            frames = range(_LOG_HEADER, os.fstat(log.fileno()).st_size, _FRAME_HEADER + page_size)
            accounted.update(int.from_bytes(os.pread(log.fileno(), 4, start)) for start in frames)
    return not accounted.issuperset(absent)


def back_up(source: sqlite3.Connection, path: Path) -> None:
    """The copy has its name only once it is whole and on the disk."""
    partial = path.with_name(f"{path.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with closing(sqlite3.connect(partial)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            source.backup(copy, pages=_PAGES_AT_ONCE, progress=lambda *_: None)  # It lets signals be heard.
        _sync(partial)
        partial.replace(path)
        _sync(path.parent)
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise StorageError(f"cannot write the backup {path}, so nothing was upgraded: {cause}") from None
    finally:
        with suppress(OSError):
            partial.unlink()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
