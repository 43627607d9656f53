"""The part of the UI that runs on the reactor: who may ask, the headers, and the static files."""

from collections.abc import Callable
from pathlib import Path

from twisted.internet.defer import CancelledError, Deferred
from twisted.logger import Logger
from twisted.python.failure import Failure
from twisted.web.resource import Resource
from twisted.web.server import NOT_DONE_YET, Request, Site

from eros.apps.web.replies import UiResponse
from eros.core import urls
from eros.core.addresses import is_loopback
from eros.runtime.tasks import Reactor

MOST_WAITING = 64
_IDLE_SECONDS = 60

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",  # A crawled site is not told what was searched for.
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
    "Cache-Control": "no-cache",
    "Allow": "GET, HEAD",
    "Server": "eros",
}
_STATIC_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

_log = Logger()


class UiResource(Resource):
    """When `local_only`, a site that points its own name at loopback cannot have a browser read us."""

    isLeaf = True
    local_only = False

    def __init__(self, answer: Callable[[str, dict[str, str]], Deferred[UiResponse]]) -> None:
        Resource.__init__(self)
        self._answer = answer
        self._waiting = 0
        self._static = {
            f"/static/{file.name}": UiResponse(200, _STATIC_TYPES[file.suffix], file.read_bytes())
            for file in Path(__file__).with_name("static").iterdir()
            if file.suffix in _STATIC_TYPES
        }

    def render(self, request: Request) -> int:
        path = _text(request.path)
        if reply := self._refusal(request) or self._static.get(path):
            _send(reply, request)
            return NOT_DONE_YET
        self._waiting += 1
        answer = self._answer(path, {_text(name): _text(last) for name, (*_, last) in request.args.items()})
        request.notifyFinish().addErrback(lambda lost: answer.cancel())
        answer.addBoth(self._answered, request)
        return NOT_DONE_YET

    def _refusal(self, request: Request) -> UiResponse | None:
        asked_for = urls.resolve("http://localhost/", f"//{request.getHeader('Host') or 'localhost'}")
        if self.local_only and not (asked_for and is_loopback(urls.host(asked_for))):
            return _plain(403, "This UI listens on loopback, and answers only to a loopback name.")
        if request.method not in (b"GET", b"HEAD"):
            return _plain(405, "There is nothing here to change.")
        if self._waiting >= MOST_WAITING:
            return _plain(503, "Too many requests are waiting. Try again in a moment.")
        return None

    def _answered(self, outcome: UiResponse | Failure, request: Request) -> None:
        self._waiting -= 1
        if not isinstance(outcome, Failure):
            _send(outcome, request)
        elif not outcome.check(CancelledError):
            _log.error(
                "The web UI could not answer {path}: {cause}", path=_text(request.path), cause=outcome.value
            )
            _send(_plain(500, "This page could not be made. The log says why."), request)


class _Bodiless(Request):
    def handleContentChunk(self, data: bytes) -> None:
        """Twisted would keep a body of any size."""


class QuietSite(Site):
    noisy = False

    def __init__(self, resource: UiResource, reactor: Reactor) -> None:
        Site.__init__(self, resource, _Bodiless, timeout=_IDLE_SECONDS, reactor=reactor)

    def log(self, request: object) -> None:
        """What people search for is not logged."""


def _send(reply: UiResponse, request: Request) -> None:
    request.setResponseCode(reply.status)
    about_body = {"Content-Type": f"{reply.type}; charset=utf-8", "Content-Length": str(len(reply.body))}
    for name, value in (_HEADERS | about_body).items():
        request.setHeader(name, value)
    request.write(reply.body)
    request.finish()


def _plain(status: int, text: str) -> UiResponse:
    return UiResponse(status, "text/plain", f"{text}\n".encode())


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
