"""Writing files so that a failure leaves the earlier ones whole, and none lands outside its folder."""

import gzip
import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO, cast

from eros.core.errors import ErosError, UsageError, writing_to


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file takes the place of `path` when it is complete and on the disk."""
    real = Path(os.path.realpath(path))
    draft = real.with_name(_draft_name())
    with writing_to(path):
        real.parent.mkdir(parents=True, exist_ok=True)
        file = draft.open("xb")
    try:
        with file:
            with suppress(FileNotFoundError):
                shutil.copymode(real, draft)
            yield file
            _sync(file)
        draft.replace(real)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def stream(path: Path | None) -> Iterator[BinaryIO]:
    """A file, a pipe or the standard output. On leaving, all that was written is out of our hands."""
    if path is None:
        yield sys.stdout.buffer
        _sync(sys.stdout.buffer)
    elif path.is_dir():
        raise UsageError(f"{path} is a folder, and this format writes one file")
    else:
        is_device = path.exists() and not path.is_file()
        with writing_to(path), path.open("wb") if is_device else replacing(path) as file:
            yield file


def is_zipped(path: Path | None) -> bool:
    return path is not None and path.suffix == ".gz"


@contextmanager
def text_stream(path: Path | None) -> Iterator[BinaryIO]:
    """Compressed, if its name says so."""
    with stream(path) as file:
        if is_zipped(path):
            with gzip.GzipFile("", "wb", 6, file) as zipped:
                yield cast(BinaryIO, zipped)
        else:
            yield file


class Folder:
    """Takes the names that `names.file_name` gives. It never goes through a symbolic link below its root."""

    def __init__(self, root: Path) -> None:
        if root.exists() and not root.is_dir():
            raise UsageError(f"{root} is a file, and this format writes a folder")
        with writing_to(root):
            root.mkdir(parents=True, exist_ok=True)
            self.is_new = not any(root.iterdir())
        self.root = root
        self.written = self.removed = 0

    def read(self, name: str) -> bytes | None:
        with writing_to(path := self.root / name):
            return path.read_bytes() if path.is_file() else None

    def write(self, name: str, data: bytes) -> None:
        *folders, last = name.split("/")
        draft = _draft_name()
        with writing_to(self.root / name), self._entering(folders, create=True) as at:
            try:
                with open(draft, "xb", opener=partial(os.open, mode=0o666, dir_fd=at)) as file:
                    file.write(data)
                os.replace(draft, last, src_dir_fd=at, dst_dir_fd=at)
            except BaseException:
                with suppress(OSError):
                    os.unlink(draft, dir_fd=at)
                raise
        self.written += 1

    def remove(self, name: str) -> None:
        """If it is there; and the folders that this leaves empty."""
        if not os.path.lexists(self.root / name):
            return
        *folders, last = name.split("/")
        with writing_to(self.root / name), self._entering(folders) as at:
            os.unlink(last, dir_fd=at)
        self.removed += 1
        with suppress(OSError):
            while folders:
                last = folders.pop()
                with self._entering(folders) as at:
                    os.rmdir(last, dir_fd=at)

    @contextmanager
    def _entering(self, folders: list[str], *, create: bool = False) -> Iterator[int]:
        at = os.open(self.root, os.O_RDONLY)
        try:
            for depth, name in enumerate(folders, 1):
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=at)
                try:
                    outer, at = at, os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=at)
                except NotADirectoryError:
                    path = self.root.joinpath(*folders[:depth])
                    raise ErosError(f"{path} is a file or a symbolic link, where a folder must go") from None
                os.close(outer)
            yield at
        finally:
            os.close(at)


def _draft_name() -> str:
    return f".eros-{token_hex(8)}"


def _sync(file: BinaryIO) -> None:
    file.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        os.fsync(file.fileno())
