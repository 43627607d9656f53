from eros.protocol.messages import Chunk, Done, Queued, Ready, RefusalReason, Refused
from eros.server.status import OTHER_ROBOTS, Tally
from eros.server.udp import outbox, queue
from eros.server.udp.quotas import MB, Allowance


def fill(peer, count, prefix="/"):
    """The immediate answer to each of so many requests."""
    return [peer.say(peer.asking(f"{prefix}{number}"), 0.0025)[-1] for number in range(count)]


def test_an_allowance_comes_back_at_its_rate():
    allowance = Allowance(each=60, overall=6000)
    allowance.spend("a", 60, now=1000)
    assert [allowance.wait("a", 1000), allowance.wait("a", 1001), allowance.wait("b", 1000)] == [1, 0, 0]


def test_all_senders_together_share_one_allowance():
    allowance = Allowance(each=60, overall=120)
    for sender in "ab":
        allowance.spend(sender, 60, now=1000)
    assert allowance.wait("c", 1000) == 0.5


def test_a_sender_past_its_request_rate_is_told_when_to_return(bench):
    peer = bench.start(idle=50, sender_requests=3).peer().prove()
    *queued, refused = fill(peer, 4)
    assert {type(reply) for reply in queued} == {Queued}
    assert (refused.reason, refused.retry_after) == (RefusalReason.RATE, 20)
    assert isinstance(*fill(bench.peer("198.51.100.2").prove(), 1), Queued)
    bench.run(refused.retry_after)
    assert isinstance(*fill(peer, 1), Queued)


def test_an_ipv6_customer_is_one_sender(bench):
    bench.start(idle=50, sender_queue=1)
    hosts = "2001:db8:0:1::1", "2001:db8:0:2::2", "2001:db8:0:100::1"
    assert [type(*fill(bench.peer(host).prove(), 1)) for host in hosts] == [Queued, Refused, Queued]


def test_a_full_queue_refuses_with_a_time_and_keeps_room_for_newcomers(bench):
    bench.start(idle=50, queue=8)
    replies = [fill(bench.peer(f"198.51.100.{number}").prove(), 8) for number in range(1, 6)]
    assert [sum(isinstance(reply, Queued) for reply in each) for each in replies] == [4, 2, 1, 1, 0]
    assert (replies[-1][0].reason, replies[-1][0].retry_after, bench.rows()) == (RefusalReason.BUSY, 10, 8)


def test_a_line_past_a_limit_is_told_when_to_return(bench):
    peer = bench.start(idle=50, sender_queue=1).peer("127.0.0.1", 2200)
    assert [peer.say(b"u#127.0.0.1 / L 0 0 00") for _ in "12"] == [[], [b"ERROR busy: ask again in 10 s\n"]]


def test_a_robot_past_its_bytes_is_slowed_and_still_finishes(bench):
    bench.start(sender_megabytes=1).publisher.size = 2 * MB
    assert bench.network.result(bench.robot().ask(bench.order())).records
    assert 55 < bench.clock.seconds() < 75
    assert bench.udp.tally.refusals[RefusalReason.RATE]


def test_a_robot_with_a_full_queue_delays_another_by_one_job(bench):
    greedy, modest = bench.start().peer().prove(), bench.peer("198.51.100.2").prove()
    fill(greedy, 30)
    begun = len(bench.publisher.paths)
    modest.say(modest.asking("/modest"), 1)
    assert bench.publisher.paths.index("/modest") == begun


def test_a_robot_that_does_not_pull_is_passed_over_until_it_does(bench):
    peer = bench.start(idle=50).peer().prove()
    fill(peer, outbox.UNPULLED + 5)
    bench.machine_is(idle=1)
    announced = peer.heard(10)
    assert len(announced) == outbox.UNPULLED
    peer.pull(announced[0])
    assert len(peer.heard(10)) == 1


def test_a_robot_that_has_gone_holds_up_the_next_at_its_address_for_one_lifetime(bench):
    fill(bench.start().peer().prove(), 100)
    bench.run(10)
    bench.network.result(bench.robot().ask(bench.order()), outbox.LIFETIME)
    bench.run(2 * outbox.LIFETIME)
    assert (bench.rows(), len(bench.publisher.paths)) == (0, outbox.UNPULLED + 1)


def test_a_sender_s_share_of_the_outbox_is_freed_by_done(bench):
    peer = bench.start(idle=50, sender_outbox=1).peer().prove()
    bench.publisher.size = 600_000
    fill(peer, 3)
    bench.machine_is(idle=1)
    first, _ = peer.heard(10)
    assert isinstance(*peer.say(Done(first.id, peer.token), 1), Ready)


def test_a_full_outbox_lets_go_of_the_parcel_least_recently_wanted(bench):
    bench.start(outbox=1).publisher.size = 400_000
    peers = [bench.peer(f"198.51.100.{number}").prove() for number in (1, 2, 3)]
    first, second = (peer.say(peer.asking(), 1)[-1] for peer in peers[:2])
    peers[0].pull(first)
    peers[2].say(peers[2].asking(), 1)
    assert isinstance(*peers[0].pull(first), Chunk)
    assert (peers[1].pull(second), bench.rows()) == ([], 2)


def test_a_parcel_waits_while_its_robot_pulls_an_earlier_one(bench):
    peer = bench.start().peer().prove()
    first, second = (peer.say(peer.asking(), 1)[-1] for _ in "12")
    for _ in range(outbox.LIFETIME):
        peer.pull(first)
        bench.run(3)
    assert isinstance(*peer.pull(second), Chunk)


def test_a_request_expires_unless_it_is_polled(bench):
    peer = bench.start(idle=50).peer().prove()
    peer.say(kept := peer.asking("/kept"))
    peer.say(peer.asking("/left"), queue.LIFETIME / 2)
    peer.say(kept, queue.LIFETIME / 2 + 10)
    bench.machine_is(idle=1)
    bench.run(1)
    assert (bench.publisher.paths, bench.rows()) == (["/kept"], 1)


def test_robots_names_cannot_grow_the_tally_without_end():
    tally = Tally()
    for number in [*range(1000), 0]:
        tally.count_request(f"robot-{number}")
    assert (len(tally.requests), tally.requests["robot-0"], tally.requests[OTHER_ROBOTS]) == (101, 2, 900)
