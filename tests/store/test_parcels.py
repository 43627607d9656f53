import pytest

from eros.core.addresses import Address
from eros.core.options import SummaryOptions
from eros.protocol.orders import Order
from eros.protocol.parcel import ParcelHead
from eros.protocol.requests import Request
from eros.store import errands, pages, parcels, requests, robots, scopes
from eros.store.keys import url_key
from tests.support.store import A, record


@pytest.fixture(autouse=True)
def begun(store):
    store.start(A + "/")
    store.receive(A + "/", "a", "b")


def place(store, *urls, **feed):
    order = Order.new(Address("192.0.2.1", 2100), None, Request(A, urls=urls, **feed))
    store.run(requests.open_request, store.leases[A], order, [*map(url_key, urls)])
    return order


def delivery(order, *records, use_http=(), **head):
    head = ParcelHead(site=A, options=SummaryOptions(), summarizer=1, **head)
    return parcels.Delivery(order, head, [*map(pages.Arrival, records)], [*use_http])


def keep(store, parcel):
    intake = pages.Intake(store.plan)
    return store.run(parcels.store, store.leases[A], store.source(A), intake, parcel, store.now)


def assign(store, order):
    brief = errands.Brief(store.source(A), "opic", store.plan.rules, store.plan.revisits)
    return store.run(errands.assign, store.leases[A], order, brief)


def poll(destination):
    return destination.run(errands.poll, destination.name, [])[1]


def complete(destination, errand):
    parcel, intake = delivery(errand.order, record(A + "/a")), pages.Intake(destination.plan)
    return destination.run(errands.complete, destination.name, errand, intake, parcel, 0.0)


def test_a_parcel_is_stored_once_and_what_it_leaves_out_is_pending_again(store):
    order = place(store, A + "/a", A + "/b")
    assert store.run(requests.open_orders, store.leases[A]) == [order]
    assert keep(store, delivery(order, record(A + "/a"))).pages == 1
    assert keep(store, delivery(order, record(A + "/b"))).pages == 0
    assert (store.pages(), store.select()) == ([A + "/", A + "/a"], [A + "/b"])


def test_a_feed_moves_its_cursor_with_its_records(store):
    first = place(store, prefix=A + "/")
    keep(store, delivery(first, record(A + "/a", "c"), cursor="1", end="more"))
    assert store.run(scopes.wanted_feed, store.leases[A]) == (A + "/", "1")
    keep(store, delivery(place(store, prefix=A + "/"), use_http=[A + "/b"], cursor="2", end="done"))
    assert store.run(scopes.wanted_feed, store.leases[A]) is None
    assert store.about(A + "/b").by_http
    assert sorted(store.select()) == [A + "/b", A + "/c"]


def test_after_a_reset_what_goes_unmentioned_is_asked_for_by_name(store):
    both = record(A + "/a"), record(A + "/b")
    keep(store, delivery(place(store, prefix=A + "/"), *both, cursor="1", end="done"))
    keep(store, delivery(place(store, prefix=A + "/"), both[0], cursor="2", end="done", reset=True))
    assert store.select() == [A + "/b"]


def test_a_feed_that_is_done_without_leaves_its_pages_to_be_asked_for(store):
    keep(store, delivery(place(store, prefix=A + "/"), record(A + "/a"), cursor="1", end="done"))
    store.run(scopes.want_revisits, store.leases[A], 1e9)
    store.run(scopes.pass_over, store.leases[A], A + "/", 2e9, 2e9)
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
    (errand,) = poll(dead)
    dead.fall_silent(robots.SILENCE_SECONDS + 2)
    assert store.run(errands.standing, store.leases[A], order) == errands.Standing()
    poll(live := join("live"))
    assign(store, order)
    assert poll(live) == [errand]
    assert [complete(dead, errand), complete(live, errand), complete(live, errand)] == [False, True, False]
    assert store.run(errands.standing, store.leases[A], order).report.tally == {"new": 1}


def test_a_destination_tells_of_a_busy_server_and_gives_back_what_it_cannot_get(store, join):
    poll(destination := join("one"))
    assign(store, order := place(store, A + "/a"))
    (errand,) = poll(destination)
    destination.run(errands.note_queued, "one", errand, True)
    assert store.run(errands.standing, store.leases[A], order).queued
    destination.run(errands.give_back, "one", errand)
    assert store.run(errands.standing, store.leases[A], order).returned
