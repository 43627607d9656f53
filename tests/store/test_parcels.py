import pytest

from eros.core.addresses import Address, Trust
from eros.core.options import SummaryOptions
from eros.policy.links import Discovery, FoundLink
from eros.policy.outcomes import Arrival
from eros.protocol.orders import Order
from eros.protocol.parcel import Outline, ParcelHead
from eros.protocol.requests import Request
from eros.store import assignments, batches, robots
from eros.store.assignments import AssignmentState
from tests.support.store import A, record


@pytest.fixture(autouse=True)
def begun(store):
    store.start(A + "/")
    store.receive(A + "/", "a", "b")


def place(store, *urls, **feed):
    order = Order.new(Address("192.0.2.1", 2100), None, Request(A, urls=urls, **feed))
    store.write(opened=order)
    return order


def delivery(order, *records, use_http=(), **head):
    head = ParcelHead(site=A, options=SummaryOptions(), summarizer=1, **head)
    links = [FoundLink(url, Discovery()) for url in use_http]
    return {
        "outcomes": [*map(Arrival, records)],
        "links": links,
        "delivery": batches.Delivery(order.request, head, use_http, order=order),
    }


def keep(store, parcel):
    return store.write(**parcel).totals


def assign(store, order):
    choices = assignments.CrawlerChoices(Trust.TYPED, "opic", store.plan.rules, store.plan.revisits, 2**20)
    return store.run(assignments.assign, store.leases[A], order, choices)


def look(store, order):
    return store.run(assignments.look, store.leases[A], order)


def poll(destination):
    return destination.run(assignments.poll, destination.name, [])[1]


def complete(destination, job):
    updates = [batches.Update(job.lease, job.choices.trust, **delivery(job.order, record(A + "/a")))]
    (update,) = batches.scored(updates, destination.run(batches.context, updates), destination.plan)
    return destination.run(assignments.complete, destination.name, update, Outline(), destination.plan, 1.0)


def test_a_parcel_is_stored_once_and_what_it_leaves_out_is_pending_again(store):
    order = place(store, A + "/a", A + "/b")
    assert store.begin().orders == [order]
    assert keep(store, delivery(order, record(A + "/a"))).pages == 1
    assert keep(store, delivery(order, record(A + "/b"))).pages == 0
    assert (store.pages(), store.select()) == ([A + "/", A + "/a"], [A + "/b"])


def test_a_feed_moves_its_cursor_with_its_records(store):
    first = place(store, prefix=A + "/")
    keep(store, delivery(first, record(A + "/a", "c"), cursor="1", end="more"))
    assert store.selection(0).feeds == [(A + "/", "1")]
    keep(store, delivery(place(store, prefix=A + "/"), use_http=[A + "/b"], cursor="2", end="done"))
    assert store.selection(0).feeds == []
    assert store.about(A + "/b").by_http
    assert sorted(store.select()) == [A + "/b", A + "/c"]


def test_after_a_reset_what_goes_unmentioned_is_asked_for_by_name(store):
    both = record(A + "/a"), record(A + "/b")
    keep(store, delivery(place(store, prefix=A + "/"), *both, cursor="1", end="done"))
    keep(store, delivery(place(store, prefix=A + "/"), both[0], cursor="2", end="done", reset=True))
    assert store.select() == [A + "/b"]


def test_a_feed_that_is_done_without_leaves_its_pages_to_be_asked_for(store):
    keep(store, delivery(place(store, prefix=A + "/"), record(A + "/a"), cursor="1", end="done"))
    store.now = 1e9
    store.begin()
    store.end()
    assert store.about(A + "/a").state == "pending"


def test_requests_are_spread_over_the_destinations(store, join):
    assert not assign(store, place(store, A + "/a"))
    destinations = join("one"), join("two")
    assert [*map(poll, destinations)] == [[], []]
    for number in range(4):
        assert assign(store, place(store, f"{A}/{number}"))
    assert [len(poll(each)) for each in destinations] == [2, 2]


def test_a_dead_destinations_request_goes_to_another_and_is_stored_once(store, join):
    poll(dead := join("dead"))
    assign(store, order := place(store, A + "/a"))
    (job,) = poll(dead)
    dead.fall_silent(robots.SILENCE_SECONDS + 2)
    assert look(store, order) is AssignmentState.ORPHANED
    poll(live := join("live"))
    assign(store, order)
    assert poll(live) == [job]
    assert [complete(dead, job), complete(live, job), complete(live, job)] == [False, True, False]
    assert look(store, order).tally == {"new": 1}


def test_a_destination_tells_of_a_busy_server_and_gives_back_what_it_cannot_get(store, join):
    poll(destination := join("one"))
    assign(store, order := place(store, A + "/a"))
    (job,) = poll(destination)
    destination.run(assignments.note_queued, "one", job, True)
    assert look(store, order) is AssignmentState.QUEUED
    destination.run(assignments.give_back, "one", job)
    assert look(store, order) is AssignmentState.RETURNED
