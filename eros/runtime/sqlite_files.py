"""What SQLite's own interface does not tell about a database's files."""

import os
from contextlib import suppress
from pathlib import Path

from eros.runtime.connection import StorageError

# From https://www.sqlite.org/fileformat.html: the log's headers, and the page that is never written.
_LOG_HEADER, _FRAME_HEADER = 32, 24
_LOCK_BYTE = 2**30


def is_writable(path: Path) -> bool:
    """Writing to a database takes making files beside it."""
    return os.access(path.parent, os.W_OK) and (os.access(path, os.W_OK) or not path.exists())


def require_access(path: Path, *, read_only: bool) -> None:
    """Makes a writer's file, for its owner alone. Unlike SQLite, it says why a file cannot be opened."""
    try:
        # Closing any descriptor of a file would drop the locks of this process's other connections.
        if not os.access(path, os.R_OK if read_only else os.R_OK | os.W_OK) or not path.is_file():
            os.close(os.open(path, os.O_RDONLY if read_only else os.O_RDWR | os.O_CREAT, 0o600))
    except OSError as error:
        raise StorageError(f"cannot open {path}: {error.strerror}") from None


def log_size(path: Path) -> int | None:
    """None if there is no write-ahead log, which means that no program has the database open."""
    try:
        return os.stat(f"{path.resolve()}-wal").st_size
    except OSError:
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
