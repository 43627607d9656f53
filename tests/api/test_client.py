import datetime
import re

import pytest
from twisted.internet.defer import CancelledError, gatherResults

import eros
from tests.support.daemons import Daemons
from tests.support.web import page

SITE = "https://127.0.0.1:1"
NAMES = [f"/a-page-with-quite-a-long-name-{number}.html" for number in range(60)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    for name in ["/index.html", *NAMES]:
        (root / name[1:]).write_text(page(name, "<h2>Heading</h2>"))
    with Daemons(tmp_path_factory.mktemp("daemons")) as daemons:
        started = daemons.server(SITE, "--root", root)
        yield started.url + re.search(r"Eros: udp://[^/]+(/\S+)", started.log)[1]


async def test_records_come_in_the_order_asked(reactor, server):
    urls = [SITE + name for name in NAMES]
    async with eros.Client(reactor, server) as client:
        records = await client.ask(urls, SITE + "/lost.html", urls[0] + "#again", keywords=2)
    assert [each.title for each in records] == [*NAMES, None, NAMES[0]]
    assert (records[0].via, len(records[0].keywords), records[-2].status) == ("eros", 2, 404)


async def test_calls_may_overlap_with_options_of_their_own(reactor, server):
    url = SITE + NAMES[0]
    async with eros.Client(reactor, server) as client:
        calls = client.ask(url, select="h2"), client.ask(url, date=datetime.date(2999, 1, 1)), client.ask()
        [selected], [dated], nothing = await gatherResults(calls)
    assert (selected.text, dated.skipped, nothing) == ("Heading", "not modified since that date", [])


async def test_cancelling_one_call_leaves_another_for_the_same_page(reactor, server):
    async with eros.Client(reactor, server) as client:
        dropped, kept = client.ask(SITE + NAMES[1]), client.ask(SITE + NAMES[1])
        dropped.cancel()
        with pytest.raises(CancelledError):
            await dropped
        assert (await kept)[0].title == NAMES[1]


async def test_closing_fails_what_is_being_asked_and_all_that_follows(reactor, server):
    client = eros.Client(reactor, server)
    asked = client.ask(SITE + NAMES[0])
    await client.close()
    for result in asked, client.ask(SITE + NAMES[0]):
        with pytest.raises(eros.ErosError, match="has been closed"):
            await result


async def test_a_refusal_is_an_error_after_which_the_client_still_works(reactor, server):
    async with eros.Client(reactor, server) as client:
        with pytest.raises(eros.ErosError, match="unknown-site"):
            await client.ask(SITE + NAMES[0], "http://127.0.0.1:2/")
        assert (await client.ask(SITE + NAMES[0]))[0].status == 200


async def test_an_https_site_is_not_asked_for_without_a_key(reactor, server):
    async with eros.Client(reactor, server.rpartition("/")[0]) as client:
        with pytest.raises(eros.UsageError, match="never read unsealed"):
            await client.ask(SITE)


def test_a_mistake_is_named(reactor):
    with pytest.raises(eros.UsageError, match="not of the form udp://"):
        eros.Client(reactor, "http://127.0.0.1")
    with pytest.raises(eros.UsageError, match=r"^patience: "):
        eros.Client(reactor, "udp://127.0.0.1", patience=-1)
