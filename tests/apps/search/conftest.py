import pytest

from eros.store.location import Location
from tests.support.search import Searched
from tests.support.web import Site


@pytest.fixture
def site():
    with Site({}) as site:
        yield site


@pytest.fixture
def searched(site, tmp_path):
    return Searched(site, Location(tmp_path / "state"))
