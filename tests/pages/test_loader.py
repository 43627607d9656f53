"""A page in the browser reaches nothing that a link could not. No browser is needed to show it."""

from functools import partial

import pytest
import pytest_twisted

from eros.core.addresses import Trust
from eros.core.errors import ErosError
from eros.fetch import Fetcher, FetchOptions
from eros.pages.loader import Loader, PageRights
from eros.pages.tab import BrowserRequest
from tests.support.web import Site, text


@pytest.fixture
def other():
    with Site({"/robots.txt": text("User-agent: *\nDisallow: /private"), "*": text("ok")}) as site:
        yield site


@pytest_twisted.async_yield_fixture()
async def fetcher(reactor):
    async def look_up(name):
        return ["127.0.0.1"] if name == "intranet.test" else []

    yield (made := Fetcher(reactor, FetchOptions(headers=(("x-key", "secret"),), environment={}), look_up))
    await made.close()


def loading(reactor, fetcher, trust, origin="http://shop.test"):
    rights = PageRights(
        origin, lambda url: "/cart" not in url, partial(fetcher.get, trust=Trust.TYPED), trust
    )
    loader = Loader(reactor, fetcher)
    return lambda url, **more: loader.load(rights, BrowserRequest(url, **more))


async def test_a_public_page_reaches_no_private_address(reactor, fetcher, other):
    load = loading(reactor, fetcher, Trust.PUBLIC)
    for url in other.url("/a"), other.url("/a").replace("127.0.0.1", "intranet.test"):
        with pytest.raises(ErosError):
            await load(url)
    assert other.paths == []


async def test_another_sites_robots_txt_holds_and_its_scripts_are_fetched_once(reactor, fetcher, other):
    load = loading(reactor, fetcher, Trust.LOCAL)
    for _ in range(2):
        assert (await load(other.url("/lib.js"), is_static=True)).body == b"ok"
        await load(other.url("/data"))
    with pytest.raises(ErosError):
        await load(other.url("/private"))
    assert other.paths == ["/robots.txt", "/lib.js", "/data", "/data"]


async def test_the_sites_own_rules_hold(reactor, fetcher, other):
    with pytest.raises(ErosError):
        await loading(reactor, fetcher, Trust.LOCAL, other.origin)(other.url("/cart"))
    assert other.paths == []


async def test_a_strangers_page_cannot_use_the_users_credentials(reactor, fetcher, other):
    fetcher.authorize(other.origin)
    with pytest.raises(ErosError):
        await loading(reactor, fetcher, Trust.LOCAL)(other.url("/account"), method="POST")
    assert other.paths == []
