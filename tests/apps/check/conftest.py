from itertools import count

import pytest

from eros.apps.check.crawling import crawl
from eros.apps.check.findings import judge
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
    """Checks a URL or a CheckTarget, and returns the findings by target."""
    numbers = count()

    async def check(target, location=None, **options):
        target = CheckTarget(url=target) if isinstance(target, str) else target
        location = location or Location(tmp_path / f"state-{next(numbers)}")
        await crawl(reactor, location, target, RobotOptions(politeness=Politeness(0), **options))
        return {finding.url: finding for finding in judge(location, target).findings}

    return check


@pytest.fixture
def looked_up(monkeypatch):
    """The names that the robot looks up. None of them exists."""
    names = []
    monkeypatch.setattr("eros.fetch.resolver._getaddrinfo", lambda name: names.append(name) or [])
    return names
