"""No test can hang the whole run."""

import subprocess
import sys
from pathlib import Path

HANGING = """
import signal, subprocess, time
import pytest, pytest_twisted
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

@pytest.mark.timeout(0.2)
@pytest_twisted.ensureDeferred
async def test_waits():
    await Deferred()

@pytest.mark.timeout(0.2)
@pytest_twisted.ensureDeferred
async def test_blocks_the_reactor_and_its_own_cleanup():
    try:
        time.sleep(600)
    finally:
        time.sleep(600)

@pytest_twisted.ensureDeferred
async def test_the_reactor_still_runs(reactor):
    await deferLater(reactor, 0)

def test_a_child_hears_sigint():
    assert subprocess.call(["sh", "-c", "kill -INT $$"]) == -signal.SIGINT
"""


def test_a_test_that_hangs_fails_alone_even_in_a_background_job(tmp_path):
    (tmp_path / "test_hanging.py").write_text(HANGING)
    pytest = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-p", "no:cacheprovider", tmp_path]
    argv = ["sh", "-c", 'trap "" INT; exec "$@"', "sh", *pytest]
    told = subprocess.run(argv, cwd=Path(__file__).parents[1], capture_output=True, text=True).stdout
    assert "2 failed, 2 passed" in told, told
    assert "Timeout" in told
