"""What any released EROS stored or sent is read whole by this one. Each numbered folder is a version."""

import json
import os
import re
import shutil
from base64 import b64decode
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from twisted.internet.defer import Deferred, execute

import eros as api
from eros import summary
from eros.apps.search.index import update
from eros.apps.web import views
from eros.client import Order
from eros.core import urls
from eros.protocol import files
from eros.protocol.messages import Ask, Chunk, Pull, Ready, decode, encode, new_id
from eros.protocol.parcel import unpack
from eros.server.catalog import catalog, documents
from eros.server.notices import NoticeService
from eros.server.status import Tally
from eros.server.udp.queue import open_queue
from eros.store.location import Location
from eros.store.reports import url_report
from tests.formats import dumps, scene
from tests.formats.scene import FED, HOSTED, HOSTED_FILES, PLAIN
from tests.support.parts import heeding_permissions, make_read_only, make_writable
from tests.support.postgres import for_a_reader, location
from tests.support.robot import eros, where
from tests.support.simulated import world

__all__ = ["location", "world"]

VERSIONS = sorted(Path(__file__).parent.glob("[0-9]*"), key=lambda folder: int(folder.name))
LATER = 3 * 3600  # than anything in the samples
TITLES = {
    f"{PLAIN}/": "Plain",
    f"{PLAIN}/new": "Moved and edited",
    f"{PLAIN}/twin": "Twin",
    f"{FED}/": "Fed",
    f"{FED}/a%C3%B1o.html": "Año",
    f"{FED}/edited.html": "Edited",
    f"{FED}/run.php": "Script",
}
CHANGED = {f"{PLAIN}/", f"{PLAIN}/new", f"{FED}/edited.html", f"{FED}/deleted.html"}
READERS = (
    "export --all",
    "export --format chunks",
    "search about --json",
    "status --json",
    "stats --json",
    "graph export",
    f"why {PLAIN}/late",
)


class Samples:
    def __init__(self, folder):
        self.folder = folder

    def text(self, name):
        return (self.folder / name).read_text("utf-8")

    def objects(self, name):
        return [json.loads(line) for line in self.text(name).split("\n") if line]

    def load(self, location, prefix=""):
        if location.database:
            dumps.load_postgres(self.text(f"{prefix}postgresql.sql"), location.database)
        else:
            dumps.load_sqlite(self.text(f"{prefix}robot.sql"), location.state / "robot.db")
        return location

    def datagrams(self):
        return [each["head"].encode() + b64decode(each["body"]) for each in self.objects("datagrams.jsonl")]

    def orders(self):
        return [msgspec.convert(each["order"], Order) for each in self.objects("parcels.jsonl")]


@pytest.fixture(params=VERSIONS, ids=lambda folder: f"version {folder.name}")
def samples(request):
    return Samples(request.param)


@pytest.fixture(params=VERSIONS[1:], ids=lambda folder: f"version {folder.name}")
def later(request):
    """Version 1 has no samples of a feed's files, a maze, the catalog or a notice."""
    return Samples(request.param)


@pytest.fixture
def stored(samples, location):
    """The crawl as its own version left it. No writer has opened it, which would upgrade it."""
    return samples.load(location)


@pytest.fixture(params=["as it was stored", "upgraded"])
def readable(request, stored):
    if request.param == "upgraded":
        stored.open().close()
    return stored


@pytest.fixture
def server_state(samples, world):
    """The sites as the samples left them, and the state of the server, which has yet to start."""
    dumps.load_sqlite(samples.text("queue.sql"), (state := world.folder / "server") / "queue.db")
    if (samples.folder / "catalog.sql").exists():
        dumps.load_sqlite(samples.text("catalog.sql"), state / "catalog.db")
    shutil.copy(samples.folder / "server.key", state / "key")
    shutil.copy(samples.folder / "server.json", state)
    for edition in scene.EDITIONS:
        scene.publish(world, edition)
    world.run(LATER)
    return state


def as_then(now, then):
    """Today's value as JSON, without the fields that have been added since."""
    now = json.loads(msgspec.json.encode(now))
    if isinstance(then, dict):
        return {name: as_then(now[name], then[name]) for name in then if name in now}
    if isinstance(then, list):
        return [as_then(*pair) for pair in zip(now, then, strict=True)]
    return now


class Robot:
    """Speaks to the server a datagram at a time, and has a token."""

    def __init__(self, world):
        self._world, self._heard = world, []
        self._socket = world.network.socket("203.0.113.2")
        self._socket.receiver = lambda data, peer, local: self._heard.append(decode(data))
        self.token = self.say(Ask(new_id()))[0].token

    def say(self, message):
        self._socket.send(encode(message), scene.SERVER)
        self._world.run(10)
        heard, self._heard[:] = list(self._heard), []
        return heard

    def parcel(self, order, ask):
        ready = self.say(msgspec.structs.replace(ask, token=self.token))[-1]
        chunks = self.say(Pull(order.id, self.token, ready.tag, tuple(range(64))))
        return order.read(b"".join(chunk.data for chunk in chunks))


def test_the_newest_samples_are_of_todays_schemas(tmp_path):
    """If this fails, a schema has changed without a new version of the samples: see `make.py`."""
    newest, then, now = Samples(VERSIONS[-1]), tmp_path / "then", tmp_path / "now"
    Location(now).open().close()
    open_queue(now)[0].close()
    catalog.open_catalog(now).close()
    for name in "robot", "queue", "catalog":
        dumps.load_sqlite(newest.text(f"{name}.sql"), then / f"{name}.db")
        assert dumps.sqlite_schema(then / f"{name}.db") == dumps.sqlite_schema(now / f"{name}.db")


def test_an_export_gives_every_record_as_it_did(samples, readable):
    records = eros("export", "--all", *where(readable)).json
    assert records == samples.objects("records.jsonl")
    pages = [each for each in records if "text" in each]
    assert {each["url"]: each["title"] for each in pages} == TITLES
    assert {each["via"] for each in pages} == {"eros", "http"}


def test_what_was_known_of_each_url_is_known_still(samples, readable):
    then = samples.objects("dossiers.jsonl")
    with closing(readable.open_to_read()) as db, db.reading():
        assert as_then([url_report(db, each["url"]) for each in then], then) == then


def test_an_exports_cursor_gives_just_what_changed_after_it(samples, readable, tmp_path):
    cursor = shutil.copy(samples.folder / "export.cursor", tmp_path)
    news = eros("export", "--since", cursor, *where(readable)).json
    assert sorted(each["url"] for each in news) == sorted(CHANGED)


def test_a_readers_cursor_gives_just_what_changed_after_it(samples, readable):
    with api.Reader(readable.state, database=readable.database) as reader:
        changes = reader.changes(*samples.objects("reader.cursor"))
        assert sorted(each.url for each in changes) == sorted(CHANGED)


def test_without_the_right_to_write_the_commands_say_what_they_say_after_an_upgrade(stored, tmp_path):
    def said(location):
        options = {"before": heeding_permissions(), "cwd": stored.state}
        options["env"] = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
        told = {each: eros(*each.split(), *where(location), **options).stdout for each in READERS}
        return {each: re.sub(r'"(freshness|age)":[^,}]*', "", text) for each, text in told.items()}

    stored.state.mkdir(exist_ok=True)
    make_read_only(stored.state)
    before = said(Location(stored.state, stored.database and for_a_reader(stored.database)))
    assert len(list((tmp_path / "cache" / "eros").glob("search*.db"))) == 1
    assert f"{PLAIN}/new" in before["search about --json"]
    assert all(before.values())
    make_writable(stored.state)
    stored.open().close()
    assert said(stored) == before


def test_the_web_ui_shows_what_it_shows_after_an_upgrade(stored):
    def shown():
        update(stored)
        asked = {"search": {"q": "about"}, "crawl": {}, "page": {"url": f"{PLAIN}/new"}}
        return [
            views.answer(views.UiRequest(stored, 0, f"/api/{name}", asked[name], 0, None)) for name in asked
        ]

    before = shown()
    assert [reply.status for reply in before] == [200] * 3
    stored.open().close()
    assert shown() == before


@pytest.mark.usefixtures("server_state")
def test_the_crawl_goes_on_from_its_open_request_and_its_pending_urls(samples, stored, world):
    pending = {each["url"] for each in samples.objects("dossiers.jsonl") if each["state"] == "pending"}
    with closing(stored.open()) as db:
        [(open_request,)] = db.all("SELECT request FROM requests")
        # A robot that could not find their rows would fetch them for ever.
        assert all(url_report(db, url) for url in pending)
    world.location = stored
    scene.serve(world)

    fetched = world.crawl("--delay=0")

    asked = [each.data for each in world.network.sent if each.data.startswith(b"EROS/1 ASK")]
    assert decode(asked[0]).id == open_request
    assert f"{PLAIN}/late" in pending
    assert sorted(fetched) == sorted(pending)
    with world.reading() as reader:
        pages = {page.url: page for page in reader.pages()}
    late = {f"{FED}/late.html": "Late by EROS", f"{PLAIN}/late": "Late by HTTP"}
    assert {url: page.title for url, page in pages.items()} == TITLES | late
    assert all(pages[url].body and pages[url].markdown for url in late), "the summary options were lost"


def test_a_stopped_server_tells_its_key_and_its_queue(samples, server_state):
    open_queue(server_state)[0].close()
    [status], [key] = eros("status", "--json", "--state", server_state).json, samples.objects("server.key")
    assert (status["site"], status["key"], status["queued"]) == (FED, key["public"], 1)


@pytest.mark.usefixtures("server_state")
def test_the_queued_request_is_answered_unasked_and_under_its_own_key(samples, world):
    dumps.load_sqlite(samples.text("robot.sql"), world.location.state / "robot.db")
    with closing(world.location.open()) as db:
        order = msgspec.json.decode(db.value('SELECT "order" FROM requests'), type=Order)
    assert scene.serve(world) == order.key

    world.run(10)

    [announcement] = (decode(each.data) for each in world.network.sent)
    assert (type(announcement), announcement.id) == (Ready, order.id)
    parcel = Robot(world).parcel(order, Ask(order.id))
    assert "Late by EROS" in [record.title for record in parcel.records]
    assert parcel.head.options == order.request.options


def test_every_datagram_says_what_it_said(samples):
    messages = list(map(decode, samples.datagrams()))
    then = [each["fields"] for each in samples.objects("datagrams.jsonl")]
    assert as_then(messages, then) == then
    verbs = "Ask Token Queued Ready Pull Chunk Done Refused Versions"
    assert {type(message).__name__ for message in messages} >= set(verbs.split())


def test_the_parcels_open_sealed_or_not(samples):
    messages, parcels = list(map(decode, samples.datagrams())), samples.objects("parcels.jsonl")
    tags = {each.id: each.tag for each in messages if isinstance(each, Ready)}
    assert {bool(order.key) for order in samples.orders()} == {True, False}
    for order, then in zip(samples.orders(), parcels, strict=True):
        chunks = [each.data for each in messages if isinstance(each, Chunk) and each.tag == tags[order.id]]
        parcel = order.read(b"".join(chunks))
        assert as_then(parcel.head, then["head"]) == then["head"]
        assert as_then(parcel.records, then["records"]) == then["records"]


@pytest.mark.usefixtures("server_state")
def test_todays_server_answers_the_requests_sealed_or_not(samples, world):
    asks = {each.id: each for each in map(decode, samples.datagrams()) if isinstance(each, Ask) and each.body}
    scene.serve(world)
    robot = Robot(world)
    for order, then in zip(samples.orders(), samples.objects("parcels.jsonl"), strict=True):
        said = [(record.url, record.title) for record in robot.parcel(order, asks[order.id]).records]
        assert said == [(record["url"], record.get("title")) for record in then["records"]]


def test_every_file_of_a_feed_is_reached_from_its_index(later):
    left = {file.name: file.read_bytes() for file in (later.folder / "feed").iterdir()}

    def records(name):
        data = left.pop(name)
        assert files.is_named(data, name)
        if files.is_list(name):
            return [record for entry in files.read_list(data) for record in records(entry.name)]
        return unpack(data, urls.origin(HOSTED)).records

    index = files.read_index(left.pop(files.INDEX))
    layers = {layer.name: records(layer.root) for layer in index.layers}
    assert (index.site, [*layers], left) == (HOSTED, ["summary", "text", "markdown"], {})
    for found in layers.values():
        assert sum(record.author == "Ana Ruiz" for record in found) == len(HOSTED_FILES)


def test_a_robot_takes_the_records_from_a_feed_that_it_took_then(later, world):
    scene.host(world, later.folder / "feed")
    world.crawl(HOSTED, "--delay=0", "--markdown")
    then = [each for each in later.objects("feed-records.jsonl") if each.get("via") == "eros"]
    assert len(then) >= len(HOSTED_FILES) - 1
    with world.reading() as reader:
        for each in then:
            del each["fetched_at"]
            assert as_then(reader.get(each["url"]), each) == each


def test_a_crawl_keeps_its_feeds_files_and_its_mazes(later, location, world):
    then = later.objects("feed-records.jsonl")
    assert eros("export", "--all", *where(later.load(location, "feed-"))).json == then
    avoided = {each["url"] for each in then if "action=edit" in each["url"] and not each["status"]}
    world.location = location
    world.run(LATER)
    scene.host(world, later.folder / "feed")

    fetched = world.crawl("--delay=0", "--refresh")

    assert len(avoided) > 5
    assert avoided.isdisjoint(fetched)
    assert [url for url in fetched if url.startswith(f"{HOSTED}eros/")] == [f"{HOSTED}eros/index.json"]


def test_a_catalog_gives_its_documents(later, tmp_path):
    """Its digests are of use only to the summarizer that made them."""
    dumps.load_sqlite(later.text("catalog.sql"), tmp_path / catalog.FILE)
    with closing(catalog.open_catalog(tmp_path)) as db:
        pages = {entry.key: entry for entry in catalog.entries(db, "listed AND status = 200")}
        assert f"{FED}/edited.html" in catalog.links(db, pages[f"{FED}/"])
        bodies = [documents.response_in(catalog.stored_response(db, key)).body for key in pages]
        assert len(bodies) == 3
        assert all(body.startswith(b"<!doctype html>") for body in bodies)
        if later.objects("parcels.jsonl")[0]["head"]["summarizer"] == summary.VERSION:
            rows = db.all("SELECT short_digest, content, inventory FROM documents WHERE content IS NOT NULL")
            assert {"Fed", "Año", "Edited"} <= {documents.digest_in(*row).content.title for row in rows}


async def test_a_notice_that_waited_is_taken(later, reactor, tmp_path):
    shutil.copy(later.folder / "waiting.notice", tmp_path)
    told = Deferred()
    service = NoticeService(
        reactor, tmp_path, lambda urls: execute(told.callback, urls), Tally(), told.errback
    )
    service.startService()
    assert await told == {f"{FED}/edited.html"}
    await service.stopService()


def test_adding_a_url_to_an_older_store_says_where_the_backup_is(tmp_path):
    dumps.load_sqlite(Samples(VERSIONS[0]).text("robot.sql"), tmp_path / "robot.db")
    [backup] = re.findall("stays in (.*)", eros("add", "--state", tmp_path, f"{PLAIN}/more").stderr)
    assert Path(backup).is_file()
