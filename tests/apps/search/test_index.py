import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from eros.apps.search import index
from eros.apps.search.index import index_file, update
from tests.support.daemons import PROGRAMS
from tests.support.postgres import location
from tests.support.search import Searched
from tests.support.web import Reply, page, prose

__all__ = ["location"]

FRUIT = {"/a": page("Apple"), "/b": page("Banana")}


def entered(searched):
    counts = [0]
    update(searched.location, counts.append)
    return counts[-1]


async def test_the_index_follows_edits_and_deletions(reactor, site, location):
    searched = Searched(site, location)
    await searched.crawl(reactor, FRUIT)
    assert searched.paths("apple") == ["/a"]
    await searched.crawl(reactor, {"/a": page("Apricot"), "/b": Reply(status=410)})
    assert entered(searched) == 2
    assert [searched.paths(word) for word in ("apple", "banana", "apricot")] == [[], [], ["/a"]]
    assert entered(searched) == 0


async def test_an_index_that_followed_changes_answers_like_a_new_one(reactor, searched):
    options = "--parts", "title,h2,anchors"
    await searched.crawl(reactor, FRUIT | {"/c": page("Cherry", '<a href="/a">ripe fruit</a>')}, *options)
    assert set(searched.paths("ripe")) == {"/a", "/c"}
    await searched.crawl(reactor, {"/c": page("Cherry", '<h2>Fruit</h2><a href="/b">ripe</a>')}, *options)
    followed = searched.results("ripe"), searched.results("fruit")
    assert set(searched.paths("ripe")) == {"/b", "/c"}
    index_file(searched.location).unlink()
    assert (searched.results("ripe"), searched.results("fruit")) == followed


async def test_duplicates_give_one_hit_whichever_came_first(reactor, searched):
    await searched.crawl(reactor, {"/copy": page("Apple")})
    assert searched.paths("apple") == ["/copy"]
    await searched.crawl(reactor, {"/a": page("Apple")})
    assert searched.paths("apple") == ["/a"]


async def test_a_crawl_without_text_is_found_by_title_and_keywords(reactor, searched):
    await searched.crawl(reactor, {"/a": page("Apple", "<p>cider cider</p>")}, "--words", "0")
    assert searched.paths("apple cider") == ["/a"]


async def test_an_interrupted_update_is_taken_up_where_it_stopped(reactor, searched, monkeypatch):
    def interrupt(count):
        raise KeyboardInterrupt

    await searched.crawl(reactor, FRUIT)
    monkeypatch.setattr(index, "_BATCH", 2)
    with pytest.raises(KeyboardInterrupt):
        update(searched.location, interrupt)
    assert entered(searched) == 1
    assert searched.results("site:127.0.0.1").total == 3


def spoil_words(path):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("DELETE FROM page_words_data WHERE id > 10")


def make_newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: path.write_bytes(b"not a database" * 999),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        spoil_words,
        make_newer,
    ],
)
async def test_a_damaged_index_is_made_anew(reactor, searched, spoil):
    await searched.crawl(reactor, FRUIT)
    update(searched.location)
    spoil(index_file(searched.location))
    assert searched.command("apple").stdout.startswith("1. Apple\n")


async def test_an_outdated_index_is_made_anew(reactor, searched, monkeypatch):
    await searched.crawl(reactor, FRUIT)
    assert entered(searched) == 3
    monkeypatch.setattr(index, "FORMAT", "another")
    assert entered(searched) == 3


async def test_the_index_of_an_earlier_crawl_of_the_same_site_is_not_believed(reactor, searched):
    await searched.crawl(reactor, FRUIT)
    update(searched.location)
    for file in searched.location.state.glob("robot.db*"):
        file.unlink()
    await searched.crawl(reactor, {"/a": page("Apricot")})
    assert (searched.paths("apple"), searched.paths("apricot")) == ([], ["/a"])


async def test_the_index_goes_back_with_a_restored_store(reactor, searched, tmp_path):
    store = searched.location.state / "robot.db"
    await searched.crawl(reactor, FRUIT)
    shutil.copy(store, tmp_path / "backup")
    await searched.crawl(reactor, {"/a": page("Apricot")})
    update(searched.location)
    shutil.copy(tmp_path / "backup", store)
    assert (searched.paths("apple"), searched.paths("apricot")) == (["/a"], [])


async def test_several_may_search_a_new_crawl_at_once(reactor, searched):
    await searched.crawl(reactor, {f"/{n}": page(f"Fig {n}", prose(n, 3000)) for n in range(20)})
    argv = [PROGRAMS / "eros", "search", "fig", "--json", "--limit", "99", *searched.where]
    searches = [subprocess.Popen(argv, stdout=subprocess.PIPE) for _ in range(3)]
    (output,) = {search.communicate()[0] for search in searches}
    assert output.count(b"\n") == 20


async def test_without_numpy_the_words_alone_decide(reactor, searched, monkeypatch):
    await searched.crawl(reactor, FRUIT)
    monkeypatch.setitem(sys.modules, "numpy", None)
    assert [hit.score for hit in searched.results("apple", alpha=1).hits] == [1]
