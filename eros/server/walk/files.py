"""Documents from a folder, as a web server would give them. All that touches the disk runs in the worker."""

import errno
import os
import stat
import time
from contextlib import suppress
from email.utils import formatdate
from functools import cache
from hashlib import sha256
from itertools import accumulate
from mimetypes import MimeTypes
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, BinaryIO
from urllib.parse import quote, unquote_to_bytes

from msgspec import structs

from eros import summary
from eros.core import urls
from eros.core.limits import DOCUMENT_BYTES, MIB
from eros.core.responses import Response
from eros.core.robots import ROBOTS_BYTES, Robots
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


class Files:
    batch = 32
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
    tree, deadline = Tree(root, options), time.monotonic() + SLICE_SECONDS
    outcomes = []
    for target in targets:
        outcomes.append(tree.read(target))
        if time.monotonic() > deadline:
            break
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
    """The root as it is for a moment: a deploy may switch a symlink to it, or edit an .htaccess."""

    def __init__(self, root: Path, options: PublisherOptions) -> None:
        self.root = _resolved(root)
        self._options = options
        self._restrictions: dict[PurePosixPath, str | None] = {}
        self._load_stamp = cache(lambda url: load_stamp(self.load(url)))

    def read(self, target: CatalogEntry) -> ReadResult:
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
                body, kind = file.read(DOCUMENT_BYTES + 1), _types().guess_type(path.name)[0] or "text/plain"
                if len(body) <= DOCUMENT_BYTES and not _holds_php(kind, body):
                    return Response(url, 200, (("content-type", kind),), body)
        return Response(url, 404)

    def _is_unchanged(self, held: str | None, stamp: str) -> bool:
        """A rendered page's stamp goes on with a `load_stamp` for each file that it loaded."""
        own, *loaded = (held or "").split(" ")
        return own == stamp and all(each == self._load_stamp(each.partition("=")[2]) for each in loaded)

    def objection(self, path: PurePosixPath) -> str | None:
        """Why this name under the root is withheld, by itself or by what it leads to."""
        if reason := self._objection(path):
            return reason
        if not self._is_linked(path):
            return None
        real = Path(os.path.realpath(self.root / path))
        if not real.is_relative_to(self.root):
            return "it is a link out of the root"
        inner = PurePosixPath(real.relative_to(self.root))
        reason = self._objection(inner)
        if (
            not reason
            and summary.type_of_file(path.name)
            and os.path.isfile(real)
            and not summary.type_of_file(inner.name)
        ):
            reason = "it is not of a known document type"
        return reason and f"it is a link to {inner}, and {reason}"

    def _objection(self, path: PurePosixPath) -> str | None:
        if reason := file_objection(path, self._options.exclude):
            return reason
        if os.path.isdir(self._on_disk(path)):
            return self._restriction(path)
        return "it is a script" if is_script(path.name) else self._restriction(path.parent)

    def _is_linked(self, path: PurePosixPath) -> bool:
        places = accumulate(path.parts, os.path.join, initial=str(self.root))
        return any(map(os.path.islink, places))

    def _on_disk(self, path: PurePosixPath) -> str:
        return f"{self.root}/{path}"

    def _restriction(self, folder: PurePosixPath) -> str | None:
        if folder not in self._restrictions:
            above = self._restriction(folder.parent) if folder.parts else None
            self._restrictions[folder] = above or self._own_restriction(folder)
        return self._restrictions[folder]

    def _own_restriction(self, folder: PurePosixPath) -> str | None:
        name = folder / ".htaccess"
        try:
            with _open(self._on_disk(name)) as file:
                rules = file.read(_HTACCESS_BYTES + 1)
        except OSError as error:
            if error.errno == errno.ENOTDIR and is_script(folder.name):
                return "it is a path within a script"
            return None if error.errno in _ABSENT else f"{name} cannot be read"
        is_restricted = len(rules) > _HTACCESS_BYTES or restricts(decode_saved(rules))
        return f"{name} restricts access" if is_restricted else None

    def _locate(self, url: str) -> PurePosixPath | Withheld:
        if not urls.is_under(url, self._options.site + self._options.folder):
            return Withheld("it is outside the site's folder", missing=True)
        names = urls.path(url).split("/")[self._options.folder.count("/") :]
        *folders, last = (os.fsdecode(unquote_to_bytes(name)) for name in names)
        if not all(folders) or any("/" in name or "\0" in name or name == "." for name in (*folders, last)):
            return Withheld("web servers differ on what its path means")
        path = PurePosixPath(*folders, last)
        return Withheld(reason) if (reason := self.objection(path)) else path

    def _read(self, target: CatalogEntry) -> ReadResult:
        if isinstance(path := self._locate(target.url), Withheld):
            return path
        if urls.path(target.url).endswith("/"):
            return self._read_index(target, path)
        if self._options.is_hosted and self._has(longer := path.with_name(f"{path.name}.html")):
            reason = (
                "hosts differ on which of two files it means" if self._has(path) else self.objection(longer)
            )
            return Withheld(reason) if reason else self._read_file(target, longer)
        if os.path.isdir(self._on_disk(path)):
            front, mark, query = urls.without_fragment(target.url).partition("?")
            return self._parse(target, Response(target.url, 301, (("location", f"{front}/{mark}{query}"),)))
        if not path.suffix and any(self._has(path.with_suffix(ending)) for ending in (".html", ".php")):
            return Withheld("the web server may answer it with a file of a longer name")
        return self._read_file(target, path)

    def _read_index(self, target: CatalogEntry, folder: PurePosixPath) -> ReadResult:
        os.stat(self._on_disk(folder) + "/.")
        if self._has(folder / "index.php"):
            return Withheld("its index is a script")
        index = next((folder / name for name in INDEXES if self._has(folder / name)), None)
        if index is None:
            return Withheld("it is a folder with no index.html", missing=True)
        reason = self.objection(index)
        return Withheld(reason) if reason else self._read_file(target, index)

    def _has(self, path: PurePosixPath) -> bool:
        return os.path.lexists(self._on_disk(path))

    def _read_file(self, target: CatalogEntry, path: PurePosixPath) -> ReadResult:
        with _open(self._on_disk(path)) as file:
            facts = os.fstat(file.fileno())
            stamp = f"{facts.st_ino}-{facts.st_size}-{facts.st_mtime_ns}-{facts.st_ctime_ns}"
            if self._is_unchanged(target.stamp, stamp):
                return Kept()
            if not (kind := "application/xml" if target.is_sitemap else _type(path.name)):
                return Withheld("it is not of a known document type")
            response = _head(target.url, kind, facts)
            if target.is_sitemap or summary.type_of_file(path.name):
                response = structs.replace(response, body=file.read(target.limit + 1))
        if len(response.body) > target.limit:
            return Withheld(f"it is larger than {target.limit // MIB} MiB")
        if _holds_php(kind, response.body):
            return Withheld("it holds PHP source")
        settled = abs(time.time() - facts.st_ctime) > _TICK_SECONDS
        return self._parse(target, response, stamp if settled else None)

    def _parse(self, target: CatalogEntry, response: Response, stamp: str | None = None) -> ReadResult:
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
    return open(descriptor, "rb")


def _head(url: str, kind: str, facts: os.stat_result) -> Response:
    headers = [("content-type", kind), ("content-length", str(facts.st_size))]
    with suppress(ValueError, OverflowError):  # A file may have a time that no calendar holds.
        headers.append(("last-modified", formatdate(facts.st_mtime, usegmt=True)))
    return Response(url, 200, tuple(headers))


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
