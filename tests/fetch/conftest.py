from contextlib import ExitStack

import pytest
import pytest_twisted

from eros.fetch import Fetcher, FetchOptions
from tests.support.tls import Authority
from tests.support.web import Site


@pytest.fixture
def serve():
    with ExitStack() as sites:
        yield lambda *arguments, **options: sites.enter_context(Site(*arguments, **options))


@pytest.fixture
def site(serve):
    return serve({"/": "home"})


@pytest_twisted.async_yield_fixture()
async def make_fetcher(reactor):
    """Its fetchers know only the `names` that they are given, so no test can reach real DNS."""
    made = []

    def make(names=(), **options):
        async def look_up(name):
            return dict(names).get(name, [])

        made.append(Fetcher(reactor, FetchOptions(**options), look_up))
        return made[-1]

    yield make
    for fetcher in made:
        await fetcher.close()


@pytest.fixture
def fetcher(make_fetcher):
    return make_fetcher()


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))
