import pytest

import eros
from eros.core.limits import DOCUMENT_BYTES

URL = "http://127.0.0.1/zoo/walrus"
PAGE = """<title>Walrus</title><h1 id=top>Diet</h1><p>The walrus eats <b>clams</b>.
<aside><a href=ice>Ice</a></aside>"""


def test_a_page_gives_its_record():
    record = eros.summarize(PAGE.encode(), URL + "#top")
    assert (record.url, record.status, record.title, record.size) == (URL, 200, "Walrus", len(PAGE))
    assert record.headings == (eros.Heading(level=1, text="Diet", id="top", at=0),)
    assert record.links == ("http://127.0.0.1/zoo/ice",)
    assert record == eros.summarize(PAGE, URL)


def test_keywords_are_the_summary_options():
    record = eros.summarize(
        PAGE, URL, type="C", keywords=1, words=2, parts=["bold"], markdown=True, drop="h1"
    )
    assert (record.keywords, record.text, record.bold) == (("walrus",), "The walrus", ("clams",))
    assert record.markdown == "The walrus"
    assert record.links is record.title is None


def test_no_parts_is_not_the_default_parts():
    assert eros.summarize(PAGE, URL, parts=[]).title is None


def test_text_is_not_decoded_again_by_the_charset_that_it_names():
    assert eros.summarize("<meta charset=koi8-r><title>Морж</title><p>x", URL).title == "Морж"


def test_bytes_are_decoded_by_the_content_type():
    data = "<title>Морж</title><p>x".encode("koi8-r")
    assert eros.summarize(data, URL, content_type="text/html; charset=koi8-r").title == "Морж"


def test_the_ending_of_the_url_gives_the_type_or_else_it_is_html():
    assert eros.summarize(b"Plain <b>words</b>", URL + ".txt").text == "Plain <b>words</b>"
    assert eros.summarize(b"Plain <b>words</b>", URL).text == "Plain words"


def test_what_is_no_document_is_skipped():
    record = eros.summarize(b"\x89PNG\r\n\x1a\n" + bytes(50), URL)
    assert (record.content_type, record.has_content) == ("image/png", False)


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"keywords": -1}, "keywords: '-1' is not a whole number from 0 to 100"),
        ({"words": 2.5}, "words: '2.5' is not a count"),
        ({"parts": "titel"}, "parts: no such part: 'titel'"),
        ({"markdown": "no"}, "markdown: 'no' is neither True nor False"),
        ({"select": "p["}, r"p\["),
        ({"url": "ftp://127.0.0.1/"}, "not an http or https URL"),
        ({"url": None}, "a URL is a str, not NoneType"),
        ({"data": 5}, "bytes or str, not int"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(eros.UsageError, match=cause):
        eros.summarize(**{"data": PAGE, "url": URL} | mistake)


def test_a_document_past_the_limit_is_refused():
    with pytest.raises(eros.ErosError, match="larger than the 32 MiB"):
        eros.summarize(bytes(DOCUMENT_BYTES + 1), URL)
