"""The robot as one service: the scheduler and the destination's socket, on one reactor."""

from collections.abc import Callable, Collection, Coroutine
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from secrets import token_hex
from typing import Any

from twisted.application.service import Service
from twisted.internet.defer import Deferred
from twisted.logger import Logger
from twisted.python.failure import Failure

from eros.client import UDPClient as Client
from eros.core.errors import UsageError
from eros.fetch import Fetcher
from eros.pages.pacer import Pacer
from eros.policy.scope import Start
from eros.robot.authorizer import Authorizer
from eros.robot.destination import Destination
from eros.robot.kit import Kit
from eros.robot.options import RobotOptions
from eros.robot.scheduler import Scheduler
from eros.runtime import udp
from eros.runtime.connection import Connection
from eros.runtime.daemon import interruptible
from eros.runtime.database import Database
from eros.runtime.linux import cores
from eros.runtime.state import claim
from eros.runtime.tasks import Fatal, Reactor, Tasks, in_thread, settle
from eros.runtime.workers import Workers
from eros.store import links, robots, runs
from eros.store.location import Location

_CLOCKS_APART = 2.0

_log = Logger()


class Robot(Service):
    """`release` is called last of all, when the robot has stopped."""

    def __init__(self, kit: Kit, fatal: Fatal, release: Callable[[], Deferred[None]]) -> None:
        self.kit = kit
        self.scheduler = Scheduler(kit, fatal)
        self._work = Destination(kit, fatal) if kit.options.role == "destination" else self.scheduler
        self._release = release

    @property
    def bytes_moved(self) -> int:
        return self.kit.fetcher.bytes_moved + sum(each.total for each in self.kit.client.traffic.values())

    def startService(self) -> None:
        self.running = 1
        self._work.startService()

    def stopService(self) -> Deferred[None]:
        self.running = 0
        return Deferred.fromCoroutine(self._stop())

    async def _stop(self) -> None:
        kit = self.kit
        kit.database.stop_waiting()
        await self._work.stopService()
        kit.client.close()
        await kit.fetcher.close()
        await kit.workers.close()
        # If the database has failed us, the leases run out by themselves.
        await kit.database.run(robots.resign, kit.name).addErrback(lambda failure: None)
        await kit.database.close()
        await self._release()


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
) -> Robot:
    """Takes the store and the port. This blocks, so it comes before any other work. Raises ErosError."""
    if options.role == "destination" and (starts or not location.database):
        raise UsageError("--role destination needs --database, and takes no URLs: give those to a crawler")
    fetcher, name = options.fetcher(reactor, options.fetch), token_hex(8)
    with ExitStack() as undo:
        lock = None if location.database else undo.enter_context(claim(location.state))
        connection = location.open()
        undo.callback(connection.close)
        socket = udp.listen(reactor, port, interface)
        undo.callback(socket.close)
        recipe = prepare(connection, name, options, starts, reactor.seconds)
        undo.pop_all()

    def release() -> Deferred[None]:
        if lock:
            lock.close()
        return socket.close()

    offload = partial(in_thread, reactor)
    workers = Workers(reactor, cores())
    client = Client(reactor, socket)
    database = Database(reactor, connection)
    return Robot(
        equip(reactor, name, options, recipe, starts, database, workers, fetcher, client, offload),
        fatal,
        release,
    )


async def run_robot(
    reactor: Reactor,
    location: Location,
    options: RobotOptions,
    starts: Collection[Start],
    *,
    watch: Callable[[Robot], Coroutine[Deferred[Any], Any, object]] | None = None,
    stopped: Callable[[Robot], object] = lambda robot: None,
) -> Robot:
    """Runs a robot until nothing is left, with `watch` beside it. `stopped` is called however it ends."""

    def fatal(failure: Failure) -> None:
        settle(robot.scheduler.finished, failure)

    robot, beside = open_robot(reactor, location, options, starts, fatal), Tasks(fatal)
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
) -> runs.Recipe:
    """Readies the store for a run."""
    if db.shared and (apart := abs(db.transact(robots.clock) - clock())) > _CLOCKS_APART:
        _log.warn(
            "This clock is {apart:.0f} s off the database's: pauses may not outlast a handover", apart=apart
        )
    if options.role == "destination":
        return db.transact(runs.recipe)
    rules = repr((options.plan.rules, type(options.plan.strategy), options.topic))
    recipe = db.transact(runs.enter, name, options.summary, rules, options.refresh, clock())
    if options.eros:  # It may be the remedy for a server that has just failed us.
        db.transact(runs.forgive_servers)
    links.add_starts(db, starts, clock())
    return recipe


def equip(
    reactor: Reactor,
    name: str,
    options: RobotOptions,
    recipe: runs.Recipe,
    starts: Collection[Start],
    database: Database,
    workers: Workers,
    fetcher: Fetcher,
    client: Client,
    offload: Callable[[Callable[[], Any]], Deferred[Any]],
) -> Kit:
    authorize = Authorizer(fetcher, database, starts, options.stays).authorize
    options = replace(options, plan=replace(options.plan, assets=recipe.assets))
    pacer = Pacer(reactor, options.per_site, options.connections)
    return Kit(reactor, options, recipe, database, workers, fetcher, client, pacer, offload, authorize, name)
