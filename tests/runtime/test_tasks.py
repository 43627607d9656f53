"""Timers, on a fake clock."""

from twisted.internet.task import Clock

from eros.runtime.tasks import Timer


def test_a_timer_that_is_started_again_meanwhile_fires_once_and_no_later():
    clock, fired = Clock(), []
    timer = Timer(clock, 2, lambda: fired.append(clock.seconds()))
    for _ in range(4):
        timer.start()
        clock.advance(1)
    assert fired == [2, 4]


def test_a_timer_can_be_cancelled_in_any_state():
    clock, fired = Clock(), []
    timer = Timer(clock, 1, lambda: fired.append(clock.seconds()))
    timer.cancel()
    timer.start()
    clock.advance(1)
    timer.cancel()
    timer.start()
    timer.cancel()
    clock.advance(1)
    assert fired == [1]
