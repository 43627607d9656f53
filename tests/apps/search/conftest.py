import pytest

from eros.store.location import Location
from tests.support.robot import parsing_in_process
from tests.support.search import Searched
from tests.support.web import Site

__all__ = ["parsing_in_process"]


@pytest.fixture
def site():
    with Site({}) as site:
        yield site


@pytest.fixture
def searched(site, tmp_path):
    return Searched(site, Location(tmp_path / "state"))
