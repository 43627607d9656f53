"""Collecting a site's pages by HTTP. The next page is fetched while the last ones are parsed and stored."""

from collections import deque
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec import json
from msgspec.structs import replace
from twisted.internet.defer import Deferred
from twisted.logger import Logger

from eros import summary
from eros.core import urls
from eros.core.limits import SITEMAP_BYTES
from eros.core.reasons import FailReason
from eros.core.records import LISTINGS, NOT_MODIFIED, SHELL, Record
from eros.core.responses import TEMPORARY_REDIRECTS, Headers, Response
from eros.core.robots import ROBOT
from eros.fetch import TooLarge
from eros.pages.pacer import Pacer
from eros.pages.reader import Missing, PageReader, RenderStep, Unchanged, validators
from eros.policy import logins, soft404
from eros.policy.judge import Failed, Retry
from eros.policy.links import Role, probe_record
from eros.policy.outages import SITE_MISSING
from eros.policy.outcomes import Arrival, Failure, Move, Outcome
from eros.policy.politeness import ATTEMPTS
from eros.policy.rendering import UNRENDERED
from eros.policy.scope import is_near
from eros.policy.states import Event
from eros.policy.terms import under_terms
from eros.policy.traits import Traits
from eros.robot.files import FilesReader
from eros.robot.login_watch import HeldNear, LoginWatch
from eros.robot.mazes import MazeGuard
from eros.robot.options import RobotOptions
from eros.robot.outages import OutageGuard
from eros.robot.reading import ParsedPage, read_listing, read_page, read_sitemap, stamped
from eros.robot.sign_in import SignIn
from eros.robot.site import ActiveSite
from eros.runtime.tasks import Fatal, Signal, Tasks, settle
from eros.runtime.workers import Workers
from eros.store.frontier import Entry
from eros.summary.kinds import is_listing, may_be_listing

_FORBIDDEN = Failed(FailReason.HTTP(403), 403)

_log = Logger()


class HttpDoor:
    """Adds an outcome to the site's for each entry that it takes, and fires `changed` to have it written.

    `in_hand` counts the entries that have none yet. `is_in_scope` and `held_near` ask the store about
    a URL. `files` hears of the feeds that pages link to.
    """

    def __init__(
        self,
        site: ActiveSite,
        options: RobotOptions,
        workers: Workers,
        pacer: Pacer,
        is_in_scope: Callable[[str], Awaitable[bool]],
        held_near: HeldNear,
        sign_in: SignIn,
        files: FilesReader,
        mazes: MazeGuard,
        rendering: RenderStep | None,
        outages: OutageGuard,
        changed: Signal,
        fatal: Fatal,
    ) -> None:
        self.in_hand = 0
        self.sitemaps_in_hand: set[str] = set()
        self._site, self._options, self._workers, self._pacer = site, options, workers, pacer
        self._is_in_scope, self._files, self._changed = is_in_scope, files, changed
        self._mazes, self._outages, self._sign_in = mazes, outages, sign_in
        self._tasks = Tasks(fatal)
        self._reader = PageReader(
            site.polite.get, site.allows, partial(self._parse, None), options.max_size, rendering=rendering
        )
        self._login = LoginWatch(site, self._reader, held_near)
        self._queue: deque[Entry] = deque()
        self._lanes = self._fetching = 0
        self._unstored_bytes = self._storing_bytes = 0
        self._held_lanes: list[Deferred[None]] = []
        self._freed_lanes: list[Deferred[None]] = []
        self._said: set[str] = set()
        self._shell_with_feed: str | None = None
        self._is_first_as_member = False

    @property
    def is_starved(self) -> bool:
        """Whether it could make a request, and has no page left to parse that might lead to one."""
        is_parsing = self.in_hand > len(self._queue) + self._fetching
        return self.is_on_a_detour or not (
            self._queue or is_parsing or self._fetching == self._options.per_site
        )

    @property
    def is_on_a_detour(self) -> bool:
        """Whether a lane waits to be given the next hop of a redirect."""
        return bool(self._held_lanes)

    def open(self) -> None:
        # The first page is read before any other is asked for, since it may say that one of them logs out.
        self._is_first_as_member = self._site.is_member
        self._reader.probes = json.decode(self._site.notes.probe or "{}", type=dict[str, Traits | None])

    def note_writing(self) -> None:
        """The outcomes so far are on their way to the store."""
        self._storing_bytes = self._unstored_bytes
        self._freed_lanes, self._held_lanes = self._held_lanes, []

    def take(self, entries: list[Entry]) -> None:
        """Follows `note_writing`, with what was selected when those outcomes were written."""
        self._release(self._storing_bytes)
        self._queue += (entry for entry in entries if not entry.found.hops)
        self._queue.extendleft(entry for entry in entries if entry.found.hops)
        self.in_hand += len(entries)
        self.sitemaps_in_hand |= {entry.url for entry in entries if entry.found.role is Role.SITEMAP}
        while self._freed_lanes:
            settle(self._freed_lanes.pop(), None)
        self._open_lanes()

    def _open_lanes(self) -> None:
        while self._queue and self._lanes < (1 if self._is_first_as_member else self._options.per_site):
            self._lanes += 1
            self._tasks.start(self._lane())

    def give_back(self) -> None:
        """Of all that has not been requested."""
        self._site.outcomes += (Move(entry.url, Event.RETURNED) for entry in self._queue)
        self.in_hand -= len(self._queue)
        self.sitemaps_in_hand -= {entry.url for entry in self._queue}
        self._queue.clear()

    async def close(self) -> None:
        await self._tasks.cancel()
        if self._shell_with_feed and not self._files.is_in_use:
            self._say_once(self._shell_with_feed, UNRENDERED)
        self._site.outcomes += self._login.second_thoughts()
        self._release(self._unstored_bytes)

    def _release(self, size: int) -> None:
        self._unstored_bytes, self._storing_bytes = self._unstored_bytes - size, 0
        self._pacer.note_backlog(-size)

    async def _lane(self) -> None:
        while self._queue:
            entry = self._queue.popleft()
            if entry.url in self._site.sign_outs and entry.found.start is None:
                self._finish(Move(entry.url, Event.FOUND_SIGN_OUT, logins.SIGN_OUT))
                continue
            self._fetching += 1
            maze = await self._mazes.refusal(entry)
            session = await self._sign_in.session_for(self._site.polite)
            fetched = None if maze and not self._options.plan.probe else await self._fetch(entry)
            self._fetching -= 1
            if (
                fetched
                and entry.held is not None
                and (isinstance(fetched, Unchanged) or fetched.status == 200)
            ):
                self._outages.note_served(entry.url)
            if isinstance(fetched, Unchanged):
                self._sign_in.note_page(entry.url, session)
            if self._site.polite.seems_down:
                self.give_back()
            if fetched is None:
                self._finish(Move(entry.url, Event.REFUSED, maze))
            elif not isinstance(fetched, Response):
                self._finish(self._outcome(entry, fetched))
            elif maze:  # A link check asks for it, but goes no further.
                await self._read(entry, fetched, session, as_probe=True)
            elif fetched.status not in TEMPORARY_REDIRECTS and (
                self._is_first_as_member or self._site.mazes.is_sample(entry.url)
            ):
                await self._read(entry, fetched, session)  # It may show that the next is not worth a request.
            elif fetched.status not in TEMPORARY_REDIRECTS:
                self._tasks.start(self._read(entry, fetched, session))
            else:  # It may be a detour for a cookie, without which the next pages would all go the same way.
                await self._read(entry, fetched, session, held := Deferred[None]())
                await held
            if self._is_first_as_member:
                self._is_first_as_member = False
                self._open_lanes()
            await self._reader.wait_for_probes()  # Pages that wait for one are outside the pacer's backlog.
        self._lanes -= 1

    async def _fetch(self, entry: Entry) -> Response | Unchanged | Failed:
        site = self._site
        fetched = await self._reader.fetch(
            entry.url,
            entry.validators,
            attempt=entry.attempts,
            limit=partial(self._limit, entry),
            wanted=partial(self._is_wanted, entry),
        )
        if (
            isinstance(fetched, Response)
            and fetched.status in TEMPORARY_REDIRECTS
            and await self._may_be_detour(entry, fetched)
        ):
            parse_held = None if entry.held is None else partial(self._parse, entry)
            behind = await self._reader.look_behind(fetched, parse_held, has_cookies=site.has_cookies)
            return fetched if self._login.is_refusal(behind) else behind
        if isinstance(fetched, Response) and self._may_be_held(entry):
            held = validators(fetched) + _fingerprint(fetched)
            return Unchanged(held, fetched) if held[-1] in entry.validators else fetched
        return fetched

    def _may_be_held(self, entry: Entry) -> bool:
        """Whether the same bytes say as much as a 304. A member's pages also tell of its login."""
        is_rendered = self._options.rendering.wants(entry.url, is_shell=False)
        return entry.held is not None and not (is_rendered or self._site.may_be_member)

    async def _may_be_detour(self, entry: Entry, redirect: Response) -> bool:
        """Whether leaving a redirect to the frontier could lose a page: one we hold, or one behind a gate."""
        if not (target := redirect.location) or entry.found.role is not Role.PAGE:
            return False
        if entry.held is not None:
            return True
        is_gate = entry.found.start is None and logins.names_way_back(entry.url, target)
        return is_gate and not await self._is_in_scope(target)

    def _limit(self, entry: Entry, head: Response) -> int:
        if entry.found.role is Role.SITEMAP:
            return SITEMAP_BYTES
        return max(self._options.max_size, SITEMAP_BYTES * _may_list_pages(entry, head))

    def _is_wanted(self, entry: Entry, head: Response) -> bool:
        role, label = entry.found.role, (head.header("content-type") or "text/html").lower()
        if _may_list_pages(entry, head) or (head.status == 403 and entry.held is not None):
            return True
        if role is Role.PROBE:  # Only a web page has anchors to check.
            return "html" in label and summary.wanted(head)
        # What came up as a link may be an image too, and is not fetched twice.
        is_asset = self._options.plan.records.assets and label.startswith(("image/", "text/css"))
        return role is not Role.PAGE or is_asset or summary.wanted(head)

    async def _parse(self, entry: Entry | None, response: Response) -> ParsedPage | Failed:
        plan = self._options.plan
        with self._pacer.reading(len(response.body)):
            if entry and entry.found.role is Role.SITEMAP and response.status == 200:
                return await self._workers.run(read_sitemap, response)
            if entry and _may_list_pages(entry, response):
                if is_listing(response):
                    if plan.rules.depth != 0:  # Otherwise it is wanted for itself.
                        return await self._workers.run(read_listing, response, plan.summary)
                elif len(response.body) > self._options.max_size:
                    return Failed(str(TooLarge(self._options.max_size)))
            known = entry and entry.held, self._site.may_be_member
            return await self._workers.run(read_page, response, plan.summary, plan.records, *known)

    async def _parse_and_watch(
        self, entry: Entry, session: int | None, response: Response
    ) -> ParsedPage | Failed:
        page = await self._parse(entry, response)
        if self._reader.rendering and isinstance(page, ParsedPage) and page.is_shell:
            return page
        page = await self._login.check(
            entry, response, page, lambda: session not in (None, self._sign_in.session)
        )
        if isinstance(page, ParsedPage) and page.record.has_content and entry.found.role is Role.PAGE:
            self._sign_in.note_page(entry.url, session)
        return page

    async def _asks_again(self, entry: Entry, session: int | None, failed: Failed) -> bool:
        """Signs in again if the page was turned away, and puts it back in the queue."""
        if session is None or failed.retry not in (Retry.AFTER_LOGIN, Retry.NEXT_RUN):
            return False
        is_current, is_sure = session == self._sign_in.session, failed.retry is Retry.AFTER_LOGIN
        if not await self._sign_in.renew(self._site.polite, entry.url, session, is_sure=is_sure):
            return False
        if is_current:
            self._login.forget_answers()
        self._queue.insert(0 if is_current else len(self._queue), entry)
        self._open_lanes()
        return True

    async def _read(
        self,
        entry: Entry,
        response: Response,
        session: int | None,
        held: Deferred[None] | None = None,
        *,
        as_probe: bool = False,
    ) -> None:
        probes = len(self._reader.probes)
        is_page = entry.found.role is Role.PAGE and not as_probe
        page = await self._reader.read(
            response, partial(self._parse_and_watch, entry, session), may_render=is_page
        )
        if isinstance(page, Failed) and await self._asks_again(entry, session, page):
            if held:
                settle(held, None)
            return
        if page == _FORBIDDEN and entry.held is not None and await self._is_gone(entry, response):
            page = ParsedPage(Record(entry.url, 403, skipped=soft404.DENIED))
        elif (response.status == 404 or isinstance(page, Missing)) and await self._is_outage(entry):
            self._say_once(entry.url, SITE_MISSING)
            page = Failed(SITE_MISSING, response.status, Retry.AFTER_OUTAGE)
        self._unstored_bytes += len(response.body)
        self._pacer.note_backlog(len(response.body))
        if entry.held is not None and isinstance(page, ParsedPage) and _lacks_browser(page.record):
            page = Failed(f"{SHELL}: add --render auto", response.status)
        if len(self._reader.probes) > probes:
            self._site.notes.probe = json.encode(self._reader.probes).decode()
        if isinstance(page, Missing):
            page = ParsedPage(Record(entry.url, response.status, skipped=soft404.MISSING), page.traits)
        outcome = (
            self._outcome(entry, page) if isinstance(page, Failed) else self._arrival(entry, response, page)
        )
        if isinstance(outcome, Arrival) and as_probe:
            outcome = replace(outcome, record=probe_record(outcome.record))
        elif isinstance(outcome, Arrival):
            outcome = replace(outcome, late=await self._mazes.learn(entry, outcome.record))
        self._held_lanes += [held] if held else []
        self._finish(outcome)

    async def _is_gone(self, entry: Entry, refusal: Response) -> bool:
        if self._site.is_member:
            return False
        others = [self._outages.last_served, self._site.origin + "/", entry.found.referrer]
        others += await self._outages.witnesses()
        return await self._reader.hides_missing(refusal, filter(None, others))

    async def _is_outage(self, entry: Entry) -> bool:
        look = partial(self._reader.look_at, parse_held=partial(self._parse, entry))
        return entry.held is not None and await self._outages.is_down(look)

    def _outcome(self, entry: Entry, answer: Unchanged | Failed) -> Outcome:
        if isinstance(answer, Unchanged):
            return Arrival(Record(entry.url, verdict=NOT_MODIFIED), entry.found, validators=answer.validators)
        if answer.reason == logins.EXPIRED:
            self._say_once(entry.url, logins.EXPIRED)
        attempts, now = entry.attempts + 1, self._pacer.reactor.seconds()
        again = answer.retry is Retry.SOON and attempts < ATTEMPTS
        return Failure(entry.url, answer, now + self._options.politeness.backoff(attempts) if again else None)

    def _arrival(self, entry: Entry, response: Response, page: ParsedPage) -> Outcome:
        if page.is_no_sitemap:
            return Move(entry.url, Event.WAS_NO_SITEMAP)
        record = page.record
        if entry.found.role is Role.PAGE and record.links is not None:
            self._files.note_page(entry.url, page.feed, entry.found.start is not None)
        if page.is_unreadable:
            self._say_once(entry.url, f"{record.skipped}, then crawl with --refresh")
        elif page.is_shell and entry.found.role is Role.PAGE:
            if page.feed and self._files.offer_for(entry.url):  # It may have it rendered, and warns if not.
                self._shell_with_feed = entry.url
            else:
                self._say_once(entry.url, UNRENDERED)
        elif entry.found.start is not None and record.skipped in LISTINGS:
            self._warn_if_fruitless(record)
        record = under_terms(record, self._site.robots, ROBOT, self._options.plan.records.purpose)
        held = validators(response) + (_fingerprint(response) if record.has_content else ())
        return Arrival(
            stamped(record, "http", self._pacer.reactor.seconds()),
            entry.found,
            page.traits.gist if page.traits else None,
            () if page.is_unreadable or record.shell or record.rendered else held,
            page.sitemaps,
            page.sign_outs if self._site.is_member else (),
            self._site.has_cookies(),
        )

    def _warn_if_fruitless(self, listing: Record) -> None:
        if not listing.links:
            _log.warn("{url} lists no page", url=listing.url)
        elif not any(is_near(listing.url, url) for url in listing.links):
            _log.warn("{url} lists only pages of other sites, which --scope must cover", url=listing.url)

    def _say_once(self, url: str, warning: str) -> None:
        if warning not in self._said:
            self._said.add(warning)
            _log.warn("{url}: {warning}", url=url, warning=warning)

    def _finish(self, outcome: Outcome) -> None:
        self.in_hand -= 1
        self.sitemaps_in_hand.discard(outcome.url)
        self._site.outcomes.append(outcome)
        if len(self._site.outcomes) == 1 or self.is_starved:  # Otherwise a write is on its way already.
            self._changed.fire()


def _may_list_pages(entry: Entry, head: Response) -> bool:
    return entry.found.start is not None and may_be_listing(head)


def _fingerprint(response: Response) -> Headers:
    """It is kept among the validators, and so forgotten with them whenever a page must be read anew."""
    return (("eros-fingerprint", response.fingerprint.hex()),)


def _lacks_browser(record: Record) -> bool:
    """Whether this is all that is to be had of a page without rendering. It must not replace content."""
    is_route_dropped = urls.route(record.url) and record.location == urls.without_fragment(record.url)
    return record.skipped == SHELL or bool(is_route_dropped)
