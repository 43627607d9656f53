"""A worker's writing to the folder of a feed. Whenever it is killed, the index leads to whole files."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from secrets import token_hex

from eros.core.errors import ErosError, writing_to
from eros.protocol import files

_UNFINISHED = re.compile(r"\.eros-[0-9a-f]{16}\.tmp")
_OUR_INDEX = re.compile(rb'\s*(\{\s*"eros"\s*:|$)')


def claim(folder: Path) -> None:
    """Makes the folder. Raises ErosError if it has another kind of index, such as that of a site's search."""
    index = folder / files.INDEX
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if index.exists() and not _OUR_INDEX.match(index.read_bytes()):
            raise ErosError(
                f"{index} is not the index of a feed, and would be overwritten: give another --out"
            )


def add(folder: Path, data: bytes, ending: str) -> str:
    """Returns the file's name."""
    _write(folder / (name := files.name_of(data, ending)), data)
    return name


def switch(folder: Path, index: bytes, lists: Collection[bytes]) -> None:
    """Makes the new feed the current one. Its shards are there already."""
    for data in lists:
        add(folder, data, "json")
    _write(folder / files.INDEX, index)


def remove_others(folder: Path, kept: Collection[str]) -> None:
    """Only a file that is named by its hash, or one that we left unfinished, is ours to remove."""
    with writing_to(folder):
        for name in set(os.listdir(folder)).difference(kept):
            path = folder / name
            may_be_ours = re.fullmatch(files.NAME, name) and path.is_file() and not path.is_symlink()
            if _UNFINISHED.fullmatch(name) or (may_be_ours and files.is_named(path.read_bytes(), name)):
                path.unlink()


def _write(path: Path, data: bytes) -> None:
    """A file that is right already keeps its time, so that a deploy need not copy it again."""
    with writing_to(path):
        if not (path.is_file() and path.read_bytes() == data):
            unfinished = path.with_name(f".eros-{token_hex(8)}.tmp")
            try:
                unfinished.write_bytes(data)
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
