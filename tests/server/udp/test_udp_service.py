from twisted.internet.defer import Deferred

from eros.protocol.messages import Queued, Ready, RefusalReason, Refused
from eros.runtime.workers import WorkerDied
from eros.server.catalog.packing import Answer
from eros.server.publisher import NotYet, Unavailable
from eros.server.udp import queue


def test_no_job_starts_while_the_gate_is_closed(bench):
    peer = bench.start(idle=50).peer().prove()
    bench.machine_is(idle=1)
    bench.machine_is(idle=0)
    peer.say(peer.asking(), 100)
    assert bench.publisher.paths == []
    bench.machine_is(idle=1)
    assert isinstance(*peer.heard(1), Ready)


def test_a_job_that_must_wait_lets_others_by(bench):
    peer = bench.start().peer().prove()
    bench.publisher.outcomes = [NotYet(5)]
    peer.say(peer.asking("/slow"))
    peer.say(peer.asking("/quick"), 4)
    assert bench.publisher.paths == ["/slow", "/quick"]
    assert isinstance(*peer.heard(2), Ready)


def test_a_feeds_next_parcel_is_made_before_it_is_asked_for_and_only_once(bench):
    peer = bench.start().peer().prove()
    peer.say(peer.asking_on(1), 1)
    assert bench.publisher.paths == ["1", "2"]
    assert isinstance(peer.say(peer.asking_on(2), 0.01)[-1], Ready)
    bench.run(1)
    assert bench.publisher.paths == ["1", "2", "3"]


def test_a_parcel_made_ahead_is_for_the_same_request_alone_and_not_for_long(bench):
    peer = bench.start().peer().prove()
    peer.say(peer.asking_on(1), 1)
    peer.say(peer.asking_on(2, robot="other"), 70)
    assert bench.publisher.paths == ["1", "2", "2"]
    peer.say(peer.asking_on(2), 1)
    assert bench.publisher.paths == ["1", "2", "2", "2", "3"]


def test_nothing_is_made_ahead_while_the_site_is_read(bench):
    peer = bench.start().peer().prove()
    bench.publisher.revision = None
    peer.say(peer.asking_on(1), 1)
    assert bench.publisher.paths == ["1"]


def test_nothing_is_made_ahead_while_others_wait(bench):
    peer = bench.start().peer().prove()
    peer.say(peer.asking_on(1))
    peer.say(peer.asking("/waiting"), 1)
    assert bench.publisher.paths == ["1", "/waiting"]


def test_a_failure_in_making_ahead_does_not_touch_the_parcel_before(bench):
    peer = bench.start().peer().prove()
    peer.say(peer.asking_on(1), 0.05)
    bench.publisher.outcomes = [Answer(b"parcel", 0, "2"), Unavailable("down")]
    (ready,) = peer.heard(1)
    assert peer.pull(ready)[0].data == b"parcel"


def test_queued_is_said_only_after_the_commit(bench):
    peer, commit = bench.start().peer().prove(), Deferred()
    bench.database.run = lambda *work: commit
    assert peer.say(ask := peer.asking()) == peer.say(ask, 1) == bench.publisher.paths == []
    commit.callback(None)
    assert [type(reply) for reply in peer.heard(1)] == [Queued, Ready]


def test_a_stop_in_mid_job_loses_nothing_however_long_it_lasts(bench):
    peer, person = bench.start().peer().prove(), bench.peer("127.0.0.1", 2200)
    peer.say(ask := peer.asking())
    person.say(b"u#127.0.0.1 /typed L 0 0 00")
    assert bench.publisher.paths == ["/"]
    bench.stop()
    bench.run(2 * queue.LIFETIME)
    bench.start()
    assert [reply.id for reply in peer.heard(1)] == [ask.id]
    assert person.heard() == [b"LINKS http://site.test/typed\n"]


def test_a_robot_finishes_though_the_server_restarts_in_mid_pull(bench):
    bench.start().publisher.size = 500_000
    asking = bench.robot().ask(bench.order(key=bench.key.public))
    bench.run(10, until=lambda: bench.udp.tally.bytes_sent > 100_000)
    bench.start()
    assert bench.network.result(asking).records


def test_a_request_queued_for_the_site_that_was_served_before_is_refused(bench):
    peer = bench.start(idle=50).peer().prove()
    peer.say(ask := peer.asking())
    bench.start("http://other.test")
    assert (peer.heard(1), bench.rows()) == ([Refused(ask.id, RefusalReason.SITE)], 0)


def test_a_full_disk_refuses_new_requests_and_still_answers_the_old(bench, logged):
    peer = bench.start(idle=50).peer().prove()
    bench.database.connection.value("PRAGMA max_page_count = 1")
    replies = [peer.say(peer.asking("/" + "x" * 900))[0] for _ in range(10)]
    taken = {reply.id for reply in replies if isinstance(reply, Queued)}
    assert (replies[-1].reason, replies[-1].retry_after) == (RefusalReason.UNAVAILABLE, 30)
    assert len(logged) == 1
    bench.machine_is(idle=1)
    assert {ready.id for ready in peer.heard(5)} == taken != set()


def test_a_job_whose_worker_died_is_tried_again(bench):
    bench.start().publisher.outcomes = [WorkerDied("killed"), OSError("no space")]
    assert bench.network.result(bench.robot().ask(bench.order())).records
    assert len(bench.publisher.paths) == 3


def test_a_job_that_keeps_failing_is_refused_in_the_end(bench):
    peer = bench.start().peer().prove()
    bench.publisher.outcomes = [WorkerDied("killed")] * 100
    _, refused = peer.say(peer.asking(), 300)
    assert (refused.reason, refused.retry_after, bench.rows()) == (RefusalReason.UNAVAILABLE, 60, 0)


def test_a_source_that_is_down_is_a_refusal_with_a_time(bench):
    bench.start().publisher.outcomes = [Unavailable("the origin is down")]
    answer = bench.peer("127.0.0.1", 2200).say(b"u#127.0.0.1 / L 0 0 00", 1)
    assert answer == [b"ERROR unavailable: ask again in 60 s\n"]


def test_a_bug_is_logged_and_costs_only_its_own_request(bench, logged):
    peer = bench.start().peer().prove()
    bench.publisher.outcomes = [ZeroDivisionError()]
    assert [type(peer.say(peer.asking(), 1)[-1]) for _ in "12"] == [Refused, Ready]
    assert logged.pop()["log_failure"].check(ZeroDivisionError)
