"""Loss recovery and the window, in the simulated network's own seconds."""

from collections import Counter
from functools import cache

import pytest
from twisted.internet.defer import gatherResults

from eros.core.addresses import Address
from eros.protocol.messages import DATAGRAM_BYTES, Pull, decode
from tests.client.peers import SERVER, Reno, Server, World, body_of


def pulled(world):
    return Counter(index for _, pull in world.sent(Pull) for index in pull.chunks)


def most_in_flight(world):
    """On a network without faults. A chunk has landed one delay after it was sent."""
    steps = [(time, len(pull.chunks)) for time, pull in world.sent(Pull)]
    chunks = [each for each in world.network.sent if each.data.startswith(b"EROS/1 CHUNK")]
    steps += [(each.time + world.network.delay - 1e-9, -1) for each in chunks]
    level = most = 0
    for _, step in sorted(steps):
        level += step
        most = max(most, level)
    return most


def test_only_the_lost_chunk_is_asked_for_again():
    world, losing = World(delay=0.05), [b"Index: 20\n"]
    world.network.tamper = lambda each: losing.clear() if losing and losing[0] in each.data else each.data
    world.collect(world.order(100_000))
    assert [index for index, times in pulled(world).items() if times > 1] == [20]


def test_chunks_and_pulls_add_under_five_percent():
    world = World(delay=0.05)
    world.collect(world.order(1_000_000))
    assert world.client.traffic[SERVER].total < 1_050_000
    assert max(len(pull.chunks) for _, pull in world.sent(Pull)) == 16


def test_the_window_opens_to_512_and_carries_over_to_the_next_parcel():
    world = World(delay=0.05)
    world.collect(world.order(1_500_000))
    assert most_in_flight(world) == 512
    began = world.clock.seconds()
    world.collect(world.order(250_000))
    assert world.clock.seconds() - began == pytest.approx(0.2)


def test_the_window_starts_small_again_after_a_rest():
    world = World(delay=0.05)
    world.collect(world.order(1_000_000))
    world.network.run(60)
    world.network.sent.clear()
    world.collect(world.order(250_000))
    (first, _), (second, _), *_ = world.sent(Pull)
    assert second - first == pytest.approx(0.1)


@pytest.mark.parametrize("capacity", [2, 92])
def test_all_windows_together_fit_the_socket(capacity):
    world = World(capacity, delay=0.01)
    servers = [Server(world.network, Address(f"192.0.2.{number}", 2100)) for number in range(2, 7)]
    orders = [world.order(capacity * 3000, server.address) for server in servers]
    world.network.result(gatherResults([world.client.ask(order) for order in orders]))
    assert capacity / 2 < most_in_flight(world) <= capacity


@pytest.mark.parametrize("seed", range(8))
def test_heavy_loss_duplicates_reordering_and_a_restart_cost_only_time(seed):
    world = World(seed=seed, loss=0.15, repeat=0.05, delay=0.005, jitter=0.01)
    orders = [world.order(size) for size in (0, 1000, 20_000, 50_000, 150_000)]
    world.clock.callLater(1, world.server.restart)
    parcels = world.network.result(gatherResults([world.client.ask(order) for order in orders]), seconds=45)
    assert [each.records[0].body for each in parcels] == [body_of(order.request.urls[0]) for order in orders]
    assert max(len(each.data) for each in world.network.sent) <= DATAGRAM_BYTES
    assert world.client.dropped == 0


@pytest.mark.parametrize("seed", range(3))
def test_light_random_loss_on_a_long_path_leaves_a_megabyte_a_second(seed):
    world = World(seed=seed, loss=0.02, delay=0.045, jitter=0.01)
    world.collect(world.order(4_000_000), seconds=4)


def test_a_path_of_seconds_draws_no_needless_retries():
    world = World(delay=1.5)
    world.collect(world.order(500_000))
    assert sum(pulled(world).values()) == len(pulled(world))


def test_a_slow_link_is_filled_but_not_flooded():
    world = World(delay=0.05, rate=32_000, queue=20)
    world.collect(world.order(400_000), seconds=400_000 / 32_000 * 1.2)
    assert sum(pulled(world).values()) < 1.25 * len(pulled(world))
    assert world.client.traffic[SERVER].total < 400_000 * 1.06


def test_a_dead_path_is_probed_ever_more_slowly_with_two_chunks():
    world = World(delay=0.05)
    world.client.ask(world.order(2_000_000))
    world.network.run(0.75)
    world.network.loss = 1
    world.network.run(0.15)
    world.network.sent.clear()
    world.network.run(30)
    assert [len(pull.chunks) for _, pull in world.sent(Pull)] in ([2, 2], [2, 2, 2])


def test_chunks_that_waited_out_a_stall_of_the_reactor_are_not_asked_for_again():
    world = World(delay=0.05)
    order, held = world.order(10_000), []
    asking = world.client.ask(order)
    world.network.run(5, until=lambda: world.sent(Pull))
    world.network.tamper = lambda each: held.append(each.data)
    world.network.run(0.1)
    world.clock.advance(3)
    for data in list(held):
        world.socket.receiver(data, SERVER, None)
    world.collect(order, asking)
    assert [decode(data).index for data in held] == list(pulled(world).elements())


@pytest.mark.parametrize(
    ("rate", "round_trip", "queue"),
    [(500_000, 0.02, 20), (250_000, 0.05, 200), (1_500_000, 0.1, 22)],
    ids=["usual queue", "deep queue", "shallow queue"],
)
@pytest.mark.parametrize("tcp_starts_at", [0, 4])
def test_a_pull_takes_at_most_half_of_a_bottleneck_beside_tcp(rate, round_trip, queue, tcp_starts_at):
    world, flows = World(delay=round_trip / 2, rate=rate, queue=queue), []
    world.server.pack = cache(world.server.pack)

    def ask_again(parcel=None):
        world.client.ask(world.order(2_000_000)).addCallback(ask_again)

    world.clock.callLater(tcp_starts_at, lambda: flows.append(Reno(world.network)))
    world.clock.callLater(2, ask_again)
    world.network.run(8)
    traffic, (tcp,) = world.client.traffic[SERVER], flows
    traffic.received = tcp.delivered = 0
    world.network.run(15)
    assert 0.05 < traffic.received / (traffic.received + tcp.delivered) <= 0.5
