from eros.policy.judge import Failed, Retry
from eros.policy.links import Discovery, FoundLink, Role
from eros.policy.outcomes import Failure, Move
from eros.policy.scope import OUT_OF_SCOPE, Start
from eros.policy.states import Event
from eros.store import links, runs
from tests.support.store import A, B, record


def test_a_url_goes_from_pending_to_received(store):
    url, states = A + "/", []
    for step in (
        lambda: store.start(url),
        store.select,
        lambda: store.write(outcomes=[Move(url, Event.REQUESTED)]),
        lambda: store.receive(url),
    ):
        step()
        states.append(store.about(url).state)
    assert states == ["pending", "selected", "requested", "received"]
    figures = store.totals()
    assert (figures.pages, figures.urls["received"], figures.robots) == (1, 1, 1)


def test_the_best_go_first_and_a_refused_one_is_skipped_with_its_reason(store):
    store.start(A + "/")
    store.receive(A + "/", "a", "b", "liked")
    store.receive(A + "/a", "liked")
    assert store.select(1) == [A + "/liked"]
    store.write(outcomes=[Move(url, Event.REFUSED, "no") for url in store.select()])
    assert (store.about(A + "/b").state, store.about(A + "/b").reason) == ("skipped", "no")


def test_a_site_is_due_until_nothing_is_left_in_hand_or_pending(store):
    store.start(A + "/")
    assert store.select() == [A + "/"]
    store.end()
    assert store.round().leases
    assert store.select() == [A + "/"]
    store.receive(A + "/")
    store.end()
    assert store.round().next_due is None


def test_a_failure_is_tried_again_at_its_time_and_leaves_the_good_record(store):
    store.start(url := A + "/")
    store.receive(url)
    store.write(outcomes=[Failure(url, Failed("bad \0 reply", 503, Retry.SOON), store.now + 60)])
    store.end()
    assert store.round().next_due == store.now + 60
    assert store.pages() == [url]
    store.now += 60
    store.round()
    assert store.select() == [url]


def test_a_site_that_was_given_up_is_taken_up_by_the_next_run(store):
    store.start(A + "/", A + "/x")
    assert store.end(failure="down").totals.tally == {"failed": 2}
    assert not store.round().leases
    store.run(runs.begin, "rules", store.now)
    store.round()
    assert store.select() == [A + "/", A + "/x"]


def test_a_page_comes_up_again_when_its_revisit_is_due(store):
    store.start(A + "/")
    store.receive(A + "/")
    assert store.select(revisits=1) == []
    store.end()
    store.now = store.run(runs.wake_for_revisits, store.now)
    store.run(runs.wake_for_revisits, store.now)
    store.round()
    assert store.select(revisits=1) == [A + "/"]


def test_a_scope_keeps_links_out_until_a_wider_one_opens(store):
    store.start(A + "/docs/")
    store.receive(A + "/docs/", "in", "/out", B)
    assert store.select() == [A + "/docs/in"]
    assert store.about(A + "/out").reason == store.about(B + "/").reason == OUT_OF_SCOPE
    store.start(A + "/")
    store.receive(A + "/")
    assert store.select() == [A + "/out"]


def test_a_link_to_another_site_reaches_another_robot(store, join):
    store.start(A + "/", scope="web")
    assert store.receive(A + "/", B + "/x").woke_sites
    (other := join("other")).round()
    assert other.select(origin=B) == [B + "/x"]


def test_only_the_link_that_wakes_a_site_is_news_for_the_scheduler(store):
    store.start(A + "/", A + "/2", scope="web")
    assert [store.receive(A + path, B + path + "x").woke_sites for path in ("/", "/2")] == [True, False]


def test_a_shorter_way_lessens_the_depth_of_all_that_lies_beyond(store):
    store.start(A + "/")
    for page, targets in {"": ["1", "cut"], "1": ["2"], "2": ["3"], "3": ["4"]}.items():
        store.receive(f"{A}/{page}", *targets)
    assert store.about(A + "/4").depth == 4
    store.receive(A + "/cut", "3")
    store.select()
    assert (store.about(A + "/3").referrer, store.about(A + "/4").depth) == (A + "/cut", 3)


def test_a_url_is_one_however_it_is_spelt_and_however_long(store):
    long = A + "/" + "".join(f"{number:x}" for number in range(2500))
    assert store.start(A + "/~a", A + "/%7Ea", long) == 2
    assert store.start(long) == 0
    assert store.select() == [A + "/~a", long]


def test_one_batch_serves_many_sites_and_their_links_to_one_another(store):
    store.start(A + "/", B + "/")
    updates = store.arrival(record(A + "/", "a", B + "/x")), store.arrival(record(B + "/", A + "/y"))
    assert store.run(store.writing(*updates)).totals.tally == {"new": 2}
    assert (sorted(store.select()), store.select(origin=B)) == ([A + "/a", A + "/y"], [B + "/x"])


def test_a_page_that_comes_nearer_while_it_is_in_hand_passes_that_on(store):
    store.start(A + "/")
    for page, targets in {"": ["1", "cut"], "1": ["2"], "2": ["3"]}.items():
        store.receive(f"{A}/{page}", *targets)
    store.select()
    in_hand = store.arrival(record(A + "/3", "4"))
    store.receive(A + "/cut", "3")
    store.run(store.writing(in_hand))
    assert store.select() == [A + "/4"]
    assert store.about(A + "/4").depth == 3


def test_a_sitemap_waits_until_no_page_is_pending(store):
    store.start(A + "/")
    store.receive(A + "/")
    store.write(links=[FoundLink(A + "/m", Discovery(Role.SITEMAP)), FoundLink(A + "/listed", Discovery())])
    assert store.select() == [A + "/listed", A + "/m"]


def test_pages_that_a_full_crawl_holds_back_wait_for_the_next_run(store):
    store.start(A + "/")
    store.receive(A + "/", "a")
    links.add_starts(store.db, [Start(B + "/")], store.now)
    store.end(new_pages=False)
    assert store.round(new_pages=False) == ([], 0, False, None)
    store.run(runs.begin, "rules", store.now)
    assert sorted(lease.origin for lease in store.round().leases) == [A, B]


def test_a_list_that_is_sorted_on_disk_is_added_whole(store, monkeypatch):
    monkeypatch.setattr(links, "_STARTS_AT_ONCE", 7)
    listed = [f"{site}/{number}" for number in range(20) for site in (A, B)]
    assert store.start(*listed, *listed[:3]) == 40
    assert sorted(store.select() + store.select(origin=B)) == sorted(listed)
