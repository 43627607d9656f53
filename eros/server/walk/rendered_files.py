"""A folder whose pages are rendered. What their scripts ask of the site comes from the folder too."""

from functools import partial
from pathlib import Path

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.digest import ANY_ROBOT
from eros.core.responses import Response
from eros.core.robots import Robots
from eros.fetch import Fetcher, FetchOptions
from eros.pages.browser import Browser
from eros.pages.devtools import BrowserError
from eros.pages.loader import Loader, PageRights
from eros.pages.tab import BrowserRequest
from eros.policy.rendering import can_render, not_rendered
from eros.runtime.tasks import Reactor
from eros.runtime.workers import Workers
from eros.server.catalog import documents
from eros.server.catalog.entries import CatalogEntry, Published, ReadResult
from eros.server.exposure import allows
from eros.server.publication import PublisherOptions
from eros.server.walk.files import Files, load_file, load_stamp
from eros.server.walk.parsing import parse


class RenderedFiles(Files):
    def __init__(
        self, reactor: Reactor, root: Path, options: PublisherOptions, workers: Workers, browser: Browser
    ) -> None:
        super().__init__(root, options, workers)
        self._browser, self._fetcher = browser, Fetcher(reactor, FetchOptions(ca_file=options.ca_file))
        self._loader = Loader(reactor, self._fetcher)

    async def robots(self) -> bytes:
        self._loader.forget()
        return await super().robots()

    async def read(self, targets: list[CatalogEntry], robots: Robots) -> list[ReadResult]:
        """Goes no further than the first page that is rendered, after which the machine may be busy."""
        results = await super().read(targets, robots)
        for at, (target, result) in enumerate(zip(targets, results, strict=False)):
            if (
                isinstance(result, Published)
                and self._browser.options.wants(target.url, is_shell=result.is_shell)
                and (stored := result.document.response)
                and can_render(response := documents.response_in(stored))
            ):
                return [*results[:at], await self._render(target, response, result.entry.stamp, robots)]
        return results

    async def close(self) -> None:
        await self._fetcher.close()

    async def _render(
        self, target: CatalogEntry, page: Response, stamp: str | None, robots: Robots
    ) -> ReadResult:
        """The page stands while the files that it loaded do. Data from elsewhere leaves it no stamp."""
        options, stamps = self._options, {"": stamp}
        rights = PageRights(options.site, partial(allows, robots, agent=ANY_ROBOT), self._get, Trust.PUBLIC)

        async def load(request: BrowserRequest) -> Response:
            response = await self._loader.load(rights, request)
            if urls.origin(request.url) == options.site:
                stamps[request.url] = load_stamp(response)
            elif not request.is_static:
                stamps[request.url] = None
            return response

        try:
            page = await self._browser.render(page, load)
        except BrowserError as error:
            return not_rendered(error)
        stamp = " ".join(filter(None, stamps.values())) if all(stamps.values()) else None
        return await self._workers.run(parse, target, page, options.selectors, stamp, options.ignore_nofollow)

    async def _get(self, url: str, **how: object) -> Response:
        return await self._workers.run(load_file, self._root, self._options, url)
