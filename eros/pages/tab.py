"""One page in the browser, from its document to what its scripts have made of it."""

from base64 import b64decode, b64encode
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from msgspec import Struct, ValidationError, convert, json
from twisted.internet.defer import DeferredSemaphore

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.limits import DOCUMENT_BYTES, MIB
from eros.core.responses import RENDERED, Headers, Response
from eros.fetch.cookies import from_header
from eros.pages.devtools import BrowserError, DevTools, Message
from eros.policy.rendering import Glance, RenderOptions, Settling
from eros.runtime.tasks import Reactor, Tasks, sleep

_GLANCE_SECONDS = 0.13
_MOST_PRESSES = 50
_MOST_DIALOGS = 20
_MOST_DOCUMENTS = 10
_MOST_REQUESTS = 1000
_MOST_BYTES = 128 * MIB
_REQUESTS_AT_ONCE = 6
_LOADED = frozenset({"Script", "Stylesheet", "XHR", "Fetch", "Preflight"})
# GraphQL and search APIs are read by POST. The other methods only ever change things.
_METHODS = frozenset({"GET", "POST", "OPTIONS"})
# The fetcher writes these itself, and a condition could bring a 304 for what the browser does not hold.
_NOT_FORWARDED = ("host", "user-agent", "accept-encoding", "content-length", "connection", "sec-ch-", "if-")
# These were true of the shell.
_OF_THE_SOURCE = frozenset({"content-type", "content-length", "etag", "last-modified"})


class BrowserRequest(Struct, frozen=True):
    """One that `is_static` is for a script or a style, which many pages share."""

    url: str
    method: str = "GET"
    headers: Headers = ()
    body: bytes = b""
    is_static: bool = False


# Answers a request, or raises ErosError.
Load = Callable[[BrowserRequest], Awaitable[Response]]
# Gives the cookies that the scripts of the page at a URL may read: `name=value`, by name.
ReadableCookies = Callable[[str], Mapping[str, str]]


class NoField(BrowserError):
    """A page lacks a field that was to be filled in."""


class _Serialized(Struct, frozen=True):
    url: str
    html: str | None


class Tab:
    """Its methods raise BrowserError. At `deadline` the page is taken as it is."""

    def __init__(
        self,
        reactor: Reactor,
        devtools: DevTools,
        session: str,
        frame: str,
        load: Load,
        cookies: ReadableCookies,
        deadline: float,
    ) -> None:
        self.settling = Settling()
        self._reactor, self._devtools, self._session, self._frame = reactor, devtools, session, frame
        self._load, self._cookies, self._deadline = load, cookies, deadline
        self._shown: set[tuple[str, str, str]] = (
            set()
        )  # The fetcher's cookies that the browser got: origin, name, pair.
        self._given: Response | None = None
        self._follows = False  # Whether the page may go on to another.
        self._moved_to: str | None = None
        self._document = Response("", 200)
        self._requests = self._bytes = self._dialogs = self._documents = 0
        self._lanes = DeferredSemaphore(_REQUESTS_AT_ONCE)
        self._tasks = Tasks(lambda failure: devtools.kill(f"a request failed: {failure.value!r}"))
        devtools.on_event = self._on_event

    async def render(self, response: Response, options: RenderOptions) -> Response:
        """A page that sends the browser elsewhere comes back as a redirect."""
        self._given = response
        await self._open(response.url, options.wait_for)
        if self._moved_to:
            return Response(response.url, 302, (("location", self._moved_to), RENDERED))
        page = await self._snapshot()
        for css in options.click:
            for presses in range(_MOST_PRESSES):
                size = self.settling.last.size
                if self._is_late or not await self._run("press", css):
                    break
                self.settling.pressed(self._reactor.seconds())
                await self._settle()
                self._moved_to = None  # A link that was pressed leads nowhere.
                has_more = self.settling.last.size > size
                if has_more or not presses:  # A second press may fold away what the first has shown.
                    page = await self._snapshot()
                if not has_more:
                    break
        return Response(response.url, page.status, page.headers, page.body)

    async def submit(self, url: str, fields: Mapping[str, str]) -> Response:
        """Fills in the form at the URL and submits it. Gives the page where that ends, with its own URL."""
        self._follows = True
        await self._open(url)
        if lacking := await self._run("submit", dict(fields)):
            raise NoField(f"{url} has no field named {lacking[0]!r}")
        self.settling.pressed(self._reactor.seconds())
        await self._settle()
        return await self._snapshot()

    async def close(self) -> None:
        """Stops the page's scripts and requests."""
        await self._tasks.cancel()
        self._requests = _MOST_REQUESTS
        await self._devtools.call("Page.navigate", self._session, url="about:blank")
        for origin, name in {
            each[:2] for each in self._shown
        }:  # The browser would show them to other ports too.
            await self._devtools.call("Network.deleteCookies", self._session, name=name, url=f"{origin}/")

    def abandon(self) -> None:
        self._tasks.cancel()

    @property
    def _is_late(self) -> bool:
        return bool(self._reactor.seconds() >= self._deadline)

    async def _open(self, url: str, awaited: str | None = None) -> None:
        if error := (await self._devtools.call("Page.navigate", self._session, url=url)).get("errorText"):
            raise BrowserError(f"the browser could not open it: {error}")
        await self._settle(awaited)

    async def _settle(self, awaited: str | None = None) -> None:
        while True:
            await sleep(self._reactor, _GLANCE_SECONDS)
            try:
                glance = convert(await self._run("glance", awaited), Glance)
            except (BrowserError, ValidationError):  # The page may be between two documents.
                if self._devtools.failure or self._is_late:
                    raise
                continue
            if self.settling.is_settled(glance, self._reactor.seconds()) or self._is_late or self._moved_to:
                return

    async def _snapshot(self) -> Response:
        snapshot = convert(await self._run("html", DOCUMENT_BYTES), _Serialized)
        if snapshot.html is None:
            raise BrowserError(f"its scripts made it larger than {DOCUMENT_BYTES // MIB} MiB")
        kept = (header for header in self._document.headers if header[0] not in _OF_THE_SOURCE)
        headers = *kept, ("content-type", "text/html; charset=utf-8"), RENDERED
        return Response(snapshot.url, self._document.status, headers, snapshot.html.encode())

    async def _run(self, function: str, argument: object) -> Any:
        """Calls a function of page.js."""
        expression = f"__eros.{function}({json.encode(argument).decode()})"
        reply = await self._devtools.call(
            "Runtime.evaluate", self._session, expression=expression, returnByValue=True
        )
        if "exceptionDetails" in reply:
            said = reply["result"].get("description", "").partition("\n")[0]
            raise BrowserError(f"it could not be read in the browser: {said[:200]}")
        return reply["result"].get("value")

    def _on_event(self, name: str, event: Message) -> None:
        if name == "Fetch.requestPaused":
            self._tasks.start(self._answer(event))
        elif name == "Inspector.targetCrashed":
            self._devtools.kill("it crashed the browser")
        elif name == "Page.javascriptDialogOpening":
            self._dialogs += 1
            if self._dialogs > _MOST_DIALOGS:
                self._devtools.kill(f"it opened more than {_MOST_DIALOGS} dialogs")
            self._devtools.send(
                "Page.handleJavaScriptDialog", self._session, accept=event["type"] == "beforeunload"
            )

    async def _answer(self, event: Message) -> None:
        number, request, response = (
            event["requestId"],
            _request(event, {pair for *_, pair in self._shown}),
            None,
        )
        is_page = event["resourceType"] == "Document" and event.get("frameId") == self._frame
        try:
            if is_page and self._given:
                response, self._given = self._given, None
            elif is_page and not self._follows and request.url != urls.without_fragment(self._document.url):
                self._moved_to = request.url if request.method == "GET" else None
            elif is_page and (self._follows or request.method == "GET") and self._documents < _MOST_DOCUMENTS:
                self._documents += 1
                response = await self._fetch(number, request)
            elif event["resourceType"] in _LOADED:
                response = await self._fetch(number, request)
            if is_page and response:
                self._document = response
        finally:
            if response:
                self._devtools.send(
                    "Fetch.fulfillRequest",
                    requestId=number,
                    **_reply(response, self._show_cookies(response.url)),
                )
            else:  # An aborted navigation leaves the page as it is.
                self._devtools.send("Fetch.failRequest", requestId=number, errorReason="Aborted")

    def _show_cookies(self, url: str) -> Headers:
        """The headers that put the fetcher's cookies in `document.cookie`."""
        if not self._document.url.startswith(f"{(origin := urls.origin(url))}/"):
            return ()
        readable = ((origin, *each) for each in self._cookies(self._document.url).items())
        new, secure = [each for each in readable if each not in self._shown], "; Secure" * urls.is_secure(url)
        self._shown.update(new)
        return tuple(("set-cookie", f"{pair}; Path=/{secure}") for *_, pair in new)

    async def _fetch(self, number: str, request: BrowserRequest) -> Response | None:
        self._requests += 1
        is_allowed = request.method in _METHODS and urls.resolve(request.url, request.url)
        if not is_allowed or self._requests > _MOST_REQUESTS:
            return None
        self.settling.asked(number, request.url)
        try:
            async with self._lanes:
                if self._bytes > _MOST_BYTES:
                    return None
                response = await self._load(request)
            self._bytes += len(response.body)
            return response
        except ErosError:
            return None
        finally:
            self.settling.answered(number, request.url, self._reactor.seconds())


def _request(event: Message, shown: set[str]) -> BrowserRequest:
    """The cookies that were `shown` are left out, since the fetcher decides where those go."""
    request = event["request"]
    headers = {name.lower(): value for name, value in request["headers"].items()}
    if own := [each.pair for each in from_header(headers.pop("cookie", "")) if each.pair not in shown]:
        headers["cookie"] = "; ".join(own)
    return BrowserRequest(
        urls.without_credentials(request["url"]),
        request["method"],
        tuple(header for header in headers.items() if not header[0].startswith(_NOT_FORWARDED)),
        b"".join(b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ())),
        event["resourceType"] in ("Script", "Stylesheet"),
    )


def _reply(response: Response, more: Headers) -> Message:
    """The headers go as bytes, in which form Chromium takes whatever a site has sent."""
    headers = "\0".join(f"{name}: {value}" for name, value in response.headers + more if name != "refresh")
    return {
        "responseCode": response.status,
        "responsePhrase": "-",
        "binaryResponseHeaders": b64encode(headers.encode(errors="replace")).decode(),
        "body": b64encode(response.body).decode(),
    }
