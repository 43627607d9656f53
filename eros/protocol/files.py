"""The feed as files: an index names a list for each layer, and lists lead to shards, which are parcels.

Every file but the index is named by its hash, so a robot that holds a name holds all that lies below it.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from hashlib import sha256
from itertools import pairwise
from typing import Annotated, Generic, NamedTuple, TypeVar

from msgspec import DecodeError, Meta, Struct, json

from eros.core import urls
from eros.core.limits import KIB, MIB
from eros.core.options import Selectors, SummaryOptions
from eros.protocol.fields import Malformed
from eros.protocol.parcel import PARCEL_BYTES

T = TypeVar("T")

VERSION = 1
INDEX = "index.json"
USUAL_FOLDER = "eros"
NAME = r"[0-9a-f]{32}\.(json|zst|gz)"

INDEX_BYTES = 64 * KIB
_LIST_BYTES = 1 * MIB
MOST_LEVELS = 8
MOST_FILES = 1_000_000

_UNREADABLE = (DecodeError, UnicodeError, RecursionError)

_Name = Annotated[str, Meta(pattern=rf"\A{NAME}\Z")]


class Layer(Struct, frozen=True):
    """The whole site, summarized with these `options`. `root` names a list, or its only shard."""

    name: str
    options: SummaryOptions
    root: _Name


class _Versioned(Struct, frozen=True):
    eros: int


class Index(_Versioned, frozen=True, omit_defaults=True, kw_only=True):
    """`site` is the URL of the folder whose pages the feed holds."""

    site: str
    summarizer: int
    selectors: Selectors = Selectors()
    layers: tuple[Layer, ...]


class Listed(NamedTuple):
    """The file `name` has the pages from the path `first` up to the `first` of the next entry."""

    first: str
    name: _Name


def read_index(data: bytes) -> Index:
    """Raises Malformed."""
    try:
        if (version := json.decode(data, type=_Versioned).eros) != VERSION:
            raise Malformed(f"its index is of version {version}, and we read version {VERSION}")
        index = json.decode(data, type=Index)
    except _UNREADABLE:
        raise Malformed("its index is damaged, or is some other file") from None
    if not (urls.is_serialized(index.site) and index.site == urls.folder(urls.tidy(index.site))):
        raise Malformed("its index names no site")
    return index


def read_list(data: bytes) -> list[Listed]:
    """Raises Malformed."""
    try:
        entries = json.decode(data, type=list[Listed])
    except _UNREADABLE:
        raise Malformed("one of its lists is damaged") from None
    if any(one.first >= other.first for one, other in pairwise(entries)):
        raise Malformed("one of its lists is out of order")
    return entries


def name_of(data: bytes, ending: str) -> str:
    return f"{sha256(data).hexdigest()[:32]}.{ending}"


def is_named(data: bytes, name: str) -> bool:
    """Whether this is the file that the name stands for."""
    return bool(re.fullmatch(NAME, name)) and name == name_of(data, name.partition(".")[2])


def is_list(name: str) -> bool:
    return name.endswith(".json")


def limit_of(name: str) -> int:
    return _LIST_BYTES if is_list(name) else PARCEL_BYTES


def path_of(url: str) -> str:
    """What pages are sorted by."""
    return urls.target(urls.key(url))


def holding(entries: Sequence[Listed], path: str) -> Listed | None:
    place = bisect_right(entries, path, key=lambda entry: entry.first)
    return entries[place - 1] if place else None


def under(entries: Sequence[Listed], prefix: str) -> list[Listed]:
    """Those that may have a path which begins with the prefix."""
    before = holding(entries, prefix)
    return [entry for entry in entries if entry is before or entry.first.startswith(prefix)]


class Grouper(Generic[T]):
    """Cuts sorted items into groups of about `size`, where the hash of a path says so.

    An edit then changes one group, and a new page leaves all but its neighbours as they were.
    """

    def __init__(self, size: int, path: Callable[[T], str], salt: str = "") -> None:
        self._size, self._path, self._salt = size, path, salt
        self._open: list[T] = []

    def add(self, items: Iterable[T], *, last: bool) -> list[list[T]]:
        """Returns the groups that are complete."""
        groups, least = [], self._size // 2
        for item in items:
            self._open.append(item)
            number = int.from_bytes(sha256(f"{self._salt}{self._path(item)}".encode()).digest()[:4])
            # Without a least size, most pages would lie in the few groups that happen to be large.
            if len(self._open) >= least and number % (least + 1) == 0:
                groups.append(self._open)
                self._open = []
        if last and self._open:
            groups.append(self._open)
            self._open = []
        return groups
