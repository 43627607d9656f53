from contextlib import ExitStack

import pytest

from tests.support.postgres import location
from tests.support.store import Store

__all__ = ["location"]


@pytest.fixture
def join(location):
    with ExitStack() as stack:

        def make(name):
            stack.callback((made := Store(location, name)).db.close)
            return made

        yield make


@pytest.fixture
def store(join):
    return join("first")
