"""The robot and a feed that `eros publish` has written for a static host."""

import json
import shutil

import pytest
from msgspec.structs import replace
from twisted.logger import LogLevel, formatEvent

from eros.apps import stats
from eros.cli import robot_status
from eros.core.compression import zstd
from eros.core.options import Selectors
from eros.protocol import files
from eros.robot import files as robot_files
from eros.server.files import builder
from eros.store.location import Location
from eros.store.reader import reading
from tests.support import robot
from tests.support.hosts import Host
from tests.support.inline import InlineWorkers
from tests.support.publisher import write
from tests.support.robot import parsing_in_process
from tests.support.web import Reply, links, page, prose

__all__ = ["parsing_in_process"]

NAMES = [f"p{number}.html" for number in range(40)]
LINK = '<link rel="eros" href="eros/index.json">'


def pages(folder="", head="", names=NAMES):
    made = {name: page(name, f"<h1>{name}</h1><h3>More</h3><p>{prose([name], 80)}", head) for name in names}
    return {
        folder + name: html
        for name, html in ({"index.html": page("Home", links(*names), head)} | made).items()
    }


@pytest.fixture(autouse=True)
def small_lists(monkeypatch):
    """So that a small site has lists of lists."""
    monkeypatch.setattr("eros.apps.survey.Workers", lambda reactor: InlineWorkers())
    monkeypatch.setattr(builder, "_LIST_ENTRIES", 2)


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path / "www", pages()) as made:
        made.offer()
        yield made


def warned(logged):
    return [formatEvent(event) for event in logged if event["log_level"] is LogLevel.warn]


def doors(done):
    return {record.via for record in done.pages.values()}


def comparable(done):
    return {url: replace(each, via=None, fetched_at=None, size=None) for url, each in done.pages.items()}


def shards(host):
    return sorted((host.top / "eros").glob("*.zst"))


async def test_the_size_of_a_page_is_unknown_and_not_zero(reactor, host, crawl, state):
    await host.publish(reactor)
    await crawl(host.url())
    with reading(Location(state)) as reader:
        counts = stats.compute(reader, 1)
    assert (counts.pages, counts.sizes.bands) == (41, {"unknown": 41})
    assert " 0 B" not in robot_status.describe(robot_status.read(Location(state)))


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--words", 50, "--parts", "title"],
        ["--words", 7, "--keywords", 3, "--parts", "h1,meta"],
        ["--type", "L"],
        ["--type", "C", "--words", 0],
        ["--markdown"],
        ["--markdown", "--words", 10],
    ],
    ids=str,
)
async def test_records_are_those_of_the_http_door(reactor, host, crawl, tmp_path, options):
    await host.publish(reactor, markdown=True)
    by_files = await crawl(host.url(), "--audit", 0, *options)
    assert (doors(by_files), host.pages_asked) == ({"eros"}, [])
    assert len(host.paths) == len(set(host.paths))
    by_http = await robot.crawl(reactor, tmp_path / "http", host.url(), "--no-eros", *options)
    assert comparable(by_files) == comparable(by_http)


@pytest.mark.parametrize(
    "options", [["--markdown"], ["--type", "T"], ["--select", "p"], ["--keywords", 21]], ids=str
)
async def test_what_no_layer_has_comes_by_http(reactor, host, crawl, logged, options):
    await host.publish(reactor)
    done = await crawl(host.url(), *options)
    assert (len(done.pages), doors(done), host.shards_asked, warned(logged)) == (41, {"http"}, [], [])


async def test_a_refresh_takes_only_the_shards_that_changed(reactor, host, crawl):
    await host.publish(reactor)
    await crawl(host.url())
    host.hits.clear()
    await crawl("--refresh", "--audit", 0)
    assert host.paths == ["/robots.txt", "/eros/index.json"]

    write(host.top, {"p7.html": page("Edited")})
    shutil.rmtree(host.top / "eros")
    await host.publish(reactor)
    done = await crawl("--refresh", "--audit", 0)
    assert (done.pages[host.url("/p7.html")].title, done.tally["changed"]) == ("Edited", 1)
    assert (len(host.shards_asked), host.pages_asked) == (1, [])


@pytest.mark.parametrize("is_linked", [True, False])
@pytest.mark.parametrize("missing", [None, Reply("Access denied", 403)], ids=["404", "403"])
async def test_a_refresh_reports_a_deletion(reactor, host, crawl, is_linked, missing):
    host.missing = missing
    await host.publish(reactor)
    before = await crawl(host.url())
    (host.top / "p7.html").unlink()
    if not is_linked:
        write(host.top, pages(names=[name for name in NAMES if name != "p7.html"]))
    await host.publish(reactor)
    after = await crawl("--refresh")
    assert (before.pages.keys() - after.pages.keys(), after.tally["gone"]) == ({host.url("/p7.html")}, 1)


async def test_a_page_that_leaves_the_feed_but_not_the_site_is_kept(reactor, host, crawl):
    await host.publish(reactor)
    await crawl(host.url())
    write(host.top, {"index.html": page("Home", links(*NAMES[1:])), "p0.html": page("Unlinked")})
    await host.publish(reactor)
    record = (await crawl("--refresh")).pages[host.url("/p0.html")]
    assert (record.title, record.via) == ("Unlinked", "http")


async def test_a_reading_that_broke_off_and_an_edit_that_was_undone_leave_the_right_page(
    reactor, host, crawl, monkeypatch
):
    await host.publish(reactor)
    await crawl(host.url())
    write(host.top, {"p0.html": page("Edited")})
    await host.publish(reactor)
    with monkeypatch.context() as patch:
        patch.setattr(robot_files, "_BATCH_RECORDS", 1)

        async def one_parcel(transport, request):
            await transport(request)
            raise KeyError

        patch.setattr(robot_files, "read_feed", one_parcel)
        with pytest.raises(KeyError):
            await crawl("--refresh")
    write(host.top, pages())
    await host.publish(reactor)
    assert (await crawl("--refresh")).pages[host.url("/p0.html")].title == "p0.html"


async def test_a_bounded_crawl_takes_its_pages_from_the_files(reactor, host, crawl):
    await host.publish(reactor)
    done = await crawl(host.url(), "--max-pages", 10)
    assert (len(done.pages), doors(done), len(host.pages_asked)) == (10, {"eros"}, 3)
    assert len(host.shards_asked) == len(set(host.shards_asked))


async def test_a_crawl_of_a_folder_takes_only_that_folders_shards(reactor, host, crawl):
    write(host.top, pages("docs/", names=NAMES[:3]) | {"index.html": page("Home", links("docs/", *NAMES))})
    await host.publish(reactor)
    done = await crawl(host.url("/docs/"))
    assert sorted(done.pages) == [host.url(f"/docs/{name}") for name in ("", *NAMES[:3])]
    assert len(host.shards_asked) <= 2
    assert all(path.startswith("/docs/") for path in host.pages_asked)


def damage_index(host, **fields):
    path = host.top / "eros/index.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def replace_root(host, data, ending):
    (host.top / "eros" / (name := files.name_of(data, ending))).write_bytes(data)
    layers = json.loads((host.top / "eros/index.json").read_text())["layers"]
    damage_index(host, layers=[layer | {"root": name} for layer in layers])


def repeat_a_list(host):
    root = json.loads((host.top / "eros/index.json").read_text())["layers"][1]["root"]
    replace_root(host, json.dumps([["/", root], ["/zzz", root]]).encode(), "json")


FAULTS = {
    "index.json cannot be read: HTTP 404": lambda host: (host.top / "eros/index.json").unlink(),
    "index is damaged": lambda host: write(host.top, {"eros/index.json": '{"eros":1,"si'}),
    "is some other file": lambda host: write(host.top, {"eros/index.json": page("Home")}),
    "index.json cannot be read: too large": lambda host: damage_index(host, padding="x" * 70_000),
    "of version 2": lambda host: damage_index(host, eros=2),
    "another site, http://other.test/": lambda host: damage_index(host, site="http://other.test/"),
    "zst cannot be read: HTTP 404": lambda host: [each.unlink() for each in shards(host)],
    "cut short": lambda host: [each.write_bytes(each.read_bytes()[:-9]) for each in shards(host)],
    "unpacks to over 32 MiB": lambda host: replace_root(host, zstd.compress(bytes(40 << 20)), "zst"),
    "out of order": lambda host: replace_root(
        host, json.dumps([["/b", "0" * 32 + ".zst"]] * 2).encode(), "json"
    ),
    "lists is damaged": lambda host: replace_root(host, b'[["/", "../../secret"]]', "json"),
    "repeat themselves": repeat_a_list,
    "robots.txt disallows it": lambda host: host.offer("User-agent: *\nDisallow: /eros/"),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_broken_feed_gets_one_line_and_loses_no_page(reactor, host, crawl, logged, fault):
    await host.publish(reactor)
    FAULTS[fault](host)
    assert len((await crawl(host.url())).pages) == 41
    (line,) = warned(logged)
    assert fault in line
    assert f"crawled without {host.url('/eros/index.json')}" in line


async def test_a_feed_that_breaks_later_leaves_no_page_stale(reactor, host, crawl):
    await host.publish(reactor)
    await crawl(host.url())
    write(host.top, {name: page(f"New {name}") for name in NAMES})
    await host.publish(reactor)
    host.missing = page("Home", links(*NAMES))
    for shard in shards(host)[::2]:
        shard.unlink()
    assert (await crawl("--refresh", "--audit", 0)).titles == [
        "Home",
        *sorted(f"New {name}" for name in NAMES),
    ]


async def test_a_stale_feed_is_noticed_and_taken_up_again_when_it_is_rebuilt(reactor, host, crawl, logged):
    await host.publish(reactor)
    await crawl(host.url())
    write(host.top, {name: page(name, "<p>Revised") for name in NAMES})
    done = await crawl("--refresh")
    assert all("Revised" in done.pages[host.url(f"/{name}")].text for name in NAMES)
    assert "the feed is stale" in warned(logged)[0]
    await host.publish(reactor)
    await crawl("--refresh")
    assert len(host.pages_asked) == 3


async def test_each_refresh_audits_the_start_page_and_other_pages(reactor, host, crawl):
    await host.publish(reactor)
    audited = []
    for _ in range(3):
        host.hits.clear()
        await crawl(host.url(), "--refresh")
        audited += host.pages_asked
    assert (len(audited), audited[::3]) == (9, ["/"] * 3)
    assert len(set(audited)) > 5


async def test_an_audit_fetches_no_file_that_the_crawl_holds(reactor, host, crawl):
    await host.publish(reactor)
    await crawl(host.url())
    host.hits.clear()
    await crawl("--refresh")
    assert [path for path in host.paths if "/eros/" in path] == ["/eros/index.json"]
    assert len(host.pages_asked) == 3


async def test_an_audit_of_a_held_shard_notices_a_link_that_the_feed_lacks(reactor, host, crawl, logged):
    await host.publish(reactor)
    await crawl(host.url())
    front = (host.top / "index.html").read_text()
    write(host.top, {"index.html": front + '<a href="new.html"></a>', "new.html": page("New")})
    assert "New" in (await crawl("--refresh")).titles
    assert "differ in the links or other details" in warned(logged)[0]


@pytest.mark.parametrize(
    ("in_robots_txt", "in_headers", "door"),
    [(True, False, "eros"), (True, True, "eros"), (False, True, "http")],
)
@pytest.mark.parametrize("selectors", [Selectors(), Selectors(drop="h3")], ids=["plain", "selectors"])
async def test_a_feed_is_used_unless_it_lacks_the_sites_terms(
    reactor, host, crawl, logged, selectors, in_robots_txt, in_headers, door
):
    host.offer("User-agent: *\nContent-Signal: ai-train=no" * in_robots_txt)
    host.headers = {"Content-Usage": "train-ai=n"} if in_headers else {}
    await host.publish(reactor, selectors=selectors)
    done = await crawl(host.url())
    assert [(each.via, each.usage) for each in done.pages.values()] == [(door, {"train-ai": False})] * 41
    assert ["terms of use" in line for line in warned(logged)] == [True] * (door == "http")


@pytest.mark.parametrize(("target", "door"), [("/{}", "eros"), ("/p{}", "http")], ids=["itself", "another"])
async def test_a_host_may_redirect_a_page_to_its_name_without_the_ending(reactor, host, crawl, target, door):
    await host.publish(reactor)
    for name in NAMES:
        write(host.top, {f"p{name}": (host.top / name).read_text()})
        host.routes[f"/{name}"] = Reply(
            "", 308, headers={"Location": target.format(name.removesuffix(".html"))}
        )
    done = await crawl(host.url())
    assert (len(done.pages), {each.via for each in done.pages.values() if each.title != "Home"}) == (
        41,
        {door},
    )


async def test_a_feed_with_selectors_is_audited_by_status_and_title(reactor, host, crawl, logged):
    await host.publish(reactor, selectors=Selectors(drop="h3"))
    assert (doors(await crawl(host.url())), warned(logged)) == ({"eros"}, [])
    write(host.top, {"index.html": page("Renamed", links(*NAMES))})
    await crawl("--refresh")
    assert "differ in the title" in warned(logged)[0]


async def test_a_site_in_a_folder_offers_its_feed_by_a_link(reactor, tmp_path, crawl):
    with Host(tmp_path / "www", pages("one/", LINK) | pages("two/", LINK)) as host:
        await host.publish(reactor, "/one/")
        await host.publish(reactor, "/two/")
        done = await crawl(host.url("/one/"), host.url("/two/"), "--audit", 0)
        assert (len(done.records), sorted(host.pages_asked)) == (82, ["/one/", "/two/"])
        write(host.top, {"two/p1.html": page("Edited")})
        await host.publish(reactor, "/two/")
        done = await crawl("--refresh", "--audit", 0)
        assert (done.pages[host.url("/two/p1.html")].title, host.pages_asked) == ("Edited", [])


async def test_a_linked_feed_speaks_for_its_own_folder_alone(reactor, tmp_path, crawl):
    forged = {"index.html": page("Forged", links("other/", "mine/")), "other/index.html": page("Forged too")}
    with Host(tmp_path / "www", forged | pages("mine/", LINK)) as host:
        await host.publish(reactor, out=host.top / "mine/eros")
        write(
            host.top, {"index.html": page("Top", links("other/", "mine/")), "other/index.html": page("Other")}
        )
        await crawl(host.url("/mine/"), "--audit", 0)
        done = await crawl(host.url("/"), "--refresh", "--audit", 0)
    assert [done.pages[host.url(path)].title for path in ("/", "/other/")] == ["Top", "Other"]
    assert done.pages[host.url("/mine/p1.html")].via == "eros"


async def test_a_feed_on_another_origin_counts_only_if_robots_txt_names_it(reactor, host, crawl, tmp_path):
    with Host(tmp_path / "cdn", {}) as cdn:
        index = cdn.url("/eros/index.json")
        write(host.top, pages(head=f'<link rel="eros" href="{index}">') | {"robots.txt": ""})
        await host.publish(reactor, out=cdn.top / "eros")
        assert (doors(await crawl(host.url())), cdn.paths) == ({"http"}, [])
        write(host.top, {"robots.txt": f"Eros: {index}"})
        assert doors(await robot.crawl(reactor, tmp_path / "named", host.url())) == {"eros"}


async def test_a_feed_may_be_typed_and_refused(reactor, host, crawl, tmp_path):
    (host.top / "robots.txt").unlink()
    await host.publish(reactor)
    assert doors(await crawl(host.url(), "--eros", host.url("/eros/index.json"))) == {"eros"}
    host.offer()
    for number, options in enumerate([["--no-eros"], ["--auth", "user:password"]]):
        assert doors(await robot.crawl(reactor, tmp_path / str(number), host.url(), *options)) == {"http"}


async def test_a_403_for_every_page_deletes_nothing(reactor, host, crawl):
    before = await crawl(host.url(), "--no-eros")
    answers = iter([page("Home", links(*NAMES))])
    host.routes["*"] = lambda hit: next(answers, Reply("Access denied", 403))
    host.hits.clear()
    assert (await crawl("--refresh", "--no-eros")).pages == before.pages
    assert len(host.pages_asked) < len(before.pages) + 5
