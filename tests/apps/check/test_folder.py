import os
from pathlib import Path

import pytest

from eros.apps.check.targets import BuiltSite
from eros.store.location import Location
from tests.support.robot import eros
from tests.support.web import links, page


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def build(files, **options):
        for name, content in files.items():
            Path("site", name).parent.mkdir(parents=True, exist_ok=True)
            Path("site", name).write_text(content)
        return BuiltSite(root=Path("site"), **options)

    return build


def sources(findings):
    return {url: [source.url for source in finding.sources] for url, finding in findings.items()}


async def test_every_file_is_read_whatever_its_robots_txt_says(check, build, other, looked_up):
    files = {
        "robots.txt": f"User-agent: *\nDisallow: /\nCrawl-delay: 99\nSitemap: {other.url()}\nEros: udp://a.example",
        "a/index.html": page("A", links("index.html", "/robots.txt", "../año 1%23.html#é", other.url())),
        "año 1#.html": page("Odd", links("a/", "/a/lost file.png", "http://b.example/")),
        os.fsdecode(b"\xff.html"): page("Misnamed", links("#x", "%00")),
        ".cache/x.html": links("never"),
    }
    assert sources(await check(build(files, offline=True))) == {
        "site/\0": ["site/\ufffd.html"],
        "site/a/lost file.png": ["site/año 1#.html"],
        "site/año 1#.html#é": ["site/a/index.html"],
        "site/\ufffd.html#x": ["site/\ufffd.html"],
    }
    assert (other.paths, looked_up) == ([], [])


async def test_links_to_where_it_will_be_deployed_are_checked_in_the_folder(check, build, looked_up):
    own = "https://example.org/docs/a.html", "https://example.org/docs/b.html", "/docs/a.html#x", "/docs", "d"
    files = {"index.html": links(*own, "/blog/", "/docs2"), "a.html": page("A"), "d/index.html": page("D")}
    found = await check(build(files, url="https://example.org/docs/", offline=True))
    assert {url: finding.verdict for url, finding in found.items()} == {
        "site/a.html#x": "broken",
        "site/b.html": "broken",
        "site/d": "moved",
        "site/index.html": "moved",
    }
    assert looked_up == []


async def test_other_sites_and_the_rest_of_its_own_are_asked(check, build, site, other):
    site.routes["/blog/"] = page("Blog", links("never"))
    body = links("/blog/", "/lost", "a.html", other.url("/gone")) + f'<img src="{other.url("/i.png")}">'
    found = await check(build({"index.html": body, "a.html": page("A")}, url=site.url("/docs/")))
    assert [*found] == [site.url("/lost"), other.url("/gone"), other.url("/i.png")]
    assert sorted(site.paths) == ["/blog/", "/lost"]


async def test_a_stylesheet_is_checked_like_a_page(check, build, other):
    rules = f"p {{ background: url(lost.png), url({other.url('/gone.png')}) }}"
    found = await check(build({"index.html": '<link rel="stylesheet" href="s/a.css">', "s/a.css": rules}))
    assert sources(found) == {other.url("/gone.png"): ["site/s/a.css"], "site/s/lost.png": ["site/s/a.css"]}


async def test_clean_urls_and_ignored_files(check, build):
    files = {"index.html": links("a#x", "b", "old/c"), "a.html": page("A"), "old/d.html": links("e")}
    found = await check(build(files, clean_urls=True, ignore=("site/old/*",), offline=True))
    assert [*found] == ["site/a.html#x", "site/b"]


async def test_a_kept_state_follows_a_rebuild(check, build):
    kept = Location(Path("state"))
    assert [*await check(build({"index.html": links("a.html")}), kept)] == ["site/a.html"]
    assert [*await check(build({"index.html": links("b.html"), "a.html": "A"}), kept)] == ["site/b.html"]


def test_the_command_reports_in_words_and_by_its_status(build):
    build({"index.html": '<a href="gone.html">Read \x9b on</a><a href="d">D</a>', "d/index.html": "D"})
    done = eros("check", "site", "--offline", status=1)
    assert [line.split() for line in done.stdout.splitlines() if line] == [
        ["broken", "site/gone.html"],
        ["HTTP", "404", "Not", "Found"],
        ["on", "site/index.html", '"Read', "\\x9b", 'on"'],
        ["moved", "site/d"],
        ["302", "to", "site/d/index.html"],
        ["on", "site/index.html", '"D"'],
    ]
    assert done.stderr == "2 links on 2 pages: 1 broken, 0 unchecked, 1 moved.\n"
    assert [row["verdict"] for row in eros("check", "site", "--ignore", "gone*", "--json").json] == ["moved"]
    assert os.listdir() == ["site"]


def test_a_mistyped_folder_is_not_taken_for_a_host(build):
    build({"notes.txt": ""})
    assert "neither a folder nor a URL" in eros("check", "build/html", status=2).stderr
    assert "no HTML file" in eros("check", "site", status=2).stderr
