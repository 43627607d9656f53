from contextlib import ExitStack

import pytest

from eros.store.location import Location
from tests.support.postgres import database, postgres
from tests.support.store import Store

__all__ = ["database", "postgres"]


@pytest.fixture
def stack():
    with ExitStack() as made:
        yield made


@pytest.fixture
def join(database, stack):
    def make(name):
        stack.callback((made := Store(Location(database=database), name)).db.close)
        return made

    return make
