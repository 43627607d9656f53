"""One page, from its URL to what is to be believed of it. The robot and the server's walk both read so."""

from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from twisted.internet.defer import DeferredLock

from eros import summary
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.limits import DOCUMENT_BYTES, KIB
from eros.core.responses import Headers, Response, updated
from eros.fetch import FetchError
from eros.fetch.errors import ProxyLoginNeeded
from eros.policy import soft404
from eros.policy.judge import Failed, Retry
from eros.policy.outages import Presence, Sighting
from eros.policy.rendering import RenderOptions, can_render, not_rendered
from eros.policy.traits import Traits

_HOPS = 4
_REFUSAL_BYTES = 128 * KIB
# A site that refuses this many pages that it served before has shut us out.
_MOST_UNSERVED = 3


class HasTraits(Protocol):
    @property
    def traits(self) -> Traits | None: ...


T = TypeVar("T")
P = TypeVar("P", bound=HasTraits)
Parser = Callable[[Response], Awaitable[P | Failed]]


class Unchanged(Struct, frozen=True):
    """A 304, or the same bytes again, has confirmed what we hold."""

    validators: Headers
    response: Response


class Missing(Struct, frozen=True):
    """The site says 200, with the page that it gives for any URL that it lacks."""

    traits: Traits | None


def validators(response: Response) -> Headers:
    """What is kept of a response, to ask for it again only if it has changed, and to read a 304 by."""
    conditions = response.conditions if response.status == 200 else ()
    return conditions and conditions + response.directives


class RenderStep(Struct, frozen=True):
    """`render` runs a page in the browser, and raises ErosError."""

    options: RenderOptions
    render: Callable[[Response], Awaitable[Response]]


@dataclass(eq=False)
class PageReader(Generic[P]):
    """`get` is a `PoliteSite`'s. `allows` says which other URLs may be asked for on the way to a page.

    A parser has a worker digest a response, and gives what `policy.judge` says if that is a failure. `probes`
    has the site's answers for made-up URLs, which `parse_probe` reads. `respellings` is how many redirects to
    another spelling of the same URL are followed, since a frontier cannot follow them.
    """

    get: Callable[..., Awaitable[Response]]
    allows: Callable[[str], bool]
    parse_probe: Parser[P]
    limit: int = DOCUMENT_BYTES
    probes: dict[str, Traits | None] = field(default_factory=dict)
    respellings: int = 2
    rendering: RenderStep | None = None
    _probing: DeferredLock = field(default_factory=DeferredLock)
    _made_up: dict[str, Response | None] = field(default_factory=dict)
    _unserved: set[str] = field(default_factory=set)

    async def fetch(self, url: str, held: Headers = (), **how: object) -> Response | Unchanged | Failed:
        """`held` are the `validators` of what we hold. `how` are keywords of `Fetcher.get`."""
        get = partial(self.get, **{"limit": self.limit, "wanted": summary.wanted} | how)
        if self.rendering and self.rendering.options.wants(url, is_shell=False):
            held = ()  # A 304 would say nothing of what the page's scripts load.
        conditions, spelling = tuple(each for each in held if each[0].startswith("if-")), url
        try:
            response = await get(url, headers=conditions)
            for _ in range(self.respellings):
                moved = urls.without_credentials(response.location or spelling)
                if moved == spelling or urls.key(urls.tidy(moved)) != urls.key(url) or not self.allows(moved):
                    break
                response = await get(spelling := moved, headers=conditions)
            if response.status == 304 and conditions:
                if set(updated(held, response.directives)) == set(held):
                    return Unchanged(updated(held, response.conditions), response)
                whole = await get(spelling)  # The document must be read again under its new directives.
                response = whole.updated_by(response) if whole.status == 200 else whole
        except FetchError as error:
            return _failed(error)
        if urls.route(url) and response.status == 200 and not (self.rendering and can_render(response)):
            return Response(url, 301, (("location", urls.without_fragment(url)),))  # It is only an anchor.
        return replace(response, url=url)

    async def parse(self, response: Response, parse: Callable[[Response], Awaitable[T]]) -> T | Failed:
        """Renders the page first, if it is to be; or afterwards, if what `parse` gives says `is_shell`."""
        step, url = self.rendering if can_render(response) else None, response.url
        if not (step and step.options.wants(url, is_shell=False)):
            page = await parse(response)
            if not (step and getattr(page, "is_shell", False)):
                return page
        try:
            rendered = await step.render(response)
        except ErosError as error:
            return not_rendered(error)
        return await parse(rendered)

    async def read(
        self, response: Response, parse: Parser[P], *, may_render: bool = True
    ) -> P | Missing | Failed:
        try:
            page = await (self.parse(response, parse) if may_render else parse(response))
        except ErosError as error:
            return Failed(str(error), response.status)
        if not isinstance(page, Failed) and await self.is_missing(response.url, page.traits):
            return Missing(page.traits)
        return page

    async def is_missing(self, url: str, traits: Traits | None) -> bool:
        """Whether a page is the one that the site gives for any URL that it lacks."""
        if traits:
            for made_up in soft404.probe_urls(url, traits):
                probe = await self._probing.run(self._probe, made_up)
                if probe and soft404.is_missing(url, traits, probe):
                    return True
        return False

    async def wait_for_probes(self) -> None:
        if self._probing.locked:
            await self._probing.run(lambda: None)

    async def hides_missing(self, refusal: Response, others: Iterable[str]) -> bool:
        """Whether a 403 means that the page is gone, as at S3. `others` are pages that it served, best first.

        It must refuse a made-up URL in the same words, and still serve another page, or it is refusing us.
        That page must lie in the made-up URL's folder, or it has only closed the folder.
        """
        async with self._probing:
            for rank, other in enumerate(dict.fromkeys(others)):
                if rank and len(self._unserved) >= _MOST_UNSERVED:
                    break
                if other == refusal.url or other in self._unserved or not self.allows(other):
                    continue
                made_up = soft404.probe_between(refusal.url, other)
                if made_up not in self._made_up and len(self._made_up) < soft404.MOST_PROBES:
                    self._made_up[made_up] = await self._answer(made_up, lambda head: head.status == 403)
                if (probe := self._made_up.get(made_up)) and soft404.is_same_refusal(refusal, probe):
                    if (answer := await self._answer(other, lambda head: False)) and answer.status == 200:
                        return True
                    self._unserved.add(other)
        return False

    async def look_at(self, url: str, parse_held: Parser[P]) -> Sighting:
        """Whether a visitor to the URL gets a page, or is sent on to one that we may not ask for."""
        try:
            if not (end := await self.follow(url)):
                return Sighting(url, Presence.UNTOLD)
        except FetchError as error:
            return Sighting(url, Presence.FAILED, str(error))
        if isinstance(page := await self.read(end, parse_held, may_render=False), Failed):
            return Sighting(url, Presence.FAILED, page.reason)
        is_missing = end.status >= 400 or isinstance(page, Missing)
        return Sighting(url, Presence.VANISHED if is_missing else Presence.SERVED)

    async def _answer(self, url: str, wanted: Callable[[Response], bool]) -> Response | None:
        with suppress(FetchError):
            if self.allows(url):
                return await self.get(url, limit=_REFUSAL_BYTES, clip=True, wanted=wanted)
        return None

    async def look_behind(
        self,
        redirect: Response,
        parse_held: Parser[P] | None,
        *,
        has_cookies: Callable[[], bool],
    ) -> Response | Failed:
        """The page, if a redirect only fetches a cookie; the failure, if it leads to one; else the redirect.

        `parse_held` is given for a page that we hold, which a site's troubles must not take from us.
        """
        try:
            if not (end := await self.follow(redirect.location)):
                return redirect
            if end.url == redirect.url:
                return redirect if end.location else end
            with suppress(ErosError):
                if parse_held and isinstance(failed := await parse_held(end), Failed):
                    return failed
            return (has_cookies() and await self.follow(redirect.url, hops=1)) or redirect
        except FetchError as error:
            return _failed(error)

    async def follow(self, url: str | None, hops: int = _HOPS) -> Response | None:
        """The last answer on the way from a URL, as far as that is allowed."""
        response = None
        for _ in range(hops):
            if not url or not self.allows(url := urls.without_credentials(url)):
                break
            response = await self.get(url, limit=self.limit, wanted=summary.wanted)
            url = response.location
        return response

    async def _probe(self, made_up: str) -> Traits | None:
        """None if the site owns up to a 404."""
        if made_up not in self.probes and len(self.probes) < soft404.MOST_PROBES:
            page = None
            with suppress(ErosError):
                if (response := await self.follow(made_up)) and response.status == 200:
                    page = await self.parse(response, self.parse_probe)
            self.probes[made_up] = None if page is None or isinstance(page, Failed) else page.traits
        return self.probes.get(made_up)


def _failed(error: FetchError) -> Failed:
    if isinstance(error, ProxyLoginNeeded):
        return Failed(str(error), retry=Retry.NEXT_RUN)
    return Failed(str(error), retry=Retry.SOON if error.passing else Retry.NEVER)
