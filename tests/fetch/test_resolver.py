"""Many look-ups at once, with a fake in place of the system's resolver."""

import socket
import subprocess
import sys
from threading import Event

import pytest
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import Clock

from eros.core.addresses import Trust
from eros.fetch.resolver import MOST_LOOK_UPS, Resolver
from eros.runtime.tasks import in_thread, sleep

ADDRESS = "127.0.0.1"


class Names(Clock):
    """A name takes as many seconds as it begins with."""

    def __init__(self):
        super().__init__()
        self.asked, self.outcomes = [], []
        self._resolver = Resolver(self, self._look_up)

    async def _look_up(self, name):
        self.asked.append(name)
        await sleep(self, int(name.partition(".")[0]))
        return [ADDRESS]

    def find(self, name):
        task = Deferred.fromCoroutine(self._resolver.permitted(name, Trust.TYPED, 15))
        return task.addErrback(lambda failure: failure.value).addCallback(self.outcomes.append)


@pytest.fixture
def names():
    return Names()


def test_waiting_for_a_turn_does_not_count_against_a_name(names):
    for number in range(1024):
        names.find(f"14.{number}.test")
    assert len(names.asked) == MOST_LOOK_UPS
    names.pump([14] * (1024 // MOST_LOOK_UPS))
    assert names.outcomes == [[ADDRESS]] * 1024


def test_dead_names_time_out_alone_and_their_retries_take_no_more_room(names):
    for _ in range(4):
        for number in range(30):
            names.find(f"100.{number}.test")
        names.advance(15)
    assert [str(error).rpartition(" ")[0] for error in names.outcomes] == ["timed out looking up"] * 120
    names.find("1.test")
    names.advance(1)
    assert (names.outcomes[-1], len(names.asked)) == ([ADDRESS], 31)


def test_an_answer_that_came_too_late_serves_the_retry(names):
    names.find("20.test")
    names.pump([15, 5])
    names.find("20.test")
    assert (names.outcomes[1], names.asked) == ([ADDRESS], ["20.test"])


def test_cancelling_is_prompt_and_spares_others_who_wait_for_the_name(names):
    tasks = [names.find(f"5.{number}.test") for number in range(2 * MOST_LOOK_UPS)]
    names.find("5.0.test")
    for task in tasks:
        task.cancel()
    assert [*map(type, names.outcomes)] == [CancelledError] * len(tasks)
    names.advance(5)
    assert (names.outcomes[-1], len(names.asked)) == ([ADDRESS], MOST_LOOK_UPS)


async def test_look_ups_leave_the_reactors_threads_free(reactor, monkeypatch):
    answer, resolver = Event(), Resolver(reactor)
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (ADDRESS, 0))] * answer.wait(20)
    )
    tasks = [Deferred.fromCoroutine(resolver.permitted(f"{n}.test", Trust.TYPED, 60)) for n in range(30)]
    await in_thread(reactor, answer.set)
    assert [await task for task in tasks] == [[ADDRESS]] * 30


def test_a_look_up_that_hangs_does_not_delay_the_exit(tmp_path):
    program = """if True:
        import os, signal, socket, time
        from eros.cli.main import main
        socket.getaddrinfo = lambda *_, **__: (os.kill(os.getpid(), signal.SIGTERM), time.sleep(600))
        main()"""
    argv = [sys.executable, "-c", program, "crawl", "http://site.test/", "--state", tmp_path]
    assert subprocess.run(argv, capture_output=True, timeout=30).returncode == 130
