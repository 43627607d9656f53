"""The real robot, in the test's own process or as the `eros` command."""

import json
import subprocess
from dataclasses import dataclass

import pytest

from eros.cli.commands import Command
from eros.cli.starts import read_starts
from eros.robot.options import CrawlOptions
from eros.robot.service import run_robot
from eros.store.reader import reading
from tests.support.daemons import PROGRAMS
from tests.support.inline import InlineWorkers


@pytest.fixture(autouse=True)
def parsing_in_process(monkeypatch):
    """For tests of what is made of a crawl, where starting workers would take most of the time."""
    monkeypatch.setattr("eros.robot.service.Workers", lambda reactor, size, reserve: InlineWorkers())


@dataclass
class Crawl:
    """`records` has every URL that the store knows, and `tally` what this run counted."""

    records: dict
    tally: dict

    @property
    def pages(self):
        return {url: record for url, record in self.records.items() if record.has_content}

    @property
    def titles(self):
        return sorted(record.title for record in self.pages.values())


def parse(*arguments, kind=CrawlOptions):
    """The options that a command line gives."""
    return Command("test", kind).main([*map(str, arguments)], standalone_mode=False)


async def crawl(reactor, state, *arguments):
    """Takes the arguments of `eros crawl`, and makes no pauses unless they give --delay."""
    options = parse("--delay", 0, "--state", state, *arguments)
    location, starts = options.location, read_starts(options.urls, options.scope)
    robot = await run_robot(reactor, location, options.robot, starts)
    with reading(location) as reader:
        return Crawl({record.url: record for record in reader.everything()}, +robot.tally)


def where(location):
    """The options that name a crawl."""
    return ("--database", location.database) if location.database else ("--state", location.state)


def eros(*arguments, status=0, input=None, before=(), **options):
    """Returns the finished process, whose `stdout` and `stderr` are text, and `json` its objects."""
    argv = [*before, PROGRAMS / "eros", *map(str, arguments)]
    done = subprocess.run(argv, input=input or b"", capture_output=True, timeout=120, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    done.json = [json.loads(line) for line in done.stdout.split("\n") if line.startswith('{"')]
    return done
