import random

import pytest

from eros.core.errors import UsageError
from eros.core.records import Record
from eros.store import runs
from eros.store.changes import ChangeCursor
from eros.store.reader import reading
from eros.store.records import held_near
from tests.support.store import A, B, record
from tests.support.web import prose


def test_pages_are_read_in_the_order_of_their_bytes(store):
    store.start(A + "/")
    for name in "a", "_", "B":
        store.receive(f"{A}/{name}")
    assert store.pages() == [A + "/B", A + "/_", A + "/a"]


def test_a_reader_keeps_its_view_while_the_crawl_goes_on(store):
    store.start(A + "/")
    store.receive(A + "/")
    with reading(store.location) as reader:
        store.receive(A + "/later")
        assert [page.url for page in reader.pages()] == [A + "/"]


def test_the_shortest_url_stands_for_its_duplicates_whichever_came_first(store):
    store.start(A + "/", B + "/")
    store.receive(A + "/longer", text="The same")
    store.receive(B + "/x", text="The same")
    assert store.pages() == [B + "/x"]
    assert store.read(lambda reader: [reader.get(A + "/longer").duplicate_of]) == [B + "/x"]


def test_near_twins_are_duplicates_only_under_one_title(store):
    store.start(A + "/")
    for name, title in {"a": "One", "b": "One", "c": "Another"}.items():
        store.receive(f"{A}/{name}", title=title, text=f"{prose(1, 600)} {name}")
    assert store.pages() == [A + "/a", A + "/c"]


def test_the_change_log_has_what_changed_or_went_and_nothing_else(store):
    store.start(A + "/")
    for name in "same", "changed", "gone":
        store.receive(f"{A}/{name}")
    (cursor,) = store.read(lambda reader: [reader.changes.end()])
    assert +store.receive(A + "/same", size=5).tally == {"unchanged": 1}
    assert +store.receive(A + "/changed", text="News").tally == {"changed": 1}
    assert store.run(store.receiving(Record(A + "/gone", 404))).totals.pages == -1
    changes = store.read(lambda reader: reader.changes.records(cursor))
    assert [(each.url, each.status) for each in changes] == [(A + "/changed", 200), (A + "/gone", 404)]
    assert len(store.about(A + "/changed").history) == 2


def test_the_record_options_are_kept_and_change_only_on_a_refresh(store):
    store.run(runs.adopt_options, {"keywords": 5}, False)
    store.start(A + "/")
    store.receive(A + "/")
    assert store.run(runs.adopt_options, {}, False).summary.keywords == 5
    with pytest.raises(UsageError, match=r"another --keywords \(5\)"):
        store.run(runs.adopt_options, {"keywords": 6}, False)
    assert store.run(runs.enter, "next", {"keywords": 5}, "rules", True, store.now).summary.keywords == 5
    assert store.about(A + "/").state == "pending"
    assert store.run(runs.adopt_options, {"keywords": 6}, True).summary.keywords == 6


def test_work_that_fails_is_undone_and_spares_its_neighbours(store):
    def adding(name, divisor):
        return lambda db: db.execute("INSERT INTO settings VALUES ($1, '')", name) / divisor

    first, failed, last = store.db.perform([adding("x1", 1), adding("x2", 0), adding("x3", 1)])
    assert (first, type(failed), last) == (1, ZeroDivisionError, 1)
    assert store.db.all("SELECT name FROM settings WHERE name LIKE 'x_' ORDER BY name") == [("x1",), ("x3",)]


def test_whoever_follows_the_change_log_knows_which_pages_are_duplicates(store):
    chance, held, cursor = random.Random(1), {}, ChangeCursor()
    names = [f"{origin}/{'x' * length}" for origin in (A, B) for length in range(1, 4)]
    store.start(A + "/", B + "/")
    for _ in range(25):
        for _ in range(chance.randint(1, 4)):
            url, canonical = chance.choice(names), chance.choice([*names, *[None] * 9])
            text = f"{prose(chance.randrange(3), 300)} {chance.choice('ab')}"
            found = record(url, text=text, title=chance.choice([url, "One"]), canonical=canonical)
            store.run(store.receiving(found if chance.random() < 0.8 else Record(url, 404)))
        with reading(store.location) as reader:
            changes, cursor = list(reader.changes.records(cursor)), reader.changes.end()
            held |= (news := {each.url: each for each in changes})
            assert len(news) == len(changes)
            assert held == {each.url: each for each in reader.everything() if each.status}


def test_a_page_that_leaves_its_twin_gives_way_however_often_it_changes_after(store):
    store.start(A + "/")
    for name in "a", "bb":
        store.receive(f"{A}/{name}", text="The same")
    (cursor,) = store.read(lambda reader: [reader.changes.end()])
    for text in "Other", "Yet another":
        store.receive(A + "/a", text=text)
    changes = store.read(lambda reader: reader.changes.records(cursor))
    assert [each.text for each in changes] == ["Yet another", "The same"]


def test_the_pages_held_near_one_are_its_neighbours_that_have_other_content(store):
    store.start(A + "/")
    for name, said in {"a": "One", "b": "Two", "c": "Three", "copy": "Three", "d": "Four"}.items():
        store.receive(f"{A}/{name}", text=said)
    assert [url for url, _ in store.db.transact(held_near, A + "/c")] == [A + "/d", A + "/b"]
