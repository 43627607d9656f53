import subprocess
import sys
from datetime import UTC, datetime

import pytest
from msgspec import msgpack, to_builtins

from eros import summary
from eros.core.digest import Digest
from eros.core.options import PARTS, SummaryOptions
from eros.core.records import NOT_MODIFIED, Record
from tests.summary.samples import PAGE, PROSE, SITE, paths, record, response

HTML = f"""<html lang="en_GB"><title> The\n lamp </title><meta name=Description content="A light">
    <meta property=og:type content=article><h1>Keeper</h1><h2>Night</h2><p>{PROSE}<a href=/next>Next</a>"""
ALWAYS = {"url", "status", "content_type", "size", "hash", "lang"}
CONTENT = {"keywords", "text", "word_count"}


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        ({"type": "L", "parts": ("title",)}, {"links"}),
        ({"type": "C", "parts": ()}, CONTENT),
        (
            {"type": "A", "parts": ("title", "meta")},
            CONTENT | {"links", "title", "headline", "description", "meta"},
        ),
        ({"type": "T", "parts": ("ids",)}, CONTENT | {"links", "ids", "headers", "body"}),
        ({"type": "C", "parts": (), "keywords": 0, "words": 0, "markdown": True}, {"word_count", "markdown"}),
    ],
)
def test_a_record_has_what_was_asked_for(options, fields):
    assert set(to_builtins(record(HTML, **options))) == ALWAYS | fields


def test_the_head_is_read():
    found = record(HTML, parts=("title", "meta", "h2"))
    assert (found.title, found.lang, found.description) == ("The lamp", "en-GB", "A light")
    assert (found.meta, [heading.text for heading in found.headings]) == ({"og:type": "article"}, ["Night"])


@pytest.mark.parametrize("words", [1, 99, 100, 101, 149])
def test_the_opening_has_as_many_words_as_asked(words):
    numbers = [f"w{number}" for number in range(150)]
    assert record(" — ".join(numbers) + ".", words=words).text == " — ".join(numbers[:words])


def test_the_opening_of_japanese_is_counted_in_words():
    assert record("東京の灯台は白い。", words=3).text == "東京の灯台"


def test_a_stored_digest_projects_to_the_same_record():
    source, options = response(HTML), SummaryOptions("T", parts=PARTS, words=7, markdown=True)
    stored = msgpack.decode(msgpack.encode(summary.digest(source)), type=Digest)
    projected = summary.project(stored, options, response=source, markdown=summary.markdown(source))
    assert projected == summary.summarize(source, options)[1]


def test_projecting_loads_no_parser():
    script = """if True:
        import sys, msgspec
        from eros import summary
        digest = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=summary.Digest)
        print(summary.project(digest, summary.SummaryOptions(words=2)).text.split())
        print({"icu4py", "turbohtml"} & set(sys.modules))"""
    packed = msgpack.encode(summary.digest(response(HTML)))
    output = subprocess.check_output([sys.executable, "-c", script], input=packed, text=False)
    assert output.decode().splitlines() == ["['Keeper', 'Night']", "set()"]


def test_a_rebuild_keeps_the_fingerprint_and_an_edit_does_not():
    def fingerprint(extra, **headers):
        return summary.digest(response(HTML + extra, **headers)).fingerprint

    first = fingerprint("<footer>Monday</footer><meta name=csrf-token content=1>")
    rebuilt = "<footer>Wednesday</footer><meta name=csrf-token content=2>"
    assert fingerprint(rebuilt, last_modified="Wed, 01 Jan 2025 00:00:00 GMT") == first
    edits = "word", "<footer><a href=/new></a></footer>", "<p id=new>", "<meta name=robots content=nofollow>"
    assert first not in map(fingerprint, edits)


def test_the_hash_covers_the_title_and_the_whole_text():
    hashes = [record(html, words=1).hash for html in (HTML, HTML + "end", HTML.replace("lamp </", "</"))]
    assert len(set(hashes)) == 3
    assert record(HTML + "<nav><a href=/x>x</a></nav>").hash == hashes[0]


def test_a_date_turns_an_older_page_into_a_notice():
    source = response(HTML, last_modified="Wed, 01 Jan 2025 00:00:00 GMT")
    assert record(source, date=datetime(2025, 1, 1, tzinfo=UTC)).verdict == NOT_MODIFIED
    assert record(source, date=datetime(2024, 1, 1, tzinfo=UTC)).has_content
    assert record(HTML, date=datetime(2025, 1, 1, tzinfo=UTC)).has_content


def test_noindex_gives_links_and_nothing_of_the_content():
    found = record(HTML + "<meta name=robots content=noindex>", type="T", markdown=True, parts=("title",))
    assert set(to_builtins(found)) == {"url", "status", "content_type", "size", "skipped", "robots", "links"}
    assert paths(found.followed()) == ["/next"]


def test_type_t_passes_on_no_cookie():
    found = record(response(HTML, set_cookie="a=1", etag='"x"'), type="T")
    assert (dict(found.headers), found.body) == ({"etag": '"x"', "content-type": "text/html"}, HTML.encode())


@pytest.mark.parametrize("status", [403, 404, 503])
def test_an_error_has_only_its_status(status):
    assert record(response(HTML, status=status), type="T") == Record(PAGE, status)


def test_a_redirect_has_its_location_or_a_reason():
    assert record(response(HTML, status=301, location="/new#x")) == Record(
        PAGE, 301, location=f"{SITE}/new", fragment="x"
    )
    assert "no web page" in record(response("", status=302, location="mailto:a@b")).skipped


def test_part_of_a_document_is_not_the_document():
    assert "status 206" in record(response(HTML, status=206)).skipped
