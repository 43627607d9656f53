"""The choice of door, on a fake clock and network."""

from ipaddress import ip_address

import pytest
from scrapy import Request as ScrapyRequest
from scrapy.http import Response
from twisted.internet.defer import Deferred, gatherResults

from eros.core.addresses import Address, Trust
from eros.fetch.errors import ForbiddenAddress
from eros.protocol.discovery import Offer
from eros.protocol.requests import Request
from eros.protocol.seal import ServerKey
from eros.robot.asking import Asker, Session
from eros.runtime.tasks import sleep
from eros.scrapy.middleware import offers_in
from eros.scrapy.site import Offers, ServerChooser
from tests.client.peers import SERVER, SITE, World

SILENT = Offer("192.0.2.9")


class Crawl(World):
    """Each reading of robots.txt gives the next list of offers, and the last for ever."""

    def __init__(self, *readings):
        super().__init__()
        self.readings, self.reads = readings, 0
        self.site = ServerChooser(self.clock, SITE, self.read, self.connect)

    async def read(self):
        await sleep(self.clock, 1)
        offers = self.readings[min(self.reads, len(self.readings) - 1)]
        self.reads += 1
        return None if offers is None else Offers(offers, Trust.PUBLIC)

    async def connect(self, offer, trust):
        return Asker(self.clock, self.client, Address(offer.host, offer.port), offer.key, Request(SITE), 100)

    def doors(self, pages=3):
        asked = [Deferred.fromCoroutine(self.site.get(f"{SITE}/{size}")) for size in range(pages)]
        return {"eros" if record else "http" for record in self.network.result(gatherResults(asked), 600)}


def test_one_reading_of_robots_txt_serves_all_who_wait():
    crawl = Crawl([Offer(*SERVER)])
    assert (crawl.doors(1200), crawl.reads) == ({"eros"}, 1)


def test_a_silent_server_is_left_for_the_next_offer():
    assert Crawl([SILENT, Offer(*SERVER)]).doors() == {"eros"}


@pytest.mark.parametrize("trouble", [[SILENT], None], ids=["silent server", "no robots.txt"])
def test_after_trouble_http_is_used_at_once_and_eros_tried_again_later(trouble):
    crawl = Crawl(trouble, [Offer(*SERVER)])
    assert crawl.doors() == {"http"}
    assert (given_up := crawl.clock.seconds()) < 20
    assert (crawl.doors(), crawl.clock.seconds()) == ({"http"}, given_up)
    crawl.clock.advance(600)
    assert crawl.doors() == {"eros"}


@pytest.mark.parametrize(("work", "door"), [(90, "eros"), (110, "http")])
def test_a_busy_server_is_waited_for_within_patience(work, door):
    crawl = Crawl([Offer(*SERVER)])
    crawl.server.work = work
    assert crawl.doors() == {door}
    assert crawl.clock.seconds() > 90


def test_an_unknown_key_has_robots_txt_read_again():
    old, new = ServerKey.generate(), ServerKey.generate()
    crawl = Crawl([Offer(*SERVER, old.public)], [Offer(*SERVER, new.public)])
    crawl.server.key = new
    assert (crawl.doors(), crawl.reads) == ({"eros"}, 2)


def test_keys_that_are_never_right_end_in_http():
    crawl = Crawl(*([Offer(*SERVER, ServerKey.generate().public)] for _ in range(20)))
    crawl.server.key = ServerKey.generate()
    assert (crawl.doors(), crawl.reads) == ({"http"}, 5)


def offered(address="127.0.0.1", origin=SITE, url=None, status=200, **meta):
    url = url or origin + "/robots.txt"
    body = b"Eros: udp://localhost:1\n"
    response = Response(url, status, body=body, ip_address=address and ip_address(address))
    return offers_in(response, ScrapyRequest(url, meta=meta), origin)


def test_only_a_site_that_is_itself_private_may_name_a_private_server():
    assert offered() == ([Offer("localhost", 1)], Trust.LOCAL)
    assert offered("93.184.216.34").trust is Trust.PUBLIC
    assert offered(None).trust is Trust.PUBLIC
    assert offered(proxy="http://127.0.0.1:1").trust is Trust.PUBLIC
    assert offered(url="http://127.0.0.1:1/redirected").trust is Trust.PUBLIC


async def test_the_server_that_a_public_site_names_is_held_to_the_guard(reactor):
    session = Session(reactor, patience=1)
    with pytest.raises(ForbiddenAddress):
        await session.asker(Offer("localhost", 1), Trust.PUBLIC, Request(SITE))
    await session.aclose()


def test_an_https_site_takes_no_offer_without_a_key():
    assert offered(origin="https://example.org").usable == []


def test_an_error_page_offers_nothing():
    assert offered(status=404).usable == []
    assert offered(status=503) is None
