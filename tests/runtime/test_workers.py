import errno
import os
import signal
import time

import psutil
import pytest
import pytest_twisted
from twisted.internet.defer import CancelledError, gatherResults
from twisted.python.failure import Failure

from eros.core import urls
from eros.core.errors import UsageError
from eros.runtime.tasks import sleep
from eros.runtime.workers import WorkerDied, Workers


@pytest_twisted.async_yield_fixture()
async def workers(reactor):
    pool = Workers(reactor, memory=2**29)
    yield pool
    await pool.close()


async def test_large_values_cross_both_ways(workers):
    assert await workers.run(bytes.upper, b"a" * 3_000_000) == b"A" * 3_000_000


async def test_a_worker_can_run_at_the_lowest_priority_without_twisted(reactor):
    workers = Workers(reactor, low_priority=True)
    assert await workers.run(os.sched_getscheduler, 0) == os.SCHED_IDLE
    assert not await workers.run(eval, "'twisted' in __import__('sys').modules")
    await workers.close()


async def test_a_job_that_kills_its_worker_fails_alone(workers):
    before = [workers.run(abs, -number) for number in range(3)]
    deadly = workers.run(signal.raise_signal, signal.SIGKILL)
    after = [workers.run(abs, -number) for number in range(3, 20)]
    with pytest.raises(WorkerDied, match="crashed"):
        await deadly
    assert await gatherResults(before + after) == list(range(20))


async def test_jobs_whose_workers_the_system_kills_are_done_again(reactor):
    workers = Workers(reactor, 3)
    await gatherResults([workers.run(abs, 0) for _ in range(3)])
    killed, job = workers.pids, workers.run(eval, "__import__('time').sleep(0.5) or 7")
    for pid in killed:  # The idle ones too, which the pool may not yet have missed.
        os.kill(pid, signal.SIGKILL)
    assert await job == 7
    assert set(killed).isdisjoint(workers.pids)
    await workers.close()


@pytest.mark.parametrize(("death", "tries"), [(signal.SIGKILL, 2), (signal.SIGPROF, 1)])
async def test_a_job_is_at_fault_if_it_kills_twice_or_spends_its_time(workers, tmp_path, death, tries):
    marks = tmp_path / "marks"
    program = f"import signal; open('{marks}', 'ab', 0).write(b'x'); signal.raise_signal({death:d})"
    with pytest.raises(WorkerDied):
        await workers.run(exec, program)
    assert marks.read_text() == "x" * tries


async def test_the_jobs_of_one_turn_travel_together(workers):
    same = object()  # Only within one message does an object keep its identity.
    first, second = await gatherResults([workers.run(max, [same]) for _ in range(2)])
    assert first is second


async def test_a_job_that_hangs_fails_alone(workers):
    await workers.run(abs, 0)
    innocent, stuck = workers.run(abs, -1, seconds=0.1), workers.run(time.sleep, 60, seconds=0.1)
    with pytest.raises(WorkerDied, match="took more than"):
        await stuck
    assert await innocent == 1


async def test_time_and_memory_are_capped(workers):
    with pytest.raises(WorkerDied, match="took more than"):
        await workers.run(time.sleep, 60, seconds=0.01)
    await workers.run(abs, 0)
    with pytest.raises(WorkerDied, match="took more than"):
        await workers.run(sum, range(10**12), seconds=0.05)
    with pytest.raises(WorkerDied, match="too much memory"):
        await workers.run(bytearray, 2**30)


async def test_an_expected_error_keeps_its_type_and_a_bug_is_named(workers):
    with pytest.raises(UsageError):
        await workers.run(urls.typed, "ftp://x")
    with pytest.raises(WorkerDied, match="ZeroDivisionError"):
        await workers.run(divmod, 1, 0)


async def test_closing_cancels_what_is_unfinished(workers):
    jobs = gatherResults([workers.run(time.sleep, 60) for _ in range(2)], consumeErrors=True)
    await workers.close()
    assert (await jobs.addErrback(lambda failure: failure.value.subFailure.type)) is CancelledError
    assert not workers.pids


async def test_a_worker_has_our_environment_and_ps_does_not_show_it(workers, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "opal")
    assert await workers.run(os.getenv, "PGPASSWORD") == "opal"
    assert "PGPASSWORD" not in psutil.Process(*workers.pids).environ()


def noted_steps(notes, name, count):
    for step in range(count):
        notes.append(f"{name}{step}")
        yield
    return notes if count else 1 / count


async def test_the_jobs_of_a_batch_take_each_step_together_and_fail_alone(workers):
    notes = []
    short, broken, long = (workers.run(noted_steps, notes, *job) for job in (("a", 2), ("b", 0), ("c", 3)))
    with pytest.raises(WorkerDied, match="ZeroDivisionError"):
        await broken
    assert await short == await long == ["a0", "c0", "a1", "c1", "c2"]


def holding(size):
    held = bytearray(size)
    yield
    return len(held)


async def test_a_job_does_not_fail_for_the_memory_that_others_in_its_batch_hold(workers):
    assert await gatherResults([workers.run(holding, 2**27) for _ in range(5)]) == [2**27] * 5


async def test_jobs_wait_with_one_warning_while_no_worker_can_be_started(
    workers, reactor, monkeypatch, logged
):
    def refuse(*arguments, **keywords):
        raise BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

    with monkeypatch.context() as patch:
        patch.setattr(reactor, "spawnProcess", refuse)
        jobs = gatherResults([workers.run(abs, -1), workers.run(abs, -2)])
        await sleep(reactor, 0.01)  # Past the pool's own first try, so that only its retry is left.
        workers.dispatch()
    assert await jobs.addTimeout(30, reactor) == [1, 2]
    assert [event["cause"] for event in logged if "cause" in event] == ["Resource temporarily unavailable"]


async def test_the_reserve_is_idle_while_the_workers_keep_going(reactor, monkeypatch):
    monkeypatch.setattr("eros.runtime.workers._HELD_UP_SECONDS", 60)
    workers = Workers(reactor, reserve=True)
    assert len(set(await gatherResults([workers.run(os.getpid) for _ in range(100)]))) == 1
    await workers.close()


async def test_the_reserve_takes_the_jobs_behind_a_slow_one(reactor, monkeypatch):
    monkeypatch.setattr("eros.runtime.workers._HELD_UP_SECONDS", 0.05)
    workers = Workers(reactor, reserve=True)
    slow = workers.run(time.sleep, 60)
    workers.dispatch()
    assert await workers.run(abs, -1) == 1
    assert not slow.called
    slow.addErrback(Failure.trap, CancelledError)
    await workers.close()
