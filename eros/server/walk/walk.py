"""The one task that reads the site: by turns, a step of a pass, URLs wanted by name, and those due."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from math import inf
from typing import Protocol, TypeVar

from msgspec import Struct, structs
from twisted.internet import defer
from twisted.logger import Logger

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.robots import USUAL_SITEMAP, Robots
from eros.core.text import counted
from eros.policy import traps
from eros.policy.mazes import Mazes
from eros.runtime.database import Database
from eros.runtime.tasks import Broadcast, Reactor, Signal, sleep
from eros.runtime.workers import WorkerDied
from eros.server.catalog import avoidance, catalog, passes, schedule
from eros.server.catalog.entries import (
    SITEMAP,
    CatalogEntry,
    Kept,
    Published,
    ReadResult,
    Withheld,
    is_unread,
)
from eros.server.catalog.passes import Pass, Read
from eros.server.exposure import url_objection
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.walk.outages import Failing, check_site, suggests_outage
from eros.server.walk.parsing import on_site

T = TypeVar("T")
# Whether what the catalog holds of a URL is fresh enough to be left unread.
Stands = Callable[[CatalogEntry], bool]

# How long a robot is kept waiting for a source that is down.
OUTAGE_SECONDS = 600
_LONGEST_BACKOFF = 60
# A pass goes by up to so many pages in one step, while none of them is due.
_STRIDE = 256
# An outdated pass is followed by a rest of this long for each URL, some ten times what the next will take.
_REST_SECONDS = 0.005

_log = Logger()


class DocumentSource(Protocol):
    """Where documents come from. One that is out of reach raises SourceDown."""

    batch: int
    requests: int
    """How many it has made of a web server."""
    patience: float
    """For how long it is taken for an outage when all pages seem to have vanished."""

    async def robots(self) -> bytes: ...

    async def read(self, targets: list[CatalogEntry], robots: Robots) -> list[ReadResult]:
        """Reads the first target, and as many more as a moment allows."""

    async def rest(self) -> None:
        """Waits until the source may be asked again."""

    async def close(self) -> None: ...


class Outage(Struct, frozen=True):
    since: float
    failed_at: float
    reason: str


class Walk:
    """`options.site` is an origin, and `options.start` holds URLs on it."""

    def __init__(
        self,
        reactor: Reactor,
        options: PublisherOptions,
        source: DocumentSource,
        database: Database,
        gate: Gate,
        robots: tuple[bytes, float | None],
        latest: Pass | None,
        mazes: Mazes,
    ) -> None:
        self._reactor, self._options, self._source = reactor, options, source
        self._database, self._gate = database, gate
        self.robots_txt, self._robots_read_at = robots
        self.robots = Robots.parse(self.robots_txt)
        self._pass, self.mazes = latest, mazes

        # What is wanted is not stored: a waiting request says it again at each of its turns.
        self._asked_at: float | None = None
        self._named: dict[str, float] = {}
        self._asked = Signal(reactor)
        self.steps = 0
        self._stepped = Broadcast()
        self.outage: Outage | None = None
        self._read_singly = 0  # After a worker's death, so many are read alone, to find the one to blame.
        self._stride = 1
        self._wants_robots = self._keeps_fresh = self._has_warned_of_select = False

        self.requests = Counter[str]()  # To the origin, by their cause.
        self.failing = Failing()

    def keep_fresh(self) -> None:
        """From now on the site is read by our own clock, and not only when a robot asks."""
        self._keeps_fresh = True
        self.want_pass(self._reactor.seconds())

    def want_pass(self, asked_at: float) -> None:
        self._asked_at = max(asked_at, self._asked_at or asked_at)
        self._asked.fire()

    def want_urls(self, named: Iterable[str], asked_at: float) -> None:
        self._named |= dict.fromkeys(named, asked_at)
        self._asked.fire()

    def want_robots(self) -> None:
        """It is read if it is older than --rescan."""
        self._wants_robots = True
        self._asked.fire()

    def notify(self, changed: Collection[str]) -> defer.Deferred[int]:
        """Has these tidy URLs read again, and no copy of them served until then. Gives how many were known.

        Only what the catalog holds is read, so this publishes nothing that no link reaches.
        """
        has_robots = f"{self._options.site}/robots.txt" in changed
        if has_robots:
            self._robots_read_at, self._wants_robots = None, True
        noted = self._database.run(passes.notify, changed, has_robots, self._reactor.seconds())
        self.count_step()
        self._asked.fire()
        return noted

    @property
    def backlog(self) -> int:
        """How many URLs are wanted by name."""
        return len(self._named)

    @property
    def is_at_rest(self) -> bool:
        return self._asked_at is None and not self._named

    async def wait_for_step(self, steps: int, seconds: float) -> None:
        """Waits until there have been more than so many `steps`, or for so many seconds."""
        if self.steps == steps:
            with suppress(defer.TimeoutError):
                await self._stepped.wait().addTimeout(seconds, self._reactor)

    def count_step(self) -> None:
        """For whoever may have changed the catalog."""
        self.steps += 1
        self._stepped.fire()

    async def run(self) -> None:
        while True:
            try:
                if self._asked_at is not None:
                    await self._step(self._asked_at)
                    self.count_step()
                if self._named:
                    await self._read_named()
                    self.count_step()
                if await self._read_due():
                    self.count_step()
                elif self.is_at_rest:
                    await self._rest()
            except ErosError as error:
                await self._back_off(error)

    async def _rest(self) -> None:
        """Waits until something is wanted, or falls due by our own clock."""
        pass_at = due_at = inf
        if self._keeps_fresh:
            pass_at = self._next_pass()
        if self._reads_when_due:
            due_at = await self._database.run(schedule.next_due)
        if pass_at <= (now := self._reactor.seconds()):
            self.want_pass(now)
        await self._asked.wait(min(pass_at, due_at) - now if min(pass_at, due_at) < inf else None)

    @property
    def _reads_when_due(self) -> bool:
        return self._keeps_fresh and not self._options.reads_everything

    def _next_pass(self) -> float:
        if not (this := self._pass) or not this.is_finished:
            return 0
        if this.outdated_at is not None:
            return max(this.ended + this.found * _REST_SECONDS, this.outdated_at)
        longest = self._options.revisits.longest
        return this.ended + longest + 1 if longest else inf

    @property
    def _batch(self) -> int:
        return 1 if self._read_singly else self._source.batch

    async def _read_due(self) -> bool:
        """Reads what was notified, or else is due, and tries a source that was down. Says whether it did."""
        by = self._reactor.seconds() if self._reads_when_due and self.is_at_rest else 0
        due_at = await self._database.run(schedule.next_due)
        if not (due_at <= by or self._wants_robots or (self.outage and self.is_at_rest)):
            return False
        await self._turn()
        self._wants_robots = False
        await self._read_robots(self._reactor.seconds() - self._options.rescan)
        await self._read_apart(
            await self._database.run(schedule.due, by, self._batch), lambda _: False, "due"
        )
        return True

    async def _read_named(self) -> None:
        await self._turn()
        named = dict(islice(self._named.items(), self._batch))
        fresh_since = max(named.values()) - self._options.rescan
        await self._read_robots(fresh_since)
        targets = await self._database.run(passes.targets, list(named))
        read = await self._read_apart(targets, lambda each: each.is_read_since(fresh_since), "asked for")
        done = {target.key for target, _ in read}
        for url in named:
            if urls.key(url) in done:
                del self._named[url]

    async def _read_apart(self, targets: list[CatalogEntry], stands: Stands, cause: str) -> Read:
        """Reads and keeps some of the targets, apart from any pass."""
        read_at = self._reactor.seconds()
        read = await self._read(targets, stands, cause)
        await self._database.run(passes.record_named, self._options, self.mazes, read, read_at)
        self._pass = await self._database.run(passes.last)
        self.outage = None
        return read

    async def _step(self, asked_at: float) -> None:
        this, options, run = self._pass, self._options, self._database.run
        if this and this.is_finished and this.serves(asked_at, options.rescan):
            self._asked_at = None
            return
        rested = await self._turn()
        began = self._reactor.seconds()
        if not this or this.is_finished:
            await self._read_robots(asked_at - (options.rescan if this and this.outdated_at else 0))
            self._pass = await run(passes.begin, options, self.seeds(), began)
            return
        await self._read_robots(asked_at - options.rescan)
        targets, barren = await run(passes.upcoming, max(self._batch, self._stride))
        if targets:
            read = await self._read(targets, partial(self._stands_in, this), "due", barren)
            is_idle = not options.reads_everything and all(is_unread(result) for _, result in read)
            self._stride = min(2 * self._stride, _STRIDE) if is_idle else 1
            this = structs.replace(this, worked=this.worked + rested + self._reactor.seconds() - began)
            self._pass = await run(passes.record, options, self.mazes, this, read, began)
            self.outage = None
        else:
            self._pass = await run(passes.advance, options, this, began)
            if self._pass.is_finished:
                await run(schedule.mark_indexes, self.seeds())
                _report(self._pass)

    def _stands_in(self, this: Pass, target: CatalogEntry) -> bool:
        """Whether the pass may take the catalog's word for the target."""
        # A page that has lost its links is read, to tell robots whether it is gone.
        if self._options.reads_everything or (this.stage == "leftovers" and not this.truncated):
            since = this.started - (0 if target.listed else self._options.rescan)
            return target.status == 200 and target.read_at > since and target.notified_at is None
        return not target.is_due(this.started)

    async def _turn(self) -> float:
        """Waits for the source and for an idle machine. Returns how long the source took."""
        began = self._reactor.seconds()
        await self._source.rest()
        rested: float = self._reactor.seconds() - began
        await self._gate.opened()
        return rested

    def seeds(self) -> list[str]:
        site, front = self._options.site, self._options.site + self._options.folder
        named = on_site(site, (urls.resolve(front, each) for each in self.robots.sitemaps))
        sitemaps = named or [front + USUAL_SITEMAP[1:]]
        return [front, *self._options.start, *(SITEMAP + url for url in sitemaps)]

    async def _read_robots(self, since: float) -> None:
        if self._robots_read_at is not None and self._robots_read_at >= since:
            return
        now = self._reactor.seconds()
        body = await self._counted("robots.txt", self._source.robots())
        if self.robots_txt and not body:
            await self._check_site()
        await self._database.run(catalog.keep_robots, body, now)
        if body != self.robots_txt:
            self.robots_txt, self.robots = body, Robots.parse(body)
            await self._database.run(passes.outdate, now)
        self._robots_read_at = now

    async def _read(
        self, targets: list[CatalogEntry], stands: Stands, cause: str, barren: bool = False
    ) -> Read:
        """What became of some of the targets; of none, if a worker died and each must now be read alone."""
        if self.outage:  # No target may need reading, and then nothing else would show that it is over.
            await self._check_site()
        judged = [(each, self._without_reading(each, stands, barren)) for each in targets]
        read = [(target, outcome) for target, outcome in judged if outcome]
        unread = [target for target, outcome in judged if not outcome]
        avoided = await self._avoided(unread)
        read += avoided
        if unread := unread[len(avoided) :][: self._batch]:
            cause = "notified" if unread[0].notified_at else "new" if unread[0].id is None else cause
            try:
                outcomes = await self._counted(cause, self._source.read(unread, self.robots))
            except WorkerDied as death:
                if not (self._read_singly and self._gate.is_open):  # On a busy machine a worker starves.
                    self._read_singly = len(unread)
                    return read
                outcomes = [Withheld(f"it {death}")]
            self._read_singly = max(self._read_singly - 1, 0)
            read += zip(unread, outcomes, strict=False)
            self.failing = self.failing.after(read, self._reactor.seconds())
            self._warn_of_select(read)
            if any(suggests_outage(*each) for each in read):
                await self._check_site()
        return read

    def _warn_of_select(self, read: Read) -> None:
        for target, outcome in read:
            if isinstance(outcome, Published) and outcome.is_unselected and not self._has_warned_of_select:
                self._has_warned_of_select = True
                _log.warn("--select matches nothing on {url}, and perhaps on others", url=target.url)

    async def _avoided(self, targets: list[CatalogEntry]) -> Read:
        """Those at the head of the list that a learnt maze keeps out."""
        start, covering = self._options.start, self.mazes.covering
        covered = list(takewhile(lambda each: each.url not in start and covering(each.url), targets))
        if not covered:
            return []
        reasons = await self._database.run(avoidance.leading, self.mazes, covered, self._reactor.seconds())
        return [(each, Withheld(reason, unread=True)) for each, reason in zip(covered, reasons, strict=False)]

    def _without_reading(self, target: CatalogEntry, stands: Stands, barren: bool) -> ReadResult | None:
        options = self._options
        maze = None if target.is_sitemap or target.url in options.start else options.mazes.refusal(target.url)
        objection = maze or url_objection(target.url, self.robots, options.exclude)
        if reason := objection or traps.trapped(target.url) or (barren and traps.BARREN):
            return Withheld(reason, unread=True)
        return Kept(unread=True) if stands(target) else None

    async def _counted(self, cause: str, reading: Awaitable[T]) -> T:
        before = self._source.requests
        try:
            return await reading
        finally:
            self.requests += Counter({cause: self._source.requests - before})

    async def _check_site(self) -> None:
        """Raises SourceDown if a page's loss is that of the whole site."""
        waited = self._reactor.seconds() - self.outage.since if self.outage else 0
        await check_site(self._options.site, self._database, self._read_one, waited, self._source.patience)

    async def _read_one(self, target: CatalogEntry) -> ReadResult:
        if reason := url_objection(target.url, self.robots, self._options.exclude):
            return Withheld(reason)
        try:
            [outcome] = await self._counted("outage check", self._source.read([target], self.robots))
        except WorkerDied:
            return Kept()  # There was a page to die of.
        return outcome

    async def _back_off(self, error: ErosError) -> None:
        """The pass stays where it is, and goes on after the pause if it is still wanted."""
        now, last = self._reactor.seconds(), self.outage
        since = last.since if last and now - last.failed_at < OUTAGE_SECONDS else now
        self.outage = Outage(since, now, str(error))
        self._asked_at, self._named, self._robots_read_at = None, {}, None
        await sleep(self._reactor, min(max(now - since, 1), _LONGEST_BACKOFF))


def _report(finished: Pass) -> None:
    found = counted(finished.found, "URL")
    if finished.truncated:
        _log.warn("A pass stopped at {found}: raise --max-pages or --max-catalog", found=found)
    else:
        _log.info("A pass read {found} in {seconds:.1f} s", found=found, seconds=finished.worked)
