"""A folder whose pages are rendered. What their scripts ask of the site comes from the folder too."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from eros.core import urls
from eros.core.addresses import Trust
from eros.core.digest import ANY_ROBOT
from eros.core.responses import Response
from eros.core.robots import Robots
from eros.fetch import Fetcher, FetchOptions
from eros.pages.browser import Browser
from eros.pages.devtools import BrowserError
from eros.pages.loader import Loader, PageRights
from eros.pages.reader import PageReader
from eros.pages.tab import BrowserRequest
from eros.policy import soft404
from eros.policy.judge import Failed
from eros.policy.rendering import can_render, not_rendered
from eros.policy.traits import Traits
from eros.runtime.tasks import Reactor
from eros.runtime.workers import Workers
from eros.server.catalog import documents
from eros.server.catalog.entries import CatalogEntry, Published, ReadResult, Withheld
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
        self._probes: dict[str, Traits | None] = {}

    async def robots(self) -> bytes:
        self._probes.clear()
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
                shown = await self._render(target, response, result.entry.stamp, robots)
                if isinstance(shown, Published) and await self._is_missing(response, shown.traits, robots):
                    shown = Withheld(soft404.MISSING, missing=True)
                return [*results[:at], shown]
        return results

    async def close(self) -> None:
        await self._fetcher.close()

    async def _is_missing(self, page: Response, traits: Traits | None, robots: Robots) -> bool:
        """Whether a route shows what its file shows for a made-up one. Only routes have `traits` here."""

        async def get(url: str, **how: object) -> Response:
            return replace(page, url=url)

        async def parse_probe(probe: Response) -> Published | Failed:
            shown = await self._render(CatalogEntry(None, probe.url, probe.url), probe, None, robots)
            return shown if isinstance(shown, Published) else Failed("it is no page")

        reader = PageReader(get, lambda url: True, parse_probe, probes=self._probes)
        return await reader.is_missing(page.url, traits)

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
        dynamic = bool(urls.route(target.url))  # One file answers for any route, as an application would.
        return await self._workers.run(
            parse, target, page, options.selectors, stamp, options.ignore_nofollow, dynamic
        )

    async def _get(self, url: str, **how: object) -> Response:
        return await self._workers.run(load_file, self._root, self._options, url)
