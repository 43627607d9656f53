"""Polls, refusals, silence and restarts."""

from itertools import pairwise

import pytest
from msgspec import json
from twisted.internet.defer import CancelledError, Deferred, execute

from eros.client import AskFailed, AskRefused, Order, Progress, UDPClient, UnknownKey, Unreachable
from eros.core.addresses import Address
from eros.protocol import messages
from eros.protocol.messages import Ask, Done, Pull, Queued, Versions
from eros.protocol.requests import Request
from eros.protocol.seal import ServerKey
from tests.client.peers import SERVER, SITE, World


@pytest.fixture
def world():
    return World(delay=0.01)


def poll_gaps(world):
    return [later - earlier for (earlier, _), (later, _) in pairwise(world.sent(Ask)[1:])]


def test_an_order_is_queued_pulled_and_acknowledged(world):
    order, heard = world.order(), []
    world.collect(order, world.client.ask(order, heard.append))
    assert heard == [Progress.QUEUED, Progress.RECEIVING]
    assert order.id in world.server.outbox
    world.client.done(order)
    world.network.run(1)
    assert not world.server.outbox
    assert not world.clock.getDelayedCalls()


def test_a_small_exchange_costs_under_a_kilobyte_and_all_of_it_is_counted(world):
    world.collect(order := world.order(0))
    world.client.done(order)
    assert world.client.traffic[SERVER].total == sum(len(each.data) for each in world.network.sent) < 1000


def test_the_token_is_kept_for_the_next_order(world):
    world.collect(world.order())
    world.collect(world.order())
    assert len(world.sent(messages.Token)) == 1


def test_a_busy_server_is_waited_for_with_polls_that_slow_to_twenty_seconds(world):
    world.server.work = 7200
    world.collect(world.order(), seconds=7201)
    gaps = poll_gaps(world)
    assert gaps[0] == pytest.approx(1, abs=0.05)
    assert max(gaps) == pytest.approx(20, abs=0.05)
    assert len(gaps) < 7200 / 20 + 10


@pytest.mark.parametrize(("asked", "waited"), [(120, 120), (10**17, 600)])
def test_retry_after_is_obeyed_within_reason(world, asked, waited):
    world.server.reply = lambda ask: messages.Refused(ask.id, "busy", asked)
    order = world.order()
    asking = world.client.ask(order)
    world.network.run(1)
    world.server.reply = None
    world.collect(order, asking, seconds=700)
    assert poll_gaps(world) == [pytest.approx(waited, abs=0.05)]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda id: messages.Refused(id, "unknown-site"), "unknown-site"),
        (lambda id: Versions(id, "2"), "version 2"),
    ],
)
def test_a_refusal_that_names_no_time_is_final(world, reply, cause):
    world.server.reply = lambda ask: reply(ask.id)
    with pytest.raises(AskRefused, match=cause):
        world.collect(world.order())
    assert not world.clock.getDelayedCalls()


def test_a_replaced_or_unusable_key_is_reported(world):
    world.server.key = ServerKey.generate()
    for key in ServerKey.generate().public, "A" * 43:
        with pytest.raises(UnknownKey):
            world.collect(Order.new(SERVER, key, world.order().request))


def test_a_request_too_large_for_a_datagram_fails_at_once(world):
    with pytest.raises(AskFailed, match="does not fit"):
        world.collect(Order.new(SERVER, None, Request(SITE, prefix=f"{SITE}/{'a' * 1200}")))
    assert not world.network.sent


def test_a_server_that_never_answers_is_given_up_after_15_seconds(world):
    world.server.socket.close()
    with pytest.raises(Unreachable, match=r"192\.0\.2\.1:2100 does not answer"):
        world.collect(world.order())
    assert world.clock.seconds() == pytest.approx(15)


def test_a_server_that_has_answered_gets_90_seconds(world):
    world.collect(world.order())
    world.server.socket.close()
    with pytest.raises(Unreachable):
        world.collect(world.order())
    assert world.clock.seconds() == pytest.approx(90, abs=1)


def test_a_lost_announcement_is_made_up_for_by_the_next_poll(world):
    world.network.tamper = lambda each: None if b"READY" in each.data and each.time < 1 else each.data
    world.collect(world.order(), seconds=2)


def test_a_server_that_restarts_in_mid_parcel_is_asked_again(world):
    order = world.order(300_000)
    asking = world.client.ask(order)
    world.network.run(5, until=lambda: len(world.sent(Pull)) > 3)
    world.network.loss = 1
    world.network.run(60)
    world.server.restart()
    world.network.loss = 0
    world.collect(order, asking)
    assert len({pull.tag for _, pull in world.sent(Pull)}) == 2


def test_a_pull_that_is_told_to_wait_keeps_its_chunks(world):
    order = world.order(300_000)
    asking = world.client.ask(order)
    world.network.run(5, until=lambda: len(world.sent(Pull)) > 8)
    world.server.send(messages.Refused(order.id, "rate", 5), world.socket.address)
    world.collect(order, asking)
    assert 5 < world.clock.seconds() < 6
    assert world.client.traffic[SERVER].received < 320_000


def test_another_machine_collects_an_order_from_its_json(world):
    world.server.key, world.server.work = ServerKey.generate(), 5
    other = world.network.socket("198.51.100.2", 2200)
    order = world.order()
    world.client.ask(order, destination=other.address).addErrback(
        lambda failure: failure.trap(CancelledError)
    )
    world.network.run(1)
    world.client.close()
    assert world.sent(Ask)[-1][1].destination == other.address
    world.collect(
        order, UDPClient(world.clock, other, execute).ask(json.decode(json.encode(order), type=Order))
    )
    assert world.clock.seconds() < 7


def test_cancelling_stops_all_traffic_and_leaves_the_request_on_the_server(world):
    order = world.order(300_000)
    asking = world.client.ask(order)
    world.network.run(5, until=lambda: world.sent(Pull))
    asking.cancel()
    with pytest.raises(CancelledError):
        world.network.result(asking)
    world.network.run(60)
    assert (len(world.sent(Pull)), world.sent(Done), world.clock.getDelayedCalls()) == (1, [], [])
    world.collect(order)


def test_an_order_cancelled_while_its_parcel_is_read_stays_cancelled(world):
    reads, reading = [], Deferred()
    client = UDPClient(world.clock, world.socket, lambda read: reads.append(read) or reading)
    asking = client.ask(world.order())
    world.network.run(5, until=lambda: reads)
    asking.cancel()
    reading.callback(reads[0]())
    with pytest.raises(CancelledError):
        world.network.result(asking)


def test_datagrams_from_other_addresses_and_junk_are_not_answered(world):
    order = world.order()
    world.server.work = 0.5
    asking = world.client.ask(order)
    refusal = messages.encode(messages.Refused(order.id, "forbidden"))
    world.network.carry(refusal, Address(SERVER.host, 9), world.socket.address)
    for junk in b"", b"junk", messages.encode(Ask(order.id)), messages.encode(Queued("0" * 32, 1)):
        world.network.carry(junk, SERVER, world.socket.address)
    world.collect(order, asking)
    assert [each.data.split()[1] for each in world.network.sent if each.to == SERVER] == [
        b"ASK",
        b"ASK",
        b"PULL",
    ]


def test_an_order_may_be_cancelled_on_hearing_that_another_has_failed():
    world = World()
    world.server.socket.receiver = lambda *datagram: None
    asked, failures = [world.client.ask(world.order()) for _ in range(3)], []
    for each in asked:
        each.addErrback(lambda failure: [failures.append(failure), *(other.cancel() for other in asked)])
    world.network.run(20)
    assert len(failures) == 3
    assert all(isinstance(each.result, list) for each in asked)
