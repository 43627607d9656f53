import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eros.apps.doctor import Doctor
from eros.core.errors import ErosError
from eros.fetch import FetchOptions
from eros.protocol import files
from eros.protocol.files import Grouper
from eros.protocol.parcel import unpack
from eros.server.files import folder
from tests.support.hosts import Host
from tests.support.inline import InlineWorkers
from tests.support.publisher import write
from tests.support.robot import eros
from tests.support.web import Reply, links, page

NAMES = [f"p{number}.html" for number in range(20)]
FILES = {"index.html": page("Home", links(*NAMES))} | {name: page(name) for name in NAMES}


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr("eros.apps.survey.Workers", lambda reactor: InlineWorkers())
    with Host(tmp_path / "www", FILES) as made:
        yield made


def contents(top):
    return {str(path.relative_to(top)): path.read_bytes() for path in top.rglob("*") if path.is_file()}


def published(host, out="eros"):
    """The records of the text layer, by path. It fails if any file of any layer is missing."""

    def records(name):
        data = (host.top / out / name).read_bytes()
        assert files.is_named(data, name)
        if files.is_list(name):
            return [record for entry in files.read_list(data) for record in records(entry.name)]
        return unpack(data, host.origin).records

    index = files.read_index((host.top / out / "index.json").read_bytes())
    layers = {layer.name: records(layer.root) for layer in index.layers}
    return {record.url.removeprefix(host.origin): record for record in layers["text"]}


async def test_the_same_pages_give_the_same_bytes(reactor, host):
    await host.publish(reactor)
    first = contents(host.top / "eros")
    shutil.rmtree(host.top / "eros")
    write(host.top, {name: f"{html}<footer>Built on 10 January</footer>" for name, html in FILES.items()})
    os.utime(host.top / "p1.html", (0, 0))
    await host.publish(reactor)
    assert contents(host.top / "eros") == first


async def test_it_removes_its_own_old_files_and_touches_no_others(reactor, host):
    others = {"eros/notes.txt": "mine", f"eros/{'0' * 32}.json": "mine too"}
    write(host.top, others | {"eros/.eros-0123456789abcdef.tmp": "left by a kill", "p1.html": page("Old")})
    await host.publish(reactor, markdown=True)
    write(host.top, FILES)
    await host.publish(reactor)
    after = contents(host.top)
    shutil.rmtree(host.top / "eros")
    await host.publish(reactor)
    assert after == contents(host.top) | {name: text.encode() for name, text in others.items()}


async def test_wherever_it_stops_the_feed_is_whole(reactor, host, monkeypatch):
    await host.publish(reactor)
    write(host.top, {name: page(f"New {name}") for name in NAMES})
    real, seen = folder._write, set()

    def write_and_look(path, data):
        real(path, data)
        seen.add(
            tuple({record.title.startswith("New") for path, record in published(host).items() if path != "/"})
        )

    monkeypatch.setattr(folder, "_write", write_and_look)
    await host.publish(reactor)
    assert seen == {(False,), (True,)}


async def test_a_page_is_found_without_its_ending(reactor, host):
    named = links("about", "v1.2", "both", "gone")
    made = {name: page(name) for name in ("about.html", "v1.2.html", "both.html", "both/index.html")}
    write(host.top, made | {"index.html": page("Home", named)})
    done, records = await host.publish(reactor), published(host)
    assert [records[path].title for path in ("/about", "/v1.2")] == ["about.html", "v1.2.html"]
    assert [records[path].verdict for path in ("/both", "/gone")] == ["http", "http"]
    assert host.url("/about.html") not in done.withheld["no link or sitemap leads to it"]


async def test_it_leaves_out_what_any_of_its_readers_is_denied(reactor, host):
    rules = (
        "User-agent: a\nDisallow: /p1.html\n\nUser-agent: b\nDisallow: /\n\nUser-agent: *\nDisallow: /p2.html"
    )
    write(host.top, {"robots.txt": rules, "p3.html": page("P3", head='<meta name="c" content="noindex">')})
    done = await host.publish(reactor, exclude=("p4.html",))
    assert [path for path, record in published(host).items() if not record.title] == [
        f"/p{n}.html" for n in (1, 2, 3, 4)
    ]
    assert done.withheld["robots.txt disallows it to a, which may read the feed"] == [host.url("/p1.html")]
    assert done.withheld["it has a directive for c alone, which a file cannot carry"] == [
        host.url("/p3.html")
    ]
    assert done.pages == 17


async def test_it_names_a_page_that_says_noindex_and_not_the_sitemap_that_it_read(reactor, host):
    sitemap = f"<urlset><url><loc>{host.url('/p1.html')}</loc></url></urlset>"
    write(host.top, {"p1.html": page("P1", head="<meta name=robots content=none>"), "sitemap.xml": sitemap})
    done = await host.publish(reactor)
    assert (done.pages, done.withheld) == (20, {"it says noindex": [host.url("/p1.html")]})


@pytest.mark.parametrize("name", ["description", "msapplication-config", "twitter:card"])
async def test_a_meta_element_that_says_none_to_no_robot_withholds_nothing(reactor, host, name):
    write(host.top, {"p1.html": page("P1", head=f'<meta name="{name}" content="None">')})
    await host.publish(reactor)
    assert published(host)["/p1.html"].title == "P1"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda top: (top / "index.html").unlink(), "no page to publish.*no index.html"),
        (lambda top: write(top, {"robots.txt": "User-agent: *\nDisallow: /"}), "no page.*robots.txt"),
        (lambda top: write(top, {"robots.txt": "User-agent: *\nDisallow: /eros"}), "no robot could read"),
        (lambda top: write(top, {"eros/index.json": '["a search index"]'}), "not the index of a feed"),
    ],
)
async def test_a_refusal_leaves_the_folder_as_it_was(reactor, host, change, said):
    await host.publish(reactor)
    change(host.top)
    before = contents(host.top)
    with pytest.raises(ErosError, match=said):
        await host.publish(reactor)
    assert contents(host.top) == before


def test_the_command_says_what_it_wrote_and_withheld_and_the_line_to_add(tmp_path):
    root = write(tmp_path / "www", FILES | {"draft.html": page("Draft"), "logo.png": "", ".env": "secret"})
    done = eros("publish", root, "--site", "https://example.org")
    assert done.stdout.splitlines()[0] == f"Wrote the feed of 21 pages to {root}/eros"
    assert done.stdout.splitlines()[3:] == [
        "Withheld 1 URL: no link or sitemap leads to it",
        "  https://example.org/draft.html",
        "To offer the feed, add this line to robots.txt:",
        "  # Eros: https://example.org/eros/index.json",
    ]
    assert "access rules" in done.stderr
    done = eros("publish", root, "--site", "https://name.example.org/project")
    assert done.stdout.endswith('  <link rel="eros" href="/project/eros/index.json">\n')
    assert "is not a folder" in eros("publish", root / "none", "--site", "example.org", status=2).stderr


def test_a_new_page_changes_few_groups():
    paths = [f"/{number:05}" for number in range(0, 4000, 2)]

    def groups(paths):
        return set(map(tuple, Grouper(8, str).add(sorted(paths), last=True)))

    before = groups(paths)
    assert 7 < len(paths) / len(before) < 9
    changed = [len(groups([*paths, f"/{number:05}"]) - before) for number in range(1, 4000, 200)]
    assert sum(changed) / len(changed) < 2


async def findings(reactor, url):
    return [
        (each.verdict, each.detail) async for each in Doctor(reactor, url, FetchOptions(), 40, 5).examine()
    ]


async def test_the_doctor_finds_a_stale_feed_a_guarded_page_and_a_missing_file(reactor, host):
    host.offer()
    await host.publish(reactor)
    assert [verdict for verdict, _ in await findings(reactor, host.url())] == ["ok"] * 3

    write(host.top, {"p1.html": page("Edited")})
    host.routes["/p2.html"] = Reply("Who are you?", 403)
    assert (await findings(reactor, host.url()))[2:] == [
        ("failed", f"the feed is stale: it and the site differ in the title of {host.url('/p1.html')}"),
        ("failed", f"{host.url('/p2.html')} cannot be compared with the site: HTTP 403"),
        ("failed", "19 of 21 sampled pages are the same in the feed and at the site"),
    ]
    (lost := next((host.top / "eros").glob("*.zst"))).unlink()
    verdict, detail = (await findings(reactor, host.url()))[-1]
    assert (verdict, detail.partition(": ")[2]) == ("failed", f"{lost.name} cannot be read: HTTP 404")


async def test_the_doctor_finds_the_feed_of_a_folder_by_its_link(reactor, host):
    write(host.top, {"docs/index.html": page("Docs", head='<link rel="eros" href="eros/index.json">')})
    await host.publish(reactor, "/docs/")
    found = await findings(reactor, host.url("/docs/"))
    assert (found[0], len(found), found[2][0]) == (("ok", host.url("/docs/eros/index.json")), 3, "ok")


async def test_the_example_client_reads_the_feed_and_then_its_changes(reactor, host, tmp_path):
    def titles():
        client = Path(__file__).parents[2] / "examples" / "files_client.py"
        argv = [sys.executable, client, host.url("/eros/index.json"), "text", tmp_path / "cursor"]
        return {json.loads(line)["title"] for line in subprocess.check_output(argv).splitlines()}

    await host.publish(reactor)
    assert (titles(), titles()) == ({"Home", *NAMES}, set())
    write(host.top, {"p1.html": page("Edited")})
    await host.publish(reactor)
    assert "Edited" in (news := titles())
    assert len(news) < len(NAMES)
