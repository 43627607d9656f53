"""Documents from a folder, as a web server would give them. All that touches the disk runs in the worker."""

import errno
import os
import stat
import time
from contextlib import suppress
from email.utils import formatdate
from functools import cache, lru_cache
from hashlib import sha256
from io import DEFAULT_BUFFER_SIZE
from mimetypes import MimeTypes
from os.path import basename, join, splitext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import quote, unquote_to_bytes

from msgspec import structs

from eros import summary
from eros.core import urls
from eros.core.limits import DOCUMENT_BYTES, MIB
from eros.core.responses import Response
from eros.core.robots import ROBOTS_BYTES, Robots
from eros.core.steps import TOGETHER, Steps, as_steps, together
from eros.core.text import decode_saved
from eros.policy.judge import Failed
from eros.server.catalog.entries import SLICE_SECONDS, CatalogEntry, Kept, ReadResult, Withheld
from eros.server.exposure import file_objection, is_script, restricts
from eros.server.publication import PublisherOptions
from eros.server.walk.parsing import SourceDown, parse

if TYPE_CHECKING:
    from eros.runtime.workers import Workers

INDEXES = ("index.html", "index.htm")

# A file that is written twice within one tick of the file system's clock keeps its stamp.
_TICK_SECONDS = 1.0
_HTACCESS_BYTES = 1 * MIB
_ABSENT = frozenset({errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG})

# What comes of a file, or the steps that will parse it.
_Reading = ReadResult | Steps[ReadResult]


class Files:
    batch = 128
    patience = 10.0
    requests = 0

    def __init__(self, root: Path, options: PublisherOptions, workers: "Workers") -> None:
        self._root = root
        self._options = options
        self._workers = workers

    async def robots(self) -> bytes:
        return await self._workers.run(_read_robots, self._root)

    async def read(self, targets: list[CatalogEntry], robots: Robots) -> list[ReadResult]:
        return await self._workers.run(_read_some, self._root, self._options, targets)

    async def rest(self) -> None:
        """Files need none."""

    async def close(self) -> None:
        """Nothing is kept open."""


def _read_robots(root: Path) -> bytes:
    path = _resolved(root) / "robots.txt"
    try:
        with _open(path) as file:
            return file.read(ROBOTS_BYTES)
    except OSError as error:
        if error.errno in _ABSENT and not os.path.islink(path):
            _resolved(root)
            return b""
        raise SourceDown(f"cannot read {path}: {error.strerror}") from None


def _read_some(root: Path, options: PublisherOptions, targets: list[CatalogEntry]) -> list[ReadResult]:
    """No file is begun past the deadline. The small ones that have been begun together are finished."""
    tree, deadline = Tree(root, options), time.monotonic() + SLICE_SECONDS
    outcomes = list[ReadResult]()

    def read(target: CatalogEntry) -> Steps[ReadResult | None]:
        if target is not targets[0] and time.monotonic() > deadline:
            return None
        steps: Steps[ReadResult] = as_steps(tree.read(target))
        return (yield from steps)

    for start in range(0, len(targets), TOGETHER):
        outcomes += filter(None, together([*map(read, targets[start : start + TOGETHER])]))
    if _resolved(root) != tree.root:  # A deploy may be deleting the release that we have just read.
        return _read_some(root, options, targets)
    return outcomes


def _resolved(root: Path) -> Path:
    real = Path(os.path.realpath(root))
    try:
        with os.scandir(real) as names:
            if any(not each.name.startswith(".") for each in names):
                return real
    except OSError as error:
        raise SourceDown(f"cannot read the root {root}: {error.strerror}") from None
    raise SourceDown(f"the root {root} is empty")


class Tree:
    """The root as it is for a moment: a deploy may switch a symlink to it, or edit an .htaccess.

    A path is what follows the root and its slash, so that the root's own is empty.
    """

    def __init__(self, root: Path, options: PublisherOptions) -> None:
        self.root = _resolved(root)
        self._options = options
        self._kinds: dict[str, int] = {}
        self._restrictions: dict[str, str | None] = {}
        self._load_stamp = cache(lambda url: load_stamp(self.load(url)))

    def read(self, target: CatalogEntry) -> _Reading:
        try:
            return self._read(target)
        except OSError as error:
            if error.errno in _ABSENT:
                return self._parse(target, Response(target.url, 404))
            if error.errno in (errno.EACCES, errno.EPERM, errno.ELOOP, errno.EINVAL):
                return Withheld(f"it cannot be read: {error.strerror}")
            return Failed(f"it cannot be read: {error.strerror}")

    def load(self, url: str) -> Response:
        """A file of any type that a page in the browser asks for; 404 if it is withheld."""
        if not isinstance(path := self._locate(url), Withheld):
            with suppress(OSError), _open(self._on_disk(path)) as file:
                body = _contents(file, os.fstat(file.fileno()), DOCUMENT_BYTES)
                kind = _types().guess_type(basename(path))[0] or "text/plain"
                if len(body) <= DOCUMENT_BYTES and not _holds_php(kind, body):
                    return Response(url, 200, (("content-type", kind),), body)
        return Response(url, 404)

    def _is_unchanged(self, held: str | None, stamp: str) -> bool:
        """A rendered page's stamp goes on with a `load_stamp` for each file that it loaded."""
        own, *loaded = (held or "").split(" ")
        return own == stamp and all(each == self._load_stamp(each.partition("=")[2]) for each in loaded)

    def objection(self, path: str) -> str | None:
        """Why this name under the root is withheld, by itself or by what it leads to."""
        if reason := self._objection(path):
            return reason
        if not self._is_linked(path):
            return None
        real = Path(os.path.realpath(self._on_disk(path)))
        if not real.is_relative_to(self.root):
            return "it is a link out of the root"
        inner = "/".join(real.relative_to(self.root).parts)
        reason = self._objection(inner)
        if (
            not reason
            and summary.type_of_file(basename(path))
            and os.path.isfile(real)
            and not summary.type_of_file(real.name)
        ):
            reason = "it is not of a known document type"
        return reason and f"it is a link to {inner or 'the root'}, and {reason}"

    def _objection(self, path: str) -> str | None:
        if reason := file_objection(path, self._options.exclude):
            return reason
        if self._is_folder(path):
            return self._restriction(path)
        folder, _, name = path.rpartition("/")
        return "it is a script" if is_script(name) else self._restriction(folder)

    def _kind(self, path: str) -> int:
        """The type of file that has this name, with no link followed at its end; 0 if there is none."""
        if path not in self._kinds:
            try:
                self._kinds[path] = stat.S_IFMT(os.lstat(self._on_disk(path)).st_mode)
            except OSError:
                return 0
        return self._kinds[path]

    def _is_folder(self, path: str) -> bool:
        kind = self._kind(path)
        return os.path.isdir(self._on_disk(path)) if kind == stat.S_IFLNK else kind == stat.S_IFDIR

    def _is_linked(self, path: str) -> bool:
        while path and self._kind(path) != stat.S_IFLNK:
            path = path.rpartition("/")[0]
        return bool(path)

    def _on_disk(self, path: str) -> str:
        return f"{self.root}/{path}"

    def _restriction(self, folder: str) -> str | None:
        if folder not in self._restrictions:
            above = self._restriction(folder.rpartition("/")[0]) if folder else None
            self._restrictions[folder] = above or self._own_restriction(folder)
        return self._restrictions[folder]

    def _own_restriction(self, folder: str) -> str | None:
        name = join(folder, ".htaccess")
        try:
            with _open(self._on_disk(name)) as file:
                rules = file.read(_HTACCESS_BYTES + 1)
        except OSError as error:
            if error.errno == errno.ENOTDIR and is_script(basename(folder)):
                return "it is a path within a script"
            return None if error.errno in _ABSENT else f"{name} cannot be read"
        is_restricted = len(rules) > _HTACCESS_BYTES or restricts(decode_saved(rules))
        return f"{name} restricts access" if is_restricted else None

    def _locate(self, url: str) -> str | Withheld:
        if not urls.is_under(url, self._options.site + self._options.folder):
            return Withheld("it is outside the site's folder", missing=True)
        names = urls.path(url).split("/")[self._options.folder.count("/") :]
        if "%" in url:
            names = [os.fsdecode(unquote_to_bytes(name)) for name in names]
        if "" in names[:-1] or "." in names or any(map("".join(names).__contains__, "/\0")):
            return Withheld("web servers differ on what its path means")
        path = "/".join(names).removesuffix("/")
        return Withheld(reason) if (reason := self.objection(path)) else path

    def _read(self, target: CatalogEntry) -> _Reading:
        if isinstance(path := self._locate(target.url), Withheld):
            return path
        if urls.path(target.url).endswith("/"):
            return self._read_index(target, path)
        if self._options.is_hosted and self._has(longer := f"{path}.html"):
            reason = (
                "hosts differ on which of two files it means" if self._has(path) else self.objection(longer)
            )
            return Withheld(reason) if reason else self._read_file(target, longer)
        if self._is_folder(path):
            front, mark, query = urls.without_fragment(target.url).partition("?")
            return self._parse(target, Response(target.url, 301, (("location", f"{front}/{mark}{query}"),)))
        if splitext(path)[1] in ("", ".") and (self._has(f"{path}.html") or self._has(f"{path}.php")):
            return Withheld("the web server may answer it with a file of a longer name")
        return self._read_file(target, path)

    def _read_index(self, target: CatalogEntry, folder: str) -> _Reading:
        os.stat(self._on_disk(folder) + "/.")
        if self._has(join(folder, "index.php")):
            return Withheld("its index is a script")
        index = next(filter(self._has, (join(folder, name) for name in INDEXES)), None)
        if index is None:
            return Withheld("it is a folder with no index.html", missing=True)
        reason = self.objection(index)
        return Withheld(reason) if reason else self._read_file(target, index)

    def _has(self, path: str) -> bool:
        return bool(self._kind(path))

    def _read_file(self, target: CatalogEntry, path: str) -> _Reading:
        name = basename(path)
        with _open(self._on_disk(path)) as file:
            facts = os.fstat(file.fileno())
            stamp = f"{facts.st_ino}-{facts.st_size}-{facts.st_mtime_ns}-{facts.st_ctime_ns}"
            if self._is_unchanged(target.stamp, stamp):
                return Kept()
            if not (kind := "application/xml" if target.is_sitemap else _type(name)):
                return Withheld("it is not of a known document type")
            response = _head(target.url, kind, facts)
            if target.is_sitemap or summary.type_of_file(name):
                response = structs.replace(response, body=_contents(file, facts, target.limit))
        if len(response.body) > target.limit:
            return Withheld(f"it is larger than {target.limit // MIB} MiB")
        if _holds_php(kind, response.body):
            return Withheld("it holds PHP source")
        settled = abs(time.time() - facts.st_ctime) > _TICK_SECONDS
        return self._parse(target, response, stamp if settled else None)

    def _parse(self, target: CatalogEntry, response: Response, stamp: str | None = None) -> _Reading:
        return parse(target, response, self._options.selectors, stamp, self._options.ignore_nofollow)


def load_file(root: Path, options: PublisherOptions, url: str) -> Response:
    return Tree(root, options).load(url)


def load_stamp(loaded: Response) -> str:
    return f"{sha256(loaded.body).hexdigest()[:16]}={loaded.url}"


def _holds_php(kind: str, body: bytes) -> bool:
    return "html" in kind and b"<?php" in body


def _open(path: Path | str) -> BinaryIO:
    """Opens a regular file alone: a named pipe would keep the worker waiting."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "it is not a regular file")
    return open(
        descriptor, "rb", DEFAULT_BUFFER_SIZE
    )  # With a size, Python does not ask if it is a terminal.


def _contents(file: BinaryIO, facts: os.stat_result, limit: int) -> bytes:
    """Up to one byte past the limit. Asking for so many at once would allocate them all."""
    body = file.read(min(facts.st_size, limit) + 1)
    return body + file.read(limit + 1 - len(body)) if len(body) > facts.st_size else body


def _head(url: str, kind: str, facts: os.stat_result) -> Response:
    headers = [("content-type", kind), ("content-length", str(facts.st_size))]
    with suppress(ValueError, OverflowError):  # A file may have a time that no calendar holds.
        headers.append(("last-modified", _http_date(facts.st_mtime // 1)))
    return Response(url, 200, tuple(headers))


@lru_cache(maxsize=16)  # The pages of a site are often written together.
def _http_date(seconds: float) -> str:
    return formatdate(seconds, usegmt=True)


def _type(name: str) -> str | None:
    """The type of a document, or of a file that is surely none. Robots get only the size of that."""
    if kind := summary.type_of_file(name):
        return kind
    kind, coding = _types().guess_type(name)
    if not kind or coding:
        kind = "application/octet-stream"
    head = Response(f"http://site/{quote(os.fsencode(name))}", 200, (("content-type", kind),))
    return None if summary.wanted(head) else kind


@cache
def _types() -> MimeTypes:
    return MimeTypes()
