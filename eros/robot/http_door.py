"""Collecting a site's pages by HTTP. The next page is fetched while the last ones are parsed and stored."""

from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from twisted.logger import Logger

from eros import summary
from eros.core import urls
from eros.core.errors import ErosError
from eros.core.limits import SITEMAP_BYTES
from eros.core.records import NOT_MODIFIED, SHELL, Record
from eros.core.responses import TEMPORARY_REDIRECTS, Response, updated
from eros.core.robots import ROBOT
from eros.fetch import FetchError
from eros.policy import logins, soft404
from eros.policy.leads import Role
from eros.policy.politeness import ATTEMPTS, PASSING
from eros.robot.clerk import Clerk
from eros.robot.kit import Kit
from eros.robot.probes import Probes
from eros.robot.reading import Reading, read_as_member, read_page, read_sitemap, stamped
from eros.robot.site import ActiveSite
from eros.runtime.tasks import Tasks
from eros.store import failures, frontier, pages, scopes
from eros.store.frontier import Entry
from eros.store.keys import number, url_key

_INLINE_HOPS = 3

_log = Logger()


class HttpDoor:
    """`settled` hears of each entry that is done with. `select_next` gives the best pending one, if any."""

    def __init__(
        self,
        kit: Kit,
        site: ActiveSite,
        tasks: Tasks,
        settled: Callable[[pages.Receipt], None],
        select_next: Callable[[], Awaitable[list[Entry]]],
    ) -> None:
        self.in_hand = 0
        self._kit, self._site, self._tasks = kit, site, tasks
        self._settled, self._select_next = settled, select_next
        self._queue: deque[Entry] = deque()
        self._lanes = 0
        self._advised: set[str | None] = set()
        self._probes = Probes(kit, site)
        self._clerk = Clerk(kit, site, tasks, lambda: self.in_hand)

    def take(self, entries: list[Entry]) -> None:
        self._queue += (entry for entry in entries if not entry.hops)
        self._queue.extendleft(entry for entry in entries if entry.hops)
        self.in_hand += len(entries)
        if ids := [entry.id for entry in entries]:
            self._tasks.watch(self._kit.database.run(frontier.note_requests, self._site.lease, ids))
        while self._queue and self._lanes < self._kit.options.per_site:
            self._lanes += 1
            self._tasks.start(self._lane())

    def give_back(self) -> None:
        """Drops what has not been requested. It returns to pending when the visit ends."""
        self.in_hand -= len(self._queue)
        self._queue.clear()

    async def _lane(self) -> None:
        while self._queue:
            entry = self._queue.popleft()
            try:
                response = await self._fetch(entry)
            except FetchError as error:
                self._settle(await self._fail(entry, str(error), passing=error.passing))
                continue
            if response.status in TEMPORARY_REDIRECTS:
                # It may be a detour for a cookie, without which the next pages would all go the same way.
                await self._file(entry, response)
                self.take(await self._select_next())
            else:
                self._tasks.start(self._file(entry, response))
                if self._site.seems_down:  # The visit would hear of it only once this page is filed.
                    self.give_back()
        self._lanes -= 1

    async def _fetch(self, entry: Entry) -> Response:
        kit, site = self._kit, self._site
        url = entry.url
        get = partial(
            site.get,
            attempt=entry.attempts,
            limit=SITEMAP_BYTES if entry.role is Role.SITEMAP else kit.options.max_size,
            wanted=partial(self._is_wanted, entry.role),
        )
        for _ in range(_INLINE_HOPS):
            response = await get(
                url, headers=tuple(each for each in entry.conditions if each[0][:3] == "if-")
            )
            if response.status == 304 and not set(response.directives) <= set(entry.conditions):
                whole = await get(url)  # The document is not kept, and must be read in their light.
                response = whole.updated_by(response) if whole.status == 200 else whole
            # The frontier cannot follow a redirect to another spelling of the same URL.
            moved = response.location
            if not moved or moved == url or url_key(urls.tidy(moved)) != entry.id:
                break
            if not site.robots.allows(url := urls.without_credentials(moved), ROBOT):
                break
        if response.status in TEMPORARY_REDIRECTS and await self._may_be_detour(entry, response):
            response = await self._look_behind(entry, response)
        return replace(response, url=entry.url)

    async def _may_be_detour(self, entry: Entry, redirect: Response) -> bool:
        """Whether leaving a redirect to the frontier could lose a page: one we hold, or one behind a gate."""
        if not (target := redirect.location) or entry.role is not Role.PAGE:
            return False
        if entry.twin is not None:
            return True
        if entry.is_start or not logins.names_way_back(entry.url, target):
            return False
        return not await self._kit.database.run(scopes.covered, urls.origin(target), [target])

    async def _look_behind(self, entry: Entry, redirect: Response) -> Response:
        """The page, if the redirect only fetches a cookie; the outage, if it leads to one; else itself."""
        if not (end := await self._probes.follow(redirect.location)):
            return redirect
        if end.url == entry.url:
            return redirect if end.location else end
        if entry.twin is not None and self._site.is_member and logins.asks_password(end):
            return Response(entry.url, 401)
        with suppress(ErosError):
            if entry.twin is not None and (await self._read(end, Role.PAGE)).outage:
                return end
        if self._kit.fetcher.has_cookies(self._site.lease.origin):
            return await self._probes.follow(entry.url, hops=1) or redirect
        return redirect

    def _is_wanted(self, role: Role, head: Response) -> bool:
        label = (head.header("content-type") or "text/html").lower()
        if role is Role.PROBE:  # Only a web page has anchors to check.
            return "html" in label and summary.wanted(head)
        # What came up as a link may be an image too, and is not fetched twice.
        is_asset = self._kit.recipe.assets and label.startswith(("image/", "text/css"))
        return role is not Role.PAGE or is_asset or summary.wanted(head)

    async def _file(self, entry: Entry, response: Response) -> None:
        self._kit.pacer.note_backlog(len(response.body))
        try:
            receipt = await self._judge(entry, response)
        finally:
            self._kit.pacer.note_backlog(-len(response.body))
        self._settle(receipt)

    async def _judge(self, entry: Entry, response: Response) -> pages.Receipt:
        status = response.status
        if status == 304 and entry.conditions:
            conditions = updated(entry.conditions, response.conditions)
            return await self._clerk.store(
                pages.Arrival(Record(entry.url, verdict=NOT_MODIFIED), None, conditions)
            )
        try:
            reading = await self._read(response, entry.role)
        except ErosError as error:
            return await self._fail(entry, str(error), status)
        record = reading.record
        if reading.is_no_sitemap:
            await self._kit.database.run(frontier.use_as_page, self._site.lease, entry)
            return pages.Receipt()
        if reading.obstacle:
            is_invited_back = status == 429 or (status in PASSING and bool(response.header("retry-after")))
            return await self._fail(entry, record.skipped or "", status, passing=is_invited_back)
        is_replaced = entry.twin not in (None, number(record.hash or ""))
        if reading.demands_login and is_replaced:
            receipt = await self._fail(entry, logins.EXPIRED, status, next_run=True)
            receipt.tally["locked out"] = 1
            return receipt
        if status in PASSING or status >= 500 or status == 403:
            return await self._fail(entry, f"HTTP {status}", status, passing=status in PASSING)
        if reading.unreadable and record.skipped not in self._advised:
            self._advised.add(record.skipped)
            _log.warn("{url}: {advice}, then crawl with --refresh", url=entry.url, advice=record.skipped)
        if reading.outage and is_replaced:
            return await self._fail(entry, reading.outage, status)
        if record.skipped == SHELL and entry.role is Role.PAGE and SHELL not in self._advised:
            self._advised.add(SHELL)
            _log.warn("{url} is {reason}, and the robot runs none", url=entry.url, reason=SHELL)
        if reading.traits and await self._probes.is_soft_404(entry.url, reading.traits):
            record = Record(entry.url, status, skipped=soft404.MISSING)
        return await self._clerk.store(
            pages.Arrival(
                stamped(record, "http", self._kit.reactor.seconds()),
                reading.traits.gist if reading.traits else None,
                response.conditions + response.directives
                if status == 200 and response.conditions and not reading.unreadable
                else (),
                reading.sitemaps,
                self._kit.fetcher.has_cookies(self._site.lease.origin),
                reading.sign_outs,
            )
        )

    async def _read(self, response: Response, role: Role) -> Reading:
        kit = self._kit
        with kit.pacer.reading():
            if role is Role.SITEMAP and response.status == 200:
                return await kit.workers.run(read_sitemap, response)
            read = read_as_member if self._site.is_member else read_page
            return await kit.workers.run(read, response, kit.summary, kit.recipe.selectors)

    async def _fail(
        self,
        entry: Entry,
        reason: str,
        status: int | None = None,
        *,
        passing: bool = False,
        next_run: bool = False,
    ) -> pages.Receipt:
        kit, site, now = self._kit, self._site, self._kit.reactor.seconds()
        attempts = entry.attempts + 1
        again = passing and attempts < ATTEMPTS
        retry_at = now + kit.options.politeness.backoff(attempts) if again else None
        failure = failures.Failure(reason, status, passing or next_run, retry_at, site.not_before)
        await kit.database.run(
            failures.fail, site.lease, entry.id, failure, now, now + kit.options.plan.revisits.every
        )
        receipt = pages.Receipt()
        receipt.tally["failed"] += not again
        return receipt

    def _settle(self, receipt: pages.Receipt) -> None:
        self.in_hand -= 1
        self._settled(receipt)
