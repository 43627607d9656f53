"""--root answers as a web server would, and gives away no more."""

import os
from urllib.parse import quote

import pytest

from eros import summary
from eros.core.errors import UsageError
from eros.core.limits import DOCUMENT_BYTES
from eros.server.catalog.entries import CatalogEntry
from eros.server.exposure import restricts
from eros.server.publication import PublisherOptions
from eros.server.walk import files
from tests.support.publisher import SITE, said, write
from tests.support.web import links, page

SECRET = page("Secret")


def test_a_folder_is_answered_with_its_index(serve):
    served = serve({"index.html": page("Home"), "a/index.html": page("A"), "b/index.htm": page("B")})
    assert said(served.named("/", "/a/", "/b/")) == {"/": "Home", "/a/": "A", "/b/": "B"}


def test_a_folder_without_its_slash_redirects_and_keeps_the_query(serve):
    [record] = serve({"a/index.html": page("A")}).named("/a?x=1")
    assert (record.status, record.location) == (301, f"{SITE}/a/?x=1")


def test_the_walk_follows_a_redirect_to_a_folder(serve):
    served = serve({"index.html": page("Home", links("a")), "a/index.html": page("A")})
    assert served.feed() == {"/": "Home", "/a": 301, "/a/": "A"}


@pytest.mark.parametrize(
    "name", ["a b.html", "año.html", "日本語/頁.html", "100%.html", "a+b;c.html", "\udce9.html"]
)
def test_an_escaped_name_finds_its_file(serve, name):
    path = "/" + quote(os.fsencode(name))
    assert serve({"index.html": page("Home", links(path)), name: page("Found")}).feed()[path] == "Found"


def test_two_spellings_of_a_url_are_one_page_and_each_is_answered_as_asked(serve):
    served = serve(
        {"index.html": page("Home", links("a.html", "%61.html?utm_source=x")), "a.html": page("A")}
    )
    assert served.feed() == {"/": "Home", "/a.html": "A"}
    assert said(served.named("/%61.html", "/a.html", trusted=False)) == {"/%61.html": "A", "/a.html": "A"}


@pytest.mark.parametrize(
    "path", ["/b.html", "/b/", "/b/c.png", "/a.html/", "/a.html/b.html", "/" + "x" * 300]
)
def test_what_is_not_there_is_404(serve, path):
    assert said(serve({"a.html": page("A")}).named(path)) == {path: 404}


@pytest.mark.parametrize("path", ["/list/", "/app/", "/about", "/absent.php"])
def test_what_the_web_server_may_make_up_is_left_to_it(serve, path):
    served = serve({"list/a.html": "A", "app/index.php": "", "app/index.html": "A", "about.html": "A"})
    assert said(served.named(path)) == {path: "http"}


def test_a_linked_file_that_is_no_document_is_described_and_not_given(serve):
    served = serve(
        {"index.html": page("Home", links("a.png", "b.tar.gz")), "a.png": "12345", "b.tar.gz": "1"}
    )
    _, picture, archive = served.reader().read()
    assert (picture.status, picture.content_type, picture.size) == (200, "image/png", 5)
    assert "not a document" in picture.skipped
    assert "not a document" in archive.skipped
    assert said(served.named("/a.png", type="T")) == {"/a.png": "http"}


def test_type_t_is_the_file_byte_for_byte(serve):
    saved = b"<title>Caf\xe9</title>\r\n"
    [record] = serve({"a.html": saved}).named("/a.html", type="T")
    assert record.body == saved
    assert ("content-type", "text/html") in record.headers


def test_a_file_past_the_limit_is_left_to_http(serve):
    served = serve({"a.txt": ""})
    os.truncate(served.root / "a.txt", DOCUMENT_BYTES + 1)
    assert said(served.named("/a.txt")) == {"/a.txt": "http"}


@pytest.fixture
def guarded(serve, tmp_path):
    hidden = [".env", ".git/a.html", "config.php", "a.php.html", "index.html.bak", "dump.sql"]
    hidden += ["private/a.html", "drafts/a.html", "old/x/drafts.html", "locked/a.html", "locked/b/a.html"]
    served = serve(
        dict.fromkeys(hidden, SECRET)
        | {
            "open.html": page("Open"),
            "inline.html": "<?php $password = 1 ?>",
            "locked/.htaccess": "Require valid-user",
            "robots.txt": "User-agent: *\nDisallow: /private/",
        },
        exclude=("drafts/*", "drafts.html"),
    )
    outside = write(tmp_path / "outside", {"a.html": SECRET})
    targets = {"out.html": outside / "a.html", "out": outside, "env.html": ".env", "sql.html": "dump.sql"}
    targets |= {"draft.html": "drafts/a.html", "unlocked": "locked/b", "loop.html": "loop.html"}
    for name, target in (targets | {"alias.html": "open.html"}).items():
        (served.root / name).symlink_to(target)
    os.mkfifo(served.root / "pipe.html")
    return served


WITHHELD = """
    /.env /.git/a.html /.absent /config.php /a.php.html /inline.html /index.html.bak /dump.sql /private/a.html
    /drafts/a.html /old/x/drafts.html /locked/a.html /locked/b/a.html /locked/absent.html /locked
    /out.html /out/a.html /env.html /sql.html /draft.html /unlocked/a.html /loop.html /pipe.html
    /..%2foutside/a.html /%2eenv //private/a.html /%70rivate/a.html /private%2fa.html /drafts//a.html
    /config.php/ /config.php/a.html /config.php?.html /config.php%00.html
""".split()  # noqa: SIM905


def test_not_even_a_trusted_robot_gets_what_is_withheld(guarded):
    given = said(guarded.named(*WITHHELD, "/open.html", "/alias.html", type="T"))
    assert given == dict.fromkeys(WITHHELD, "http") | {"/open.html": "Open", "/alias.html": "Open"}


def test_the_feed_says_use_http_of_a_linked_url_that_is_withheld(guarded):
    write(guarded.root, {"index.html": page("Home", links(*(SITE + path for path in WITHHELD)))})
    feed = guarded.feed()
    assert feed.pop("/") == "Home"
    assert set(feed.values()) == {"http"}
    assert {"/.env", "/private/a.html", "/out.html"} <= feed.keys()


def test_a_page_is_withdrawn_when_its_folder_is_locked(serve):
    served = serve({"index.html": page("Home", links("a/a.html")), "a/a.html": page("A")})
    (reader := served.reader()).read()
    write(served.root, {"a/.htaccess": "AuthType Basic".encode("utf-16")})
    assert said(reader.read()) == {"/a/a.html": "http"}


@pytest.mark.parametrize(
    ("pattern", "withheld"),
    [
        ("a", {"/a/b.html", "/c/a/b.html"}),
        ("a/", {"/a/b.html", "/c/a/b.html"}),
        ("/a", {"/a/b.html"}),
        ("./a/*", {"/a/b.html"}),
        ("*.txt", {"/c/d.txt"}),
        ("*print=*", {"/c/d.txt?print=1"}),
    ],
)
def test_exclude_reads_like_an_ignore_file(serve, pattern, withheld):
    served = serve(
        dict.fromkeys(["a/b.html", "c/a/b.html", "c/d.txt", "ab.html"], "words"), exclude=(pattern,)
    )
    paths = {"/a/b.html", "/c/a/b.html", "/c/d.txt", "/ab.html"} | withheld
    verdict = "avoid" if "=" in pattern else "http"
    assert {path for path, word in said(served.named(*paths)).items() if word == verdict} == withheld


@pytest.mark.parametrize(
    "rules",
    [
        "  require ip 10.0.0.0/8",
        "Options -Indexes\rRequire all denied",
        "Order Allow, Deny",
        "Deny from all",
        "Require \\\n  valid-user",
        "RewriteRule ^ - [L,F]",
        "RedirectMatch 404 .*",
    ],
)
def test_any_rule_that_may_turn_a_visitor_away_restricts(rules):
    assert restricts(rules)


@pytest.mark.parametrize(
    "rules",
    ["# Require valid-user", "Require  all granted", "RewriteRule ^a$ /b [R=301,L]", "AddType a/b .c"],
)
def test_other_rules_do_not(rules):
    assert not restricts(rules)


def test_a_noindex_page_gives_its_links_and_nothing_else(serve):
    served = serve({"a.html": page("Secret", links("b.html"), '<meta name="robots" content="noindex">')})
    [record] = served.named("/a.html", type="T", markdown=True)
    assert record.links == (f"{SITE}/b.html",)
    assert (record.title, record.text, record.markdown, record.body) == (None,) * 4


def test_a_robot_gets_what_is_allowed_both_to_it_and_to_all(serve):
    rules = "User-agent: *\nDisallow: /a\n\nUser-agent: picky\nDisallow: /b"
    files = {"index.html": page("Home", links("a.html", "b.html")), "a.html": page("A"), "b.html": page("B")}
    served = serve(files | {"robots.txt": rules})
    assert served.feed() == {"/": "Home", "/a.html": "http", "/b.html": "B"}
    assert served.feed(robot="Picky") == {"/": "Home", "/a.html": "http", "/b.html": "http"}


def test_a_stranger_gets_only_what_the_walk_reached(serve):
    home = page("Home", '<a rel="nofollow" href="a.html">a</a>')
    served = serve({"index.html": home, "a.html": SECRET}, rescan=300)
    assert said(served.named("/a.html")) == {"/a.html": "Secret"}
    asked = said(served.named("/", "/a.html", "/absent.html", trusted=False))
    assert asked == {"/": "Home", "/a.html": "http", "/absent.html": "http"}
    assert served.feed() == {"/": "Home"}


def test_the_walk_starts_from_sitemaps_and_given_pages_too(serve):
    served = serve(
        {
            "robots.txt": f"Sitemap: {SITE}/maps.xml\nSitemap: http://elsewhere.example/maps.xml",
            "maps.xml": f"<sitemapindex><sitemap><loc>{SITE}/map.txt</loc></sitemap></sitemapindex>",
            "map.txt": f"{SITE}/a.html\nhttp://elsewhere.example/c.html\n",
            "a.html": page("A"),
            "b.html": page("B"),
        },
        start=("b.html",),
    )
    assert served.feed() == {"/": "http", "/a.html": "A", "/b.html": "B"}


def test_a_folder_that_holds_itself_is_not_walked_for_ever(serve):
    served = serve({"index.html": page("Home", links("again/"))})
    (served.root / "again").symlink_to(".")
    assert list(served.feed().values()) == ["Home"] * 4 + ["avoid"]


@pytest.mark.parametrize("pattern", ["http://example.org/staff/", "{root}/staff/*"])
def test_an_exclude_that_is_a_url_or_a_place_on_disk_is_refused(serve, tmp_path, pattern):
    with pytest.raises(UsageError, match="a path on the site"):
        serve({"index.html": page("Home")}, exclude=(pattern.format(root=tmp_path / "www"),))


def test_a_file_that_is_written_again_with_the_same_bytes_is_not_parsed_again(serve, monkeypatch):
    served = serve({"index.html": page("Home", links("a.html")), "a.html": page("A")})
    reader, parsed, digest = served.reader(), [], summary.digesting
    reader.read()
    monkeypatch.setattr(summary, "digesting", lambda *given: parsed.append(given[0]) or digest(*given))
    write(served.root, {"index.html": page("Home", links("a.html")), "a.html": page("New")})
    os.utime(served.root / "index.html", (86400, 86400))
    assert said(reader.read()) == {"/a.html": "New"}
    assert [each.url for each in parsed if each.body] == [f"{SITE}/a.html"]
    assert ("last-modified", "Fri, 02 Jan 1970 00:00:00 GMT") in served.named("/", type="T")[0].headers


@pytest.mark.parametrize(("seconds", "count"), [(60, 70), (-1, 1)])
def test_files_are_read_in_their_order_until_the_time_is_up(tmp_path, monkeypatch, seconds, count):
    monkeypatch.setattr(files, "SLICE_SECONDS", seconds)
    named = [f"{SITE}/{number}.html" for number in range(70)]
    for number in range(70):  # Large pages are done at once, and small ones step by step.
        (tmp_path / f"{number}.html").write_text(page("A", "words " * 20_000 * (number % 7 == 3)))
    targets = [CatalogEntry(None, url, url) for url in named]
    read = files._read_some(tmp_path, PublisherOptions(SITE, tmp_path), targets)
    assert [each.entry.url for each in read] == named[:count]
