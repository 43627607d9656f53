"""Answers a request with a parcel from the catalog, once the walk has read what it needs."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs
from twisted.internet.defer import Deferred

from eros import summary
from eros.core import urls
from eros.core.errors import ErosError, UsageError
from eros.policy.maze_options import MazeOptions
from eros.protocol.parcel import ParcelHead
from eros.protocol.requests import Request
from eros.runtime.database import Database
from eros.runtime.tasks import Fatal, Reactor, TaskService
from eros.runtime.workers import WorkerDied, Workers
from eros.server.catalog import avoidance, catalog, packing, passes, schedule, selection
from eros.server.catalog.cursor import Cursor, view_of
from eros.server.catalog.entries import CatalogEntry, FeedEntry
from eros.server.catalog.packing import Answer
from eros.server.catalog.selection import ParcelContents, Wanted
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.status import Fault
from eros.server.walk.files import Files
from eros.server.walk.parsing import on_site
from eros.server.walk.walk import OUTAGE_SECONDS, DocumentSource, Walk

if TYPE_CHECKING:
    from eros.pages.browser import Browser

# How long a request may keep its turn while the URLs that it names are read.
_TURN_SECONDS = 0.5
# So many good pages that fail in a row show a fault of the site, and not their own.
_FAILURES = 3


@dataclass(frozen=True)
class NotYet:
    retry_in: float


class Unavailable(ErosError):
    """The site's documents have been out of reach for too long to keep a robot waiting."""


class Publisher(TaskService):
    """Raises ErosError if the options make no sense, or the catalog in `state` cannot be opened."""

    def __init__(
        self,
        reactor: Reactor,
        options: PublisherOptions,
        state: Path,
        workers: Workers,
        gate: Gate,
        *,
        fatal: Fatal,
    ) -> None:
        super().__init__(fatal)
        self._reactor, self._state, self._workers, self._gate = reactor, state, workers, gate
        self.options = options = _checked(options)
        self.site = options.site
        self.has_gateway = False
        self.browser = self._open_browser()
        self._source = self._open_source()
        self._opened_at: float = reactor.seconds()

        # The bounds and pauses are left out: they change how a pass goes, not what it would find.
        rendering = options.rendering
        settings = view_of(
            summary.VERSION, options.site, str(options.root), options.origin,
            options.start, options.exclude, options.selectors, options.mazes.maze, options.ignore_nofollow,
            *([rendering.render, rendering.wait_for, rendering.click] if rendering.is_on else []),
        )  # fmt: skip
        connection = catalog.open_catalog(state)
        with connection.writing():
            self._epoch = catalog.open_epoch(connection, settings, self._opened_at)
            schedule.fit(connection, options.revisits, self._opened_at)
            robots, latest = catalog.robots(connection), passes.last(connection)
            # Files are not views of one another, and cost nothing to read.
            mazes = avoidance.load(connection, MazeOptions(no_mazes=True) if options.root else options.mazes)
        self.database = Database(reactor, connection)
        self.walk = Walk(reactor, options, self._source, self.database, gate, robots, latest, mazes)

    def _open_browser(self) -> "Browser | None":
        if not self.options.rendering.is_on:
            return None
        from eros.pages.browser import Browser

        return Browser(self._reactor, self.options.rendering, low_priority=self._workers.low_priority)

    def _open_source(self) -> DocumentSource:
        options = self.options
        if options.root and self.browser:
            from eros.server.walk.rendered_files import RenderedFiles

            return RenderedFiles(self._reactor, options.root, options, self._workers, self.browser)
        if options.root:
            return Files(options.root, options, self._workers)
        from eros.server.walk.origin import Origin  # The fetcher is large, and --root does without it.

        return Origin(self._reactor, options, self._workers, self._gate, self._stored_response, self.browser)

    def _stored_response(self, key: str) -> Deferred[bytes | None]:
        return self.database.run(catalog.stored_response, key)

    async def run(self) -> None:
        await self.walk.run()

    def stopService(self) -> Deferred[None]:
        self.running = 0
        return Deferred.fromCoroutine(self._stop())

    async def _stop(self) -> None:
        await self.tasks.cancel()
        if self.browser:
            await self.browser.close()
        await self._source.close()
        await self.database.close()

    async def answer(self, request: Request, *, trusted: bool, asked_at: float) -> Answer | NotYet:
        """Does one short piece of work for the request. Takes one call at a time."""
        now = self._reactor.seconds()
        if asked_at > now:  # It was queued before a restart, and the clock has been set back since.
            asked_at = self._opened_at
        while True:
            robots_txt, steps = self.walk.robots_txt, self.walk.steps
            chosen = await self._select(request, trusted, asked_at)
            if isinstance(chosen, ParcelContents):
                return await self._pack(request, robots_txt, chosen)
            self._wait_for(chosen, asked_at)
            left = now + _TURN_SECONDS - self._reactor.seconds()
            if not chosen.urls or left <= 0 or self.trouble:
                return NotYet(min(max((now - asked_at) / 5, 0.05), 1))
            await self.walk.wait_for_step(steps, left)

    def is_in_maze(self, url: str) -> bool:
        """Whether a tidy URL of the site is in a maze, named or learnt. It is answered from memory."""
        return bool(self.options.mazes.refusal(url) or self.walk.mazes.covering(url))

    async def walked(self, asked_at: float, seconds: float) -> passes.Pass | None:
        """A finished pass that is fresh enough; or None, after the walk's next step or so many seconds."""
        steps, this = self.walk.steps, await self.database.run(passes.serving, asked_at, self.options.rescan)
        if this and this.is_finished:
            return this
        self.walk.want_pass(asked_at)
        await self.walk.wait_for_step(steps, seconds)
        return None

    @property
    def revision(self) -> int | None:
        """The same number for as long as what is published stays the same; None while the site is read."""
        return self.walk.steps if self.walk.is_at_rest else None

    @property
    def trouble(self) -> str | None:
        """Why the site's documents could not be read at the last try."""
        return self.walk.outage.reason if self.walk.outage else None

    @property
    def fault(self) -> Fault | None:
        """What is wrong with the source, as far as the last reads show."""
        if outage := self.walk.outage:
            return Fault(outage.since, outage.reason)
        count, since, reason = structs.astuple(self.walk.failing)
        is_failing = count >= _FAILURES
        return Fault(since, f"the last {count:,} pages could not be read: {reason}") if is_failing else None

    def _select(self, request: Request, trusted: bool, asked_at: float) -> Deferred[ParcelContents | Wanted]:
        run, rescan = self.database.run, self.options.rescan
        if request.urls:
            return run(selection.of_named, request, trusted, asked_at, self.options, self.is_in_maze)
        view = view_of(request.prefix, request.options, request.robot.lower(), self.walk.robots.rules)
        waited = self._reactor.seconds() - asked_at
        return run(selection.of_feed, request, Cursor(self._epoch, view, 0), asked_at, rescan, waited)

    def _wait_for(self, wanted: Wanted, asked_at: float) -> None:
        if wanted.urls:
            self.walk.want_urls(wanted.urls, wanted.asked_at)
        else:
            self.walk.want_pass(wanted.asked_at)
        outage = self.walk.outage
        if outage and outage.failed_at >= max(outage.since + OUTAGE_SECONDS, asked_at):
            raise Unavailable(outage.reason)

    async def _pack(self, request: Request, robots_txt: bytes, chosen: ParcelContents) -> Answer | NotYet:
        if request.options.markdown and request.options.type != "L":
            entries = [item for item in chosen.items if isinstance(item, FeedEntry)]
            lacking = await self.database.run(catalog.lacking_markdown, entries)
            if lacking and await self.render(lacking) < len(lacking):
                return NotYet(0)
        head = ParcelHead(
            site=self.site,
            options=request.options,
            selectors=self.options.selectors,
            summarizer=summary.VERSION,
            cursor=str(chosen.cursor) if chosen.cursor else None,
            reset=chosen.reset,
            end=chosen.end,
            gateway=self.has_gateway,
        )
        return await self._workers.run(packing.pack, self._state, request, robots_txt, head, chosen.items)

    async def render(self, entries: list[CatalogEntry]) -> int:
        """Makes and keeps the Markdown of some of the entries, and returns of how many."""
        made = [(entries[0], packing.UNRENDERABLE)]
        for some in (entries, entries[:1]):  # Only a page that kills a worker by itself is to blame.
            try:
                made = await self._workers.run(packing.render, self._state, self.options.selectors, some)
                break
            except WorkerDied:
                if not self._gate.is_open:  # On a busy machine a worker starves.
                    return 0
        await self.database.run(catalog.keep_markdown, made)
        return len(made)


def _checked(options: PublisherOptions) -> PublisherOptions:
    """The options with `site` and `origin` as origins, `start` as URLs, and `root` absolute."""
    if (options.root is None) == (options.origin is None):
        raise UsageError("give either --root or --origin")
    if options.root and not options.root.is_dir():
        raise UsageError(f"--root {options.root} is not a folder")
    summary.check_selectors(options.selectors)
    site = _origin("--site", options.site)
    for pattern in options.exclude:
        _check_pattern(pattern, options.root)
    start = []
    for given in options.start:
        if not (resolved := on_site(site, [urls.resolve(site + options.folder, given)])):
            raise UsageError(f"--start {given} is not on {site}")
        start += resolved
    return replace(
        options,
        site=site,
        root=options.root and options.root.absolute(),
        origin=options.origin and _origin("--origin", options.origin),
        start=tuple(start),
    )


def _check_pattern(pattern: str, root: Path | None) -> None:
    """These would withhold nothing, and the operator would believe that they did."""
    is_url = pattern.lower().startswith(("http://", "https://"))
    # A root as short as /docs may well hold a folder of its own name.
    is_file = root and root.absolute().parent.name and Path(pattern).is_relative_to(root.absolute())
    if is_url or is_file:
        raise UsageError(f"--exclude {pattern} would match nothing: give a path on the site, as in /drafts")


def _origin(option: str, given: str) -> str:
    url = urls.typed(given)
    if urls.credentials(url):
        raise UsageError(f"{option} takes no credentials: robots get only what anyone may read")
    if urls.target(url) != "/":
        raise UsageError(f"{option} takes no path: give {urls.origin(url)}, and any first page as --start")
    return urls.origin(url)
