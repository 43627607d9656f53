"""A terminal that has stopped reading, as after Ctrl-S, holds up neither the work nor a signal."""

import os
import pty
import re
import signal
import subprocess
import termios
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.daemons import PROGRAMS, free_port, until
from tests.support.web import Site, links, page

CRAWL = PROGRAMS / "eros", "crawl"
DAEMON = PROGRAMS / "twistd", "-n", "--pidfile=", "eros-robot"


@pytest.fixture
def site():
    with Site({"/": page("Home", links("/a")), "/a": page("A", links("/last")), "/last": page("Z")}) as site:
        yield site


@pytest.fixture
def terminal():
    ours, theirs = pty.openpty()
    termios.tcflow(theirs, termios.TCOOFF)
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


@pytest.fixture
def start(terminal, tmp_path):
    def start(*argv):
        process = subprocess.Popen(
            [*argv, "--delay", "0", "--state", tmp_path],
            stdout=terminal[1],
            stderr=terminal[1],
            env=os.environ | {"TERM": "xterm"},
        )
        undo.enter_context(process)
        undo.callback(process.kill)
        return process

    with ExitStack() as undo:
        yield start


@pytest.mark.parametrize(
    ("program", "number", "status"),
    [(CRAWL, signal.SIGTERM, 130), (CRAWL, signal.SIGINT, 130), (DAEMON, signal.SIGTERM, -signal.SIGTERM)],
    ids=["crawl-term", "crawl-int", "daemon-term"],
)
def test_the_work_goes_on_and_a_signal_stops_it(start, site, program, number, status):
    site.routes["/last"] = site.stall()
    warned_of = f"http://127.0.0.1:{free_port()}/"
    process = start(*program, warned_of, site.url())
    until(lambda: "/last" in site.paths)
    process.send_signal(number)
    assert process.wait(15) == status


def test_a_signal_stops_a_command_that_had_nothing_to_show_until_then(start, site):
    site.routes["/"] = site.stall()
    process = start("env", "TERM=dumb", PROGRAMS / "eros", "check", site.url())
    until(lambda: "/" in site.paths)
    process.terminate()
    assert process.wait(15) == 130


def catches(process, number):
    mask = re.search(r"SigCgt:\s*(\w+)", Path(f"/proc/{process.pid}/status").read_text())[1]
    return int(mask, 16) >> (number - 1) & 1


def finish(start, site):
    process = start(*CRAWL, site.url())
    until(lambda: "/last" in site.paths)
    until(lambda: not catches(process, signal.SIGTERM))  # Its reactor has ended.
    return process


def test_a_finished_crawl_keeps_its_summary_until_the_terminal_reads_again(start, site, terminal):
    process, shown = finish(start, site), bytearray()
    assert process.poll() is None
    termios.tcflow(terminal[1], termios.TCOON)
    until(lambda: shown.extend(os.read(terminal[0], 4096)) or b"3 pages: 3 new" in shown)
    assert process.wait(15) == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_that_wait(start, site, number):
    process = finish(start, site)
    process.send_signal(number)
    assert process.wait(15) in (130, -number)
