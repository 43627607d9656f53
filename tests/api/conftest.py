import pytest

from tests.support.daemons import daemons  # noqa: F401
from tests.support.postgres import database, postgres  # noqa: F401
from tests.support.web import Site, links, page


@pytest.fixture
def site():
    with Site({"/": page("Home", links("/a", "/b", "/lost")), "/a": page("A"), "/b": page("B")}) as made:
        yield made
