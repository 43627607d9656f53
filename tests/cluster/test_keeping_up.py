"""A robot whose database is slow or away, or whose workers are behind."""

from functools import partial
from threading import Event

from twisted.internet.defer import Deferred, DeferredLock, gatherResults
from twisted.internet.task import Clock

from eros.pages.pacer import UNREAD_PAGES, Pacer
from eros.robot.watchdog import TRUSTED_SECONDS, LeaseWatchdog
from eros.runtime.database import Database
from eros.store.location import Location
from tests.support.simulated import world
from tests.support.web import links, page

__all__ = ["world"]


def test_trust_in_the_leases_runs_from_when_the_store_was_asked():
    clock, lapses = Clock(), []
    watchdog = LeaseWatchdog(clock, lambda: lapses.append(clock.seconds()))
    clock.advance(5)
    assert watchdog.renew(asked_at=0)
    assert watchdog.renew(asked_at=2)
    clock.pump([1] * 60)
    assert lapses == [2 + TRUSTED_SECONDS]
    assert not watchdog.renew(asked_at=30)


def test_fetching_waits_while_the_store_is_behind():
    pacer = Pacer(clock := Clock(), 1, 1)
    with pacer.storing():
        clock.advance(1.5)
        turn = Deferred.fromCoroutine(pacer.begin_turn(pacer.join("host"), 0))
        assert not turn.called
    assert turn.called


def test_requests_that_wait_for_a_connection_are_let_go_together():
    pacer = Pacer(clock := Clock(), 1, 2)
    paces = [pacer.join(address) for address in "abcd"]
    turns = [Deferred.fromCoroutine(pacer.begin_turn(pace, 0)) for pace in paces]
    for pace in paces[:2]:
        pacer.end_turn(pace)
    assert [turn.called for turn in turns] == [True, True, False, False]
    clock.advance(0)
    assert all(turn.called for turn in turns)


def test_fetching_waits_while_the_workers_are_behind(world):
    sites = [f"http://site{number}.example/" for number in range(8)]
    for site in sites:
        world.web.routes[site] = page(site, links(*map(str, range(20))))
    world.begin(*sites, "--delay", 0)
    world.run(60, until=lambda: world.robot.pages == len(sites))
    workers, held = world.workers, DeferredLock()
    held.acquire()
    workers.run = partial(held.run, workers.run)
    world.run(60)
    assert UNREAD_PAGES <= len(held.waiting) < UNREAD_PAGES + len(sites)
    held.release()
    world.run(60)
    assert len(world.web.hits) == len(sites) * 21


async def test_a_renewal_goes_ahead_of_the_work_that_waits(reactor, database):
    store, order, busy, free = Database(reactor, Location(database=database).open()), [], Event(), Event()
    first = store.run(lambda db: busy.set() or free.wait())
    busy.wait()
    rest = store.run(lambda db: order.append("page")), store.run_first(lambda db: order.append("renewal"))
    free.set()
    await gatherResults([first, *rest])
    await store.close()
    assert order == ["renewal", "page"]
