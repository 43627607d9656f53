import os
from pathlib import Path
from urllib.parse import urljoin

import pytest

from eros.apps.check.inputs import Inputs
from eros.core.errors import ErosError
from eros.core.limits import MIB
from tests.summary.test_documents import LINK, pdf
from tests.support.robot import eros
from tests.support.web import links, page


@pytest.fixture
def build(write):
    def build(files, **options):
        write(files, "site")
        return Inputs(paths=(Path("site"),), **options)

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
    found = await check(build(files, base="https://example.org/docs/", offline=True))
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
    found = await check(build({"index.html": body, "a.html": page("A")}, base=site.url("/docs/")))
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


async def test_a_folder_that_is_served_for_a_browser_gives_the_same_report(check, build, other):
    body = links("a.html#x", "d", "gone", other.url("/gone")) + '\n<img src="/lost.png">'
    inputs = build({"index.html": body, "a.html": page("A"), "d/index.html": page("D")})
    read, served = await check(inputs), await check(inputs.site(Path("site")))
    assert len(read) == 5
    assert {url: each.sources for url, each in read.items()} == {
        url: each.sources for url, each in served.items()
    }


async def test_each_reference_has_the_line_of_its_attribute(places, write):
    html = """<meta property="og:image" content="card.png">
        <link rel="canonical" href="canonical.html"><link rel="alternate" hreflang="de" href="de/">
        <style>
          p { background: url(back.png) }
        </style><!-- <a href="never.html"> -->
        <code>href="gone.html"</code>
        <a class="long"
           href="gone.html?a&amp;b">Gone</a>
        <noscript>
          <img src="still.png"></noscript>"""
    far = "\n" * 70_000 + '<a href="gone.html">Far</a>'
    write({"a.html": (html + far).replace("\n", "\r\n"), "s.css": "\n\n@import 'lost.css';"})
    assert await places("a.html", "s.css") == {
        "card.png": ["a.html:1"],
        "canonical.html": ["a.html:2"],
        "de/": ["a.html:2"],
        "back.png": ["a.html:4"],
        "gone.html": ["a.html:8", "a.html:70010"],
        "still.png": ["a.html:10"],
        "lost.css": ["s.css:3"],
    }


async def test_what_is_no_url_is_broken_unless_it_is_for_an_app_or_ignored(places, write):
    bad = "http://[bad", "htp://x/", "http//x", "https://https://x/", "file:///etc/motd"
    write({"a.html": links(*bad, "slack://open", "mailto:a@a.test", "tel:1", "javascript:go()", "htps://y")})
    assert set(await places(".", ignore=("htps:*",))) == {*bad[:3], "https://https//x/", bad[4]}


async def test_a_refresh_in_a_file_is_a_redirect_whose_fragment_counts(check, build):
    def stub(to):
        return f'<meta http-equiv="refresh" content="0; url={to}">'

    files = {"a.html": stub("new.html#here"), "b.html": stub("new.html"), "new.html": '<p id="here">'}
    found = await check(build(files | {"index.html": links("a.html#old", "b.html#here", "b.html#old")}))
    verdicts = {url: finding.verdict for url, finding in found.items()}
    assert verdicts == {"site/b.html#old": "broken", "site/a.html": "moved", "site/b.html": "moved"}


async def test_links_leave_a_folder_only_for_what_else_was_named(places, write):
    write({"a/x.html": links("../b/y.html#y", "../b/y.html#z", "../c.html", "/x.html"), "c.html": ""})
    write({"b/y.html": '<p id="y">' + links("/y.html", "/x.html")})
    assert set(await places("a", "b")) == {"b/y.html#z", "a/c.html", "b/x.html"}


async def test_a_file_named_alone_is_read_alone_and_may_have_a_root(places, write):
    write({"s/d/a.html": links("../b.html#b", "/b.html"), "s/b.html": '<p id="b">' + links("never")})
    assert await places("s/d/a.html") == {"s/d/b.html": ["s/d/a.html:1"]}
    assert await places("s/d/a.html", root_dir=Path("s")) == {}
    assert await places("s/d/a.html", "s/b.html") == {"s/never": ["s/b.html:1"]}


def test_credentials_go_to_the_host_of_the_base_alone(write, site, other):
    write({"a.md": f"{site.url('/blog')} {other.url('/a')}"})
    eros("check", "a.md", "--base", site.url("/docs/"), "--auth", "me:secret", "--delay", 0, status=1)
    assert [bool(hit.headers["Authorization"]) for hit in site.hits + other.hits] == [True, False, False]


async def test_linked_texts_and_documents_are_read_unless_nofollow(check, build):
    home = (
        links("a.txt", "b.pdf", "damaged.pdf", "binary.txt") + '<a rel=nofollow href="source.txt">Source</a>'
    )
    texts = dict.fromkeys(["a.txt", "source.txt", "unlinked.txt"], f"See\n{LINK}.")
    files = texts | {"index.html": home, "b.pdf": pdf(), "damaged.pdf": "%PDF-", "binary.txt": "\0\1\2"}
    (found,) = (await check(build(files, base=urljoin(LINK, "/"), offline=True))).values()
    assert [(each.url, each.line) for each in found.sources] == [("site/a.txt", 2), ("site/b.pdf", None)]


async def test_folders_that_git_ignores_are_read_only_if_named(places, write):
    folders = "docs", "docs/_build", "docs/out", "out", "out/deep/out", "node_modules/a", "public/a"
    write({f"{folder}/a.md": "[x](gone)" for folder in folders})
    rules = "\ufeff_build/\r\n!\r\n[z-a]\r\nout\r\npublic/*\r\n"
    write({".git/HEAD": "", ".gitignore": rules, "docs/.gitignore": "!out"})
    assert set(await places(".")) == set(await places("docs")) == {"docs/gone", "docs/out/gone"}
    assert set(await places("out", "public")) == {"out/gone", "out/deep/out/gone", "public/a/gone"}
    assert len(eros("check", "**/*.md", "--offline", "--json", status=1).json) == 2


def test_a_folder_leaves_its_crawl_in_a_state_that_is_named(build, other):
    build({"index.html": links("gone", other.url("/a")), "a.md": other.url("/b")})
    found = eros("check", "site", "--state", "s", "--delay", 0, "--json", status=1).json
    assert [each["url"] for each in found] == [other.url("/a"), other.url("/b"), "site/gone"]
    assert other.paths.count("/a") == 1
    assert len(eros("check", "--state", "s", "--json", status=1).json) == 2
    assert "Nothing is kept in t" in eros("check", "site/a.md", "--state", "t", "--offline").stderr


async def test_pages_behind_a_symlink_are_read_once(places, write):
    write({"s/index.html": links("v/a.html", "loop/index.html"), "v1/a.html": links("gone")})
    os.symlink("../v1", "s/v")
    os.symlink(".", "s/loop")
    assert await places("s") == {"s/v/gone": ["s/v/a.html:1"]}


async def test_a_file_that_cannot_be_read_is_reported(check, build):
    inputs = build({"a.html": page("A"), "big.html": "x" * (MIB + 1)})
    os.symlink("nowhere", "site/dangling.html")
    os.mkfifo("site/pipe.html")
    found = await check(inputs, max_size=MIB)
    assert set(found) == {"site/big.html", "site/dangling.html", "site/pipe.html"}
    assert "larger than the 1 MiB" in found["site/big.html"].reason


async def test_a_folder_of_empty_shells_is_no_clean_report(check, build):
    with pytest.raises(ErosError, match="JavaScript shell"):
        await check(build({"index.html": '<div id="root"></div><script src="a.js"></script>', "a.js": ""}))


def test_the_command_reports_in_words_and_by_its_status(build):
    build({"index.html": '<a href="gone.html">Read \x9b on</a><a href="d">D</a>', "d/index.html": "D"})
    done = eros("check", "site", "--offline", status=1)
    assert [line.split() for line in done.stdout.splitlines() if line] == [
        ["broken", "site/gone.html"],
        ["there", "is", "no", "such", "file"],
        ["on", "site/index.html:1", '"Read', "\\x9b", 'on"'],
        ["moved", "site/d"],
        ["302", "to", "site/d/index.html"],
        ["on", "site/index.html:1", '"D"'],
    ]
    assert done.stderr == "2 links on 2 pages: 1 broken, 0 unchecked, 1 moved.\n"
    assert [row["verdict"] for row in eros("check", "site", "--ignore", "gone*", "--json").json] == ["moved"]
    assert os.listdir() == ["site"]


def test_a_mistyped_folder_is_not_taken_for_a_host(build):
    build({"notes.txt": ""})
    assert "neither a folder nor a URL" in eros("check", "build/html", status=2).stderr
    assert "no HTML file" in eros("check", "site", status=2).stderr
    assert "no file has that name" in eros("check", "site", "NEWS.md", status=2).stderr
