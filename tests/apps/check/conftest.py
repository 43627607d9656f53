from itertools import count
from pathlib import Path

import pytest

from eros.apps.check.crawling import check as check_links
from eros.apps.check.inputs import Inputs
from eros.apps.check.targets import CheckTarget
from eros.policy.politeness import Politeness
from eros.robot.options import RobotOptions
from eros.store.location import Location
from tests.support.robot import parsing_in_process
from tests.support.web import Site

__all__ = ["parsing_in_process"]


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def other():
    with Site(host="127.0.0.2") as site:
        yield site


@pytest.fixture
def check(reactor, tmp_path):
    """Checks a URL, a CheckTarget or Inputs, and returns the findings by target."""
    numbers = count()

    async def check(target, location=None, **options):
        target = CheckTarget(url=target) if isinstance(target, str) else target
        location = location or Location(tmp_path / f"state-{next(numbers)}")
        report = await check_links(
            target, RobotOptions(politeness=Politeness(0), **options), reactor, location
        )
        return {finding.url: finding for finding in report.findings}

    return check


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes files in a new working directory."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def write(files, folder="."):
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def places(check):
    """Checks files offline, and returns the FILE:LINE of each finding's sources."""

    async def places(*paths, **options):
        found = await check(Inputs(paths=tuple(map(Path, paths)), offline=True, **options))
        return {url: [f"{at.url}:{at.line}" for at in finding.sources] for url, finding in found.items()}

    return places


@pytest.fixture
def looked_up(monkeypatch):
    """The names that the robot looks up. None of them exists."""
    names = []
    monkeypatch.setattr("eros.fetch.resolver._getaddrinfo", lambda name: names.append(name) or [])
    return names
