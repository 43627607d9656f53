import pytest
from twisted.internet.defer import gatherResults

from eros.client import Unreachable
from eros.core.records import USE_HTTP
from eros.protocol.messages import Done
from eros.protocol.requests import Request
from eros.robot.asking import Asker, Busy
from tests.client.peers import SERVER, SITE, World, body_of

URLS = [f"{SITE}/{size}" for size in range(1, 301)]


@pytest.fixture
def world():
    """`packed` is the URLs of each request that was answered, with at most `room` of them."""
    world = World()
    world.packed, world.room, pack = [], None, world.server.pack

    def pack_some(request):
        world.packed.append(request.urls)
        return pack(Request(SITE, urls=request.urls[: world.room]))

    world.server.pack = pack_some
    world.asker = Asker(world.clock, world.client, SERVER, None, Request(SITE), patience=100)
    return world


def get(world, urls):
    return world.network.result(gatherResults(map(world.asker.get, urls), consumeErrors=True), 600)


def test_single_urls_are_gathered_into_full_batches_and_each_asked_once(world):
    records = get(world, URLS + URLS)
    assert [(each.url, each.body) for each in records] == [(url, body_of(url)) for url in URLS + URLS]
    assert sorted(url for batch in world.packed for url in batch) == sorted(URLS)
    assert len(world.packed) == 3


def test_urls_that_a_parcel_leaves_out_are_asked_again(world):
    world.room = 4
    assert [each.status for each in get(world, URLS[:10])] == [200] * 10
    assert [len(batch) for batch in world.packed] == [10, 6, 2]


def test_a_parcel_with_none_of_its_urls_sends_them_to_http(world):
    world.room = 0
    assert [each.verdict for each in get(world, URLS[:2])] == [USE_HTTP] * 2
    assert len(world.packed) == 1


def test_a_url_too_long_for_a_datagram_goes_by_http(world):
    assert [each.verdict for each in get(world, [f"{SITE}/{'x' * 2000}/1", URLS[0]])] == [USE_HTTP, None]


def test_a_busy_server_is_waited_for_until_patience_ends(world):
    world.server.work = 90
    assert get(world, URLS[:1])[0].status == 200
    world.server.work = 110
    with pytest.raises(Busy, match="busy for 100 s"):
        world.network.result(world.asker.get(URLS[0]), 600)


def test_a_silent_server_fails_those_not_yet_asked_too(world):
    world.server.socket.receiver = lambda *datagram: None
    failures = []
    for size in range(2000):
        world.asker.get(f"{SITE}/{size}").addErrback(failures.append)
    world.network.run(20)
    assert [each.type for each in failures] == [Unreachable] * 2000


def test_a_request_that_nobody_waits_for_is_withdrawn(world):
    world.server.work = 90
    asked = world.asker.get(URLS[0]).addErrback(lambda failure: None)
    world.network.run(5)
    assert not world.sent(Done)
    asked.cancel()
    world.network.run(1)
    assert len(world.sent(Done)) == 1
