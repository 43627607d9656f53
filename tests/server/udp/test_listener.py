import random
from ipaddress import ip_network

import pytest
from msgspec.structs import replace

from eros.client import AskRefused, UnknownKey
from eros.core.addresses import Address
from eros.protocol import seal
from eros.protocol.messages import (
    Ask,
    Chunk,
    Done,
    Pull,
    Queued,
    Ready,
    RefusalReason,
    Refused,
    Token,
    Versions,
    encode,
    new_id,
)
from eros.server.udp.access import AccessRules
from tests.support.udp_service import SERVER

SECURE = "https://site.test"
LINE = b"u#127.0.0.1 /a.html C 0 0 00\n"


def kinds(replies):
    return [type(reply) for reply in replies]


def test_a_robot_gets_its_parcel_over_a_lossy_path_and_leaves_nothing_behind(bench):
    bench.start().publisher.size = 200_000
    robot, order = bench.robot(), bench.order("/a")
    bench.network.loss, bench.network.repeat, bench.network.jitter = 0.1, 0.1, 0.02
    (record,) = bench.network.result(robot.ask(order)).records
    assert len(record.body) == 200_000
    bench.network.loss = 0
    robot.done(order)
    bench.run(1)
    assert (bench.rows(), len(bench.udp.outbox), bench.publisher.paths) == (0, 0, ["/a"])
    assert bench.udp.tally.page_bytes == 1000
    assert bench.udp.tally.bytes_sent == sum(len(d.data) for d in bench.network.sent if d.source == SERVER)


def test_a_request_is_its_own_poll(bench):
    peer = bench.start(idle=50).peer().prove()
    ask = peer.asking()
    assert peer.say(ask) == peer.say(ask) == [Queued(ask.id, 10)]
    assert bench.rows() == 1
    bench.machine_is(idle=1)
    (announced,) = peer.heard(1)
    assert peer.say(ask) == [announced]
    assert bench.publisher.paths == ["/"]


def test_the_announcement_follows_a_robot_to_its_new_port(bench):
    old, new = bench.start(idle=50).peer().prove(), bench.peer()
    old.say(ask := old.asking())
    new.say(ask)
    bench.machine_is(idle=1)
    assert (kinds(new.heard(1)), old.heard()) == ([Ready], [])


def test_another_address_s_datagrams_draw_only_a_token(bench):
    peer, copier = bench.start().peer().prove(), bench.peer("198.51.100.2")
    _, ready = peer.say(ask := peer.asking(), 1)
    for message in (Ask(ask.id), ask, Pull(ask.id, peer.token, ready.tag, (0,))):
        (reply,) = copier.say(message)
        assert isinstance(reply, Token)
        assert len(encode(reply)) <= 3 * len(encode(message))
    assert copier.say(Done(ask.id, peer.token)) == []
    assert kinds(peer.pull(ready)) == [Chunk]


def test_a_flood_from_unproven_addresses_is_not_remembered_or_logged(bench, logged):
    robot, chance = bench.start().robot(), random.Random(1)
    stolen = bench.peer().prove()
    for number in range(2000):
        sample = chance.choice([encode(stolen.asking()), LINE])
        junk = chance.choice(
            [sample, sample[: chance.randrange(len(sample))], chance.randbytes(number % 1300)]
        )
        bench.network.carry(junk, Address(f"203.0.113.{number % 250}", 9), SERVER)
    bench.network.result(robot.ask(bench.order("/proper")))
    assert (bench.rows(), bench.publisher.paths, logged) == (1, ["/proper"], [])
    assert bench.udp.tally.dropped > 1000


@pytest.mark.parametrize(
    "datagram", [b"", b"ERROR busy\n", encode(Token(new_id(), "x")), encode(Chunk("0" * 16, 0, b"x"))]
)
def test_junk_and_replies_are_counted_and_never_answered(bench, datagram):
    assert bench.start().peer().say(datagram) == []
    assert bench.udp.tally.dropped == 1


def test_an_unknown_version_gets_the_known_ones(bench):
    id = new_id()
    assert bench.start().peer().say(f"EROS/2 ASK {id}\n\n".encode()) == [Versions(id)]


def test_a_pull_past_the_end_or_for_an_old_tag_draws_no_chunk(bench):
    peer = bench.start().peer().prove()
    _, ready = peer.say(peer.asking(), 1)
    assert [chunk.index for chunk in peer.pull(ready, 0, 1, 99_999)] == [0]
    assert peer.pull(replace(ready, tag="0" * 16)) == [ready]


def test_a_poll_that_its_done_overtook_is_ignored_but_a_later_one_is_not(bench):
    peer = bench.start().peer().prove()
    peer.say(ask := peer.asking(), 1)
    peer.say(Done(ask.id, peer.token))
    assert peer.say(ask, 5) == []
    assert kinds(peer.say(ask, 1)) == [Queued, Ready]


def test_done_calls_off_a_request_in_mid_job(bench):
    peer = bench.start().peer().prove()
    peer.say(ask := peer.asking())
    assert peer.say(Done(ask.id, peer.token), 1) == []
    assert (bench.rows(), len(bench.udp.outbox)) == (0, 0)


def test_a_bad_request_or_another_site_is_refused_for_good(bench):
    peer = bench.start().peer().prove()
    ask = peer.asking(site="http://other.test")
    assert peer.say(ask) == [Refused(ask.id, RefusalReason.SITE)]
    assert peer.say(replace(ask, body=LINE)) == [Refused(ask.id, RefusalReason.MALFORMED)]
    assert bench.rows() == 0


def test_another_machine_hears_of_the_parcel_once_and_may_pull_it(bench):
    peer, other = bench.start().peer("127.0.0.1").prove(), bench.peer("10.0.0.2").prove()
    peer.say(peer.asking(destination=other.address))
    (ready,) = other.heard(30)
    assert kinds(other.pull(ready)) == [Chunk]


@pytest.mark.parametrize(("host", "hears"), [("10.0.0.2", []), ("127.0.0.1", []), ("8.8.4.4", [Ready])])
def test_a_stranger_s_destination_must_be_public(bench, host, hears):
    peer, other = bench.start().peer().prove(), bench.peer(host)
    peer.say(peer.asking(destination=other.address), 1)
    assert kinds(other.heard()) == hears


def test_only_allowed_networks_are_served(bench):
    bench.start(access=AccessRules(allowed=(ip_network("10.0.0.0/8"),)))
    assert bench.network.result(bench.robot("10.1.2.3").ask(bench.order())).records
    with pytest.raises(AskRefused, match="forbidden"):
        bench.network.result(bench.robot().ask(bench.order()))
    assert bench.peer("127.0.0.1", 2200).say(LINE, 1) == []


def test_a_denied_network_is_refused_though_it_is_allowed_or_trusted(bench):
    denied = ip_network("10.1.0.0/16"), ip_network("127.0.0.1")
    bench.start(access=AccessRules(allowed=(ip_network("0.0.0.0/0"),), denied=denied))
    assert bench.network.result(bench.robot("10.2.2.3").ask(bench.order())).records
    with pytest.raises(AskRefused, match="forbidden"):
        bench.network.result(bench.robot("10.1.2.3").ask(bench.order()))
    assert bench.peer("127.0.0.1", 2200).say(LINE, 1) == []


def test_the_publisher_is_told_who_is_trusted(bench):
    bench.start()
    for host in ("127.0.0.1", "198.51.100.1"):
        bench.network.result(bench.robot(host).ask(bench.order()))
    assert [trusted for _, trusted in bench.publisher.asked] == [True, False]


def test_a_sealed_exchange_shows_neither_url_nor_parcel(bench):
    bench.start(SECURE)
    (record,) = bench.network.result(bench.robot().ask(bench.order("/zyzzyva", bench.key.public))).records
    assert record.title == "Walrus"
    wire = b"".join(datagram.data for datagram in bench.network.sent)
    assert b"zyzzyva" not in wire
    assert b"\x28\xb5\x2f\xfd" not in wire


def test_an_https_site_is_not_served_unsealed(bench):
    with pytest.raises(AskRefused, match="unsealed"):
        bench.network.result(bench.start(SECURE).robot().ask(bench.order()))


def test_a_sealed_request_must_be_whole_and_carry_a_reply_key(bench):
    peer = bench.start().peer().prove()
    ask = replace(peer.asking(), key=bench.key.public)
    keyless = seal.seal_request(ask.body, bench.key.public, ask.id)
    for body in (keyless, keyless[:-1]):
        assert peer.say(replace(ask, body=body)) == [Refused(ask.id, RefusalReason.MALFORMED)]


def test_the_key_lasts_until_its_file_is_deleted(bench):
    old = bench.start().key.public
    assert bench.start().key.public == old
    (bench.state / "key").unlink()
    robot = bench.start().robot()
    with pytest.raises(UnknownKey):
        bench.network.result(robot.ask(bench.order(key=old)))
    assert bench.network.result(robot.ask(bench.order(key=bench.key.public))).records


def test_a_line_is_answered_at_its_destination_and_forgotten(bench):
    sender, destination = bench.start().peer("127.0.0.1"), bench.peer("127.0.0.1", 2200)
    assert sender.say(LINE, 1) == []
    (answer,) = destination.heard()
    assert answer.startswith(b"TEXTO http://site.test/a.html\n")
    assert b"title: Walrus\n" in answer
    assert bench.rows() == 0


def test_a_long_plain_answer_comes_in_bursts_that_fit_a_default_buffer(bench):
    bench.start().publisher.size = 200_000
    answer = bench.peer("127.0.0.1", 2200).say(LINE, 1)
    times = [datagram.time for datagram in bench.network.sent if datagram.source == SERVER]
    assert len(answer) > 200
    assert max(map(times.count, times)) < 92


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"u#127.0.0.1 /a.html X 0 0 00", b"summary type"),
        (b"u#nowhere /a.html A 0 0 00", b"nowhere"),
        (b"u#10.0.0.2 /a.html A 0 0 00", b"10.0.0.2 is not trusted"),
    ],
)
def test_a_mistaken_line_gets_an_error_that_names_the_cause(bench, line, cause):
    (answer,) = bench.start().peer("127.0.0.1", 2200).say(line, 1)
    assert answer.startswith(b"ERROR ")
    assert cause in answer
    assert {datagram.to.host for datagram in bench.network.sent} == {SERVER.host, "127.0.0.1"}


def test_a_stranger_s_line_draws_nothing(bench):
    destination = bench.start().peer("127.0.0.1", 2200)
    assert bench.peer().say(LINE, 1) == destination.heard() == []
