"""The browser that renders pages, one at a time, so that a page that does it harm fails alone."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib.resources import files

from msgspec import ValidationError
from twisted.internet.defer import DeferredLock
from twisted.internet.interfaces import IDelayedCall
from twisted.logger import Logger

from eros.core.limits import MIB
from eros.core.options import Selectors
from eros.core.responses import Response
from eros.pages.devtools import BrowserError, DevTools, find_chromium
from eros.pages.tab import Load, ReadableCookies, Tab
from eros.policy.rendering import RenderOptions
from eros.runtime.tasks import Reactor
from eros.summary import check_selectors

_START_SECONDS = 60.0
_LINGER_SECONDS = 60.0
_WATCH_SECONDS = 1.0
_VIEWPORT = {
    "width": 1280,
    "height": 2400,
    "deviceScaleFactor": 1,
    "mobile": False,
    "dontSetVisibleSize": True,
}
_PAGE_MEMORY = 1024 * MIB
# Chromium grows with the pages that it has seen, and starting it costs as much as a few of them.
_PAGES_IN_A_LIFE = 200
# After this part of its time a page is taken as it is. The rest is for one that is slow to answer.
_SETTLING_SHARE = 2 / 3

_log = Logger()


class Browser:
    """Starts Chromium for the first page, and lets it go when idle. Raises ErosError if there is none.

    `starts` counts its lives: what a site keeps in the browser, such as a token, lasts for one.
    """

    def __init__(
        self,
        reactor: Reactor,
        options: RenderOptions,
        *,
        low_priority: bool = False,
        cookies: ReadableCookies = lambda url: {},
    ) -> None:
        for css in (options.wait_for, *options.click):
            check_selectors(Selectors(select=css))
        self.options, self.starts = options, 0
        self._reactor, self._low_priority, self._cookies = reactor, low_priority, cookies
        self._program = find_chromium(options.browser)
        self._devtools: DevTools | None = None
        self._session = self._frame = ""
        self._pages = 0
        self._has_warned = False
        self._lock = DeferredLock()
        self._timer: IDelayedCall | None = None

    @property
    def pids(self) -> list[int]:
        return list(self._devtools.memory) if self._devtools else []

    async def render(self, response: Response, load: Load) -> Response:
        """The page as its scripts leave it, with all that they ask for answered by `load`.

        Raises BrowserError.
        """
        async with self._tab(load) as tab:
            page = await tab.render(response, self.options)
        if tab.settling.last.lacks_awaited and not self._has_warned:
            self._has_warned = True
            _log.warn("{url}: nothing matched --wait-for, so the page is taken as it is", url=response.url)
        return page

    async def submit(self, url: str, fields: Mapping[str, str], load: Load) -> Response:
        """Fills in the named fields of the form at a URL, submits it, and gives the page where that ends.

        Raises BrowserError.
        """
        async with self._tab(load) as tab:
            return await tab.submit(url, fields)

    async def close(self) -> None:
        self._set_timer(None)
        if devtools := self._devtools:
            self._devtools = None
            devtools.kill("the browser was closed")
            await devtools.ended

    @asynccontextmanager
    async def _tab(self, load: Load) -> AsyncIterator[Tab]:
        async with self._lock:
            devtools, seconds = await self._running(), self.options.render_timeout
            now = self._reactor.seconds()
            tab = Tab(
                self._reactor,
                devtools,
                self._session,
                self._frame,
                load,
                self._cookies,
                now + seconds * _SETTLING_SHARE,
            )
            self._pages += 1
            self._set_timer(_WATCH_SECONDS, self._watch, devtools, now + seconds)
            try:
                yield tab
                with suppress(BrowserError):
                    await tab.close()
            except BaseException as error:
                devtools.kill("the page before it failed")
                if isinstance(error, ValidationError):
                    raise BrowserError("its scripts keep it from being read") from None
                raise
            finally:
                tab.abandon()
                self._set_timer(_LINGER_SECONDS, devtools.kill, "the browser was idle")

    async def _running(self) -> DevTools:
        if self._devtools and not self._devtools.failure and self._pages < _PAGES_IN_A_LIFE:
            return self._devtools
        await self.close()
        self._devtools = devtools = DevTools(self._reactor, self._program, low_priority=self._low_priority)
        self._pages, self.starts = 0, self.starts + 1
        self._set_timer(_START_SECONDS, devtools.kill, f"the browser did not start in {_START_SECONDS:g} s")
        try:
            await self._prepare(devtools)
        except BaseException:
            devtools.kill("the browser did not start")
            raise
        return devtools

    async def _prepare(self, devtools: DevTools) -> None:
        call = devtools.call
        context = await call("Target.createBrowserContext")  # It keeps nothing on disk.
        await call("Browser.setDownloadBehavior", None, behavior="deny", **context)
        await call("Fetch.enable")  # For the whole browser, and so for workers and frames too.
        target = await call("Target.createTarget", None, url="about:blank", **context)
        self._frame = target["targetId"]
        self._session = (await call("Target.attachToTarget", None, flatten=True, **target))["sessionId"]
        # Chromium paints its window though nobody looks. So it has no toolbar, and only seems tall.
        window = (await call("Browser.getWindowForTarget", self._session))["windowId"]
        await call("Browser.setWindowBounds", windowId=window, bounds={"windowState": "fullscreen"})
        await call("Emulation.setDeviceMetricsOverride", self._session, **_VIEWPORT)
        await call("Page.enable", self._session)
        source = files(__package__).joinpath("page.js").read_text("utf-8")
        await call("Page.addScriptToEvaluateOnNewDocument", self._session, source=source)

    def _watch(self, devtools: DevTools, deadline: float) -> None:
        self._set_timer(_WATCH_SECONDS, self._watch, devtools, deadline)
        if self._reactor.seconds() >= deadline:
            devtools.kill(f"its scripts kept the browser busy for {self.options.render_timeout:g} s")
        elif max(devtools.memory.values(), default=0) > _PAGE_MEMORY:
            devtools.kill(f"its scripts took more than {_PAGE_MEMORY // MIB} MiB of memory")

    def _set_timer(self, seconds: float | None, *call: object) -> None:
        if self._timer and self._timer.active():
            self._timer.cancel()
        self._timer = None if seconds is None else self._reactor.callLater(seconds, *call)
