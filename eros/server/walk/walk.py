"""The one task that reads the site: by turns, a step of a pass and the URLs that are wanted by name."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Protocol

from msgspec import Struct, structs
from twisted.internet import defer
from twisted.logger import Logger

from eros.core import urls
from eros.core.errors import ErosError
from eros.core.robots import USUAL_SITEMAP, Robots
from eros.core.text import counted
from eros.policy import traps
from eros.runtime.database import Database
from eros.runtime.tasks import Broadcast, Reactor, Signal, sleep
from eros.runtime.workers import WorkerDied
from eros.server.catalog import catalog, passes
from eros.server.catalog.entries import SITEMAP, CatalogEntry, Kept, ReadResult, Withheld
from eros.server.catalog.passes import Pass, Read
from eros.server.exposure import url_objection
from eros.server.gate import Gate
from eros.server.publication import PublisherOptions
from eros.server.walk.outages import check_site, suggests_outage
from eros.server.walk.parsing import on_site

# How long a robot is kept waiting for a source that is down.
OUTAGE_SECONDS = 600
_LONGEST_BACKOFF = 60

_log = Logger()


class DocumentSource(Protocol):
    """Where documents come from. One that is out of reach raises SourceDown."""

    batch: int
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
    ) -> None:
        self._reactor, self._options, self._source = reactor, options, source
        self._database, self._gate = database, gate
        self.robots_txt, self._robots_read_at = robots
        self.robots = Robots.parse(self.robots_txt)
        self._pass = latest

        # What is wanted is not stored: a waiting request says it again at each of its turns.
        self._asked_at: float | None = None
        self._named: dict[str, float] = {}
        self._asked = Signal(reactor)
        self.steps = 0
        self._stepped = Broadcast()
        self.outage: Outage | None = None
        self._read_singly = 0  # After a worker's death, so many are read alone, to find the one to blame.

    def want_pass(self, asked_at: float) -> None:
        self._asked_at = max(asked_at, self._asked_at or asked_at)
        self._asked.fire()

    def want_urls(self, named: Iterable[str], asked_at: float) -> None:
        self._named |= dict.fromkeys(named, asked_at)
        self._asked.fire()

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
                elif self._asked_at is None:
                    await self._asked.wait()
            except ErosError as error:
                await self._back_off(error)

    async def _read_named(self) -> None:
        await self._turn()
        named = dict(islice(self._named.items(), 1 if self._read_singly else self._source.batch))
        asked_at = max(named.values())
        await self._read_robots(asked_at - self._options.rescan)
        targets = await self._database.run(passes.targets, list(named))
        read_at = self._reactor.seconds()
        read = await self._read(targets, asked_at, asked_at)
        await self._database.run(passes.record_named, self._options, read, read_at)
        done = {target.key for target, _ in read}
        for url in named:
            if urls.key(url) in done:
                del self._named[url]
        self.outage = None

    async def _step(self, asked_at: float) -> None:
        this, options, run = self._pass, self._options, self._database.run
        if this and this.is_finished and this.serves(asked_at, options.rescan):
            self._asked_at = None
            return
        rested = await self._turn()
        began = self._reactor.seconds()
        if not this or this.is_finished:
            await self._read_robots(asked_at)
            self._pass = await run(passes.begin, options, self.seeds(), began)
            return
        await self._read_robots(asked_at - options.rescan)
        targets, barren = await run(passes.upcoming, 1 if self._read_singly else self._source.batch)
        if targets:
            # What a pass confirms of a listed page must be no older than the pass, lest a change go unseen.
            read = await self._read(targets, this.started, this.started - options.rescan, barren)
            this = structs.replace(this, worked=this.worked + rested + self._reactor.seconds() - began)
            self._pass = await run(passes.record, options, this, read, began)
            self.outage = None
        else:
            self._pass = await run(passes.advance, options, this, began)
            if self._pass.is_finished:
                _report(self._pass)

    async def _turn(self) -> float:
        """Waits for the source and for an idle machine. Returns how long the source took."""
        began = self._reactor.seconds()
        await self._source.rest()
        rested: float = self._reactor.seconds() - began
        await self._gate.opened()
        return rested

    def seeds(self) -> list[str]:
        site = self._options.site
        sitemaps = on_site(site, self.robots.sitemaps_of(site)) or [site + USUAL_SITEMAP]
        return [f"{site}/", *self._options.start, *(SITEMAP + url for url in sitemaps)]

    async def _read_robots(self, since: float) -> None:
        if self._robots_read_at is not None and self._robots_read_at >= since:
            return
        now = self._reactor.seconds()
        body = await self._source.robots()
        if self.robots_txt and not body:
            await self._check_site()
        await self._database.run(catalog.keep_robots, body, now)
        if body != self.robots_txt:
            self.robots_txt, self.robots = body, Robots.parse(body)
        self._robots_read_at = now

    async def _read(
        self, targets: list[CatalogEntry], listed_since: float, unlisted_since: float, barren: bool = False
    ) -> Read:
        """What became of some of the targets; of none, if a worker died and each must now be read alone."""
        judged = [
            (each, self._without_reading(each, listed_since if each.listed else unlisted_since, barren))
            for each in targets
        ]
        read = [(target, outcome) for target, outcome in judged if outcome]
        if unread := [target for target, outcome in judged if not outcome]:
            try:
                outcomes = await self._source.read(unread, self.robots)
            except WorkerDied as death:
                if not (self._read_singly and self._gate.is_open):  # On a busy machine a worker starves.
                    self._read_singly = len(unread)
                    return read
                outcomes = [Withheld(f"it {death}")]
            self._read_singly = max(self._read_singly - 1, 0)
            read += zip(unread, outcomes, strict=False)
            if any(suggests_outage(*each) for each in read):
                await self._check_site()
        return read

    def _without_reading(self, target: CatalogEntry, since: float, barren: bool) -> ReadResult | None:
        objection = url_objection(target.url, self.robots, self._options.exclude)
        if reason := objection or traps.trapped(target.url) or (barren and traps.BARREN):
            return Withheld(reason)
        # A page that was just read, by name or by a pass, need not cost the origin a second request.
        if target.status == 200 and target.read_at > since:
            return Kept(unread=True)
        return None

    async def _check_site(self) -> None:
        """Raises SourceDown if a page's loss is that of the whole site."""
        waited = self._reactor.seconds() - self.outage.since if self.outage else 0
        await check_site(self._options.site, self._database, self._read_one, waited, self._source.patience)

    async def _read_one(self, target: CatalogEntry) -> ReadResult:
        if reason := url_objection(target.url, self.robots, self._options.exclude):
            return Withheld(reason)
        try:
            [outcome] = await self._source.read([target], self.robots)
        except WorkerDied:
            return Kept()  # There was a page to die of.
        return outcome

    async def _back_off(self, error: ErosError) -> None:
        """The pass stays where it is, and goes on if a robot still waits after the pause."""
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
