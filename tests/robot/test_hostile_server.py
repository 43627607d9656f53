"""A server whose parcels are well formed, and made to harm."""

from itertools import count

import pytest
from msgspec import json

from eros.core.options import SummaryOptions
from eros.protocol.parcel import ParcelHead, pack
from eros.server.catalog.packing import Answer
from eros.server.publisher import Publisher
from tests.support.publisher import write
from tests.support.simulated import world
from tests.support.web import page

__all__ = ["world"]

SITE = "http://site.test"


@pytest.fixture
def feed(world, monkeypatch):
    """Crawls a site whose server says "use HTTP" to any name, and whose feed is what `records()` gives."""

    def crawl(records, end="done"):
        async def answer(self, request, **_):
            head = ParcelHead(site=SITE, options=SummaryOptions(), summarizer=1, cursor="c", end=end)
            return Answer(pack(head, map(json.encode, records() if request.prefix else ()), ["gzip"]), 0)

        monkeypatch.setattr(Publisher, "answer", answer)
        world.serve(SITE, write(world.folder / "www", {"index.html": ""}))
        world.web.routes[f"{SITE}/"] = page("Home")
        world.crawl(f"{SITE}/")
        with world.reading() as reader:
            return {record.url: record for record in reader.everything()}

    return crawl


def record(url, **fields):
    return {"url": url, "status": 200, "hash": url, "title": url, "text": "words", "links": []} | fields


def test_records_for_other_sites_are_dropped(feed):
    elsewhere = ["http://other.test/", "http://site.test.other.test/", "http://site.test@other.test/"]
    assert feed(lambda: map(record, [*elsewhere, f"{SITE}/a"])).keys() == {f"{SITE}/", f"{SITE}/a"}


def test_sizes_that_add_up_past_any_integer_are_borne(feed):
    assert len(feed(lambda: [record(f"{SITE}/{n}", size=2**53 - 1) for n in range(1100)])) == 1101


def test_a_feed_that_goes_round_is_left_for_http(feed, logged):
    turns = count()
    assert feed(lambda: [record(f"{SITE}/{next(turns) % 3}")], end="more")[f"{SITE}/"].via == "http"
    assert any("does not end" in str(event.get("error")) for event in logged)
