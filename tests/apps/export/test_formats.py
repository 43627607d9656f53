import csv
import gzip
import json

import pytest
from markdown_it import MarkdownIt
from warcio.archiveiterator import ArchiveIterator

from eros.core.errors import ErosError, UsageError
from tests.support.robot import eros
from tests.support.web import Reply, links, moved, page, prose

GUIDE = page(
    "Guide", 'intro <h1 id="a">One</h1><p>first<h2 id="b c">Two</h2><ul><li>second</ul><h2>Three</h2>'
)


async def test_csv_has_a_row_a_page_and_no_formula(bench):
    titles = ["=1+1", "+2", "-3", "@SUM(4)", 'año, "quoted"']
    await bench.crawl({f"/{n}": page(title) for n, title in enumerate(titles)} | {"/": links(*range(6))})
    with bench.export("csv", everything=True).open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["status"], row["title"]) for row in csv.DictReader(file)]
    shown = ["", "'=1+1", "'+2", "'-3", "'@SUM(4)", 'año, "quoted"']
    assert rows == [*(("200", title) for title in shown), ("404", "")]


async def test_a_chunk_is_a_section_whose_hash_changes_only_with_it(bench):
    await bench.crawl({"/": GUIDE})
    before = bench.lines("chunks")
    assert [
        (chunk["url"].removeprefix(bench.site.origin), chunk["path"], chunk["text"]) for chunk in before
    ] == [
        ("/", [], "intro"),
        ("/#a", ["One"], "One\nfirst"),
        ("/#b%20c", ["One", "Two"], "Two\nsecond"),
        ("/#a", ["One", "Three"], f"Three\n{prose('Guide')}"),
    ]
    await bench.crawl({"/": GUIDE.replace("first", "edited")})
    kept = [old["hash"] == new["hash"] for old, new in zip(before, bench.lines("chunks"), strict=True)]
    assert kept == [True, False, True, True]


@pytest.mark.parametrize("options", [("--markdown",), ("--type", "T")])
async def test_markdown_has_front_matter_and_the_structure(bench, options):
    await bench.crawl({"/": GUIDE.replace("<title>Guide", '<title>a: "b" \x7f')}, *options)
    _, front, text = bench.files("markdown")["_index.md"].decode().split("---\n")
    matter = {name: json.loads(value) for name, value in (line.split(": ", 1) for line in front.splitlines())}
    assert (matter["url"], matter["title"], "\x7f" in front) == (bench.site.url(), 'a: "b" \x7f', False)
    assert "## Two\n\n- second" in text


async def test_markdown_made_from_plain_text_shows_that_text(bench):
    said = ["&lt;script&gt; *a* _b_ snake_case [c](d) `e` &amp;lt; \\", "# no heading", "1. no list", "---"]
    await bench.crawl({"/": "<h1>Top</h1>" + "".join(f"<p>{line}</p>" for line in said)})
    text = bench.files("markdown")["_index.md"].decode().split("---\n", 2)[2]
    assert MarkdownIt().render(text) == "<h1>Top</h1>\n" + "".join(f"<p>{line}</p>\n" for line in said)


async def test_files_are_the_plain_answers(bench):
    await bench.crawl({"/": page("Home", links("/a")), "/a": page("A")})
    files, url = bench.files("files"), bench.site.url
    assert sorted(files) == ["links/_index.txt", "links/a.txt", "texto/_index.txt", "texto/a.txt"]
    assert files["links/_index.txt"].decode() == f"LINKS {url()}\n{url('/a')}\n"
    assert files["texto/a.txt"].decode().startswith(f"TEXTO {url('/a')}\nstatus: 200\n")
    assert b"\ntitle: A\n" in files["texto/a.txt"]


@pytest.mark.parametrize("name", ["crawl.warc", "crawl.warc.gz"])
async def test_warcio_reads_back_each_response(bench, name):
    home = page("Home", links("/old", "/copy", "/lost", "/film") + '<img src="/i.png">')
    routes = {
        "/": Reply(gzip.compress(home.encode()), 200, {"Content-Encoding": "gzip", "X-Name": "café"}),
        "/old": moved("/"),
        "/copy": home,
        "/film": Reply(b"long", 200, {"Content-Type": "video/mp4"}),
        "/i.png": Reply(b"\x89PNG", 200, {"Content-Type": "image/png"}),
    }
    await bench.crawl(routes, "--type", "T", "--assets")
    read = {}
    with bench.export("warc", name).open("rb") as file:
        for record in ArchiveIterator(file, check_digests="raise"):
            assert record.rec_headers.protocol == "WARC/1.1"
            path = record.rec_headers.get_header("WARC-Target-URI", "").removeprefix(bench.site.origin)
            body = record.content_stream().read()
            read[path] = (record.http_headers.statusline, body) if record.http_headers else record.rec_type
    assert read == {
        "": "warcinfo",
        "/": ("200 OK", home.encode()),
        "/copy": ("200 OK", home.encode()),
        "/old": ("301 Moved Permanently", b""),
        "/i.png": ("200 OK", b"\x89PNG"),
        "/film": "metadata",
        "/lost": "metadata",
    }


async def test_a_warc_has_the_bytes_of_each_header_and_only_true_digests(bench):
    def raw(status, fields, body=b""):
        return b"HTTP/1.0 %d -\r\n%b\r\nContent-Length: %d\r\n\r\n%b" % (status, fields, len(body), body)

    routes = {
        "/": page("Home", links("/old", "/plain", "/packed")),
        "/old": raw(301, "Location: /menü?a=b".encode()),
        "/plain": raw(200, b"X-Name: caf\xe9\r\nContent-MD5: true", b"Plain"),
        "/packed": raw(200, b"Content-Encoding: gzip\r\nRepr-Digest: untrue", gzip.compress(b"Packed")),
    }
    await bench.crawl(routes, "--type", "T")
    archive = (file := bench.export("warc", "a.warc")).read_bytes()
    assert "location: /menü?a=b\r\n".encode() in archive
    assert b"x-name: caf\xe9\r\ncontent-md5: true\r\n" in archive
    assert b"untrue" not in archive
    with file.open("rb") as opened:
        bodies = [each.content_stream().read() for each in ArchiveIterator(opened, check_digests="raise")]
    assert {b"Plain", b"Packed"} < set(bodies)


async def test_what_a_format_lacks_is_named_and_nothing_is_written(bench, monkeypatch):
    await bench.crawl({"/": GUIDE}, "--type", "L")
    for format, remedy in {"warc": "T", "mirror": "T", "chunks": "A", "markdown": "A"}.items():
        with pytest.raises(UsageError, match=f"crawl again with --type {remedy}"):
            bench.export(format)
    await bench.crawl({}, "--type", "T")
    monkeypatch.setattr("eros.core.extras.find_spec", lambda module: None)
    with pytest.raises(ErosError, match=r"pip install 'eros\[warc\]'"):
        bench.export("warc")
    assert [path.name for path in bench.home.iterdir()] == ["state"]


async def test_the_command_prints_compresses_and_refuses_a_wrong_place(bench):
    await bench.crawl({"/": GUIDE})
    export = "export", "--state", bench.location.state
    printed = eros(*export).stdout
    assert gzip.decompress(bench.export("jsonl", "new/pages.jsonl.gz").read_bytes()).decode() == printed
    assert "--out" in eros(*export, "--format", "markdown", status=2).stderr
    for format, name in ("jsonl", "state/robot.db"), ("jsonl", "new"), ("files", "new/pages.jsonl.gz"):
        with pytest.raises(UsageError):
            bench.export(format, name)
