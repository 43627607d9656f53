"""A crawl that an older summarizer stored, on a site that does not change."""

from contextlib import closing

import pytest
from msgspec import json
from msgspec.structs import replace
from twisted.logger import capturedLogs, formatEvent

from eros.core.records import read_record
from eros.policy.revisit import DAY
from eros.server.catalog import selection
from tests.support.publisher import write
from tests.support.simulated import world
from tests.support.web import links, page

__all__ = ["world"]

SITE = "http://site.test"
FILES = {"": page("Home", links("a.html", "b.html")), "a.html": page("A"), "b.html": page("B")}


@pytest.fixture(params=["http", "eros", "eros, whose server has gone"])
def old_crawl(request, world):
    world.web.routes |= {f"{SITE}/{name}": html for name, html in FILES.items()}
    if request.param != "http":
        files = {name or "index.html": html for name, html in FILES.items()}
        world.serve(SITE, write(world.folder / "www", files))
    world.crawl(f"{SITE}/")
    age(world)
    if "gone" in request.param:
        world.stop_server()
    world.run(60)


def age(world):
    with closing(world.location.open()) as db, db.writing():
        db.execute("DELETE FROM settings WHERE name = 'summarizer'")
        for id, data in db.all("SELECT id, record FROM records WHERE content_key IS NOT NULL"):
            aged = json.encode(replace(read_record(data), text="old"))
            db.execute("UPDATE records SET record = $1 WHERE id = $2", aged, id)


def old_pages(world):
    with world.reading() as reader:
        return sum(each.text == "old" for each in reader.pages())


def told(world, *arguments):
    with capturedLogs() as events:
        world.crawl(*arguments)
    return [said for said in map(formatEvent, events) if "another version" in said]


def test_the_user_is_told_until_a_refresh_has_renewed_every_page(world, old_crawl):
    for _ in range(2):
        (said,) = told(world)
        assert "3 pages" in said
        assert "--refresh" in said
        assert old_pages(world) == 3
    assert told(world, "--refresh")
    assert old_pages(world) == 0
    assert told(world) == []
    before = len(world.web.hits)
    world.crawl("--refresh")
    assert 200 not in {hit.status for hit in world.web.hits[before:]}


def test_revisits_renew_every_page(world, old_crawl):
    world.stay()
    world.run(30 * DAY, until=lambda: world.robot.tally["changed"] == 3)
    assert old_pages(world) == 0


def test_a_feed_that_was_left_half_read_starts_over_too(world, monkeypatch):
    monkeypatch.setattr(selection, "FULL_BYTES", 1)
    files = {f"{n}.html": page(f"Page {n}") for n in range(9)}
    world.serve(SITE, write(world.folder / "www", files | {"index.html": page("Home", links(*files))}))
    world.begin(f"{SITE}/")
    world.run(60, until=lambda: world.robot.pages > 3)
    world.stop()
    age(world)
    assert 3 < old_pages(world) < 10
    world.crawl("--refresh")
    assert old_pages(world) == 0
