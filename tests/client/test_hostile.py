"""A server, or someone on the way to it, costs a client time at most, and a bounded time."""

import pytest

from eros.client import Order, Unreachable
from eros.protocol.messages import Ask, Chunk, Pull, Ready, Token, decode, new_tag
from eros.protocol.parcel import PARCEL_BYTES
from eros.protocol.requests import Request
from eros.protocol.seal import ServerKey
from tests.client.peers import SERVER, SITE, World


@pytest.fixture
def world():
    return World(delay=0.01)


@pytest.fixture
def sealed(world):
    world.server.key = ServerKey.generate()
    return world


def is_chunk(datagram):
    return datagram.data.startswith(b"EROS/1 CHUNK")


def test_a_sealed_exchange_shows_no_url_and_no_compression_frame(sealed):
    sealed.collect(sealed.order(54321))
    wire = b"".join(each.data for each in sealed.network.sent)
    assert not [sign for sign in (b"example.org", b"/54321", b"\x28\xb5\x2f\xfd") if sign in wire]


@pytest.mark.parametrize("key", [None, ServerKey.generate()], ids=["checksum", "seal"])
def test_an_altered_parcel_is_dropped_and_the_true_one_pulled(world, key):
    def flip_early_chunks(each):
        return (
            each.data[:-1] + bytes([each.data[-1] ^ 1]) if is_chunk(each) and each.time < 0.3 else each.data
        )

    world.server.key, world.network.tamper = key, flip_early_chunks
    world.collect(world.order(), seconds=2)
    assert world.client.dropped == 1


def test_a_parcel_replayed_from_another_request_is_dropped_until_the_server_makes_the_true_one(sealed):
    sealed.collect(earlier := sealed.order())
    order = sealed.order()
    sealed.server.outbox[order.id] = sealed.server.outbox[earlier.id]
    sealed.collect(order, seconds=10)
    assert sealed.client.dropped == 5


def test_an_unsealed_parcel_never_answers_a_sealed_request(sealed):
    order = sealed.order()
    sealed.server.outbox[order.id] = new_tag(), sealed.server.pack(sealed.order(7).request)
    sealed.collect(order)
    assert sealed.client.dropped


@pytest.mark.parametrize("at", [0, 0.1, 0.14])
@pytest.mark.parametrize("size", [0, 999, PARCEL_BYTES + 1])
def test_a_forged_announcement_costs_a_few_seconds(world, at, size):
    order = world.order(300_000)
    asking = world.client.ask(order)
    world.network.run(at)
    world.server.send(Ready(order.id, new_tag(), size), world.socket.address)
    world.collect(order, asking, seconds=6)


def test_chunks_of_the_wrong_size_or_place_are_ignored(world):
    def precede_with_forgeries(each):
        if each.data.startswith(b"EROS/1 PULL"):
            tag = decode(each.data).tag
            for forged in Chunk(tag, 0, b"short"), Chunk(tag, 99_999, b""), Chunk(tag, 4, bytes(1156)):
                world.server.send(forged, each.source)
        return each.data

    world.network.tamper = precede_with_forgeries
    world.collect(world.order(5000))
    assert world.client.dropped == 0


def test_a_server_whose_parcels_are_always_bad_is_given_up(world):
    world.server.pack = lambda request: b"junk"
    with pytest.raises(Unreachable, match="a parcel is damaged"):
        world.collect(world.order(), seconds=30)
    assert world.client.dropped == 8


def test_a_feed_parcel_without_a_cursor_is_bad(world):
    with pytest.raises(Unreachable, match="no cursor"):
        world.collect(Order.new(SERVER, None, Request(SITE, prefix=SITE + "/")))


def test_an_oversized_parcel_is_never_pulled(world):
    world.server.reply = lambda ask: Ready(ask.id, "0" * 16, PARCEL_BYTES + 1)
    with pytest.raises(Unreachable, match="33,554,433 bytes"):
        world.collect(world.order(), seconds=30)
    assert not world.sent(Pull)


def test_chunks_that_never_arrive_are_given_up_after_about_15_seconds(world):
    world.network.tamper = lambda each: None if is_chunk(each) else each.data
    with pytest.raises(Unreachable, match="do not arrive"):
        world.collect(world.order())
    assert 15 <= world.clock.seconds() < 25


def test_a_dribble_is_given_up(world):
    passed = set()

    def one_chunk_a_second(each):
        if is_chunk(each) and int(each.time) in passed:
            return None
        passed.update([int(each.time)] * is_chunk(each))
        return each.data

    world.network.tamper = one_chunk_a_second
    with pytest.raises(Unreachable, match="do not arrive"):
        world.collect(world.order(1_000_000), seconds=60)


def test_a_server_that_only_hands_out_tokens_is_not_hammered(world):
    world.server.reply = lambda ask: Token(
        ask.id, world.server.tokens.issue("198.51.100.1", world.clock.seconds())
    )
    with pytest.raises(Unreachable):
        world.collect(world.order(), seconds=91)
    assert len(world.sent(Ask)) < 20
