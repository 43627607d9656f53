"""The robot as one service, on one reactor."""

from collections import Counter
from collections.abc import Callable, Collection, Coroutine
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from secrets import token_hex
from typing import Any

from cachetools import LRUCache
from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.logger import Logger
from twisted.python.failure import Failure

from eros.client import UDPClient
from eros.core.errors import ErosError, UsageError
from eros.core.limits import MIB
from eros.core.text import counted
from eros.fetch import Fetcher, FetchError
from eros.pages.browser import Browser
from eros.pages.loader import Loader, render_step
from eros.pages.pacer import Pacer
from eros.policy import unmatched
from eros.policy.outcomes import Totals
from eros.policy.scope import Start
from eros.robot.authorizer import Authorizer
from eros.robot.budget import Budget
from eros.robot.destination import Delegator, Destination
from eros.robot.eros_door import ErosDoor
from eros.robot.files import FilesReader
from eros.robot.http_door import HttpDoor
from eros.robot.mazes import MazeGuard
from eros.robot.options import RobotOptions
from eros.robot.outages import OutageGuard
from eros.robot.parcels import ParcelReader
from eros.robot.rescorer import Rescorer
from eros.robot.scheduler import Scheduler
from eros.robot.sign_in import SignIn
from eros.robot.site import ActiveSite
from eros.robot.visit import Visit
from eros.robot.writer import Writer
from eros.runtime import udp
from eros.runtime.connection import Connection
from eros.runtime.daemon import interruptible
from eros.runtime.database import Database
from eros.runtime.linux import cores
from eros.runtime.spare import SpareWorker
from eros.runtime.state import claim
from eros.runtime.tasks import Fatal, Offload, Reactor, Signal, Tasks, in_thread, settle, sleep
from eros.runtime.workers import Workers
from eros.store import links, robots, runs, scopes
from eros.store.location import Location
from eros.store.records import held_near
from eros.store.visits import LeasedSite

_CLOCKS_APART = 2.0
# A long run, or a daemon, does not wait for its end to say that a selector matches nothing.
_PAGES_BEFORE_WARNING = 200
# Pages that are asked for by name come from these files, so that neighbours cost one request.
_FEED_CACHE_BYTES = 48 * MIB

_log = Logger()


class Robot(Service):
    """It makes the parts, and gives each what it uses. `release` is called last of all, when it has stopped.

    `tally` is of this run's pages.
    """

    def __init__(
        self,
        reactor: Reactor,
        name: str,
        options: RobotOptions,
        starts: Collection[Start],
        *,
        database: Database,
        workers: Workers,
        fetcher: Fetcher,
        browser: Browser | None = None,
        client: UDPClient,
        offload: Offload,
        fatal: Fatal,
        release: Callable[[], None],
    ) -> None:
        self.reactor, self.options, self.database, self.port = reactor, options, database, client.port
        self.began: float = reactor.seconds()
        self.tally = Counter[str]()
        self._name, self._workers, self._fetcher, self._client = name, workers, fetcher, client
        self._offload, self._fatal, self._release = offload, fatal, release
        self._browser, self._loader = browser, Loader(reactor, fetcher)
        self._sign_in = SignIn(reactor, options.fetch, fetcher, workers, browser, self._loader)
        self._dropped = 0
        self._warned: set[str] = set()
        self._budget = Budget(options.max_pages)
        self._pacer = Pacer(reactor, options.per_site, options.connections, workers.size)
        self._authorizer = Authorizer(fetcher, database, starts, options.stays)
        self._rescorer = Rescorer(options.plan.strategy, database, offload)
        self._parcels = ParcelReader(
            reactor, client, workers, offload, options.plan, options.max_size, options.rendering
        )
        self._feed_files = LRUCache[str, bytes](_FEED_CACHE_BYTES, len)
        self._writer = Writer(database, offload, self._pacer, options.plan, self._count, fatal)
        self.scheduler = Scheduler(
            reactor, name, options, database, self._budget, self._new_visit, self._tidy, fatal
        )
        is_destination = options.role == "destination"
        self._work = Destination(name, database, self._parcels, fatal) if is_destination else self.scheduler

    @property
    def pages(self) -> int:
        """Of the whole crawl."""
        return self._budget.pages

    @property
    def bytes_moved(self) -> int:
        return self._fetcher.bytes_moved + sum(each.total for each in self._client.traffic.values())

    def startService(self) -> None:
        self.running = 1
        self._writer.startService()
        self._work.startService()

    def stopService(self) -> Deferred[None]:
        self.running = 0
        return Deferred.fromCoroutine(self._stop())

    async def _stop(self) -> None:
        self.database.stop_waiting()
        await self._work.stopService()
        await sleep(self.reactor, 0)  # The writer may be what woke us, and cannot be cancelled while it runs.
        await self._writer.stopService()
        self._warn_of_selectors()
        self._client.close()
        if self._browser:
            await self._browser.close()
        await self._fetcher.close()
        await self._workers.close()
        # If the database has failed us, the leases run out by themselves.
        await self.database.run(robots.resign, self._name).addErrback(lambda failure: None)
        await self.database.close()
        self._release()

    def _new_visit(self, leased: LeasedSite) -> Visit:
        options, fatal, changed = self.options, self._fatal, Signal(self.reactor)
        site = ActiveSite(leased, options, self._fetcher, self._pacer, self._offload)
        delegator = Delegator(self.reactor, self.database, options)
        files = FilesReader(site, options, self._parcels, self.database, self._writer, self._feed_files)
        guard = MazeGuard(self.reactor, self.database, site, options.plan)
        doors = (
            HttpDoor(
                site,
                options,
                self._workers,
                self._pacer,
                self._is_in_scope,
                lambda url: self.database.run(held_near, url),
                self._sign_in,
                files,
                guard,
                render_step(self._browser, self._loader, site.polite, site.allows) if self._browser else None,
                OutageGuard(self.reactor, self.database, site),
                changed,
                fatal,
            ),
            ErosDoor(
                site,
                options,
                self._fetcher,
                self._parcels,
                files,
                delegator,
                self._writer,
                self._count,
                changed,
                fatal,
            ),
        )

        async def open_site() -> None:
            await self._authorizer.authorize(site.origin)
            await site.open(self.began)
            try:
                await self._sign_in.begin(site.polite)
            except ErosError as error:
                # A daemon that ended would be restarted, and would try a wrong password again and again.
                raise FetchError(str(error)) if options.stays else error from None

        return Visit(
            self.reactor,
            options,
            site,
            doors,
            self._writer,
            self._budget,
            open_site,
            self._rescore,
            changed,
            fatal,
        )

    async def _is_in_scope(self, url: str) -> bool:
        return bool(await self.database.run(scopes.covered, [url]))

    async def _rescore(self) -> None:
        await self._rescorer.keep_up(self._budget.pages)

    def _count(self, totals: Totals) -> None:
        tried = self.tally[unmatched.TRIED]
        self.tally += totals.tally
        if totals.woke_sites:  # They may have a better claim to what is left of --max-pages.
            self._budget.freeze()
        self._budget.count(totals.pages)
        if tried < _PAGES_BEFORE_WARNING <= self.tally[unmatched.TRIED]:
            self._warn_of_selectors()
        if totals.woke_sites or (totals.pages and self._budget.is_spent):
            self.scheduler.wake()

    def _warn_of_selectors(self) -> None:
        # A feed brings only the pages that have changed.
        is_sample = self.tally[unmatched.TRIED] < min(self.pages / 2, _PAGES_BEFORE_WARNING)
        is_sample &= self.pages > self.tally["new"]
        warnings = set(unmatched.warnings(self.tally, self.options.plan.records, is_sample=is_sample))
        for warning in sorted(warnings - self._warned):
            _log.warn("{warning}", warning=warning)
        self._warned |= warnings

    def _tidy(self) -> None:
        self._pacer.sweep()
        if dropped := self._client.dropped - self._dropped:
            self._dropped += dropped
            self.scheduler.tasks.watch(self.database.run(runs.count_dropped, dropped))


RobotWatch = Callable[[Robot], Coroutine[Deferred[Any], Any, object]]


@interruptible()
def open_robot(
    reactor: Reactor,
    location: Location,
    options: RobotOptions,
    starts: Collection[Start],
    fatal: Fatal,
    *,
    port: int = 0,
    interface: str | None = None,
    spare: SpareWorker | None = None,
) -> Robot:
    """Takes the store and the port. This blocks, so it comes before any other work. Raises ErosError."""
    if options.role == "destination" and (starts or not location.database):
        raise UsageError("--role destination needs --database, and takes no URLs: give those to a crawler")
    fetcher, name = options.fetcher(reactor, options.fetch), token_hex(8)
    browser = (
        Browser(reactor, options.rendering, cookies=fetcher.cookies_for_scripts)
        if options.rendering.is_on
        else None
    )
    with ExitStack() as undo:
        lock = None if location.database else undo.enter_context(claim(location.state))
        connection = location.open()
        undo.callback(connection.close)
        socket = udp.listen(reactor, port, interface)
        undo.callback(socket.close)
        options = prepare(connection, name, options, starts, reactor.seconds)
        undo.pop_all()

    def release() -> None:
        if lock:
            lock.close()
        socket.close()

    workers = Workers(reactor, max(cores() - 1, 1), reserve=True)  # This process has work for a core too.
    if spare:
        workers.adopt(spare)
    return Robot(
        reactor,
        name,
        options,
        starts,
        database=Database(reactor, connection),
        workers=workers,
        fetcher=fetcher,
        browser=browser,
        client=UDPClient(reactor, socket),
        offload=partial(in_thread, reactor),
        fatal=fatal,
        release=release,
    )


async def run_robot(
    reactor: Reactor,
    location: Location,
    options: RobotOptions,
    starts: Collection[Start],
    *,
    watch: RobotWatch | None = None,
    stopped: Callable[[Robot], object] = lambda robot: None,
    spare: SpareWorker | None = None,
) -> Robot:
    """Runs a robot until nothing is left, with `watch` beside it. `stopped` is called however it ends."""

    def fatal(failure: Failure) -> None:
        settle(robot.scheduler.finished, failure)

    robot, beside = open_robot(reactor, location, options, starts, fatal, spare=spare), Tasks(fatal)
    try:
        robot.startService()
        if watch:
            beside.start(watch(robot))
        await robot.scheduler.finished
    finally:
        await beside.cancel()
        await robot.stopService()
        stopped(robot)
    return robot


def prepare(
    db: Connection, name: str, options: RobotOptions, starts: Collection[Start], clock: Callable[[], float]
) -> RobotOptions:
    """Readies the store for a run. Returns the options with what the crawl's records are to hold."""
    if db.shared and (apart := abs(db.transact(robots.clock) - clock())) > _CLOCKS_APART:
        _log.warn(
            "This clock is {apart:.0f} s off the database's: pauses may not outlast a handover", apart=apart
        )
    if options.role == "destination":
        return options
    rules = repr((options.plan.rules, type(options.plan.strategy), options.topic))
    records = db.transact(runs.enter, name, options.summary, rules, options.refresh, clock())
    if outdated := db.transact(runs.outdated_pages):
        remedy = (
            "each is summarized anew when it is revisited" if options.stays else "add --refresh to renew them"
        )
        _log.warn(
            "The crawl has {pages} that another version of EROS summarized: {remedy}",
            pages=counted(outdated, "page"),
            remedy="this refresh summarizes them anew" if options.refresh else remedy,
        )
    else:
        db.transact(runs.finish_upgrade)
    if options.eros:  # It may be the remedy for a server that has just failed us.
        db.transact(runs.forgive_servers)
    links.add_starts(db, starts, clock())
    return replace(options, plan=replace(options.plan, records=records))
