from contextlib import ExitStack
from functools import partial

import pytest

from tests.support import robot
from tests.support.web import Site, links, page


@pytest.fixture
def site():
    """Makes sites. One that has no front page gets one that links to all its routes."""
    with ExitStack() as stack:

        def make(routes, host="127.0.0.1", **more):
            home = page("Home", links(*(path for path in routes if path not in ("*", "/robots.txt"))))
            return stack.enter_context(Site({"/": home} | routes, host, **more))

        yield make


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def crawl(reactor, state):
    """A second call resumes the same crawl."""
    return partial(robot.crawl, reactor, state)
