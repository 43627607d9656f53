"""A real web server for a folder, on loopback: keep-alive, gzip and conditional GETs."""

import os
from pathlib import Path
from typing import Any, ClassVar

from twisted.internet.defer import Deferred, maybeDeferred
from twisted.web import pages, resource, server, static

from eros.runtime.tasks import Reactor
from eros.server.walk.files import INDEXES


class FolderServer(server.Site):
    """`url` ends in a slash. `requests` counts those that it has answered."""

    noisy = False

    def __init__(self, reactor: Reactor, root: Path) -> None:
        # Idle connections need no timer: the robot that made them is our own.
        server.Site.__init__(self, _File(os.path.abspath(root), "application/octet-stream"), timeout=None)
        self.requests = 0
        self._port = reactor.listenTCP(0, self, interface="127.0.0.1")
        self.url = f"http://127.0.0.1:{self._port.getHost().port}/"

    def getResourceFor(self, request: server.Request) -> resource.IResource:
        self.requests += 1
        found: resource.IResource = server.Site.getResourceFor(self, request)
        return resource.EncodingResourceWrapper(found, [_GzipEncoding()])

    def close(self) -> Deferred[Any]:
        return maybeDeferred(self._port.stopListening)


class _GzipEncoding(server.GzipEncoderFactory):
    compressLevel = 6


class _File(static.File):
    indexNames = list(INDEXES)  # noqa: RUF012
    contentEncodings: ClassVar[dict[str, str]] = {}  # type: ignore[misc]

    def getChild(self, path: bytes, request: server.Request) -> Any:
        # Twisted would log a traceback for a NUL, and for a name that is not UTF-8.
        if b"\0" in path:
            return pages.notFound()
        return static.File.getChild(self, os.fsdecode(path), request)

    def directoryListing(self) -> Any:
        return pages.notFound()
