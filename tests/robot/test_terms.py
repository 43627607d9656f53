"""Terms of use: what robots.txt and headers say of a page's use, by every door."""

import pytest

from eros.core.robots import Robots
from eros.core.usage import read_usage
from tests.support.hosts import Host
from tests.support.publisher import write
from tests.support.robot import eros, parsing_in_process
from tests.support.simulated import world
from tests.support.web import Reply, links, page, text

__all__ = ["parsing_in_process", "world"]

NO_TRAINING = "User-agent: *\nContent-Usage: train-ai=n, search=y\nContent-Usage: /open/ train-ai=y\n"
FILES = {"index.html": page("Home", links("open/a.html")), "open/a.html": page("A")}


@pytest.mark.parametrize(
    ("statement", "usage"),
    [
        ("train-ai=n, ai-use=y, search=y", {"search": True, "ai-use": True, "train-ai": False}),
        ("Search=Yes,ai-input=no, ai-train = no", {"search": True, "ai-use": False, "train-ai": False}),
        ("search=n, search=y;note=1", {"search": True}),
        ("pre-train-ai=n, search=maybe, ai-use=nope, other=y", {}),
    ],
)
def test_a_statement_is_read_in_either_vocabulary(statement, usage):
    assert read_usage(statement) == usage


@pytest.mark.parametrize(
    ("rules", "path", "usage"),
    [
        (NO_TRAINING, "/", {"search": True, "train-ai": False}),
        (NO_TRAINING, "/open/a", {"train-ai": True}),
        (NO_TRAINING + "Content-Signal: ai-train=no", "/open/a", {"train-ai": False}),
        (NO_TRAINING + "Content-Usage: /open/ train-ai=n", "/open/a", {"train-ai": False}),
        (NO_TRAINING + "Content-Usage: /*.pdf$ search=n", "/a/b.pdf", {"search": False}),
        (NO_TRAINING + "User-agent: eros\nAllow: /", "/", None),
        ("User-agent: other\nContent-Usage: search=n", "/", None),
    ],
)
def test_the_longest_path_of_the_robots_own_group_counts(rules, path, usage):
    assert Robots.parse(rules.encode()).usage("http://site.test" + path, "eros") == usage


def test_a_line_on_use_ends_the_names_of_its_group():
    robots = Robots.parse(b"User-agent: *\nContent-Signal: search=yes\n\nUser-agent: other\nDisallow: /")
    assert [robots.allows("http://site.test/", name) for name in ("eros", "other")] == [True, False]


async def test_a_page_that_says_no_keeps_its_links_and_nothing_else(site, crawl):
    closed = Reply(page("B"), headers={"Content-Signal": "ai-train=no"})
    web = site({"/robots.txt": text(NO_TRAINING), "/open/a": page("A"), "/open/b": closed})
    done = await crawl(web.url(), "--purpose", "train-ai", "--type", "T", "--markdown")
    assert done.titles == ["A"]
    for path in "/", "/open/b":
        record = done.records[web.url(path)]
        assert record.skipped == "the site's terms of use say no to train-ai"
        assert (record.title, record.text, record.markdown, record.body, record.keywords) == (None,) * 5


async def test_new_terms_reach_pages_that_have_not_changed(site, crawl):
    def unchanging(hit):
        return (
            Reply(status=304)
            if hit.headers["If-None-Match"]
            else Reply(page("Home"), headers={"ETag": '"1"'})
        )

    web = site({"/": unchanging})
    for rules, titles in (
        ("", ["Home"]),
        (NO_TRAINING, []),
        ("User-agent: *\nContent-Usage: train-ai=y", ["Home"]),
    ):
        web.routes["/robots.txt"] = text(rules)
        assert (await crawl(web.url(), "--purpose", "train-ai", "--refresh")).titles == titles


async def test_a_304_brings_new_terms(site, crawl):
    said = {"ETag": '"1"'}
    web = site({"/": lambda hit: Reply(page("Home"), 304 if hit.headers["If-None-Match"] else 200, said)})
    await crawl(web.url())
    said["Content-Usage"] = "search=n"
    assert (await crawl("--refresh")).pages[web.url()].usage == {"search": False}


async def test_terms_hold_for_published_files(reactor, crawl, tmp_path):
    with Host(tmp_path / "www", FILES) as host:
        host.offer()
        await host.publish(reactor)
        assert (await crawl(host.url(), "--purpose", "train-ai")).titles == ["A", "Home"]
        host.offer(NO_TRAINING)
        (record,) = (await crawl("--refresh")).pages.values()
        assert (record.title, record.via, record.usage) == ("A", "eros", {"train-ai": True})
        host.headers["Content-Usage"] = "train-ai=n"  # The build cannot know of this, but the audit sees it.
        assert (await crawl("--refresh")).titles == []


def test_terms_hold_for_a_server(world):
    world.serve("http://site.test", root := write(world.folder / "www", FILES))
    world.crawl("http://site.test/")
    world.web.routes["http://site.test/robots.txt"] = Reply(f"{NO_TRAINING}\nEros: udp://eros.test\n")
    write(root, {"robots.txt": NO_TRAINING})
    world.crawl("--refresh")
    with world.reading() as reader:
        said = {record.title: (record.via, record.usage) for record in reader.pages()}
    assert said == {"Home": ("eros", {"search": True, "train-ai": False}), "A": ("eros", {"train-ai": True})}


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("jsonl", '"usage":{"search":true,"train-ai":false}'),
        ("chunks", '"usage":{"search":true,"train-ai":false}'),
        ("markdown", 'usage: {"search":true,"train-ai":false}'),
        ("csv", '"search=y, train-ai=n"'),
        ("files", "search=y, train-ai=n"),
        ("warc", "Content-Usage: search=y, train-ai=n"),
        ("mirror", "<!-- Content-Usage: search=y, train-ai=n -->"),
    ],
)
async def test_every_export_has_the_terms(site, crawl, state, tmp_path, kind, said):
    await crawl(site({"/robots.txt": text(NO_TRAINING)}).url(), "--type", "T")
    eros("export", "--state", state, "--format", kind, "--out", out := tmp_path / "out")
    assert any(said in path.read_text() for path in (out, *out.rglob("*")) if path.is_file())
