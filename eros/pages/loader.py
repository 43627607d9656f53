"""What a page in the browser asks for is fetched by the rules that hold for a link."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from cachetools import TTLCache

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.errors import ErosError
from eros.core.limits import KIB, MIB
from eros.core.responses import Response
from eros.core.robots import ROBOT, Robots
from eros.fetch import Fetcher, FetchError, read_robots
from eros.pages.browser import Browser
from eros.pages.reader import RenderStep
from eros.pages.site import PoliteSite
from eros.pages.tab import BrowserRequest, Load
from eros.runtime.tasks import Reactor, in_thread

_CACHE_BYTES = 64 * MIB
_CACHE_SECONDS = 300
_SITES_REMEMBERED = 100


@dataclass(frozen=True)
class PageRights:
    """What the pages of the site `origin` may load.

    `allows` and `get` are for its own URLs; `get` takes the keywords of `Fetcher.get`, but for `trust`.
    `trust` is what the site passes on to others.
    """

    origin: str
    allows: Callable[[str], bool]
    get: Callable[..., Awaitable[Response]]
    trust: Trust


class Loader:
    """Keeps scripts, styles and other sites' robots.txt for the pages that follow."""

    def __init__(self, reactor: Reactor, fetcher: Fetcher) -> None:
        self._reactor, self._fetcher = reactor, fetcher
        self._static = TTLCache[tuple[str, str], Response](
            _CACHE_BYTES, _CACHE_SECONDS, reactor.seconds, lambda response: len(response.body) + KIB
        )
        self._robots = TTLCache[tuple[str, Trust], Robots | None](
            _SITES_REMEMBERED, _CACHE_SECONDS, reactor.seconds
        )

    def forget(self) -> None:
        self._static.clear()

    async def in_turn(
        self, site: PoliteSite, allows: Callable[[str], bool], work: Callable[[Load], Awaitable[Response]]
    ) -> Response:
        """Calls one of the browser's methods, with the `load` for a page of the site. Raises ErosError."""
        trust = await site.trust_passed_on()
        return await site.in_one_turn(
            lambda get: work(partial(self.load, PageRights(site.origin, allows, get, trust)))
        )

    async def load(self, rights: PageRights, request: BrowserRequest) -> Response:
        """Raises ErosError."""
        url, is_own = request.url, urls.origin(request.url) == rights.origin
        if not (rights.allows(url) if is_own else await self._allows_elsewhere(rights, url)):
            raise ErosError(f"a page may not load {url}")
        if request.is_static and (kept := self._static.get((rights.origin, url))):
            return kept
        get = rights.get if is_own else partial(self._fetcher.get, trust=rights.trust)
        response = await get(url, headers=request.headers, method=request.method, body=request.body)
        if request.is_static and response.status == 200:
            self._static[rights.origin, url] = response
        return response

    async def _allows_elsewhere(self, rights: PageRights, url: str) -> bool:
        site, is_anonymous = urls.origin(url), self._fetcher.is_anonymous
        if is_anonymous(rights.origin) and not is_anonymous(site):
            return False  # A stranger's script must not act with the user's credentials.
        if (key := (site, rights.trust)) in self._robots:
            robots = self._robots[key]
        else:
            self._robots[key] = robots = await self._read_robots(*key)
        return bool(robots and robots.allows(url, ROBOT))

    async def _read_robots(self, site: str, trust: Trust) -> Robots | None:
        try:
            return await in_thread(self._reactor, Robots.parse, await read_robots(self._fetcher, site, trust))
        except FetchError:
            return None


def render_step(
    browser: Browser, loader: Loader, site: PoliteSite, allows: Callable[[str], bool]
) -> RenderStep:
    """A page and all that it loads are one turn at its site."""

    async def render(response: Response) -> Response:
        return await loader.in_turn(site, allows, partial(browser.render, response))

    return RenderStep(browser.options, render)
