"""Changes, cursors and passes."""

import os
import shutil
from datetime import UTC, datetime

import pytest

from eros.core.errors import UsageError
from eros.core.options import Selectors, SummaryOptions
from eros.core.responses import Response
from eros.protocol.requests import Request
from eros.runtime.connection import StorageError
from eros.runtime.workers import WorkerDied
from eros.server.catalog import catalog, selection
from eros.server.catalog.figures import read_figures
from eros.server.gate import Gate
from eros.server.publisher import NotYet, Unavailable
from eros.server.walk import files
from eros.summary import summarize
from tests.support.publisher import SITE, said, write
from tests.support.web import links, page, prose

SMALL = {"index.html": page("Home", links("a.html", "b.html")), "a.html": page("A"), "b.html": page("B")}
WHOLE = {"/": "Home", "/a.html": "A", "/b.html": "B"}


def wide(count):
    pages = {f"{number:03}.html": page(f"Page {number}") for number in range(count)}
    return pages | {"index.html": page("Home", links(*pages))}


@pytest.fixture
def small_parcels(monkeypatch):
    monkeypatch.setattr(selection, "FIRST_BYTES", 2000)
    monkeypatch.setattr(selection, "FULL_BYTES", 8000)


@pytest.fixture
def parsed(monkeypatch):
    """The URLs of the files that are parsed. Their stamps count at once."""
    urls, parse = [], files.parse
    monkeypatch.setattr(files, "_TICK_SECONDS", -1)
    monkeypatch.setattr(files, "parse", lambda target, *rest: urls.append(target.url) or parse(target, *rest))
    return urls


@pytest.mark.parametrize(
    "options",
    [
        SummaryOptions(),
        SummaryOptions("L", parts=("anchors",)),
        SummaryOptions("C", words=100, parts=("title",)),
        SummaryOptions(words=101, parts=("title", "meta")),
        SummaryOptions(words=5, parts=("h1", "bold", "italic", "ids", "assets"), markdown=True),
    ],
)
def test_a_summary_from_the_catalog_is_the_summary_of_the_page(serve, options):
    html = page(
        "A", f'<h1 id="top">One</h1><b>two</b> <i>three</i><img src="a.png">{links("b")}{prose(1, 200)}'
    )
    served = serve({"a.html": html})
    os.utime(served.root / "a.html", (0, 0))
    headers = ("content-type", "text/html"), ("last-modified", "Thu, 01 Jan 1970 00:00:00 GMT")
    _, expected = summarize(Response(f"{SITE}/a.html", 200, headers, html.encode()), options)
    assert served.ask(Request(SITE, options=options, urls=(expected.url,)), trusted=True).records == (
        expected,
    )


def test_a_refresh_brings_only_what_changed(serve):
    served = serve(SMALL)
    reader = served.reader()
    assert said(reader.read()) == WHOLE
    assert reader.read() == ()
    write(served.root, {"a.html": page("A2", links("c.html")), "c.html": page("C")})
    assert said(reader.read()) == {"/a.html": "A2", "/c.html": "C"}


def test_a_new_footer_changes_the_bytes_and_not_the_summary(serve):
    served = serve(SMALL)
    summaries, documents = served.reader(), served.reader(type="T")
    summaries.read(), documents.read()
    write(served.root, {"a.html": page("A") + "<footer>Built today</footer>"})
    assert summaries.read() == ()
    [record] = documents.read()
    assert record.body.endswith(b"today</footer>")


def test_a_file_is_parsed_again_only_when_touched_even_if_it_keeps_its_size_and_time(serve, parsed):
    served = serve(SMALL | {"sitemap.xml": "<urlset/>"})
    (reader := served.reader()).read()
    before = (served.root / "a.html").stat()
    write(served.root, {"next": page("A").replace("<title>A", "<title>Z")})
    os.utime(served.root / "next", ns=(before.st_atime_ns, before.st_mtime_ns))
    (served.root / "next").replace(served.root / "a.html")
    parsed.clear()
    assert said(reader.read()) == {"/a.html": "Z"}
    assert parsed == [f"{SITE}/a.html"]


def test_gone_is_told_from_unlisted_and_a_new_robot_hears_of_neither(serve):
    served = serve(SMALL)
    (reader := served.reader()).read()
    write(served.root, {"index.html": page("Home")})
    (served.root / "a.html").unlink()
    assert said(reader.read()) == {"/": "Home", "/a.html": 404, "/b.html": "http"}
    assert served.feed() == {"/": "Home"}


def test_a_prefix_narrows_the_feed(serve):
    served = serve({"index.html": page("Home", links("a/b.html", "ab.html")), "a/b.html": page("B")})
    assert served.feed(prefix="/a/") == {"/a/b.html": "B"}


def test_date_goes_by_the_last_change_of_content(serve):
    served = serve(SMALL)
    since = datetime.fromtimestamp(served.now(), UTC)
    assert set(served.feed(date=since).values()) == {"unchanged"}
    assert served.feed(date=datetime(2001, 1, 1, tzinfo=UTC)) == WHOLE
    write(served.root, {"a.html": page("A2"), "b.html": page("B") + "<footer>New</footer>"})
    os.utime(served.root / "a.html", (0, 0))
    assert served.feed(date=since) == {"/": "unchanged", "/a.html": "A2", "/b.html": "unchanged"}
    assert served.feed(date=since, type="T")["/b.html"] == "B"


def test_markdown_is_made_once_and_again_when_the_page_changes(serve):
    served = serve({"index.html": page("Home", "<h1>One</h1>")})
    for _ in range(2):
        assert served.reader(markdown=True).read()[0].markdown.startswith("# One")
    assert served.workers.jobs.count("render") == 1
    write(served.root, {"index.html": page("Home", "<h1>Two</h1>")})
    assert served.reader(markdown=True).read()[0].markdown.startswith("# Two")


def test_a_cursor_survives_a_restart(serve):
    served = serve(SMALL)
    (reader := served.reader()).read()
    served.restart()
    assert reader.read() == ()


def lose_the_state(served, reader):
    served.stop()
    shutil.rmtree(served.state)
    served.state.mkdir()
    served.start()


def restore_a_backup(served, reader):
    served.stop()
    backup = (served.state / catalog.FILE).read_bytes()
    served.start()
    write(served.root, {"a.html": page("Lost")})
    reader.read()
    served.stop()
    (served.state / catalog.FILE).write_bytes(backup)
    write(served.root, SMALL)
    served.start()


def stay_away_too_long(served, reader):
    write(served.root, {"a.html": page("A", links("c.html"))})
    served.feed()
    write(served.root, SMALL)
    served.feed()
    served.wait(catalog.TOMBSTONE_SECONDS + 1)


@pytest.mark.parametrize(
    "upset",
    [
        lose_the_state,
        restore_a_backup,
        stay_away_too_long,
        lambda served, reader: served.restart(selectors=Selectors(drop="nav")),
        lambda served, reader: write(served.root, {"robots.txt": "User-agent: *\nDisallow: /c"}),
        lambda served, reader: setattr(reader, "cursor", "nonsense"),
        lambda served, reader: setattr(reader, "cursor", reader.cursor.rsplit(".", 2)[0] + ".999.0"),
        lambda served, reader: setattr(reader, "request", served.reader(words=1).request),
    ],
)
def test_a_cursor_that_no_longer_holds_gets_a_reset_and_everything(serve, upset):
    served = serve(SMALL)
    (reader := served.reader()).read()
    upset(served, reader)
    assert said(reader.read()) == WHOLE
    assert reader.heads[-1].reset
    assert reader.read() == ()


def test_a_pass_is_not_repeated_within_rescan(serve):
    served = serve(SMALL, rescan=300)
    (reader := served.reader()).read()
    write(served.root, {"a.html": page("A2")})
    served.wait(290)
    assert reader.read() == ()
    assert said(served.named("/a.html")) == {"/a.html": "A"}
    served.workers.jobs.clear()
    served.wait(1000)
    assert served.workers.jobs == []
    assert said(reader.read()) == {"/a.html": "A2"}


def test_a_slow_pass_is_still_fresh_when_it_ends(serve, monkeypatch):
    monkeypatch.setattr(files.Files, "batch", 1)
    served = serve(wide(60), rescan=1)
    served.feed(), served.feed()
    assert read_figures(served.state).catalog["passes"] == 1


@pytest.mark.usefixtures("small_parcels")
def test_parcels_come_during_the_pass_and_grow_and_asking_on_starts_no_other(serve, monkeypatch):
    monkeypatch.setattr(files.Files, "batch", 2)
    served = serve(wide(60))
    reader = served.reader()
    first = reader.take()
    assert read_figures(served.state).catalog["unread"] > 40
    second = reader.take()
    assert len(second) > 2 * len(first)
    assert [record.url for record in second] == sorted(record.url for record in second)
    assert len(first + second + reader.read()) == len(reader.held) == 61
    assert read_figures(served.state).catalog["passes"] == 1


@pytest.mark.usefixtures("small_parcels")
def test_no_page_is_given_before_the_pass_has_confirmed_it(serve):
    served = serve(wide(40))
    served.feed()
    write(served.root, {"000.html": page("New")})
    served.workers.before = lambda function, _: setattr(
        served.gate, "is_open", function.__name__ != "_read_some"
    )
    assert served.ask(served.reader().request, seconds=8) is None


def test_a_pass_goes_on_where_a_restart_stopped_it(serve, parsed):
    served = serve(wide(100), rescan=300)
    served.turn(served.reader().request, served.now())
    served.wait(0.15)
    assert 1 < len(parsed) < 100
    served.restart()
    assert len(served.feed()) == 101
    assert len(parsed) == len(set(parsed))
    assert read_figures(served.state).catalog["passes"] == 1


def test_nothing_is_read_while_the_gate_is_shut(serve):
    served = serve(SMALL, gate=Gate(50))
    assert served.ask(served.reader().request, seconds=30) is None
    assert served.workers.jobs == []
    served.gate.observe(1), served.gate.observe(1)
    assert served.feed() == WHOLE


def test_a_clock_that_was_set_back_does_not_hide_changes(serve):
    served = serve(SMALL, rescan=300)
    (reader := served.reader()).read()
    queued_at = served.now()
    served.clock.rightNow -= 86400
    served.restart()
    write(served.root, {"a.html": page("A2")})
    assert isinstance(served.turn(reader.next_request(), queued_at), NotYet)
    served.wait(5)
    assert said(served.turn(reader.next_request(), queued_at).records) == {"/a.html": "A2"}


@pytest.mark.parametrize("left", [None, [], [".git"], ["b.html"]])
def test_a_root_in_the_middle_of_a_deploy_deletes_nothing(serve, left):
    served = serve(SMALL)
    (reader := served.reader()).read()
    shutil.rmtree(served.root)
    if left is not None:
        served.root.mkdir()
        write(served.root, dict.fromkeys(left, page("B")))
    assert served.ask(reader.next_request(), seconds=5) is None
    write(served.root, SMALL)
    assert reader.read() == ()


def test_a_root_that_stays_away_ends_the_wait_until_it_is_back(serve):
    served = serve(SMALL)
    shutil.rmtree(served.root)
    began = served.now()
    with pytest.raises(Unavailable, match="www"):
        served.feed()
    assert 600 < served.now() - began < 700
    assert "www" in served.publisher.trouble
    write(served.root, SMALL)
    assert (served.feed(), served.publisher.trouble) == (WHOLE, None)


def test_a_robots_txt_that_cannot_be_read_allows_nothing(serve):
    served = serve(SMALL)
    (served.root / "robots.txt").symlink_to("absent")
    assert served.ask(served.reader().request, seconds=30) is None
    assert "robots.txt" in served.publisher.trouble


def test_a_root_that_is_a_switched_symlink_is_followed(serve, tmp_path):
    served = serve(SMALL)
    (current := tmp_path / "current").symlink_to(served.root)
    served.restart(root=current)
    (reader := served.reader()).read()
    current.unlink()
    current.symlink_to(write(tmp_path / "next", SMALL | {"a.html": page("A2")}))
    assert said(reader.read()) == {"/a.html": "A2"}


def test_a_full_disk_only_delays_the_pass(serve, monkeypatch):
    def refuse(*_, **__):
        raise StorageError("database or disk is full")

    served = serve(SMALL)
    with monkeypatch.context() as patch:
        patch.setattr(catalog, "store", refuse)
        assert served.ask(served.reader().request, seconds=30) is None
    assert served.feed() == WHOLE


def test_a_robot_that_has_waited_ten_seconds_gets_the_little_there_is(serve):
    served = serve(SMALL)
    served.workers.before = lambda function, _: setattr(
        served.gate, "is_open", function.__name__ != "_read_some"
    )
    began = served.now()
    assert said(served.reader().take()) == {"/": "Home"}
    assert 10 < served.now() - began < 15


def test_a_pass_that_hits_its_bound_says_so_and_unlists_nothing(serve):
    served = serve(wide(5))
    (reader := served.reader()).read()
    served.restart(max_pages=3)
    write(served.root, {"004.html": page("New")})
    assert said(reader.read()) == {"/004.html": "New"}
    assert reader.heads[-1].end == "truncated"


def test_a_full_catalog_stops_growing_and_keeps_its_pages_up_to_date(serve):
    pages = {f"{number:02}.html": page(number, prose(number, 3000)) for number in range(30)}
    served = serve(pages | {"index.html": page("Home", links(*pages))}, catalog_bytes=200_000)
    feed = said((reader := served.reader()).read())
    assert (feed["/00.html"], feed["/29.html"], reader.heads[-1].end) == ("0", "http", "truncated")
    assert read_figures(served.state).catalog["bytes"] < 250_000
    write(served.root, {"00.html": page("New", prose(0, 3000))})
    assert said(reader.read()) == {"/00.html": "New"}


@pytest.mark.usefixtures("small_parcels")
def test_a_full_parcel_leaves_named_urls_unmentioned(serve):
    assert 1 < len(serve(wide(30)).named(*(f"/{number:03}.html" for number in range(30)))) < 30


def test_a_record_too_large_for_the_wire_is_left_to_http(serve, monkeypatch):
    monkeypatch.setattr("eros.protocol.parcel.RECORD_BYTES", 3000)
    assert serve(SMALL | {"a.html": page("A", prose(1, 1000))}).feed() == WHOLE | {"/a.html": "http"}


@pytest.mark.parametrize("job", ["_read_some", "render"])
def test_a_page_that_kills_the_worker_fails_alone(serve, job):
    def die(function, arguments):
        if function.__name__ == job and any(each.url.endswith("a.html") for each in arguments[-1]):
            raise WorkerDied("crashed")

    served = serve(SMALL)
    served.workers.before = die
    assert served.feed(markdown=True) == WHOLE | {"/a.html": "http"}


def test_a_worker_that_is_killed_once_loses_nothing(serve):
    deaths = [WorkerDied("crashed")]

    def die(function, arguments):
        if function.__name__ == "_read_some" and deaths:
            raise deaths.pop()

    served = serve(SMALL)
    served.workers.before = die
    assert served.feed() == WHOLE


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"root": None}, "either"),
        ({"origin": "http://127.0.0.1"}, "either"),
        ({"site": f"{SITE}/docs/"}, "no path"),
        ({"root": None, "origin": "http://me:secret@127.0.0.1"}, "no credentials"),
        ({"start": ("http://elsewhere.example/",)}, "elsewhere"),
        ({"selectors": Selectors("a[")}, r"a\["),
    ],
)
def test_options_that_make_no_sense_are_refused_by_name(serve, options, cause):
    served = serve(SMALL)
    sound = served.options
    with pytest.raises(UsageError, match=cause):
        served.restart(**options)
    served.options = sound
    served.start()


@pytest.mark.parametrize(("select", "warnings"), [("body", 0), (".absent", 1)])
def test_a_selector_that_matches_nothing_is_logged_once(serve, logged, select, warnings):
    assert said(serve(SMALL, selectors=Selectors(select)).reader().read()) == WHOLE
    assert sum("--select matches nothing" in event.get("log_format", "") for event in logged) == warnings
