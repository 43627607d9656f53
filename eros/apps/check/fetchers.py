"""The robot's HTTP client during a check. Whatever asks for a URL, it passes through here."""

from typing import Any

from msgspec.structs import replace

from eros.apps.check.stored import Bodies
from eros.apps.check.targets import NOWHERE, BuiltSite, CheckTarget
from eros.core import urls
from eros.core.addresses import Trust
from eros.core.reasons import FailReason
from eros.core.responses import Response
from eros.fetch import Fetcher, FetchError, FetchOptions
from eros.policy.politeness import PASSING, retry_after
from eros.runtime.tasks import Reactor
from eros.summary.kinds import CSS

# A crawl can wait an hour for a site; someone is waiting for a check.
_LONGEST_WAIT = 10.0
_LOOPBACK = "127.0.0.1"


class CheckFetcher(Fetcher):
    """Keeps to --offline and --ignore, and gives other sites two tries. `server` is the host of --eros."""

    def __init__(
        self, target: CheckTarget, server: str | None, bodies: Bodies, reactor: Reactor, options: FetchOptions
    ) -> None:
        super().__init__(reactor, options)
        self._target, self._bodies = target, bodies
        self._servers = {server, target.url and urls.host(target.url)}
        self._busy: set[str] = set()

    async def locate(self, url_or_host: str, trust: Trust) -> str | None:
        is_own = (
            self._target.owns(url_or_host + "/") if "://" in url_or_host else url_or_host in self._servers
        )
        if self._target.offline and not is_own:
            raise FetchError(FailReason.LEFT_ALONE())
        return await super().locate(url_or_host, trust)

    async def get(self, url: str, **how: Any) -> Response:
        target = self._target
        if (target.offline and not target.owns(url)) or (target.ignores(url) and not _reads_rules(how)):
            raise FetchError(FailReason.LEFT_ALONE())
        if not target.owns(url):
            return await self._get_elsewhere(url, how)
        self._bodies.keep(response := await self._get_own(url, how))
        return response

    async def _get_own(self, url: str, how: dict[str, Any]) -> Response:
        """The site's own stylesheets are read too, for what they load."""
        if wanted := how.get("wanted"):
            how["wanted"] = lambda head: wanted(head) or CSS in (head.header("content-type") or "").lower()
        return await super().get(url, **how)

    async def _get_elsewhere(self, url: str, how: dict[str, Any]) -> Response:
        origin, is_last_try = urls.origin(url), how.get("attempt", 0) > 0
        if origin in self._busy:
            raise FetchError(FailReason.COME_BACK_LATER(""))
        try:
            response = await super().get(url, **how)
        except FetchError as error:
            error.passing &= not is_last_try
            raise
        if (status := response.status) in PASSING:
            wait = retry_after(response, self._reactor.seconds()) or 0.0
            if wait > _LONGEST_WAIT or (status == 429 and is_last_try):
                self._busy.add(origin)
                raise FetchError(FailReason.COME_BACK_LATER(f" (HTTP {status})"))
            if is_last_try:
                reason = FailReason.ROBOTS_UNAVAILABLE if _reads_rules(how) else FailReason.HTTP
                raise FetchError(reason(status))
        return response


class OutsideFetcher(CheckFetcher):
    """For what files link to. The host of --base gets the credentials, and no request for the files."""

    def __init__(self, site: BuiltSite, reactor: Reactor, options: FetchOptions) -> None:
        super().__init__(site, None, Bodies(), reactor, options)
        self._site = site
        if site.url != NOWHERE:
            self.authorize(urls.origin(site.url))

    async def get(self, url: str, **how: Any) -> Response:
        if _reads_rules(how) and urls.origin(url) == urls.origin(self._site.url):
            return Response(url, 404)  # Its rules and sitemaps are for other people's robots.
        return await (self._get_file(url, how) if self._site.owns(url) else super().get(url, **how))

    async def _get_file(self, url: str, how: dict[str, Any]) -> Response:
        raise FetchError(FailReason.LEFT_ALONE())


class FolderFetcher(OutsideFetcher):
    """For a browser: sends what is meant for the deployed site to the folder's server at `local`."""

    def __init__(
        self, site: BuiltSite, local: str, bodies: Bodies, reactor: Reactor, options: FetchOptions
    ) -> None:
        super().__init__(site, reactor, options)
        self._local, self._bodies = local, bodies

    async def locate(self, url_or_host: str, trust: Trust) -> str | None:
        if url_or_host == urls.origin(self._site.url):
            return _LOOPBACK
        return await super().locate(url_or_host, trust)

    async def _get_file(self, url: str, how: dict[str, Any]) -> Response:
        site = self._site
        if (path := site.path(url)) is None:
            return Response(url, 404)
        if not path and not urls.path(url).endswith("/"):
            return Response(url, 301, (("location", site.url),))
        # A date to the second cannot tell two builds apart, so nothing is asked on condition.
        how |= {"trust": Trust.TYPED, "headers": (("accept-encoding", "identity"),)}
        response = await self._get_own(self._local + path + site.completion(site.place(url) or ""), how)
        if moved := response.location:
            return Response(url, response.status, (("location", site.url + moved.removeprefix(self._local)),))
        self._bodies.keep(response := replace(response, url=url))
        return response


def _reads_rules(how: dict[str, Any]) -> bool:
    """Only robots.txt, and what it redirects to, is read in part."""
    return bool(how.get("clip"))
