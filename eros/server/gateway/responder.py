"""Decides what a visitor gets: a copy, at once or when the walk has read it, or else the way to the site."""

import re
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import TypeVar

from msgspec import structs
from twisted.internet.defer import Deferred, DeferredSemaphore

from eros import summary
from eros.core import urls
from eros.core.responses import Response
from eros.core.robots import ROBOTS_BYTES, USUAL_SITEMAP
from eros.policy import traps
from eros.runtime.tasks import Reactor, in_thread, settle
from eros.server.catalog import catalog, passes
from eros.server.catalog.entries import SITEMAP, CatalogEntry
from eros.server.exposure import allows, url_objection
from eros.server.gate import SAMPLE_SECONDS, Gate
from eros.server.gateway import copies, sitemap
from eros.server.gateway.agents import Agent
from eros.server.gateway.copies import Copy, Lookup
from eros.server.gateway.feed import FEED_TARGET, GatewayFeed
from eros.server.gateway.messages import (
    BUSY,
    PROBE_HEADER,
    PROBED,
    PROBED_FOR_OTHER_SITE,
    UNREAD,
    GatewayReply,
    GatewayRequest,
    tag_of,
    to_site,
)
from eros.server.gateway.renderer import Renderer
from eros.server.gateway.shield import Shield, ShieldOptions
from eros.server.publisher import Publisher
from eros.server.walk.parsing import WALK_HEADER

T = TypeVar("T")

# How long a visitor is kept waiting for the walk. nginx's proxy_read_timeout must be longer.
_ROBOT_SECONDS = 20
_PERSON_SECONDS = 1
# The gateway takes no more of the walk's queue than a robot may of the server's. The rest must ask again.
_BACKLOG = 256
# Documents being inflated at once, each of up to 32 MiB.
_LOADS = 4

# A request with one of these is the site's, even under the shield.
_FOR_THE_SITE = (WALK_HEADER[0], "authorization", "upgrade")
# These ask for what no copy can give.
_PRECONDITIONS = ("if-match", "if-unmodified-since")
_TARGET = re.compile(r'/[!"$-~]*')


class Responder:
    """Its visitors are strangers: only a URL that the walk has come upon by itself is ever read for them."""

    def __init__(
        self,
        reactor: Reactor,
        publisher: Publisher,
        gate: Gate,
        state: Path,
        options: ShieldOptions,
        feed: GatewayFeed | None = None,
    ) -> None:
        self._reactor, self.publisher, self._gate, self._state = reactor, publisher, gate, state
        self._site, self._walk, self._run = publisher.site, publisher.walk, publisher.database.run
        self._rescan = publisher.options.rescan
        self._max_age = max(publisher.options.max_age, self._rescan)
        # Under the shield, robots do not decide how often a page is read. It is read when it is due.
        is_spared = options.shield and not publisher.options.reads_everything
        self._reread_after = self._max_age if is_spared else self._rescan
        self._loading = DeferredSemaphore(_LOADS)
        self._making_sitemap = DeferredSemaphore(1)
        self._last_sitemap: tuple[object, GatewayReply] = None, to_site("no copy")
        self._shield = Shield(options.allowance, publisher.is_in_maze) if options.shield else None
        self.feed = feed
        self.renderer = Renderer(reactor, publisher, gate)
        self._walk.keep_fresh()

    async def answer(self, request: GatewayRequest) -> GatewayReply:
        """Raises ErosError if the catalog cannot be read."""
        if PROBE_HEADER[0] in request.headers:
            return PROBED if self._is_ours(request) else PROBED_FOR_OTHER_SITE
        if not self._is_ours(request):
            return to_site("not a plain request")
        # A person may be signed in by a session id in the URL.
        tidy = urls.tidy if request.agent is Agent.CRAWLER else urls.without_campaign
        url = tidy(self._site + request.target)
        reply = await self._from_catalog(request, url)
        if self._shield and reply.passed:
            return self._shield.answer(request, url, self._walk.robots, reply, self._reactor.seconds())
        return reply

    async def _from_catalog(self, request: GatewayRequest, url: str) -> GatewayReply:
        # HTTP lets a server answer a Range with the whole. Many a link's preview asks for one.
        wants_part = "range" in request.headers and not self._is_shielded_robot(request)
        is_odd = not _TARGET.fullmatch(request.target) or any(map(request.headers.get, _PRECONDITIONS))
        if wants_part or is_odd:
            return to_site("not a plain request")
        now = self._reactor.seconds()
        if not self._rescan:
            self._walk.want_pass(now)
        if request.target == "/robots.txt":
            reply = await self._robots(request, now)
        elif asked := sitemap.TARGET.fullmatch(request.target):
            reply = await self._sitemap(request, now, int(asked[1]) if asked[1] else None)
        elif self.feed and (asked := FEED_TARGET.fullmatch(request.target)) and self._is_public(url, request):
            reply = await self.feed.answer(asked[1], now, _patience(request))
        else:
            reply = await self._page(request, url, now)
        reply = reply.aged(asked_at=now, now=self._reactor.seconds(), max_age=self._max_age)
        return reply.conditional(request)

    def _is_ours(self, request: GatewayRequest) -> bool:
        """Another name or scheme of the site may redirect, or differ. A proxy may change the port."""
        headers, scheme = request.headers, self._site.partition(":")[0]
        host = re.sub(r":\d*$", "", headers.get("host", "")).strip("[]").lower()
        return (
            request.method in ("GET", "HEAD")
            and request.target.startswith("/")
            and host == urls.host(self._site)
            and headers.get("eros-scheme", headers.get("x-forwarded-proto", scheme)).lower() == scheme
            and not any(name in headers for name in _FOR_THE_SITE)
            and not (request.may_be_a_person and "cookie" in headers and not self._is_shielded_robot(request))
        )

    def _is_shielded_robot(self, request: GatewayRequest) -> bool:
        """It may not go to the site, so any copy is better for it than none."""
        may_be_signed_in = request.agent is Agent.FETCHER and "cookie" in request.headers
        return self._shield is not None and request.agent.is_robot and not may_be_signed_in

    async def _page(self, request: GatewayRequest, url: str, asked_at: float) -> GatewayReply:
        key, fresh_since = urls.key(url), asked_at - self._reread_after
        if not self._is_public(url, request):
            return to_site("withheld")
        # Nobody waits for the walk to read what is named as a picture, but a wiki's File:Map.png is a page.
        if not (summary.wanted(Response(url, 200)) or await self._run(copies.has_text, key)):
            return to_site("not a document")
        async for _ in self._attempts(request, asked_at):
            lookup = await self._run(copies.look_up, key, fresh_since)
            entry = lookup.entry
            is_due = _is_stale(entry, fresh_since) if entry else self._is_found(url, lookup)
            if not is_due:
                break
            if entry and not lookup.upcoming and self._walk.backlog < _BACKLOG:
                self._walk.want_urls([entry.url], asked_at)
        if not self._is_public(url, request):  # robots.txt may have been read meanwhile.
            return to_site("withheld")
        if not (entry or is_due):
            return to_site("unknown URL")
        if not entry:
            return BUSY if request.may_be_put_off and not self._gate.is_open else UNREAD
        if is_due and request.may_be_a_person and self._can_read and not self._is_shielded_robot(request):
            return UNREAD
        return await self._copy(url, request, asked_at)

    def _is_found(self, url: str, lookup: Lookup) -> bool:
        """Before the first pass, the pages that it will start from count as found."""
        return lookup.upcoming or (not lookup.walked and url in self._walk.seeds())

    def _is_public(self, url: str, request: GatewayRequest) -> bool:
        robots = self._walk.robots
        if url_objection(url, robots, self.publisher.options.exclude) or traps.trapped(url):
            return False
        return all(allows(robots, url, name) for name in robots.named & request.agent_words)

    async def _copy(self, url: str, request: GatewayRequest, asked_at: float) -> GatewayReply:
        key = urls.key(url)
        copy = await self._load(key, request)
        if entry := copy.unrendered:
            del copy  # Many may wait, and each would hold a document.
            self.renderer.want(entry)
            async for _ in self._attempts(request, asked_at):
                if not self.renderer.is_to_make(key):
                    break
            copy = await self._load(key, request)
        if url != self._site + request.target and not _holds_for_tags(copy.reply, url, request):
            return to_site("no copy")
        return copy.reply

    async def _load(self, key: str, request: GatewayRequest) -> Copy:
        any_variant = self._is_shielded_robot(request)
        return await _in_turn(self._loading, lambda: self._run(copies.copy_for, key, request, any_variant))

    async def _robots(self, request: GatewayRequest, asked_at: float) -> GatewayReply:
        """For an origin that has none, an empty one means the same. A root's web server may make its own."""
        async for _ in self._attempts(request, asked_at):
            body, read_at = await self._run(catalog.robots)
            if read_at is not None and read_at >= asked_at - self._rescan:
                break
            self._walk.want_robots()
        if read_at is None or len(body) >= ROBOTS_BYTES or (self.publisher.options.root and not body):
            return to_site("no copy")
        headers = ("content-type", "text/plain"), ("etag", tag_of(body))
        return GatewayReply("robots.txt", 200, headers, body, read_at)

    async def _sitemap(self, request: GatewayRequest, asked_at: float, part: int | None) -> GatewayReply:
        """Ours, if the walk has looked for the site's in vain. It does not, if robots.txt names another."""
        key = SITEMAP + self._site + USUAL_SITEMAP
        self._walk.want_pass(asked_at)
        async for _ in self._attempts(request, asked_at):
            is_walked = await self._is_walked(asked_at)
            own = (await self._run(copies.look_up, key, asked_at - self._rescan)).entry
            if key not in self._walk.seeds() or (own and not own.is_gone):
                return to_site("no copy")
            if is_walked or (own and part):
                break
        if not (own and (this := await self._run(passes.serving, asked_at, self._max_age))):
            return to_site("no copy")
        reply = await _in_turn(self._making_sitemap, lambda: Deferred.fromCoroutine(self._make_sitemap(part)))
        # The sitemap is as old as the pass, which does not age while it works.
        return reply if reply.passed else structs.replace(reply, confirmed_at=this.started + this.worked)

    async def _make_sitemap(self, part: int | None) -> GatewayReply:
        """The last that was made is kept until the catalog changes."""
        version = part, await self._run(catalog.last_change)
        if self._last_sitemap[0] != version:
            making = in_thread(self._reactor, sitemap.make, self._state, self._site, part)
            self._last_sitemap = version, await making
        return self._last_sitemap[1]

    async def _is_walked(self, asked_at: float) -> bool:
        this = await self._run(passes.serving, asked_at, self._rescan)
        return bool(this and this.is_finished)

    @property
    def _can_read(self) -> bool:
        return self._gate.is_open and not self.publisher.trouble

    async def _attempts(self, request: GatewayRequest, asked_at: float) -> AsyncIterator[None]:
        """Yields now, and after each step of the walk while that can go on and the visitor has patience."""
        end = asked_at + _patience(request)
        while True:
            steps = self._walk.steps
            yield
            if not self._can_read or (left := end - self._reactor.seconds()) <= 0:
                return
            await self._walk.wait_for_step(steps, min(left, SAMPLE_SECONDS))


def _patience(request: GatewayRequest) -> float:
    return _PERSON_SECONDS if request.may_be_a_person else _ROBOT_SECONDS


async def _in_turn(turns: DeferredSemaphore, start: Callable[[], Deferred[T]]) -> T:
    """Work on a thread cannot be called off, so it keeps its turn even if the visitor hangs up."""
    result: Deferred[T] = Deferred()

    def end(outcome: object) -> None:
        turns.release()
        settle(result, outcome)

    await turns.acquire()
    start().addBoth(end)
    return await result


def _holds_for_tags(reply: GatewayReply, url: str, request: GatewayRequest) -> bool:
    """Whether the copy of `url` will do for it with campaign tags.

    A redirect would lose them, which matters for a person. One that only adds them would go round for ever.
    """
    if reply.outcome != "redirect":
        return True
    goal = urls.resolve(url, dict(reply.headers).get("location", ""))
    return request.is_unattended and not (goal and urls.key(urls.tidy(goal)) == urls.key(url))


def _is_stale(entry: CatalogEntry, fresh_since: float) -> bool:
    """What the site answers anyway is read again only when it is due."""
    return entry.status is not None and entry.status < 400 and not entry.is_read_since(fresh_since)
