"""A spare is forked before any thread, so each test is a program of its own."""

import subprocess
import sys

PROGRAM = """
import psutil
from eros.cli.running import run
from eros.runtime.spare import SpareWorker
from eros.runtime.workers import WorkerDied, Workers

spare = SpareWorker()

async def main(reactor):
    workers, pid = Workers(reactor), spare.pid
    workers.adopt(spare)
    for job, seconds in {jobs}:
        try:
            print(await workers.run(eval, job, dict(spare=pid), seconds=seconds))
        except WorkerDied as error:
            print(error)
    await workers.close()
    print(psutil.pid_exists(pid))

run(main)
"""
IS_SPARE = "__import__('os').getpid() == spare", 9


def outcomes(*jobs):
    program = PROGRAM.format(jobs=jobs)
    *lines, is_left = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert is_left == "False"
    return lines


def test_a_spare_takes_the_first_jobs_and_meets_the_caps_on_memory_and_time():
    large, endless = ("bytearray(3 * 2**30)", 9), ("sum(range(10**12))", 0.05)
    assert outcomes(IS_SPARE, large, IS_SPARE, endless, IS_SPARE) == [
        *("True", "needs too much memory to read", "True"),
        *("took more than 0.05 s to read", "False"),
    ]


def test_a_job_whose_spare_is_killed_is_done_again():
    deadly = "__import__('os').getpid() == spare and __import__('signal').raise_signal(9)", 9
    assert outcomes(deadly) == ["False"]


def test_a_long_result_comes_whole_from_a_spare():
    assert outcomes(("'a' * 500_000", 9)) == ["a" * 500_000]


def test_a_spare_that_nobody_adopts_ends_with_its_parent():
    program = "from eros.runtime.spare import SpareWorker; spare = SpareWorker()"
    # The copy holds the standard error open for as long as it lives.
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60).stderr == b""
